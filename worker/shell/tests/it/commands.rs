//! Runs: matching them, trusting them, and what is known of their exit status.

use tracegate_shell::{
    Channels, CommandPattern, Context, Exit, GapReason, Match, Reliance, analyze, analyze_argv,
    shows_failed_cd,
};

use crate::summary::{CONTEXT, check_in, summary};

fn patterns(texts: &[&str]) -> Vec<CommandPattern> {
    texts.iter().map(|text| CommandPattern::parse(text).unwrap()).collect()
}

#[test]
fn a_pattern_matches_any_spelling() {
    use Match::{Maybe, No, Yes};
    for (pattern, command, expected) in [
        ("rm -rf", "/bin/rm a -f -v -R", Yes),
        ("rm -rf", "sudo xargs rm --force --recursive", Yes),
        ("rm -rf", "rm -r a", No),
        ("rm -rf", "rm -- -rf $x", No),
        ("rm -rf", "rm a/*.o", No),
        ("rm -rf", "rm $flags a", Maybe),
        ("rm -rf", "$x a", Maybe),
        ("rm -rf", "git rm -rf a; echo rm -rf", No),
        ("rm -rf /", "rm -rf a /", Yes),
        ("rm -rf /", "rm -rf /tmp", No),
        ("sudo rm -rf", "sudo -u a rm -f -r b", Yes),
        ("git push --force", "git -C a push origin main -uf", Yes),
        ("git push -f", "git push origin +main", Yes),
        ("git push --force", "git push origin a--force", No),
        ("git push --force", "git push --mirror", Yes),
        ("git push --delete", "git push origin :a", Yes),
        ("git branch -D", "git branch --delete --force a", Yes),
        ("git branch -d -f", "git branch -D a", Yes),
        ("git branch -D", "git branch -d a", No),
        ("kill -9", "kill -s KILL 1", Yes),
        ("kill -KILL", "kill -9 1", Yes),
        ("kill -9", "kill 9", No),
        ("npm publish", "npm --access public publish", Yes),
        ("git push", "git stash push; git commit -m push", No),
        ("git push", "git $x", Maybe),
        ("git push origin main", "git push origin other", No),
        ("git", "git status", Yes),
        ("git commit --no-verify", "git commit -nm a", Yes),
        ("git commit --no-verify", "git commit -m -n", No),
        ("git filter-branch", "git filter-branch --all", Yes),
        ("git filter-branch", "git log filter-branch", No),
        ("npm install", "npm i a", Yes),
        ("npm test", "npm run test -- a", Yes),
        ("npm publish", "npm run publish", No),
        ("pip install", "python3 -m pip install a", Yes),
        ("python", "python3.12 a.py", Yes),
        ("cargo test", "cargo +nightly t", Yes),
        ("kubectl delete", "kubectl -n a delete pod b", Yes),
        ("terraform apply", "terraform plan apply", No),
        ("deploy prod -y", "./deploy --region a prod -vy", Yes),
        ("find -delete", "find . -name a -delete", Yes),
        ("find -delete", "find . -name a", No),
        ("chmod 777", "chmod -R 777 a", Yes),
        ("sed -i", "sed -Ei.bak s/a/b/ c", Yes),
        ("eval", "eval ls", Yes),
    ] {
        let parsed = CommandPattern::parse(pattern).unwrap();
        let found = analyze(command, &CONTEXT).runs.iter().map(|run| parsed.matches(run)).max();
        assert_eq!(found, Some(expected), "{pattern} in {command}");
    }
}

#[test]
fn a_pattern_is_one_plain_command() {
    for text in ["", " ", "a | b", "a; b", "a > b", "a $b", "a 'b"] {
        assert!(CommandPattern::parse(text).is_err(), "{text}");
    }
}

#[test]
fn trust_covers_the_command_and_nothing_around_it() {
    let trusted = patterns(&[
        "cargo test",
        "pytest",
        "make test",
        "npm ci",
        "ruff format",
        "./check.sh",
        "go test",
        "sudo",
    ]);
    check_in(
        &Context { trusted: &trusted, ..CONTEXT },
        &[
            ("cargo test -p a -- --nocapture 2>&1 | tail", ""),
            ("timeout 9 python -m pytest; uv run pytest; .venv/bin/pytest", ""),
            ("npm ci; ./check.sh; make -j4 test V=1; ruff format .", ""),
            ("cargo test > a; pytest --junitxml b", "w:a w:b"),
            ("ruff format a", "r:a/+ w:a/+"),
            ("sudo rm -rf .", "w:./+"),
            ("cargo test $(curl example.com)", "n:example.com"),
            ("cargo run test", "gap:rwxn"),
            ("make test deploy", "gap:rwxn"),
            ("./pytest", "gap:rwxn"),
            ("/tmp/check.sh", "gap:rwxn"),
            ("go test -exec a", "gap:rwxn"),
            ("LD_PRELOAD=a cargo test", "gap:rwxn"),
        ],
    );
    let effects = analyze("ls; pytest", &Context { trusted: &trusted, ..CONTEXT });
    assert_eq!(effects.trusted, [Reliance { index: 1, channels: Channels::ALL }]);
}

