//! The audit log.

use tracegate_testkit::service::{FORGE_TOKEN, MODEL_KEY, PASSWORD};

use super::*;

const LOG: &str = "/api/v1/admin/audit";

/// The oldest first.
async fn deeds(admin: &Person, query: &str) -> Vec<String> {
    let page = admin.read(&format!("{LOG}?{query}")).await;
    each(&page["entries"], "deed").into_iter().rev().map(Into::into).collect()
}

#[tokio::test]
async fn it_tells_who_did_what_and_outlasts_the_repository() {
    let team = team().await;
    team.publish("automatic").await;
    let lead = team.admin.invite("lead", Some(team.repo), "maintainer").await;
    let pull = team.open(faulty().draft()).await;
    let gate = team.admin.read_when(&team.pull_api(&pull, "/gate"), |gate| gate["pending"] == false).await;
    let cleared = json!({"head": pull.head(), "keys": [gate["reasons"][0]["key"]], "reason": "=1+1"});
    lead.post(&team.pull_api(&pull, "/gate/overrides"), cleared).await;
    pull.mark_ready().await;
    team.published(&pull, 1).await;
    dismiss(&team, &lead, "On purpose.").await;
    lead.put(&team.api("/gate"), json!({"report_only": true})).await.expect(204);
    lead.put(&team.api("/members"), json!({"login": "nobody", "role": "viewer"})).await.expect(422);
    lead.form("/sign-out", &[]).await.expect(303);
    for (login, password) in [("lead", "a wrong guess"), (PASSWORD, ""), ("Lead", PASSWORD)] {
        lead.sign_in(login, password).await;
    }
    lead.delete(&team.api("")).await.expect(204);

    assert_eq!(
        deeds(&team.admin, "actor=Lead").await,
        [
            "joined",
            "gate_overridden",
            "finding_decided",
            "settings_saved",
            "signed_out",
            "sign_in_refused",
            "signed_in",
            "repository_removed"
        ]
    );
    assert_eq!(
        deeds(&team.admin, "area=keys").await,
        ["model_saved", "forge_token_saved", "webhook_secret_renewed"]
    );
    let published = deeds(&team.admin, "area=publishing&repository=1").await;
    assert!(
        ["publishing_set", "check_reported", "comments_written"]
            .iter()
            .all(|it| published.contains(&it.to_string()))
    );
    let last = &team.admin.read(LOG).await["entries"][0];
    assert_eq!([&last["repository"], &last["via"], &last["address"]], ["acme/shop", "browser", "127.0.0.1"]);
    team.admin.get("/admin/audit?area=overrides").await.says("On purpose.");

    let all = team.admin.get(&format!("{LOG}.jsonl")).await.expect(200).text;
    assert!(
        [MODEL_KEY, FORGE_TOKEN, PASSWORD, "a wrong guess"].iter().all(|secret| !all.contains(secret)),
        "{all}"
    );
}

#[tokio::test]
async fn it_is_filtered_by_day_paged_and_exported_whole() {
    let service = setup().await.up().await;
    let admin = service.first_administrator().await;
    for number in 0..120 {
        admin.post("/api/v1/admin/teams", json!({"name": format!("={number}")})).await.expect(201);
    }
    // The last millisecond of 2 January 1970.
    service.setup.database.sql("UPDATE audit_log SET at = 172799999 WHERE id = 1").await;
    assert_eq!(deeds(&admin, "from=1970-01-02&to=1970-01-02").await, ["joined"]);
    assert_eq!(deeds(&admin, "to=1970-01-01&area=").await, [""; 0]);
    admin.get(&format!("{LOG}?from=yesterday")).await.expect(422).says("is not a day");

    let first = admin.read(&format!("{LOG}?area=roles")).await;
    let rest = admin.read(&format!("{LOG}?area=roles&before={}", first["next_before"])).await;
    assert_eq!(
        (items(&first["entries"]).len(), items(&rest["entries"]).len(), &rest["next_before"]),
        (100, 20, &Value::Null)
    );
    let csv = admin.get(&format!("{LOG}.csv?area=roles")).await.expect(200).text;
    assert_eq!((csv.lines().count(), csv.matches(",\"'=").count()), (121, 120));
}

#[test]
fn no_route_changes_it() {
    let routes = tracegate_web::route_table();
    let about_it: Vec<_> = routes.iter().filter(|route| route.path.contains("audit")).collect();
    assert!(!about_it.is_empty() && about_it.iter().all(|route| route.method == "GET"));
}
