use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_git::Stop;

use super::{Tool, ToolError, commit_rows, folder_prefix};
use crate::view::{Side, Unreadable, View};

const MAX_COMMITS: usize = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetHistory {
    path: Option<String>,
}

impl Tool for GetHistory {
    const NAME: &str = "get_history";
    const DESCRIPTION: &str = "Lists the last commits before this change, of a file, a directory or all.";
    const MAX_ROWS: usize = 100;
    const WHEN_CUT: &str = "Use get_blame for particular lines.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let given = self.path.unwrap_or_default();
        let path = view
            .find(Side::Base, &given)
            .map_or_else(|_| folder_prefix(Some(&given)), |file| file.path.clone());
        let log = view
            .input
            .repository
            .log(view.input.merge_base, Some(&path), MAX_COMMITS)
            .map_err(Unreadable::from)?;
        let commits = log.commits.iter().flat_map(|commit| commit_rows("-", commit));
        Ok(commits.chain(log.stop.as_ref().map(Stop::to_string)).collect())
    }
}
