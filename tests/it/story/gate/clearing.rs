//! Only a maintainer who is not the author clears a gate, with a reason, on the record.

use super::*;

#[tokio::test]
async fn an_override_takes_another_maintainer_and_ends_with_the_head() {
    let team = guarded_team().await;
    let pull = bent_pull(&team).await;
    verified(&team, cheating()).await;
    let author = team.admin.invite("author", Some(team.repo), "maintainer").await;
    let member = team.admin.invite("member", Some(team.repo), "member").await;
    let key = gate(&team, &pull).await["reasons"][0]["key"].clone();
    let (overrides, links) = (team.pull_api(&pull, "/gate/overrides"), team.pull_api(&pull, "/gate/links"));
    let asking = |reason: &str| json!({"head": pull.head(), "keys": [key], "reason": reason});

    for person in [&author, &member] {
        person.post(&overrides, asking("Trust me.")).await.expect(403).says("not the pull request's author");
        person.post(&links, json!({"session": 1, "linked": false, "reason": "Not mine."})).await.expect(403);
    }
    team.admin.post(&overrides, asking(" ")).await.expect(422);
    team.admin
        .post(&overrides, json!({"head": team.source.sha("main"), "keys": [key], "reason": "Old."}))
        .await
        .expect(409);
    assert_eq!(gate(&team, &pull).await["status"], "fail");

    team.admin.post(&overrides, asking("The old total was <b>wrong</b>.")).await.expect(204);
    assert_eq!(
        gate(&team, &pull).await["verdict"],
        json!({"tone": "neutral", "text": "Gate passes by override"})
    );
    assert!(!team.page("/pulls/1/gate").await.says("The old total was").text.contains("<b>wrong"));

    team.source.write("checkout.py", "print(1)\n");
    push(&team, &pull, "complete").await;
    assert_eq!(gate(&team, &pull).await["status"], "fail");
    team.admin.post(&links, json!({"session": 1, "linked": false})).await.expect(422);
    team.admin
        .post(&links, json!({"session": 1, "linked": false, "reason": "A trial run."}))
        .await
        .expect(204);
    let cleared = gate(&team, &pull).await;
    assert!(outline(&cleared).starts_with("pass: session:1:taken_off overridden"), "{cleared:#}");
    assert_eq!(each(&cleared["records"], "type"), ["override", "link"]);
}

#[tokio::test]
async fn a_dismissal_clears_the_gate_only_if_another_maintainer_made_it() {
    let (team, pull) = reviewed().await;
    let author = team.admin.invite("author", Some(team.repo), "maintainer").await;
    dismiss(&team, &author, "It is meant so.").await;
    set_gate(&team, json!({"model_findings_fail_from": "high"})).await;
    assert_eq!(outline(&gate(&team, &pull).await), "fail: finding:1 fails, review holds");

    author.put(&team.api("/gate"), json!({"report_only": true})).await.expect(204);
    let unmoved = gate(&team, &pull).await;
    assert_eq!(
        (outline(&unmoved), &unmoved["report_only"]),
        ("fail: finding:1 fails, rules named, review holds".into(), &json!(false))
    );
    team.page("/gate").await.says("Saved by author");
    set_gate(&team, json!({"model_findings_fail_from": "high"})).await;

    let decision = json!({"kind": "dismissed", "reason": "It really is."});
    author.put(&team.api("/findings/1/decision"), decision).await.expect(403).says("fails the gate");
    dismiss(&team, &team.admin, "The first item is a gift.").await;
    assert_eq!(outline(&gate(&team, &pull).await), "pass: finding:1 named, review holds");
}
