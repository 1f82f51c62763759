use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_index::{Certainty, Edge, EdgeKind, Place, Reach};

use super::{MEDIUM_ROOM, Tool, ToolError, definitions, is_public, symbol_row};
use crate::prompt::{excerpt, shown};
use crate::ties::{self, name_of};
use crate::view::{Side, View};

const MAX_NAMESAKES: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetReferences {
    name: String,
    kind: Option<Kind>,
    path: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Uses,
    Callers,
    Callees,
    Tests,
}

impl Tool for GetReferences {
    const NAME: &str = "get_references";
    const DESCRIPTION: &str = "Lists all uses of a definition (the default), its callers, its callees, or the \
                               tests that reach it. A path picks among namesakes.";
    const LEAST_ROOM: usize = MEDIUM_ROOM;
    const MAX_ROWS: usize = 80;
    const WHEN_CUT: &str = "There are more: give a path, or use search_code with a glob.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let (index, kind) = (&view.input.head_index, self.kind.unwrap_or(Kind::Uses));
        let symbols = definitions(view, &self.name, self.path.as_deref())?;
        let mut rows = Vec::new();
        for symbol in symbols.iter().take(MAX_NAMESAKES) {
            let found: Vec<String> = match kind {
                Kind::Tests => {
                    let tests = index.tests_reaching(symbol.place, Certainty::Inferred).into_iter();
                    tests.filter_map(|reach| test_row(view, reach)).take(Self::MAX_ROWS).collect()
                }
                _ => {
                    let edges = edges(view, symbol.place, kind).into_iter();
                    edges.filter_map(|edge| edge_row(view, edge)).take(Self::MAX_ROWS).collect()
                }
            };
            rows.push(symbol_row(symbol));
            rows.extend(
                found.is_empty().then(|| "- None that the index can follow. That proves nothing.".to_owned()),
            );
            rows.extend(found);
        }
        rows.extend(
            (symbols.len() > MAX_NAMESAKES).then(|| "There are more of this name: give a path.".to_owned()),
        );
        Ok(rows)
    }
}

/// The confirmed first, and code before tests.
fn edges(view: &View, place: Place, kind: Kind) -> Vec<&Edge> {
    let index = &view.input.head_index;
    let mut edges: Vec<&Edge> = if kind == Kind::Callees {
        let is_inside = |edge: &&Edge| index.outward(edge.from).any(|outer| outer == place);
        index
            .graph()
            .edges_in(place.file)
            .iter()
            .filter(is_inside)
            .filter(|edge| edge.target().is_some())
            .collect()
    } else {
        let imports = index.graph().edges_to(place).filter(|edge| edge.kind == EdgeKind::Import);
        ties::users(index, place).chain(imports).collect()
    };
    edges.retain(|edge| kind == Kind::Uses || edge.kind == EdgeKind::Call);
    edges.sort_by_cached_key(|edge| (edge.status, index.is_test_code(edge.from)));
    edges
}

fn edge_row(view: &View, edge: &Edge) -> Option<String> {
    let index = &view.input.head_index;
    let (path, target) = (&index.file(edge.from.file).path, edge.target()?);
    let text = view.text(view.find(Side::Head, path).ok()?).ok()?;
    let name = |place| excerpt(&shown(&name_of(index, place)));
    Some(format!(
        "- {}:{} ({} {} {})| {}",
        shown(path),
        edge.line,
        edge.from.definition.map_or_else(|| "the file".to_owned(), |_| name(edge.from)),
        ties::verb(edge),
        name(target),
        excerpt(text.line(edge.line))
    ))
}

fn test_row(view: &View, reach: Reach) -> Option<String> {
    let test = view.input.head_index.symbol_at(reach.test).filter(|test| is_public(view, test))?;
    let how = if reach.hops == 1 { "directly".to_owned() } else { format!("in {} steps", reach.hops) };
    let verb = if reach.status == Certainty::Confirmed { "reaches" } else { "may reach" };
    Some(format!("- {} {verb} it {how}", symbol_row(&test)))
}
