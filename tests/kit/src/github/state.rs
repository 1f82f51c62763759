//! What the fake knows, and how GitHub spells it in JSON.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::access::{Role, Token, organization, user};
use super::api::position;
use super::device::DeviceFlow;
use super::faults::WriteFault;
use super::git::BareRepo;
use super::installation::Installed;
use super::manifest::App;
use super::server::Refusal;
use super::{Delivery, Hook, LoggedRequest, NewPull, Outage, Receipt};

pub(super) fn now() -> String {
    format!("{:.0}", Timestamp::now())
}

/// As on GitHub, these do not fit in 32 bits.
pub(super) fn next_id() -> i64 {
    static NEXT: AtomicI64 = AtomicI64::new(5_000_000_001);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

#[derive(Clone, Default)]
pub(super) struct Shared(Arc<Mutex<World>>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().expect("the fake has not panicked")
    }
}

#[derive(Default)]
pub(super) struct World {
    pub origin: String,
    pub tokens: HashMap<String, Token>,
    pub repositories: Vec<Repository>,
    /// With the number of requests that it still affects.
    pub outage: Option<(usize, Outage)>,
    pub max_page_size: Option<usize>,
    pub requests: Vec<LoggedRequest>,
    pub deliveries_paused: bool,
    pub receipts: Vec<Receipt>,
    /// With the end of the path that each waits for.
    pub write_faults: Vec<(String, WriteFault)>,
    /// When each token last created content.
    pub last_created: HashMap<String, Instant>,
    pub apps: Vec<App>,
    pub installations: Vec<Installed>,
    pub device_flow: DeviceFlow,
    pub web_flow: super::web_flow::WebFlow,
}

pub(super) struct Repository {
    pub id: usize,
    pub origin: String,
    pub full_name: String,
    pub former_names: Vec<String>,
    pub private: bool,
    pub deleted: bool,
    /// The collaborators, by login.
    pub roles: BTreeMap<String, Role>,
    pub pushed_at: Timestamp,
    pub git: Arc<BareRepo>,
    pub pulls: Vec<Pull>,
    pub hooks: Vec<Hook>,
    pub check_runs: Vec<Value>,
    /// By commit and context.
    pub statuses: BTreeMap<(String, String), Value>,
    /// Issues, comments and reviews, by their path in the API.
    pub posts: BTreeMap<String, Vec<Value>>,
    /// The merge queue: numbers of pull requests, and their refs there.
    pub queue: Vec<(i64, String)>,
    /// The events of a write. Whoever made it empties this before giving up the lock.
    pub outbox: Vec<Delivery>,
}

pub(super) struct Pull {
    pub number: usize,
    pub details: NewPull,
    pub base_sha: String,
    pub head_sha: String,
    pub open: bool,
    pub merged_at: Option<Timestamp>,
    pub fork_deleted: bool,
    pub author_deleted: bool,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Repository {
    pub fn html_url(&self) -> String {
        format!("{}/{}", self.origin, self.full_name)
    }

    pub fn pull_index(&self, number: &str) -> Result<usize, Refusal> {
        position(number, self.pulls.len())
    }

    /// Finer than GitHub's whole seconds, so that no test has to wait for a new ETag.
    pub fn note_push(&mut self) {
        self.pushed_at = Timestamp::now().max(self.pushed_at + Duration::from_micros(1));
    }

    pub fn json(&self) -> Value {
        let (owner, name) = self.full_name.split_once('/').expect("OWNER/NAME");
        json!({
            "id": self.id,
            "name": name,
            "full_name": self.full_name,
            "owner": organization(owner),
            "private": self.private,
            "pushed_at": format!("{:.6}", self.pushed_at),
            "default_branch": "main",
            "html_url": self.html_url(),
            "clone_url": format!("{}.git", self.html_url()),
        })
    }

    /// As lists give it, which is without `merged`.
    pub fn pull_json(&self, pull: &Pull) -> Value {
        let details = &pull.details;
        let head_repository = match (details.from_fork, pull.fork_deleted) {
            (false, _) => self.json(),
            (true, false) => {
                json!({"id": self.id + 1_000_000, "full_name": format!("{}/fork", details.author)})
            }
            (true, true) => Value::Null,
        };
        let whole_seconds = |time: Timestamp| format!("{time:.0}");
        json!({
            "id": self.id * 10_000 + pull.number,
            "number": pull.number,
            "state": if pull.open { "open" } else { "closed" },
            "title": details.title,
            "body": details.body,
            "user": (!pull.author_deleted).then(|| user(&details.author)),
            "author_association": details.association,
            "draft": details.draft,
            "labels": details.labels.iter().map(|name| json!({"name": name})).collect::<Value>(),
            "base": {"ref": details.base, "sha": pull.base_sha, "repo": self.json()},
            "head": {"ref": details.branch, "sha": pull.head_sha, "repo": head_repository},
            "html_url": format!("{}/pull/{}", self.html_url(), pull.number),
            "created_at": whole_seconds(pull.created_at),
            "updated_at": whole_seconds(pull.updated_at),
            "merged_at": pull.merged_at.map(whole_seconds),
        })
    }

    pub fn commits_json(&self, index: usize) -> Vec<Value> {
        let pull = &self.pulls[index];
        let range = format!("{}..{}", pull.base_sha, pull.head_sha);
        let log = self.git.git(&["log", "--reverse", "--format=%H%x1f%an%x1f%aI%x1f%B%x1e", &range]);
        let commit = |entry: &str| {
            let [sha, name, date, message] = entry.trim().splitn(4, '\x1f').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(json!({
                "sha": sha,
                "html_url": format!("{}/commit/{sha}", self.html_url()),
                "author": user(name),
                "commit": {"message": message, "author": {"name": name, "date": date}},
            }))
        };
        log.split('\x1e').filter_map(commit).collect()
    }

    pub fn full_pull_json(&self, pull: &Pull) -> Value {
        let mut json = self.pull_json(pull);
        json["merged"] = pull.merged_at.is_some().into();
        json
    }
}
