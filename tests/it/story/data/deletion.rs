use tracegate_testkit::service::FAULT_TITLE;

use super::*;

async fn rows_in(team: &Team, from: &str) -> usize {
    team.service.setup.database.sql(&format!("SELECT 1 FROM {from}")).await.len()
}

#[tokio::test]
async fn a_deleted_repository_leaves_nothing_in_the_database_or_on_any_workers_disk() {
    let installation = Installation::lived_in(setup().await.up().await).await;
    let team = &installation.team;
    team.admin.invitation(Some(team.repo), "member").await;
    // A worker that may never get another job, with what it would have kept.
    let other = team.service.worker().await;
    let caches = ["mirrors/1", "autofix/dependencies/1"].map(|folder| other.data_dir().join(folder));
    caches.iter().for_each(|folder| std::fs::create_dir_all(folder.join("kept")).unwrap());
    let mirror = team.service.process.data_dir().join("mirrors/1");
    assert!(mirror.exists() && !tables_with(team, FAULT_TITLE).await.is_empty());

    team.admin.delete(&team.api("")).await.expect(204);
    installation.settle().await;
    let not_a_repositorys = [
        "api_tokens",
        "audit_log",
        "credentials",
        "evaluation_rows",
        "evaluations",
        "forge_accounts",
        "github_apps",
        "jobs",
        "master_keys",
        "schema_steps",
        "secrets",
        "sessions",
        "settings",
        "spending",
        "spending_ahead",
        "tools",
        "users",
        "workers",
    ];
    let tables = team.service.setup.database.contents().await;
    let left: Vec<_> = tables
        .iter()
        .filter(|(table, rows)| !rows.is_empty() && !not_a_repositorys.contains(&&**table))
        .collect();
    assert!(left.is_empty(), "{left:#?}");
    assert_eq!(tables_with(team, "acme/shop").await, ["audit_log"]);
    for word in ["Tidy the totals", FAULT_TITLE, "cart.py", "\"repo\":1"] {
        assert_eq!(tables_with(team, word).await, [""; 0], "{word}");
    }
    eventually(async || {
        caches.iter().chain([&mirror]).find(|it| it.exists()).map_or(Ok(()), |it| Err(format!("{it:?}")))
    })
    .await;
    pages(&team.admin).await;
}

#[tokio::test]
async fn a_deleted_user_leaves_only_what_they_decided() {
    let Installation { team, colleague, api_token, pull, slack: _slack } =
        Installation::lived_in(setup().await.up().await).await;
    colleague.put(&team.api("/payer"), json!({"payer": "mine"})).await.expect(204);
    team.service.setup.database.sql("UPDATE repositories SET token_owner_id = 2").await;
    team.admin.post("/api/v1/admin/users/2/reset", json!({})).await.expect(201);
    team.service.stranger().sign_in(COLLEAGUE, "a wrong password").await;
    let theirs = [
        "users WHERE id = 2",
        "sessions WHERE user_id = 2",
        "api_tokens",
        "credentials WHERE owner_id = 2",
        "forge_accounts WHERE user_id = 2",
        "members WHERE user_id = 2",
        "map_layouts",
        "notice_readers WHERE user_id = 2",
        "fix_requests",
        "links",
        "password_attempts",
        "sealed_chunks",
        "repositories WHERE token_owner_id = 2",
    ];
    for from in theirs {
        assert!(rows_in(&team, from).await > 0, "{from}");
    }
    let verdict = team.admin.read(&team.api("/sessions/1")).await["verdict"].take();

    team.admin.get("/admin").await.says("/admin/users/2/delete");
    team.admin.get("/admin/users/2/delete").await.expect(200).says("cannot be undone");
    team.admin.form("/admin/users/2/delete", &[]).await.expect(303);
    for from in theirs {
        assert_eq!(rows_in(&team, from).await, 0, "{from}");
    }
    let decided = [
        "audit_log",
        "evaluations",
        "finding_history",
        "findings",
        "fix_events",
        "fixes",
        "gate_rules",
        "memories",
        "questions",
        "reported_checks",
    ];
    let mut named = tables_with(&team, COLLEAGUE).await;
    named.retain(|table| !decided.contains(&&**table) && table != "sessions");
    assert_eq!(named, [""; 0]);

    colleague.get("/api/v1/me").await.expect(401);
    let stranger = team.service.stranger();
    stranger.send(stranger.request(Method::GET, "/api/v1/me").bearer_auth(api_token)).await.expect(401);
    let session = team.admin.read(&team.api("/sessions/1")).await;
    assert_eq!([&session["verdict"], &session["uploader"]], [&verdict, &json!("a deleted user")]);
    assert_eq!(team.admin.read(&team.api("/findings/1")).await["decision"]["by"]["login"], COLLEAGUE);
    team.admin.get("/admin/usage").await.says("A deleted user");
    team.page("/settings").await.says("sponsor");
    pages(&team.admin).await;
    assert_eq!(team.run_count(&pull).await, 2);
}

#[tokio::test]
async fn the_last_administrator_stays() {
    let service = setup().await.up().await;
    let admin = service.first_administrator().await;
    for login in ["second", "third"] {
        admin.invite(login, None, "viewer").await;
    }
    admin.delete("/api/v1/admin/users/1").await.expect(409).says("yourself");
    assert!(
        ends_with(1, &service.setup, &["admin", "delete-user", "admin"]).await.contains("no administrator")
    );
    assert!(ends_with(2, &service.setup, &["admin", "delete-user", "nobody"]).await.contains("no user"));
    ends_with(0, &service.setup, &["admin", "delete-user", "Second"]).await;
    admin.delete("/api/v1/admin/users/3").await.expect(204);
    admin.delete("/api/v1/admin/users/3").await.expect(404);
    assert_eq!(ends_with(0, &service.setup, &["admin", "users"]).await.lines().count(), 1);
}

#[tokio::test]
async fn a_saved_period_takes_effect_at_once() {
    let (team, _) = reviewed().await;
    let database = &team.service.setup.database;
    team.at_rest().await;
    database.sql("UPDATE pulls SET state = 'merged', updated_at = 1; UPDATE runs SET created_at = 1").await;
    let save = async |days| {
        let fields = [
            ("closed_pull_days", days),
            ("delivery_days", "14"),
            ("notice_days", "90"),
            ("index_days", "14"),
        ];
        team.admin.form("/admin/retention", &fields).await
    };
    save("0").await.expect(422).says("for 1 to 36500 days");
    save("soon").await.expect(422).says("value=\"soon\"");
    assert_eq!(team.admin.read("/api/v1/admin/retention").await["closed_pull_days"], Value::Null);
    save("365").await.expect(303);
    team.admin.read_when("/api/v1/pulls?state=all", |page| page["items"] == json!([])).await;
    team.admin.get(&team.api("/findings/1")).await.expect(404);
    assert_eq!(team.admin.read("/api/v1/admin/usage").await["total"]["calls"], CALLS_PER_REVIEW);
}
