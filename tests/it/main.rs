//! Tests of the whole product, through its binary.

#![allow(clippy::unwrap_used)]

mod accuracy;
mod browser;
mod browser_findings;
mod cli;
mod conduct_shared;
mod incremental;
mod layout;
mod story;
mod verify;
