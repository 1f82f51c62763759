//! What reviews cost, and who may know.

use tracegate_testkit::service::id;

use super::*;

#[tokio::test]
async fn cost_is_summed_by_run_repository_and_user_and_an_unknown_part_stays_unknown() {
    let team = team().await;
    let pull = team.open(faulty()).await;
    let priced = team.review_of(&pull, "complete").await["usage"].take();
    let member = team.admin.invite("member", Some(team.repo), "member").await;
    member.get("/usage").await.expect(200).says("No model was called");
    let model = json!({"preset": "custom", "base_url": team.provider.base_url(), "model": "unpriced"});
    member.put("/api/v1/me/model", model).await.expect(204);
    let run = start_review(&team, &member, &pull).await;
    let unpriced = member.report(&run, "complete").await["usage"].take();

    assert_eq!(team.admin.read("/api/v1/me/usage").await["total"], priced);
    assert_eq!(member.read("/api/v1/me/usage").await["total"], unpriced);
    for path in [&team.api("/usage"), "/api/v1/admin/usage"] {
        let all = team.admin.read(path).await;
        assert_eq!(
            [&all["total"]["cost_micros"], &all["total"]["known_cost_micros"]],
            [&Value::Null, &priced["cost_micros"]]
        );
        assert_eq!([&all["users"][0]["usage"], &all["users"][1]["login"]], [&priced, &json!("member")]);
        assert_eq!([&all["runs"][1]["id"], &all["runs"][1]["usage"]], [&run["id"], &unpriced]);
        assert_eq!(all["repositories"][0]["usage"], all["total"]);
        member.get(path).await.expect(403);
    }
    team.page("/usage").await.says("at least $0.").says(">unknown</td>").says("Tidy the totals");
    member.get(&format!("/repos/{}/usage", team.repo)).await.expect(403);
    assert_eq!(team.admin.read("/api/v1/admin/usage?to=2020-01-01").await["total"]["calls"], 0);
    team.admin.get("/usage?from=soon").await.expect(422).says("year, month and day");

    let membership = team.api(&format!("/members/{}", id(&member.read("/api/v1/me").await)));
    team.admin.delete(&membership).await.expect(204);
    let own = member.get("/api/v1/me/usage").await;
    assert!(own.json()["total"] == unpriced && !own.text.contains("acme") && !own.text.contains("Tidy"));
}
