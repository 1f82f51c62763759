//! A changed file as a model reads it.

use std::borrow::Cow;
use std::sync::Arc;

use tracegate_domain::{Content, DiffRow, Edit, FileChange, FileVersion, Hunk, hunks, with_lines_in_view};
use tracegate_index::{Definition, FileFacts};

use crate::prompt::{code_rows, excerpt, row_tokens, shown};
use crate::text::Text;
use crate::view::{Side, Unreadable, View};
use crate::{ties, triage};

const CONTEXT_LINES: u32 = 3;
/// Where room allows, a changed definition is shown whole: up to these many lines, and a function up to more.
const SMALL_DEFINITION_LINES: u32 = 60;
const LONG_FUNCTION_LINES: u32 = 300;

#[derive(Clone, Debug)]
pub struct Row {
    pub text: String,
    pub tokens: usize,
    /// Its number at the head, unless it was removed.
    pub line: Option<u32>,
    /// Stands above the row if it opens a hunk, or a part of a split file.
    pub heading: Arc<str>,
    pub opens_hunk: bool,
}

/// All of a file's diff, or a run of its rows.
#[derive(Clone, Debug)]
pub struct Piece {
    /// The position among the changes.
    pub file: usize,
    pub header: String,
    pub rows: Vec<Row>,
    pub whole: bool,
}

impl Piece {
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let part = if self.whole { "" } else { " Only a part of its diff follows." };
        let rows = self.rows.iter().enumerate().flat_map(|(position, row)| {
            let heading = (position == 0 || row.opens_hunk).then(|| row.heading.to_string());
            heading.into_iter().chain([row.text.clone()])
        });
        std::iter::once(format!("{}{part}", self.header)).chain(rows)
    }

    /// What the piece takes besides its rows, at most.
    pub fn overhead(&self) -> usize {
        row_tokens(&self.header) + self.rows.first().map_or(0, |row| row_tokens(&row.heading)) + 12
    }

    pub fn tokens(&self) -> usize {
        self.overhead() + self.rows.iter().map(|row| row.tokens).sum::<usize>()
    }
}

/// Both versions of a changed file. One that does not exist, or that lost no line, is empty.
pub struct Comparison<'a> {
    pub old: Arc<Text>,
    pub new: Arc<Text>,
    pub edits: Cow<'a, [Edit]>,
}

impl<'a> Comparison<'a> {
    /// Where the file was no readable text before, all of it counts as added.
    pub fn of(view: &View, change: &'a FileChange) -> Result<Self, Unreadable> {
        let read =
            |version: Option<&FileVersion>| version.map_or_else(|| Ok(Arc::default()), |v| view.text(v));
        let new = read(change.new.as_ref())?;
        match read(change.old.as_ref().filter(|_| change.deletions() > 0)) {
            Ok(old) if change.content == Content::Text => {
                Ok(Self { old, new, edits: Cow::Borrowed(&change.edits) })
            }
            Ok(_) | Err(Unreadable::Binary) => {
                let all = Edit { old_start: 1, removed: 0, new_start: 1, added: new.line_count() };
                Ok(Self { old: Arc::default(), new, edits: Cow::Owned(vec![all]) })
            }
            Err(error) => Err(error),
        }
    }
}

/// Shows changed definitions whole if the result stays within `room` tokens.
pub fn render(view: &View, file: usize, room: usize) -> Result<Piece, Unreadable> {
    let change = &view.input.changes[file];
    let Comparison { old, new, edits } = Comparison::of(view, change)?;
    let (before, after) =
        (Owners::of(view, Side::Base, &change.old), Owners::of(view, Side::Head, &change.new));
    let layout = |edits: &[Edit]| {
        let hunks = hunks(edits, new.line_count(), CONTEXT_LINES);
        let rows = hunks.iter().flat_map(|hunk| rows(hunk, (&old, &before), (&new, &after))).collect();
        Piece { file, header: header(change), rows, whole: true }
    };
    let wide = [LONG_FUNCTION_LINES, SMALL_DEFINITION_LINES].into_iter().filter(|_| room > 0);
    let mut wide = wide.map(|limit| layout(&with_whole_definitions(&after, &edits, limit)));
    Ok(wide.find(|piece| piece.tokens() <= room).unwrap_or_else(|| layout(&edits)))
}

