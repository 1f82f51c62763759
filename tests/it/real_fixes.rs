//! Bugs that real packages shipped, fixed through the service and proven by those packages' own tests.
//!
//! A scripted provider finds the bug, supplies each patch, and agrees in every re-review. So only the proof stands
//! between a wrong patch and `resolved`.
#![cfg(target_os = "linux")]

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tracegate_testkit::github::NewPull;
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::reviewer::{Fault, Reviewer};
use tracegate_testkit::service::workshop::{author, edit};
use tracegate_testkit::service::{FORGE_TOKEN, Setup, Team};

const PATIENCE: Duration = Duration::from_secs(30 * 60);

struct Bug {
    path: &'static str,
    /// The faulty lines, and what mends them.
    faulty: String,
    mended: &'static str,
    comment: &'static str,
    /// Empty if the release's tests show the bug already.
    test: Vec<Value>,
    test_that_expects_the_bug: Value,
    breaking: Value,
}

/// `script` unpacks a release into the current folder.
fn unpacked(script: &str) -> TestRepo {
    let (source, downloads) = (TestRepo::new(), tempfile::tempdir().unwrap());
    let sdist = r#"sdist() { python3 -m pip download -q --no-deps --no-binary "$1" -d "$DL/$2" "$1==$2"; }"#;
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("{sdist}\n{script}")]).current_dir(source.path()).env("DL", downloads.path());
    assert!(shell.status().unwrap().success(), "the release cannot be had");
    source
}

