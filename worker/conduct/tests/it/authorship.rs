//! Which edit wrote which line.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tracegate_conduct::{Authors, Authorship};

use crate::support::{Claude, Files, REFUSED, ROOT, lines};

fn read(session: &Claude) -> Authorship {
    Authorship::read(&Files::of(lines(&session.records)).files, "s.jsonl", &|_| None).unwrap()
}

fn writing(session: Claude, path: &str, text: &str) -> Claude {
    session.tool("Write", json!({"file_path": format!("{ROOT}/{path}"), "content": text}), "Written.", false)
}

/// For each added line, the session that wrote it.
fn authors_of(sessions: &[Claude], path: &str, added: &[&str]) -> Vec<Option<usize>> {
    let (read, mut found) = (Vec::from_iter(sessions.iter().map(read)), vec![None; added.len()]);
    for passage in Authors::new(&read).passages(path, &[added.to_vec()]).into_iter().flatten() {
        found[passage.lines].fill(Some(passage.session));
    }
    found
}

#[test]
fn only_an_edit_that_took_effect_wrote_its_lines() {
    let edit =
        json!({"file_path": format!("{ROOT}/a.py"), "old_string": "old", "new_string": "one\r\ntwo  "});
    let edits = json!({"file_path": "a.py", "edits": [{"old_string": "x", "new_string": "one"}, {"old_string": "y", "new_string": "two"}]});
    let patch = "apply_patch <<'END'\n*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+one\n+two\n*** End Patch\nEND";
    for (session, wrote) in [
        (Claude::new().tool("Edit", edit.clone(), "Updated.", false), true),
        (Claude::new().tool("MultiEdit", edits, "Updated.", false), true),
        (Claude::new().bash(patch, "Success."), true),
        (Claude::new().bash("cat > a.py <<'END'\none\ntwo\nEND", ""), true),
        (Claude::new().tool("Edit", edit, REFUSED, true), false),
        (writing(Claude::new(), "b.py", "one\ntwo"), false),
        (writing(Claude::new(), "data.py", "one\ntwo"), false),
        (Claude::new().say("one\ntwo"), false),
    ] {
        let expected = [wrote.then_some(0), wrote.then_some(0), None];
        assert_eq!(
            authors_of(std::slice::from_ref(&session), "a.py", &["one", "two", "old"]),
            expected,
            "{:?}",
            session.records
        );
    }
}

#[test]
fn a_namesake_elsewhere_is_no_record_of_a_change() {
    for (written, is_in_place) in [
        (format!("{ROOT}/a.json"), true),
        (format!("{ROOT}/examples/a.json"), false),
        ("/tmp/a.json".into(), false),
    ] {
        let authorship = read(&Claude::new().edit(&written));
        assert_eq!(Authors::new([&authorship]).have_changed_in_place("a.json"), is_in_place, "{written}");
    }
    let in_a_folder = read(&Claude::new().edit(&format!("{ROOT}/a.json")));
    assert!(Authors::new([&in_a_folder]).have_changed_in_place("app/a.json"));
}

#[test]
fn a_commit_is_known_only_from_the_output_of_git() {
    let (printed, commit) = ("[fix/cart (root-commit) 1a2b3c4] Mend", "1a2b3c4d".repeat(5));
    let made = read(&Claude::new().bash("git add . && git commit -m Mend", printed));
    assert!(made.has_made(&commit) && made.has_committed_on("fix/cart") && !made.has_made(&"f".repeat(40)));
    assert!(!read(&Claude::new().bash("cat commit.log", printed)).has_made(&commit));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_line_is_attributed_just_if_a_session_wrote_it(
        written in prop::collection::vec(prop::collection::vec("[a-c]{1,2}", 1..8), 0..4),
        added in prop::collection::vec("[a-d]{1,2}", 0..12),
    ) {
        let sessions = Vec::from_iter(written.iter().map(|text| writing(Claude::new(), "a.py", &text.join("\n"))));
        for (line, author) in added.iter().zip(authors_of(&sessions, "a.py", &Vec::from_iter(added.iter().map(String::as_str)))) {
            match author {
                Some(session) => prop_assert!(written[session].contains(line)),
                None => prop_assert!(written.iter().all(|text| !text.contains(line))),
            }
        }
    }
}
