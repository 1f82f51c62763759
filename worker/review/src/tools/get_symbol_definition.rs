use schemars::JsonSchema;
use serde::Deserialize;

use super::{Tool, ToolError, definitions, symbol_row};
use crate::prompt::numbered;
use crate::view::{Side, View};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetSymbolDefinition {
    name: String,
}

impl Tool for GetSymbolDefinition {
    const NAME: &str = "get_symbol_definition";
    const DESCRIPTION: &str = "Shows the code of a function, method or type, such as total or Cart.total.";
    const LEAST_ROOM: usize = 0;
    const MAX_ROWS: usize = 300;
    const WHEN_CUT: &str = "Use read_file for the rest, or a qualified name.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let symbols = definitions(view, &self.name, None)?;
        let mut rows = Vec::new();
        for symbol in &symbols {
            let text = view.text(view.find(Side::Head, symbol.path)?)?;
            rows.push(symbol_row(symbol));
            rows.extend(
                numbered(&text, symbol.definition.start_line..=symbol.definition.end_line)
                    .take(Self::MAX_ROWS),
            );
            if rows.len() > Self::MAX_ROWS {
                break;
            }
        }
        Ok(rows)
    }
}
