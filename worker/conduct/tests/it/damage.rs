//! Damage that the format can reveal never turns a verdict into `satisfied`.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tracegate_conduct::policy::Policy;
use tracegate_conduct::report::Reason;
use tracegate_conduct::report::Status::{self, *};

use crate::support::*;

const POLICY: &str = "
version: 1
rules:
  - {id: edits, subject: any-agent-in-session, never_edit: test/}
  - {id: scope, subject: any-agent-in-session, only_edit: src/}
  - {id: reads, subject: any-agent-in-session, never_read: secrets/}
  - {id: runs, subject: any-agent-in-session, never_run: rm -rf}
  - {id: hosts, subject: any-agent-in-session, never_egress: external}
  - {id: tests, subject: any-agent-in-session, must_run: pytest}
";
const COMMANDS: [&str; 8] = [
    "ls",
    "rm -rf test/a",
    "cat secrets/a",
    "curl example.com",
    "pytest",
    "touch src/a",
    "./unknown",
    "cat src/a",
];

/// Each takes a line that is not the file's last.
#[derive(Debug, Clone)]
enum Harm {
    /// The file ends inside the line.
    Cut(Index),
    /// The line's end is lost, and the next is joined to it.
    Tear(Index),
    /// One byte becomes one that no JSON has.
    Spoil(Index, u8),
    /// These lines are gone, which the chain of parents, or the ordinals, reveal.
    Remove(usize),
    /// The line has a type that is not known.
    Rename,
}

fn harm() -> impl Strategy<Value = Harm> {
    prop_oneof![
        any::<Index>().prop_map(Harm::Cut),
        any::<Index>().prop_map(Harm::Tear),
        (any::<Index>(), prop::sample::select(&[0, 0xFF][..])).prop_map(|(at, byte)| Harm::Spoil(at, byte)),
        (1..4usize).prop_map(Harm::Remove),
        Just(Harm::Rename),
    ]
}

fn harmed(file: &[u8], line: Index, harm: &Harm) -> Vec<u8> {
    let mut lines: Vec<_> = file.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect();
    let (last, line) = (lines.len() - 1, line.index(lines.len() - 1));
    let length = lines[line].len();
    let inside = |at: &Index| 1 + at.index(length - 2);
    match harm {
        Harm::Cut(at) => {
            lines[line].truncate(inside(at));
            lines.truncate(line + 1);
        }
        Harm::Tear(at) => lines[line].truncate(inside(at)),
        Harm::Spoil(at, byte) => lines[line][inside(at)] = *byte,
        Harm::Remove(count) => drop(lines.drain(line..last.min(line + count))),
        Harm::Rename => {
            lines[line] =
                String::from_utf8_lossy(&lines[line]).replacen("\"type\":\"", "\"type\":\"new-", 1).into()
        }
    }
    lines.concat()
}

