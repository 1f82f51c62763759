//! The tree as far as it is expanded. An edge runs between the nodes that its ends are shown as.

use std::collections::{HashMap, HashSet};

use tracegate_index::{FileId, Place};

use super::atlas::Link;
use super::outline::Item;
use super::{Scope, Tally};
use crate::{Map, MapNode, NodeKind, id};

/// A node shows this many of its children at a time.
const PAGE: usize = 36;
/// Once a map has this many nodes, only the way to the selected one is expanded.
const MAX_NODES: usize = 600;
/// A first map expands the largest directories while it has fewer nodes than this.
const SPARSE: usize = 14;

pub(super) fn map(scope: &Scope<'_>) -> Map {
    let query = scope.query;
    let target = query.select.as_deref().and_then(|wanted| {
        let directory = id::directory(wanted).map(|path| Item::Directory(path, &[]));
        directory.or_else(|| id::place(scope.snapshot, wanted).map(Item::Place))
    });
    let mut tree = Tree {
        scope,
        target,
        pages: query.open.iter().filter_map(|open| id::page(open)).collect(),
        map: Map { total_nodes: scope.total(), ..Map::default() },
        shown: Vec::new(),
        file_owners: vec![0; scope.is_kept.len()],
        symbol_owners: HashMap::new(),
    };
    tree.add(scope.root(), None);
    tree.expand_as_asked();
    if query.open.is_empty() && target.is_none() {
        tree.expand_largest();
    }
    tree.finish()
}

struct Tree<'a> {
    scope: &'a Scope<'a>,
    target: Option<Item<'a>>,
    /// Where each parent's page starts. Of two for one parent, the later counts.
    pages: HashMap<&'a str, usize>,
    map: Map,
    /// Beside each of the map's nodes, its item and its parent.
    shown: Vec<(Option<Item<'a>>, Option<u32>)>,
    /// The node that each file is shown as.
    file_owners: Vec<u32>,
    /// The same for the definitions of expanded files. One that is absent is shown as its parent is.
    symbol_owners: HashMap<Place, u32>,
}

impl<'a> Tree<'a> {
    fn expand_as_asked(&mut self) {
        let open: HashSet<&str> = self.scope.query.open.iter().map(String::as_str).collect();
        let (mut at, mut is_full) = (0, false);
        while let Some((item, _)) = self.shown.get(at).copied() {
            let node = &self.map.nodes[at];
            let is_target = self.scope.query.select.as_ref() == Some(&node.id);
            let is_asked = at == 0 || open.contains(node.id.as_str());
            if is_target {
                self.map.selected = Some(node.id.clone());
            }
            if let Some(item) = item.filter(|_| node.children > 0) {
                if self.leads_to_target(item) && !is_target || is_asked && self.shown.len() < MAX_NODES {
                    self.expand(at, item);
                } else {
                    is_full |= is_asked;
                }
            }
            at += 1;
        }
        if is_full {
            let note = format!(
                "A map holds about {MAX_NODES} nodes, so some stay collapsed. Collapse others first."
            );
            self.map.notes.push(note);
        }
    }

    fn expand_largest(&mut self) {
        while self.shown.len() < SPARSE {
            let closed =
                self.shown.iter().zip(&self.map.nodes).enumerate().filter_map(|(at, (shown, node))| {
                    let item @ Item::Directory(_, files) = shown.0? else { return None };
                    let code =
                        files.iter().filter(|file| !self.scope.atlas.files[file.0 as usize].is_test).count();
                    (code > 0 && node.children > 0 && !self.map.open.contains(&node.id))
                        .then_some((code, at, item))
                });
            let Some((_, at, item)) = closed.max_by_key(|(code, ..)| *code) else { break };
            self.expand(at, item);
        }
    }

    fn leads_to_target(&self, item: Item<'_>) -> bool {
        self.target.is_some_and(|target| self.scope.holds(item, target))
    }

