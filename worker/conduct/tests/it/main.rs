//! Tests of the library, from a session's bytes to its report.

#![allow(clippy::unwrap_used)]

mod authorship;
mod calls;
mod damage;
mod delegates;
mod readers;
mod scripts;
mod support;
mod tests_pass;
