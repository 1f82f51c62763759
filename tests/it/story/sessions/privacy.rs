use super::*;

/// Has no shape that masking knows.
const CANARY: &str = "canary-of-the-transcript";
const TEXTS: [&str; 4] = ["/report.json", "/evidence", "/timeline", "/event.txt?event=2"];

#[tokio::test]
async fn the_text_is_sealed_masked_and_only_for_its_uploader_and_maintainers() {
    let team = team_with(POLICY).await;
    let author = team.admin.invite("author", Some(team.repo), "member").await;
    let colleague = team.admin.invite("colleague", Some(team.repo), "member").await;
    let key = format!("ghp_{}", "a1B2c3D4e".repeat(4));
    let command = format!("curl https://example.com/{CANARY} -H 'Authorization: {key}'");
    let output = format!("{} {key} and more", "x".repeat(1_180));
    let transcript = Session::new().call_with("Bash", json!({"command": command}), &output, false).say(&key);
    let session =
        settled(&team, &upload(&team, &author, "", transcript.text()).await.expect(201).json()).await;
    let page = format!("/repos/{}/sessions/1", team.repo);

    for path in TEXTS.map(|rest| api(&team, &session, rest)).iter().chain([&page]) {
        for reader in [&author, &team.admin] {
            assert!(!reader.get(path).await.expect(200).says(CANARY).text.contains("a1B2"), "{path}");
        }
        assert_eq!(colleague.get(path).await.status, if *path == page { 200 } else { 403 });
    }
    for path in [page, api(&team, &session, ""), team.api("/sessions/trends")] {
        assert!(!colleague.get(&path).await.says("offline").says("violated").text.contains(CANARY), "{path}");
    }
    colleague.delete(&api(&team, &session, "/transcript")).await.expect(403);

    let stored = format!("{:?}", team.service.setup.database.contents().await);
    for plain in [CANARY, "a1B2", "claude-opus", "transcript.jsonl"] {
        assert!(!stored.contains(plain) && !team.service.process.output().contains(plain), "{plain}");
    }
    let chunks = team.service.setup.database.sql("SELECT data FROM sealed_chunks").await.concat();
    assert!(
        chunks.len() == 2 && chunks.iter().all(|chunk| !chunk.starts_with('(')),
        "they are only compressed"
    );
    assert!(team.provider.requests().iter().all(|request| !format!("{request:?}").contains(CANARY)));
}

#[tokio::test]
async fn deletion_and_expiry_take_the_text_and_leave_the_verdicts() {
    let team = team_with(POLICY).await;
    let transcript = |name| renamed(&Session::cheating().text(), name);
    let (deleted, old) = (verified(&team, transcript("a")).await, verified(&team, transcript("b")).await);
    let recent = verified(&team, transcript("c")).await;

    team.admin.delete(&api(&team, &deleted, "/transcript")).await.expect(204);
    let age =
        format!("UPDATE agent_sessions SET uploaded_at = uploaded_at - 200000000 WHERE id = {}", id(&old));
    team.service.setup.database.sql(&age).await;
    set_for_all(&team, None, 0).await.expect(422);
    set_for_all(&team, None, 2).await.expect(204);
    for session in [&deleted, &old] {
        let now = settled(&team, session).await;
        assert_eq!(now["transcript_kept"], false);
        assert!(["verdict", "summary", "files"].iter().all(|part| now[part] == session[part]), "{now:#}");
        for rest in TEXTS {
            team.admin.get(&api(&team, session, rest)).await.expect(410);
        }
        team.admin.post(&api(&team, session, "/verify"), json!({})).await.expect(410);
        team.page(&format!("/sessions/{}", id(session))).await.says("keep-tests").says("was deleted");
    }
    team.at_rest().await;
    let left =
        async || (rows_in(&team, "sealed_chunks").await == 2).then_some(()).ok_or("more chunks".to_owned());
    tracegate_testkit::service::eventually(left).await;
    team.admin.get(&api(&team, &recent, "/report.json")).await.expect(200);

    // The hashes stay too, so a deleted session comes back only as it was.
    upload(&team, &team.admin, "", transcript("a").replace("tests/", "other/")).await.expect(409);
    assert_eq!(id(&verified(&team, transcript("a")).await), id(&deleted));
    team.admin.delete(&team.api("")).await.expect(204);
    assert_eq!(rows_in(&team, "sealed_chunks").await, 0);
}
