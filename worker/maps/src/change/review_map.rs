//! The Review Map: each changed symbol with its callers, tests, findings and evidence, a page at a time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;
use tracegate_domain::{Finding, counted};
use tracegate_index::Certainty;
use utoipa::IntoParams;

use super::NOT_PROOF;
use super::indexed::IndexedChange;
use super::neighbours::{Candidate, Neighbour, Nodes, holds};
use super::set::{DiffSide, Spot};
use super::tour::Tour;
use super::users::{Subject, User};
use crate::{Map, MapEdge, MapNode, NodeKind, Relation};

/// A page ends with the entry that takes it past this.
const NODES_PER_PAGE: usize = 48;
const NEIGHBOURS_AT_FIRST: usize = 8;
const NEIGHBOURS_WHEN_OPEN: usize = 40;

#[derive(Clone, Debug, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct ReviewMapQuery {
    /// How far to follow callers: 1 or 2.
    pub hops: u32,
    /// Follow inferred edges too.
    pub inferred: bool,
    /// Only this changed file.
    pub path: String,
    /// From the page before.
    pub cursor: usize,
    /// The ids of `more` nodes, to show what they stand for.
    pub open: Vec<String>,
}

impl Default for ReviewMapQuery {
    fn default() -> Self {
        Self { hops: 2, inferred: false, path: String::new(), cursor: 0, open: Vec::new() }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReviewMapError {
    #[error("The map follows 1 or 2 hops.")]
    Hops,
    #[error("This change does not touch {0}.")]
    Unchanged(String),
}

pub struct ReviewMap {
    pub entries: Vec<MapEntry>,
    /// On all pages together.
    pub total_entries: usize,
    pub next: Option<usize>,
    pub notes: Vec<String>,
    total_nodes: usize,
}

/// A changed symbol, or a file by itself, with what surrounds it.
pub struct MapEntry {
    pub file: MapNode,
    pub symbol: Option<MapNode>,
    pub neighbours: Vec<Neighbour>,
    /// Stands for the neighbours that are not shown.
    pub more: Option<MapNode>,
    /// What was not found, or cannot be known.
    pub note: Option<String>,
    /// The `more` node that was opened.
    opened: Option<String>,
}

/// A file outside the change has no subject, and is here for its findings.
struct Seat<'a> {
    path: &'a str,
    subject: Option<Subject>,
    findings: Vec<usize>,
}

impl ReviewMap {
    /// `link` gives the address of a spot.
    pub fn of(
        change: &IndexedChange<'_>,
        query: &ReviewMapQuery,
        link: &dyn Fn(&Spot) -> String,
    ) -> Result<Self, ReviewMapError> {
        if !(1..=2).contains(&query.hops) {
            return Err(ReviewMapError::Hops);
        }
        let seats = match change.set.position(&query.path) {
            _ if query.path.is_empty() => all_seats(change),
            Some(file) => seats_in(change, file),
            None => return Err(ReviewMapError::Unchanged(query.path.clone())),
        };
        let nodes = Nodes { change, link };
        let (mut entries, mut filled) = (Vec::new(), 0);
        for seat in seats.iter().skip(query.cursor) {
            let (entry, size) = entry(&nodes, seat, query);
            entries.push(entry);
            filled += size;
            if filled >= NODES_PER_PAGE {
                break;
            }
        }
        let mut notes = change.notes();
        if !query.inferred {
            notes.push(
                "Only confirmed edges are followed, so there may be more callers and tests.".to_owned(),
            );
        }
        let files: HashSet<_> = seats.iter().filter_map(|seat| Some(seat.subject?.file)).collect();
        let unread = files.into_iter().filter(|file| change.blind_spot(*file).is_some()).count();
        notes.extend((unread > 0).then(|| {
            format!(
                "The index knows nothing, or not all, of the relations of {}.",
                counted(unread, "changed file")
            )
        }));
        let folded = change.set.report.findings.iter().filter(|finding| finding.folded.is_some()).count();
        notes.extend(
            (folded > 0).then(|| format!("The map leaves out {}.", counted(folded, "folded finding"))),
        );
        let next = Some(query.cursor + entries.len()).filter(|next| *next < seats.len());
        Ok(Self {
            entries,
            total_entries: seats.len(),
            next,
            notes,
            total_nodes: count(&nodes, &seats, query),
        })
    }

