//! One definition, with all that the graph knows around it.

use serde::{Deserialize, Serialize};
use tracegate_domain::{CommitSha, keywords};
use tracegate_index::{Certainty, DefinitionKind, Edge, EdgeKind, Place, Snapshot, Symbol, Target};
use utoipa::{IntoParams, ToSchema};

use super::Window;
use crate::error::{AppError, Result};

/// A list that was asked for by name has pages of this size.
const PAGE: usize = 100;
const FIRST_PAGE: usize = 10;

#[derive(Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SymbolQuery {
    pub path: String,
    /// Qualified, such as `Cart.total`.
    pub name: String,
    /// Of namesakes in the file, the one nearest to this line is meant.
    pub line: Option<u32>,
    /// Only this list, 100 entries at a time. Without it, the first 10 of each.
    #[param(inline)]
    pub list: Option<ListKind>,
    pub offset: Option<usize>,
}

keywords! {
    pub enum ListKind {
        /// Calls of it, or of its members from outside.
        Callers,
        Callees,
        /// Where it is imported, or named without a call.
        References,
        BaseTypes,
        Subtypes,
        Overrides,
        OverriddenBy,
        /// Those from which edges lead to it.
        Tests,
        /// Its own calls for which the index found no target.
        UnresolvedCalls,
        /// Calls of its name, anywhere, for which the index found no target.
        PossibleCallers,
    }
}

#[derive(Serialize, ToSchema)]
pub struct SymbolInfo {
    pub path: String,
    /// Qualified.
    pub name: String,
    /// Such as `class`, `function` or `method`.
    pub kind: &'static str,
    /// Where its name stands.
    pub line: u32,
    pub start_line: u32,
    pub end_line: u32,
}

#[derive(Serialize, ToSchema)]
pub struct SymbolReport {
    pub commit: CommitSha,
    pub symbol: SymbolInfo,
    pub lists: Vec<SymbolList>,
    /// How many of its calls go to dependencies or to the language's library.
    pub calls_outside: usize,
}

/// An empty list is incomplete context, and no proof that there is nothing.
#[derive(Serialize, ToSchema)]
pub struct SymbolList {
    pub kind: ListKind,
    pub total: usize,
    /// Of the total. They come first.
    pub confirmed: usize,
    pub entries: Vec<ListEntry>,
    pub next_offset: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct ListEntry {
    /// The other end. Absent where that is a file's top level, or is not known.
    pub symbol: Option<SymbolInfo>,
    /// Where the edge starts.
    pub path: String,
    pub line: u32,
    /// The name as that line has it.
    pub written: Option<String>,
    pub status: Certainty,
    /// For a test, how many edges lie between.
    pub hops: Option<u32>,
}

impl From<Symbol<'_>> for SymbolInfo {
    fn from(Symbol { path, name, definition, .. }: Symbol<'_>) -> Self {
        Self {
            path: path.to_owned(),
            name,
            kind: definition.kind.as_str(),
            line: definition.name_line,
            start_line: definition.start_line,
            end_line: definition.end_line,
        }
    }
}

impl SymbolQuery {
    pub fn find<'a>(&self, snapshot: &'a Snapshot) -> Result<Symbol<'a>> {
        let place = snapshot.place_named(&self.path, &self.name, self.line.unwrap_or(0));
        place.and_then(|place| snapshot.symbol_at(place)).ok_or_else(|| {
            let message = format!("The index of this commit has no `{}` in {}.", self.name, self.path);
            AppError::new(axum::http::StatusCode::NOT_FOUND, message)
        })
    }

    pub fn window(&self) -> Window {
        match self.list {
            Some(_) => Window { offset: self.offset.unwrap_or(0), size: PAGE },
            None => Window { offset: 0, size: FIRST_PAGE },
        }
    }

    pub fn report(&self, snapshot: &Snapshot) -> Result<SymbolReport> {
        let symbol = self.find(snapshot)?;
        let around = Around { snapshot, symbol: &symbol };
        let kinds = ListKind::ALL.iter().filter(|kind| self.list.is_none_or(|wanted| wanted == **kind));
        Ok(SymbolReport {
            commit: snapshot.commit(),
            lists: kinds.map(|kind| around.list(*kind, &self.window())).collect(),
            calls_outside: around
                .own_calls()
                .filter(|edge| matches!(edge.to, Target::Outside | Target::Unbound))
                .count(),
            symbol: symbol.into(),
        })
    }
}

