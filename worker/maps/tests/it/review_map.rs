use std::collections::{BTreeSet, HashSet};

use tracegate_domain::{ChangeKind, Severity};
use tracegate_maps::{Map, MapNode, NodeKind, ReviewMap, ReviewMapError, ReviewMapQuery, Spot};

use crate::change::{Change, NEW_TAX, SHOP, finding};

fn review_map(change: &Change, query: &ReviewMapQuery) -> Result<ReviewMap, ReviewMapError> {
    let link = |spot: &Spot| {
        let [first, last] = spot.lines.unwrap_or_default();
        format!("{} {} {} {first}-{last}", if spot.in_diff { "diff" } else { "file" }, spot.side, spot.path)
    };
    ReviewMap::of(&change.indexed(), query, &link)
}

fn drawn(change: &Change, query: &ReviewMapQuery) -> Map {
    review_map(change, query).expect("the query is sound").into_map()
}

fn node<'a>(map: &'a Map, label: &str) -> &'a MapNode {
    map.nodes.iter().find(|node| node.label == label).unwrap_or_else(|| panic!("no {label} in {map:#?}"))
}

fn edges(map: &Map) -> BTreeSet<String> {
    let label =
        |id: &str| &map.nodes.iter().find(|node| node.id == id).expect("both ends are on the page").label;
    map.edges.iter().map(|edge| format!("{} {} {}", label(&edge.from), edge.kind, label(&edge.to))).collect()
}

#[test]
fn changed_and_removed_symbols_have_their_callers_tests_findings_and_evidence() {
    let fault = finding("Wrong rate", Severity::High, &[("tax.py", 2), ("cart.py", 5)]);
    let change = Change::new(SHOP, &[NEW_TAX], vec![fault]);
    let map = drawn(&change, &ReviewMapQuery::default());

    let all = [
        "Wrong rate cites cart.py:5",
        "Wrong rate cites rate",
        "Wrong rate cites tax.py:2",
        "show call total",
        "test_total tests total",
        "total call rate",
        "yearly call legacy",
    ];
    assert_eq!(edges(&map), all.map(String::from).into());
    assert_eq!(map.total_nodes, map.nodes.len());
    let facts =
        |label| (node(&map, label).change, node(&map, label).severity, node(&map, label).link.as_deref());
    assert_eq!(
        facts("rate"),
        (Some(ChangeKind::Modified), Some(Severity::High), Some("diff head tax.py 1-2"))
    );
    assert_eq!(facts("legacy"), (Some(ChangeKind::Deleted), None, Some("diff base tax.py 5-6")));
    assert_eq!(facts("yearly"), (None, None, Some("file head report.py 5-5")));

    let near = drawn(&change, &ReviewMapQuery { hops: 1, ..ReviewMapQuery::default() });
    assert_eq!(edges(&map).difference(&edges(&near)).collect::<Vec<_>>(), [all[3], all[4]]);
}

#[test]
fn a_guessed_caller_is_followed_only_on_request_and_its_absence_proves_nothing() {
    let before = [
        ("cart.py", "class Cart:\n    def grand_total(self):\n        return 1\n"),
        ("pay.py", "def pay(basket):\n    return basket.grand_total()\n"),
    ];
    let edit = [("cart.py", "class Cart:\n    def grand_total(self):\n        return 2\n")];
    let change = Change::new(&before, &edit, Vec::new());

    let sure = review_map(&change, &ReviewMapQuery::default()).expect("the query is sound");
    assert!(sure.entries[0].neighbours.is_empty());
    assert!(sure.entries[0].note.as_ref().is_some_and(|note| note.contains("incomplete context, not proof")));
    let guessed = drawn(&change, &ReviewMapQuery { inferred: true, ..ReviewMapQuery::default() });
    assert_eq!(guessed.edges.iter().map(|edge| edge.status.as_str()).collect::<Vec<_>>(), ["inferred"]);
}

#[test]
fn paging_and_opening_reach_every_node_that_is_counted() {
    let functions =
        |body: &str| (0..70).map(|n| format!("def f{n}():\n    return {body}\n")).collect::<String>();
    let callers: String =
        (0..100).map(|n| format!("def c{n}():\n    return core.f0() + core.f{}()\n", n % 70)).collect();
    let (old, new, callers) = (functions("1"), functions("2"), format!("import core\n{callers}"));
    let before = [
        ("core.py", old.as_str()),
        ("callers.py", &callers),
        ("test_it.py", "import callers\ndef test_one():\n    callers.c5()\n"),
    ];
    let findings = vec![
        finding("Outside", Severity::Low, &[("callers.py", 3)]),
        finding("Late", Severity::High, &[("core.py", 140)]),
    ];
    let change = Change::new(&before, &[("core.py", &new), ("notes.txt", "Soon.\n")], findings);

    let (mut seen, mut opened, mut pending) =
        (HashSet::new(), HashSet::new(), vec![ReviewMapQuery::default()]);
    let first = drawn(&change, &pending[0]);
    assert_eq!(first.nodes[1].label, "f69", "the worst finding leads");
    assert_eq!(node(&first, "test_one").kind, NodeKind::Test, "a hundred callers do not hide the test");
    while let Some(query) = pending.pop() {
        let map = drawn(&change, &query);
        assert!(map.nodes.len() < 120 && !edges(&map).is_empty() || map.cursor.is_none());
        let next =
            map.cursor.filter(|_| query.open.is_empty()).map(|cursor| cursor.parse().expect("a number"));
        pending.extend(next.map(|cursor| ReviewMapQuery { cursor, ..query.clone() }));
        for node in map.nodes {
            if node.kind != NodeKind::More {
                seen.insert(node.id);
            } else if opened.insert(node.id.clone()) {
                pending.push(ReviewMapQuery { open: vec![node.id], ..query.clone() });
            }
        }
    }
    // Files, changed functions, callers, the test, and two findings with a quotation each.
    assert_eq!((seen.len(), first.total_nodes), (3 + 70 + 100 + 1 + 4, 178));
}

#[test]
fn a_new_class_stands_for_its_members() {
    let class =
        "class Till:\n    def open(self):\n        self.ring()\n\n    def ring(self):\n        pass\n";
    let edits =
        [("till.py", class), ("day.py", "from till import Till\n\n\ndef start():\n    Till().open()\n")];
    let map = drawn(&Change::new(&[], &edits, Vec::new()), &ReviewMapQuery::default());
    assert_eq!(edges(&map), ["start call Till".to_owned()].into());
    assert_eq!((map.total_nodes, node(&map, "start").change), (4, Some(ChangeKind::Added)));
}

#[test]
fn a_query_that_cannot_be_met_is_refused() {
    let change = Change::new(SHOP, &[NEW_TAX], Vec::new());
    let refusal = |query| review_map(&change, &query).err();
    assert_eq!(refusal(ReviewMapQuery { hops: 3, ..ReviewMapQuery::default() }), Some(ReviewMapError::Hops));
    let unchanged = ReviewMapQuery { path: "cart.py".into(), ..ReviewMapQuery::default() };
    assert_eq!(refusal(unchanged), Some(ReviewMapError::Unchanged("cart.py".into())));
    assert!(
        drawn(&change, &ReviewMapQuery { cursor: usize::MAX, ..ReviewMapQuery::default() }).nodes.is_empty()
    );
}
