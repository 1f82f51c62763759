//! Administrators see the tools, and switch them.

use super::*;

async fn read_file(team: &Team) -> Value {
    let tools = team.admin.read("/api/v1/admin/tools").await;
    items(&tools).iter().find(|tool| tool["name"] == "read_file").unwrap().clone()
}

#[tokio::test]
async fn a_tool_is_counted_and_one_that_is_off_is_refused_to_the_model() {
    let (team, pull) = reviewed().await;
    let calls = items(&traced(&team, &team.run(&pull, 1).await, "tool_call").await).len();
    let tool = read_file(&team).await;
    assert_eq!(json!([tool["enabled"], tool["calls"], tool["errors"]]), json!([true, calls, 0]));
    assert_eq!([&tool["permission"], &tool["schema"]["type"]], ["read_repository", "object"]);

    team.admin.put("/api/v1/admin/tools/no_such_tool", json!({"enabled": false})).await.expect(404);
    team.admin.form("/admin/tools/read_file", &[("enabled", "false")]).await.expect(303);
    team.admin.get("/admin/tools").await.says("read_file is off.").says("Switch on");
    let sent = sent_in_review(&team, &pull).await;
    assert!(sent.iter().all(|request| !request.body["tools"].to_string().contains("\"read_file\"")));
    assert_ne!(read_file(&team).await["errors"], 0);

    team.admin.put("/api/v1/admin/tools/read_file", json!({"enabled": true})).await.expect(204);
    let sent = sent_in_review(&team, &pull).await;
    assert!(sent.iter().any(|request| request.body["tools"].to_string().contains("\"read_file\"")));
}
