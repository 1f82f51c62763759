#![allow(clippy::unwrap_used)]

mod failures;
mod findings;
mod ledger;
mod secrets;
mod size;
mod story;
mod support;
mod tools;
