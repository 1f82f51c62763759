use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::counted;
use tracegate_search::{Hit, Query, SearchKind, search};

use super::{Tool, ToolError};
use crate::prompt::shown;
use crate::view::View;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchCode {
    query: String,
    mode: Option<Mode>,
    glob: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Text,
    Regex,
    Words,
    Path,
}

impl Tool for SearchCode {
    const NAME: &str = "search_code";
    const DESCRIPTION: &str =
        "Finds lines by exact text (the default) or regex, or files by their words or path.";
    const LEAST_ROOM: usize = 0;
    const MAX_ROWS: usize = 60;
    const WHEN_CUT: &str = "There are more matches: narrow the query or the glob.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let kind = match self.mode.unwrap_or(Mode::Text) {
            Mode::Text => SearchKind::Literal,
            Mode::Regex => SearchKind::Regex,
            Mode::Words => SearchKind::FullText,
            Mode::Path => SearchKind::Path,
        };
        let query = Query {
            kind: Some(kind),
            path: self.glob,
            case_sensitive: true,
            limit: Self::MAX_ROWS + 1,
            ..Query::new(self.query)
        };
        let searchable = view.searchable()?;
        let results = search(&view.input.head_index, &searchable.corpus, &query)
            .map_err(|error| ToolError::Arguments(error.to_string()))?;
        if results.files == 0 {
            return Err(ToolError::Refused("No file matches the glob.".to_owned()));
        }
        let gap = (searchable.unread > 0 && query.needs_text()).then(|| {
            format!("The repository is too large: {} went unsearched.", counted(searchable.unread, "file"))
        });
        let row = |hit: &Hit| match hit.line {
            Some(line) => format!("- {}:{line}| {}", shown(&hit.path), hit.snippet.text),
            None => format!("- {}", shown(&hit.path)),
        };
        Ok(gap.into_iter().chain(results.hits.iter().map(row)).collect())
    }
}
