//! Finds what was said about the code that a change touches, and judges whether it still holds.
//!
//! Invariants:
//! - Gathering reads git and the index. Judging takes a plain [`Case`], and reads nothing.
//! - Only cited evidence moves a claim off `unknown`, and nothing that the change brings makes one stale.
//! - No model is called and no clock is read: times are those of commits and posts.
//! - Work is limited by count, so the same input gives the same answer. What a limit left out is said.
//! - All text is masked before it is kept, and files that may hold secrets are never read.

mod case;
mod condition;
mod gather;
mod judge;
mod prose;
mod wording;

pub use case::{Case, Exhibit, Fact, Lead};
pub use gather::{Sources, code_lines, gather, linked_issues};
pub use judge::{Citation, Opinion, Proposal, judge, open_to_reading};
