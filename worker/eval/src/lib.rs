//! The benchmarks: which rows each has, what they will cost, and the running of one row.
//!
//! Invariants:
//! - What builds a prompt is not given the row's true state, its label or its bug's lines.
//! - A review sees no commit later than the one that it reviews.
//! - A failure of the provider or of this machine makes an error row. Only the model's own answer can be wrong.
//! - A model's patch runs only in the sandbox. No repository is written to, and no store is known.

mod claimbench;
mod estimate;
mod history;
mod lab;
mod pulls;

pub use claimbench::rows as claimbench_rows;
pub use estimate::estimate;
pub use history::{History, Mined};
pub use lab::Lab;
use tracegate_domain::Suite;

/// Of the prompts that a suite sends.
pub fn prompt_version(suite: Suite) -> u32 {
    match suite {
        Suite::Claimbench => claimbench::VERSION + tracegate_review::PROMPT_VERSION,
        Suite::PullRequests | Suite::History => tracegate_review::PROMPT_VERSION,
    }
}
