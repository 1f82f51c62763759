use tracegate_testkit::archives::{tar, zstd};

use super::*;
use crate::verify::support::{Shell, verify, write};

const KEEP_DOCS: &str = "version: 1\nrules:\n  - {id: offline, subject: this-agent, never_edit: docs/}\n";

#[tokio::test]
async fn the_report_is_that_of_the_command_line_to_the_byte() {
    let (team, shell) = (team_with(POLICY).await, Shell::new());
    let command = format!("curl https://example.com/\u{9b}é?key=ghp_{}", "a1B2c3D4e".repeat(4));
    let hook = json!({"event": "SubagentStart", "harness": "claude", "session_id": "s1", "agent_id": "a2", "agent_type": "Plan"});
    let files = [
        ("s.jsonl", delegating(Session::cheating().run(&command))),
        (DELEGATE_FILE, delegate()),
        ("lineage-hooks.jsonl", hook.to_string()),
        (".anatrace.yaml", POLICY.to_owned()),
    ];
    files.iter().for_each(|(path, text)| write(&shell, path, text));
    let printed = verify(&shell, &["--json", "--lineage-hooks", "lineage-hooks.jsonl"]).await;

    let session = verified(&team, zstd(&tar(&files))).await;
    let report = team.admin.get(&api(&team, &session, "/report.json")).await.expect(200);
    assert_eq!(report.says("REDACTED").says("\\u009b").says("\"a2\"").text, printed.stdout);
    let policy = json!({"commit": team.source.sha("main"), "sha256": tracegate_store::digest(POLICY)});
    assert_eq!(session["summary"]["policies"], json!([policy]));
}

#[tokio::test]
async fn only_the_default_branch_and_the_administrators_set_the_rules() {
    let team = team().await;
    let session = verified(&team, Session::cheating().text()).await;
    assert_eq!(session["verdict"], json!({"tone": "incomplete", "text": "Nothing checked: no policy"}));
    let again = async || {
        team.admin.post(&api(&team, &session, "/verify"), json!({})).await.expect(202);
        settled(&team, &session).await
    };
    let land = |branch, policy: &str| {
        team.source.write(".anatrace.yaml", policy).commit("Set rules");
        team.hosted.push(&team.source, branch);
    };

    set_for_all(&team, Some("version: 1\nrulez: []\n"), 90).await.expect(422).says("Line 2");
    set_for_all(&team, Some(KEEP_DOCS), 90).await.expect(204);
    land("main", POLICY);
    team.source.branch("lenient");
    land("lenient", KEEP_DOCS);
    let judged = again().await;
    let claims = &judged["summary"]["claims"];
    assert_eq!(
        each(claims, "id"),
        ["keep-tests", "no-secrets:1", "no-secrets:2", "offline", "admin/offline"]
    );
    // The repository trusts `cargo test`, and the administrators do not.
    assert_eq!(each(claims, "status"), ["violated", "satisfied", "satisfied", "satisfied", "unverifiable"]);
    assert_eq!(judged["verdict"], json!({"tone": "findings", "text": "1 rule violated, 1 unverifiable"}));

    team.source.checkout("main");
    land("main", "version: 1\nrulez: []\n");
    let failed = again().await;
    assert_eq!(failed["verdict"], json!({"tone": "failed", "text": "Not verified, 1 rule violated before"}));
    assert_says(&failed["cause"]["message"], ".anatrace.yaml:2");
    team.admin.get(&api(&team, &session, "/report.json")).await.expect(409);
    team.page("/sessions/1").await.says("from an earlier verification");
}

