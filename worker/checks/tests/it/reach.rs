//! Uses that lose their way to a definition, and those that only seem to.

use crate::support::{NOTHING, Pull, told};

const TOTAL: &str = "def total(items):\n    return sum(items)\n";

#[track_caller]
fn assert_told(pull: Pull, expected: &str) {
    let findings = told(pull.broken());
    assert!(findings.len() == 1 && findings[0].contains(expected), "{findings:?}");
}

#[test]
fn a_guard_against_something_else_excuses_nothing() {
    for (text, line) in [
        ("try:\n    from cart import total\nexcept ValueError:\n    pass\n", 2),
        ("try:\n    from cart import total\nfinally:\n    pass\n", 2),
        ("import cart\nif hasattr(order, 'items'):\n    cart.total(order)\n", 3),
        ("import cart\ncart.total([])\ndef (:\n", 2),
    ] {
        let pull = Pull::on(&[("cart.py", TOTAL), ("a.py", text)]);
        assert_told(pull.replace("cart.py", "total", "amount"), &format!("a.py:{line}"));
    }
    let script = |user: &str| {
        let user = format!("import * as cart from './cart';\n{user}\n");
        Pull::on(&[("cart.js", "export function total() {}\n"), ("a.js", &user)])
            .replace("cart.js", "total", "amount")
    };
    assert_told(script("if (run(cart.total)) {}"), "a.js:2");
    assert_told(script("if (typeof cart.total() === 'number') {}"), "a.js:2");
    for guarded in
        ["if (cart.total) {\n  cart.total();\n}", "if (typeof cart.total === 'function') cart.total();"]
    {
        assert_eq!(told(script(guarded).broken()), NOTHING);
    }
    let tagged = |tag: &str| {
        let user = format!("//go:build {tag}\n\npackage a\nfunc b() {{ total() }}\n");
        Pull::on(&[("a.go", "package a\nfunc total() {}\n"), ("b.go", &user)])
            .replace("a.go", "total", "amount")
    };
    assert_told(tagged("linux"), "b.go:4");
    assert_eq!(told(tagged("ignore").broken()), NOTHING);
}

#[test]
fn a_document_does_not_replace_a_module() {
    let pull = Pull::on(&[("cart.py", TOTAL), ("a.py", "import cart\n")]).delete("cart.py");
    assert_told(pull.write("docs/cart.md", "It is gone.\n"), "`cart.py` was removed");
}

#[test]
fn a_member_of_a_python_enumeration_is_missed() {
    let text = "from enum import Enum\nclass Size(Enum):\n    SMALL = 1\n    LARGE = 2\n";
    let pull = Pull::on(&[("a.py", text), ("b.py", "from a import Size\nprint(Size.SMALL)\n")]);
    assert_told(pull.replace("a.py", "    SMALL = 1\n", ""), "high: `Size.SMALL` was removed");
    assert_eq!(
        told(pull.write("a.py", "from enum import Enum\nSize = Enum('Size', 'SMALL')\n").broken()),
        NOTHING
    );
}

#[test]
fn a_renamed_local_function_is_missed_where_its_name_also_means_something_else() {
    let default = "def sort(items, key=None):\n    if key is None:\n        def key(item):\n            return item\n    return key(items)\n";
    let pull = Pull::on(&[("a.py", default)]).replace("a.py", "def key", "def same");
    assert_told(pull.clone(), "was renamed to `same`, but is still used: a.py:3 a.py:5");
    assert_eq!(
        told(pull.replace("a.py", "return item\n", "return item\n        key = same\n").broken()),
        NOTHING
    );
    let patch = "def patch(app):\n    def redirect():\n        return 1\n    app.redirect = redirect\n";
    assert_told(Pull::on(&[("a.py", patch)]).replace("a.py", "def redirect", "def send"), "a.py:4");
}

#[test]
fn a_dropped_default_or_commonjs_export_is_found() {
    let module =
        Pull::on(&[("a.ts", "export default function main() {}\n"), ("b.ts", "import main from './a';\n")]);
    assert_told(module.replace("a.ts", "default ", ""), "`main` is no longer imported, exported");
    let used = Pull::on(&[
        ("a.js", "export default function main() {}\n"),
        ("b.js", "import main from './a';\nmain();\n"),
    ]);
    assert_eq!(told(used.write("a.js", "export { default } from 'outside';\n").broken()), NOTHING);
    let common = Pull::on(&[
        ("a.js", "function total() {}\nfunction other() {}\nmodule.exports = { total, other };\n"),
        ("b.js", "const a = require('./a');\na.total();\n"),
    ]);
    assert_told(common.replace("a.js", "{ total, ", "{ "), "still used: b.js:2");
    for instead in ["{ ...outside, other };", "{ other };\nObject.assign(module.exports, outside);"] {
        assert_eq!(told(common.replace("a.js", "{ total, other };", instead).broken()), NOTHING);
    }
}

