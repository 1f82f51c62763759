//! Reads published results and labelled cases, and sums an evaluation's rows up.
//!
//! Invariants:
//! - No file, network, clock or random source is touched.
//! - A row that is an error, or was not tried, counts in no rate, and is counted beside each.
//! - Rows of two evaluations are never added up. They are only paired.
//! - An import is whole or refused, and a refusal names the line and the field.

mod cases;
mod compare;
mod import;
mod published;
mod rate;
mod summary;

pub use cases::{CaseCheck, Strictness, validate};
pub use compare::{Paired, pair};
pub use import::{Import, ImportError, MAX_IMPORT_BYTES, Problem, import};
pub use rate::Rate;
pub use summary::{Confusion, Scores, Summary};
