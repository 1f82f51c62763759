//! The file that `--sarif` names.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use tracegate_domain::sarif::Reviewed;

use super::{Outcome, cause_of};
use crate::failure::UsageError;

/// The file is emptied first: a bad path then costs no review, and a killed one leaves no earlier results.
pub fn around(path: Option<&Path>, review: impl FnOnce() -> Result<Outcome>) -> Result<Outcome> {
    let Some(path) = path else { return review() };
    let unwritable = format!("The SARIF file {} cannot be written", path.display());
    let mut file = File::create(path).map_err(|error| UsageError(format!("{unwritable}: {error}.")))?;
    let reviewed = review();
    let log = match &reviewed {
        Ok(outcome) => log(outcome),
        Err(error) => log(&Outcome::not_started(cause_of(error))),
    };
    file.write_all(log.as_bytes()).context(unwritable)?;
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
