//! Teams, and the roles that they give.

use tracegate_testkit::service::id;

use super::*;

const TEAMS: &str = "/api/v1/admin/teams";

#[tokio::test]
async fn the_highest_role_counts_and_each_goes_with_what_gave_it() {
    let (team, _) = reviewed().await;
    let dev = team.admin.invite("dev", None, "viewer").await;
    let role = async || {
        let (one, all) = (dev.get(&team.api("")).await, dev.read("/api/v1/repositories").await);
        let role = if one.status == 404 { Value::Null } else { one.json()["role"].clone() };
        assert_eq!(all[0]["role"], role);
        assert_eq!(items(&dev.read("/api/v1/pulls").await["items"]).len(), items(&all).len());
        role
    };
    let grant = async |id: i64, role: Value| {
        team.admin.put(&team.api("/teams"), json!({"team": id, "role": role})).await.expect(204)
    };
    for name in ["Payments", "Leads"] {
        team.admin.post(TEAMS, json!({"name": name, "members": [" Dev "]})).await.expect(201);
    }
    assert_eq!(role().await, Value::Null);
    grant(1, json!("member")).await;
    grant(2, json!("maintainer")).await;
    team.admin.put(&team.api("/members"), json!({"login": "dev", "role": "viewer"})).await.expect(204);
    assert_eq!(role().await, "maintainer");
    assert_eq!(each(&team.admin.read(&team.api("/members")).await, "role"), ["maintainer", "viewer"]);

    team.admin.put(&format!("{TEAMS}/2"), json!({"name": "Leads"})).await.expect(204);
    assert_eq!(role().await, "member");
    grant(1, Value::Null).await;
    assert_eq!(role().await, "viewer");
    team.admin
        .delete(&team.api(&format!("/members/{}", id(&dev.read("/api/v1/me").await))))
        .await
        .expect(204);
    assert_eq!(role().await, Value::Null);

    let everywhere = json!({"name": "All", "members": ["dev"], "role_everywhere": "member"});
    team.admin.put(&format!("{TEAMS}/1"), everywhere).await.expect(204);
    assert_eq!(role().await, "member");
    grant(1, json!("maintainer")).await;
    team.admin.delete(&format!("{TEAMS}/1")).await.expect(204);
    assert_eq!(role().await, Value::Null);

    team.admin.post(TEAMS, json!({"name": "Leads"})).await.expect(409);
    team.admin.post(TEAMS, json!({"name": "New", "members": ["nobody"]})).await.expect(422).says("nobody");
    assert_eq!(each(&team.admin.read(TEAMS).await, "name"), ["Leads"]);
}

#[tokio::test]
async fn a_team_does_not_renew_the_loan_of_a_sponsor_who_left() {
    let team = team().await;
    let sponsor = team.admin.invite("sponsor", Some(team.repo), "maintainer").await;
    let maintainer = team.admin.invite("colleague", Some(team.repo), "maintainer").await;
    sponsor.use_model(&team.provider, "the-sponsors-key").await;
    sponsor.put(&team.api("/payer"), json!({"payer": "mine"})).await.expect(204);
    sponsor.delete(&team.api("/members/2")).await.expect(204);
    team.admin.post(TEAMS, json!({"name": "Payments", "members": ["sponsor"]})).await.expect(201);
    maintainer.put(&team.api("/teams"), json!({"team": 1, "role": "viewer"})).await.expect(409);
}
