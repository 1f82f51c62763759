//! Reading a repository's code: pages and API.

use tracegate_testkit::service::{Reply, bookshop, id};

use super::*;

const MARKUP: &str = "<img src=x onerror=alert(1)>";

/// With its default branch indexed.
async fn indexed() -> Team {
    let mut team = Team::before_enrolment(setup().await.up().await, bookshop(MARKUP)).await;
    team.enrol().await;
    team.admin.read_when(&team.api("/snapshots/progress"), |index| index["state"] == "ready").await;
    team
}

/// Follows the link around `text`.
async fn follow(person: &Person, page: &Reply, text: &str) -> Reply {
    let mut links = page.text.split("<a ").skip(1).filter_map(|tag| tag.split_once("</a>"));
    let (link, _) = links.find(|(link, _)| link.contains(text)).unwrap_or_else(|| panic!("no link {text}"));
    let address = link.split("href=\"").nth(1).and_then(|rest| rest.split('"').next()).expect("an address");
    person.get(&address.replace("&#38;", "&").replace("&amp;", "&")).await.expect(200)
}

fn list<'a>(report: &'a Value, kind: &str) -> &'a Value {
    items(&report["lists"]).iter().find(|list| list["kind"] == kind).expect("the list")
}

fn names(list: &Value) -> Vec<&str> {
    items(&list["entries"]).iter().map(|entry| text(&entry["symbol"]["name"])).collect()
}

#[tokio::test]
async fn a_reader_walks_from_the_repository_to_a_symbol_and_its_callers() {
    let team = indexed().await;
    let viewer = team.admin.invite("viewer", Some(team.repo), "viewer").await;
    let commit = team.source.sha("main");

    let top = follow(&viewer, &team.page("").await, ">Code").await.says("skipped: binary");
    let file = follow(&viewer, &follow(&viewer, &top, ">shop/").await, ">cart.py").await.says("id=\"L5\"");
    let file = file.says(&format!(
        "class=\"name confirmed\" href=\"/repos/{}/code/{commit}/shop/tax.py#L1\"",
        team.repo
    ));
    let symbol = follow(&viewer, &file, "name=Cart.total").await.says("test_total").says("1 confirmed");
    follow(&viewer, &symbol, "Neighbours on the map").await.says("One hop around").says("shop/tax.py");
    team.page("/symbol?path=web/guess.py&name=show").await.says("incomplete context, not proof");
    team.page(&format!("/code/{commit}/web/guess.py")).await.says("name inferred");

    let report = viewer.read(&team.api("/symbol?path=shop/cart.py&name=Cart.total")).await;
    assert_eq!(names(list(&report, "callers")), ["pay"]);
    assert_eq!(names(list(&report, "callees")), ["Cart.subtotal", "rate"]);
    assert_eq!(names(list(&report, "overridden_by")), ["Gift.total"]);
    assert_eq!(names(list(&report, "tests")), ["test_total"]);
    assert_eq!(list(&report, "tests")["entries"][0]["hops"], 2);
    let report = viewer.read(&team.api("/symbol?path=web/guess.py&name=show")).await;
    assert_eq!(each(&list(&report, "callees")["entries"], "status"), ["inferred"]);
    assert_eq!(each(&list(&report, "unresolved_calls")["entries"], "written"), ["wrap_as_present"]);

    let callers = team.api("/symbol?path=shop/many.py&name=hub&list=callers");
    let (first, last) = (viewer.read(&callers).await, viewer.read(&format!("{callers}&offset=100")).await);
    let paged = |page: &Value| (names(&page["lists"][0]).len(), page["lists"][0]["next_offset"].as_u64());
    assert_eq!([paged(&first), paged(&last)], [(100, Some(100)), (20, None)]);
    viewer.get(&team.api("/symbol?path=shop/cart.py&name=Gone")).await.expect(404).says("no `Gone`");
}

#[tokio::test]
async fn files_are_listed_read_and_searched_and_what_was_skipped_is_said() {
    let team = indexed().await;
    let read = async |rest: &str| team.admin.read(&team.api(rest)).await;

    let web = read("/tree?path=web").await;
    assert_eq!(each(&web["entries"], "path"), ["web/ui", "web/broken.py", "web/guess.py", "web/pay.py"]);
    assert_eq!(each(&read("/skipped").await["entries"], "gap"), ["syntax_errors", "secret", "binary"]);
    team.page("/skipped?gap=binary").await.says("logo.png");
    let tax = read("/file?path=shop/tax.py").await;
    assert_eq!(
        (text(&tax["text"]), each(&tax["symbols"], "name")),
        ("def rate():\n    return 2\n", vec!["rate"])
    );
    assert_eq!(read("/file?path=.env").await["text"], Value::Null);
    assert!(!team.page("/code/main/.env").await.says("may hold secrets").text.contains("canary"));
    team.admin.get(&team.api("/tree?path=sho")).await.expect(404);

    let found = read("/search?q=tax").await;
    assert_eq!(each(&found["hits"], "kind"), ["path", "literal"]);
    assert_eq!(found["files_without_text"], 2);
    let last = read("/search?q=caller%5Cd%2B&kind=regex&offset=100").await;
    assert_eq!(
        (&last["total"], items(&last["hits"]).len(), &last["next_offset"]),
        (&json!(120), 20, &Value::Null)
    );
    let page = team.page("/search?q=caller&kind=symbol&path=").await.says("120 hits");
    follow(&team.admin, &page, "Next").await.says("Previous").says("<mark>caller</mark>");
    team.admin
        .get(&format!("/repos/{}/search?q=(&kind=regex", team.repo))
        .await
        .expect(422)
        .says("not valid");
}

