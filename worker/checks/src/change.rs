//! The two sides of a change, and the way from a file or a line on one to the other.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use tracegate_domain::{
    Cause, CheckKind, CheckOutcome, Content, Edit, Evidence, FileChange, Finding, FindingCheck,
    FindingSource, Severity,
};
use tracegate_index::{FileId, Language, Place, Snapshot};

use crate::Source;
use crate::removed::Removed;
use crate::text::Text;

/// A longer line is cut in a quote.
const MAX_QUOTED_LINE_BYTES: usize = 1_000;
const UNQUOTED: &str = "[REDACTED]";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Base,
    Head,
}

impl Side {
    fn other(self) -> Self {
        if self == Self::Base { Self::Head } else { Self::Base }
    }

    pub fn path(self, file: &FileChange) -> Option<&str> {
        let version = if self == Self::Base { &file.old } else { &file.new };
        version.as_ref().map(|version| version.path.as_str())
    }

    /// The lines that the edit removes, or adds.
    pub fn span(self, edit: &Edit) -> Range<u32> {
        match self {
            Self::Base => edit.old_start..edit.old_start + edit.removed,
            Self::Head => edit.new_start..edit.new_start + edit.added,
        }
    }
}

/// What the checks look at. It keeps the text that it has read.
pub struct Change<'a> {
    pub(crate) base: &'a Snapshot,
    pub(crate) head: &'a Snapshot,
    pub(crate) files: &'a [FileChange],
    pub(crate) source: &'a dyn Source,
    by_path: [HashMap<&'a str, &'a FileChange>; 2],
    texts: [RefCell<HashMap<String, Rc<Text>>>; 2],
    removed: OnceCell<Removed<'a>>,
    /// The first failure to read. Such a file looks empty, and what was found is then thrown away.
    failure: OnceCell<Cause>,
}

impl<'a> Change<'a> {
    /// Both snapshots are of whole commits.
    pub fn new(
        base: &'a Snapshot,
        head: &'a Snapshot,
        files: &'a [FileChange],
        source: &'a dyn Source,
    ) -> Self {
        let by_path = [Side::Base, Side::Head]
            .map(|side| files.iter().filter_map(|file| Some((side.path(file)?, file))).collect());
        let (texts, removed, failure) = Default::default();
        Self { base, head, files, source, by_path, texts, removed, failure }
    }

    pub(crate) fn unless_unread<T>(&self, found: T) -> Result<T, Cause> {
        self.failure.get().cloned().map_or(Ok(found), Err)
    }

