//! Words a broken symbol and its uses as one finding.

use tracegate_domain::{Evidence, Severity, counted};
use tracegate_index::{Certainty, EdgeKind, Misfit, Place};

use super::proof::Proof;
use super::uses::{Sign, Use};
use crate::MAX_QUOTES;
use crate::change::{Change, Draft, Side};
use crate::removed::Successor;
use crate::wording::{by_count, code, joined, on_quotes};

/// `symbol` is at the base.
pub fn lost(change: &Change, symbol: Place, uses: Vec<(Use, Proof)>) -> Option<Draft> {
    let proof = uses.iter().map(|(_, proof)| *proof).max()?;
    let uses = in_order(uses.into_iter().map(|(found, _)| found).collect());
    let (name, path) = (change.name(Side::Base, symbol), change.path(Side::Base, symbol.file));
    let moved_to =
        change.changed(Side::Base, path).and_then(|file| Side::Head.path(file)).filter(|it| *it != path);
    let is_removed = change.removed().contains(symbol)
        || symbol.definition.is_none() && change.counterpart(Side::Base, symbol.file).is_none();

    let (fate, remedy, own) = match (change.removed().successor(change, symbol), moved_to) {
        (Some(Successor::Renamed(new)), _) => {
            let new_name = code(&change.head.definition(new)?.name);
            let remedy = format!("Use {new_name} in these places, or keep the old name as an alias.");
            (format!("was renamed to {new_name}"), remedy, declaration(change, Side::Head, new))
        }
        (Some(Successor::Moved(new)), _) => {
            moved(change.path(Side::Head, new.file), declaration(change, Side::Base, symbol))
        }
        _ if is_removed => {
            let remedy = "Restore it, or update the places that use it.".to_owned();
            ("was removed".to_owned(), remedy, declaration(change, Side::Base, symbol))
        }
        (_, Some(to)) => moved(to, declaration(change, Side::Base, symbol)),
        _ => {
            let remedy = "Restore the import, export or base class that led to it, or update these places.";
            ("is no longer imported, exported or inherited".to_owned(), remedy.to_owned(), None)
        }
    };
    let (subject, count) = (code(&name), uses.len());
    let place = if symbol.definition.is_some() { format!(", from {},", code(path)) } else { String::new() };
    let doubt = match proof {
        Proof::Certain => "",
        Proof::Likely => {
            " Its type may have members that the source does not show, so one of those could answer instead."
        }
    };
    Some(Draft {
        severity: if proof == Proof::Certain { Severity::High } else { Severity::Medium },
        title: format!("{subject} {fate}, but is still used"),
        explanation: format!(
            "{subject}{place} {fate} in this change. {} still {} on it, and no longer {} it.{}{doubt}",
            tally(&uses),
            by_count(count, "depends", "depend"),
            by_count(count, "finds", "find"),
            on_quotes(count),
        ),
        suggestion: Some(remedy),
        symbol: Some(name),
        evidence: quotes(change, own, &uses),
    })
}

fn moved(to: &str, own: Option<Evidence>) -> (String, String, Option<Evidence>) {
    (
        format!("was moved to {}", code(to)),
        "Import it from its new place, or re-export it from the old one.".to_owned(),
        own,
    )
}

/// `method` is at the base, and the declarations that it implemented are at the head.
pub fn unimplemented(change: &Change, method: Place, declarations: &[Place]) -> Option<Draft> {
    let (name, declared) =
        (change.name(Side::Base, method), code(&change.name(Side::Head, *declarations.first()?)));
    let (fate, own) = match change.removed().successor(change, method) {
        Some(Successor::Renamed(new)) => (
            format!("was renamed to {}", code(&change.head.definition(new)?.name)),
            declaration(change, Side::Head, new),
        ),
        _ => ("was removed".to_owned(), declaration(change, Side::Base, method)),
    };
    let calls = declarations.iter().flat_map(|it| change.head.graph().edges_to(*it));
    let calls: Vec<_> =
        calls.filter(|edge| edge.kind == EdgeKind::Call && edge.status == Certainty::Confirmed).collect();
    let cited =
        calls.iter().take(MAX_QUOTES).map(|call| change.quote_line(Side::Head, call.from.file, call.line));
    let subject = code(&name);
    Some(Draft {
        severity: Severity::High,
        title: format!("{subject} {fate}, so it no longer implements {declared}"),
        explanation: format!(
            "{subject} {fate} in this change, but {declared} is still declared under the old name, with {}.{}",
            counted(calls.len(), "confirmed call"),
            on_quotes(calls.len())
        ),
        suggestion: Some("Restore the method, or change the declaration and its callers with it.".to_owned()),
        symbol: Some(name),
        evidence: own
            .into_iter()
            .chain(declaration(change, Side::Head, declarations[0]))
            .chain(cited)
            .collect(),
    })
}

