use schemars::JsonSchema;
use serde::Deserialize;

use super::{MEDIUM_ROOM, Tool, ToolError};
use crate::prompt::{excerpt, shown};
use crate::view::{Side, View};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetFileOutline {
    path: String,
}

impl Tool for GetFileOutline {
    const NAME: &str = "get_file_outline";
    const DESCRIPTION: &str = "Lists a file's imports and definitions, with their lines.";
    const LEAST_ROOM: usize = MEDIUM_ROOM;
    const MAX_ROWS: usize = 300;
    const WHEN_CUT: &str = "Use search_symbol for the rest.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let file = view.find(Side::Head, &self.path)?;
        let text = view.text(file)?;
        let facts = view
            .facts(Side::Head, &file.path)
            .filter(|facts| facts.skipped.is_none())
            .ok_or_else(|| ToolError::Refused("The file is not indexed. Use read_file.".to_owned()))?;
        let imports = facts.imports.iter().map(|import| {
            // The index is made from raw files, so a module is named only if masking left it alone.
            let module = if text.as_str().contains(import.module.as_str()) {
                import.module.as_str()
            } else {
                text.line(import.line)
            };
            let names =
                import.names.iter().map(|name| format!(", {}", aliased(&name.name, name.alias.as_deref())));
            format!(
                "{} import {}{}",
                import.line,
                aliased(module, import.alias.as_deref()),
                names.collect::<String>().replacen(',', ":", 1)
            )
        });
        let definitions = facts.definitions.iter().map(|definition| {
            let name = facts.qualified_name(definition);
            format!("{}-{} {} {name}", definition.start_line, definition.end_line, definition.kind.as_str())
        });
        Ok(imports.chain(definitions).take(Self::MAX_ROWS + 1).map(|row| excerpt(&shown(&row))).collect())
    }
}

fn aliased(name: &str, alias: Option<&str>) -> String {
    alias.map_or_else(|| name.to_owned(), |alias| format!("{name} as {alias}"))
}
