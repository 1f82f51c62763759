//! Findings that need no model: broken callers, weakened tests, added secrets, and code that no test reaches.
//!
//! Invariants:
//! - No file, network, clock or random source is touched: the caller hands over two snapshots and their text.
//! - Only what the change did is reported. Where the source leaves a doubt, a check says nothing.
//! - A file that could not be read fails the check, and one that could not be parsed is named in a remark.
//! - Every quote and name in a finding is masked.

mod callers;
mod change;
mod lexer;
mod removed;
mod secrets;
mod source;
mod text;
mod untested;
mod weakened;
mod wording;

pub use callers::BROKEN_CALLER;
pub use change::Change;
pub use secrets::SECRET_ADDED;
pub use source::Source;
use tracegate_domain::{Cause, Finding, counted};
pub use untested::UNTESTED_CHANGE;
pub use weakened::WEAKENED_TEST;

use crate::change::Side;

/// A finding says how many places there are, and quotes no more than this many of them.
pub const MAX_QUOTES: usize = 50;

#[derive(Debug, Default)]
pub struct Outcome {
    /// Without fingerprints, which the review gives.
    pub findings: Vec<Finding>,
    /// Sentences on what the checks could not look at.
    pub remarks: Vec<String>,
}

impl Change<'_> {
    /// Runs every check.
    pub fn check(&self) -> Result<Outcome, Cause> {
        let mut findings = callers::find(self);
        findings.extend(weakened::find(self));
        findings.extend(secrets::find(self));
        let mut remarks = Vec::from_iter(self.remark_on_unparsed());
        match untested::find(self) {
            Ok(note) => findings.extend(note),
            Err(no_tests) => remarks.push(no_tests.to_owned()),
        }
        self.unless_unread(Outcome { findings, remarks })
    }

    /// One finding for each symbol that the change takes from under its users.
    pub fn broken_callers(&self) -> Result<Vec<Finding>, Cause> {
        self.unless_unread(callers::find(self))
    }

    /// One finding for each file and way in which its tests now check less.
    pub fn weakened_tests(&self) -> Result<Vec<Finding>, Cause> {
        self.unless_unread(weakened::find(self))
    }

    /// The changed source files that did not parse at the head. Nothing is known of their callers and tests.
    pub fn unparsed(&self) -> Vec<&str> {
        let present = self.files.iter().filter_map(|file| self.id(Side::Head, file));
        present.filter(|id| !self.is_parsed(Side::Head, *id)).map(|id| self.path(Side::Head, id)).collect()
    }

    fn remark_on_unparsed(&self) -> Option<String> {
        let paths = self.unparsed();
        let (count, paths) = (counted(paths.len(), "changed file"), wording::listed(&paths)?);
        let remark = format!("Callers and tests were not checked in {count} that did not parse: {paths}.");
        Some(self.source.mask(&remark).into_owned())
    }
}
