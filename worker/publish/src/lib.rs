//! Words what TraceGate writes on a forge, and reads the commands that people write there.
//!
//! Invariants:
//! - No file, network, clock or random source is touched. The same facts give the same text.
//! - Text from a model, a repository or a person passes through `text`, so it mentions nobody, links to
//!   nothing, loads nothing, and never starts a line.
//! - No comment is longer than a forge takes, and what is left out is counted.

mod anchor;
mod check;
mod command;
mod draft;
mod note;
mod reply;
mod suggestion;
mod summary;
mod text;

pub use check::{abandoned_check, check, queue_check, superseded_check};
pub use command::{Command, Order};
pub use draft::{Approved, Draft, MAX_INLINE, SUMMARY_KEY, Warning, key_of, review_body, with_warning};
pub use note::{Note, Standing, fingerprint_of};
pub use reply::{answer_reply, help_reply, plain_reply, reply_key};
pub use suggestion::suggestion_note;

/// GitHub refuses more than 65,536 characters in a comment, and 65,535 in a check's summary.
const MAX_BODY_BYTES: usize = 60_000;
