//! Turns a path and a quote from a model into real lines of a commit.

mod quote;

use std::ops::RangeInclusive;
use std::sync::Arc;

use tracegate_domain::{Edit, Evidence, FileVersion, Rejection};

pub use self::quote::Haystack;
use self::quote::readings;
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
    edits: Vec<Edit>,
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

pub fn locate(view: &View, citation: &Citation) -> Result<Anchor, Refusal> {
    let file = view.find_changed(&citation.path).map_err(Unreadable::Git)?;
    let source = |side, version, text| Source { side, version, text };
    let (head, base, edits) = match file.map(|file| &view.input.changes[file]) {
        Some(change) => {
            let Comparison { old, new, edits } = Comparison::of(view, change)?;
            let head = change.new.as_ref().map(|version| source(Side::Head, version, new));
            (head, change.old.as_ref().map(|version| source(Side::Base, version, old)), edits.into_owned())
        }
        None => {
            let version = view.find(Side::Head, &citation.path)?;
            (Some(source(Side::Head, version, view.text(version)?)), None, Vec::new())
        }
    };

    let readings = readings(&citation.quote);
    if readings.is_empty() {
        return Err(Refusal::new(Rejection::QuoteAmbiguous, "The quote is too short to identify any code."));
    }
    let places = readings.iter().map(|reading| {
        let present = head.iter().filter(|_| reading.may_be_present);
        let removed = base.iter().filter(|_| reading.may_be_removed);
        let mut places = Vec::new();
        for source in present.chain(removed) {
            for lines in source.text.haystack().find(reading) {
                let edit = edit_touching(&edits, source.side, &lines);
                if source.side == Side::Head || edit.is_some() {
                    places.push(Place { source, lines, edit });
                }
            }
        }
        places
    });
    let Place { source, lines, edit } =
        choose(places.into_iter().find(|places| !places.is_empty()).unwrap_or_default(), citation.line)?;

    let evidence = source.text.evidence(&source.version.path, view.commit(source.side), lines.clone());
    let (path, lines) = match (&head, edit) {
        (Some(head), Some(edit)) if source.side == Side::Base => {
            let line = edit.new_start.min(head.text.line_count()).max(1);
            (&head.version.path, line..=line)
        }
        _ => (&source.version.path, lines),
    };
    Ok(Anchor {
        evidence,
        text: Arc::clone(&source.text),
        side: source.side,
        path: path.clone(),
        lines,
        edits,
    })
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
