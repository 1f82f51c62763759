#![allow(clippy::unwrap_used)]

mod context;
mod failures;
mod findings;
mod ledger;
mod pull;
mod pushes;
mod questions;
mod refutation;
mod rereview;
mod secrets;
mod settings;
mod size;
mod static_checks;
mod story;
mod support;
mod tools;
