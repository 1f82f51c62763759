use tracegate_checks::MAX_QUOTES;

use crate::support::{NOTHING, Pull, told};

const TOTAL: &str = "def total(items):\n    return sum(item.price for item in items)\n";
const ORDER: &str = "from shop.cart import total\n\ndef order(items):\n    return total(items)\n";

fn shop() -> Pull {
    let cart = format!("RATE = 2\n\n{TOTAL}");
    Pull::on(&[("shop/__init__.py", ""), ("shop/cart.py", &cart), ("shop/order.py", ORDER)])
}

fn renamed() -> Pull {
    shop().replace("shop/cart.py", "def total", "def amount")
}

#[test]
fn a_rename_is_one_finding_that_cites_each_use_and_gives_the_new_name() {
    let findings = renamed().broken();
    assert!(findings[0].explanation.contains("1 import and 1 call in 1 file"), "{}", findings[0].explanation);
    assert_eq!(findings[0].evidence[2].quote, "    return total(items)");
    assert_eq!(
        told(findings),
        [
            "high: `total` was renamed to `amount`, but is still used: shop/cart.py:3 shop/order.py:1 shop/order.py:4"
        ]
    );
}

#[test]
fn a_function_or_a_file_that_is_removed_or_moved_is_told_as_that() {
    let removed = shop().replace("shop/cart.py", TOTAL, "");
    let uses = "shop/order.py:1 shop/order.py:4";
    assert_eq!(
        told(removed.broken()),
        [format!("high: `total` was removed, but is still used: -shop/cart.py:3 {uses}")]
    );
    assert_eq!((removed.broken()[0].path.as_str(), removed.broken()[0].start_line), ("shop/cart.py", 2));
    assert_eq!(
        told(removed.write("shop/sums.py", TOTAL).broken()),
        [format!("high: `total` was moved to `shop/sums.py`, but is still used: -shop/cart.py:3 {uses}")]
    );
    assert_eq!(
        told(shop().delete("shop/cart.py").broken()),
        [format!("high: `shop/cart.py` was removed, but is still used: -shop/cart.py:1 {uses}")]
    );
    let moved = told(shop().rename("shop/cart.py", "shop/basket.py").broken());
    assert!(
        moved.len() == 1 && moved[0].contains("`shop/cart.py` was moved to `shop/basket.py`"),
        "{moved:?}"
    );
}

#[test]
fn nothing_is_said_where_the_name_still_leads_somewhere_or_its_users_went_along() {
    let removed = shop().replace("shop/cart.py", TOTAL, "");
    for pull in [
        renamed().replace("shop/order.py", "total", "amount"),
        renamed().delete("shop/order.py"),
        renamed().replace("shop/cart.py", "in items)\n", "in items)\n\ntotal = amount\n"),
        renamed().replace("shop/cart.py", "RATE = 2", "def __getattr__(name):\n    return amount"),
        removed.write("shop/sums.py", TOTAL).replace("shop/cart.py", "RATE = 2", "from .sums import total"),
        removed.replace("shop/cart.py", "RATE = 2", "from outside import total"),
        removed.replace("shop/cart.py", "RATE = 2", "from outside import *"),
        shop().delete("shop/cart.py").write("shop/cart.pyx", TOTAL),
        renamed().replace("shop/cart.py", "RATE = 2", "RATE = (2"),
    ] {
        assert_eq!(told(pull.broken()), NOTHING);
    }
}

#[test]
fn guarded_ignored_and_deliberate_uses_are_left_alone() {
    for (path, text) in [
        ("a.py", "try:\n    from cart import total\nexcept ImportError:\n    total = None\n"),
        (
            "a.py",
            "try:\n    from cart import total\nexcept ImportError:\n    pass\ndef f():\n    total([])\n",
        ),
        ("a.py", "import cart\nif hasattr(cart, 'total'):\n    cart.total([])\n"),
        ("test_a.py", "import cart\nwith pytest.raises(AttributeError):\n    cart.total([])\n"),
        ("ignored/a.py", "from cart import total\n"),
    ] {
        let pull = Pull::on(&[("cart.py", TOTAL), (path, text)]).replace("cart.py", "total", "amount");
        assert_eq!(told(pull.broken()), NOTHING, "{text}");
    }
    let rust =
        Pull::on(&[("src/lib.rs", "fn total() {}\n#[cfg(feature = \"x\")]\nfn a() {\n    total();\n}\n")]);
    assert_eq!(told(rust.replace("src/lib.rs", "fn total() {}", "").broken()), NOTHING);
}

#[test]
fn new_code_that_uses_what_the_change_removes_is_cited() {
    let pull =
        renamed().delete("shop/order.py").write("shop/new.py", "from shop import cart\n\ncart.total([])\n");
    assert_eq!(
        told(pull.broken()),
        ["high: `total` was renamed to `amount`, but is still used: shop/cart.py:3 shop/new.py:3"]
    );
}

