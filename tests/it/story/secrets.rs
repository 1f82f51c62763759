use std::path::Path;

use tracegate_testkit::provider::Answer;
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{FAULT_TITLE, FORGE_TOKEN, MODEL_KEY, PASSWORD, faulty_cart, id, reviewer};

use super::*;

const PLANTED: &str = "Zq8Xw3Vb7Nk2Jh5Gf9Ds4Lp6Mt1Rc0Ye8Ua3";
const IN_SECRET_FILE: &str = "canary-of-the-env-file";

/// Every file at or below `path`, with its name.
pub fn files(path: &Path) -> Vec<(String, String)> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![(
            path.display().to_string(),
            String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned(),
        )],
    }
}

#[tokio::test]
async fn no_secret_reaches_a_prompt_a_page_the_log_or_the_disk() {
    let team = Team::around(setup().await.with("TRACEGATE_LOG", "debug").up().await).await;
    let api_token = team.admin.post("/api/v1/me/api-tokens", json!({"name": "ci"})).await.expect(201).json();

    // Put together here, so that no scanner takes this file for a leak.
    let key = ["ghp", PLANTED].join("_");
    let leaky = team.source.branch("faulty").write(".env", format!("PASSWORD={IN_SECRET_FILE}\n"));
    leaky.write("cart.py", format!("{}\nclient = connect('{key}')\n", faulty_cart())).commit("Connect");
    team.provider.set_script(|request| match ModelNode::of(request) {
        Some(ModelNode::CodeAnalyst) if request.messages().len() == 2 => Answer::tool_calls([
            ("read_file", json!({"path": ".env"})),
            ("read_file", json!({"path": "cart.py"})),
            ("search_code", json!({"query": "PASSWORD"})),
        ]),
        _ => reviewer().answer(request),
    });
    let pull = team.hosted.open_pull(leaky, faulty()).await;
    let reviewed = team.review_of(&pull, "complete").await;
    assert_eq!(
        (each(&reviewed["findings"], "title"), &reviewed["files"][0]["reason"]),
        (vec![FAULT_TITLE, "An access key is added to `cart.py`"], &json!("secret_file"))
    );

    // This provider repeats a wrong key in its refusal.
    team.provider.require_key("another");
    let refused = team.admin.report(&start_review(&team, &team.admin, &pull).await, "failed").await;

    let mut places = vec![("the log".to_owned(), team.service.process.output())];
    places.push((
        "the key's test".into(),
        team.admin.post("/api/v1/me/model/test", json!({})).await.expect(422).text,
    ));
    places
        .extend(team.provider.requests().iter().map(|request| ("a prompt".into(), request.body.to_string())));
    let mut paths =
        ["/", "/settings", "/admin", "/api/v1/me/model", "/api/v1/me/forge-tokens", "/api/v1/me/api-tokens"]
            .map(String::from)
            .to_vec();
    paths.extend([
        team.api(""),
        team.api("/deliveries"),
        format!("/repos/{}/settings", team.repo),
        format!("/repos/{}/connections", team.repo),
    ]);
    for run in [&reviewed["run"], &refused["run"]] {
        paths.extend(
            ["", "/events", "/stream", "/changes", "/report.md", "/report.sarif"]
                .map(|rest| team.run_api(run, rest)),
        );
        paths.extend(
            ["overview", "diff", "files", "trace"]
                .map(|tab| format!("/repos/{}/runs/{}?tab={tab}", team.repo, id(run))),
        );
    }
    for path in paths {
        places.push((path.clone(), team.admin.get(&path).await.expect(200).text));
    }
    team.at_rest().await;
    places.extend(files(&team.service.process.data_dir()));
    let tables = team.service.setup.database.contents().await;
    places.extend(tables.into_iter().map(|(table, rows)| (table, rows.concat().concat())));
    assert!(places.iter().any(|(place, content)| place == "run_events" && content.contains("REDACTED")));

    let (hook_secret, cookie) = (team.hosted.hooks().remove(0).secret.unwrap(), team.admin.cookie().unwrap());
    let session = cookie.split_once('=').unwrap().1;
    for secret in [
        MODEL_KEY,
        FORGE_TOKEN,
        PASSWORD,
        PLANTED,
        IN_SECRET_FILE,
        &hook_secret,
        session,
        text(&api_token["token"]),
    ] {
        let leaks: Vec<_> =
            places.iter().filter(|(_, content)| content.contains(secret)).map(|(place, _)| place).collect();
        assert!(leaks.is_empty(), "{secret} is in {leaks:?}");
    }
    assert!(places.iter().any(|(place, content)| place.ends_with("diff") && content.contains("REDACTED")));
}
