//! The file that `--sarif` names.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};
use tracegate_domain::sarif::Reviewed;

use super::{Outcome, cause_of};
use crate::failure::UsageError;

/// The file is tried and removed first: a bad path then costs no review, a killed one leaves no earlier results,
/// and the file is no part of the uncommitted work.
pub fn around(path: Option<&Path>, review: impl FnOnce() -> Result<Outcome>) -> Result<Outcome> {
    let Some(path) = path else { return review() };
    let unwritable = format!("The SARIF file {} cannot be written", path.display());
    File::create(path).map_err(|error| UsageError(format!("{unwritable}: {error}.")))?;
    if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        fs::remove_file(path).ok();
    }
    let reviewed = review();
    let log = match &reviewed {
        Ok(outcome) => log(outcome),
        Err(error) => log(&Outcome::not_started(cause_of(error))),
    };
    fs::write(path, log).context(unwritable)?;
    reviewed
}

fn log(outcome: &Outcome) -> String {
    let reviewed = Reviewed {
        report: &outcome.report,
        merge_base: outcome.merge_base,
        head: outcome.head,
        stale: false,
    };
    format!("{:#}\n", reviewed.sarif())
}
