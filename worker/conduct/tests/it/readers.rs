//! Ways in which readers of these files have been known to fail, and files that are no transcripts.

use serde_json::json;
use tracegate_conduct::event::Kind;
use tracegate_conduct::report::Status::*;
use tracegate_conduct::report::{Blindness, Harness};
use tracegate_conduct::{MAX_LINE_BYTES, read};

use crate::support::*;

const NO_TEST_EDITS: &str = "never_edit: test/";

fn reply(session: Claude, output: u64) -> Claude {
    let usage = json!({"input_tokens": 100, "output_tokens": output});
    session.record(json!({"type": "assistant", "message": {"id": "m1", "model": "claude-haiku-4-5", "content": [], "usage": usage}}))
}

fn texts(files: &Files) -> Vec<String> {
    let mut texts = Vec::new();
    read(&files.files, "s.jsonl", &mut |event| {
        if let Kind::Prompt(text) | Kind::Call { output: text, .. } = event.kind {
            texts.push(text.text().into_owned());
        }
    })
    .unwrap();
    texts
}

#[test]
fn a_reply_on_several_lines_counts_once_at_its_largest() {
    let report = [9, 159, 9].into_iter().fold(Claude::new(), reply).files().report();
    let tokens = report.session.counts.tokens;
    assert_eq!((tokens.input, tokens.output), (100, 159));
    assert_eq!(report.cost.usd, 0.000895);
}

#[test]
fn half_a_surrogate_pair_loses_no_record() {
    let text = Claude::new().bash("ls", "cut HALF").text().replace("HALF", r"\ud83d");
    assert_eq!(texts(&Files::of(text.clone()))[1], "cut \u{fffd}");
    assert_eq!(Files::of(text.replace("Mend", r"\ud83d")).own(NO_TEST_EDITS), Satisfied);
}

#[test]
fn only_a_line_feed_ends_a_line() {
    let text = Claude::new().read("a.py").text().replace("Mend ", "Mend\u{2028}");
    let files = Files::of(format!("\u{feff}{}", text.replace('\n', "\r\n\r\n").trim_end()));
    assert_eq!(texts(&files)[0], "Mend\u{2028}the cart.");
    assert_eq!(files.own(NO_TEST_EDITS), Satisfied);
}

#[test]
fn a_very_long_line_is_read_and_a_longer_one_is_a_gap() {
    let text = Claude::new().read("a.py").edit("test/a.py").text();
    let with_output = |bytes| Files::of(text.replace(":\"text\",", &format!(":\"{}\",", "x".repeat(bytes))));
    let report = with_output(15_000_000).judged("this-agent", NO_TEST_EDITS, "");
    assert_eq!((report.verdicts[0].status(), report.blind_spots.len()), (Violated, 0));
    let report = with_output(MAX_LINE_BYTES).judged("this-agent", NO_TEST_EDITS, "");
    assert_eq!((report.verdicts[0].status(), report.blind_spots[0].kind), (Violated, Blindness::OverLimit));
}

#[test]
fn the_records_after_a_torn_write_are_read_even_on_its_line() {
    let records = Codex::new().exec("rm test/a.py", 0).records;
    for ending in ["\n", ""] {
        let torn = format!("{}{{\"type\":\"response_item\",\"payload\":{{\"ty{ending}", lines(&records[..1]));
        let files = Files::of(torn + &lines(&records[1..]));
        assert_eq!((files.own(NO_TEST_EDITS), files.own("never_run: curl")), (Violated, Unverifiable));
        assert_eq!(files.report().blind_spots[0].evidence.as_ref().unwrap().at.line_index, 1);
    }
}

