//! One parallel pass over the files of the head commit. Matches are only ever made in masked text.

use std::time::{Duration, Instant};

use rayon::prelude::*;
use tracegate_domain::{Cause, CauseKind, FileVersion};
use tracegate_llm::MASK;

use crate::text::Text;
use crate::view::{Unreadable, View};

pub const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Whether masked text holds `literal` only where the raw bytes do.
///
/// Only then may files be passed over by their raw bytes. Otherwise, hits would depend on the secrets.
pub fn survives_masking(literal: &str) -> bool {
    !literal.contains(['[', ']', char::REPLACEMENT_CHARACTER]) && !MASK.contains(&literal.to_uppercase())
}

/// What `inspect` finds in each readable file whose raw bytes are `wanted`, in the order of `files`.
pub fn scan<T: Send>(
    view: &View,
    files: &[&FileVersion],
    wanted: impl Fn(&[u8]) -> bool + Sync,
    inspect: impl Fn(&FileVersion, &Text) -> Vec<T> + Sync,
) -> Result<Vec<T>, Cause> {
    let deadline = Instant::now() + TIME_LIMIT;
    let found = files.par_iter().map(|file| {
        if view.is_closed() || Instant::now() > deadline {
            let message = format!("The search was stopped after {} seconds.", TIME_LIMIT.as_secs());
            return Err(Cause::new(CauseKind::Timeout, message));
        }
        match view.text_if(file, &wanted) {
            Ok(Some(text)) => Ok(inspect(file, &text)),
            Err(Unreadable::Git(cause)) => Err(cause),
            Ok(None) | Err(_) => Ok(Vec::new()),
        }
    });
    Ok(found.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}
