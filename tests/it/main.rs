//! Tests of the whole product, through its binary.

#![allow(clippy::unwrap_used)]

mod accuracy;
mod browser;
mod browser_evaluations;
mod browser_findings;
mod browser_fixes;
mod browser_forge;
mod browser_gate;
mod browser_people;
mod browser_sessions;
mod cli;
mod conduct_shared;
#[cfg(target_os = "linux")]
mod deploy;
mod incremental;
mod layout;
mod manual;
mod real_fixes;
mod story;
mod verify;
