use std::collections::BTreeSet;

use tracegate_index::{EdgeKind, Snapshot};
use tracegate_maps::{Atlas, Map, MapError, MapQuery, NodeKind};

use crate::support::snapshot;

const CART: &str = "\
from shop.tax import rate

class Cart:
    def total(self):
        net = self.subtotal() * rate()
        return net * rate()

    def subtotal(self):
        return 1
";

fn shop() -> Snapshot {
    snapshot(&[
        ("shop/__init__.py", ""),
        ("shop/cart.py", CART),
        ("shop/tax.py", "def rate():\n    return 2\n"),
        ("web/pay.py", "from shop.cart import Cart\n\ndef pay():\n    return Cart().total()\n"),
        ("web/guess.py", "def show(basket):\n    return basket.subtotal()\n"),
        ("web/ui/src/app.js", "export function app() {}\n"),
        ("tests/test_tax.py", "from shop.tax import rate\n\ndef test_rate():\n    assert rate()\n"),
    ])
}

fn draw(snapshot: &Snapshot, query: MapQuery) -> Map {
    Atlas::new(snapshot).map(snapshot, &query).expect("a map")
}

fn calls_with(open: &[&str]) -> MapQuery {
    let open = ["repository"].iter().chain(open).map(ToString::to_string).collect();
    MapQuery { open, relation: Some(EdgeKind::Call), ..MapQuery::default() }
}

fn around(focus: &str, hops: u8) -> MapQuery {
    MapQuery { focus: Some(focus.into()), hops: Some(hops), ..calls_with(&[]) }
}

fn lines(map: &Map) -> Vec<String> {
    let label = |id: &String| &map.nodes.iter().find(|node| node.id == *id).expect("an end").label;
    let lines = map
        .edges
        .iter()
        .map(|it| format!("{} > {} {} {}", label(&it.from), label(&it.to), it.status, it.count));
    Vec::from_iter(lines.collect::<BTreeSet<_>>())
}

#[test]
fn edges_are_summed_between_the_nodes_that_are_shown() {
    let shop = shop();
    assert_eq!(
        lines(&draw(&shop, calls_with(&[]))),
        ["tests/ > shop/ confirmed 1", "web/ > shop/ confirmed 2"]
    );
    assert_eq!(
        lines(&draw(&shop, calls_with(&["directory:shop"]))),
        ["cart.py > tax.py confirmed 2", "tests/ > tax.py confirmed 1", "web/ > cart.py confirmed 2"]
    );
    assert_eq!(
        lines(&draw(&shop, calls_with(&["directory:shop", "file:shop/cart.py", "symbol:shop/cart.py#Cart"]))),
        [
            "tests/ > tax.py confirmed 1",
            "total > subtotal confirmed 1",
            "total > tax.py confirmed 2",
            "web/ > Cart confirmed 1",
            "web/ > total confirmed 1"
        ]
    );
}

#[test]
fn inferred_edges_are_drawn_only_when_asked_for_and_tests_can_be_hidden() {
    let map = draw(&shop(), MapQuery { inferred: true, hide_tests: true, ..calls_with(&[]) });
    assert_eq!(lines(&map), ["web/ > shop/ confirmed 2", "web/ > shop/ inferred 1"]);
    assert!(map.nodes.iter().all(|node| node.label != "tests/"));
}

#[test]
fn a_language_leaves_its_files_and_lone_directories_are_joined() {
    let map = draw(&shop(), MapQuery { language: Some("javascript".into()), ..MapQuery::default() });
    let labels: Vec<_> = map.nodes.iter().map(|node| &*node.label).collect();
    assert_eq!(labels, ["/", "web/ui/src/", "app.js"]);
    assert_eq!(map.total_nodes, 4);
}

#[test]
fn hops_keep_to_the_sort_of_node_that_is_in_focus() {
    let shop = shop();
    let rate = "symbol:shop/tax.py#rate";
    let near = ["Cart.total > rate confirmed 2", "test_rate > rate confirmed 1"];
    assert_eq!(lines(&draw(&shop, around(rate, 1))), near);
    assert_eq!(lines(&draw(&shop, around(rate, 2))), [near[0], "pay > Cart.total confirmed 1", near[1]]);
    assert_eq!(
        lines(&draw(&shop, around("file:web/pay.py", 2))),
        ["cart.py > tax.py confirmed 2", "pay.py > cart.py confirmed 2"]
    );
    assert_eq!(lines(&draw(&shop, around("directory:web", 1))), ["web/ > shop/ confirmed 2"]);

    let any_relation = draw(&shop, MapQuery { relation: None, ..around(rate, 1) });
    assert!(lines(&any_relation) == near && any_relation.notes[0].contains("Imports"), "{any_relation:?}");

    let lonely = draw(&shop, around("symbol:web/guess.py#show", 2));
    assert!(lonely.edges.is_empty() && lonely.notes[0].contains("not proof"), "{lonely:?}");
}

#[test]
fn every_neighbour_is_on_one_page_and_edges_of_other_pages_end_at_a_more_node() {
    let callers: String = (0..75).map(|at| format!("def caller{at}():\n    hub()\n")).collect();
    let snapshot = snapshot(&[("a.py", format!("def hub(): pass\n{callers}"))]);
    let (mut query, mut met) = (around("symbol:a.py#hub", 1), Vec::new());
    loop {
        let map = draw(&snapshot, query.clone());
        assert_eq!((map.total_nodes, map.edges.len()), (76, map.nodes.len() - 1));
        met.extend(map.nodes.into_iter().skip(1).map(|node| node.id));
        let Some(cursor) = map.cursor else { break };
        query.cursor = Some(cursor);
    }
    assert_eq!((met.len(), BTreeSet::from_iter(met).len()), (75, 75));

    let tree = draw(&snapshot, calls_with(&["file:a.py"]));
    let more = tree.nodes.iter().find(|node| node.kind == NodeKind::More).expect("a further page");
    assert_eq!(tree.edges.iter().map(|edge| edge.count).sum::<u32>(), 75);
    assert!(tree.edges.iter().any(|edge| edge.from == more.id && edge.count as usize == more.children));
}

#[test]
fn what_cannot_be_shown_is_said() {
    let broken = snapshot(&[("a.py", "def f(:\n")]);
    let ask = |query| Atlas::new(&broken).map(&broken, &query);
    assert_eq!(ask(around("file:b.py", 1)), Err(MapError::NoSuchNode("file:b.py".into())));
    assert_eq!(ask(around("file:a.py", 3)), Err(MapError::Hops));
    assert_eq!(ask(MapQuery { cursor: Some("x".into()), ..around("file:a.py", 1) }), Err(MapError::Cursor));
    let notes = draw(&broken, MapQuery { select: Some("file:b.py".into()), ..MapQuery::default() }).notes;
    assert!(notes[0].contains("not in this commit") && notes[1].contains("1 source file"), "{notes:?}");
}