async fn at_rest(team: &Team) -> Value {
    let started = Instant::now();
    loop {
        let fix = team.admin.read(&team.api("/fixes/1")).await;
        if fix["status"] != "proposing" && fix["status"] != "proving" {
            return fix;
        }
        assert!(started.elapsed() < PATIENCE, "{fix:#}");
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

/// The pull request brings the release's own code, onto a default branch that lacks the bug.
async fn mend(source: TestRepo, bug: Bug) {
    let released = std::fs::read_to_string(source.path().join(bug.path)).unwrap();
    source.write(bug.path, released.replace(&bug.faulty, bug.mended)).commit("Start without the bug");
    let inherited = std::env::vars().filter(|(name, _)| !name.starts_with("TRACEGATE_"));
    let setup = inherited.fold(Setup::new(env!("CARGO_BIN_EXE_tracegate")).await, |setup, (name, value)| {
        setup.with(&name, value)
    });
    let mut team = Team::before_enrolment(setup.up().await, source).await;
    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    team.enrol().await;

    let with =
        |edits: &[&Value], test: &[Value]| edits.iter().copied().chain(test).cloned().collect::<Vec<_>>();
    let (fix, idle) = (
        edit(bug.path, &bug.faulty, bug.mended),
        edit(bug.path, &bug.faulty, &[bug.comment, &bug.faulty].concat()),
    );
    let patches = vec![
        with(&[&idle], &bug.test),
        with(&[&idle, &bug.test_that_expects_the_bug], &[]),
        with(&[&fix, &bug.breaking], &bug.test),
        with(&[&fix], &bug.test),
    ];
    let quote = bug.faulty.lines().next().unwrap().trim();
    team.provider
        .set_script(author(Reviewer::new([Fault::new(bug.path, quote, "A wrong result", "high")]), patches));
    team.source.branch("release").write(bug.path, released).commit("Take the release's code");
    let report = team
        .review_of(&team.hosted.open_pull(&team.source, NewPull::from_branch("release")).await, "complete")
        .await;
    assert_eq!(report["findings"][0]["title"], "A wrong result");

    team.admin.post(&team.api("/findings/1/fixes"), json!({})).await.expect(202);
    for number in 0..4 {
        if number == 3 {
            team.admin
                .post(&team.api("/fixes/1/propose"), json!({"version": at_rest(&team).await["version"]}))
                .await
                .expect(202);
        }
        let (waiting, started) = (at_rest(&team).await, Instant::now());
        assert_eq!(waiting["status"], "awaiting_confirmation", "{waiting:#}");
        team.confirm(&team.admin, &waiting).await.expect(202);
        let attempt = at_rest(&team).await["attempts"][number].take();
        let baseline = &attempt["proof"]["stages"][0]["counts"];
        println!(
            "{} {number}: {} in {:.0?}, from {baseline}. {}",
            bug.path,
            attempt["resolution"],
            started.elapsed(),
            attempt["reason"]
        );
        let expected: &[&str] =
            [&["failed", "tests_pass"][..], &["unproven", "tests_pass"], &["failed"], &["proven"]][number];
        assert!(expected.contains(&attempt["proof"]["proof"].as_str().unwrap()), "{attempt:#}");
        assert_eq!(attempt["resolution"] == "resolved", number == 3, "{attempt:#}");
    }
}

#[tokio::test]
#[ignore = "needs Python, and downloads from its package index"]
async fn more_itertools_last_of_an_object_that_cannot_be_reversed() {
    let test = |check: &str| {
        let class = "\n\nclass UnreversibleTests(TestCase):\n    def test_last(self):\n        class Forward:\n            __reversed__ = None\n\n            def __iter__(self):\n                return iter([1, 2])\n\n";
        edit("tests/test_more.py", "", &format!("{class}        {check}\n"))
    };
    let source = unpacked(r#"sdist more-itertools 10.7.0; tar xf "$DL"/*/*.tar.gz --strip-components 1"#);
    let bug = Bug {
        path: "more_itertools/more.py",
        faulty:
            "        if hasattr(iterable, '__reversed__'):\n            return next(reversed(iterable))\n"
                .into(),
        mended: "        if getattr(iterable, '__reversed__', None) is not None:\n            return next(reversed(iterable))\n",
        comment: "        # Mended.\n",
        test: vec![test("self.assertEqual(mi.last(Forward()), 2)")],
        test_that_expects_the_bug: test("self.assertRaises(ValueError, mi.last, Forward())"),
        breaking: edit(
            "more_itertools/more.py",
            "return deque(iterable, maxlen=1)[-1]",
            "return list(iterable)[:2][-1]",
        ),
    };
    mend(source, bug).await;
}

#[tokio::test]
#[ignore = "needs Python, and downloads from its package index"]
async fn click_flags_with_a_type() {
    let check = "[\"--foo\"] if pass_flag else [])\n    assert result.output == f\"{expected}\\n\"\n";
    let source = unpacked(
        r#"sdist click 8.2.0; sdist click 8.2.1; tar xf "$DL"/8.2.0/*.tar.gz --strip-components 1
            tar xf "$DL"/8.2.1/*.tar.gz --strip-components 1 click-8.2.1/tests/test_options.py"#,
    );
    let bug = Bug {
        path: "src/click/core.py",
        faulty: "        if is_flag and type is None:\n            if flag_value is None:\n                flag_value = not self.default\n".into(),
        mended: "        if flag_value is None and is_flag:\n            flag_value = not self.default\n        if type is None and is_flag:\n",
        comment: "        # Mended.\n",
        test: Vec::new(),
        test_that_expects_the_bug: edit("tests/test_options.py", check, &check.replace("== f\"{expected}\\n\"", "in (f\"{expected}\\n\", \"\\n\", \"False\\n\")")),
        breaking: edit("src/click/core.py", "| None:\n        if self.hidden:\n", "| None:\n        if not self.hidden:\n"),
    };
    mend(source, bug).await;
}

/// npm's archive has no tests. Name a checkout of the tag `v7.6.3` in `TRACEGATE_TEST_SEMVER` to use the project's
/// own; otherwise its `tap` runs one test of ours.
#[tokio::test]
#[ignore = "needs Node.js, and downloads from its registry"]
async fn semver_difference_from_a_prerelease() {
    let unpack = r#"if [ -n "${TRACEGATE_TEST_SEMVER-}" ]; then git -C "$TRACEGATE_TEST_SEMVER" archive HEAD | tar x
        else (cd "$DL" && npm pack -s semver@7.6.3 >/dev/null); tar xf "$DL"/*.tgz --strip-components 1; fi"#;
    let test = |from: &str, to: &str, wanted: &str| {
        format!(
            "test('from {from} to {to}', (t) => {{\n  t.equal(diff('{from}', '{to}'), {wanted})\n  t.end()\n}})\n"
        )
    };
    let (source, tests) = (unpacked(unpack), "test/functions/diff.js");
    if !source.path().join(tests).exists() {
        let imports = "const { test } = require('tap')\nconst diff = require('../../functions/diff')\n";
        source.write(tests, [imports, &test("1.0.0", "1.0.0", "null")].concat());
        source.write("map.js", "module.exports = () => null\n").write(".taprc", "check-coverage: false\n");
    }
    let released = std::fs::read_to_string(source.path().join("functions/diff.js")).unwrap();
    let from = |text: &str| released.find(text).unwrap();
    let bug = Bug {
        path: "functions/diff.js",
        faulty: released[from("    if (highVersion.patch)")..from("  }\n\n  // add the `pre`")].into(),
        mended: "    const part = ['major', 'minor'].find((name) => lowVersion[name] !== highVersion[name])\n    return part || (highVersion.patch ? 'patch' : 'minor')\n",
        comment: "    // Mended.\n",
        test: vec![edit(tests, "", &test("1.7.2-1", "1.8.1", "'minor'"))],
        test_that_expects_the_bug: edit(tests, "", &test("1.7.2-1", "1.8.1", "'patch'")),
        breaking: edit("functions/diff.js", "    return null\n", "    return 'none'\n"),
    };
    mend(source, bug).await;
}

#[tokio::test]
#[ignore = "downloads from Rust's registry"]
async fn strsim_jaro_of_one_character() {
    let test = |score: &str| {
        let next = "    #[test]\n    fn generic_jaro_diff() {\n";
        edit(
            "src/lib.rs",
            next,
            &format!(
                "    #[test]\n    fn jaro_of_a_letter() {{\n        assert_eq!({score}, jaro(\"a\", \"a\"));\n    }}\n\n{next}"
            ),
        )
    };
    let source = unpacked(
        r#"(cd "$DL" && cargo init -q --vcs none --name user && cargo add -q strsim@=0.9.2 && cargo vendor -q >/dev/null)
            cp -r "$DL"/vendor/strsim/* ."#,
    );
    let bug = Bug {
        path: "src/lib.rs",
        faulty: "    } else if a_len == 0 || b_len == 0 || (a_len == 1 && b_len == 1) {\n".into(),
        mended: "    } else if a_len == 1 && b_len == 1 {\n        return f64::from(u8::from(a.into_iter().eq(b)));\n    } else if a_len == 0 || b_len == 0 {\n",
        comment: "        // Mended.\n",
        test: vec![test("1.0")],
        test_that_expects_the_bug: test("0.0"),
        breaking: edit("src/lib.rs", "if x != y { count += 1 }", "if x != y { count += 2 }"),
    };
    mend(source, bug).await;
}
