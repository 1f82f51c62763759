//! One node with what uses it and what it uses. Neighbours are of its own sort: symbols, files or directories.

use std::cmp::Reverse;
use std::collections::HashMap;

use tracegate_index::{EdgeKind, FileId, Place};

use super::atlas::Link;
use super::outline::directory_node;
use super::{MapError, Scope, Tally, directory_of, is_under};
use crate::{Map, MapNode, id};

const PAGE: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Users,
    Used,
}

/// A neighbour's symbol or file. For a directory, its first file.
type Unit = Place;

struct Neighbour {
    hops: u8,
    weight: u32,
    /// The neighbour through which it was reached.
    via: Unit,
    way: Way,
}

struct Surroundings<'a> {
    scope: &'a Scope<'a>,
    focus: Unit,
    /// By file, where neighbours are directories.
    directories: Option<Vec<Unit>>,
    /// The files of each directory.
    files: HashMap<Unit, Vec<Place>>,
}

pub(super) fn map(scope: &Scope<'_>, focus: &str) -> Result<Map, MapError> {
    let hops =
        Some(scope.query.hops.unwrap_or(1)).filter(|hops| matches!(hops, 1 | 2)).ok_or(MapError::Hops)?;
    let start =
        scope.query.cursor.as_deref().map_or(Ok(0), str::parse::<usize>).map_err(|_| MapError::Cursor)?;
    let around = Surroundings::new(scope, focus).ok_or_else(|| MapError::NoSuchNode(focus.to_owned()))?;

    let neighbours = around.neighbours(hops);
    let mut units = vec![around.focus];
    for (unit, neighbour) in neighbours.iter().skip(start).take(PAGE) {
        // A second hop means nothing without its first, so that is shown again.
        for unit in [neighbour.via, *unit] {
            if !units.contains(&unit) {
                units.push(unit);
            }
        }
    }
    let nodes: Vec<_> = units.iter().map(|unit| around.node(*unit, focus)).collect();
    let positions: HashMap<Unit, u32> = units.iter().copied().zip(0..).collect();
    let mut tally = Tally::default();
    for (&unit, from) in units.iter().zip(0..) {
        around.follow(unit, Way::Used, |other, link| {
            positions.get(&other).into_iter().for_each(|to| tally.add(from, *to, link));
        });
    }
    let none = "No edge was found. That is incomplete context, not proof that nothing uses it.";
    let imports = "Imports are left out; choose that relation to see them.";
    let notes = [(neighbours.is_empty(), none), (around.omits_imports(), imports)];
    Ok(Map {
        edges: tally.into_edges(&nodes, |_, _| true),
        selected: Some(nodes[0].id.clone()),
        nodes,
        total_nodes: neighbours.len() + 1,
        cursor: start.checked_add(PAGE).filter(|next| *next < neighbours.len()).map(|next| next.to_string()),
        open: Vec::new(),
        notes: notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_string()).collect(),
    })
}

impl<'a> Surroundings<'a> {
    fn new(scope: &'a Scope<'a>, focus: &str) -> Option<Self> {
        let mut files: HashMap<Unit, Vec<Place>> = HashMap::new();
        let Some(directory) = id::directory(focus) else {
            return Some(Self { scope, focus: id::place(scope.snapshot, focus)?, directories: None, files });
        };
        let mut firsts = HashMap::new();
        let units = (0..).zip(scope.snapshot.files()).map(|(at, file)| {
            let place = Place::of_file(FileId(at));
            let own = if is_under(&file.path, directory) { directory } else { directory_of(&file.path) };
            let unit = *firsts.entry(own).or_insert(place);
            files.entry(unit).or_default().push(place);
            unit
        });
        let directories = Some(units.collect());
        Some(Self { scope, focus: *firsts.get(directory)?, directories, files })
    }

