//! Cycles and depths that real code does not have must end, and must not cost the edges around them.

use tracegate_index::{Certainty, EdgeKind, SkipReason, Snapshot, parse};

use super::{snapshot, target};

const LONG: usize = 3_000;

fn confirmed_calls(snapshot: &Snapshot) -> Vec<String> {
    let calls = snapshot.graph().edges().iter().filter(|edge| edge.kind == EdgeKind::Call);
    calls.filter(|edge| edge.status == Certainty::Confirmed).map(|edge| target(snapshot, edge)).collect()
}

#[test]
fn cycles_of_imports_bases_aliases_and_results_end() {
    let snapshot = snapshot([
        (
            "a.py",
            "from b import *\nfrom b import x, B\nclass A(B):\n  def m(s): pass\ndef f(): return f().g()\nx(); A().m(); A().n()",
        ),
        ("b.py", "from a import *\nfrom a import x, A\nclass B(A): pass\nclass C(C): pass\nC().n()"),
        (
            "c.ts",
            "type A<T> = B<T[]>; type B<T> = A<T[]>; interface I extends I {}\nexport * from './c'\n(null as A<I>).n()",
        ),
        ("D.java", "class D<T extends D<T>> extends E.F { void m(T t) { t.n(); } } class E extends D<E> {}"),
        ("e.go", "package e\ntype A struct{ *B }\ntype B struct{ *A }\nfunc f(a A) { a.n() }"),
        (
            "src/lib.rs",
            "mod lib; use a::b; use b::a; use self::*; trait T: T {} fn f(t: &dyn T) { a::n(); t.n(); }",
        ),
        ("tsconfig.json", r#"{"extends": "./tsconfig.json"}"#),
        ("f.ts", "import 'anything'"),
    ]);
    assert_eq!(confirmed_calls(&snapshot), ["a.py#f", "a.py#A", "a.py#A.m", "a.py#A", "b.py#C"]);
}

#[test]
fn very_long_chains_end() {
    let chain = |line: fn(usize) -> String| (0..LONG).map(line).collect::<String>();
    let last = |name: &str| format!("{name}{LONG}");
    let mut files = vec![
        (
            "bases.py".to_owned(),
            format!(
                "class C0: pass\n{}{}.n()",
                chain(|n| format!("class C{}(C{n}): pass\n", n + 1)),
                last("C")
            ),
        ),
        (
            "Up.java".to_owned(),
            chain(|n| format!("class U{n} extends U{} {{ void m() {{ n(); }} }}\n", n + 1)),
        ),
        (
            "types.ts".to_owned(),
            format!("let x: T0; x.n()\n{}", chain(|n| format!("type T{n} = T{} | T{}[];\n", n + 1, n + 1))),
        ),
        (
            "main.py".to_owned(),
            "from m0 import *\nfrom m0 import x\nx(); y()\ndef own(): pass\nown()".to_owned(),
        ),
    ];
    files.extend(
        (0..LONG).map(|n| (format!("m{n}.py"), format!("from m{0} import *\nfrom m{0} import x", n + 1))),
    );
    assert_eq!(confirmed_calls(&snapshot(files)), ["main.py#own"]);
}

#[test]
fn a_call_deep_in_an_expression_is_found_up_to_the_limit() {
    for (path, before, after) in [
        ("a.py", "def f(): pass\nx = ", ""),
        ("a.ts", "function f() {}\nconst x = ", ""),
        ("A.java", "class A { int f() {} int x = ", "; }"),
        ("a.go", "package a\nfunc f() {}\nvar x = ", ""),
        ("a.rs", "fn f() {}\nconst X: u8 = ", ";"),
    ] {
        let source = |depth| format!("{before}{}f(){}{after}\n", "(\n".repeat(depth), ")".repeat(depth));
        assert_eq!(confirmed_calls(&snapshot([(path, source(3_900))])).len(), 1, "{path}");
        let too_deep = parse(tracegate_index::Format::of_path(path).unwrap(), source(4_100).as_bytes());
        assert_eq!(too_deep.skipped, Some(SkipReason::TooComplex), "{path}");
    }
}

#[test]
fn nothing_is_missing_from_a_file_that_was_skipped_or_has_errors() {
    let generated = format!("# @generated\n{}", "a = 1\n".repeat(20_000));
    let main = "import big, broken\nbig.f(); broken.f(); broken.before()";
    let snapshot =
        snapshot([("big.py", &*generated), ("broken.py", "def before(): pass\nx = = 1"), ("main.py", main)]);
    assert_eq!(snapshot.facts("big.py").unwrap().skipped, Some(SkipReason::Generated));
    let calls = snapshot.graph().edges().iter().filter(|edge| edge.kind == EdgeKind::Call);
    let calls: Vec<_> = calls.map(|edge| target(&snapshot, edge)).collect();
    assert_eq!(calls, ["unresolved", "unresolved", "broken.py#before"]);

    let package =
        super::snapshot([("a.go", "package a\nfunc f() { g() }"), ("big.go", &format!("// {generated}"))]);
    assert_eq!(target(&package, &package.graph().edges()[0]), "unresolved");
}
