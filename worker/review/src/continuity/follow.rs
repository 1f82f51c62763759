//! Finds the code of an earlier finding at this head, wherever it has moved.

use tracegate_domain::{Evidence, Finding, LedgerEntry};

use crate::anchor::{self, Anchor};
use crate::view::{Side, View};

pub struct Followed {
    /// With the paths, lines and commits of this run.
    pub finding: Finding,
    /// Whether its supporting quotes were all found too.
    pub is_intact: bool,
}

pub fn follow(view: &View, files: &[LedgerEntry], old: &Finding) -> Option<Followed> {
    let (own, support) = old.evidence.split_first()?;
    let side = if old.quotes_removed_code { Side::Base } else { Side::Head };
    let anchor = find(view, files, own, side, &old.symbol)?;
    let mut evidence = vec![anchor.evidence.clone()];
    evidence.extend(support.iter().filter_map(|cited| {
        let side = if cited.commit == own.commit { side } else { side.other() };
        nearest(anchor::occurrences(view, &cited.path, side, &cited.quote), cited).map(|found| found.evidence)
    }));
    Some(Followed {
        is_intact: evidence.len() == old.evidence.len(),
        finding: Finding {
            symbol: view.symbol_around(&anchor.evidence),
            start_line: *anchor.lines.start(),
            end_line: *anchor.lines.end(),
            path: anchor.path,
            evidence,
            carried_over: true,
            steps: Vec::new(),
            ..old.clone()
        },
    })
}

/// While its definition is still there, the same lines in another one are other code.
fn find(
    view: &View,
    files: &[LedgerEntry],
    own: &Evidence,
    side: Side,
    symbol: &Option<String>,
) -> Option<Anchor> {
    let is_at_home = |anchor: &Anchor| view.symbol_around(&anchor.evidence) == *symbol;
    let (home, strays): (Vec<_>, Vec<_>) =
        anchor::occurrences(view, &own.path, side, &own.quote).into_iter().partition(is_at_home);
    let is_home_there = view.find(side, &own.path).is_ok_and(|file| {
        let (Some(symbol), Some(facts)) = (symbol, view.facts(side, &file.path)) else { return true };
        facts.definitions.iter().any(|it| symbol.ends_with(&it.name) && facts.qualified_name(it) == *symbol)
    });
    if is_home_there {
        return nearest(home, own);
    }
    // Its definition was renamed, or went to another file.
    only(strays.into_iter()).or_else(|| {
        let edited = files.iter().filter(|file| !file.carried_over);
        let found = edited.flat_map(|file| anchor::occurrences(view, &file.path, side, &own.quote));
        only(found.filter(is_at_home))
    })
}

fn nearest(anchors: Vec<Anchor>, old: &Evidence) -> Option<Anchor> {
    anchors.into_iter().min_by_key(|anchor| anchor.evidence.start_line.abs_diff(old.start_line))
}

fn only(mut anchors: impl Iterator<Item = Anchor>) -> Option<Anchor> {
    anchors.next().filter(|_| anchors.next().is_none())
}
