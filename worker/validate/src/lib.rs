//! Finds the commands that test a repository, runs them in the sandbox, and reads their results test by test.
//!
//! Invariants:
//! - Commands come from the head's manifests and the default branch's settings. A patch cannot change them.
//! - Only the fetch step has a network and credentials. It sees manifests and lock files, never source.
//! - What was fetched is read-only or a copy for every other step.
//! - Tests exercise the worktree's code: no build output or installed copy stands in for it.
//! - What a command printed or wrote is untrusted: it is bounded, and no link leads out of its folders.
//! - Neither the store nor git is known here.

/// A pattern that is compiled once.
macro_rules! regex {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*PATTERN
    }};
}

pub mod cache;
mod ecosystem;
mod mirrors;
mod plan;
mod results;
mod run;
mod step;
mod tree;

pub use mirrors::Mirrors;
pub use plan::{Plan, PlanError, plan};
pub use run::{Observer, Prepared, Validator};
pub use tree::Tree;
