//! Pages, htmx fragments, the JSON API, event streams, webhooks and sign-in.
//!
//! Invariants:
//! - It reads the store and enqueues. It never runs git, a review or repository code, and it reaches
//!   other hosts only through [`Outside`].
//! - A route is closed unless it is declared public; see `auth::gate`.
//! - Pages and the API are two faces of `actions`, where each rule is written once.

mod actions;
mod api;
mod assets;
mod auth;
mod changes;
mod codebase;
mod error;
mod follow;
mod health;
mod lookout;
mod monitoring;
mod outside;
mod pages;
mod rationing;
mod routes;
mod view;
mod webhooks;

use std::sync::Arc;

use ipnet::IpNet;
use tokio_util::sync::CancellationToken;
use tracegate_domain::ToolInfo;
use tracegate_store::{Store, Vault};
use url::Url;

pub use actions::accounts::link_url;
pub use actions::first_administrator::make_first_administrator;
pub use actions::sign_on::{CALLBACK as SIGN_ON_CALLBACK, SignOn};
pub use changes::ChangeSets;
pub use codebase::{Codebase, Codebases};
pub use lookout::Lookout;
pub use monitoring::monitoring_router;
pub use outside::{ForgeAccess, ForgeRepository, Outside};
pub use rationing::Rations;
pub use routes::{Route, route_table, router};
pub use view::advisory::advisory_markdown;
pub use view::evaluation::{EvaluationReport, NumberedRow, rows_as_csv};

#[derive(Clone)]
pub struct App {
    pub store: Store,
    pub vault: Vault,
    pub codebases: Codebases,
    pub changes: ChangeSets,
    pub lookout: Lookout,
    pub rations: Rations,
    pub outside: Arc<dyn Outside>,
    pub sign_on: Arc<SignOn>,
    /// All that administrators can switch.
    pub tools: Arc<[ToolInfo]>,
    /// How long a page's or a program's confirmation of a patch is good for.
    pub confirmation_lifetime: std::time::Duration,
    /// Where people and webhooks reach the service.
    pub public_url: Arc<Url>,
    /// Where an upload lies while it is taken in.
    pub scratch: Arc<std::path::Path>,
    /// Peers whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Arc<[IpNet]>,
    /// Ends the event streams, which would otherwise keep the server from stopping.
    pub shutdown: CancellationToken,
}
