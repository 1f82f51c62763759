use std::collections::BTreeMap;

use serde::Serialize;
use tracegate_domain::{CommitSha, ListedFile, counted};
use tracegate_index::{Certainty, EdgeKind, Language};
use tracegate_jobs::Indexed;

use crate::terminal;

/// The JSON lists them all.
const MAX_SKIPPED_SHOWN: usize = 50;

#[derive(Serialize)]
pub struct Counts<'a> {
    commit: CommitSha,
    /// Those in an indexed language, the skipped ones included.
    files: usize,
    /// Those of any kind that can be searched.
    text_files: usize,
    definitions: usize,
    imports: usize,
    edges: BTreeMap<EdgeKind, BTreeMap<Certainty, usize>>,
    parsed: usize,
    files_with_syntax_errors: usize,
    /// Source files that gave no facts.
    skipped: Vec<Skipped<'a>>,
    without_text: Vec<Skipped<'a>>,
}

#[derive(Serialize)]
struct Skipped<'a> {
    path: &'a str,
    reason: &'static str,
}

impl<'a> Counts<'a> {
    pub fn of(Indexed { snapshot, parsed, files: listing }: &'a Indexed) -> Self {
        let mut edges = [[0; Certainty::ALL.len()]; EdgeKind::ALL.len()];
        for edge in snapshot.graph().edges() {
            edges[edge.kind as usize][edge.status as usize] += 1;
        }
        let by_status = |counts| Certainty::ALL.iter().copied().zip(counts).collect();
        let without_text =
            |file: &'a ListedFile| Some(Skipped { path: &file.path, reason: file.no_text?.as_str() });
        let without_facts = |file: &'a ListedFile| match snapshot.facts(&file.path) {
            Some(facts) => Some(Skipped { path: &file.path, reason: facts.skipped?.into() }),
            None => Language::of_path(&file.path).and(without_text(file)),
        };
        let files = snapshot.files();
        Self {
            commit: snapshot.commit(),
            files: files.len(),
            text_files: listing.iter().filter(|file| file.no_text.is_none()).count(),
            definitions: files.iter().map(|file| file.facts.definitions.len()).sum(),
            imports: files.iter().map(|file| file.facts.imports.len()).sum(),
            edges: EdgeKind::ALL.iter().copied().zip(edges.map(by_status)).collect(),
            parsed: *parsed,
            files_with_syntax_errors: files.iter().filter(|file| file.facts.has_syntax_errors).count(),
            skipped: listing.iter().filter_map(without_facts).collect(),
            without_text: listing.iter().filter_map(without_text).collect(),
        }
    }

    pub fn readable(&self) -> String {
        let found = [(self.files, "source file"), (self.definitions, "definition"), (self.imports, "import")];
        let mut lines = vec![
            format!(
                "Indexed {}: {}.",
                self.commit.short(),
                found.map(|(count, noun)| counted(count, noun)).join(", ")
            ),
            format!("Parsed {} now; any others were in the cache.", counted(self.parsed, "file")),
            self.searchable(),
            String::new(),
            row("edges", Certainty::ALL),
        ];
        lines.extend(self.edges.iter().map(|(kind, counts)| row(kind.as_str(), counts.values())));
        if self.files_with_syntax_errors > 0 || !self.skipped.is_empty() {
            lines.push(String::new());
        }
        if self.files_with_syntax_errors > 0 {
            lines.push(format!(
                "Syntax errors in {} may hide definitions.",
                counted(self.files_with_syntax_errors, "file")
            ));
        }
        let skipped = |file: &Skipped| {
            format!("Skipped {}: {}", terminal::inert(file.path), file.reason.replace('_', " "))
        };
        lines.extend(self.skipped.iter().take(MAX_SKIPPED_SHOWN).map(skipped));
        if let Some(more @ 1..) = self.skipped.len().checked_sub(MAX_SKIPPED_SHOWN) {
            lines.push(format!("Skipped {more} more; --json lists them all."));
        }
        lines.join("\n")
    }

    fn searchable(&self) -> String {
        let mut reasons = BTreeMap::<_, usize>::new();
        self.without_text.iter().for_each(|file| *reasons.entry(file.reason).or_default() += 1);
        let reasons: Vec<_> =
            reasons.iter().map(|(reason, count)| format!("{count} {}", reason.replace('_', " "))).collect();
        let others = if reasons.is_empty() {
            String::new()
        } else {
            format!(" Without text: {}.", reasons.join(", "))
        };
        format!("{} can be searched.{others}", counted(self.text_files, "file"))
    }
}

fn row(name: &str, cells: impl IntoIterator<Item = impl ToString>) -> String {
    cells.into_iter().fold(format!("{name:<9}"), |row, cell| format!("{row} {:>10}", cell.to_string()))
}
