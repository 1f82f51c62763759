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
//! A change that GitHub would announce returns once every hook has answered its delivery.

mod api;
mod delivery;
mod discussion;
mod git;
mod hosted;
mod pull;
mod server;
mod state;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use url::Url;

pub use self::delivery::{Delivery, Hook, Receipt};
pub use self::hosted::HostedRepo;
pub use self::pull::{FakePull, NewPull};
pub use self::server::{LoggedRequest, Outage};
use self::state::{Shared, Token};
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

    /// A token that may also create webhooks.
    pub fn add_token(&self, token: &str, login: &str) {
        self.shared.lock().tokens.insert(
            token.into(),
            Token { login: login.into(), may_create_hooks: true, may_read_check_runs: true },
        );
    }

    /// A token that may not see or create webhooks. As on GitHub, it gets 403 if it is fine-grained
    /// (`github_pat_...`) and 404 if not.
    pub fn add_read_only_token(&self, token: &str, login: &str) {
        self.shared.lock().tokens.insert(
            token.into(),
            Token { login: login.into(), may_create_hooks: false, may_read_check_runs: true },
        );
    }

    pub fn add_fine_grained_token(&self, token: &str, login: &str) {
        let owner = Token { login: login.into(), may_create_hooks: true, may_read_check_runs: false };
        self.shared.lock().tokens.insert(token.into(), owner);
    }

    pub fn revoke_token(&self, token: &str) {
        self.shared.lock().tokens.remove(token).expect("a known token");
    }

    /// A public repository with the branches and tags that `source` has now. Its default branch is `main`.
    pub fn add_repository(&self, full_name: &str, source: &TestRepo) -> HostedRepo {
        HostedRepo::create(self, full_name, source)
    }

    /// Fails every request in this way, until [`Self::recover`].
    pub fn fail(&self, outage: Outage) {
        self.fail_next(usize::MAX, outage);
    }

    pub fn fail_next(&self, requests: usize, outage: Outage) {
        self.shared.lock().outage = Some((requests, outage));
    }

    pub fn recover(&self) {
        self.shared.lock().outage = None;
    }

    /// Lowers the largest page from 100 entries, so that a short list has many pages.
    pub fn limit_page_size(&self, entries: usize) {
        self.shared.lock().max_page_size = Some(entries);
    }

    /// Every request so far, to the API and to git.
    pub fn requests(&self) -> Vec<LoggedRequest> {
        self.shared.lock().requests.clone()
    }

    /// Deliveries are lost from now on: GitHub never sends one again by itself.
    pub fn pause_deliveries(&self) {
        self.shared.lock().deliveries_paused = true;
    }

    pub fn resume_deliveries(&self) {
        self.shared.lock().deliveries_paused = false;
    }

    /// Sends a delivery to its repository's hooks under its own id, for the first time or again.
    pub async fn redeliver(&self, delivery: &Delivery) -> Vec<Receipt> {
        self.shared.send(delivery).await
    }

    /// How hooks answered each delivery so far.
    pub fn receipts(&self) -> Vec<Receipt> {
        self.shared.lock().receipts.clone()
    }
}
