use std::sync::Arc;

use tracegate_domain::CommitSha;
use tracegate_index::{IndexedFile, Language, Snapshot, Symbol, parse};

fn snapshot() -> Snapshot {
    let files = [
        (
            "z.py",
            "class Cart:\n  def total(): pass\ndef subtotal(): pass\ndef total_price(): pass\nTOTAL = 1",
        ),
        ("a.rs", "impl Cart { fn new() {} }\nstruct Cart;\nfn total() {}\nstruct BigCart { total: u32 }"),
    ];
    let indexed = files.map(|(path, source)| IndexedFile {
        path: path.to_owned(),
        facts: Arc::new(parse(Language::of_path(path).expect("a language"), source.as_bytes())),
    });
    Snapshot::new(CommitSha([1; 20]), indexed.into())
}

fn names(symbols: Vec<Symbol<'_>>) -> Vec<String> {
    symbols.into_iter().map(|symbol| symbol.name).collect()
}

#[test]
fn a_name_is_found_plain_or_qualified() {
    let snapshot = snapshot();
    assert_eq!(names(snapshot.definitions_named("total")), ["total", "BigCart.total", "Cart.total"]);
    assert_eq!(names(snapshot.definitions_named("Cart.total")), ["Cart.total"]);
    assert_eq!(names(snapshot.definitions_named("Cart::new")), ["Cart.new"]);
    let carts: Vec<_> =
        snapshot.definitions_named("Cart").iter().map(|cart| cart.definition.kind.as_str()).collect();
    assert_eq!(carts, ["struct", "class", "impl"]);
    assert!(snapshot.definitions_named("cart").is_empty() && snapshot.definitions_named("").is_empty());
}

#[test]
fn a_search_ranks_the_closest_fit_first() {
    let snapshot = snapshot();
    let search = |query, limit| names(snapshot.search_symbols(query, limit));
    assert_eq!(
        search("total", 9),
        ["total", "Cart.total", "BigCart.total", "TOTAL", "total_price", "subtotal"]
    );
    assert_eq!(search("total", 1), ["total"]);
    assert_eq!(search("bigcart.tot", 9), ["BigCart.total"]);
    assert_eq!(search("price total", 9), ["total_price"]);
    assert!(search(" ", 9).is_empty());
}

#[test]
fn a_line_leads_to_its_innermost_definition() {
    let snapshot = snapshot();
    let facts = snapshot.facts("z.py").unwrap();
    assert_eq!(facts.qualified_name(facts.enclosing(2).unwrap()), "Cart.total");
    assert!(facts.enclosing(9).is_none() && snapshot.facts("b.py").is_none());
}
