//! What the fake knows, and how GitHub spells it in JSON.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::git::BareRepo;
use super::{Hook, LoggedRequest, NewPull, Outage, Receipt};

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
}

#[derive(Clone)]
pub(super) struct Token {
    pub login: String,
    pub may_create_hooks: bool,
    pub may_read_check_runs: bool,
}

pub(super) struct Repository {
    pub id: usize,
    pub origin: String,
    pub full_name: String,
    pub former_names: Vec<String>,
    /// Who may see it, if it is private.
    pub readers: Option<Vec<String>>,
    pub git: Arc<BareRepo>,
    pub pulls: Vec<Pull>,
    pub hooks: Vec<Hook>,
    /// By commit and name.
    pub check_runs: BTreeMap<(String, String), Value>,
    pub statuses: BTreeMap<(String, String), Value>,
    /// Issues, comments and reviews, by their path in the API.
    pub posts: BTreeMap<String, Vec<Value>>,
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

    pub fn json(&self) -> Value {
        let (owner, name) = self.full_name.split_once('/').expect("OWNER/NAME");
        json!({
            "id": self.id,
            "name": name,
            "full_name": self.full_name,
            "owner": {"login": owner, "type": "Organization"},
            "private": self.readers.is_some(),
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
        let kind = if details.author.ends_with("[bot]") { "Bot" } else { "User" };
        let whole_seconds = |time: Timestamp| format!("{time:.0}");
        json!({
            "id": self.id * 10_000 + pull.number,
            "number": pull.number,
            "state": if pull.open { "open" } else { "closed" },
            "title": details.title,
            "body": details.body,
            "user": (!pull.author_deleted).then(|| json!({"login": details.author, "type": kind})),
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

    pub fn full_pull_json(&self, pull: &Pull) -> Value {
        let mut json = self.pull_json(pull);
        json["merged"] = pull.merged_at.is_some().into();
        json
    }
}
