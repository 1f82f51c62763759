use std::collections::HashSet;

use tracegate_testkit::reviewer::{Fault, ModelNode, Reviewer};
use tracegate_testkit::service::{FAULT_TITLE, FAULTY_LINE, FORGE_TOKEN, MODEL_KEY, Team, id, shop};

use super::*;

#[tokio::test]
async fn from_the_first_start_a_signed_webhook_leads_to_a_verified_finding() {
    let mut team = Team::before_enrolment(setup().await.up().await, shop()).await;
    team.hosted.make_private(&["maintainer"]);
    team.provider.require_key(MODEL_KEY);
    team.admin.post("/api/v1/me/model/test", json!({})).await.expect(200).says("called a tool");
    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    let test_token = format!("/api/v1/me/forge-tokens/test?host={}", team.github.url());
    team.admin.post(&test_token, json!({})).await.expect(200).says("maintainer");

    let webhook = team.enrol().await["webhook"].clone();
    assert_eq!(webhook, json!({"url": team.hosted.hooks()[0].url, "by_hand": null}));
    assert_says(&team.outcome(&team.hosted.ping().await).await["outcome"], "works");
    let colleague = team.admin.invite("colleague", Some(team.repo), "viewer").await;

    let pull = team.open(faulty()).await;
    let run = team.run(&pull, 1).await;
    let report = colleague.report(&run, "complete").await;
    let [finding] = items(&report["findings"]) else { panic!("{report:#}") };
    assert_eq!(
        (text(&finding["title"]), text(&finding["path"]), &finding["start_line"]),
        (FAULT_TITLE, "cart.py", &json!(5))
    );
    let evidence = &finding["evidence"][0];
    assert_eq!((text(&evidence["quote"]).trim(), text(&evidence["commit"])), (FAULTY_LINE, &*pull.head()));
    assert_eq!(
        (each(&report["files"], "coverage"), each(&report["symbols"], "name")),
        (vec!["reviewed"], vec!["total"])
    );
    assert_eq!(
        (text(&report["run"]["model"]["name"]), &report["usage"]["calls"]),
        ("scripted", &json!(CALLS_PER_REVIEW))
    );
    assert!(report["usage"]["cost_micros"].as_u64() > Some(0));

    let steps = traced(&team, &run, "step_started").await;
    let mut nodes = each(&steps, "node");
    nodes.dedup();
    let all = "fetch index planner repository_retriever context_resolver code_analyst risk_reviewer verifier report_composer";
    assert_eq!(nodes.join(" "), all);
    assert!(items(&finding["steps"]).iter().all(|step| each(&steps, "step").contains(&text(step))));
    assert_says(&traced(&team, &run, "tool_call").await[0]["output"], "TAX = 20");

    let sarif = colleague.read(&team.run_api(&run, "/report.sarif")).await;
    let fingerprints = &sarif["runs"][0]["results"][0]["partialFingerprints"];
    assert_eq!(text(&fingerprints["primaryLocationLineHash"]), report["findings"][0]["fingerprint"]);
    let markdown = colleague.get(&team.run_api(&run, "/report.md")).await.expect(200);
    assert!(markdown.says(FAULT_TITLE).says(FAULTY_LINE).header("content-type").starts_with("text/markdown"));
    colleague.get("/").await.expect(200).says("Tidy the totals").says("1 finding");
    team.page("/pulls/1").await.says(FAULT_TITLE).says(Reviewer::OVERVIEW);
    for (tab, shown) in
        [("overview", FAULT_TITLE), ("diff", FAULT_TITLE), ("files", "cart.py"), ("trace", "read_file")]
    {
        team.page(&format!("/runs/{}?tab={tab}", id(&run))).await.says(shown);
    }
}

#[tokio::test]
async fn a_stream_that_broke_off_resumes_with_no_event_lost_or_repeated() {
    let team = team().await;
    let hold = team.hold(ModelNode::CodeAnalyst);
    let run = team.run(&team.open(faulty()).await, 1).await;
    let stream = team.run_api(&run, "/stream");
    let mut heard = team.admin.listen(&stream, None).await.until("code_analyst").await;
    let page = team.admin.listen(&format!("/repos/{}/runs/{}/live", team.repo, id(&run)), None).await;

    let resumed = team.admin.listen(&stream, heard.last().unwrap().id.as_deref()).await;
    hold.release();
    heard.extend(resumed.rest().await);

    let end = heard.pop().unwrap();
    assert_eq!((end.name.as_deref(), end.data.trim()), (Some("end"), "complete"));
    let heard: Vec<Value> = heard.iter().map(|event| serde_json::from_str(&event.data).unwrap()).collect();
    assert_eq!(heard, items(&team.admin.read(&team.run_api(&run, "/events")).await));
    assert_eq!(page.rest().await.pop().unwrap().name.as_deref(), Some("end"));
}

