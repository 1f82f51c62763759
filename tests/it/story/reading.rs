//! Reading a change: its diff, its tour and its map.

use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::service::{FAULT_TITLE, Reply, faulty_cart, id, shop};

use super::*;

/// The team, and the run that has reviewed what `change` does to `source`.
async fn reviewed(source: TestRepo, change: impl FnOnce(&TestRepo) -> &TestRepo) -> (Team, Value) {
    let mut team = Team::before_enrolment(setup().await.up().await, source).await;
    team.admin.use_token(&team.github, tracegate_testkit::service::FORGE_TOKEN).await;
    team.enrol().await;
    change(team.source.branch("work")).commit("Work");
    let run = team.run(&team.hosted.open_pull(&team.source, NewPull::from_branch("work")).await, 1).await;
    let report =
        team.admin.read_when(&team.run_api(&run, ""), |report| !report["run"]["ended_at"].is_null()).await;
    (team, report["run"].clone())
}

async fn page(team: &Team, run: &Value, rest: &str) -> Reply {
    team.page(&format!("/runs/{}{rest}", id(run))).await
}

/// The address of the first link that has `label` as its text.
fn link(page: &Reply, label: &str) -> String {
    let before =
        page.text.split_once(&format!(">{label}</a>")).unwrap_or_else(|| panic!("no link `{label}`")).0;
    let (_, address) = before.rsplit_once(" href=\"").unwrap();
    address.split('"').next().unwrap().replace("&#38;", "&").replace("&amp;", "&")
}

fn notes(changed: &str) -> String {
    (1..=100)
        .map(|line| if line == 50 { format!("the {changed} note\n") } else { format!("note {line}.\n") })
        .collect()
}

#[tokio::test]
async fn a_diff_marks_words_unfolds_and_opens_at_linked_lines_without_a_script() {
    let source = shop();
    source.write("notes.txt", notes("old")).commit("Take notes");
    let (team, run) = reviewed(source, |work| work.write("notes.txt", notes("<new>"))).await;

    let diff =
        page(&team, &run, "?tab=diff").await.says("the <mark>old</mark> note").says("46 unchanged lines");
    assert!(!diff.text.contains("note 46.") && !diff.text.contains("<new>"));
    let above = team.admin.get(&link(&diff, "↑ 20 more")).await.says("note 27.").says("26 unchanged lines");
    let both = team.admin.get(&link(&above, "↓ 20 more")).await.says("note 27.").says("note 73.");
    assert!(!both.text.contains("note 26.") && !both.text.contains("note 74."));
    team.admin.get(&link(&both, "Show all")).await.says("note 1.").says("note 73.");

    for view in ["unified", "split"] {
        let linked = page(&team, &run, &format!("?tab=diff&view={view}&path=notes.txt&lines=L90-92")).await;
        assert_eq!(linked.says("note 91.").text.matches(" selected\"").count(), 3, "{view}");
    }
    page(&team, &run, "/diff?path=notes.txt&lines=R900").await.says("which this file does not have");
    page(&team, &run, "?tab=diff&path=cart.py").await.says("does not touch");
    for mistake in ["?tab=diff&lines=9", "?tab=diff&show=x", "/diff?path=cart.py", "?tab=map&hops=9"] {
        team.admin.get(&format!("/repos/{}/runs/{}{mistake}", team.repo, id(&run))).await.expect(422);
    }

    let file = team.admin.read(&team.run_api(&run, "/diff?path=notes.txt&context=0")).await;
    let lines = json!([[
        {"kind": "removed", "old": 50, "new": null, "text": "the old note\n", "words": [[4, 7]]},
        {"kind": "added", "old": null, "new": 50, "text": "the <new> note\n", "words": [[4, 9]]},
    ]]);
    assert_eq!((&file["hunks"], &file["cursor"]), (&lines, &Value::Null));
}

#[tokio::test]
async fn a_file_without_lines_to_show_says_what_it_is() {
    let source = shop();
    source
        .write("run.sh", "echo run\n")
        .write(".env", "PASSWORD=canary-of-the-file\nA=1\nB=2\n")
        .commit("Add");
    let (team, run) = reviewed(source, |work| {
        work.make_executable("run.sh").rename("checkout.py", "pay.py").rename(".env", "settings.txt");
        work.write("logo.png", b"\x89PNG\0\0").write("dump.txt", "a long line\n".repeat(400_000));
        work.write("Cargo.lock", "version = 4\n").write("empty.txt", "")
    })
    .await;

    for (path, said) in [
        ("run.sh", "regular → executable"),
        ("pay.py", "renamed, and no line changed"),
        ("settings.txt", "may hold secrets"),
        ("logo.png", "is binary"),
        ("dump.txt", "too large"),
        ("empty.txt", "is empty"),
    ] {
        page(&team, &run, &format!("/diff?path={path}")).await.says(said);
        let api = team.admin.read(&team.run_api(&run, &format!("/diff?path={path}"))).await;
        assert!(api["no_text"].is_string() && api["hunks"] == json!([]), "{api}");
    }
    assert!(!page(&team, &run, "?tab=diff&path=settings.txt&lines=R1").await.text.contains("canary"));
    let all = page(&team, &run, "?tab=diff").await.says("A package manager writes this file.");
    assert!(!all.text.contains("version = 4"));
    team.admin.get(&link(&all, "Show the diff")).await.says("version = 4");
}

