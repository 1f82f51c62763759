//! The commands, run as a person or a script runs them.

mod advise;
mod cache;
mod code;
mod eval;
mod findings;
#[cfg(target_os = "linux")]
mod fix;
mod models;
mod operating;
mod review;
mod sandbox;
mod sarif;
mod settings;
pub mod support;
mod tour;
