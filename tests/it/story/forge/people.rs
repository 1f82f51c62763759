//! People's own tokens, and roles that follow the forge.

use super::app::installed;
use super::*;

async fn role(team: &Team, person: &Person, wanted: Option<&str>) {
    eventually(async || {
        let reply = person.get(&team.api("")).await;
        let role = (reply.status == 200).then(|| reply.json()["role"].clone());
        (role == wanted.map(Value::from)).then_some(()).ok_or(format!("{role:?}"))
    })
    .await;
}

#[tokio::test]
async fn roles_follow_the_forge_removals_included() {
    let team = team().await;
    let (by_hand, known) = (
        team.admin.invite("writer", Some(team.repo), "viewer").await,
        connected(&team, "writer", None).await,
    );
    let former = connected(&team, "former", Some("member")).await;
    team.hosted.set_permission("writer", "write").await;
    team.admin.put(&team.api("/roles"), json!({"follow_forge": true})).await.expect(204);
    role(&team, &known, Some("member")).await;
    role(&team, &former, None).await;
    // The same login proves nothing.
    role(&team, &by_hand, Some("viewer")).await;
    team.admin
        .put(&team.api("/members"), json!({"login": "writer-here", "role": "maintainer"}))
        .await
        .expect(409);

    known.delete(&format!("/api/v1/me/forge-tokens?host={}", team.github.url())).await.expect(204);
    for (permission, wanted) in [("maintain", Some("maintainer")), ("triage", Some("viewer")), ("none", None)]
    {
        team.hosted.set_permission("writer", permission).await;
        role(&team, &known, wanted).await;
    }
}

#[tokio::test]
async fn a_code_connects_a_person_whose_token_then_renews_itself_until_it_is_revoked() {
    let (team, _) = installed().await;
    let person = team.admin.invite("newcomer", None, "viewer").await;
    let (start, poll) = (
        format!("/api/v1/me/forge-tokens/device?host={}", team.github.url()),
        "/api/v1/me/forge-tokens/device/poll",
    );
    let ended = async || {
        eventually(async || {
            Some(person.post(poll, json!({})).await)
                .filter(|it| !it.text.contains("waiting"))
                .ok_or("waits".into())
        })
        .await
    };
    person.post(&start, json!({})).await.expect(422).says("Enable Device Flow");
    team.github.enable_device_flow(4);
    team.github.deny_device(text(&person.post(&start, json!({})).await.expect(200).json()["user_code"]));
    ended().await.expect(422).says("cancelled");

    team.hosted.set_permission("writer", "write").await;
    team.github.approve_device(
        text(&person.post(&start, json!({})).await.expect(200).json()["user_code"]),
        "writer",
    );
    ended().await.expect(200).says("connected");
    role(&team, &person, Some("member")).await;

    let tokens = "/api/v1/me/forge-tokens";
    let first = person.read(tokens).await[0]["expires_at"].as_i64().unwrap();
    person.read_when(tokens, |it| it[0]["expires_at"].as_i64() > Some(first + 3_000)).await;
    let test = format!("{tokens}/test?host={}", team.github.url());
    eventually(async || {
        Some(person.post(&test, json!({})).await.text)
            .filter(|it| it.contains("belongs to writer"))
            .ok_or("no".into())
    })
    .await;
    team.github.revoke_grants("writer");
    person.read_when(tokens, |it| it[0]["problem"].to_string().contains("Connect again")).await;
}
