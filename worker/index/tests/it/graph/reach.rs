use tracegate_index::{Certainty, Place, Snapshot, is_test_path};

use super::snapshot;

fn place(snapshot: &Snapshot, name: &str) -> Place {
    snapshot.definitions_named(name)[0].place
}

fn reaching(snapshot: &Snapshot, name: &str, weakest: Certainty) -> Vec<String> {
    let found = snapshot.tests_reaching(place(snapshot, name), weakest).into_iter();
    found
        .map(|it| format!("{} {} {}", snapshot.symbol_at(it.test).unwrap().name, it.hops, it.status))
        .collect()
}

#[test]
fn each_language_knows_its_tests() {
    let snapshot = snapshot([
        ("a.py", "def py(): pass\ndef test_helper(): py()"),
        ("test_a.py", "from a import py\nclass T:\n  def test_it(self): py()\n  def other(self): py()"),
        ("a.ts", "export function ts() {}"),
        (
            "a.spec.ts",
            "import { ts } from './a'\ndescribe('cart', () => { it.each([1])('adds up', () => ts()) })",
        ),
        (
            "A.java",
            "class A { static void java() {}\n @Test void works() { java(); }\n void other() { java(); } }",
        ),
        ("a.go", "package a\nfunc golang() {}\nfunc TestHelper() { golang() }"),
        ("a_test.go", "package a\nfunc TestIt(t *T) { t.Run(\"x\", func() { golang() }) }"),
        (
            "src/lib.rs",
            "fn rust() {}\n#[cfg(test)] mod tests { #[tokio::test] fn works() { assert!(super::rust()) } fn aid() {} }",
        ),
    ]);
    let found = ["py", "ts", "java", "golang", "rust"]
        .map(|name| reaching(&snapshot, name, Certainty::Confirmed).join(", "));
    let tests = ["T.test_it", "cart.adds up", "A.works", "TestIt", "tests.works"];
    assert_eq!(found, tests.map(|test| format!("{test} 1 confirmed")));
    assert_eq!(["aid", "rust"].map(|name| snapshot.is_test_code(place(&snapshot, name))), [true, false]);
}

#[test]
fn a_test_reaches_through_callers_and_less_surely_through_overrides() {
    let shop = "class Base:\n  def run(self): pass\nclass Own(Base):\n  def run(self): inner()\n\
        def inner(): inner()\ndef start(it: Base): it.run()\ndef lonely(): pass";
    let tests = "from shop import *\ndef test_far(): start(None)\ndef test_near(): inner()";
    let snapshot = snapshot([("shop.py", shop), ("tests/test_shop.py", tests)]);
    assert_eq!(reaching(&snapshot, "inner", Certainty::Confirmed), ["test_near 1 confirmed"]);
    assert_eq!(
        reaching(&snapshot, "inner", Certainty::Inferred),
        ["test_near 1 confirmed", "test_far 4 inferred"]
    );
    let reached = snapshot.reached_by_tests();
    assert_eq!(
        ["Own", "Own.run", "lonely"].map(|name| reached.contains(&place(&snapshot, name))),
        [true, true, false]
    );
}

#[test]
fn paths_of_tests_follow_each_language_s_convention() {
    let tests = [
        "tests/a/b.py",
        "app/tests.py",
        "a_test.go",
        "src/test/java/A.java",
        "src/__tests__/a.ts",
        "a.test.tsx",
    ];
    let others = ["lib/test/client.py", "tests/helper.go", "src/latest.py", "src/contest/a.rs"];
    assert!(tests.into_iter().all(is_test_path));
    assert!(!others.into_iter().any(is_test_path));
}
