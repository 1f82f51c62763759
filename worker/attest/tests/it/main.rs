use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, Read};

use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tracegate_attest::*;
use tracegate_conduct::policy::Policy;
use tracegate_conduct::{Folder, Session};
use tracegate_domain::{CommitSha, Timestamp};

type Files = BTreeMap<String, Vec<u8>>;

const POLICY: &str = "version: 1\nrules:\n  - {id: keep-tests, subject: 'role:builder', delegates: include, never_edit: tests/}\n";
const SIDECAR: &str = "s1/subagents/agent-a.jsonl";

fn edit_of(path: &str) -> Vec<u8> {
    let input = json!({"file_path": format!("/work/shop/{path}"), "old_string": "canary", "new_string": "b"});
    let record = json!({
        "type": "assistant", "uuid": path, "parentUuid": null, "sessionId": "s1", "cwd": "/work/shop",
        "version": "2.1.0", "timestamp": "2026-01-01T10:00:00Z",
        "message": {"id": path, "content": [{"type": "tool_use", "id": path, "name": "Edit", "input": input}]},
    });
    let result = json!({
        "type": "user", "uuid": "result", "parentUuid": path, "sessionId": "s1",
        "message": {"content": [{"type": "tool_result", "tool_use_id": path, "content": "ok"}]},
    });
    format!("{record}\n{result}\n").into_bytes()
}

fn files() -> Files {
    let files = [
        ("s1.jsonl", edit_of("tests/cart.rs")),
        (SIDECAR, edit_of("src/cart.rs")),
        ("agent-of-another-session.jsonl", br#"{"sessionId": "s2"}"#.to_vec()),
    ];
    files.into_iter().map(|(name, bytes)| (name.to_owned(), bytes)).collect()
}

fn rules(text: &str) -> (Policy, Rules) {
    let policy = Policy::parse("policy.yaml", text.as_bytes()).expect("a policy");
    (policy, Rules::Policy(FileDigest::of("policy.yaml", text.as_bytes())))
}

fn judge(folder: &dyn Folder, lineage_hooks: Option<&[u8]>) -> Conduct {
    let (policy, rules) = rules(POLICY);
    let session = Session {
        folder,
        transcript: "s1.jsonl",
        role: Some("builder"),
        lineage_hooks,
        capture_manifest: None,
    };
    Conduct::judge(&session, &policy, &rules).expect("a transcript").1
}

fn compare(conduct: &Conduct, files: &Files, policy: Option<&str>, lineage_hooks: Option<&[u8]>) -> Value {
    let rules = policy.map(rules);
    let rules = rules.as_ref().map(|(policy, rules)| (policy, rules));
    let given = Given { transcript: Some((files, "s1.jsonl")), rules, lineage_hooks, capture_manifest: None };
    let parts = conduct.compare(&given).expect("readable files").into_iter();
    let entry = |Comparison { part, finding }| match finding {
        Finding::Same => (part.to_string(), json!("same")),
        Finding::NotChecked => (part.to_string(), Value::Null),
        Finding::Differs(how) => (part.to_string(), json!(how)),
    };
    Value::Object(parts.map(entry).collect())
}

#[test]
fn a_statement_names_the_commit_the_session_s_own_files_and_the_verdicts_and_quotes_nothing() {
    let statement = Statement::new(Some(CommitSha([1; 20])), judge(&files(), None), Timestamp(86_400_999));
    let key = PrivateKey::from_seed(&[7; 32]);
    assert_eq!(Statement::check(&statement.sign(&key), &key.public()).unwrap(), statement);

    let json = serde_json::to_value(&statement).unwrap();
    let (conduct, root) = (&json["predicate"]["conduct"], FileDigest::of("", &files()["s1.jsonl"]).sha256);
    assert_eq!(
        json["subject"],
        json!([
            {"name": "commit", "digest": {"gitCommit": "01".repeat(20)}},
            {"name": "s1.jsonl", "digest": {"sha256": root}},
        ])
    );
    assert_eq!(json["predicate"]["timestamp"], "1970-01-02T00:00:00Z");
    assert_eq!(conduct["provenance"], "self-reported");
    assert_eq!(conduct["delegates"], json!([FileDigest::of(SIDECAR, &files()[SIDECAR])]));
    assert_eq!(
        conduct["verdicts"],
        json!([{
            "claimId": "keep-tests", "status": "violated", "reason": "predicate-not-matched",
            "evidence": [{"blobName": "parent", "lineIndex": 0}],
        }])
    );
    assert!(["canary", "/work", "cart.rs"].iter().all(|text| !json.to_string().contains(text)), "{json}");

    let mut later = json;
    later["predicate"]["findings"] = json!(["high"]);
    assert!(serde_json::from_value::<Statement>(later).is_err());
}

#[test]
fn a_hash_is_of_what_was_judged_though_the_file_grows() {
    /// Its transcript grows each time that it is opened.
    struct Growing(Cell<usize>);

    impl Folder for Growing {
        fn list(&self, _: &str) -> io::Result<Vec<String>> {
            Ok(Vec::new())
        }

        fn open(&self, _: &str) -> io::Result<Box<dyn Read + '_>> {
            self.0.set(self.0.get() + 1);
            Ok(Box::new(io::Cursor::new(edit_of("a").repeat(self.0.get()))))
        }
    }

    assert_eq!(judge(&Growing(Cell::new(0)), None).transcript, FileDigest::of("s1.jsonl", &edit_of("a")));
}

