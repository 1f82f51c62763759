//! Which tests reach which symbols.

use std::collections::{HashSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Certainty, DefinitionKind, Edge, EdgeKind, FileId, Place, Snapshot};

/// Test code from which edges lead to a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    pub test: Place,
    pub hops: u32,
    /// That of the least sure edge on the way.
    pub status: Certainty,
}

impl Snapshot {
    /// The surest and nearest first. For a type, the tests that reach any of its members count too.
    ///
    /// A call of a method may run one that overrides it, which counts as inferred.
    pub fn tests_reaching(&self, place: Place, weakest: Certainty) -> Vec<Reach> {
        let mut found: FxHashMap<Place, Reach> = FxHashMap::default();
        for status in [Certainty::Confirmed, Certainty::Inferred].into_iter().filter(|it| *it <= weakest) {
            for (test, hops) in self.walk_back(place, status) {
                found.entry(test).or_insert(Reach { test, hops, status });
            }
        }
        let mut found: Vec<_> = found.into_values().collect();
        found.sort_unstable_by_key(|reach| (reach.status, reach.hops, reach.test));
        found
    }

    fn walk_back(&self, start: Place, weakest: Certainty) -> Vec<(Place, u32)> {
        let graph = self.graph();
        let mut seen: FxHashSet<Place> = self.with_members(start).collect();
        let mut queue: VecDeque<_> = self.with_members(start).map(|place| (place, 0)).collect();
        let mut tests = Vec::new();
        while let Some((place, hops)) = queue.pop_front() {
            let users = graph.edges_to(place).filter(|edge| runs(edge, weakest)).map(|edge| edge.from);
            let overridden = (weakest > Certainty::Confirmed).then(|| self.overridden_by(place));
            for next in users.chain(overridden.into_iter().flatten()).filter(|next| seen.insert(*next)) {
                match self.test_around(next) {
                    Some(test) => tests.push((test, hops + 1)),
                    None => queue.push_back((next, hops + 1)),
                }
            }
        }
        tests
    }

    /// Every place that test code reaches, by confirmed or inferred edges, and the definitions around those.
    pub fn reached_by_tests(&self) -> HashSet<Place> {
        let mut onward: FxHashMap<Place, Vec<Place>> = FxHashMap::default();
        for edge in self.graph().edges() {
            match edge.target() {
                Some(target) if edge.kind == EdgeKind::Override => {
                    onward.entry(target).or_default().push(edge.from)
                }
                Some(target) if runs(edge, Certainty::Inferred) => {
                    onward.entry(edge.from).or_default().push(target)
                }
                _ => {}
            }
        }
        let mut pending: Vec<Place> =
            onward.keys().copied().filter(|place| self.is_test_code(*place)).collect();
        let mut reached: FxHashSet<Place> = pending.iter().copied().collect();
        while let Some(place) = pending.pop() {
            pending.extend(onward.get(&place).into_iter().flatten().filter(|next| reached.insert(**next)));
        }
        reached.iter().flat_map(|place| self.outward(*place)).collect()
    }

    /// Whether it is a test, stands in one, or stands in a file of tests.
    pub fn is_test_code(&self, place: Place) -> bool {
        let is_for_tests = |outer: Place| {
            self.is_test(outer)
                || self.definition(outer).is_some_and(|it| it.is_test && it.kind == DefinitionKind::Module)
        };
        self.is_test_file(place.file) || self.outward(place).any(is_for_tests)
    }

    pub fn is_test_file(&self, file: FileId) -> bool {
        is_test_path(&self.file(file).path)
    }

    /// Whether a test runner would run it by itself.
    pub fn is_test(&self, place: Place) -> bool {
        self.definition(place).is_some_and(|definition| {
            let is_marked = definition.is_test && definition.kind != DefinitionKind::Module;
            definition.kind == DefinitionKind::Test || is_marked && self.may_hold_tests(place.file)
        })
    }

    /// Python and Go know a test by its name only in a file of tests.
    fn may_hold_tests(&self, file: FileId) -> bool {
        use crate::Language::{Go, Python};
        !matches!(crate::Language::of_path(&self.file(file).path), Some(Go | Python))
            || self.is_test_file(file)
    }

    fn test_around(&self, place: Place) -> Option<Place> {
        self.outward(place).find(|outer| self.is_test(*outer))
    }

    fn overridden_by(&self, method: Place) -> impl Iterator<Item = Place> {
        let edges =
            self.definition(method).filter(|found| found.kind == DefinitionKind::Method).map(|found| {
                let all = self.graph().edges_in(method.file);
                all[all.partition_point(|edge| edge.line < found.name_line)..]
                    .iter()
                    .take_while(|edge| edge.line == found.name_line)
            });
        let is_override = move |edge: &&Edge| edge.kind == EdgeKind::Override && edge.from == method;
        edges.into_iter().flatten().filter(is_override).filter_map(Edge::target)
    }
}

fn runs(edge: &Edge, weakest: Certainty) -> bool {
    matches!(edge.kind, EdgeKind::Call | EdgeKind::Reference) && edge.status <= weakest
}

/// By the conventions of the six languages and their test runners.
pub fn is_test_path(path: &str) -> bool {
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    if file.ends_with(".go") {
        return stem.ends_with("_test");
    }
    let is_named_so = matches!(stem, "test" | "tests" | "conftest")
        || stem.starts_with("test_")
        || ["_test", "_tests", ".test", ".spec", ".cy", ".e2e"].iter().any(|ending| stem.ends_with(ending));
    // Python packages ship tools for tests in a folder named `test`.
    let is_code_folder = |folder| folder == "test" && file.ends_with(".py") && !folders.starts_with("test");
    let is_test_folder = |folder| matches!(folder, "test" | "tests" | "__tests__" | "spec" | "e2e");
    is_named_so || folders.split('/').any(|folder| is_test_folder(folder) && !is_code_folder(folder))
}
