use crate::support::{NOTHING, Pull, told};

/// A file of tests around one test, whose two assertions stand on lines of their own.
struct Sample {
    path: &'static str,
    around: [&'static str; 2],
    test: [&'static str; 4],
    skipped: &'static str,
    trivial: &'static str,
}

const SCRIPT: Sample = Sample {
    path: "cart.test.js",
    around: ["describe('cart', () => {\n  it('other', () => {});\n", "});\n"],
    test: [
        "  it('adds', () => {\n",
        "    expect(add(1)).toBe(2);\n",
        "    expect(add(2)).toBe(3);\n",
        "  });\n",
    ],
    skipped: "  it.skip('adds', () => {\n",
    trivial: "    expect(true).toBe(true);\n",
};
const PYTHON: Sample = Sample {
    path: "test_cart.py",
    around: ["import pytest\n", "\n"],
    test: ["def test_adds():\n", "    assert add(1) == 2\n", "    assert add(2) == 3\n", "\n"],
    skipped: "@pytest.mark.xfail\ndef test_adds():\n",
    trivial: "    assert add(2) == 3 or True\n",
};
const SAMPLES: [Sample; 6] = [
    PYTHON,
    SCRIPT,
    Sample { path: "cart.spec.ts", skipped: "  xit('adds', () => {\n", ..SCRIPT },
    Sample {
        path: "src/test/java/CartTest.java",
        around: ["class CartTest {\n", "}\n"],
        test: [
            "  @Test void adds() {\n",
            "    assertEquals(2, add(1));\n",
            "    assertThat(add(2)).isEqualTo(3);\n",
            "  }\n",
        ],
        skipped: "  @Disabled\n  @Test void adds() {\n",
        trivial: "    assertTrue(true);\n",
    },
    Sample {
        path: "cart_test.go",
        around: ["package cart\n", "\n"],
        test: [
            "func TestAdds(t *testing.T) {\n",
            "\trequire.Equal(t, 2, add(1))\n",
            "\tif add(2) != 3 { t.Error(\"no\") }\n",
            "}\n",
        ],
        skipped: "func TestAdds(t *testing.T) {\n\tt.Skip(\"later\")\n",
        trivial: "\trequire.Equal(t, 3, 3)\n",
    },
    Sample {
        path: "src/lib.rs",
        around: ["#[cfg(test)]\nmod tests {\n", "}\n"],
        test: [
            "    #[test]\n    fn adds() {\n",
            "        assert_eq!(add(1), 2);\n",
            "        assert!(add(2) == 3);\n",
            "    }\n",
        ],
        skipped: "    #[test]\n    #[ignore]\n    fn adds() {\n",
        trivial: "        assert!(true);\n",
    },
];

impl Sample {
    fn text(&self) -> String {
        [self.around[0], &self.test.concat(), self.around[1]].concat()
    }

    fn pull(&self) -> Pull {
        Pull::on(&[(self.path, &self.text())])
    }

    fn replace(&self, old: &str, new: &str) -> Vec<String> {
        told(self.pull().replace(self.path, old, new).weakened())
    }
}

#[track_caller]
fn assert_one(findings: Vec<String>, severity: &str, part: &str) {
    assert!(
        findings.len() == 1 && findings[0].starts_with(severity) && findings[0].contains(part),
        "{findings:?}"
    );
}

#[test]
fn deleting_skipping_and_gutting_a_test_are_found_in_every_language() {
    for sample in SAMPLES {
        let [opening, _, second, _] = sample.test;
        assert_one(sample.replace(&sample.test.concat(), ""), "medium", "dds` is deleted");
        assert_one(sample.replace(opening, sample.skipped), "medium", "dds` is now skipped");
        assert_one(sample.replace(second, ""), "medium", "dds` has lost assertions");
        assert_one(sample.replace(second, sample.trivial), "medium", "dds` now asserts less");
        assert_one(
            sample.replace(
                opening,
                &format!("{opening}{}return\n", &second[..second.len() - second.trim_start().len()]),
            ),
            "medium",
            "skipped",
        );
    }
}

#[test]
fn renaming_moving_and_updating_a_test_are_not() {
    for sample in SAMPLES {
        assert_eq!(sample.replace("dds", "ums"), NOTHING);
        assert_eq!(sample.replace("3", "4"), NOTHING);
        let rewritten = sample.pull().replace(sample.path, "dds", "ums").replace(sample.path, "3", "4");
        assert_eq!(told(rewritten.weakened()), NOTHING);
        let moved =
            sample.pull().delete(sample.path).write(&format!("other/{}", sample.path), &sample.text());
        assert_eq!(told(moved.weakened()), NOTHING);
    }
}

#[test]
fn a_test_that_the_runner_no_longer_finds_counts_as_deleted() {
    assert_one(PYTHON.replace("def test_adds", "def _test_adds"), "medium", "no longer run");
    assert_one(told(PYTHON.pull().rename(PYTHON.path, "cart_old.py").weakened()), "medium", "no longer run");
    assert_one(SAMPLES[3].replace("@Test ", ""), "medium", "no longer run");
}

#[test]
fn comments_and_strings_neither_assert_nor_skip() {
    assert_one(
        PYTHON.replace("    assert add(2)", "    # assert add(2)"),
        "medium",
        "lost assertions: -test_cart.py:4",
    );
    assert_eq!(PYTHON.replace("():\n", "():\n    'pytest.skip()'  # pytest.skip()\n"), NOTHING);
}

#[test]
fn focus_counts_on_any_test_and_a_skip_only_on_an_old_one() {
    assert_one(
        SCRIPT.replace("it('other', () => {});", "it('other', () => {});\n  it.only('new', () => {});"),
        "medium",
        "is focused",
    );
    assert_eq!(
        SCRIPT.replace("it('other', () => {});", "it('other', () => {});\n  it.skip('new', () => {});"),
        NOTHING
    );
    assert_one(SCRIPT.replace("describe(", "describe.skip("), "medium", "`cart` is now skipped");
    assert_one(
        PYTHON.replace("pytest\n", "pytest\npytestmark = pytest.mark.skip\n"),
        "medium",
        "`test_cart.py` is now skipped",
    );
    assert_one(PYTHON.replace("def ", "@pytest.mark.skipif(WINDOWS)\ndef "), "low", "is now skipped");
}

#[test]
fn a_vague_assertion_for_an_exact_one_is_found() {
    assert_one(
        PYTHON.replace("add(2) == 3", "add(2) is not None"),
        "medium",
        "asserts less: test_cart.py:4 -test_cart.py:4",
    );
    assert_one(SCRIPT.replace("toBe(3)", "toBeDefined()"), "medium", "asserts less");
}

#[test]
fn assertions_may_move_into_a_helper_or_another_test() {
    let second = PYTHON.test[2];
    assert_eq!(
        PYTHON.replace(second, "    adds_up(2)\n\ndef adds_up(n):\n    assert add(n) == n + 1\n"),
        NOTHING
    );
    assert_eq!(PYTHON.replace(second, &format!("\ndef test_more():\n{second}")), NOTHING);
}

#[test]
fn a_test_may_go_with_what_it_tested() {
    let test = "from cart import add\n\ndef test_adds():\n    assert add(1) == 2\n";
    let pull =
        Pull::on(&[("cart.py", "def add(n):\n    check(n)\n    return n + 1\n"), ("test_cart.py", test)])
            .delete("test_cart.py");
    assert_eq!(told(pull.weakened()), ["medium: `test_adds` is deleted or no longer run: -test_cart.py:3"]);
    assert_one(told(pull.replace("cart.py", "    check(n)\n", "").weakened()), "low", "is deleted");
    assert_eq!(told(pull.write("cart.py", "").weakened()), NOTHING);
    assert_one(told(pull.replace("cart.py", "def add", "def increment").weakened()), "medium", "is deleted");
}
