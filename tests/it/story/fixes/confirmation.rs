//! Only a person's word, for one patch at one head, lets tests run.

use super::*;

#[tokio::test]
async fn a_confirmation_holds_for_one_person_one_session_and_one_patch() {
    let (team, _) = workshop().await;
    let member = team.admin.invite("member", Some(team.repo), "member").await;
    let request = json!({"patch": right_patch(&team)});
    let (fix, twin) = (team.proposal(request.clone()).await, team.proposal(request).await);
    let with = |of: &Value, token: &Value| json!({"id": of["id"], "version": of["version"], "confirmation": {"token": token}});
    let token = &fix["confirmation"]["token"];

    team.confirm(&member, &fix).await.expect(409).says("another person");
    team.confirm(&team.admin, &with(&twin, token)).await.expect(409);
    team.confirm(&team.admin, &with(&fix, &json!(format!("9{}", text(token))))).await.expect(409);
    replace_patch(&team, &fix, &right_patch(&team)).await.expect(202);
    let again = team.fix_when(1, "awaiting_confirmation").await;
    team.confirm(&team.admin, &fix).await.expect(409).says("changed since you looked");
    team.confirm(&team.admin, &with(&again, token)).await.expect(409);
    replace_patch(&team, &fix, &right_patch(&team)).await.expect(409);
    assert_eq!(logged(&team, &fix, "command_started").await, json!([]));

    // The member has no model, and must not spend the administrator's key.
    team.confirm(&member, &member.read(&team.api("/fixes/1")).await).await.expect(202);
    let fix = team.fix_when(1, "completed").await;
    assert_eq!(
        [&last(&fix)["confirmation"]["by"]["login"], &fix["resolution"]],
        ["member", "needs_human_review"]
    );
    assert_eq!(team.calls_of(ModelNode::ReReviewer), 0);
}

#[tokio::test]
async fn a_confirmation_expires() {
    let service = setup().await.with("TRACEGATE_FIX_CONFIRMATION_SECONDS", "1").up().await;
    let (team, _) = Team::with_finding(service, tested_shop()).await;
    let fix = team.proposal(json!({})).await;
    tokio::time::sleep(std::time::Duration::from_millis(1_100)).await;
    team.confirm(&team.admin, &fix).await.expect(409).says("expired");
}

#[tokio::test]
async fn many_clicks_at_once_apply_once() {
    let (team, _) = workshop().await;
    let fix = team.proposal(json!({})).await;
    let click = || team.confirm(&team.admin, &fix);
    let (a, b, c, d) = tokio::join!(click(), click(), click(), click());
    let mut statuses = [a, b, c, d].map(|reply| reply.status);
    statuses.sort_unstable();
    assert_eq!(statuses, [202, 409, 409, 409]);
    team.fix_when(1, "completed").await;
    assert_eq!(
        each(&logged(&team, &fix, "node_started").await, "node")
            .iter()
            .filter(|it| **it == "apply_patch")
            .count(),
        1
    );
}

#[tokio::test]
async fn a_request_that_is_repeated_with_its_key_does_nothing_again() {
    let (team, _) = workshop().await;
    let send = async |path: &str, key: &str, body: &Value| {
        team.admin
            .send(team.admin.request(Method::POST, &team.api(path)).header("Idempotency-Key", key).json(body))
            .await
    };
    let request = json!({"patch": right_patch(&team)});
    let (first, second) =
        tokio::join!(send("/findings/1/fixes", "a", &request), send("/findings/1/fixes", "a", &request));
    assert_eq!(id(&first.expect(202).json()), id(&second.expect(202).json()));
    send("/findings/1/fixes", "a", &json!({})).await.expect(422).says("another request");

    let fix = team.fix_when(1, "awaiting_confirmation").await;
    let consent = json!({"version": fix["version"], "token": fix["confirmation"]["token"]});
    send("/fixes/1/confirm", "b", &consent).await.expect(202);
    let done = team.fix_when(1, "completed").await;
    assert_eq!(send("/fixes/1/confirm", "b", &consent).await.expect(202).json(), done);
    send("/fixes/1/confirm", "c", &consent).await.expect(409);
}

#[tokio::test]
async fn a_new_head_voids_what_waits_and_dates_what_is_done() {
    let (team, pull) = workshop().await;
    proved(&team, &team.proposal(json!({})).await, "completed").await;
    let (waiting, unannounced) = (team.proposal(json!({})).await, team.proposal(json!({})).await);

    // No webhook has told of this push yet.
    let head = team.source.write("notes.txt", "More.\n").commit("Note it");
    team.hosted.push(&team.source, "faulty");
    team.hosted.git(&["update-ref", &format!("refs/pull/{}/head", pull.number()), &head]);
    let fix = proved(&team, &unannounced, "stale").await;
    assert_eq!(logged(&team, &fix, "command_started").await, json!([]));

    team.source.write("notes.txt", "Yet more.\n");
    push(&team, &pull, "complete").await;
    team.fix_when(2, "stale").await;
    team.confirm(&team.admin, &waiting).await.expect(409);
    let done = team.fix_when(1, "completed").await;
    assert_eq!(done["verdict"], json!({"tone": "neutral", "text": "Stale: resolved by this patch"}));
    assert_eq!(done["allowed_actions"], json!(["roll_back"]));
}
