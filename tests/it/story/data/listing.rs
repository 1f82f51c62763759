//! Lists that grow with the installation come a part at a time, and say so.

use tracegate_domain::RepoId;
use tracegate_store::{NewRepository, Origin, Payer};

use super::*;

#[tokio::test]
async fn many_repositories_are_paged_and_searched_and_none_is_out_of_reach() {
    let service = setup().await.server().await;
    let admin = service.first_administrator().await;
    let mut db = store_of(&service.setup).await.db();
    for number in (0..105).rev() {
        let name = format!("{}{number:03}", if number % 2 == 0 { "Part" } else { "part" });
        let origin = Origin::Local { path: format!("/absent/{name}").into() };
        db.create_repository(NewRepository { name, origin, token_owner_id: None, payer: Payer::Nobody })
            .await
            .unwrap();
    }

    let (mut names, mut next) = (Vec::new(), "/api/v1/repositories".to_owned());
    while !next.is_empty() {
        let reply = admin.get(&next).await.expect(200);
        names.extend(each(&reply.json(), "name").into_iter().map(str::to_lowercase));
        next = reply.header("link").trim_start_matches('<').trim_end_matches(">; rel=\"next\"").to_owned();
    }
    assert_eq!(names, (0..105).map(|number| format!("part{number:03}")).collect::<Vec<_>>());
    admin.get("/api/v1/repositories?per_page=501").await.expect(422);
    assert_eq!(each(&admin.read("/api/v1/repositories?q=PART+104").await, "name"), ["Part104"]);
    assert!(!admin.get("/repos").await.says("Part000").says("?page=2").text.contains("Part020"));
    admin.get("/repos?page=2").await.says("Part020").says("?page=1");
    admin.get("/repos?q=%25").await.says("No repository matches");

    assert!(!admin.get("/").await.says("Find the others").text.contains("Part104"));
    admin.get("/?repository=1").await.says("selected>Part104");
    assert!(!admin.get("/settings").await.says("For another").text.contains("Part104"));
    admin.get("/settings?repository=1").await.says("selected>Part104");
    admin.post("/api/v1/me/api-tokens", json!({"name": "held", "repository": 1})).await.expect(201);
    admin.get("/settings").await.says("Part104, until");
    db.note_problem(RepoId(1), "It is gone.".to_owned()).await.unwrap();
    admin.get("/").await.says("Part104</a>: It is gone.");
    let member = admin.invite("member", Some(2), "member").await;
    assert_eq!(each(&member.read("/api/v1/repositories").await, "name"), ["part103"]);
    assert!(!member.get("/?repository=1").await.text.contains("Part104"));
}

#[tokio::test]
async fn usage_lists_the_costliest_and_its_total_has_the_rest() {
    let service = setup().await.server().await;
    let admin = service.first_administrator().await;
    let at = tracegate_store::now();
    let call =
        |repo| format!("({repo}, 'shared', 1, 1, 0, 0, {repo}, 0, 0, {}, {})", at.start_of_day().0, at.0);
    let columns = "repo_id, purse, tokens, input_tokens, cache_read_tokens, cache_write_tokens, known_cost_micros, \
        unpriced, estimated, day, at";
    let calls: Vec<_> = (1..=25).map(call).collect();
    service
        .setup
        .database
        .sql(&format!("INSERT INTO spending ({columns}) VALUES {}", calls.join(", ")))
        .await;

    for (query, listed, has_more) in [("", 20, true), ("?rows=25", 25, false)] {
        let report = admin.read(&format!("/api/v1/admin/usage{query}")).await;
        assert!(items(&report["repositories"]).iter().map(id).eq((1..=25).rev().take(listed)), "{report}");
        assert_eq!([&report["has_more"], &report["total"]["calls"]], [&json!(has_more), &json!(25)]);
    }
    admin.get("/admin/usage").await.says("Only the costliest are listed");
}
