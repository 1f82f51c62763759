//! Tests and assertions that are still written, and can no longer fail.

use crate::support::{NOTHING, Pull, told};

const FUNCTIONS: &str = "import pytest\n\ndef test_adds():\n    assert add(1, 2) == 3\n    assert add(0, 0) == 0\n\ndef test_subtracts():\n    assert sub(3, 2) == 1\n";
const CLASS: &str = "class Sums(unittest.TestCase):\n    def test_adds(self):\n        self.assertEqual(add(1), 2)\n        log.assert_called_with(1)\n";
const SCRIPT: &str = "it('adds', () => {\n  expect(add(1)).toBe(2);\n});\n";
const GO: &str =
    "package a\n\nfunc TestAdds(t *testing.T) {\n\tif add(1) != 2 {\n\t\tt.Fatal(\"no\")\n\t}\n}\n";
const RUST: &str =
    "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add(1), 2);\n    }\n}\n";
const JAVA: &str =
    "class SumTest {\n  @Test(expected = Overflow.class)\n  public void adds() {\n    add(1);\n  }\n}\n";
const SUBTRACTS: &str = "    assert sub(3, 2) == 1\n";

fn after(text: &str, old: &str, new: &str) -> Vec<String> {
    let path = match text {
        SCRIPT => "sum.test.js",
        GO => "sum_test.go",
        RUST => "src/lib.rs",
        JAVA => "src/test/SumTest.java",
        _ => "tests/test_sum.py",
    };
    told(Pull::on(&[(path, text)]).replace(path, old, new).weakened())
}

#[track_caller]
fn assert_each(part: &str, cases: &[[&str; 3]]) {
    for [text, old, new] in cases {
        let findings = after(text, old, new);
        assert!(findings.len() == 1 && findings[0].contains(part), "{new}: {findings:?}");
    }
}

#[test]
fn an_assertion_that_never_runs_or_whose_failure_is_dropped_asserts_less() {
    let caught = |handler: &str| format!("    try:\n    {SUBTRACTS}    except {handler}\n");
    let expectation = "  expect(add(1)).toBe(2);\n";
    let tried = |body: &str| format!("  try {{\n  {expectation}  }} catch (error) {{{body}}}\n");
    assert_each(
        "asserts less",
        &[
            [FUNCTIONS, SUBTRACTS, &caught("AssertionError:\n        pass")],
            [FUNCTIONS, SUBTRACTS, &caught("Exception as error:\n        print(error)")],
            [FUNCTIONS, SUBTRACTS, &format!("    if False:\n    {SUBTRACTS}")],
            [SCRIPT, expectation, &tried("")],
            [GO, "add(1) != 2", "false"],
        ],
    );
    for handler in ["OSError:\n        pass", "AssertionError:\n        dump()\n        raise"] {
        assert_eq!(after(FUNCTIONS, SUBTRACTS, &caught(handler)), NOTHING);
    }
    assert_eq!(after(SCRIPT, expectation, &tried(" done(error); ")), NOTHING);
}

#[test]
fn an_assertion_that_loses_what_it_compared_with_asserts_less() {
    assert_each(
        "asserts less",
        &[
            [FUNCTIONS, "2) == 1", "2)"],
            [FUNCTIONS, "2) == 1", "2) == sub(3, 2)"],
            [CLASS, "assertEqual(add(1), 2)", "assertTrue(add(1))"],
            [CLASS, "called_with(1)", "called()"],
            [SCRIPT, ".toBe(2)", ""],
            [SCRIPT, "toBe(2)", "toEqual(expect.anything())"],
        ],
    );
    assert_eq!(after(&FUNCTIONS.replace("== 1", "== True"), " == True", ""), NOTHING);
    assert_eq!(after(SCRIPT, "toBe(2)", "not.toHaveBeenCalled()"), NOTHING);
}

#[test]
fn editing_one_assertion_does_not_hide_the_removal_of_another() {
    let both = "    assert add(1, 2) == 3\n    assert add(0, 0) == 0\n";
    assert_each(
        "lost assertions: -tests/test_sum.py:5",
        &[[FUNCTIONS, both, "    assert add(1, 2) == 3, 'sum'\n"]],
    );
    assert_each("lost assertions", &[[JAVA, "(expected = Overflow.class)", ""]]);
    for merged in [
        "    assert (add(1, 2), add(0, 0)) == (3, 0)\n",
        "    for a, c in CASES:\n        assert add(a, 2) == 3\n",
    ] {
        assert_eq!(after(FUNCTIONS, both, merged), NOTHING);
    }
}

#[test]
fn a_test_is_skipped_by_whatever_keeps_it_from_running_or_turns_its_failure_round() {
    assert_each(
        "is now skipped",
        &[
            [FUNCTIONS, SUBTRACTS, &format!("    return None\n{SUBTRACTS}")],
            [FUNCTIONS, "pytest\n", "pytest\n__test__ = False\n"],
            [CLASS, "    def", "    def setUp(self):\n        self.skipTest('later')\n    def"],
            [GO, "package", "//go:build ignore\n\npackage"],
            [RUST, "#[test]", "#[cfg(any())]\n    #[test]"],
            [RUST, "cfg(test)", "cfg(all(test, false))"],
            [RUST, "#[test]", "#[test]\n    #[should_panic]"],
        ],
    );
    assert_eq!(after(RUST, "#[test]", "#[cfg(unix)]\n    #[test]"), NOTHING);
    assert_each("medium", &[[FUNCTIONS, "def test_adds", "@pytest.mark.skipif(True)\ndef test_adds"]]);
}

#[test]
fn a_test_that_is_no_longer_collected_counts_as_deleted() {
    assert_each(
        "no longer run",
        &[
            [FUNCTIONS, "test_subtracts", "test_adds"],
            [FUNCTIONS, "def test_adds", "@pytest.fixture\ndef test_adds"],
            [CLASS, "(unittest.TestCase)", ""],
        ],
    );
    assert_eq!(after(CLASS, "Sums(unittest.TestCase)", "TestSums"), NOTHING);
    let variant = "    def test_subtracts():\n        assert sub(3, 2) == 1\n";
    let old = format!("def test_subtracts():\n{SUBTRACTS}");
    assert_eq!(after(FUNCTIONS, &old, &format!("if FAST:\n{variant}else:\n{variant}")), NOTHING);
    let moved = Pull::on(&[("tests/test_sum.py", FUNCTIONS)]).rename("tests/test_sum.py", "tests/sum_old.py");
    assert_eq!(moved.weakened()[0].evidence.len(), 2);
    let crate_ = Pull::on(&[
        ("src/lib.rs", "fn add() {}\n#[cfg(test)]\nmod tests;\n"),
        ("src/tests.rs", "#[test]\nfn adds() {}\n"),
    ]);
    assert_eq!(
        told(crate_.write("src/lib.rs", "fn add() {}\n").weakened()),
        ["medium: `adds` is deleted or no longer run: -src/tests.rs:2"]
    );
    assert_eq!(told(crate_.replace("src/lib.rs", "mod tests", "pub mod tests").weakened()), NOTHING);
}

#[test]
fn a_variable_named_like_deleted_code_does_not_excuse_deleting_its_test() {
    let test = "def test_adds():\n    result = add(1)\n    assert result == 2\n";
    let pull = Pull::on(&[("a.py", "def result():\n    pass\n"), ("test_a.py", test)]);
    assert_eq!(pull.write("a.py", "").write("test_a.py", "").weakened().len(), 1);
}
