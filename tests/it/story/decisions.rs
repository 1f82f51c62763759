//! People accept and dismiss findings, and take them to a coding agent.

use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{FAULT_TITLE, FAULTY_LINE};

use super::*;
use crate::cli::support::Shell;

const REASON: &str = "The first item is a <b>header</b> row.";

async fn verdict(team: &Team, pull: &FakePull) -> String {
    text(&team.admin.read(&team.pull_api(pull, "/findings")).await["verdict"]["text"]).to_owned()
}

#[tokio::test]
async fn a_dismissal_leaves_the_verdict_and_the_inbox_until_it_is_undone() {
    let (team, pull) = reviewed().await;
    let member = team.admin.invite("member", Some(team.repo), "member").await;
    let (decision, severe) = (team.api("/findings/1/decision"), "/api/v1/pulls?severity=high");
    member.put(&decision, json!({"kind": "accepted"})).await.expect(200);
    assert_eq!(verdict(&team, &pull).await, "1 finding");

    for _ in 0..2 {
        let by = &dismiss(&team, &member, REASON).await["decision"]["by"];
        assert_eq!([&by["login"], &by["role"]], ["member", "member"]);
    }
    assert_eq!(verdict(&team, &pull).await, "No open findings, 1 dismissed");
    assert_eq!(member.read(severe).await["items"], json!([]));
    assert_eq!(member.read(&team.pull_api(&pull, "/findings?open=true")).await["findings"], json!([]));
    team.page("/pulls/1").await.says("Dismissed: 1 finding").says("a &#60;b&#62;header");
    member.get(&team.api("/runs/1/report.md")).await.says("## Dismissed");

    member
        .form(&format!("/repos/{}/findings/1/undo", team.repo), &[("back", "//example.com")])
        .await
        .expect(303);
    assert_eq!(
        (&*verdict(&team, &pull).await, items(&member.read(severe).await["items"]).len()),
        ("1 finding", 1)
    );
    let history = &member.read(&team.api("/findings/1")).await["history"];
    assert_eq!(each(history, "event"), ["raised", "accepted", "dismissed", "undone"]);
    assert_eq!(history[2]["detail"], REASON);
}

#[tokio::test]
async fn a_viewer_reads_a_finding_and_a_dismissal_takes_a_member_and_a_reason() {
    let (team, _) = reviewed().await;
    let viewer = team.admin.invite("viewer", Some(team.repo), "viewer").await;
    let page = viewer.get(&format!("/repos/{}/findings/1", team.repo)).await.expect(200);
    let page = page.says(FAULT_TITLE).says("Quote found: passed").says("introduced by this change");
    assert!(!page.text.contains("/decide") && !page.text.contains("/ask"));

    let decision = team.api("/findings/1/decision");
    viewer.put(&decision, json!({"kind": "dismissed", "reason": REASON})).await.expect(403);
    for (reason, why) in
        [(Value::Null, "is missing"), (json!(" "), "is missing"), (json!("é".repeat(501)), "500")]
    {
        team.admin.put(&decision, json!({"kind": "dismissed", "reason": reason})).await.expect(422).says(why);
    }
    team.admin.put(&team.api("/findings/2/decision"), json!({"kind": "accepted"})).await.expect(404);
    assert_eq!(viewer.read(&team.api("/findings/1")).await["decision"], Value::Null);
}

#[tokio::test]
async fn a_dismissal_during_a_review_holds_when_that_review_ends() {
    let (team, pull) = reviewed().await;
    let hold = team.hold(ModelNode::Planner);
    let run = start_review(&team, &team.admin, &pull).await;
    team.asked(ModelNode::Planner, 2).await;
    dismiss(&team, &team.admin, REASON).await;
    hold.release();
    let report = team.admin.report(&run, "complete").await;
    assert_eq!((&report["findings"], each(&report["dismissed"], "reason")), (&json!([]), vec![REASON]));
}

#[tokio::test]
async fn open_findings_reach_a_coding_agent_as_text_and_through_the_command_line() {
    let (team, pull) = reviewed().await;
    let prompt = team.admin.get(&team.pull_api(&pull, "/findings/prompt.txt")).await.expect(200);
    let prompt = prompt.says(&format!("\n| cart.py\n| 5:     {FAULTY_LINE}\n")).says("ended as: 1 finding");
    assert!(prompt.header("content-type").starts_with("text/plain"));
    assert_eq!(team.admin.get(&team.api("/findings/1/prompt.txt")).await.text, prompt.text);

    let (page, mut shell) = (team.page("/pulls/1?tab=diff").await.url.to_string(), Shell::new());
    shell.run(&["findings", &page]).await.exits(2).notes("Set TRACEGATE_API_TOKEN");
    shell.set("TRACEGATE_API_TOKEN", "wrong").run(&["findings", &page]).await.exits(2).notes("refused");
    let token = team.admin.post("/api/v1/me/api-tokens", json!({"name": "agent"})).await.expect(201).json();
    shell.set("TRACEGATE_API_TOKEN", text(&token["token"]));
    assert_eq!(shell.run(&["findings", &page, "--prompt"]).await.exits(0).stdout, prompt.text);
    shell.run(&["findings", &page]).await.exits(0).prints(FAULT_TITLE).never_says(text(&token["token"]));
    assert_eq!(shell.run(&["findings", &page, "--json"]).await.json()["findings"][0]["id"], 1);
    shell
        .run(&["findings", &page.replace("pulls/1", "pulls/2")])
        .await
        .exits(2)
        .notes("no such pull request");
    let on_forge = format!("{}acme/shop/pull/1", team.github.url());
    shell.run(&["findings", &on_forge]).await.exits(2).notes("page in TraceGate");

    dismiss(&team, &team.admin, REASON).await;
    shell
        .run(&["findings", &page, "--prompt"])
        .await
        .exits(0)
        .prints("no open finding")
        .prints("1 dismissed");
}