fn header(change: &FileChange) -> String {
    let from = change.renamed_from().map(|old| format!(" from {}", shown(old))).unwrap_or_default();
    let remark = triage::remark(change).filter(|_| change.new.is_some());
    let remark = remark.map(|remark| format!(" {remark}")).unwrap_or_default();
    format!("FILE {} ({}{from}){remark}", shown(change.path()), change.kind)
}

/// The innermost definition of each line, laid out once so that a long diff takes linear time.
struct Owners<'a> {
    facts: Option<&'a FileFacts>,
    by_line: Vec<Option<&'a Definition>>,
}

impl<'a> Owners<'a> {
    fn of(view: &'a View, side: Side, version: &Option<FileVersion>) -> Self {
        let facts = version.as_ref().and_then(|version| view.facts(side, &version.path));
        let mut by_line = Vec::new();
        for definition in facts.iter().flat_map(|facts| &facts.definitions) {
            by_line.resize(by_line.len().max(definition.end_line as usize + 1), None);
            by_line[definition.start_line as usize..=definition.end_line as usize].fill(Some(definition));
        }
        Self { facts, by_line }
    }

    fn at(&self, line: u32) -> Option<&'a Definition> {
        *self.by_line.get(line as usize)?
    }

    fn name_at(&self, line: u32) -> Option<String> {
        Some(self.facts?.qualified_name(self.at(line)?))
    }
}

fn rows(hunk: &Hunk, (old, before): (&Text, &Owners), (new, after): (&Text, &Owners)) -> Vec<Row> {
    let enclosing = |row: &DiffRow| match *row {
        DiffRow::Removed { old } => before.name_at(old),
        DiffRow::Added { new } | DiffRow::Context { new, .. } => after.name_at(new),
    };
    let heading_of = |name: &Option<String>| -> Arc<str> {
        name.as_ref().map_or_else(|| "@@".into(), |name| format!("@@ in {}", excerpt(&shown(name))).into())
    };
    // A hunk is named after its first changed line, and any later row after its own.
    let mut name = hunk.rows.iter().find(|row| !matches!(row, DiffRow::Context { .. })).and_then(enclosing);
    let mut heading = heading_of(&name);
    let mut rows = Vec::new();
    for row in &hunk.rows {
        if !rows.is_empty()
            && let here = enclosing(row)
            && here != name
        {
            heading = heading_of(&here);
            name = here;
        }
        let texts = match *row {
            DiffRow::Context { new: number, .. } => code_rows(number, ' ', new.line(number)),
            DiffRow::Added { new: number } => code_rows(number, '+', new.line(number)),
            DiffRow::Removed { old: number } => code_rows(number, '-', old.line(number)),
        };
        let line = match *row {
            DiffRow::Context { new, .. } | DiffRow::Added { new } => Some(new),
            DiffRow::Removed { .. } => None,
        };
        for text in texts {
            let opens_hunk = rows.is_empty();
            let tokens = row_tokens(&text) + if opens_hunk { row_tokens(&heading) } else { 0 };
            rows.push(Row { text, tokens, line, heading: Arc::clone(&heading), opens_hunk });
        }
    }
    rows
}

/// Adds empty edits, which bring lines into view, all through each small definition that an edit is in.
fn with_whole_definitions(owners: &Owners, edits: &[Edit], function_lines: u32) -> Vec<Edit> {
    let ends = edits.iter().flat_map(|edit| [edit.new_start, edit.new_start + edit.added.saturating_sub(1)]);
    let mut definitions: Vec<&Definition> = ends.filter_map(|line| owners.at(line)).collect();
    definitions.dedup_by_key(|definition| definition.start_line);
    let lines = definitions
        .into_iter()
        .filter(|definition| {
            let limit = if ties::is_function(definition) { function_lines } else { SMALL_DEFINITION_LINES };
            definition.end_line.saturating_sub(definition.start_line) < limit
        })
        .flat_map(|definition| {
            definition.start_line + CONTEXT_LINES..=(definition.end_line + 1).saturating_sub(CONTEXT_LINES)
        })
        .collect();
    with_lines_in_view(edits, lines)
}