#[test]
fn a_java_class_that_changes_its_package_leaves_its_imports_behind() {
    let pull = Pull::on(&[
        ("shop/old/Cart.java", "package shop.old;\npublic class Cart {}\n"),
        ("shop/App.java", "package shop;\nimport shop.old.Cart;\nclass App { Cart cart; }\n"),
    ]);
    let moved = pull.rename("shop/old/Cart.java", "shop/core/Cart.java").replace(
        "shop/core/Cart.java",
        "old",
        "core",
    );
    assert_told(moved.clone(), "`Cart` was moved to `shop/core/Cart.java`");
    assert_eq!(told(moved.replace("shop/App.java", "old", "core").broken()), NOTHING);
    assert_eq!(told(pull.rename("shop/old/Cart.java", "lib/shop/old/Cart.java").broken()), NOTHING);
}

#[test]
fn what_becomes_private_breaks_its_users_outside() {
    for [home, definition, public, private, path, text] in [
        [
            "Cart.java",
            "package a; class Cart {\n  public int total() { return 1; }\n}\n",
            "public",
            "private",
            "B.java",
            "package a;\nclass B { int b(Cart c) { return c.total(); } }\n",
        ],
        [
            "cart.ts",
            "export class Cart {\n  public total() { return 1; }\n}\n",
            "public",
            "private",
            "b.ts",
            "import { Cart } from './cart';\nnew Cart().total();\n",
        ],
        [
            "src/cart.rs",
            "\npub fn total() {}\n",
            "pub ",
            "",
            "src/lib.rs",
            "mod cart;\nfn b() { cart::total(); }\n",
        ],
    ] {
        let pull = Pull::on(&[(home, definition), (path, text)]).replace(home, public, private);
        assert_told(
            pull,
            &format!("total` is now private, but is still used from outside: {home}:2 {path}:2"),
        );
    }
    let inner = Pull::on(&[
        ("src/lib.rs", "mod cart;\n"),
        ("src/cart.rs", "mod tax;\npub fn total() {}\n"),
        ("src/cart/tax.rs", "fn b() { super::total(); }\n"),
    ]);
    assert_eq!(told(inner.replace("src/cart.rs", "pub ", "").broken()), NOTHING);
    let wrapped =
        Pull::on(&[("src/lib.rs", "mod a;\nfn b() { a::total(); }\n"), ("src/a.rs", "pub fn total() {}\n")]);
    assert_eq!(told(wrapped.replace("src/a.rs", "pub fn", "pub\nfn").broken()), NOTHING);
    let extended = Pull::on(&[
        ("src/cart.rs", "pub struct Cart;\nimpl Cart {\n    pub fn total(&self) {}\n}\n"),
        (
            "src/lib.rs",
            "mod cart;\ntrait Sum { fn total(&self) {} }\nimpl Sum for cart::Cart {}\nfn b(c: cart::Cart) { c.total(); }\n",
        ),
    ]);
    assert_eq!(told(extended.replace("src/cart.rs", "pub fn", "fn").broken()), NOTHING);
}

#[test]
fn rust_calls_within_macros_and_beside_keyword_like_names_are_checked() {
    let text = "fn total(a: u8) {}\nfn b(raw: u8) {\n    assert_eq!(total(f(1, 2),), str![]);\n    g(&raw);\n    dbg!(total(|a, b| a));\n}\n";
    let pull = Pull::on(&[("src/lib.rs", text)]);
    assert_told(pull.replace("src/lib.rs", "a: u8", "a: u8, b: u8"), "old way: src/lib.rs:1 src/lib.rs:3");
}

#[test]
fn a_rust_method_may_come_from_outside() {
    let method = "    fn count(self) -> usize { 0 }\n";
    let cart = |implemented: &str| {
        let text = format!(
            "struct Cart;\nimpl {implemented}\nimpl Cart {{\n{method}}}\nfn b(c: Cart) {{ c.count(); }}\n"
        );
        Pull::on(&[("src/lib.rs", &text)])
    };
    for implemented in ["Iterator for Cart {}", "std::ops::Deref for Cart { type Target = outside::Bag; }"] {
        assert_eq!(told(cart(implemented).replace("src/lib.rs", method, "").broken()), NOTHING);
        assert_told(cart(implemented).replace("src/lib.rs", "fn count", "fn size"), "medium");
    }
    assert_told(cart("Drop for Cart {}").replace("src/lib.rs", method, ""), "high");
}

#[test]
fn a_rust_item_may_come_from_a_macro_and_an_exported_macro_may_move() {
    let twice = "#[macro_export]\nmacro_rules! twice {\n    () => {};\n}\n";
    let root = format!("mod a;\nmod inner;\npub fn total() {{}}\n{twice}");
    let user = "use crate::{total, twice};\nfn b() { total(); crate::twice!(); }\n";
    let pull = Pull::on(&[("src/lib.rs", &root), ("src/a.rs", user), ("src/inner.rs", "")]);
    assert_eq!(told(pull.replace("src/lib.rs", "pub fn total() {}", "totals!();").broken()), NOTHING);
    assert_eq!(told(pull.replace("src/lib.rs", twice, "").write("src/inner.rs", twice).broken()), NOTHING);
    assert_told(pull.replace("src/lib.rs", twice, ""), "`twice` was removed");
}