struct Around<'a> {
    snapshot: &'a Snapshot,
    symbol: &'a Symbol<'a>,
}

impl<'a> Around<'a> {
    fn list(&self, kind: ListKind, window: &Window) -> SymbolList {
        let snapshot = self.snapshot;
        let entry = |other: Option<Place>, from: Place, line, status| ListEntry {
            symbol: other.and_then(|other| snapshot.symbol_at(other)).map(SymbolInfo::from),
            path: snapshot.file(from.file).path.clone(),
            line,
            written: None,
            status,
            hops: None,
        };
        let (statuses, entries): (Vec<_>, Vec<_>) = if kind == ListKind::Tests {
            let tests = snapshot.tests_reaching(self.symbol.place, Certainty::Inferred);
            let page = window.of(&tests).map(|reach| {
                let line = snapshot.definition(reach.test).map_or(1, |test| test.name_line);
                ListEntry {
                    hops: Some(reach.hops),
                    ..entry(Some(reach.test), reach.test, line, reach.status)
                }
            });
            (tests.iter().map(|reach| reach.status).collect(), page.collect())
        } else {
            let mut edges = self.edges(kind);
            edges.sort_by_cached_key(|edge| {
                (edge.status, snapshot.is_test_file(edge.from.file), edge.from.file, edge.line)
            });
            let page = window.of(&edges).map(|edge| {
                use ListKind::{BaseTypes, Callees, Overrides, UnresolvedCalls};
                let leaves = matches!(kind, Callees | BaseTypes | Overrides | UnresolvedCalls);
                let other = if leaves { edge.target() } else { Some(edge.from) };
                let written = Some(snapshot.edge_name(edge).to_owned());
                ListEntry { written, ..entry(other, edge.from, edge.line, edge.status) }
            });
            (edges.iter().map(|edge| edge.status).collect(), page.collect())
        };
        SymbolList {
            kind,
            total: statuses.len(),
            confirmed: statuses.iter().filter(|status| **status == Certainty::Confirmed).count(),
            next_offset: window.next(statuses.len()),
            entries,
        }
    }

    fn edges(&self, list: ListKind) -> Vec<&'a Edge> {
        let (graph, place) = (self.snapshot.graph(), self.symbol.place);
        let sent = |kind| graph.edges_from(place).filter(|edge| edge.kind == kind).collect();
        let received =
            |kinds: &[_]| graph.edges_to(place).filter(|edge| kinds.contains(&edge.kind)).collect();
        let is_lost = |edge: &&Edge| matches!(edge.to, Target::Unresolved | Target::Missing);
        let is_call = |edge: &&Edge| edge.kind == EdgeKind::Call;
        match list {
            ListKind::Callers => {
                let calls =
                    self.snapshot.with_members(place).flat_map(|it| graph.edges_to(it)).filter(is_call);
                calls.filter(|edge| edge.target() == Some(place) || !self.holds(edge.from)).collect()
            }
            ListKind::Callees => self.own_calls().filter(|edge| edge.target().is_some()).collect(),
            ListKind::References => received(&[EdgeKind::Reference, EdgeKind::Import]),
            ListKind::BaseTypes => sent(EdgeKind::Inherit),
            ListKind::Subtypes => received(&[EdgeKind::Inherit]),
            ListKind::Overrides => sent(EdgeKind::Override),
            ListKind::OverriddenBy => received(&[EdgeKind::Override]),
            ListKind::UnresolvedCalls => self.own_calls().filter(is_lost).collect(),
            ListKind::PossibleCallers if self.symbol.definition.kind != DefinitionKind::Test => {
                let is_named_so = |edge: &&Edge| self.snapshot.edge_name(edge) == self.symbol.definition.name;
                graph.edges().iter().filter(is_call).filter(is_lost).filter(is_named_so).collect()
            }
            ListKind::PossibleCallers | ListKind::Tests => Vec::new(),
        }
    }

    fn own_calls(&self) -> impl Iterator<Item = &'a Edge> {
        let edges = self.snapshot.graph().edges_in(self.symbol.place.file).iter();
        edges.filter(|edge| edge.kind == EdgeKind::Call && self.holds(edge.from))
    }

    fn holds(&self, place: Place) -> bool {
        self.snapshot.outward(place).any(|outer| outer == self.symbol.place)
    }
}
