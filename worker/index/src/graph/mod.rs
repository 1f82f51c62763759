//! The edges of one commit, to be followed in both directions.

mod edge;
mod reach;

use std::ops::Range;
use std::sync::OnceLock;

pub use edge::{Certainty, Edge, EdgeKind, FileId, Misfit, Place, Target};
pub use reach::{Reach, is_test_path};

#[derive(Debug, Default)]
pub struct Graph {
    /// By file, then by line.
    edges: Vec<Edge>,
    /// Each target with an edge's position, sorted. Made for the first lookup.
    by_target: OnceLock<Vec<(Place, u32)>>,
}

impl Graph {
    pub(crate) fn new(edges: Vec<Edge>) -> Self {
        Self { edges, by_target: OnceLock::new() }
    }

    /// In the order of files and lines.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// All that start in the file, in the order of lines.
    pub fn edges_in(&self, file: FileId) -> &[Edge] {
        &self.edges[equal_range(&self.edges, file, |edge| edge.from.file)]
    }

    /// Those of the definition's own code, and not of the definitions inside it.
    pub fn edges_from(&self, place: Place) -> impl Iterator<Item = &Edge> {
        self.edges_in(place.file).iter().filter(move |edge| edge.from == place)
    }

    /// In the order of files and lines.
    pub fn edges_to(&self, place: Place) -> impl Iterator<Item = &Edge> {
        self.at(equal_range(self.by_target(), place, |(target, _)| *target))
    }

    /// Those that end at the file or at a definition in it, the file's own among them.
    pub fn edges_into(&self, file: FileId) -> impl Iterator<Item = &Edge> {
        self.at(equal_range(self.by_target(), file, |(target, _)| target.file))
    }

    fn at(&self, range: Range<usize>) -> impl Iterator<Item = &Edge> {
        self.by_target()[range].iter().map(|(_, position)| &self.edges[*position as usize])
    }

    fn by_target(&self) -> &[(Place, u32)] {
        self.by_target.get_or_init(|| {
            let targets = (0..).zip(&self.edges).filter_map(|(at, edge)| Some((edge.target()?, at)));
            let mut targets: Vec<_> = targets.collect();
            targets.sort_unstable();
            targets
        })
    }
}

fn equal_range<T, K: Ord>(sorted: &[T], wanted: K, key: impl Fn(&T) -> K) -> Range<usize> {
    let start = sorted.partition_point(|item| key(item) < wanted);
    // Most ranges are short, and each step of a second search over it all would miss the cache.
    let mut reach = 8;
    while sorted.get(start + reach).is_some_and(|item| key(item) == wanted) {
        reach *= 8;
    }
    start..start + sorted[start..sorted.len().min(start + reach)].partition_point(|item| key(item) == wanted)
}
