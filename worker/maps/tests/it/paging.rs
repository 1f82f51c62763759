use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracegate_index::Snapshot;
use tracegate_maps::{Atlas, Depth, MapNode, MapQuery, NodeKind};

use crate::support::snapshot;

/// Every node that a reader meets who expands each one, and turns each page forwards.
fn explore(snapshot: &Snapshot, filters: &MapQuery) -> (Vec<MapNode>, usize) {
    let atlas = Atlas::new(snapshot);
    let top =
        atlas.map(snapshot, &MapQuery { open: vec!["repository".into()], ..filters.clone() }).expect("a map");
    let mut met = vec![top.nodes[0].clone()];
    let mut pending = vec![(top.nodes[0].id.clone(), vec![top.nodes[0].id.clone()])];
    while let Some((parent, open)) = pending.pop() {
        let map = atlas.map(snapshot, &MapQuery { open: open.clone(), ..filters.clone() }).expect("a map");
        for node in map.nodes.into_iter().filter(|node| node.parent.as_ref() == Some(&parent)) {
            let open = [open.clone(), vec![node.id.clone()]].concat();
            if node.kind != NodeKind::More {
                pending.extend((node.children > 0).then(|| (node.id.clone(), open)));
                met.push(node);
            } else if node.label.ends_with("more") {
                pending.push((parent.clone(), open));
            }
        }
    }
    (met, top.total_nodes)
}

/// Directories and files on either side of a page's size, with namesakes and awkward names.
fn repositories() -> impl Strategy<Value = BTreeMap<String, String>> {
    let directory = prop::collection::vec(prop::sample::select(&["a/", "a.b/", "a#é/", "tests/"][..]), 0..3);
    let size = || prop::sample::select(&[1usize, 1, 2, 3, 36, 37, 75][..]);
    prop::collection::vec((directory, size(), size()), 1..5).prop_map(|groups| {
        let mut files = BTreeMap::new();
        for (directory, count, symbols) in groups {
            let methods: String =
                (0..symbols).map(|at| format!("    def test_{}(self): pass\n", at % 30)).collect();
            files.insert(format!("{}a.py", directory.concat()), format!("class A:\n{methods}"));
            files.extend(
                (1..count).map(|at| (format!("{}m{at}.py", directory.concat()), "def f(): pass\n".into())),
            );
        }
        files
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn paging_reaches_every_symbol_exactly_once(files in repositories()) {
        let snapshot = snapshot(&Vec::from_iter(files));
        let (met, total) = explore(&snapshot, &MapQuery::default());

        let mut symbols: Vec<_> = met.iter().filter_map(|node| Some((node.path.clone()?, node.line?))).collect();
        symbols.sort();
        let defined = snapshot.files().iter().flat_map(|file| {
            file.facts.definitions.iter().map(|definition| (file.path.clone(), definition.name_line))
        });
        prop_assert_eq!(symbols, defined.collect::<Vec<_>>());
        prop_assert_eq!(met.iter().map(|node| &node.id).collect::<BTreeSet<_>>().len(), total);
        prop_assert_eq!(met.len(), total);
    }

    #[test]
    fn under_any_filter_the_total_is_what_can_be_reached_and_each_can_be_selected(
        files in repositories(),
        depth in prop::sample::select(Depth::ALL),
        hide_tests in any::<bool>(),
        directory in prop::option::of(Just("a".to_owned())),
    ) {
        let snapshot = snapshot(&Vec::from_iter(files));
        let filters = MapQuery { depth, hide_tests, directory, ..MapQuery::default() };
        let (met, total) = explore(&snapshot, &filters);
        prop_assert_eq!(met.len(), total);

        let atlas = Atlas::new(&snapshot);
        for node in met.iter().step_by(7) {
            let map = atlas.map(&snapshot, &MapQuery { select: Some(node.id.clone()), ..filters.clone() })?;
            prop_assert_eq!(map.selected.as_ref(), Some(&node.id));
        }
    }
}
