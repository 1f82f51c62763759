use schemars::JsonSchema;
use serde::Deserialize;

use super::{MEDIUM_ROOM, Tool, ToolError};
use crate::diff;
use crate::view::View;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetDiff {
    path: String,
}

impl Tool for GetDiff {
    const NAME: &str = "get_diff";
    const DESCRIPTION: &str = "Shows the diff of another changed file.";
    const LEAST_ROOM: usize = MEDIUM_ROOM;
    const MAX_ROWS: usize = 400;
    const WHEN_CUT: &str = "Use read_file for the rest.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let file = view
            .find_changed(&self.path)?
            .ok_or_else(|| ToolError::Refused("That file is no part of this change.".to_owned()))?;
        Ok(diff::render(view, file, 0)?.lines().take(Self::MAX_ROWS + 1).collect())
    }
}