    fn expand(&mut self, at: usize, item: Item<'a>) {
        let (parent, children) = (self.map.nodes[at].id.clone(), self.scope.children(item));
        let wanted = children.iter().position(|child| self.leads_to_target(*child));
        let wanted = wanted.or_else(|| self.pages.get(parent.as_str()).copied()).unwrap_or(0);
        let start = wanted.min(children.len() - 1) / PAGE * PAGE;
        let end = children.len().min(start + PAGE);

        self.map.open.push(parent.clone());
        if start > 0 {
            self.map.open.push(id::of_page(&parent, start));
            self.add_page(id::of_page(&parent, start - PAGE), "before", &children[..start], at);
        }
        for child in &children[start..end] {
            self.add(*child, Some(at));
        }
        if end < children.len() {
            self.add_page(id::of_page(&parent, end), "more", &children[end..], at);
        }
    }

    fn add(&mut self, item: Item<'a>, parent: Option<usize>) {
        let around = parent.and_then(|parent| self.map.nodes[parent].path.as_deref());
        let node = self.scope.node(item, around.unwrap_or_default());
        self.push(node, Some(item), parent, &[item]);
    }

    fn add_page(&mut self, id: String, word: &str, items: &[Item<'a>], parent: usize) {
        let around = self.map.nodes[parent].path.as_deref().unwrap_or_default();
        let detail = format!("from {}", self.scope.node(items[0], around).label);
        let node = MapNode::new(id, NodeKind::More, format!("{} {word}", items.len()));
        self.push(MapNode { detail, children: items.len(), ..node }, None, Some(parent), items);
    }

    fn push(&mut self, node: MapNode, item: Option<Item<'a>>, parent: Option<usize>, owned: &[Item<'a>]) {
        let at = self.shown.len() as u32;
        for item in owned {
            match item {
                Item::Directory(_, files) => {
                    files.iter().for_each(|file| self.file_owners[file.0 as usize] = at)
                }
                Item::Place(Place { file, definition: None }) => self.file_owners[file.0 as usize] = at,
                Item::Place(place) => drop(self.symbol_owners.insert(*place, at)),
            }
        }
        self.shown.push((item, parent.map(|parent| parent as u32)));
        self.map
            .nodes
            .push(MapNode { parent: parent.map(|parent| self.map.nodes[parent].id.clone()), ..node });
    }

    fn owner(&self, place: Place) -> u32 {
        let symbols = self.scope.snapshot.outward(place).take_while(|outer| outer.definition.is_some());
        let owner = symbols.filter_map(|outer| self.symbol_owners.get(&outer)).next();
        owner.copied().unwrap_or(self.file_owners[place.file.0 as usize])
    }

    /// The atlas has the edges between collapsed files. Only an expanded file's own edges are read one by one.
    fn tally(&self) -> Tally {
        let Scope { atlas, snapshot, is_kept, query, .. } = self.scope;
        let mut is_expanded = vec![false; is_kept.len()];
        self.symbol_owners.keys().for_each(|place| is_expanded[place.file.0 as usize] = true);
        let is_expanded = |file: FileId| is_expanded[file.0 as usize];

        let mut tally = Tally::default();
        let mut add = |link: &Link| {
            let ends_are_kept = is_kept[link.from.file.0 as usize] && is_kept[link.to.file.0 as usize];
            if ends_are_kept && self.scope.draws(link) && !(query.hide_tests && link.in_test) {
                tally.add(self.owner(link.from), self.owner(link.to), link);
            }
        };
        for &file in &self.scope.files {
            if is_expanded(file) {
                let received = snapshot.graph().edges_into(file).filter(|edge| !is_expanded(edge.from.file));
                let edges = snapshot.graph().edges_in(file).iter().chain(received);
                edges
                    .filter_map(|edge| Link::of_edge(snapshot, &atlas.files, edge))
                    .for_each(|link| add(&link));
            } else {
                atlas.sent_by(file).iter().filter(|link| !is_expanded(link.to.file)).for_each(&mut add);
            }
        }
        tally
    }

    fn finish(mut self) -> Map {
        let is_inside = |inner: u32, outer: u32| {
            std::iter::successors(Some(inner), |at| self.shown[*at as usize].1).any(|at| at == outer)
        };
        // A line between a box and what is drawn in it cannot be drawn.
        self.map.edges =
            self.tally().into_edges(&self.map.nodes, |from, to| !is_inside(from, to) && !is_inside(to, from));
        if self.scope.files.is_empty() {
            self.map.notes.push("No indexed source file passes these filters.".into());
        } else if self.scope.query.select.is_some() && self.map.selected.is_none() {
            self.map
                .notes
                .push("The node that you asked for is filtered out, or is not in this commit.".into());
        }
        self.map
    }
}
