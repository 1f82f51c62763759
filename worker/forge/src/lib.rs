//! What TraceGate asks of a forge.
//!
//! Invariants:
//! - Every request goes through `tracegate_net`, and the token goes to the host's API alone.
//! - Only reads are retried. A rate limit is reported with its wait, never slept through.
//! - A list is whole, or it is an error or names its gaps. Fields that TraceGate does not use are not parsed.

mod error;
mod github;

pub use error::ForgeError;
pub use github::{GitHub, GitHubHost, Poll, RemoteRepository};
