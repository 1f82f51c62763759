use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::{FileMode, counted};

use super::{Tool, ToolError};
use crate::prompt::{numbered, shown};
use crate::view::{Side, View};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    path: String,
    start_line: Option<u32>,
    end_line: Option<u32>,
    version: Option<Side>,
}

impl Tool for ReadFile {
    const NAME: &str = "read_file";
    const DESCRIPTION: &str =
        "Reads lines of a file, after the change (head, the default) or before it (base).";
    const LEAST_ROOM: usize = 0;
    const MAX_ROWS: usize = 400;
    const WHEN_CUT: &str = "Go on with a later start_line.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let file = view.find(self.version.unwrap_or_default(), &self.path)?;
        let text = view.text(file)?;
        let (start, end) = (self.start_line.unwrap_or(1).max(1), self.end_line.unwrap_or(u32::MAX));
        let length = counted(text.line_count() as usize, "line");
        if start > end || start > text.line_count().max(1) {
            return Err(ToolError::Refused(format!("There are no such lines. The file has {length}.")));
        }
        let nature = if file.mode == FileMode::Symlink { "a link; only its target follows" } else { &length };
        let header = format!("FILE {} ({nature})", shown(&file.path));
        let rows = numbered(&text, start..=end.min(text.line_count()));
        Ok(std::iter::once(header).chain(rows.take(Self::MAX_ROWS)).collect())
    }
}