    pub fn into_map(self) -> Map {
        let Self { entries, next, notes, total_nodes, .. } = self;
        let mut map = Map { total_nodes, notes, cursor: next.map(|next| next.to_string()), ..Map::default() };
        let (mut nodes, mut edges) = (HashSet::new(), HashSet::new());
        for MapEntry { file, symbol, neighbours, more, opened, .. } in entries {
            let subject = symbol.as_ref().unwrap_or(&file).id.clone();
            let mut drawn: Vec<_> = [file].into_iter().chain(symbol).collect();
            for neighbour in &neighbours {
                for link in std::iter::successors(Some(neighbour), |link| link.via.as_deref()) {
                    drawn.extend(link.file.iter().chain([&link.node]).cloned());
                    let edge = link.edge.clone();
                    if edge.from != edge.to && edges.insert((edge.from.clone(), edge.to.clone())) {
                        map.edges.push(edge);
                    }
                }
            }
            if let Some(more) = more {
                let (from, kind, count) = (more.id.clone(), Relation::Reference, more.children as u32);
                map.edges.push(MapEdge { from, to: subject, kind, status: Certainty::Confirmed, count });
                drawn.push(more);
            }
            map.nodes.extend(drawn.into_iter().filter(|node| nodes.insert(node.id.clone())));
            map.open.extend(opened);
        }
        map
    }
}

fn weakest(query: &ReviewMapQuery) -> Certainty {
    if query.inferred { Certainty::Inferred } else { Certainty::Confirmed }
}

/// The worst findings first, then the files with changed symbols, each in the order of the tour.
fn all_seats<'a>(change: &'a IndexedChange<'a>) -> Vec<Seat<'a>> {
    let set = change.set;
    let mut outside: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    let is_outside = |finding: &Finding| finding.folded.is_none() && !set.place_of(finding).in_diff;
    for (at, finding) in set.report.findings.iter().enumerate().filter(|(_, finding)| is_outside(finding)) {
        outside.entry(&finding.path).or_default().push(at);
    }
    let changed =
        Tour::of(change).files().iter().flat_map(|file| seats_in(change, *file)).collect::<Vec<_>>();
    let outside = outside.into_iter().map(|(path, findings)| Seat { path, subject: None, findings });
    let mut seats: Vec<_> = changed.into_iter().chain(outside).collect();
    seats.sort_by_cached_key(|seat| {
        let worst = seat.findings.iter().map(|at| set.report.findings[*at].severity).max();
        (Reverse(worst), seat.subject.is_none_or(|subject| subject.symbol.is_none()))
    });
    seats
}

/// A finding sits with the innermost changed symbol around it, or else with the file.
fn seats_in<'a>(change: &'a IndexedChange<'a>, file: usize) -> Vec<Seat<'a>> {
    let (path, symbols) = (change.set.files[file].path(), change.symbols(file));
    let seat = |symbol| Seat { path, subject: Some(Subject { file, symbol }), findings: Vec::new() };
    let (mut seats, mut whole): (Vec<_>, _) = ((0..symbols.len()).map(Some).map(seat).collect(), seat(None));
    for (citation, finding) in change.set.findings_in(path) {
        let around =
            symbols.iter().rposition(|symbol| holds(&symbol.spot, &citation.spot, finding.start_line));
        around.map_or(&mut whole, |at| &mut seats[at]).findings.push(citation.finding);
    }
    seats.extend((symbols.is_empty() || !whole.findings.is_empty()).then_some(whole));
    seats
}

/// Also gives the room that the entry takes when it is not opened, so that opening it moves nothing.
fn entry(nodes: &Nodes<'_>, seat: &Seat<'_>, query: &ReviewMapQuery) -> (MapEntry, usize) {
    let file = nodes.file(seat.path);
    let symbol = seat.subject.and_then(|subject| Some(nodes.symbol(subject.file, subject.symbol?)));
    let id = &symbol.as_ref().unwrap_or(&file).id;
    let users = nodes.change.users(seat.subject.as_slice(), query.hops, weakest(query));
    let candidates = candidates(nodes, seat, &users);

    let opened = query.open.iter().rev().find_map(|open| {
        let (start, subject) = open.strip_prefix("more:")?.split_once(':')?;
        Some((open, start.parse().ok().filter(|start| subject == id && *start < candidates.len())?))
    });
    let (start, room) = opened.map_or((0, NEIGHBOURS_AT_FIRST), |(_, start)| (start, NEIGHBOURS_WHEN_OPEN));
    let shown = start..candidates.len().min(start + room);
    let hidden = candidates.len() - shown.len();
    let more = (hidden > 0).then(|| {
        let next = if opened.is_some() { shown.end % candidates.len() } else { 0 };
        MapNode {
            detail: format!("{} to {} of {} are shown", shown.start + 1, shown.end, candidates.len()),
            children: hidden,
            ..MapNode::new(format!("more:{next}:{id}"), NodeKind::More, counted(hidden, "other"))
        }
    });
    let mut neighbours: Vec<_> =
        candidates[shown].iter().filter_map(|it| nodes.neighbour(id, &users, *it)).collect();
    neighbours.sort_by_key(|neighbour| (neighbour.group, neighbour.via.is_some()));

    let note = seat.subject.and_then(|subject| note(nodes.change, subject, &users, query.hops));
    let opened = opened.map(|(open, _)| open.clone());
    (
        MapEntry { file, symbol, neighbours, more, note, opened },
        1 + candidates.len().min(NEIGHBOURS_AT_FIRST + 1),
    )
}

/// Findings first. The other sorts take turns, so that a hundred callers do not hide the only test.
fn candidates(nodes: &Nodes<'_>, seat: &Seat<'_>, users: &[User]) -> Vec<Candidate> {
    let quotes = |&finding: &usize| {
        (0..nodes.change.set.report.findings[finding].evidence.len())
            .map(move |at| Candidate::Evidence(finding, at))
    };
    let evidence = seat.findings.iter().flat_map(quotes).map(|candidate| ((0, false), candidate));
    let users = users.iter().enumerate().map(|(at, user)| ((user.hops, user.is_test), Candidate::User(at)));
    let (mut others, mut turns): (Vec<_>, HashMap<_, u32>) =
        (evidence.chain(users).collect(), HashMap::new());
    others.sort_by_cached_key(|(sort, _)| {
        (*turns.entry(*sort).and_modify(|turn| *turn += 1).or_default(), *sort)
    });
    let findings = seat.findings.iter().map(|finding| Candidate::Finding(*finding));
    findings.chain(others.into_iter().map(|(_, candidate)| candidate)).collect()
}

fn note(change: &IndexedChange<'_>, subject: Subject, users: &[User], hops: u32) -> Option<String> {
    let is_removed =
        subject.symbol.is_some_and(|at| change.symbols(subject.file)[at].spot.side == DiffSide::Base);
    if is_removed && change.snapshot(DiffSide::Base).is_none() {
        return Some("The merge base has no index, so what used it is unknown.".to_owned());
    }
    let lacks = |is_test| !users.iter().any(|user| user.is_test == is_test);
    let lacking = match (lacks(false), lacks(true)) {
        _ if change.is_test(subject) => None,
        (true, true) => Some("caller or test".to_owned()),
        (true, false) => Some("caller outside the tests".to_owned()),
        (false, true) => Some(format!("test within {}", counted(hops as usize, "hop"))),
        (false, false) => None,
    };
    change.blind_spot(subject.file).or(lacking.map(|what| format!("No {what} was found. {NOT_PROOF}")))
}

/// The nodes of all pages, from one walk for all subjects together.
fn count(nodes: &Nodes<'_>, seats: &[Seat<'_>], query: &ReviewMapQuery) -> usize {
    let (change, findings) = (nodes.change, &nodes.change.set.report.findings);
    let subjects: Vec<_> = seats.iter().filter_map(|seat| seat.subject).collect();
    let users = change.users(&subjects, query.hops, weakest(query));
    let mut files: HashSet<&str> = seats.iter().map(|seat| seat.path).collect();
    let mut symbols = HashSet::new();
    for identity in subjects.iter().copied().map(Ok).chain(users.iter().map(|user| nodes.identity(user))) {
        let (file, is_symbol) = match identity {
            Ok(subject) => (Some(change.set.files[subject.file].path()), subject.symbol.is_some()),
            Err((_, place)) if place.definition.is_some() => (None, true),
            Err((side, place)) => {
                (change.snapshot(side).map(|index| index.file(place.file).path.as_str()), false)
            }
        };
        files.extend(file);
        symbols.extend(is_symbol.then_some(identity));
    }
    let cited = seats.iter().flat_map(|seat| &seat.findings).map(|at| 1 + findings[*at].evidence.len());
    files.len() + symbols.len() + cited.sum::<usize>()
}