#[test]
fn an_import_or_an_export_that_is_dropped_too_early_is_found() {
    let pull = shop().replace("shop/order.py", "from shop.cart import total\n", "");
    assert_eq!(
        told(pull.broken()),
        ["high: `total` is no longer imported, exported or inherited, but is still used: shop/order.py:3"]
    );
    let script = Pull::on(&[
        ("a.js", "export function total() {}\nexport const b = 1;\n"),
        ("b.js", "import { total } from './a';\n"),
    ]);
    assert_eq!(
        told(script.replace("a.js", "export function", "function").broken()),
        ["high: `total` is no longer imported, exported or inherited, but is still used: b.js:1"]
    );
}

#[test]
fn new_parameters_break_only_the_calls_that_fitted_and_no_longer_do() {
    let change = |parameters| shop().replace("shop/cart.py", "total(items)", parameters).broken();
    assert_eq!(
        told(change("total(items, tax)")),
        [
            "high: `total` takes other parameters, but is still called the old way: shop/cart.py:3 shop/order.py:4"
        ]
    );
    assert!(change("total()")[0].explanation.contains("1 call with too many arguments"));
    assert_eq!(told(change("total(items, tax=0)")), NOTHING);
    let wrong = Pull::on(&[("cart.py", TOTAL), ("a.py", "import cart\ncart.total()\n")]);
    assert_eq!(told(wrong.replace("cart.py", "(items)", "(items, tax)").broken()), NOTHING);
}

#[test]
fn a_method_that_may_be_inherited_is_doubted_or_left_alone() {
    let method = "    def total(self):\n        return self.net + self.tax\n";
    let cart = |base: &str| {
        let text =
            format!("class Base:\n{method}class Cart{base}:\n    rate = 2\n{method}\nCart().total()\n");
        Pull::on(&[("a.py", &format!("import outside\n{text}"))])
    };
    let rename = |pull: Pull| told(pull.replace("a.py", "2\n    def total", "2\n    def amount").broken());
    let finding = "`Cart.total` was renamed to `amount`, but is still used: a.py:7 a.py:10";
    assert_eq!(rename(cart("")), [format!("high: {finding}")]);
    assert_eq!(rename(cart("(outside.Model)")), [format!("medium: {finding}")]);
    assert_eq!(rename(cart("(Base)")), NOTHING);
    assert_eq!(
        told(cart("(outside.Model)").replace("a.py", &format!("2\n{method}"), "2\n").broken()),
        NOTHING
    );
}

#[test]
fn a_helper_that_the_language_now_has_may_go() {
    let helper = "func min(a, b int) int { return a }\n";
    let pull = Pull::on(&[("a.go", &format!("package a\n{helper}func f() {{ min(1, 2) }}\n"))]);
    assert_eq!(told(pull.replace("a.go", helper, "").broken()), NOTHING);
}

#[test]
fn a_renamed_method_is_found_in_every_language() {
    let script = "export class Cart {\n  total() { return 1; }\n}\n";
    let user = "import { Cart } from './cart';\nnew Cart().total();\n";
    for [home, definition, path, text] in [
        [
            "cart.py",
            "class Cart:\n    def total(self): return 1\n",
            "b.py",
            "from cart import Cart\nCart().total()\n",
        ],
        ["cart.js", script, "b.js", user],
        ["cart.ts", script, "b.ts", user],
        [
            "Cart.java",
            "package a; class Cart {\n  int total() { return 1; }\n}\n",
            "B.java",
            "package a;\nclass B { int b(Cart c) { return c.total(); } }\n",
        ],
        [
            "cart.go",
            "package a; type Cart struct{}\nfunc (c Cart) total() int { return 1 }\n",
            "b.go",
            "package a\nfunc b(c Cart) { c.total() }\n",
        ],
        [
            "src/cart.rs",
            "pub struct Cart; impl Cart {\n    pub fn total(&self) -> u8 { 1 }\n}\n",
            "src/lib.rs",
            "mod cart;\nfn b(c: cart::Cart) { c.total(); }\n",
        ],
    ] {
        let pull = Pull::on(&[(home, definition), (path, text)]).replace(home, "total", "amount");
        let expected =
            format!("high: `Cart.total` was renamed to `amount`, but is still used: {home}:2 {path}:2");
        assert_eq!(told(pull.broken()), [expected]);
    }
}

#[test]
fn bases_references_and_marked_overrides_count_as_uses() {
    let python = Pull::on(&[
        ("a.py", "class Base:\n    pass\nLIMIT = 1\n"),
        ("b.py", "import a\nclass B(a.Base):\n    size = a.LIMIT\n"),
    ]);
    assert_eq!(
        told(python.write("a.py", "").broken()),
        [
            "high: `Base` was removed, but is still used: -a.py:1 b.py:2",
            "high: `LIMIT` was removed, but is still used: -a.py:3 b.py:3"
        ]
    );
    let java = Pull::on(&[
        ("A.java", "package a; class A {\n  void run() {}\n}\n"),
        ("B.java", "package a; class B extends A {\n  @Override void run() {}\n}\n"),
    ]);
    assert_eq!(
        told(java.replace("A.java", "run", "start").broken()),
        ["high: `A.run` was renamed to `start`, but is still used: A.java:2 B.java:2"]
    );
}

