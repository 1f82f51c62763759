use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::id;

use super::*;

#[tokio::test]
async fn each_role_can_do_what_the_one_before_can_and_more() {
    let team = team().await;
    let colleague = team.admin.invite("colleague", None, "viewer").await;
    let pull = team.open(faulty().draft()).await;
    team.admin.read_when(&team.pull_api(&pull, ""), |_| true).await;
    let tries = async || {
        [
            colleague.get(&team.pull_api(&pull, "")).await.status,
            colleague.post(&team.pull_api(&pull, "/runs"), json!({})).await.status,
            colleague.put(&team.api("/rules"), json!({"policy": {}, "budget": {}})).await.status,
            colleague.get("/api/v1/admin/users").await.status,
        ]
    };
    assert_eq!(tries().await, [404, 404, 404, 403]);
    for (role, statuses) in [
        ("viewer", [200, 403, 403, 403]),
        ("member", [200, 202, 403, 403]),
        ("maintainer", [200, 202, 204, 403]),
    ] {
        team.admin.put(&team.api("/members"), json!({"login": "colleague", "role": role})).await.expect(204);
        assert_eq!(tries().await, statuses, "{role}");
    }
}

#[tokio::test]
async fn someone_who_is_removed_stops_hearing_of_a_review() {
    let team = team().await;
    let viewer = team.admin.invite("viewer", Some(team.repo), "viewer").await;
    let hold = team.hold(ModelNode::Planner);
    let run = team.run(&team.open(faulty()).await, 1).await;
    let mut stream = viewer.listen(&team.run_api(&run, "/stream"), None).await;
    stream.until("planner").await;

    team.admin
        .delete(&team.api(&format!("/members/{}", id(&viewer.read("/api/v1/me").await))))
        .await
        .expect(204);
    hold.release();
    assert!(
        stream.rest().await.iter().all(|event| event.name.is_none() && !event.data.contains("code_analyst"))
    );
}
