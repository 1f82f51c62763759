//! The one outbound HTTP client, for models, forges and git alike.
//!
//! Invariants:
//! - Every request, and every hop of a redirect, is held against the egress policy before it is sent.
//! - An unlisted host is judged by the addresses that are then connected to, so a name cannot change its
//!   answer in between. Behind a proxy, which resolves names itself, it is judged by what is known here.
//! - No credential follows a redirect to another origin.
//! - Errors name a scheme, host and port, never a path, query or password.

mod address;
mod body;
mod client;
mod error;
mod network;
mod proxy;
mod resolver;

pub use body::{next_chunk, read_body};
pub use client::Client;
pub use error::{NetError, Refusal};
pub use network::Network;
pub use proxy::ProxySettings;