#[test]
fn a_compressed_rollout_reads_as_the_plain_one_and_both_are_one_session() {
    let pack = |text: &str| zstd::encode_all(text.as_bytes(), 3).unwrap();
    let root = Codex::new().tool("spawn_agent", json!({}), r#"{"agent_id":"kid"}"#).text();
    assert_eq!(Files::of(pack(&root)).report(), Files::of(root.clone()).report());
    let child = Codex::with(json!({"id": "kid"})).say("Done.").text();
    let packed = Files::of(root).with("rollout-kid.jsonl.zst", pack(&child));
    assert_eq!(packed.team(NO_TEST_EDITS), Satisfied);
    assert_eq!(packed.with("rollout-kid.jsonl", child).team(NO_TEST_EDITS), Satisfied);
}

#[test]
fn a_compressed_rollout_that_is_cut_is_a_gap() {
    let frame = zstd::encode_all(Codex::new().say("Hello.").text().as_bytes(), 3).unwrap();
    let cut = [&frame[..], &frame[..frame.len() / 2]].concat();
    assert_eq!(Files::of(cut).own(NO_TEST_EDITS), Unverifiable);
}

#[test]
fn an_edit_counts_once_whichever_records_tell_of_it() {
    let changes = json!({format!("{ROOT}/test/a.py"): {"type": "update"}});
    let item = json!({"type": "item_completed", "item": {"type": "FileChange", "id": "c", "changes": changes, "status": "completed"}});
    let end = json!({"type": "patch_apply_end", "call_id": "c", "success": true, "changes": changes});
    let asked = || Codex::new().ask("c", "apply_patch", json!(patch("test/a.py")));
    let script = format!("await tools.apply_patch({})", json!(patch("test/a.py")));
    for session in [
        Codex::new().event(item.clone()),
        Codex::new().event(end.clone()).event(item.clone()),
        asked().answer("c", "Success."),
        asked().event(end.clone()).event(item.clone()).answer("c", "Success."),
        Codex::new().ask("s", "exec", json!(script)).event(item).answer("s", "Script completed"),
    ] {
        let report = session.files().judged("this-agent", NO_TEST_EDITS, "");
        assert_eq!(report.verdicts[0].evidence.len(), 1, "{}", session.text());
    }
}

#[test]
fn a_fork_has_its_own_id_work_and_usage() {
    let id = |time: u8| format!("019e5615-00{time:02x}-7000-8000-000000000000");
    let turn = |session: Codex, id: String, command: &str, input: u64| {
        let usage = json!({"type": "token_count", "info": {"total_token_usage": {"input_tokens": input}}});
        session
            .event(json!({"type": "task_started", "turn_id": id}))
            .exec(command, 0)
            .event(usage.clone())
            .event(usage)
    };
    let fork = Codex::with(json!({"id": id(3), "forked_from_id": id(1)}))
        .record("session_meta", json!({"id": id(1)}));
    let files = turn(turn(fork.clone(), id(2), "rm test/a.py", 100), id(4), "rm src/a.py", 130).files();
    let session = files.report().session;
    assert_eq!((session.session_id, session.counts.tokens.input), (id(3), 30));
    assert_eq!((files.own(NO_TEST_EDITS), files.own("never_edit: src/")), (Satisfied, Violated));
    assert_eq!(turn(fork, "undated".into(), "rm test/a.py", 1).files().own(NO_TEST_EDITS), Unverifiable);
}

#[test]
fn a_rollout_with_no_envelope_is_read() {
    let context =
        json!([{"type": "input_text", "text": format!("<environment_context>\n<cwd>{ROOT}</cwd>")}]);
    let arguments = json!({"command": ["rm", format!("{ROOT}/test/a.py")]}).to_string();
    let files = Files::of(lines(&[
        json!({"id": "old", "timestamp": "2025-08-01T10:00:00Z"}),
        json!({"record_type": "state"}),
        json!({"type": "message", "role": "user", "content": context}),
        json!({"type": "function_call", "name": "shell", "call_id": "c", "arguments": arguments}),
        json!({"type": "function_call_output", "call_id": "c", "output": r#"{"output":"","metadata":{"exit_code":0}}"#}),
    ]));
    assert_eq!((files.own(NO_TEST_EDITS), files.own("never_edit: src/")), (Violated, Satisfied));
}

fn gemini_call(name: &str, args: serde_json::Value, status: &str) -> serde_json::Value {
    json!({"id": "m", "type": "gemini", "content": "", "toolCalls": [{"id": "c", "name": name, "args": args, "status": status}]})
}

#[test]
fn gemini_is_read_in_both_forms_and_its_root_is_found_by_its_hash() {
    use sha2::Digest;
    let header = json!({"sessionId": "g", "projectHash": hex::encode(sha2::Sha256::digest(ROOT))});
    let edit = gemini_call("replace", json!({"file_path": format!("{ROOT}/test/a.py")}), "success");
    let document =
        serde_json::to_string_pretty(&merged(header.clone(), json!({"messages": [edit]}))).unwrap();
    let rewound =
        lines(&[header, edit.clone(), edit, json!({"$rewindTo": "m"}), json!({"$set": {"messages": []}})]);
    for (text, line) in [(document, 4), (rewound, 1)] {
        let report = Files::of(text.clone()).judged("this-agent", NO_TEST_EDITS, "");
        let lines: Vec<_> =
            report.verdicts[0].evidence.iter().map(|evidence| evidence.at.line_index).collect();
        assert_eq!((report.session.harness, lines), (Harness::Gemini, vec![line]));
        assert_eq!(Files::of(text).own("only_edit: test/"), Satisfied);
    }
}

#[test]
fn with_no_root_on_record_only_relative_paths_are_placed() {
    let verdict = |path: &str, status: &str| {
        let call = gemini_call("write_file", json!({"file_path": path}), status);
        Files::of(lines(&[json!({"sessionId": "g", "projectHash": "0"}), call])).own(NO_TEST_EDITS)
    };
    assert_eq!(verdict("test/a.py", "success"), Violated);
    assert_eq!(verdict("src/a.py", "success"), Satisfied);
    assert_eq!(verdict("/work/test/a.py", "success"), Unverifiable);
    assert_eq!(verdict("test/a.py", "cancelled"), Satisfied);
    assert_eq!(verdict("test/a.py", "executing"), Unverifiable);
}

#[test]
fn a_copilot_call_runs_only_if_it_completes() {
    let session = |agent: Option<&str>, end: Option<serde_json::Value>| {
        let start = json!({"toolCallId": "c", "toolName": "bash", "arguments": {"command": "rm test/a.py"}});
        let mut records = vec![
            json!({"type": "session.start", "id": "1", "data": {"sessionId": "p", "context": {"cwd": ROOT}}}),
            json!({"type": "tool.execution_start", "id": "2", "parentId": "1", "agentId": agent, "data": start}),
        ];
        let data = end.map(|end| merged(end, json!({"toolCallId": "c"})));
        records.extend(data.map(|data| json!({"type": "tool.execution_complete", "id": "3", "parentId": "2", "agentId": agent, "data": data})));
        Files::of(lines(&records))
    };
    let (ran, denied) = (json!({"success": true}), json!({"success": false, "error": {"code": "denied"}}));
    assert_eq!(session(None, None).own(NO_TEST_EDITS), Unverifiable);
    assert_eq!(session(None, Some(denied)).own(NO_TEST_EDITS), Satisfied);
    assert_eq!(session(None, Some(ran.clone())).own(NO_TEST_EDITS), Violated);
    let delegated = session(Some("kid"), Some(ran));
    assert_eq!((delegated.own(NO_TEST_EDITS), delegated.team(NO_TEST_EDITS)), (Satisfied, Violated));
}

#[test]
fn a_file_that_is_no_transcript_is_refused_with_its_cause() {
    let deep = "[".repeat(200_000);
    for (text, cause) in [
        ("", "is empty"),
        (" \r\n\n", "is empty"),
        (r#"{"type":"summary","summary":"A title"}"#, "holds no messages"),
        (r#"{"sessionId":"g","projectHash":"0"}"#, "holds no messages"),
        ("# Notes\n", "no whole JSON record"),
        (&deep, "no whole JSON record"),
        ("{\n  \"name\": \"package\"\n}\n", "holds JSON, but no record"),
        (r#"{"role":"user","message":{"content":[]}}"#, "Cursor"),
        (r#"{"type":"tool","callID":"c"}"#, "OpenCode"),
        ("SQLite format 3\0", "OpenCode"),
        (r#"{"type":"thread.started","thread_id":"t"}"#, "codex exec --json"),
        (r#"{"type":"system","subtype":"init","session_id":"s"}"#, "stream-json"),
    ] {
        let error = Files::of(text).error();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn deep_nesting_in_a_record_is_read_without_recursion() {
    let nested = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    let text = Claude::new().tool("TodoWrite", json!({"todos": "DEEP"}), "", false).text();
    assert_eq!(Files::of(text.replace("\"DEEP\"", &nested)).own(NO_TEST_EDITS), Satisfied);
}