    pub(crate) fn removed(&self) -> &Removed<'a> {
        self.removed.get_or_init(|| Removed::of(self))
    }

    pub(crate) fn snapshot(&self, side: Side) -> &'a Snapshot {
        if side == Side::Base { self.base } else { self.head }
    }

    pub(crate) fn id(&self, side: Side, file: &FileChange) -> Option<FileId> {
        self.snapshot(side).file_id(side.path(file)?)
    }

    pub(crate) fn path(&self, side: Side, file: FileId) -> &'a str {
        &self.snapshot(side).file(file).path
    }

    pub(crate) fn changed(&self, side: Side, path: &str) -> Option<&'a FileChange> {
        self.by_path[side as usize].get(path).copied()
    }

    pub(crate) fn edits(&self, side: Side, file: FileId) -> &'a [Edit] {
        self.changed(side, self.path(side, file)).map_or(&[], |file| &file.edits)
    }

    /// The same file on the other side, through a rename.
    pub(crate) fn counterpart(&self, side: Side, file: FileId) -> Option<FileId> {
        let path = self.path(side, file);
        match self.changed(side, path) {
            Some(changed) => self.id(side.other(), changed),
            None => self.snapshot(side.other()).file_id(path),
        }
    }

    /// The definition of the same name on the other side. Of namesakes, that with the same signature.
    pub(crate) fn same_definition(&self, side: Side, place: Place) -> Option<Place> {
        let (own, file) = (self.snapshot(side).symbol_at(place)?, self.counterpart(side, place.file)?);
        let facts = &self.snapshot(side.other()).file(file).facts;
        let namesakes = (0..).zip(&facts.definitions).filter(|(_, it)| {
            it.name == own.definition.name
                && it.kind == own.definition.kind
                && facts.qualified_name(it) == own.name
        });
        let (at, _) = namesakes.min_by_key(|(_, it)| it.signature != own.definition.signature)?;
        Some(Place::of_definition(file, at))
    }

    /// Whether its facts are whole, and its edits known.
    pub(crate) fn is_parsed(&self, side: Side, file: FileId) -> bool {
        let facts = &self.snapshot(side).file(file).facts;
        let is_compared =
            self.changed(side, self.path(side, file)).is_none_or(|it| it.content == Content::Text);
        facts.skipped.is_none() && !facts.has_syntax_errors && is_compared
    }

    /// TypeScript counts as JavaScript.
    pub(crate) fn language(&self, side: Side, file: FileId) -> Language {
        match Language::of_path(self.path(side, file)) {
            None | Some(Language::TypeScript | Language::Tsx) => Language::JavaScript,
            Some(language) => language,
        }
    }

    pub(crate) fn text_of(&self, side: Side, file: FileId) -> Rc<Text> {
        self.text(side, self.path(side, file))
    }

    pub(crate) fn text(&self, side: Side, path: &str) -> Rc<Text> {
        let mut texts = self.texts[side as usize].borrow_mut();
        if let Some(known) = texts.get(path) {
            return Rc::clone(known);
        }
        let bytes = self.source.read(self.snapshot(side).commit(), path).unwrap_or_else(|cause| {
            self.failure.get_or_init(|| cause);
            None
        });
        let text = Rc::new(Text::new(&bytes.unwrap_or_default(), Language::of_path(path)));
        texts.insert(path.to_owned(), Rc::clone(&text));
        text
    }

    /// Qualified, or the path for a whole file.
    pub(crate) fn name(&self, side: Side, place: Place) -> String {
        let symbol = self.snapshot(side).symbol_at(place);
        symbol.map_or_else(|| self.path(side, place.file).to_owned(), |symbol| symbol.name)
    }

    pub(crate) fn quote(&self, side: Side, path: &str, lines: RangeInclusive<u32>) -> Evidence {
        let (start_line, end_line) = (*lines.start(), *lines.end());
        let quote = if self.source.is_secret(path) {
            UNQUOTED.to_owned()
        } else {
            let text = self.text(side, path);
            let masked = lines.map(|number| text.masked_line(number, self.source));
            let cut = masked.map(|line| &line[..line.floor_char_boundary(MAX_QUOTED_LINE_BYTES)]);
            cut.collect::<Vec<_>>().join("\n")
        };
        Evidence { path: path.to_owned(), commit: self.snapshot(side).commit(), start_line, end_line, quote }
    }

    pub(crate) fn quote_line(&self, side: Side, file: FileId, line: u32) -> Evidence {
        self.quote(side, self.path(side, file), line..=line)
    }

    /// One that quotes removed code first stands where that code was, if the file is still there.
    pub(crate) fn finding(&self, rule: &str, draft: Draft) -> Option<Finding> {
        let mask = |text: &str| self.source.mask(text).into_owned();
        let first = draft.evidence.first()?.clone();
        let found = "The quoted code was read from the commit.";
        let mut finding = Finding {
            explanation: mask(&draft.explanation),
            suggestion: draft.suggestion.as_deref().map(mask),
            symbol: draft.symbol.as_deref().map(mask),
            checks: vec![FindingCheck::new(CheckKind::Quote, CheckOutcome::Passed, found)],
            evidence: draft.evidence,
            ..Finding::new(FindingSource::Static, rule, draft.severity, &mask(&draft.title), first.clone())
        };
        if first.commit != self.head.commit()
            && let Some(file) = self.changed(Side::Base, &first.path)
            && let Some(path) = Side::Head.path(file)
        {
            let line = match across(&file.edits, Side::Base, first.start_line) {
                Ok(line) => line,
                Err(edit) => edit.new_start,
            };
            let line = line.min(self.text(Side::Head, path).line_count()).max(1);
            (finding.path, finding.start_line, finding.end_line) = (path.to_owned(), line, line);
        }
        Some(finding)
    }
}

/// A finding before it is masked and placed.
pub(crate) struct Draft {
    pub severity: Severity,
    pub title: String,
    pub explanation: String,
    pub suggestion: Option<String>,
    pub symbol: Option<String>,
    pub evidence: Vec<Evidence>,
}

/// The number that a line of `side` has on the other one, or else the edit that it belongs to.
pub(crate) fn across(edits: &[Edit], side: Side, line: u32) -> Result<u32, Edit> {
    let Some(edit) = edits[..edits.partition_point(|edit| side.span(edit).start <= line)].last() else {
        return Ok(line);
    };
    line.checked_sub(side.span(edit).end).map(|beyond| side.other().span(edit).end + beyond).ok_or(*edit)
}

/// The lines among `lines` that the edits remove, or add.
pub(crate) fn edited(edits: &[Edit], side: Side, lines: RangeInclusive<u32>) -> impl Iterator<Item = u32> {
    let (first, last) = lines.into_inner();
    let later = &edits[edits.partition_point(|edit| side.span(edit).end <= first)..];
    let spans = later.iter().map(move |edit| side.span(edit)).take_while(move |span| span.start <= last);
    spans.flat_map(move |span| span.start.max(first)..span.end.min(last.saturating_add(1)))
}
