//! From a file's bytes to rows.

use std::borrow::Cow;
use std::fmt::{self, Display};

use serde::Serialize;
use tracegate_domain::{EvaluationRow, Suite};

use crate::{cases, published};

pub const MAX_IMPORT_BYTES: usize = 128 << 20;
const MAX_PROBLEMS_TOLD: usize = 10;
const MAX_QUOTED_CHARACTERS: usize = 60;

#[derive(Debug, PartialEq)]
pub struct Import {
    /// ClaimBench's rows come with results. Labelled pull requests are yet to be run.
    pub suite: Suite,
    pub model: Option<String>,
    pub rows: Vec<EvaluationRow>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// From 1. Absent, as is the field, where it is about the whole file.
    pub line: Option<usize>,
    pub field: Option<String>,
    pub case: Option<String>,
    pub message: String,
}

impl Problem {
    pub(crate) fn at(line: usize, field: &str, message: impl ToString) -> Self {
        let field = Some(field.to_owned()).filter(|field| !field.is_empty());
        Self { line: Some(line), field, ..Self::of_file(message) }
    }

    pub(crate) fn of_file(message: impl ToString) -> Self {
        Self { line: None, field: None, case: None, message: message.to_string() }
    }
}

impl Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Some(line) = self.line else { return write!(formatter, "{}.", self.message) };
        let case = self.case.as_ref().map(|case| format!(" (case {})", quoted(case))).unwrap_or_default();
        let field = self.field.as_ref().map(|field| format!(", field `{field}`")).unwrap_or_default();
        write!(formatter, "On line {line}{case}{field}: {}.", self.message)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub struct ImportError(pub Vec<Problem>);

impl Display for ImportError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Nothing was imported.")?;
        self.0.iter().take(MAX_PROBLEMS_TOLD).try_for_each(|problem| write!(formatter, " {problem}"))?;
        match self.0.len().saturating_sub(MAX_PROBLEMS_TOLD) {
            0 => Ok(()),
            more => write!(formatter, " There are {more} more."),
        }
    }
}

impl From<Problem> for ImportError {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

/// ClaimBench's results as CSV, or labelled pull requests as JSON Lines.
pub fn import(bytes: &[u8]) -> Result<Import, ImportError> {
    let text = text(bytes)?;
    if text.trim_start().starts_with(['{', '[']) {
        cases::import(&text)
    } else {
        Ok(published::import(&text)?)
    }
}

/// UTF-8, or what a byte order mark names.
pub(crate) fn text(bytes: &[u8]) -> Result<Cow<'_, str>, Problem> {
    if bytes.len() > MAX_IMPORT_BYTES {
        return Err(Problem::of_file(format!(
            "The file is over the limit of {} MiB",
            MAX_IMPORT_BYTES >> 20
        )));
    }
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if is_damaged || text.contains('\0') {
        let line =
            text.lines().take_while(|line| !line.contains([char::REPLACEMENT_CHARACTER, '\0'])).count() + 1;
        return Err(Problem::at(line, "", "this is not UTF-8 text. Save the file as UTF-8"));
    }
    if text.trim().is_empty() {
        return Err(Problem::of_file("The file is empty"));
    }
    Ok(text)
}

pub(crate) fn quoted(value: &str) -> String {
    let cut = if value.chars().nth(MAX_QUOTED_CHARACTERS).is_some() { "…" } else { "" };
    format!("`{value:.MAX_QUOTED_CHARACTERS$}{cut}`")
}
