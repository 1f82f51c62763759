//! A GitHub Enterprise on loopback: the REST API under `/api/v3`, real git, and signed webhooks.
//!
//! ```text
//! let github = FakeGitHub::start().await;
//! github.add_token("token", "maintainer");
//! let hosted = github.add_repository("acme/shop", &repo);
//! repo.branch("feature").write("pay.py", "...").commit("Pay");
//! let pull = hosted.open_pull(&repo, NewPull::from_branch("feature").draft()).await;
//! pull.mark_ready().await;
//! ```
//!
//! A change that GitHub would announce returns once every hook has answered its delivery. A write through the
//! API does not wait for that.

mod access;
mod anchors;
mod api;
mod checks;
mod delivery;
mod device;
mod discussion;
mod faults;
mod git;
mod hosted;
mod installation;
mod keys;
mod manifest;
mod posts;
mod pull;
mod queue;
mod server;
mod state;
mod web_flow;
mod writing;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use url::Url;

use self::access::{Kind, Token};
pub use self::delivery::{Delivery, Hook, Receipt};
pub use self::faults::Outage;
pub use self::hosted::HostedRepo;
pub use self::installation::Installation;
pub use self::pull::{FakePull, NewPull};
pub use self::server::LoggedRequest;
use self::state::Shared;
use crate::proxy::LoopbackServer;
use crate::repo::TestRepo;

pub struct FakeGitHub {
    shared: Shared,
    server: Arc<LoopbackServer>,
}

impl FakeGitHub {
    pub async fn start() -> Self {
        let shared = Shared::default();
        let server =
            LoopbackServer::start(Router::new().fallback(server::answer).with_state(shared.clone())).await;
        shared.lock().origin = server.url().origin().ascii_serialization();
        Self { shared, server: Arc::new(server) }
    }

    /// The web address. An egress policy has to list it.
    pub fn url(&self) -> Url {
        self.server.url()
    }

    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// A classic token, which may do all that its owner may.
    pub fn add_token(&self, token: &str, login: &str) {
        self.add(token, login, Kind::Classic);
    }

    /// A token that may not write, nor see webhooks. As on GitHub, it gets 403 for webhooks if it is
    /// fine-grained (`github_pat_...`) and 404 if not.
    pub fn add_read_only_token(&self, token: &str, login: &str) {
        self.add(token, login, Kind::ReadOnly);
    }

    /// A token that may not read check runs.
    pub fn add_fine_grained_token(&self, token: &str, login: &str) {
        self.add(token, login, Kind::FineGrained);
    }

    fn add(&self, token: &str, login: &str, kind: Kind) {
        self.shared.lock().tokens.insert(token.into(), Token { login: login.into(), kind, expires_at: None });
    }

    pub fn revoke_token(&self, token: &str) {
        self.shared.lock().tokens.remove(token).expect("a known token");
    }

    /// A public repository with the branches and tags that `source` has now. Its default branch is `main`.
    pub fn add_repository(&self, full_name: &str, source: &TestRepo) -> HostedRepo {
        HostedRepo::create(self, full_name, source)
    }

    /// Lowers the largest page from 100 entries, so that a short list has many pages.
    pub fn limit_page_size(&self, entries: usize) {
        self.shared.lock().max_page_size = Some(entries);
    }

    /// Every request so far, to the API and to git.
    pub fn requests(&self) -> Vec<LoggedRequest> {
        self.shared.lock().requests.clone()
    }

    /// Every attempt so far to write to a repository, apart from its hooks.
    pub fn writes(&self) -> Vec<LoggedRequest> {
        let is_write = |request: &LoggedRequest| {
            let below = request.path.strip_prefix("/api/v3/repos/");
            request.method != "GET"
                && below.is_some_and(|path| path.split(['/', '?']).nth(2) != Some("hooks"))
        };
        self.requests().into_iter().filter(is_write).collect()
    }

    /// Deliveries are lost from now on: GitHub never sends one again by itself.
    pub fn pause_deliveries(&self) {
        self.shared.lock().deliveries_paused = true;
    }

    pub fn resume_deliveries(&self) {
        self.shared.lock().deliveries_paused = false;
    }

    /// Sends a delivery to its hooks under its own id, for the first time or again.
    pub async fn redeliver(&self, delivery: &Delivery) -> Vec<Receipt> {
        self.shared.send(delivery).await
    }

    /// How hooks answered each delivery so far.
    pub fn receipts(&self) -> Vec<Receipt> {
        self.shared.lock().receipts.clone()
    }
}
