use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn read(format: Format, printed: &str, written: &str) -> Results {
    let mut reader = Reader::new(format);
    printed.lines().for_each(|line| drop(reader.line(line)));
    reader.report(Some(written.into()));
    reader.finish(&[("/tree/".to_owned(), "")])
}

fn lines(results: &Results) -> Vec<String> {
    let tests = results.tests.iter().map(|test| format!("{} {}", test.outcome, test.name));
    tests.chain(results.unloadable.iter().map(|name| format!("unloadable {name}"))).collect()
}

#[test]
fn nothing_that_did_not_run_passes_and_no_runner_hides_another() {
    let disabled = r#"<testsuite name="s"><testcase name="a" status="notrun"/></testsuite>"#;
    assert_eq!(lines(&read(Format::Any, "1..1\nnot ok 1 b", disabled)), ["failed b", "skipped s::a"]);
    assert_eq!(read(Format::Reports, "", r#"{"started": ["a", "a"]}"#).last_running.as_deref(), Some("a"));
}

#[test]
fn a_long_heading_is_not_kept_for_each_of_its_tests() {
    let printed = format!("TAP version 13\n# {}\n{}", "x".repeat(1 << 20), "ok\n".repeat(2_000));
    assert_eq!(read(Format::Tap, &printed, "").tests.len(), 2_000);
}

#[test]
fn cargos_names_hold_no_line_and_quoted_output_is_no_result() {
    let printed = r#"{"reason":"compiler-artifact","target":{"src_path":"/tree/a/src/lib.rs"},"executable":"/t/a-1"}
error: could not compile `b` (test "it") due to 1 previous error
     Running unittests src/lib.rs (/t/a-1)
running 3 tests
test one - should panic ... ok
test two ... printed by a child
FAILED
test three ... ignored, slow
failures:
test quoted ... ok
test result: FAILED. 1 passed; 1 failed
     Running tests/dies.rs (/t/dies-2)
running 2 tests
error: test failed, to rerun pass `--test dies`
   Doc-tests a
running 3 tests
test src/lib.rs - f (line 100) ... FAILED
test src/lib.rs - f (line 9) - compile fail ... ok
test src/lib.rs - (line 1) ... ok
test result: FAILED. 2 passed; 1 failed"#;
    assert_eq!(
        lines(&read(Format::Libtest, printed, "")),
        [
            "passed a/src/lib.rs::one",
            "skipped a/src/lib.rs::three",
            "failed a/src/lib.rs::two",
            "passed src/lib.rs",
            "passed src/lib.rs - f",
            "failed src/lib.rs - f #2",
            "unloadable b (test \"it\")",
            "unloadable tests/dies.rs",
        ]
    );
}

#[test]
fn tap_nests_and_a_subtest_that_never_ends_has_failed() {
    let printed = "TAP version 13
# Subtest: a.js
    ok 1 - same
    not ok 2 - same
      ---
      diff: |
        ok 9 - quoted
        ...
      ...
    not ok 3 - later # TODO
    ok 4 - \\#4 # SKIP why
not ok 1 - a.js # time=3ms
# Subtest: b.js
    ok 1 - first";
    let results = read(Format::Tap, printed, "");
    assert_eq!(
        lines(&results),
        [
            "failed a.js",
            "skipped a.js > #4",
            "skipped a.js > later",
            "passed a.js > same",
            "failed a.js > same #2",
            "failed b.js",
            "passed b.js > first",
        ]
    );
    assert!(results.tests[..5].iter().all(|test| test.family == "a.js"));
    assert!(read(Format::Tap, "ok then", "").tests.is_empty());
}

#[test]
fn go_tells_a_failed_build_from_a_failed_test() {
    let printed = r#"{"Action":"run","Package":"a","Test":"TestA/one"}
{"Action":"fail","Package":"a"}
{"Action":"fail","Package":"b","FailedBuild":"b [b.test]"}
{"Action":"skip","Package":"c"}
FAIL	d [build failed]"#;
    let results = read(Format::Go, printed, "");
    assert_eq!(lines(&results), ["failed a::TestA/one", "unloadable b", "unloadable d"]);
    assert_eq!(results.tests[0].family, "a::TestA");
}

#[test]
fn report_files_are_known_by_their_content() {
    let junit = "<?xml version='1.0'?><testsuite>
        <testcase classname='A' name='one(int)[1]'><error/></testcase>
        <testcase classname='A' name='two[Thing@1b6d3586]'><skipped/></testcase>
        <testcase classname='B' name='initializationError'><error/></testcase></testsuite>";
    let results = read(Format::Jvm, "[ERROR] /tree/C.java:[1,2] cannot find symbol", junit);
    assert_eq!(
        lines(&results),
        ["failed A::one(int)[1]", "skipped A::two[Thing@…]", "unloadable B", "unloadable C.java"]
    );
    assert_eq!(results.tests[0].family, "A::one");

    let jest = r#"{"testResults": [{"name": "/tree/a.js", "status": "failed", "assertionResults": []},
        {"name": "/tree/b.js", "assertionResults": [{"ancestorTitles": ["c"], "title": "d", "status": "todo"}]}]}"#;
    assert_eq!(lines(&read(Format::Tap, "1..1\nok 1", jest)), ["skipped b.js > c > d", "unloadable a.js"]);

    let events = "{\"started\":[\"a\",\"a\"]}\n{\"ended\":[\"a\",\"a\",\"passed\"]}\n{\"started\":[\"b\",\"b\"]}\n{\"end";
    assert_eq!(lines(&read(Format::Reports, "", events)), ["passed a", "failed b"]);
}

#[test]
fn deep_xml_is_read_and_broken_xml_does_not_pass_for_empty() {
    let deep = "<a>".repeat(50_000) + "<testcase name='a'/>" + &"</a>".repeat(50_000);
    assert_eq!(read(Format::Reports, "", &deep).tests.len(), 1);
    assert_eq!(read(Format::Reports, "", "<testsuite><testcase").unloadable.len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn whatever_is_printed_names_are_unique(
        text in r"(( {4}){0,2}(1\.\.2|(not )?ok( - a| - a #2| # SKIP)?|# Subtest: é|  ---|  \.\.\.|running 1 test|test a \.\.\. ok|test result: )\n){0,24}",
    ) {
        let results = read(Format::Any, &text, &text);
        let names: HashSet<_> = results.tests.iter().map(|test| &test.name).collect();
        prop_assert_eq!(names.len(), results.tests.len());
    }
}
