//! The whole story against a real Gitea.

use tracegate_testkit::gitea::{Gitea, Method};
use tracegate_testkit::provider::ScriptedProvider;
use tracegate_testkit::service::{CART, FAULT_TITLE, MODEL_KEY, faulty_cart, reviewer, shop};

use super::*;

const NAME: &str = "owner/shop";

struct Forge {
    gitea: Gitea,
    token: String,
}

impl Forge {
    async fn send(&self, token: &str, method: Method, path: &str, body: Value) -> Value {
        self.gitea.call(token, method, &format!("/repos/{NAME}{path}"), body).await
    }

    async fn read(&self, path: &str) -> Value {
        self.send(&self.token, Method::GET, path, Value::Null).await
    }

    async fn read_when(&self, path: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(async || match self.read(path).await {
            found if wanted(&found) => Ok(found),
            found => Err(format!("{path} is {found:#}")),
        })
        .await
    }

    async fn status(&self, commit: &str, state: &str) {
        let is_so =
            |it: &Value| it["statuses"][0]["context"] == CHECK && it["statuses"][0]["status"] == state;
        self.read_when(&format!("/commits/{commit}/status"), is_so).await;
    }

    async fn says(&self, words: &str) -> Value {
        self.read_when("/issues/1/comments", |it| ours(items(it), "").concat().contains(words)).await
    }
}

#[tokio::test]
#[ignore = "needs Gitea, named in TRACEGATE_TEST_GITEA"]
async fn a_pull_request_is_reviewed_published_commanded_and_reviewed_again_after_a_force_push() {
    let (gitea, source) = (Gitea::start().await, shop());
    let (owner, writer, stranger) =
        (gitea.add_user("owner").await, gitea.add_user("writer").await, gitea.add_user("stranger").await);
    gitea.call(&owner, Method::POST, "/user/repos", json!({"name": "shop", "default_branch": "main"})).await;
    gitea.push(&owner, &source, NAME, "main");
    let forge = Forge { gitea, token: owner };
    forge.send(&forge.token, Method::PUT, "/collaborators/writer", json!({"permission": "write"})).await;

    let (service, provider) = (setup().await.up().await, ScriptedProvider::start(reviewer().script()).await);
    let admin = service.first_administrator().await;
    admin.use_model(&provider, MODEL_KEY).await;
    let connect = async |person: &Person, token: &str, list_endpoint: bool| {
        let token = json!({"forge": "gitea", "host": forge.gitea.url(), "token": token, "list_endpoint": list_endpoint});
        person.put("/api/v1/me/forge-tokens", token).await.expect(204);
    };
    connect(
        &admin,
        &forge.gitea.token("owner", &["read:user", "write:repository", "read:issue"]).await,
        true,
    )
    .await;
    let enrolled = admin.enrol(json!({"repository": NAME, "payer": "mine"})).await;
    assert_eq!(enrolled["webhook"]["by_hand"], Value::Null);
    let api = |rest: &str| format!("/api/v1/repositories/1{rest}");
    admin.post(&api("/webhook"), json!({})).await.expect(200);
    admin.put(&api("/publishing"), json!({"mode": "automatic"})).await.expect(204);

    // Nothing polls, so each step below was told by a real webhook.
    source.branch("faulty").write("cart.py", faulty_cart()).commit("Tidy the totals");
    forge.gitea.push(&writer, &source, NAME, "faulty");
    forge
        .send(
            &writer,
            Method::POST,
            "/pulls",
            json!({"head": "faulty", "base": "main", "title": "Tidy the totals"}),
        )
        .await;
    let state = admin.read_when(&api("/pulls/1/publication"), |it| it["problem"].is_string()).await;
    assert_says(&state["problem"], "the scope write:issue");
    connect(
        &admin,
        &forge.gitea.token("owner", &["read:user", "write:repository", "write:issue"]).await,
        false,
    )
    .await;
    forge.says(FAULT_TITLE).await;
    forge.status(&source.sha("faulty"), "success").await;
    let thread = forge.read("/pulls/1/reviews/1/comments").await;
    assert_eq!(
        (items(&thread).len(), &thread[0]["path"], &thread[0]["position"]),
        (1, &json!("cart.py"), &json!(5))
    );

    forge
        .send(&stranger, Method::POST, "/issues/1/comments", json!({"body": "/tracegate dismiss F1 no"}))
        .await;
    let question = json!({"path": "cart.py", "new_position": 5, "body": "/tracegate ask Is it reachable?"});
    forge
        .send(&writer, Method::POST, "/pulls/1/reviews", json!({"event": "COMMENT", "comments": [question]}))
        .await;
    forge.says("Every call runs the quoted line.").await;
    assert_eq!(admin.read(&api("/findings/1")).await["decision"], Value::Null);

    source.git(&["reset", "--hard", "main"]);
    source.write("cart.py", CART.replace("TAX = 20", "TAX = 21")).commit("Raise the tax");
    forge.gitea.push(&writer, &source, NAME, "+faulty");
    let comments = forge.says(&format!("**No findings** at `{}`", &source.sha("faulty")[..8])).await;
    assert_eq!(ours(items(&comments), "summary").len(), 1);
    forge.status(&source.sha("faulty"), "success").await;
    forge
        .read_when("/pulls/1/reviews/1/comments", |it| text(&it[0]["body"]).contains("What was found"))
        .await;
    assert_eq!(items(&forge.read("/pulls/1/reviews").await).len(), 2);
    let report = admin.read(&api("/runs/2")).await;
    assert!(!report["advisory"].to_string().contains("could not"), "{}", report["advisory"]);

    let colleague = admin.invite("colleague", None, "viewer").await;
    connect(&colleague, &writer, false).await;
    admin.put(&api("/roles"), json!({"follow_forge": true})).await.expect(204);
    colleague.read_when(&api(""), |it| it["role"] == "member").await;
    forge.send(&forge.token, Method::DELETE, "/collaborators/writer", Value::Null).await;
    admin.put(&api("/roles"), json!({"follow_forge": true})).await.expect(204);
    colleague.read_when("/api/v1/repositories", |it| items(it).is_empty()).await;

    forge.send(&stranger, Method::POST, "/forks", json!({})).await;
    source.checkout("main").branch("outside").write("NOTES.md", "Soon.\n").commit("Notes");
    forge.gitea.push(&stranger, &source, "stranger/shop", "outside");
    forge
        .send(
            &stranger,
            Method::POST,
            "/pulls",
            json!({"head": "stranger:outside", "base": "main", "title": "Notes"}),
        )
        .await;
    forge.status(&source.sha("outside"), "error").await;
    assert_eq!(admin.read(&api("/pulls/2")).await["pull"]["skip_cause"], "outsider");

    // What a write that was cut off leaves behind gives way to the next.
    let left = json!({"path": "NOTES.md", "new_position": 1, "body": "<!-- tracegate:finding lost -->"});
    forge
        .send(
            &forge.token,
            Method::POST,
            "/pulls/2/reviews",
            json!({"event": "PENDING", "body": "-", "comments": [left]}),
        )
        .await;
    source.write("cart.py", faulty_cart()).commit("Tidy the totals again");
    forge.gitea.push(&stranger, &source, "stranger/shop", "outside");
    forge.status(&source.sha("outside"), "error").await;
    admin.post(&api("/pulls/2/allow"), json!({})).await;
    let reviews = forge.read_when("/pulls/2/reviews", |it| it[0]["state"] == "COMMENT").await;
    assert_eq!((items(&reviews).len(), &reviews[0]["comments_count"]), (1, &json!(1)));

    let is_settled = |it: &Value| it["state"] == "done" || it["state"] == "ignored";
    admin.read_when(&api("/deliveries"), |it| items(it).iter().all(is_settled)).await;

    forge.send(&forge.token, Method::PATCH, "", json!({"name": "store"})).await;
    admin.post(&api("/sync"), json!({})).await.expect(204);
    admin.read_when(&api(""), |it| it["name"] == "owner/store" && it["problem"].is_null()).await;
}