    /// From each hop and way in turn, so that a busy node's first page shows them all. Within each, code comes
    /// before tests, and the most closely tied first.
    fn neighbours(&self, hops: u8) -> Vec<(Unit, Neighbour)> {
        let mut found: HashMap<Unit, Neighbour> = HashMap::new();
        let mut frontier = vec![(self.focus, Way::Users), (self.focus, Way::Used)];
        for hop in 1..=hops {
            let mut next = Vec::new();
            for (via, way) in frontier {
                self.follow(via, way, |unit, link| {
                    let neighbour = found.entry(unit).or_insert(Neighbour { hops: hop, weight: 0, via, way });
                    if neighbour.hops == hop {
                        next.extend((neighbour.weight == 0 || neighbour.way != way).then_some((unit, way)));
                        neighbour.weight += link.count;
                        neighbour.way = way;
                    }
                });
            }
            frontier = next;
        }
        found.remove(&self.focus);
        let mut found: Vec<_> = found.into_iter().collect();
        let is_test = |unit: &Unit| self.scope.atlas.files[unit.file.0 as usize].is_test;
        found.sort_unstable_by_key(|(unit, it)| (it.hops, is_test(unit), Reverse(it.weight), *unit));
        let mut seen: HashMap<(u8, bool), usize> = HashMap::new();
        let turns = found.into_iter().map(|(unit, neighbour)| {
            let turn = seen.entry((neighbour.hops, neighbour.way == Way::Users)).or_default();
            *turn += 1;
            (*turn, (unit, neighbour))
        });
        let mut turns: Vec<_> = turns.collect();
        turns.sort_by_key(|(turn, _)| *turn);
        turns.into_iter().map(|(_, found)| found).collect()
    }

    /// Visits the other end of each edge that the query wants.
    fn follow(&self, unit: Unit, way: Way, mut visit: impl FnMut(Unit, &Link)) {
        let Scope { atlas, snapshot, query, .. } = self.scope;
        let mut consider = |link: &Link| {
            let far = if way == Way::Users { link.from } else { link.to };
            let other = self.unit_of(far);
            let is_hidden =
                link.in_test && query.hide_tests || link.kind == EdgeKind::Import && self.omits_imports();
            let is_kept = other == self.focus || self.scope.is_kept[far.file.0 as usize];
            if other != unit && is_kept && !is_hidden && self.scope.draws(link) {
                visit(other, link);
            }
        };
        if self.focus.definition.is_none() {
            for file in self.files.get(&unit).map_or(&[unit][..], Vec::as_slice) {
                let links =
                    if way == Way::Users { atlas.received_by(file.file) } else { atlas.sent_by(file.file) };
                links.iter().for_each(&mut consider);
            }
            return;
        }
        let consider = |edge| Link::of_edge(snapshot, &atlas.files, edge).iter().for_each(&mut consider);
        let graph = snapshot.graph();
        match way {
            Way::Used => graph
                .edges_in(unit.file)
                .iter()
                .filter(|edge| self.unit_of(edge.from) == unit)
                .for_each(consider),
            Way::Users if unit == self.focus => {
                snapshot.with_members(unit).flat_map(|member| graph.edges_to(member)).for_each(consider)
            }
            Way::Users => graph.edges_to(unit).for_each(consider),
        }
    }

    /// Each file that calls a symbol also imports it, which would double its neighbours.
    fn omits_imports(&self) -> bool {
        self.focus.definition.is_some() && self.scope.query.relation.is_none()
    }

    /// The focus stands for all that is inside it.
    fn unit_of(&self, place: Place) -> Unit {
        match &self.directories {
            Some(units) => units[place.file.0 as usize],
            None if place.file != self.focus.file => place,
            None => self.scope.snapshot.outward(place).find(|outer| *outer == self.focus).unwrap_or(place),
        }
    }

    fn node(&self, unit: Unit, focus: &str) -> MapNode {
        let Some(files) = self.files.get(&unit) else { return MapNode::of_place(self.scope.snapshot, unit) };
        let own = id::directory(focus).filter(|_| unit == self.focus);
        directory_node(own.unwrap_or(directory_of(self.scope.path(unit.file))), "", files.len())
    }
}
