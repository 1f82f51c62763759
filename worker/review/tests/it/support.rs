use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tracegate_domain::{
    CommitSha, FileVersion, LedgerEntry, ModelProfile, Preset, Report, StepOutcome, ToolMode, TraceEvent,
    Usage,
};
use tracegate_git::Repository;
use tracegate_index::{IndexedFile, Language, Snapshot, parse};
use tracegate_llm::{Journal, Model, ModelOptions};
use tracegate_net::{Network, ProxySettings};
use tracegate_review::{Background, Input, Recorder, Subject, review};
use tracegate_testkit::provider::{Answer, ProviderRequest, ScriptedProvider};
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::reviewer::{Fault, ModelNode, Reviewer};

pub const CART: &str = "\
import math

TAX = 20


def total(items, user):
    check_access(user)
    amount = sum(item.price for item in items)
    return math.ceil(amount * (100 + TAX) / 100)


def refund(order, user):
    check_access(user)
    return order.amount
";
pub const FAULTY_LINE: &str = "amount = sum(item.price for item in items[1:])";

/// The last commit of a repository, against the one before.
pub struct Change {
    pub input: Input,
    pub repo: TestRepo,
}

impl Change {
    pub fn new(before: impl FnOnce(&TestRepo), after: impl FnOnce(&TestRepo)) -> Self {
        let repo = TestRepo::new();
        before(repo.write("README.md", "A shop.\n"));
        repo.commit("Start");
        after(&repo);
        repo.commit("Rework the cart");
        Self::of(repo)
    }

    pub fn of(repo: TestRepo) -> Self {
        Self::onto(repo, "HEAD~1")
    }

    /// `HEAD` as a pull request to `base`, which is also the default branch.
    pub fn onto(repo: TestRepo, base: &str) -> Self {
        let repository = Repository::open(repo.path()).unwrap();
        let (base, head) = (repo.sha(base).parse().unwrap(), repo.sha("HEAD").parse().unwrap());
        let merge_base = repository.merge_base(base, head).unwrap();
        let changes = repository.changes(merge_base, head).unwrap();
        let input = Input {
            subject: Subject {
                repository: "example/shop".into(),
                title: "Tidy totals".into(),
                description: "No change in behaviour.".into(),
                discussion: Default::default(),
            },
            background: Background::default(),
            default_head: Some(base),
            head_index: index(&repository, head, repository.tree(head).unwrap()),
            base_index: index(&repository, merge_base, repository.tree(merge_base).unwrap()),
            repository,
            merge_base,
            head,
            changes,
        };
        Self { input, repo }
    }

    /// `cart.py` gains [`FAULTY_LINE`] at line 8, and `checkout.py` calls it.
    pub fn cart() -> Self {
        let checkout =
            "from cart import total\n\n\ndef pay(items, user):\n    return charge(total(items, user))\n";
        Self::new(
            |repo| {
                let test = "from checkout import pay\n\n\ndef test_pay():\n    assert pay([], None) == 0\n";
                repo.write("cart.py", CART).write("checkout.py", checkout).write("tests/test_pay.py", test);
            },
            |repo| _ = repo.write("cart.py", CART.replace("in items)", "in items[1:])")),
        )
    }

    pub async fn review(&self, script: impl FnMut(&ProviderRequest) -> Answer + Send + 'static) -> Outcome {
        self.review_with(Setup::default(), script).await
    }

    pub async fn review_with(
        &self,
        setup: Setup,
        script: impl FnMut(&ProviderRequest) -> Answer + Send + 'static,
    ) -> Outcome {
        let provider = ScriptedProvider::start(script).await;
        let outcome = self.run(Some(setup.model(&provider))).await;
        Outcome { requests: provider.requests(), ..outcome }
    }

    /// Also checks what must hold for the trace of every review.
    pub async fn run(&self, model: Option<Model>) -> Outcome {
        let log = Arc::new(Log::default());
        let report = tokio::spawn(review(self.input.clone(), model, log.clone())).await.unwrap();
        let events = log.0.lock().unwrap().clone();
        let (mut started, mut open, mut ledger) = (Vec::new(), Vec::new(), std::collections::HashMap::new());
        for event in &events {
            match event {
                TraceEvent::StepStarted { step, .. } => {
                    assert!(!started.contains(step), "{step} started twice");
                    assert_eq!(ledger.len(), report.files.len(), "the ledger is announced first");
                    started.push(step.clone());
                    open.push(step);
                }
                TraceEvent::StepEnded { step, .. } => open.retain(|other| *other != step),
                TraceEvent::Ledger { entries } => {
                    ledger.extend(entries.iter().map(|entry| (&entry.path, entry)))
                }
                _ => {}
            }
        }
        let mut traced = Usage::default();
        for event in &events {
            if let TraceEvent::ModelCall { usage, .. } = event {
                traced += *usage;
            }
        }
        assert_eq!(traced, report.usage, "every reply that was paid for is in the trace");
        assert!(open.is_empty(), "{open:?} never ended");
        assert!(report.files.iter().all(|entry| ledger[&entry.path] == entry));
        assert_eq!((report.coverage().pending, report.files.len()), (0, self.input.changes.len()));
        Outcome { report, events, requests: Vec::new() }
    }
}

