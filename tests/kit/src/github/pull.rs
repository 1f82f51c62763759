use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::git::BareRepo;
use super::state::{Pull, Repository};
use super::{Delivery, HostedRepo};
use crate::repo::TestRepo;

/// A pull request to open: unless told otherwise, into `main`, by the member `author`, with no body.
#[derive(Clone, Debug)]
pub struct NewPull {
    pub branch: String,
    pub base: String,
    pub title: String,
    pub body: Option<String>,
    /// A login that ends in `[bot]` is a bot's.
    pub author: String,
    pub association: &'static str,
    pub from_fork: bool,
    pub draft: bool,
    pub labels: Vec<String>,
    /// How long ago it was opened and last changed.
    pub age: Duration,
}

impl NewPull {
    pub fn from_branch(branch: &str) -> Self {
        Self {
            branch: branch.into(),
            base: "main".into(),
            title: format!("Merge {branch}"),
            body: None,
            author: "author".into(),
            association: "MEMBER",
            from_fork: false,
            draft: false,
            labels: Vec::new(),
            age: Duration::ZERO,
        }
    }

    pub fn into_branch(self, base: &str) -> Self {
        Self { base: base.into(), ..self }
    }

    pub fn titled(self, title: &str) -> Self {
        Self { title: title.into(), ..self }
    }

    pub fn described(self, body: &str) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    pub fn by(self, author: &str) -> Self {
        Self { author: author.into(), ..self }
    }

    pub fn by_bot(self) -> Self {
        Self { association: "NONE", ..self.by("updater[bot]") }
    }

    /// From a fork, so that only `refs/pull/N/head` has its commits.
    pub fn by_outsider(self) -> Self {
        Self { association: "CONTRIBUTOR", from_fork: true, ..self.by("outsider") }
    }

    pub fn draft(self) -> Self {
        Self { draft: true, ..self }
    }

    pub fn labelled(mut self, label: &str) -> Self {
        self.labels.push(label.into());
        self
    }

    pub fn opened_ago(self, age: Duration) -> Self {
        Self { age, ..self }
    }
}

/// An opened pull request. Each change returns the delivery that announced it.
#[derive(Clone)]
pub struct FakePull {
    pub(super) repository: HostedRepo,
    pub(super) index: usize,
}

impl FakePull {
    pub(super) fn create(hosted: &HostedRepo, source: &TestRepo, details: NewPull) -> Self {
        hosted.with(|repository| {
            let (index, opened) = (repository.pulls.len(), Timestamp::now() - details.age);
            let mut pull = Pull {
                number: index + 1,
                details,
                base_sha: String::new(),
                head_sha: String::new(),
                open: true,
                merged_at: None,
                fork_deleted: false,
                author_deleted: false,
                created_at: opened,
                updated_at: opened,
            };
            pull.receive(&repository.git, source);
            repository.pulls.push(pull);
            repository.note_push();
            Self { repository: hosted.clone(), index }
        })
    }

    pub fn number(&self) -> i64 {
        self.index as i64 + 1
    }

    pub fn head(&self) -> String {
        self.with(|pull, _| pull.head_sha.clone())
    }

    /// A `pull_request` event about its present state, which is not sent.
    pub fn delivery(&self, action: &str) -> Delivery {
        self.event(action, json!({}))
    }

    /// Pushes its branch again from `source`, by force if need be.
    pub async fn push(&self, source: &TestRepo) -> Delivery {
        let before = self.head();
        self.with(|pull, git| pull.receive(git, source));
        self.repository.with(Repository::note_push);
        self.announce("synchronize", json!({"before": before, "after": self.head()})).await
    }

    pub async fn retarget(&self, base: &str) -> Delivery {
        let from = self.with(|pull, git| {
            let from = json!({"ref": {"from": pull.details.base}, "sha": {"from": pull.base_sha}});
            (pull.details.base, pull.base_sha) = (base.into(), git.branch_tip(base));
            from
        });
        self.announce("edited", json!({"changes": {"base": from}})).await
    }

    pub async fn retitle(&self, title: &str) -> Delivery {
        let from = self.with(|pull, _| std::mem::replace(&mut pull.details.title, title.into()));
        self.announce("edited", json!({"changes": {"title": {"from": from}}})).await
    }

