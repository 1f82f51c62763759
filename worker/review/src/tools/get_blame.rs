use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_git::{BlamedLines, Stop};

use super::{Tool, ToolError, commit_rows};
use crate::view::{Side, Unreadable, View};

const MAX_LINES: u32 = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetBlame {
    path: String,
    start_line: u32,
    end_line: Option<u32>,
    version: Option<Side>,
}

impl Tool for GetBlame {
    const NAME: &str = "get_blame";
    const DESCRIPTION: &str = "Shows the commits that wrote some lines. For removed lines, ask for the base.";
    const MAX_ROWS: usize = 100;
    const WHEN_CUT: &str = "Ask for fewer lines.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let side = self.version.unwrap_or_default();
        let file = view.find(side, &self.path)?;
        let (start, end) = (self.start_line.max(1), self.end_line.unwrap_or(self.start_line));
        let end = end.min(view.text(file)?.line_count());
        if start > end || end - start >= MAX_LINES {
            return Err(ToolError::Refused(format!("Ask for 1 to {MAX_LINES} lines that the file has.")));
        }
        let blame = view
            .input
            .repository
            .blame(view.commit(side), &file.path, start..=end)
            .map_err(Unreadable::from)?;
        let mut told = HashSet::new();
        let mut rows = Vec::new();
        for BlamedLines { start_line, end_line, commit } in blame.lines {
            let lead = format!("{start_line}-{end_line}:");
            rows.extend(match commit {
                Some(commit) if told.insert(commit.sha) => commit_rows(&lead, &commit),
                Some(commit) => vec![format!("{lead} {}", commit.sha.short())],
                None => vec![format!("{lead} not known")],
            });
        }
        rows.extend(blame.stop.as_ref().map(Stop::to_string));
        Ok(rows)
    }
}