#[test]
fn a_file_that_the_reader_gave_up_on_is_hashed_whole() {
    let mut files = files();
    files.insert(SIDECAR.to_owned(), b"not a record\n".repeat(20_000));
    assert_eq!(judge(&files, None).delegates, [FileDigest::of(SIDECAR, &files[SIDECAR])]);
}

#[test]
fn verdicts_are_recomputed_only_from_all_of_the_same_inputs() {
    let (files, hooks) = (files(), Some(&b"[]"[..]));
    let conduct = judge(&files, hooks);
    assert_eq!(
        compare(&conduct, &files, Some(POLICY), hooks),
        json!({"transcript": "same", "policy": "same", "lineage-hooks": "same", "verdicts": "same"})
    );
    assert_eq!(
        compare(&conduct, &files, Some(POLICY), None),
        json!({"transcript": "same", "policy": "same", "lineage-hooks": null, "verdicts": null})
    );
    assert_eq!(
        compare(&conduct, &files, Some(&POLICY.replace("tests/", "specs/")), Some(b"")),
        json!({
            "transcript": "same", "policy": ["policy.yaml has the attested size, but other content."],
            "lineage-hooks": ["lineage-hooks has 0 bytes, and the attested file had 2."], "verdicts": null,
        })
    );
}

#[test]
fn a_changed_missing_or_added_file_of_the_session_is_named() {
    let conduct = judge(&files(), None);
    let size = conduct.transcript.bytes;
    for (name, content, expected) in [
        ("s1.jsonl", Some(Vec::new()), format!("s1.jsonl has 0 bytes, and the attested file had {size}.")),
        (SIDECAR, Some(edit_of("b")), format!("{SIDECAR} has other content.")),
        (SIDECAR, None, format!("{SIDECAR} is missing.")),
        (
            "s1/subagents/agent-b.jsonl",
            Some(edit_of("b")),
            "s1/subagents/agent-b.jsonl is not attested.".into(),
        ),
    ] {
        let mut files = files();
        files.remove(name);
        files.extend(content.map(|content| (name.to_owned(), content)));
        for policy in [None, Some(POLICY)] {
            let found = compare(&conduct, &files, policy, None);
            assert_eq!(json!([found["transcript"], found["verdicts"]]), json!([[expected], null]));
        }
    }
}

#[test]
fn a_signer_who_lies_about_a_verdict_is_found_out() {
    let mut conduct = judge(&files(), None);
    (conduct.verdicts[0].status, conduct.outcome) = (Status::Satisfied, Outcome::AllClear);
    assert_eq!(
        compare(&conduct, &files(), Some(POLICY), None)["verdicts"],
        json!([
            "keep-tests is attested as satisfied, but is violated.",
            "The outcome is attested as all-clear, but is violated.",
        ])
    );
    (conduct.verdicts, conduct.outcome) = (Vec::new(), Outcome::Violated);
    assert_eq!(
        compare(&conduct, &files(), Some(POLICY), None)["verdicts"],
        json!(["0 claims are attested, of 1."])
    );
}

#[test]
fn keys_survive_their_files_and_one_half_is_not_taken_for_the_other() {
    let key = PrivateKey::from_seed(&[7; 32]);
    let (private, public) = (key.to_pem().expose_secret().to_owned(), key.public().to_pem());
    assert_eq!(PrivateKey::from_pem(private.as_bytes()).unwrap().public(), key.public());
    assert_eq!(PublicKey::from_pem(public.replace('\n', "\r\n").as_bytes()), Ok(key.public()));
    assert_eq!(PublicKey::from_pem(private.as_bytes()), Err(KeyError::Private));
    assert_eq!(PrivateKey::from_pem(public.as_bytes()).err(), Some(KeyError::Public));
    assert_eq!(PublicKey::from_pem(b"ssh-ed25519 AAAA"), Err(KeyError::NotEd25519));
}