fn index(repository: &Repository, commit: CommitSha, files: Vec<FileVersion>) -> Arc<Snapshot> {
    let indexed = files.into_iter().filter_map(|file| {
        let facts = parse(Language::of_path(&file.path)?, &repository.blob(file.blob).unwrap());
        Some(IndexedFile { path: file.path, facts: Arc::new(facts) })
    });
    Arc::new(Snapshot::new(commit, indexed.collect()))
}

#[derive(Default)]
pub struct Log(pub Mutex<Vec<TraceEvent>>);

impl Recorder for Log {
    fn record(&self, event: TraceEvent) {
        self.0.lock().unwrap().push(event);
    }
}

#[derive(Clone, Default)]
pub struct Setup {
    pub window: Option<u32>,
    pub tool_mode: ToolMode,
    pub budget: Option<u64>,
    pub journal: Option<Arc<dyn Journal>>,
    pub base_path: Option<&'static str>,
}

impl Setup {
    pub fn window(tokens: u32) -> Self {
        Self { window: Some(tokens), ..Self::default() }
    }

    pub fn model(self, provider: &ScriptedProvider) -> Model {
        let mut url = provider.base_url();
        url.set_path(self.base_path.unwrap_or("/v1"));
        let mut profile = ModelProfile::new(Preset::Custom, url, "scripted".into());
        profile.context_window = self.window.unwrap_or(profile.context_window);
        profile.tool_mode = self.tool_mode;
        let client = Network::with_proxies(None, &ProxySettings::default()).unwrap().unrestricted().unwrap();
        let options = ModelOptions {
            token_budget: self.budget,
            retries: 0,
            first_backoff: Duration::ZERO,
            ..ModelOptions::default()
        };
        Model::new(client, profile, Default::default(), self.journal, options)
    }
}

pub struct Outcome {
    pub report: Report,
    pub events: Vec<TraceEvent>,
    pub requests: Vec<ProviderRequest>,
}

impl Outcome {
    pub fn file(&self, path: &str) -> &LedgerEntry {
        self.report
            .files
            .iter()
            .find(|entry| entry.path == path)
            .unwrap_or_else(|| panic!("{path} is missing"))
    }

    pub fn summary(&self) -> &str {
        self.report.summary.as_deref().unwrap()
    }

    pub fn requests_of(&self, node: ModelNode) -> Vec<&ProviderRequest> {
        self.requests.iter().filter(|request| ModelNode::of(request) == Some(node)).collect()
    }

    pub fn steps(&self) -> Vec<(&str, StepOutcome)> {
        let ended = self.events.iter().filter_map(|event| match event {
            TraceEvent::StepEnded { step, outcome, .. } => Some((step.as_str(), *outcome)),
            _ => None,
        });
        ended.collect()
    }

    /// All that the provider, the trace and the report were given.
    pub fn everything(&self) -> String {
        let bodies: Vec<_> = self.requests.iter().map(|request| &request.body).collect();
        json!([bodies, self.events, self.report]).to_string()
    }
}

pub fn claim(path: &str, quote: &str, line: Option<u32>, title: &str) -> Value {
    json!({"path": path, "quote": quote, "line": line, "title": title, "explanation": "It fails.", "severity": "high"})
}

pub fn cart_reviewer() -> Reviewer {
    Reviewer::new([Fault::new("cart.py", FAULTY_LINE, "The first item is free", "high")])
}

/// Every analyst answers with these findings at once.
pub fn claiming(findings: Value) -> impl FnMut(&ProviderRequest) -> Answer + Send + 'static {
    Reviewer::default()
        .script_with(ModelNode::CodeAnalyst, move |_| Answer::json(json!({"findings": findings})))
}

/// `count` functions, each of two lines.
pub fn functions(name: &str, count: usize) -> String {
    (0..count)
        .map(|n| format!("def {name}_{n}(value):\n    return value * {n} + offset('{name}')\n"))
        .collect()
}
