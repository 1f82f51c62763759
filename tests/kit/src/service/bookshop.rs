//! A repository with enough in it to browse.

use crate::repo::TestRepo;

const CART: &str = "\
from shop.tax import rate


class Cart:
    def total(self):
        net = self.subtotal()
        return net * rate()

    def subtotal(self):
        return 1


class Gift(Cart):
    def total(self):
        return 0
";

/// Has confirmed, inferred and unresolved calls, 120 callers of `hub`, files that the index skips, and `markup`
/// as the name of a directory, a file and a test.
pub fn bookshop(markup: &str) -> TestRepo {
    let callers: String = (0..120).map(|at| format!("\ndef caller{at}():\n    hub()\n")).collect();
    let source = TestRepo::new();
    source
        .write("shop/__init__.py", "")
        .write("shop/cart.py", CART)
        .write("shop/tax.py", "def rate():\n    return 2\n")
        .write("shop/many.py", format!("def hub():\n    pass\n{callers}"))
        .write("web/pay.py", "from shop.cart import Cart\n\ndef pay():\n    return Cart().total()\n")
        .write(
            "web/guess.py",
            "def show(basket):\n    basket.wrap_as_present()\n    return basket.subtotal()\n",
        )
        .write("web/broken.py", "def broken(:\n")
        .write("web/ui/app.js", "export function app() {}\n")
        .write("tests/test_pay.py", "from web.pay import pay\n\ndef test_total():\n    assert pay()\n")
        .write(format!("{markup}/{markup} #?%.test.js"), format!("it(\"{markup}\", () => {{}});\n"))
        .write("logo.png", b"\x89PNG\0\0")
        .write(".env", "TOKEN=canary\n")
        .commit("Open the bookshop");
    source
}