#[tokio::test]
async fn a_large_change_opens_with_one_page_and_every_file_can_be_reached() {
    let (team, run) = reviewed(shop(), |work| {
        (0..230)
            .fold(work, |work, file| work.write(format!("data/{file:03}.txt"), format!("value {file}.\n")))
    })
    .await;
    let files = |page: &Reply| page.text.matches("class=\"card file\"").count();

    let first = page(&team, &run, "?tab=diff").await.says("1–100 of 230 files").says("value 0.");
    assert!(files(&first) == 100 && !first.text.contains("value 99."));
    let second = team.admin.get(&link(&first, "More files →")).await.says("value 100.");
    assert_eq!(files(&team.admin.get(&link(&second, "More files →")).await.says("data/229.txt")), 30);
    page(&team, &run, "?tab=diff&path=data/177.txt&lines=R1").await.says("value 177.").says(" selected\"");
    assert_eq!(files(&page(&team, &run, "/diff?path=data/099.txt").await.says("value 99.")), 1);
    assert_eq!(files(&page(&team, &run, "?tab=diff&q=DATA/22").await.says("out of 230")), 10);
    page(&team, &run, "?tab=diff&only=findings").await.says("fits this filter");

    let last = team.admin.read(&team.run_api(&run, "/tour?cursor=200")).await;
    assert_eq!(
        (items(&last["steps"]).len(), &last["total_steps"], &last["cursor"]),
        (30, &json!(230), &Value::Null)
    );
}

#[tokio::test]
async fn the_tour_and_the_map_lead_from_a_changed_symbol_to_its_callers_tests_and_findings() {
    let source = shop();
    source
        .write("test_cart.py", "from cart import total\n\n\ndef test_total():\n    assert total([]) == 0\n");
    source.commit("Test the cart");
    let (team, run) = reviewed(source, |work| {
        work.write("cart.py", faulty_cart())
            .write("bill.py", "import cart\n\n\ndef bill():\n    return cart.total([])\n")
    })
    .await;

    let tour = team.admin.read(&team.run_api(&run, "/tour")).await;
    assert_eq!((each(&tour["steps"], "path"), &tour["notes"]), (vec!["cart.py", "bill.py"], &json!([])));
    let step = &tour["steps"][0];
    assert_eq!(step["callers"]["nearest"][0]["spot"]["path"], "checkout.py");
    assert_eq!(each(&step["tests"]["nearest"], "name"), ["test_total"]);
    assert_eq!(each(&step["findings"], "title"), [FAULT_TITLE]);
    page(&team, &run, "?tab=tour").await.says("It builds on cart.py.").says("test_total");
    let diff = page(&team, &run, "?tab=diff&order=tour").await;
    assert!(diff.text.find(">cart.py</h3>").unwrap() < diff.text.find(">bill.py</h3>").unwrap());

    let bill = page(&team, &run, "/diff?path=bill.py").await;
    assert!(link(&bill, "total").ends_with("/cart.py#L4"), "a name leads to its definition");
    let cart = page(&team, &run, "/diff?path=cart.py").await;
    team.admin.get(&link(&cart, "total")).await.expect(200).says("checkout.py");

    let map = team.admin.read(&team.run_api(&run, "/map")).await;
    let node = |label: &str| items(&map["nodes"]).iter().find(|node| node["label"] == label).unwrap();
    assert_eq!((text(&node("total")["change"]), text(&node("total")["severity"])), ("modified", "high"));
    assert_says(&node("total")["link"], "tab=diff&path=cart.py&lines=R4-6#");
    assert_says(&node("test_total")["link"], "/test_cart.py#L5");
    for node in items(&map["nodes"]) {
        team.admin.get(text(&node["link"])).await.expect(200).says(text(&node["path"]));
    }
    page(&team, &run, "?tab=map")
        .await
        .says("<noscript>")
        .says(FAULT_TITLE)
        .says("incomplete context, not proof");

    let dismissal = json!({"kind": "dismissed", "reason": "The first item is a header."});
    team.admin.put(&team.api("/findings/1/decision"), dismissal).await.expect(200);
    for tab in ["diff", "tour", "map"] {
        let shown = page(&team, &run, &format!("?tab={tab}")).await.says("admin dismissed").text;
        assert!(!shown.split_once(r#"aria-label="Views""#).unwrap().1.contains(FAULT_TITLE), "{tab}");
    }
}
