use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use url::Url;

use super::access::Role;
use super::git::BareRepo;
use super::state::{Repository, Shared};
use super::{Delivery, FakeGitHub, FakePull, Hook, NewPull};
use crate::proxy::LoopbackServer;
use crate::repo::TestRepo;

const FIRST_ID: usize = 1001;

/// A repository on the fake. The server runs for as long as this lives.
#[derive(Clone)]
pub struct HostedRepo {
    pub(super) shared: Shared,
    pub(super) index: usize,
    _server: Arc<LoopbackServer>,
}

impl HostedRepo {
    pub(super) fn create(github: &FakeGitHub, full_name: &str, source: &TestRepo) -> Self {
        let git = Arc::new(BareRepo::copy_of(source));
        let mut world = github.shared.lock();
        let (index, origin) = (world.repositories.len(), world.origin.clone());
        for other in &mut world.repositories {
            other.former_names.retain(|former| former != full_name);
        }
        world.repositories.push(Repository {
            id: FIRST_ID + index,
            origin,
            full_name: full_name.into(),
            former_names: Vec::new(),
            private: false,
            deleted: false,
            roles: [("maintainer".into(), Role::Admin)].into(),
            pushed_at: Timestamp::now(),
            git,
            pulls: Vec::new(),
            hooks: Vec::new(),
            check_runs: Default::default(),
            statuses: Default::default(),
            posts: Default::default(),
            queue: Vec::new(),
            outbox: Vec::new(),
        });
        Self { shared: github.shared.clone(), index, _server: github.server.clone() }
    }

    pub fn id(&self) -> i64 {
        self.with(|repository| repository.id as i64)
    }

    /// So that recorded payloads are about this repository.
    pub fn set_id(&self, id: usize) {
        self.with(|repository| repository.id = id);
    }

    pub fn clone_url(&self) -> Url {
        self.with(|repository| format!("{}.git", repository.html_url())).parse().expect("a URL")
    }

    /// Hides the repository from all but these logins, and others that a test gives a permission.
    pub fn make_private(&self, readers: &[&str]) {
        self.with(|repository| {
            repository.private = true;
            repository.roles.retain(|login, _| login != "maintainer" || readers.contains(&"maintainer"));
            for &login in readers {
                repository.roles.entry(login.into()).or_insert(Role::Read);
            }
        });
    }

    /// Every request about it gets 404 from then on.
    pub async fn delete(&self) -> Delivery {
        let delivery = self.with(|repository| {
            repository.deleted = true;
            Delivery::new(repository, "repository", json!({"action": "deleted"}))
        });
        self.shared.announce(delivery).await
    }

    /// The old name redirects from then on.
    pub fn rename(&self, full_name: &str) {
        self.with(|repository| {
            let former = std::mem::replace(&mut repository.full_name, full_name.into());
            repository.former_names.push(former);
        });
    }

    /// Pushes a branch, such as a base that has moved on. For a pull request's see [`FakePull::push`].
    pub fn push(&self, source: &TestRepo, branch: &str) {
        let name = format!("refs/heads/{branch}");
        self.with(|repository| {
            repository.git.receive(source, &name, &name);
            repository.note_push();
        });
    }

    /// Like [`Self::push`], and sends the webhook for it.
    pub async fn push_and_tell(&self, source: &TestRepo, branch: &str) -> Delivery {
        self.push(source, branch);
        let payload = json!({"ref": format!("refs/heads/{branch}"), "after": source.sha(branch)});
        self.shared.announce(self.with(|repository| Delivery::new(repository, "push", payload))).await
    }

    /// Runs git in the server's own copy, as to delete a branch.
    pub fn git(&self, args: &[&str]) -> String {
        self.with(|repository| {
            let (before, output) = (repository.matching_refs(""), repository.git.git(args));
            if repository.matching_refs("") != before {
                repository.note_push();
            }
            output
        })
    }

    /// Pushes the pull request's branch from `source`, and opens it.
    pub async fn open_pull(&self, source: &TestRepo, details: NewPull) -> FakePull {
        let pull = FakePull::create(self, source, details);
        self.shared.announce(pull.delivery("opened")).await;
        pull
    }

    pub fn hooks(&self) -> Vec<Hook> {
        self.with(|repository| repository.hooks.clone())
    }

    /// Adds a hook as a person does on the settings page.
    pub fn add_hook(&self, hook: Hook) {
        self.with(|repository| repository.hooks.push(hook));
    }

    /// GitHub pings a new hook at some moment. Here the test chooses which.
    pub async fn ping(&self) -> Delivery {
        let payload = json!({"zen": "Keep it simple.", "hook_id": 1});
        self.shared.announce(self.with(|repository| Delivery::new(repository, "ping", payload))).await
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Repository) -> T) -> T {
        work(&mut self.shared.lock().repositories[self.index])
    }
}
