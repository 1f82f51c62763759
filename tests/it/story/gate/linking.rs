//! Which sessions belong to a pull request, and which lines they wrote.

use super::*;

fn as_another(session: &str) -> String {
    session.replace(r#""sessionId":"s1""#, r#""sessionId":"s2""#)
}

#[tokio::test]
async fn a_late_transcript_fails_the_gate_and_its_edits_show_in_the_diff() {
    let team = guarded_team().await;
    let pull = bent_pull(&team).await;
    assert_eq!(gate(&team, &pull).await["status"], "pass");

    verified(&team, cheating()).await;
    let failed = gate(&team, &pull).await;
    let first = &failed["reasons"][0];
    assert_eq!(
        (&failed["status"], &first["key"]),
        (&json!("fail"), &json!("session:1:violated:keep-tests:1"))
    );
    assert!(text(&first["text"]).ends_with("at line 6 of its transcript."), "{first}");
    team.admin.get(text(&first["url"])).await.expect(200).says(BENT_CHECK);
    assert!(outline(&failed).contains("session:1:unverifiable:no-secrets:1 named"), "{}", outline(&failed));
    team.admin.get("/").await.expect(200).says("Agent: 1 rule violated");
    assert_eq!(team.admin.read("/api/v1/pulls").await["items"][0]["conduct"]["tone"], "findings");
    let attribution = &failed["attribution"];
    assert_eq!(attribution["sessions"], json!([{"session": 1, "by": ["content"], "lines": 2}]));
    assert_eq!(attribution["files"]["cart.py"][0]["edit"]["line"], 2);
    assert_eq!(attribution["files"]["cart.py"][0]["prompt"]["line"], 1);

    team.page("/pulls/1?tab=diff").await.says("Written by session 1");
    team.page("/findings/1").await.says("its prompt");

    team.admin.delete(&team.api("/sessions/1/transcript")).await.expect(204);
    team.source.write("checkout.py", "print('written by hand')\n");
    push(&team, &pull, "complete").await;
    let later = gate(&team, &pull).await;
    assert_eq!((&later["status"], &later["attribution"]["head"]), (&json!("fail"), &json!(pull.head())));
    team.page("/pulls/1?tab=diff").await.says("Not accounted for");
}

#[tokio::test]
async fn the_diff_is_a_second_witness() {
    let team = guarded_team().await;
    set_gate(&team, json!({"transcript_authors": ["@Author"], "least_attributed_percent": 80})).await;
    verified(&team, as_another(&Session::new().edit("README.md").text())).await;
    let pull = bent_pull(&team).await;
    let lacking = "incomplete: transcripts:";
    assert!(outline(&gate(&team, &pull).await).starts_with(lacking));

    // A clean session of other work vouches for nothing, even if a person says that it belongs here.
    team.admin
        .post(&team.pull_api(&pull, "/gate/links"), json!({"session": 1, "linked": true}))
        .await
        .expect(204);
    let vouched = gate(&team, &pull).await;
    assert!(outline(&vouched).starts_with(lacking), "{}", outline(&vouched));
    assert!(text(&vouched["reasons"][0]["text"]).contains("account for 0%"), "{vouched:#}");

    // The transcript leaves out the edit of the test, and has one of a namesake.
    verified(&team, honest().edit("vendor/tests/test_cart.py").text()).await;
    set_gate(&team, json!({"block_unverifiable": true})).await;
    let unrecorded = outline(&gate(&team, &pull).await);
    assert!(unrecorded.contains("unrecorded:tests/test_cart.py leaves_incomplete"), "{unrecorded}");
}

#[tokio::test]
async fn a_session_is_linked_by_its_commit_and_judged_again_when_it_grows_or_the_policy_changes() {
    let team = guarded_team().await;
    let pull = team.open(faulty()).await;
    team.review_of(&pull, "complete").await;
    let committed = format!("[elsewhere {}] Tidy the totals\n 1 file changed", &pull.head()[..7]);
    let session =
        Session::new().call_with("Bash", json!({"command": "git commit -am Tidy"}), &committed, false);
    verified(&team, session.text()).await;
    let linked = gate(&team, &pull).await;
    assert_eq!(
        (&linked["status"], &linked["attribution"]["sessions"][0]["by"]),
        (&json!("pass"), &json!(["commit"]))
    );

    verified(&team, session.edit("docs/guide.md").text()).await;
    assert_eq!(gate(&team, &pull).await["status"], "pass");
    let keep_docs = "version: 1\nrules:\n  - {id: keep-docs, subject: this-agent, never_edit: docs/}\n";
    team.source.checkout("main").write(".anatrace.yaml", keep_docs).commit("Keep the docs");
    team.outcome(&team.hosted.push_and_tell(&team.source, "main").await).await;
    assert_eq!(gate(&team, &pull).await["status"], "fail");

    team.source.write(".anatrace.yaml", POLICY).commit("Free the docs");
    team.hosted.push_and_tell(&team.source, "main").await;
    team.admin.read_when(&team.pull_api(&pull, "/gate"), |gate| gate["status"] == "pass").await;
    team.admin
        .put("/api/v1/admin/sessions", json!({"policy": keep_docs, "retention_days": 90}))
        .await
        .expect(204);
    assert_eq!(gate(&team, &pull).await["status"], "fail");
}

#[tokio::test]
async fn neither_closing_nor_a_broken_policy_hides_a_violation() {
    let team = guarded_team().await;
    let pull = bent_pull(&team).await;
    team.outcome(&pull.close().await).await;
    verified(&team, cheating()).await;
    team.at_rest().await;
    team.outcome(&pull.reopen().await).await;
    assert_eq!(gate(&team, &pull).await["status"], "fail");

    team.source
        .checkout("main")
        .write(".anatrace.yaml", "version: 1\nrulez: []\n")
        .commit("Break the policy");
    team.outcome(&team.hosted.push_and_tell(&team.source, "main").await).await;
    let broken = outline(&gate(&team, &pull).await);
    assert!(
        broken.starts_with("fail: session:1:violated") && broken.contains("transcripts:unlinked"),
        "{broken}"
    );
}