#[tokio::test]
async fn a_claim_that_quotes_no_real_code_is_kept_as_rejected_and_the_review_is_not_clean() {
    let team = team().await;
    let invented =
        Fault::new("cart.py", "return eval(request.body)", "Runs <b>any</b> code", "critical").invented();
    team.provider.set_script(Reviewer::new([invented]).script());

    let report = team.review_of(&team.open(faulty()).await, "complete").await;
    assert_eq!(
        (&report["findings"], each(&report["rejected"], "reason")),
        (&json!([]), vec!["quote_not_found"])
    );
    assert_eq!(report["verdict"]["tone"], "incomplete");
    assert!(!team.page("/pulls/1").await.says("1 rejected").text.contains("<b>any"));
}

#[tokio::test]
async fn the_checks_of_the_head_follow_their_webhooks() {
    let team = team().await;
    let pull = team.open(faulty()).await;
    team.run(&pull, 1).await;
    for (conclusion, state) in [(None, "pending"), (Some("failure"), "failure")] {
        pull.set_check("unit tests", conclusion).await;
        team.admin.read_when(&team.pull_api(&pull, ""), |found| found["pull"]["checks_state"] == state).await;
    }
    team.page("/pulls/1").await.says("unit tests");
}

#[tokio::test]
async fn every_odd_file_is_in_the_ledger_and_on_the_pages() {
    let source = shop();
    source.write("old.png", b"\x89PNG\0one").write("gone.py", "gone = 1\n").write("run.sh", "echo run\n");
    source
        .write("before.py", "def moved():\n    return 'to another place'\n")
        .write("latin.py", b"name = 'caf\xe9'\n");
    source.commit("Add oddities");
    let mut team = Team::before_enrolment(setup().await.up().await, source).await;
    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    team.enrol().await;

    let odd = team.source.branch("odd");
    odd.remove("old.png").remove("gone.py").make_executable("run.sh").rename("before.py", "after.py");
    odd.write("latin.py", b"name = 'caf\xff'\n")
        .symlink("link", "../outside.txt")
        .submodule("lib", &"ab".repeat(20));
    odd.write("résumé/pay.py", "rate = cost / 0\n")
        .write("x b/y.py", "a = 1\r\nrate = cost / 0\r\n")
        .commit("Odd");
    let faults = ["résumé/pay.py", "x b/y.py"]
        .map(|path| Fault::new(path, "rate = cost / 0", "Division by zero", "high"));
    team.provider.set_script(Reviewer::new(faults).script());
    let report =
        team.review_of(&team.hosted.open_pull(odd, NewPull::from_branch("odd")).await, "complete").await;

    let row = |file: &Value| json!([file["path"], file["change"], file["coverage"], file["reason"]]);
    let ledger = json!([
        ["after.py", "renamed", "reviewed", null],
        ["gone.py", "deleted", "reviewed", null],
        ["latin.py", "modified", "reviewed", null],
        ["lib", "added", "skipped", "submodule"],
        ["link", "added", "skipped", "symlink"],
        ["old.png", "deleted", "skipped", "binary"],
        ["run.sh", "mode_changed", "reviewed", null],
        ["résumé/pay.py", "added", "reviewed", null],
        ["x b/y.py", "added", "reviewed", null],
    ]);
    assert_eq!(items(&report["files"]).iter().map(row).collect::<Value>(), ledger);
    assert_eq!(each(&report["findings"], "path"), ["résumé/pay.py", "x b/y.py"]);
    for tab in ["files", "diff"] {
        let page = team.page(&format!("/runs/{}?tab={tab}", id(&report["run"]))).await;
        each(&report["files"], "path").into_iter().fold(page, |page, path| page.says(path));
    }
}

#[tokio::test]
async fn every_link_that_a_person_is_shown_leads_somewhere() {
    let team = team().await;
    team.review_of(&team.open(faulty()).await, "complete").await;
    let viewer = team.admin.invite("viewer", Some(team.repo), "viewer").await;

    for person in [&team.admin, &viewer] {
        let (mut unread, mut found) = (vec![team.service.url.clone()], HashSet::new());
        while let Some(url) = unread.pop() {
            let page = person.get(url.as_str()).await.expect(200).text;
            for link in page.replace("&#38;", "&").replace("&amp;", "&").split(" href=\"").skip(1) {
                let target = url.join(link.split(['"', '#']).next().unwrap()).unwrap();
                if target.origin() == url.origin() && found.insert(target.clone()) {
                    unread.push(target);
                }
            }
        }
        assert!(found.iter().any(|url| url.path().ends_with("report.md")), "{found:?}");
    }
}
