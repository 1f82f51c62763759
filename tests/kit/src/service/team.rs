//! A service that is set up as the checklist asks, around a shop's repository on the fake GitHub.

use serde_json::{Value, json};

use super::{Person, Service};
use crate::github::{Delivery, FakeGitHub, FakePull, HostedRepo, NewPull};
use crate::provider::{Hold, ScriptedProvider};
use crate::repo::TestRepo;
use crate::reviewer::{Fault, ModelNode, Reviewer};

/// Neither has a shape that masking knows, so only care keeps them out of logs and pages.
pub const MODEL_KEY: &str = "canary-of-the-model-provider";
pub const FORGE_TOKEN: &str = "canary-of-the-forge";

pub const CART: &str = "\
TAX = 20


def total(items):
    amount = sum(item.price for item in items)
    return amount * (100 + TAX) // 100
";
/// Line 5 of the faulty cart.
pub const FAULTY_LINE: &str = "amount = sum(item.price for item in items[1:])";
pub const FAULT_TITLE: &str = "The first item is free";

pub fn faulty_cart() -> String {
    CART.replace("in items)", "in items[1:])")
}

/// `main` has a sound cart, and is checked out.
pub fn shop() -> TestRepo {
    let source = TestRepo::new();
    source.write("cart.py", CART).write("checkout.py", "from cart import total\n\nprint(total([]))\n");
    source.commit("Open the shop");
    source
}

/// Finds the fault in the cart.
pub fn reviewer() -> Reviewer {
    Reviewer::new([Fault::new("cart.py", FAULTY_LINE, FAULT_TITLE, "high")])
}

pub fn id(of: &Value) -> i64 {
    of["id"].as_i64().unwrap_or_else(|| panic!("no id in {of}"))
}

impl Person {
    /// Sets this person's model. An administrator also lists its endpoint.
    pub async fn use_model(&self, provider: &ScriptedProvider, key: &str) {
        let model = json!({
            "preset": "custom",
            "base_url": provider.base_url(),
            "model": "scripted",
            "api_key": key,
            "input_price": 1.0,
            "output_price": 4.0,
            "list_endpoint": self.read("/api/v1/me").await["is_admin"],
        });
        self.put("/api/v1/me/model", model).await.expect(204);
    }

    /// As an administrator.
    pub async fn use_token(&self, github: &FakeGitHub, token: &str) {
        let token = json!({"host": github.url(), "token": token, "list_endpoint": true});
        self.put("/api/v1/me/forge-tokens", token).await.expect(204);
    }

    /// Returns once a worker has taken its first look at the repository.
    pub async fn enrol(&self, enrolment: Value) -> Value {
        let enrolled = self.post("/api/v1/repositories", enrolment).await.expect(201).json();
        let repository = format!("/api/v1/repositories/{}", id(&enrolled));
        self.read_when(&repository, |repository| !repository["synced_at"].is_null()).await;
        enrolled
    }

    /// The report of a run, once it has `status`. Fails at once if it ends in another way.
    pub async fn report(&self, run: &Value, status: &str) -> Value {
        let path = format!("/api/v1/repositories/{}/runs/{}", run["repo_id"], id(run));
        let active = ["queued", "running", "waiting"].map(Value::from);
        let report = self
            .read_when(&path, |report| report["status"] == status || !active.contains(&report["status"]))
            .await;
        assert_eq!(report["status"], status, "{report:#}");
        report
    }
}

pub struct Team {
    pub service: Service,
    /// Whose model key pays, and whose token reads the repository.
    pub admin: Person,
    pub github: FakeGitHub,
    pub provider: ScriptedProvider,
    pub source: TestRepo,
    pub hosted: HostedRepo,
    /// Zero until it is enrolled.
    pub repo: i64,
}

impl Team {
    /// A private repository with a webhook. A worker must be running.
    pub async fn around(service: Service) -> Self {
        let mut team = Self::before_enrolment(service, shop()).await;
        team.hosted.make_private(&["maintainer"]);
        team.admin.use_token(&team.github, FORGE_TOKEN).await;
        team.enrol().await;
        team
    }

