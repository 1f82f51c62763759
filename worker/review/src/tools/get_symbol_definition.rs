use schemars::JsonSchema;
use serde::Deserialize;

use super::{Tool, ToolError, is_public, symbol_row};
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
    const ESSENTIAL: bool = true;
    const MAX_ROWS: usize = 300;
    const WHEN_CUT: &str = "Use read_file for the rest, or a qualified name.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let name = self.name.trim().trim_end_matches("()");
        let mut symbols = view.input.head_index.definitions_named(name);
        symbols.retain(|symbol| is_public(view, symbol));
        if symbols.is_empty() {
            let advice =
                "The index has no such definition, but it does not know every name. Try search_code.";
            return Err(ToolError::Refused(advice.to_owned()));
        }
        symbols.sort_by_key(|symbol| view.change(symbol.path).is_none());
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
