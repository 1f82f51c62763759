//! The nodes around one subject of the Review Map.

use tracegate_domain::{ChangeKind, Severity, SymbolChange, keywords};
use tracegate_index::{Certainty, EdgeKind, Place};

use super::indexed::IndexedChange;
use super::set::{DiffSide, Spot};
use super::users::{Subject, User};
use crate::{MapEdge, MapNode, NodeKind, Relation};

keywords! {
    pub enum Group { Finding, Evidence, Caller, Test }
}

/// A node that leads to a subject, or belongs to one of its findings.
#[derive(Clone, Debug)]
pub struct Neighbour {
    pub group: Group,
    pub node: MapNode,
    /// The changed file that it is drawn in.
    pub file: Option<MapNode>,
    pub edge: MapEdge,
    /// The node between it and the subject.
    pub via: Option<Box<Neighbour>>,
}

/// Stands for a neighbour until a page shows it.
#[derive(Clone, Copy)]
pub(super) enum Candidate {
    Finding(usize),
    /// Of a finding, by its position there.
    Evidence(usize, usize),
    User(usize),
}

pub(super) struct Nodes<'a> {
    pub change: &'a IndexedChange<'a>,
    pub link: &'a dyn Fn(&Spot) -> String,
}

impl Nodes<'_> {
    pub fn file(&self, path: &str) -> MapNode {
        let set = self.change.set;
        MapNode {
            change: set.position(path).map(|file| set.files[file].kind),
            severity: set.worst_in(path),
            link: Some((self.link)(&set.spot(DiffSide::Head, path, None))),
            ..MapNode::of_file(path)
        }
    }

    pub fn symbol(&self, file: usize, at: usize) -> MapNode {
        let symbol = &self.change.symbols(file)[at];
        let Spot { path, side, lines, .. } = &symbol.spot;
        let unindexed = || MapNode {
            name: Some(symbol.name.clone()),
            line: lines.map(|[first, _]| first),
            ..MapNode::new(format!("change{at}:{path}#{}", symbol.name), NodeKind::Symbol, &symbol.name)
        };
        let indexed = self.change.snapshot(*side).zip(symbol.place);
        let node = indexed.map_or_else(unindexed, |(snapshot, place)| MapNode::of_place(snapshot, place));
        let (id, change) = match symbol.change {
            SymbolChange::Added => (node.id, ChangeKind::Added),
            SymbolChange::Modified => (node.id, ChangeKind::Modified),
            // An overload that stays may have taken its id.
            SymbolChange::Removed => (format!("removed-{}", node.id), ChangeKind::Deleted),
        };
        MapNode {
            id,
            detail: symbol.kind.clone(),
            parent: Some(crate::id::of_file(path)),
            path: Some(path.clone()),
            change: Some(change),
            severity: self.worst_at(&symbol.spot),
            link: Some((self.link)(&symbol.spot)),
            ..node
        }
    }

    /// `subject` is the id of the node that `users` lead to.
    pub fn neighbour(&self, subject: &str, users: &[User], candidate: Candidate) -> Option<Neighbour> {
        let set = self.change.set;
        let cites = |from: &str, to: &str| MapEdge {
            from: from.to_owned(),
            to: to.to_owned(),
            kind: Relation::Cites,
            status: Certainty::Confirmed,
            count: 1,
        };
        match candidate {
            Candidate::Finding(at) => {
                let finding = &set.report.findings[at];
                let node = MapNode::new(format!("finding:{at}"), NodeKind::Finding, &finding.title);
                let node = MapNode {
                    detail: finding.rule.clone(),
                    severity: Some(finding.severity),
                    ..self.at_spot(node, &set.place_of(finding))
                };
                Some(Neighbour {
                    group: Group::Finding,
                    edge: cites(&node.id, subject),
                    node,
                    file: None,
                    via: None,
                })
            }
            Candidate::Evidence(finding, at) => {
                let via = self.neighbour(subject, users, Candidate::Finding(finding))?;
                let evidence = &set.report.findings[finding].evidence[at];
                let label = format!("{}:{}", MapNode::of_file(&evidence.path).label, evidence.start_line);
                let node = MapNode::new(format!("evidence:{finding}:{at}"), NodeKind::Evidence, label);
                let detail =
                    evidence.quote.trim().lines().next().unwrap_or_default().chars().take(120).collect();
                let node = MapNode { detail, ..self.at_spot(node, &set.spot_of(evidence)) };
                let edge = cites(&via.node.id, &node.id);
                Some(Neighbour { group: Group::Evidence, node, file: None, edge, via: Some(via.into()) })
            }
            Candidate::User(at) => {
                let user = &users[at];
                let via = user.via.and_then(|via| self.neighbour(subject, users, Candidate::User(via)));
                let (node, file) = self.user(user)?;
                let runs = user.is_test && matches!(user.edge.kind, EdgeKind::Call | EdgeKind::Reference);
                let edge = MapEdge {
                    from: node.id.clone(),
                    to: via.as_ref().map_or(subject, |via| &via.node.id).to_owned(),
                    kind: if runs { Relation::Tests } else { user.edge.kind.into() },
                    status: user.edge.status,
                    count: user.count,
                };
                let group = if user.is_test { Group::Test } else { Group::Caller };
                Some(Neighbour { group, node, file, edge, via: via.map(Box::new) })
            }
        }
    }

    /// What a user is on the map: changed code, or else a place in a snapshot.
    pub fn identity(&self, user: &User) -> Result<Subject, (DiffSide, Place)> {
        let (side, place) = self.change.at_head(user.side, user.place);
        match self.change.changed_at(side, place) {
            Some((file, symbol)) if symbol.is_some() || place.definition.is_none() => {
                Ok(Subject { file, symbol })
            }
            _ => Err((side, place)),
        }
    }

    fn user(&self, user: &User) -> Option<(MapNode, Option<MapNode>)> {
        let set = self.change.set;
        let (side, place) = match self.identity(user) {
            Ok(Subject { file, symbol }) => {
                let file_node = self.file(set.files[file].path());
                return Some(match symbol {
                    Some(at) => (self.symbol(file, at), Some(file_node)),
                    None => (file_node, None),
                });
            }
            Err(unchanged) => unchanged,
        };
        let snapshot = self.change.snapshot(side)?;
        let lines = snapshot.definition(place).map(|found| [found.start_line, found.end_line]);
        let severity = self.worst_at(&set.spot(side, &snapshot.file(place.file).path, lines));
        let path = &self.change.snapshot(user.side)?.file(user.place.file).path;
        let node = MapNode { severity, ..MapNode::of_place(snapshot, place) };
        Some((self.at_spot(node, &set.spot(user.side, path, Some([user.edge.line; 2]))), None))
    }

    fn at_spot(&self, node: MapNode, spot: &Spot) -> MapNode {
        let line = spot.lines.map(|[first, _]| first);
        MapNode { path: Some(spot.path.clone()), line, link: Some((self.link)(spot)), ..node }
    }

    fn worst_at(&self, spot: &Spot) -> Option<Severity> {
        let within = self
            .change
            .set
            .findings_in(&spot.path)
            .filter(|(cited, it)| holds(spot, &cited.spot, it.start_line));
        within.map(|(_, finding)| finding.severity).max()
    }
}

/// Whether a finding stands within `outer`. One that quotes removed lines also has a line at the head.
pub(super) fn holds(outer: &Spot, finding: &Spot, line_at_head: u32) -> bool {
    let line = match (outer.side, finding.side) {
        (DiffSide::Head, DiffSide::Base) => Some(line_at_head),
        (DiffSide::Base, DiffSide::Head) => None,
        _ => finding.lines.map(|[first, _]| first),
    };
    outer.lines.is_none_or(|[first, last]| line.is_some_and(|line| (first..=last).contains(&line)))
}