    /// The administrator has a model but no token yet, and the repository is public.
    pub async fn before_enrolment(service: Service, source: TestRepo) -> Self {
        let (github, provider) =
            (FakeGitHub::start().await, ScriptedProvider::start(reviewer().script()).await);
        github.add_token(FORGE_TOKEN, "maintainer");
        let hosted = github.add_repository("acme/shop", &source);
        let admin = service.first_administrator().await;
        admin.use_model(&provider, MODEL_KEY).await;
        Self { service, admin, github, provider, source, hosted, repo: 0 }
    }

    pub async fn enrol(&mut self) -> Value {
        let enrolment = json!({"repository": self.hosted.clone_url(), "kind": "github", "payer": "mine", "list_endpoint": true});
        let enrolled = self.admin.enrol(enrolment).await;
        self.repo = id(&enrolled);
        enrolled
    }

    /// An address below the repository's in the API.
    pub fn api(&self, rest: &str) -> String {
        format!("/api/v1/repositories/{}{rest}", self.repo)
    }

    pub fn pull_api(&self, pull: &FakePull, rest: &str) -> String {
        self.api(&format!("/pulls/{}{rest}", pull.number()))
    }

    pub fn run_api(&self, run: &Value, rest: &str) -> String {
        self.api(&format!("/runs/{}{rest}", id(run)))
    }

    /// The administrator's view of a page below the repository's.
    pub async fn page(&self, rest: &str) -> super::Reply {
        self.admin.get(&format!("/repos/{}{rest}", self.repo)).await.expect(200)
    }

    /// Plants the fault on a new branch from `main`, which stays checked out, and opens its pull request.
    pub async fn open(&self, details: NewPull) -> FakePull {
        self.source
            .checkout("main")
            .branch(&details.branch)
            .write("cart.py", faulty_cart())
            .commit(&details.title);
        self.hosted.open_pull(&self.source, details).await
    }

    /// The `number`th run of a pull request, from 1, once it exists.
    pub async fn run(&self, pull: &FakePull, number: usize) -> Value {
        let runs = |found: &Value| found["runs"].as_array().cloned().unwrap_or_default();
        let mut runs =
            runs(&self.admin.read_when(&self.pull_api(pull, ""), |found| runs(found).len() >= number).await);
        runs.swap_remove(runs.len() - number)
    }

    /// The report of a pull request's first run, once it has `status`.
    pub async fn review_of(&self, pull: &FakePull, status: &str) -> Value {
        self.admin.report(&self.run(pull, 1).await, status).await
    }

    pub async fn run_count(&self, pull: &FakePull) -> usize {
        self.admin.read(&self.pull_api(pull, "")).await["runs"].as_array().map_or(0, Vec::len)
    }

    /// The stored delivery, once a worker has settled it.
    pub async fn outcome(&self, delivery: &Delivery) -> Value {
        let settled = |all: &Value| {
            all.as_array()?.iter().find(|one| one["guid"] == delivery.id && one["state"] != "queued").cloned()
        };
        settled(&self.admin.read_when(&self.api("/deliveries"), |all| settled(all).is_some()).await)
            .expect("it was found")
    }

    /// Returns when only the two jobs that recur are left: the repository's poll, and the sweep.
    pub async fn at_rest(&self) {
        self.admin.read_when("/api/v1/admin/jobs", |jobs| jobs["queued"] == 2 && jobs["running"] == 0).await;
    }

    /// From now on the answers of `node` wait for the test.
    pub fn hold(&self, node: ModelNode) -> Hold {
        let hold = Hold::default();
        let held = hold.clone();
        self.provider.set_script(reviewer().script_with(node, move |answer| answer.held(&held)));
        hold
    }

    pub fn calls_of(&self, node: ModelNode) -> usize {
        self.provider.requests().iter().filter(|request| ModelNode::of(request) == Some(node)).count()
    }

    /// Returns once the provider has been asked `count` times by `node`.
    pub async fn asked(&self, node: ModelNode, count: usize) {
        let seen = || format!("{} of {count} calls of {node:?}", self.calls_of(node));
        super::eventually(async || (self.calls_of(node) >= count).then_some(()).ok_or_else(seen)).await;
    }
}
