//! A pull request that is pushed to, and reviewed after each push as the service would.

use tracegate_domain::{DismissedFinding, Finding};
use tracegate_review::{Background, Earlier};
use tracegate_testkit::provider::{Answer, ProviderRequest, ScriptedProvider};
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::reviewer::Reviewer;

use crate::support::{Change, Outcome, Setup};

pub struct Pull {
    repo: Option<TestRepo>,
    /// One for all runs, since its address is among the conditions of a review.
    provider: ScriptedProvider,
    pub background: Background,
    pub setup: Setup,
}

impl Pull {
    /// The branch `topic`, from a `main` that holds what `start` writes.
    pub async fn open(start: impl FnOnce(&TestRepo)) -> Self {
        let repo = TestRepo::new();
        start(repo.write("README.md", "A shop.\n"));
        repo.commit("Start");
        repo.git(&["checkout", "-q", "-b", "topic"]);
        let provider = ScriptedProvider::start(Reviewer::default().script()).await;
        Self { repo: Some(repo), provider, background: Background::default(), setup: Setup::default() }
    }

    pub fn repo(&self) -> &TestRepo {
        self.repo.as_ref().unwrap()
    }

    pub fn push(&mut self, path: &str, text: impl AsRef<[u8]>) -> &mut Self {
        self.repo().write(path, text).commit("Push");
        self
    }

    /// Someone else's commit on `main`.
    pub fn land(&mut self, path: &str, text: impl AsRef<[u8]>) -> &mut Self {
        self.repo().checkout("main").write(path, text).commit("Land");
        self.repo().checkout("topic");
        self
    }

    pub fn dismiss(&mut self, finding: &Finding, reason: &str) {
        self.background.dismissed.push(DismissedFinding { finding: finding.clone(), reason: reason.into() });
    }

    pub async fn review(
        &mut self,
        script: impl FnMut(&ProviderRequest) -> Answer + Send + 'static,
    ) -> Outcome {
        self.provider.set_script(script);
        self.run(true).await
    }

    pub async fn run(&mut self, has_model: bool) -> Outcome {
        let mut change = Change::onto(self.repo.take().unwrap(), "main");
        // As it comes back from the store.
        change.input.background = serde_json::from_value(serde_json::json!(self.background)).unwrap();
        let before = self.provider.requests().len();
        let outcome = change.run(has_model.then(|| self.setup.clone().model(&self.provider))).await;
        let report = outcome.report.clone();
        self.background.earlier = Some(Earlier { memo: report.memo.clone(), report });
        self.repo = Some(change.repo);
        Outcome { requests: self.provider.requests().split_off(before), ..outcome }
    }
}
