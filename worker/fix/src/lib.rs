//! Autofix: from a finding to a patch, and from a patch to its proof.
//!
//! Invariants:
//! - A patch is untrusted until it is a [`Patch`]: applied to the exact commit, and within the limits.
//! - What is proven and what is downloaded are the same bytes, since the diff is written from the patched files.
//! - Repository code runs only in the sandbox, in a worktree that is written anew for each stage.
//! - Commands come from manifests and settings. No model text is ever run as one.
//! - No repository is written to, and no store is known.

mod author;
mod candidate;
mod checkout;
mod eligibility;
mod patch;
mod proof;
mod re_review;
mod split;
mod suggestion;

pub use author::{Earlier, Written, plan, write};
pub use candidate::{Candidate, Examined, Target, examine};
pub use checkout::Checkout;
pub use eligibility::check_eligibility;
pub use patch::{Counts, ExactEdit, Limits, Patch, PatchError};
pub use proof::{Host, Progress, RUN_TESTS, Workspace, tool};
pub use re_review::{by_model, by_rule};
pub use tracegate_sandbox::remove_tree;
pub use tracegate_validate::Mirrors;
