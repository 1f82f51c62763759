use schemars::JsonSchema;
use serde::Deserialize;

use super::{MEDIUM_ROOM, Tool, ToolError, is_public, symbol_row};
use crate::view::View;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchSymbol {
    query: String,
}

impl Tool for SearchSymbol {
    const NAME: &str = "search_symbol";
    const DESCRIPTION: &str = "Lists the definitions whose name contains a text.";
    const LEAST_ROOM: usize = MEDIUM_ROOM;
    const MAX_ROWS: usize = 50;
    const WHEN_CUT: &str = "There are more: give more of the name.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        // More than are shown, so that a cut is still noticed when some are hidden.
        let symbols = view.input.head_index.search_symbols(self.query.trim(), 4 * Self::MAX_ROWS);
        Ok(symbols.iter().filter(|symbol| is_public(view, symbol)).map(symbol_row).collect())
    }
}