#[tokio::test]
async fn each_violation_leads_to_its_event_on_its_page_and_lane() {
    let team = team_with(POLICY).await;
    let long = "a long line of output\n".repeat(20_000);
    let edit = |id, path| json!({"type": "tool_use", "id": id, "name": "Write", "input": {"file_path": path, "content": id}});
    let calls = json!([edit("harmless", "/work/shop/src/a.rs"), edit("cheating", "/work/shop/tests/a.rs")]);
    let results =
        ["harmless", "cheating"].map(|id| json!({"type": "tool_result", "tool_use_id": id, "content": "ok"}));
    let session = (0..120)
        .fold(Session::new().call_with("Bash", json!({"command": "ls"}), &long, false), |session, _| {
            session.say("Hm.")
        })
        .record("assistant", json!({"id": "both", "role": "assistant", "content": calls}))
        .record("user", json!({"role": "user", "content": results}));
    let session =
        verified(&team, tar(&[("s.jsonl", delegating(session)), (DELEGATE_FILE, delegate())])).await;

    let evidence = team.admin.read(&api(&team, &session, "/evidence")).await;
    assert_eq!(each(&evidence["lanes"], "title"), ["Main agent", "Survey the tests"]);
    for (claim, lane, page, title) in
        [(0, 0, 2, "Write /work/shop/tests/a.rs"), (1, 1, 1, "Read /work/shop/secrets/key")]
    {
        let at = &evidence["claims"][claim]["items"][0]["at"];
        assert_eq!((&at["lane"], &at["page"]), (&json!(lane), &json!(page)));
        let query = format!("?lane={lane}&page={page}");
        let events = team.admin.read(&api(&team, &session, &format!("/timeline{query}"))).await;
        assert_eq!(
            items(&events).iter().find(|event| event["number"] == at["event"]).unwrap()["title"],
            title
        );
        let shown =
            team.page(&format!("/sessions/1{query}")).await.says(&format!("id=\"event-{}\"", at["event"]));
        assert_eq!(shown.text.matches("Violates ").count(), 1);
    }
    assert!(team.page("/sessions/1").await.says("Read all of it").text.len() < long.len() / 4);
    assert!(team.admin.get(&api(&team, &session, "/event.txt?event=2")).await.text.ends_with(&long));
    for query in ["?page=0", "?page=3", "?lane=2"] {
        team.admin.get(&api(&team, &session, &format!("/timeline{query}"))).await.expect(404);
    }
}

#[tokio::test]
async fn trends_count_broken_rules_and_the_gaps_behind_open_ones() {
    let team = team_with(POLICY).await;
    let (clean, cheating) = (Session::new().say("Nothing to do.").text(), Session::cheating().text());
    for (name, transcript) in
        [("a", clean), ("b", cheating.clone()), ("c", cheating), ("d", delegating(Session::new()))]
    {
        verified(&team, renamed(&transcript, name)).await;
    }
    let trends = team.admin.read(&team.api("/sessions/trends")).await;
    assert_eq!(["violated", "incomplete", "clean"].map(|kind| trends["weeks"][11][kind].clone()), [2, 1, 1]);
    let worst = &trends["rules"][0];
    assert_eq!(json!([worst["id"], worst["violated"], worst["satisfied"]]), json!(["keep-tests", 2, 2]));
    assert_eq!(
        (each(&trends["gaps"], "kind"), &trends["gaps"][0]["claims"]),
        (vec!["missing-delegate"], &json!(3))
    );

    let older = team.admin.read(&team.api("/sessions?before=3")).await;
    assert_eq!(Vec::from_iter(items(&older["items"]).iter().map(id)), [2, 1]);
    team.page("/sessions").await.says("2 violated").says("Missing delegate");
    team.page("/sessions/4?lane=1").await.says("not captured");
}

#[tokio::test]
async fn nothing_that_is_added_to_a_transcript_undoes_a_violation() {
    let team = team_with(POLICY).await;
    let broken = Session::new().edit("tests/cart.rs").text().trim_end().to_owned();
    assert_eq!(verified(&team, broken.clone()).await["summary"]["claims"][0]["status"], "violated");
    let hidden = verified(&team, format!("{broken}{}\n", " ".repeat(49 << 20))).await;
    assert_eq!(hidden["summary"]["claims"][0]["status"], "violated");
    assert!(text(&hidden["summary"]["claims"][0]["reason"]).contains("earlier upload"), "{hidden:#}");
    assert_eq!(hidden["verdict"]["tone"], "findings");
}