#[tokio::test]
#[ignore = "needs Gitea, named in TRACEGATE_TEST_GITEA"]
async fn a_merged_pull_request_keeps_its_diff_and_all_its_checks_even_without_its_base_branch() {
    let (gitea, source) = (Gitea::start().await, shop());
    let token = gitea.add_user("owner").await;
    gitea.call(&token, Method::POST, "/user/repos", json!({"name": "shop", "default_branch": "main"})).await;
    source.branch("release").branch("faulty").write("cart.py", faulty_cart()).commit("Tidy the totals");
    for branch in ["main", "release", "faulty"] {
        gitea.push(&token, &source, NAME, branch);
    }
    let forge = Forge { gitea, token };
    let post = async |path: &str, body| forge.send(&forge.token, Method::POST, path, body).await;
    forge.read_when("/branches", |branches| items(branches).len() == 3).await;
    // More than a page, and only the oldest has failed.
    for number in 0..=50 {
        let status = json!({"context": format!("ci/{number}"), "state": if number == 0 { "failure" } else { "success" }});
        post(&format!("/statuses/{}", source.sha("faulty")), status).await;
    }
    post("/pulls", json!({"head": "faulty", "base": "release", "title": "Tidy the totals"})).await;

    let (service, provider) = (setup().await.up().await, ScriptedProvider::start(reviewer().script()).await);
    let admin = service.first_administrator().await;
    admin.use_model(&provider, MODEL_KEY).await;
    let token =
        json!({"forge": "gitea", "host": forge.gitea.url(), "token": forge.token, "list_endpoint": true});
    admin.put("/api/v1/me/forge-tokens", token).await.expect(204);
    admin.enrol(json!({"repository": NAME, "payer": "mine"})).await;
    let (repository, pull) = ("/api/v1/repositories/1", "/api/v1/repositories/1/pulls/1");
    let finds_the_fault = async || {
        let run = admin.post(&format!("{pull}/runs"), json!({})).await.expect(202).json();
        assert_eq!(each(&admin.report(&run, "complete").await["findings"], "title"), [FAULT_TITLE]);
    };
    finds_the_fault().await;
    let checked = admin.read_when(pull, |it| !it["pull"]["checks_state"].is_null()).await;
    assert_eq!(checked["pull"]["checks_state"], "failure");

    forge.read_when("/pulls/1", |it| it["mergeable"] == true).await;
    post("/pulls/1/merge", json!({"Do": "merge"})).await;
    admin.read_when(pull, |it| it["pull"]["state"] == "merged").await;
    finds_the_fault().await;

    forge.send(&forge.token, Method::DELETE, "/branches/release", Value::Null).await;
    forge.send(&forge.token, Method::PATCH, "/pulls/1", json!({"title": "Gone"})).await;
    admin.post(&format!("{repository}/sync"), json!({})).await.expect(204);
    admin.read_when(pull, |it| it["pull"]["title"] == "Gone").await;
    finds_the_fault().await;
}
