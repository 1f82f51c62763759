use globset::Glob;
use regex::bytes::RegexBuilder;
use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::FileVersion;

use super::{Tool, ToolError};
use crate::prompt::{excerpt, shown};
use crate::search::{scan, survives_masking};
use crate::text::Text;
use crate::view::{Side, View};

const MAX_REGEX_BYTES: usize = 1 << 20;
/// How much of a long line is shown before a match.
const LEAD_BYTES: usize = 120;
/// Files are searched this many at a time, so that a common word ends the search early.
const FILES_PER_ROUND: usize = 512;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchCode {
    query: String,
    regex: Option<bool>,
    glob: Option<String>,
}

impl Tool for SearchCode {
    const NAME: &str = "search_code";
    const DESCRIPTION: &str =
        "Finds lines with an exact text or a regex, in all files or those matching a glob.";
    const ESSENTIAL: bool = true;
    const MAX_ROWS: usize = 60;
    const WHEN_CUT: &str = "There are more matches: narrow the query or the glob.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        if self.query.trim().is_empty() || self.query.contains('\n') {
            return Err(ToolError::Arguments("the query must be one line of text.".to_owned()));
        }
        let is_regex = self.regex.unwrap_or(false);
        let source = if is_regex { self.query.clone() } else { regex::escape(&self.query) };
        let query = RegexBuilder::new(&source).size_limit(MAX_REGEX_BYTES).build().map_err(invalid)?;
        let files = files_matching(view, self.glob.as_deref().unwrap_or_default())?;
        let by_raw_bytes = !is_regex && survives_masking(&self.query);
        let hits = |file: &FileVersion, text: &Text| {
            let hit = |(number, line): (u32, &str)| {
                let from =
                    line.floor_char_boundary(query.find(line.as_bytes())?.start().saturating_sub(LEAD_BYTES));
                Some(format!("- {}:{number}| {}", shown(&file.path), excerpt(&line[from..])))
            };
            (1..).zip(text.as_str().lines()).filter_map(hit).take(Self::MAX_ROWS + 1).collect()
        };
        let mut rows = Vec::new();
        for files in files.chunks(FILES_PER_ROUND) {
            rows.extend(scan(view, files, |bytes| !by_raw_bytes || query.is_match(bytes), hits)?);
            if rows.len() > Self::MAX_ROWS {
                break;
            }
        }
        Ok(rows)
    }
}

/// A glob also matches a file's bare name, and all that is below a directory.
fn files_matching<'a>(view: &'a View, glob: &str) -> Result<Vec<&'a FileVersion>, ToolError> {
    let glob = glob.trim_start_matches("./").trim_matches('/');
    let glob = if matches!(glob, "" | ".") { "*" } else { glob };
    let mut globs = globset::GlobSet::builder();
    for pattern in [format!("**/{glob}"), format!("**/{glob}/**")] {
        globs.add(Glob::new(&pattern).map_err(invalid)?);
    }
    let globs = globs.build().map_err(invalid)?;
    let files: Vec<_> = view.tree(Side::Head)?.values().filter(|file| globs.is_match(&file.path)).collect();
    if files.is_empty() {
        return Err(ToolError::Refused("No file matches the glob.".to_owned()));
    }
    Ok(files)
}

fn invalid(error: impl ToString) -> ToolError {
    ToolError::Arguments(error.to_string())
}