#[tokio::test]
async fn markup_in_paths_names_and_queries_stays_text() {
    let team = indexed().await;
    let directory = follow(&team.admin, &team.page("/code").await, "onerror").await;
    let file = follow(&team.admin, &directory, ".test.js").await;
    let outline = team.page("/search?q=onerror&kind=symbol").await;
    let symbol = follow(&team.admin, &outline, "<mark>").await;
    let mut pages = vec![follow(&team.admin, &symbol, "Neighbours").await, directory, file, outline, symbol];
    for page in ["/search?q=", "/map?find=", "/map?directory=", "/code?commit="] {
        pages.push(team.page(&format!("{page}{MARKUP}")).await);
    }
    for page in pages {
        assert!(!page.says("onerror").text.contains("<img src=x"));
    }
}

#[tokio::test]
async fn a_ref_that_is_not_indexed_says_so_until_a_member_has_it_indexed() {
    let team = indexed().await;
    let viewer = team.admin.invite("viewer", Some(team.repo), "viewer").await;
    let commit = team.source.branch("next/step").write("later.py", "def later(): pass\n").commit("Add more");
    team.hosted.push(&team.source, "next/step");
    let (page, snapshots) = (format!("/repos/{}/code?commit=next/step", team.repo), team.api("/snapshots"));

    assert!(!viewer.get(&page).await.says("is not indexed").text.contains("Index it"));
    viewer.get(&team.api("/tree?commit=next/step")).await.expect(409);
    team.admin.get(&page).await.says("Index it");
    let wish = [("commit", "next/step"), ("next", &*page)];
    assert_eq!(
        team.admin.form(&format!("/repos/{}/snapshots", team.repo), &wish).await.header("location"),
        page
    );
    viewer
        .read_when(&format!("{snapshots}/progress?commit=next/step"), |index| index["commit"] == commit)
        .await;
    viewer.get(&page).await.says("later.py");
    assert_eq!(each(&viewer.read(&snapshots).await, "commit"), [commit, team.source.sha("main")]);
    assert!(!team.page("/code").await.text.contains("later.py"));

    team.admin.post(&snapshots, json!({"commit": "nxet"})).await.expect(202);
    viewer.read_when(&format!("{snapshots}/progress?commit=nxet"), |index| index["state"] == "failed").await;
    team.page("/map?commit=nxet").await.says("The last attempt failed");
}

#[tokio::test]
async fn the_map_is_explored_by_links_and_layouts_are_a_persons_own() {
    let team = indexed().await;
    let viewer = team.admin.invite("viewer", Some(team.repo), "viewer").await;

    let map = viewer.read(&team.api("/map?open=repository&hide_tests=true&relation=call&language=")).await;
    assert_eq!(map["nodes"][0]["label"], "acme/shop");
    let edge = json!({"from": "directory:web", "to": "directory:shop", "kind": "call", "status": "confirmed", "count": 2});
    assert_eq!(map["edges"], json!([edge]));
    let found = team.page("/map?find=caller119").await.says("108 before");
    follow(&team.admin, &found, "more%3A72").await.says("caller72");
    viewer.get(&team.api("/map?focus=file:gone.py")).await.expect(404);

    let layouts = team.api("/layouts");
    let layout = json!({"name": "Core", "query": "commit=main&directory=shop", "positions": {"file:shop/tax.py": {"x": 7, "y": -9}}});
    let saved = viewer.post(&layouts, layout).await.expect(200).json();
    assert_eq!(saved["query"], "directory=shop");
    let page = viewer.get(&format!("/repos/{}/map", team.repo)).await;
    follow(&viewer, &page, ">Core").await.says("Layout: Core").says("Only <strong>shop/").says(":-9}");
    viewer.post(&layouts, json!({"name": " "})).await.expect(422);

    let one = format!("{layouts}/{}", id(&saved));
    assert_eq!(team.admin.read(&layouts).await, json!([]));
    team.admin.delete(&one).await.expect(404);
    viewer.delete(&one).await.expect(204);
    assert_eq!(viewer.read(&layouts).await, json!([]));
}
