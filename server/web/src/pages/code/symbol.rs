//! A symbol's source, and the edges around it.

use askama::Template;
use axum_extra::extract::Form;
use tracegate_index::Certainty;
use tracegate_maps::MapNode;
use tracegate_store::IndexState;

use super::{Head, Pager, Visit};
use crate::actions::code::symbol::{ListKind, SymbolList, SymbolQuery, SymbolReport};
use crate::pages::Page;
use crate::pages::chrome::Chrome;
use crate::view::source::linked_lines;
use crate::view::urls::CodeUrls;
use crate::view::{counted, grouped};

/// The rest is a click away, in the file.
const LINES_SHOWN: usize = 40;

#[derive(Template)]
#[template(path = "code/symbol.html")]
struct Symbol {
    chrome: Chrome,
    head: Head,
    urls: CodeUrls,
    report: SymbolReport,
    node_id: String,
    lines: Vec<(u32, String)>,
    /// Present where one list was asked for.
    pager: Option<Pager>,
}

impl Symbol {
    fn source_url(&self) -> String {
        let symbol = &self.report.symbol;
        format!("{}-L{}", self.urls.line(&symbol.path, symbol.start_line), symbol.end_line)
    }

    fn lines_left(&self) -> usize {
        let symbol = &self.report.symbol;
        ((symbol.end_line + 1 - symbol.start_line) as usize).saturating_sub(self.lines.len())
    }

    /// An empty list is shown where its emptiness might be taken for a fact.
    fn shows(&self, list: &SymbolList) -> bool {
        list.total > 0 || self.pager.is_some() || matches!(list.kind, ListKind::Callers | ListKind::Tests)
    }
}

fn tally(list: &SymbolList) -> String {
    if matches!(list.kind, ListKind::UnresolvedCalls | ListKind::PossibleCallers) {
        return grouped(list.total);
    }
    let counts = [(list.confirmed, "confirmed"), (list.total - list.confirmed, "inferred")];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    counts.map(|(count, word)| format!("{} {word}", grouped(count))).collect::<Vec<_>>().join(", ")
}

fn title(kind: ListKind) -> &'static str {
    match kind {
        ListKind::Callers => "Callers",
        ListKind::Callees => "Calls",
        ListKind::References => "References and imports",
        ListKind::BaseTypes => "Base types",
        ListKind::Subtypes => "Subtypes",
        ListKind::Overrides => "Overrides",
        ListKind::OverriddenBy => "Overridden by",
        ListKind::Tests => "Tests that reach it",
        ListKind::UnresolvedCalls => "Its calls that could not be resolved",
        ListKind::PossibleCallers => "Unresolved calls of this name",
    }
}

pub async fn show(Visit { chrome, head, opened }: Visit, Form(query): Form<SymbolQuery>) -> Page {
    let (urls, window) = (opened.urls, query.list.map(|_| query.window()));
    let text = opened.codebase.text(&query.path).await?.unwrap_or_default();
    let gather = opened.compute(move |opened| {
        let snapshot = &opened.codebase.snapshot;
        let (report, symbol) = (query.report(snapshot)?, query.find(snapshot)?);
        let span = symbol.definition.start_line..=symbol.definition.end_line;
        let lines = (1..).zip(linked_lines(urls, snapshot, symbol.path, &text));
        let lines = lines.filter(|(number, _)| span.contains(number)).take(LINES_SHOWN).collect();
        crate::error::Result::<_>::Ok((report, MapNode::of_place(snapshot, symbol.place).id, lines))
    });
    let (report, node_id, lines) = gather.await??;
    let pager = window.zip(report.lists.first()).map(|(window, list)| head.pager(&window, list.total));
    respond!(Symbol { chrome, head, urls, report, node_id, lines, pager })
}