    pub async fn mark_ready(&self) -> Delivery {
        self.change("ready_for_review", |pull| pull.details.draft = false).await
    }

    pub async fn convert_to_draft(&self) -> Delivery {
        self.change("converted_to_draft", |pull| pull.details.draft = true).await
    }

    pub async fn label(&self, name: &str) -> Delivery {
        self.with(|pull, _| pull.details.labels.push(name.into()));
        self.announce("labeled", json!({"label": {"name": name}})).await
    }

    pub async fn close(&self) -> Delivery {
        self.repository.with(|repository| repository.dequeue(self.number()));
        self.change("closed", |pull| pull.open = false).await
    }

    pub async fn reopen(&self) -> Delivery {
        self.change("reopened", |pull| pull.open = true).await
    }

    /// Puts a merge commit on the server's base branch.
    pub async fn merge(&self) -> Delivery {
        self.with(|pull, git| {
            git.merge(&pull.details.base, &pull.head_sha);
            pull.merged_at = Some(Timestamp::now());
        });
        self.repository.with(Repository::note_push);
        self.close().await
    }

    /// From then on `head.repo` is null. Nothing is announced.
    pub fn delete_fork(&self) {
        self.with(|pull, _| pull.fork_deleted = true);
    }

    /// From then on `user` is null. Nothing is announced.
    pub fn delete_author(&self) {
        self.with(|pull, _| pull.author_deleted = true);
    }

    /// Sets a check run on the head, which is in progress until it has a conclusion such as `success`.
    pub async fn set_check(&self, name: &str, conclusion: Option<&str>) -> Delivery {
        let (status, action) =
            if conclusion.is_some() { ("completed", "completed") } else { ("in_progress", "created") };
        let delivery = self.repository.with(|repository| {
            let pull = &repository.pulls[self.index];
            let mut run = repository.new_check_run(&pull.head_sha);
            (run["name"], run["status"], run["conclusion"]) = (name.into(), status.into(), conclusion.into());
            repository.check_runs.push(run.clone());
            Delivery::new(repository, "check_run", json!({"action": action, "check_run": run}))
        });
        self.repository.shared.announce(delivery).await
    }

    /// Sets a commit status on the head: `pending`, `success`, `failure` or `error`.
    pub async fn set_status(&self, context: &str, state: &str, target_url: Option<&str>) -> Delivery {
        let head = self.head();
        let mut status = json!({"context": context, "state": state, "target_url": target_url});
        let delivery = self.repository.with(|repository| {
            repository.statuses.insert((head.clone(), context.into()), status.clone());
            status["sha"] = head.into();
            Delivery::new(repository, "status", status)
        });
        self.repository.shared.announce(delivery).await
    }

    fn with<T>(&self, work: impl FnOnce(&mut Pull, &BareRepo) -> T) -> T {
        self.repository.with(|repository| work(&mut repository.pulls[self.index], &repository.git))
    }

    async fn change(&self, action: &str, edit: impl FnOnce(&mut Pull)) -> Delivery {
        self.with(|pull, _| edit(pull));
        self.announce(action, json!({})).await
    }

    async fn announce(&self, action: &str, payload: Value) -> Delivery {
        self.with(|pull, _| pull.updated_at = Timestamp::now());
        self.repository.shared.announce(self.event(action, payload)).await
    }

    fn event(&self, action: &str, mut payload: Value) -> Delivery {
        self.repository.with(|repository| {
            payload["action"] = action.into();
            payload["number"] = self.number().into();
            payload["pull_request"] = repository.full_pull_json(&repository.pulls[self.index]);
            Delivery::new(repository, "pull_request", payload)
        })
    }
}

impl Pull {
    /// As on GitHub, `base_sha` catches up with its branch only at such moments.
    fn receive(&mut self, git: &BareRepo, source: &TestRepo) {
        let branch = format!("refs/heads/{}", self.details.branch);
        self.head_sha = source.sha(&branch);
        self.base_sha = git.branch_tip(&self.details.base);
        git.receive(source, &branch, &format!("refs/pull/{}/head", self.number));
        if !self.details.from_fork {
            git.git(&["update-ref", &branch, &self.head_sha]);
        }
    }
}
