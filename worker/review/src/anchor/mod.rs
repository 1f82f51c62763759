//! Turns a path and a quote from a model into real lines of a commit.

mod quote;

use std::ops::RangeInclusive;
use std::sync::Arc;

use tracegate_domain::{Edit, Evidence, FileVersion, Rejection};

pub use self::quote::Haystack;
use self::quote::{Reading, readings};
use crate::diff::Comparison;
use crate::draft::Citation;
use crate::text::Text;
use crate::view::{Side, Unreadable, View};

/// How many lines a model's hint may be off.
const HINT_TOLERANCE: u32 = 3;

pub struct Anchor {
    pub evidence: Evidence,
    /// The text that the evidence is from: the head's or, for removed code, the merge base's.
    pub text: Arc<Text>,
    pub side: Side,
    /// Where it stands at the head. For a deleted file, where it stood.
    pub path: String,
    pub lines: RangeInclusive<u32>,
    edits: Arc<[Edit]>,
}

impl Anchor {
    /// Whether the change added or removed this line of `text`.
    pub fn is_changed(&self, line: u32) -> bool {
        edit_touching(&self.edits, self.side, &(line..=line)).is_some()
    }
}

#[derive(Debug)]
pub struct Refusal {
    pub reason: Rejection,
    pub detail: String,
}

impl Refusal {
    pub fn new(reason: Rejection, detail: impl ToString) -> Self {
        Self { reason, detail: detail.to_string() }
    }
}

impl From<Unreadable> for Refusal {
    fn from(error: Unreadable) -> Self {
        Self::new(Rejection::UnknownFile, error)
    }
}

struct Source<'a> {
    side: Side,
    version: &'a FileVersion,
    text: Arc<Text>,
}

struct Place<'a> {
    source: &'a Source<'a>,
    lines: RangeInclusive<u32>,
    /// The edit that added or removed some of the lines.
    edit: Option<Edit>,
}

/// The versions of one file in which a quote may stand.
struct Sources<'a> {
    head: Option<Source<'a>>,
    /// Only for a changed file.
    base: Option<Source<'a>>,
    edits: Arc<[Edit]>,
}

impl<'a> Sources<'a> {
    fn of(view: &'a View, path: &str) -> Result<Self, Unreadable> {
        let source = |side, version, text| Source { side, version, text };
        let Some(change) = view.find_changed(path)?.map(|file| &view.input.changes[file]) else {
            let version = view.find(Side::Head, path)?;
            let head = Some(source(Side::Head, version, view.text(version)?));
            return Ok(Self { head, base: None, edits: Arc::default() });
        };
        let Comparison { old, new, edits } = Comparison::of(view, change)?;
        Ok(Self {
            head: change.new.as_ref().map(|version| source(Side::Head, version, new)),
            base: change.old.as_ref().map(|version| source(Side::Base, version, old)),
            edits: edits.into(),
        })
    }

    /// At the base, only lines that the change removed count.
    fn places(&self, reading: &Reading) -> Vec<Place<'_>> {
        let present = self.head.iter().filter(|_| reading.may_be_present);
        let removed = self.base.iter().filter(|_| reading.may_be_removed);
        let mut places = Vec::new();
        for source in present.chain(removed) {
            for lines in source.text.haystack().find(reading) {
                let edit = edit_touching(&self.edits, source.side, &lines);
                if source.side == Side::Head || edit.is_some() {
                    places.push(Place { source, lines, edit });
                }
            }
        }
        places
    }

    fn anchor(&self, view: &View, Place { source, lines, edit }: Place) -> Anchor {
        let evidence = source.text.evidence(&source.version.path, view.commit(source.side), lines.clone());
        let (path, lines) = match (&self.head, edit) {
            (Some(head), Some(edit)) if source.side == Side::Base => {
                let line = edit.new_start.min(head.text.line_count()).max(1);
                (&head.version.path, line..=line)
            }
            _ => (&source.version.path, lines),
        };
        let (text, edits) = (Arc::clone(&source.text), Arc::clone(&self.edits));
        Anchor { evidence, text, side: source.side, path: path.clone(), lines, edits }
    }
}

pub fn locate(view: &View, citation: &Citation) -> Result<Anchor, Refusal> {
    let sources = Sources::of(view, &citation.path)?;
    let readings = readings(&citation.quote);
    if readings.is_empty() {
        return Err(Refusal::new(Rejection::QuoteAmbiguous, "The quote is too short to identify any code."));
    }
    let places = readings.iter().map(|reading| sources.places(reading)).find(|places| !places.is_empty());
    Ok(sources.anchor(view, choose(places.unwrap_or_default(), citation.line)?))
}

/// Each place where `code` stands in any layout: at the head, or among the lines that the change removed.
pub fn occurrences(view: &View, path: &str, side: Side, code: &str) -> Vec<Anchor> {
    let Ok(sources) = Sources::of(view, path) else { return Vec::new() };
    let places = sources.places(&Reading::verbatim(code, side == Side::Head));
    places.into_iter().map(|place| sources.anchor(view, place)).collect()
}

fn edit_touching(edits: &[Edit], side: Side, lines: &RangeInclusive<u32>) -> Option<Edit> {
    let span = |edit: &Edit| match side {
        Side::Head => edit.new_start..edit.new_start + edit.added,
        Side::Base => edit.old_start..edit.old_start + edit.removed,
    };
    let later = &edits[edits.partition_point(|edit| span(edit).end <= *lines.start())..];
    later
        .iter()
        .take_while(|edit| span(edit).start <= *lines.end())
        .find(|edit| !span(edit).is_empty())
        .copied()
}

/// Prefers the hinted line, then added lines, then removed ones.
fn choose(mut places: Vec<Place>, hint: Option<u32>) -> Result<Place, Refusal> {
    if let Some(hint) = hint {
        let distance = |place: &Place| hint.abs_diff(hint.clamp(*place.lines.start(), *place.lines.end()));
        if let Some(least) = places.iter().map(distance).min().filter(|least| *least <= HINT_TOLERANCE) {
            places.retain(|place| distance(place) == least);
        }
    }
    for side in [Side::Head, Side::Base] {
        let changed = |place: &Place| place.source.side == side && place.edit.is_some();
        if places.iter().any(changed) {
            places.retain(changed);
        }
    }
    if places.len() > 1 {
        let detail = format!("The quote stands in {} places, and nothing says which is meant.", places.len());
        return Err(Refusal::new(Rejection::QuoteAmbiguous, detail));
    }
    places.pop().ok_or_else(|| {
        let detail = "The quoted code is neither in that file at the head nor among its removed lines.";
        Refusal::new(Rejection::QuoteNotFound, detail)
    })
}