#[test]
fn a_test_run_knows_whether_its_status_shows() {
    use Exit::{Hidden, Own, ZeroMeansSuccess};
    for (command, expected) in [
        ("cd a && timeout 9 python -m pytest > log 2>&1", Some(Own)),
        ("bash -c 'npm run test:unit'", Some(Own)),
        ("(pnpm vitest run)", Some(Own)),
        ("./gradlew clean test", Some(Own)),
        ("bash scripts/run_tests.sh", Some(Own)),
        ("cargo test && git commit", Some(ZeroMeansSuccess)),
        ("set -o pipefail; go test ./... | tail", Some(ZeroMeansSuccess)),
        ("set -e; make test; echo done", Some(ZeroMeansSuccess)),
        ("pytest || exit 1", Some(ZeroMeansSuccess)),
        ("pytest | tail", Some(Hidden)),
        ("pytest || true", Some(Hidden)),
        ("pytest && echo a || echo b", Some(Hidden)),
        ("pytest; echo $?", Some(Hidden)),
        ("pytest &", Some(Hidden)),
        ("! pytest", Some(Hidden)),
        ("echo $(pytest)", Some(Hidden)),
        ("if pytest; then echo; fi", Some(Hidden)),
        ("set -e; (pytest; echo) || true", Some(Hidden)),
        ("pytest --collect-only; cargo test --no-run; pytest --version; npm run build; echo pytest", None),
    ] {
        let exits: Vec<Exit> =
            analyze(command, &CONTEXT).runs.iter().filter(|run| run.is_test).map(|run| run.exit).collect();
        assert_eq!(exits, Vec::from_iter(expected), "{command}");
    }
}

#[test]
fn writes_are_ordered_among_runs() {
    let steps =
        |command| analyze(command, &CONTEXT).writes.iter().map(|write| write.step).collect::<Vec<_>>();
    assert_eq!(steps("touch a; pytest > b; echo > c"), [1, 2, 3]);
}

#[test]
fn an_argv_is_read_by_no_shell() {
    assert_eq!(summary(&analyze_argv(&["rm", "$a", ">", "*"], &CONTEXT)), "w:$a w:> w:*");
    assert_eq!(summary(&analyze_argv(&["bash", "-lc", "rm *"], &CONTEXT)), "w:*");
}

#[test]
fn a_shell_that_persists_keeps_its_directory_and_definitions() {
    let first = analyze("cd a; x=b; f() { rm $x; }", &CONTEXT);
    let context = Context { directory: first.directory.as_deref(), carried: Some(&first.carried), ..CONTEXT };
    assert_eq!(summary(&analyze("f", &context)), "w:a/b");
    assert!(analyze("LC_ALL=C ls", &CONTEXT).carried.is_empty());
    assert_eq!(analyze("cd $x", &CONTEXT).directory, None);
}

#[test]
fn a_cd_that_complained_leaves_both_directories_possible() {
    assert!(analyze("cd a; rm b", &CONTEXT).assumes_cd);
    assert!(shows_failed_cd(b"bash: line 1: cd: a: No such file or directory"));
    assert!(shows_failed_cd(b"(eval):cd:1: no such file or directory: a"));
    assert!(!shows_failed_cd(b"12 passed"));
    check_in(
        &Context { cd_failed: true, ..CONTEXT },
        &[("cd a; rm b", "w:b? w:a/b?"), ("cd a && rm b", "w:a/b&")],
    );
}

#[test]
fn a_gap_names_its_reason_and_program() {
    for (command, reason, program) in [
        ("cargo t", GapReason::ProjectCode, "cargo test"),
        ("npm run lint", GapReason::ProjectCode, "npm run lint"),
        ("./a.sh", GapReason::ProjectCode, "./a.sh"),
        ("frobnicate a", GapReason::UnknownProgram, "frobnicate"),
        ("git frobnicate -x", GapReason::UnknownFlag, "git frobnicate"),
        ("cd $x; cat a", GapReason::UnknownDirectory, "cat"),
        ("node -e a", GapReason::InlineCode, "node"),
        ("(", GapReason::Syntax, "shell"),
    ] {
        let gaps: Vec<_> =
            analyze(command, &CONTEXT).gaps.into_iter().map(|gap| (gap.reason, gap.program)).collect();
        assert_eq!(gaps, [(reason, program.to_owned())], "{command}");
    }
}

#[test]
fn trust_in_tests_does_not_cover_rewriting_what_they_expect() {
    let trusted = patterns(&["npm test", "npx jest", "pytest", "vitest -u"]);
    check_in(
        &Context { trusted: &trusted, ..CONTEXT },
        &[
            ("npm test -- -u", "gap:w"),
            ("npx jest --updateSnapshot", "gap:w"),
            ("pytest --snapshot-update", "gap:w"),
            ("vitest -u; python -u -m pytest", ""),
            ("npm test --script-shell ./a", "gap:rwxn"),
        ],
    );
}

#[test]
fn trust_does_not_cover_a_replaced_tool_or_a_file_handed_to_a_formatter() {
    let trusted = patterns(&["make test", "cargo fmt", "npm run format"]);
    check_in(
        &Context { trusted: &trusted, ..CONTEXT },
        &[
            ("make test CC=./tool", "gap:rwxn"),
            ("make test 'FLAGS=; rm a'", "gap:rwxn"),
            ("make test V=1 PKG=./cart", ""),
            ("cargo fmt -- tests/a.rs", "gap:w"),
            ("npm run format -- a.test.js", "gap:w"),
            ("cargo fmt --all -- --check; npm run format .", ""),
        ],
    );
}