/// `function` is at the head.
pub fn misfit(change: &Change, function: Place, calls: Vec<Use>) -> Option<Draft> {
    let (name, calls) = (change.name(Side::Head, function), in_order(calls));
    let faults = Misfit::ALL.iter().filter_map(|misfit| {
        let count = calls.iter().filter(|call| call.sign == Sign::Misfit(*misfit)).count();
        let fault = match misfit {
            Misfit::TooManyArguments => "with too many arguments",
            Misfit::MissingArgument => "without a required argument",
            Misfit::UnknownKeyword => "with a keyword that it does not take",
        };
        (count > 0).then(|| format!("{} {fault}", counted(count, "call")))
    });
    let subject = code(&name);
    Some(Draft {
        severity: Severity::High,
        title: format!("{subject} takes other parameters, but is still called the old way"),
        explanation: format!(
            "After this change, the parameters of {subject} do not fit {}.{}",
            joined(faults.collect())?,
            on_quotes(calls.len())
        ),
        suggestion: Some("Update these calls, or keep accepting the arguments that they pass.".to_owned()),
        evidence: quotes(change, declaration(change, Side::Head, function), &calls),
        symbol: Some(name),
    })
}

/// `symbol` is at the head.
pub fn hidden(change: &Change, symbol: Place, uses: Vec<Use>) -> Option<Draft> {
    let (name, uses) = (change.name(Side::Head, symbol), in_order(uses));
    let (subject, count) = (code(&name), uses.len());
    (count > 0).then(|| Draft {
        severity: Severity::High,
        title: format!("{subject} is now private, but is still used from outside"),
        explanation: format!("This change hides {subject} from {}.{}", tally(&uses), on_quotes(count)),
        suggestion: Some("Restore its visibility, or update the places that use it.".to_owned()),
        evidence: quotes(change, declaration(change, Side::Head, symbol), &uses),
        symbol: Some(name),
    })
}

/// One for each line.
fn in_order(mut uses: Vec<Use>) -> Vec<Use> {
    uses.sort_by_key(|found| (found.file, found.line, found.kind));
    uses.dedup_by_key(|found| (found.file, found.line));
    uses
}

/// The line of its name, or a file's first line that is not blank.
fn declaration(change: &Change, side: Side, place: Place) -> Option<Evidence> {
    let text = change.text_of(side, place.file);
    let first = || (1..=text.line_count()).find(|line| text.indent(*line).is_some());
    let line = change.snapshot(side).definition(place).map(|it| it.name_line).or_else(first)?;
    Some(change.quote_line(side, place.file, line))
}

fn quotes(change: &Change, own: Option<Evidence>, uses: &[Use]) -> Vec<Evidence> {
    let cited =
        uses.iter().take(MAX_QUOTES).map(|found| change.quote_line(Side::Head, found.file, found.line));
    own.into_iter().chain(cited).collect()
}

/// Such as "2 calls and 1 import in 2 files".
fn tally(uses: &[Use]) -> String {
    let kinds = EdgeKind::ALL.iter().filter_map(|kind| {
        let noun = match kind {
            EdgeKind::Import => "import",
            EdgeKind::Call => "call",
            EdgeKind::Inherit => "subtype",
            EdgeKind::Override => "override",
            EdgeKind::Reference => "reference",
        };
        let count = uses.iter().filter(|found| found.kind == *kind).count();
        (count > 0).then(|| counted(count, noun))
    });
    let files = uses.chunk_by(|left, right| left.file == right.file).count();
    format!("{} in {}", joined(kinds.collect()).unwrap_or_default(), counted(files, "file"))
}
