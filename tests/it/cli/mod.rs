//! The commands, run as a person or a script runs them.

mod cache;
mod findings;
mod code;
mod models;
mod operating;
mod review;
mod sarif;
mod settings;
pub mod support;
mod tour;
