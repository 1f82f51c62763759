use tracegate_search::SearchKind::{FullText, Literal, Path, Symbol};
use tracegate_search::{Corpus, MAX_SNIPPET_BYTES, Query, search};

use crate::{Commit, query};

fn shop() -> Commit {
    Commit::of(&[
        ("shop/cart.py", "class Cart:\n    def total(self):\n        return 0  # an empty cart\n"),
        ("docs/carts/notes.md", "The cart total.\r\nNothing here.\r\n"),
        ("app/[id]/page.js", "parseHTTPAnswer(cart)\n"),
    ])
}

#[test]
fn without_a_kind_symbols_come_first_then_paths_then_text() {
    let shop = shop();
    assert_eq!(
        shop.rows(&Query::new("cart")),
        [
            "symbol shop/cart.py:1 <Cart>",
            "path shop/cart.py:0 shop/<cart>.py",
            "path docs/carts/notes.md:0 docs/<cart>s/notes.md",
            "literal app/[id]/page.js:1 parseHTTPAnswer(<cart>)",
            "literal docs/carts/notes.md:1 The <cart> total.",
            "literal shop/cart.py:1 class <Cart>:",
            "literal shop/cart.py:3 return 0  # an empty <cart>",
        ]
    );
    let results = shop.search(&Query::new("cart")).unwrap();
    assert_eq!(results.totals, [(Symbol, 1), (Path, 2), (Literal, 4)]);
    assert_eq!((results.files, results.files_without_text), (4, 1));
    let around = shop.snapshot.symbol_at(results.hits[6].place.unwrap()).unwrap();
    assert_eq!(around.name, "Cart.total");
}

#[test]
fn pages_of_any_size_reach_every_hit_once() {
    let shop = shop();
    for text in ["cart", "cart total"] {
        let all = shop.search(&Query::new(text)).unwrap();
        assert!(all.total > 3);
        for limit in 1..5 {
            let page = |offset| shop.search(&Query { offset, limit, ..Query::new(text) }).unwrap();
            assert_eq!((0..12).step_by(limit).flat_map(|at| page(at).hits).collect::<Vec<_>>(), all.hits);
            assert_eq!((page(usize::MAX).total, page(usize::MAX).hits.len()), (all.total, 0));
        }
    }
}

#[test]
fn symbols_and_paths_are_found_without_any_text() {
    let (shop, paths) = (shop(), Corpus::of_paths(["shop/cart.py".into(), "logo.png".into()]));
    for query in [query(Symbol, "Cart.tot"), query(Path, "LOGO")] {
        assert!(!query.needs_text());
        let results = search(&shop.snapshot, &paths, &query).unwrap();
        assert_eq!((results.total, results.files_without_text), (1, 0));
    }
}

#[test]
fn a_filter_takes_globs_names_and_folders_and_case_can_count() {
    let total = |path: &str, case_sensitive| {
        let query = Query { path: Some(path.into()), case_sensitive, ..query(Literal, "cart") };
        shop().search(&query).unwrap().total
    };
    let filters = ["", "*.py", "./shop/", "notes.md", "*.{md,js}", "app/[id]", "sho"];
    assert_eq!(filters.map(|path| total(path, false)), [4, 2, 2, 1, 2, 1, 0]);
    assert_eq!(total("shop", true), 1);
    assert_eq!(shop().rows(&Query { path: Some("docs".into()), ..query(Symbol, "cart") }), [""; 0]);
}

#[test]
fn full_text_splits_names_and_ranks_rare_words_and_short_files_higher() {
    let long = format!("retry\n{}", "filler words\n".repeat(50));
    let commit = Commit::of(&[
        ("a.txt", "the retry\n"),
        ("b.txt", "retry\nlet MAX_RETRY = parseHTTPBackoff();\n"),
        ("c.txt", &long),
        ("d.txt", "retrying, and unbackoffable\n"),
        ("e/backoff.txt", "wait\n"),
        ("f.txt", "请重试 ÉTÉ\n"),
    ]);
    assert_eq!(
        commit.rows(&query(FullText, "retryBackoff")),
        [
            "full_text b.txt:2 let MAX_<RETRY> = parseHTTP<Backoff>();",
            "full_text e/backoff.txt:0 e/<backoff>.txt",
            "full_text a.txt:1 the <retry>",
            "full_text c.txt:1 <retry>",
        ]
    );
    assert_eq!(commit.rows(&query(FullText, "重试 été")), ["full_text f.txt:1 请<重试> <ÉTÉ>"]);
    assert_eq!(commit.search(&query(FullText, "=>")).unwrap().total, 0);
}

#[test]
fn a_long_line_is_cut_around_its_first_match() {
    let line = format!("{0}needle{0}", "é".repeat(5_000));
    let snippet =
        Commit::of(&[("a.txt", &line)]).search(&query(Literal, "needle")).unwrap().hits.remove(0).snippet;
    assert_eq!(&snippet.text[snippet.matches[0].clone()], "needle");
    assert!(snippet.text.trim_matches('…').len() <= MAX_SNIPPET_BYTES);
    assert!(snippet.text.starts_with('…') && snippet.text.ends_with('…'));
}
