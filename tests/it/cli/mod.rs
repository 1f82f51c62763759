//! The commands, run as a person or a script runs them.

mod cache;
mod operating;
mod review;
mod settings;
pub mod support;
