//! What TraceGate asks of a forge.
//!
//! Invariants:
//! - Every request goes through `tracegate_net`, and the token goes to the host's API alone.
//! - Only reads are retried. A rate limit is reported with its wait, never slept through.
//! - Nothing here can push or merge.
//! - A list is whole, or it is an error or names its gaps. Fields that TraceGate does not use are not parsed.

mod api;
mod checks;
mod comments;
mod discussion;
mod error;
mod failure;
mod forge;
mod gitea;
mod github;
mod hooks;
mod host;
mod pace;
mod people;
mod pulls;

pub use comments::NewComment;
pub use error::ForgeError;
pub use forge::{Forge, RemoteRepository, RolePage, Tagged, connect};
pub use github::{
    AppClient, DeviceClient, Installation, InstallationToken, QueuedCommit, convert_manifest, sign_in,
    sign_in_url,
};
pub use pulls::Poll;
