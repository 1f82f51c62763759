//! Follows edges backwards from changed code, a few hops at most.

use rustc_hash::{FxHashMap, FxHashSet};
use tracegate_domain::SymbolChange;
use tracegate_index::{Certainty, Edge, EdgeKind, Language, Place, Snapshot};

use super::indexed::IndexedChange;
use super::set::DiffSide;

/// A changed symbol or, without one, a changed file as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub file: usize,
    pub symbol: Option<usize>,
}

/// Code that leads to a subject.
#[derive(Clone, Copy)]
pub struct User {
    pub side: DiffSide,
    /// For code inside a test, the test.
    pub place: Place,
    /// Its surest and first edge towards the subject.
    pub edge: Edge,
    /// How many edges it has of that kind and certainty, to the same place.
    pub count: u32,
    pub hops: u32,
    /// The position of the user that it leads through.
    pub via: Option<usize>,
    pub is_test: bool,
}

impl IndexedChange<'_> {
    /// Each once, by its shortest way. Removed code is followed at the merge base.
    pub(super) fn users(&self, subjects: &[Subject], hops: u32, weakest: Certainty) -> Vec<User> {
        let mut users = Vec::new();
        for side in [DiffSide::Head, DiffSide::Base] {
            if let Some(snapshot) = self.snapshot(side) {
                let starts = subjects.iter().flat_map(|subject| self.starts(*subject, side, snapshot));
                walk(snapshot, side, starts.collect(), hops, weakest, &mut users);
            }
        }
        users
    }

    fn starts(&self, Subject { file, symbol }: Subject, side: DiffSide, snapshot: &Snapshot) -> Vec<Place> {
        let Some(symbol) = symbol.map(|at| &self.symbols(file)[at]) else {
            let indexed = self.indexed(side, file).filter(|_| side == self.side_of_file(file));
            return indexed.map(|(_, id)| Place::of_file(id)).into_iter().collect();
        };
        match symbol.place.filter(|_| symbol.spot.side == side) {
            Some(place) if symbol.change == SymbolChange::Modified => with_implementation(snapshot, place),
            Some(place) => snapshot.with_members(place).collect(),
            None => Vec::new(),
        }
    }

    pub(super) fn is_test(&self, Subject { file, symbol }: Subject) -> bool {
        let in_test = symbol
            .map(|at| &self.symbols(file)[at])
            .and_then(|symbol| Some(self.snapshot(symbol.spot.side)?.is_test_code(symbol.place?)));
        in_test.unwrap_or_else(|| tracegate_index::is_test_path(self.set.files[file].path()))
    }
}

/// Calls lead to the last of a run of overload signatures. In Java each overload is a method of its own.
fn with_implementation(snapshot: &Snapshot, place: Place) -> Vec<Place> {
    let identity = |place| snapshot.definition(place).map(|it| (&it.name, it.kind, it.parent, &it.owner));
    let is_java = Language::of_path(&snapshot.file(place.file).path) == Some(Language::Java);
    let onward = std::iter::successors(Some(place), |last| {
        Some(Place::of_definition(last.file, last.definition? + 1)).filter(|_| !is_java)
    });
    onward.take_while(|next| identity(*next) == identity(place)).collect()
}

fn walk(
    snapshot: &Snapshot,
    side: DiffSide,
    starts: Vec<Place>,
    hops: u32,
    weakest: Certainty,
    users: &mut Vec<User>,
) {
    let mut seen: FxHashSet<Place> = starts.iter().copied().collect();
    let mut frontier: Vec<_> = starts.into_iter().map(|place| (place, None)).collect();
    for hop in 1..=hops {
        let mut arrivals = Vec::new();
        for (target, via) in frontier.drain(..) {
            arrivals
                .extend(edges_to(snapshot, target, hop == 1, weakest).into_iter().map(|edge| (edge, via)));
        }
        arrivals.sort_by_cached_key(|(edge, _)| {
            (edge.status, edge.kind == EdgeKind::Import, edge.from.file, edge.line)
        });

        let mut found: FxHashMap<Place, usize> = FxHashMap::default();
        for (edge, via) in arrivals {
            let place =
                snapshot.outward(edge.from).find(|outer| snapshot.is_test(*outer)).unwrap_or(edge.from);
            if seen.insert(place) {
                let is_test = snapshot.is_test_code(place);
                if place.definition.is_some() && edge.kind != EdgeKind::Import && !snapshot.is_test(place) {
                    frontier.push((place, Some(users.len())));
                }
                found.insert(place, users.len());
                users.push(User { side, place, edge: *edge, count: 1, hops: hop, via, is_test });
            } else if let Some(user) = found.get(&place).map(|at| &mut users[*at]) {
                user.count +=
                    u32::from((user.edge.kind, user.edge.status, user.via) == (edge.kind, edge.status, via));
            }
        }
    }
}

/// For a file, the imports from it. An import of a symbol counts only in a file that does nothing else with it.
fn edges_to(snapshot: &Snapshot, target: Place, with_imports: bool, weakest: Certainty) -> Vec<&Edge> {
    let (graph, is_sure) = (snapshot.graph(), |edge: &&Edge| edge.status <= weakest);
    let is_import = |edge: &&Edge| edge.kind == EdgeKind::Import;
    if target.definition.is_none() {
        let imports = graph.edges_into(target.file).filter(is_sure).filter(is_import);
        return imports.filter(|edge| edge.from.file != target.file).collect();
    }
    let (imports, mut uses): (Vec<&Edge>, Vec<&Edge>) =
        graph.edges_to(target).filter(is_sure).partition(is_import);
    if with_imports {
        let using: FxHashSet<_> = uses.iter().map(|edge| edge.from.file).collect();
        uses.extend(imports.into_iter().filter(|edge| !using.contains(&edge.from.file)));
    }
    uses
}
