use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::FileMode;

use super::{MEDIUM_ROOM, Tool, ToolError, folder_prefix};
use crate::prompt::shown;
use crate::view::{Side, View};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListDirectory {
    path: Option<String>,
}

impl Tool for ListDirectory {
    const NAME: &str = "list_directory";
    const DESCRIPTION: &str = "Lists a directory, by default the root.";
    const LEAST_ROOM: usize = MEDIUM_ROOM;
    const MAX_ROWS: usize = 200;
    const WHEN_CUT: &str = "Use search_code by path to find a file.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let prefix = folder_prefix(self.path.as_deref());
        let below = view.tree(Side::Head)?.range(prefix.clone()..);
        let mut entries: Vec<(&str, &str)> = below
            .map_while(|(path, file)| {
                let rest = path.strip_prefix(&prefix)?;
                Some(match (rest.split_once('/'), file.mode) {
                    (Some((directory, _)), _) => (directory, "/"),
                    (None, FileMode::Symlink) => (rest, " (link)"),
                    (None, FileMode::Submodule) => (rest, " (submodule)"),
                    (None, _) => (rest, ""),
                })
            })
            .collect();
        entries.dedup();
        if entries.is_empty() {
            return Err(ToolError::Refused("There is no such directory in this commit.".to_owned()));
        }
        let entries = entries.iter().take(Self::MAX_ROWS + 1);
        Ok(entries.map(|(name, mark)| format!("- {}{mark}", shown(name))).collect())
    }
}