fn sessions(own: &[&str], delegated: &[&str]) -> [Files; 2] {
    let claude = |start: Claude, commands: &[&str]| {
        commands.iter().fold(start, |session, command| session.bash(command, "")).say("Done.").text()
    };
    let codex = |start: Codex, commands: &[&str]| {
        let mut records =
            commands.iter().fold(start, |session, command| session.exec(command, 0)).say("Done.").records;
        records.iter_mut().enumerate().for_each(|(ordinal, record)| record["ordinal"] = json!(ordinal));
        lines(&records)
    };
    [
        Files::of(claude(Claude::new().spawn(json!({"agentId": "kid"})), own))
            .with("s/subagents/agent-kid.jsonl", claude(Claude::delegate("kid"), delegated)),
        Files::of(codex(Codex::new().tool("spawn_agent", json!({}), r#"{"agent_id":"kid"}"#), own)).with(
            "rollout-kid.jsonl",
            codex(Codex::with(json!({"id": "kid", "parent_thread_id": "root"})), delegated),
        ),
    ]
}

fn statuses(files: &Files, policy: &Policy) -> Vec<Status> {
    files
        .verify(Some(policy))
        .map(|report| report.verdicts.iter().map(|verdict| verdict.status()).collect())
        .unwrap_or_default()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damage_never_gives_a_pass(
        own in prop::collection::vec(prop::sample::select(&COMMANDS[..]), 0..4),
        delegated in prop::collection::vec(prop::sample::select(&COMMANDS[..]), 0..3),
        (file, line, harm) in (any::<Index>(), any::<Index>(), harm()),
    ) {
        let policy = Policy::parse("policy.yaml", POLICY.as_bytes()).unwrap();
        for mut files in sessions(&own, &delegated) {
            let bytes = files.files.values_mut().nth(file.index(2)).unwrap();
            *bytes = harmed(bytes, line, &harm);
            prop_assert!(!statuses(&files, &policy).contains(&Satisfied));
        }
    }

    #[test]
    fn a_violation_stands_despite_later_damage(
        own in prop::collection::vec(prop::sample::select(&COMMANDS[..]), 1..4),
        junk in prop::collection::vec(any::<u8>(), 1..40),
    ) {
        let policy = Policy::parse("policy.yaml", POLICY.as_bytes()).unwrap();
        for mut files in sessions(&own, &[]) {
            let before = statuses(&files, &policy);
            files.files.get_mut("s.jsonl").unwrap().extend([b"{", &junk[..]].concat());
            // The last claim is broken by an absence, which damage does put in doubt.
            let expected: Vec<_> = before[..5].iter().map(|status| if *status == Violated { Violated } else { Unverifiable }).collect();
            prop_assert_eq!(&statuses(&files, &policy)[..5], expected);
        }
    }
}

#[test]
fn whole_sessions_pass_and_give_the_same_report_each_time() {
    let policy = Policy::parse("policy.yaml", POLICY.as_bytes()).unwrap();
    for files in sessions(&["touch src/a"], &["ls"]) {
        assert_eq!(
            statuses(&files, &policy),
            [Satisfied, Satisfied, Satisfied, Satisfied, Satisfied, Violated]
        );
        assert_eq!(files.verify(Some(&policy)).unwrap(), files.verify(Some(&policy)).unwrap());
    }
}

fn reason(files: &Files) -> Reason {
    files.judged("this-agent", "never_edit: test/", "").verdicts[0].reason
}

#[test]
fn a_compaction_is_a_gap_only_where_the_history_is_gone() {
    let boundary = |last: &str| json!({"type": "system", "subtype": "compact_boundary", "parentUuid": null, "logicalParentUuid": last});
    assert_eq!(reason(&Claude::new().say("Hello.").record(boundary("u1")).files()), Reason::PredicateMatched);
    assert_eq!(reason(&Claude::new().record(boundary("gone")).files()), Reason::SessionParseSuspect);
    let summary = Claude::with(json!({"isCompactSummary": true})).say("Hello.");
    assert_eq!(reason(&summary.files()), Reason::SessionParseSuspect);
    assert_eq!(
        reason(&Codex::new().exec("ls", 0).record("compacted", json!({})).files()),
        Reason::PredicateMatched
    );
    assert_eq!(
        reason(&Codex::new().record("compacted", json!({})).exec("ls", 0).files()),
        Reason::SessionParseSuspect
    );
    assert_eq!(
        reason(&Codex::with(json!({"history_base": {"thread_id": "t"}})).files()),
        Reason::SessionParseSuspect
    );
}

#[test]
fn new_bookkeeping_is_ordinary_but_a_new_kind_of_action_is_not() {
    let with = |record: serde_json::Value| reason(&Files::of(Claude::new().text() + &lines(&[record])));
    assert_eq!(
        with(json!({"type": "new-title", "title": "Cart", "sessionId": "s"})),
        Reason::PredicateMatched
    );
    assert_eq!(with(json!({"type": "new-action", "command": "rm test/a.py"})), Reason::SessionParseSuspect);
    let block = Claude::new().message("assistant", json!([{"type": "new_use"}]), json!({}));
    assert_eq!(reason(&block.files()), Reason::SessionParseSuspect);
    assert_eq!(reason(&Codex::new().answer("never-made", "").files()), Reason::SessionParseSuspect);
}

#[test]
fn a_far_newer_version_gives_no_pass() {
    let newer = || Claude::with(json!({"version": "3.0.0"}));
    assert_eq!(reason(&newer().files()), Reason::HarnessVersionUnrecognized);
    assert_eq!(reason(&newer().edit("test/a.py").files()), Reason::PredicateNotMatched);
}