#[test]
fn an_implementation_that_callers_reach_through_its_declaration_is_missed() {
    for [path, text, method] in [
        [
            "A.java",
            "package a; interface Job {\n  void run();\n}\nclass A implements Job {\n  public void run() {}\n}\n",
            "  public void run() {}\n",
        ],
        [
            "a.py",
            "class Job:\n    def run(self):\n        raise NotImplementedError\nclass A(Job):\n    def run(self): pass\n    b = 1\n",
            "    def run(self): pass\n",
        ],
        [
            "src/lib.rs",
            "trait Job {\n    fn run();\n}\nstruct A; impl Job for A {\n    fn run() {}\n}\n",
            "    fn run() {}\n",
        ],
    ] {
        assert_eq!(
            told(Pull::on(&[(path, text)]).replace(path, method, "").broken()),
            [format!("high: `A.run` was removed, so it no longer implements `Job.run`: -{path}:5 {path}:2")]
        );
    }
    let provided = "trait Job {\n    fn run() {  }\n}\nstruct A; impl Job for A {\n    fn run() {}\n}\n";
    assert_eq!(
        told(Pull::on(&[("src/lib.rs", provided)]).replace("src/lib.rs", "fn run() {}", "").broken()),
        NOTHING
    );
}

#[test]
fn one_overload_of_several_is_a_symbol_of_its_own() {
    let java = "package a; class A {\n  int sum(int a) { return a; }\n  int sum(int a, int b) { return a + b; }\n  int f() { return sum(1, 2); }\n}\n";
    assert_eq!(
        told(Pull::on(&[("A.java", java)]).replace("A.java", "sum(int a, ", "add(int a, ").broken()),
        ["high: `A.sum` was renamed to `add`, but is still used: A.java:3 A.java:4"]
    );
}

#[test]
fn rust_that_is_commented_out_undeclared_or_within_a_macro_is_left_alone() {
    let (method, user) =
        ("impl Cart {\n    fn total(&self) {}\n}\n", "fn f(c: crate::Cart) {\n    c.total();\n}\n");
    let root = format!("mod user;\npub struct Cart;\n{method}");
    let crate_ = Pull::on(&[("src/lib.rs", &root), ("src/user.rs", user)]);
    let instead = |text: &str| crate_.replace("src/lib.rs", method, text);
    assert_eq!(instead("").broken().len(), 1);
    for pull in [
        instead("").write("src/user.rs", &format!("/*\n{user}*/\n")),
        instead("").replace("src/lib.rs", "mod user;\n", ""),
        instead(&format!("on_unix! {{\n{method}}}\n")),
        instead("impl outside::Summed for Cart {}\n"),
        instead("").replace("src/lib.rs", "pub struct", "#[derive(Summed)]\npub struct"),
    ] {
        assert_eq!(told(pull.broken()), NOTHING);
    }
}

#[test]
fn a_deleted_package_may_have_become_a_dependency() {
    let pull =
        Pull::on(&[("prices/__init__.py", TOTAL), ("a.py", "import prices\n")]).delete("prices/__init__.py");
    assert_eq!(
        told(pull.broken()),
        ["high: `prices/__init__.py` was removed, but is still used: -prices/__init__.py:1 a.py:1"]
    );
    assert_eq!(told(pull.write("requirements.txt", "prices==2.0\n").broken()), NOTHING);
}

#[test]
fn quotes_are_capped_and_the_count_is_true() {
    let user = format!("import cart\n{}", "cart.total([])\n".repeat(MAX_QUOTES + 5));
    let findings =
        Pull::on(&[("cart.py", TOTAL), ("a.py", &user)]).replace("cart.py", "total", "amount").broken();
    assert_eq!(findings[0].evidence.len(), 1 + MAX_QUOTES);
    assert!(findings[0].explanation.contains("55 calls") && findings[0].explanation.contains("first 50"));
}

#[test]
fn what_could_not_be_read_or_parsed_does_not_look_clean() {
    let mut damaged = renamed();
    damaged.is_damaged = true;
    assert_eq!(damaged.run(|change| change.check()).unwrap_err().message, "The object is missing.");
    let remarks = shop().replace("shop/cart.py", "RATE = 2", "RATE = (2").outcome().remarks;
    assert!(remarks[0].contains("1 changed file that did not parse: `shop/cart.py`"), "{remarks:?}");
}

#[test]
fn a_new_alias_that_hides_a_member_breaks_no_caller() {
    let base = "class Base:\n    def total(self): pass\n    amount = total\n\nclass Cart(Base):\n    size = 1\n\nclass Old(Base): pass\n\nCart().amount()\n";
    for alias in
        ["if TYPE_CHECKING:\n        def total(self): ...\n        amount = total", "amount = injected"]
    {
        let pull = Pull::on(&[("cart.py", base)]).replace("cart.py", "size = 1", alias);
        assert_eq!(told(pull.replace("cart.py", "class Old(Base): pass\n", "").broken()), NOTHING);
    }
}
