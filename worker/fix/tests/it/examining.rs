use std::sync::Arc;

use tracegate_domain::{Evidence, Finding, FindingSource, Severity};
use tracegate_fix::{Examined, Host, Target, examine};
use tracegate_index::Snapshot;
use tracegate_testkit::service::workshop::diff_of;

use super::*;

/// The finding stands on the first line of the first file.
fn examined(before: &[(&str, &str)], after: &[(&str, &str)]) -> Examined {
    let source = with_files(before);
    let head = Arc::new(head_of(&source));
    let files: Vec<_> = before.iter().map(|(path, text)| (*path, Some(text.as_bytes()))).collect();
    let index = Arc::new(Snapshot::new(head.commit, Vec::new()).with_files(head.commit, &files));
    let evidence = Evidence {
        path: before[0].0.into(),
        commit: head.commit,
        start_line: 1,
        end_line: 1,
        quote: "".into(),
    };
    let finding = Some(Finding::new(FindingSource::Model, "correctness", Severity::High, "Wrong", evidence));
    let patch = read(&source, diff_of(&source, after)).expect("the fixture works");
    let folder = tempfile::tempdir().expect("the fixture works");
    let host = Host {
        folder: folder.path().into(),
        sandbox: Default::default(),
        mirrors: Default::default(),
        limits: LIMITS,
    };
    examine(&host, &Target { trusted: head.commit, head, index, finding }, &patch).expect("the fixture works")
}

/// In each language: its files, where `CODE` stands for functions, and how a function with a body is written.
const LANGUAGES: &[(&str, &str, &str)] = &[
    ("a.py", "CODE", "def NAME():\n    return BODY\n"),
    ("a.js", "CODE", "export function NAME() { return BODY; }\n"),
    ("a.ts", "CODE", "export function NAME(): number { return BODY; }\n"),
    ("a.go", "package a; CODE", "func NAME() int { return BODY }\n"),
    ("src/lib.rs", "CODE", "pub fn NAME() -> i32 { BODY }\n"),
    ("A.java", "class A { CODE}\n", "static int NAME() { return BODY; }\n"),
];

#[test]
fn a_broken_caller_rejects_and_an_unrelated_loss_is_named_in_every_language() {
    for (path, frame, function) in LANGUAGES {
        let file = |functions: &[(&str, &str)]| {
            let written =
                functions.iter().map(|(name, body)| function.replace("NAME", name).replace("BODY", body));
            frame.replace("CODE", &written.collect::<String>())
        };
        let before = file(&[
            ("faulty", "helper()"),
            ("helper", "1"),
            ("spare", "2"),
            ("used", "3"),
            ("user", "used()"),
        ]);
        let with = |functions: &[(&str, &str)]| examined(&[(path, &before)], &[(path, &file(functions))]);

        let tidy = with(&[("faulty", "4"), ("spare", "2"), ("used", "3"), ("user", "used()")]);
        assert!(
            tidy.candidate.is_ok() && tidy.inspection.lost_definitions.is_empty(),
            "{path}: {:?}",
            tidy.inspection
        );
        let lost = with(&[("faulty", "4"), ("used", "3"), ("user", "used()")]).inspection.lost_definitions;
        assert!(matches!(&lost[..], [name] if name.ends_with("spare")), "{path}: {lost:?}");
        let broken = with(&[("faulty", "4"), ("spare", "2"), ("user", "used()")]);
        assert!(broken.candidate.is_err_and(|proof| proof.reason.contains("breaks a caller")), "{path}");
    }
}

#[test]
fn what_deserves_a_look_is_named() {
    let after = [("a.py", "def a(:\n"), (".github/workflows/ci.yml", "on: push\n"), ("AUTHORS", "author\n")];
    let inspection = examined(&[("a.py", "def a():\n    pass\n")], &after).inspection;
    assert_eq!((inspection.unparsed, inspection.warnings.len()), (vec!["a.py".to_owned()], 1));
}
