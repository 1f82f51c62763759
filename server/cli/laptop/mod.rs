//! A person's own machine as a client of a TraceGate server.
//!
//! Invariants:
//! - A stored token goes only to the server that it was stored for.
//! - No byte of a transcript leaves before it is masked, and no transcript is held in memory whole.

pub mod bundle;
pub mod checkout;
mod masking;
pub mod server;
pub mod state;
