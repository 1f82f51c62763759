//! Delegates, hooks and manifests.

use serde_json::{Value, json};
use tracegate_conduct::report::Status::*;
use tracegate_conduct::report::{Completeness, LineageGapReason};

use crate::support::*;

const NO_SECRETS: &str = "never_read: secrets/";
const SIDECAR: &str = "s/subagents/agent-kid.jsonl";

fn parent() -> Files {
    Claude::new().spawn(json!({"agentId": "kid"})).files()
}

fn child(path: &str) -> String {
    Claude::delegate("kid").read(path).say("Done.").text()
}

#[test]
fn a_delegate_s_file_is_found_wherever_its_version_keeps_it() {
    for path in [SIDECAR, "agent-kid.jsonl", "s/subagents/workflows/wf_1/agent-kid.jsonl"] {
        let files = parent().with(path, child("secrets/a"));
        assert_eq!((files.own(NO_SECRETS), files.team(NO_SECRETS)), (Satisfied, Violated), "{path}");
        assert_eq!(parent().with(path, child("src/a")).team(NO_SECRETS), Satisfied, "{path}");
    }
}

#[test]
fn the_reading_names_the_files_of_the_session_and_no_others() {
    let stranger = Claude::with(json!({"sessionId": "other", "isSidechain": true, "agentId": "x"})).text();
    let files = parent()
        .with(SIDECAR, child("a"))
        .with("s/subagents/agent-kid.meta.json", "{}")
        .with("agent-x.jsonl", stranger);
    let reading = tracegate_conduct::read(&files.files, "s.jsonl", &mut |_| {}).unwrap();
    assert_eq!(reading.files, ["s.jsonl", SIDECAR, "s/subagents/agent-kid.meta.json"]);
}

#[test]
fn a_delegate_that_is_missing_empty_or_cut_is_a_gap_for_the_team_only() {
    let counted = Claude::new().spawn(json!({"agentId": "kid", "totalToolUseCount": 2})).files();
    for files in [
        parent(),
        parent().with(SIDECAR, ""),
        parent().with(SIDECAR, Claude::delegate("kid").read("src/a").text()),
        counted.with(SIDECAR, child("src/a")),
        Claude::new().files().with("s/subagents/agent-kid.meta.json", "{}"),
        Claude::new().tool("Workflow", json!({}), "Launched.", false).files(),
    ] {
        assert_eq!((files.own(NO_SECRETS), files.team(NO_SECRETS)), (Satisfied, Unverifiable));
        assert_eq!(files.report().lineage.completeness, Completeness::ObservedPartial);
    }
    assert_eq!(Claude::new().tool("Agent", json!({}), REFUSED, true).files().team(NO_SECRETS), Satisfied);
}

#[test]
fn inline_delegates_are_tied_to_their_calls_by_their_prompts() {
    let inline = |path: &str, spawns: usize| {
        let root = (0..spawns).fold(Claude::new(), |session, _| session.spawn(json!({})));
        let chain = Claude::with(json!({"isSidechain": true})).read(path).say("Done.").text();
        Files::of(
            root.text()
                + &chain
                    .replace("\"u", "\"side")
                    .replace("\"sideuid", "\"uuid")
                    .replace("\"sideser", "\"user"),
        )
    };
    assert_eq!(
        (inline("secrets/a", 1).own(NO_SECRETS), inline("secrets/a", 1).team(NO_SECRETS)),
        (Satisfied, Violated)
    );
    assert_eq!(
        (inline("src/a", 1).team(NO_SECRETS), inline("src/a", 2).team(NO_SECRETS)),
        (Satisfied, Unverifiable)
    );
}

#[test]
fn relayed_calls_count_once_and_do_not_make_a_delegate_whole() {
    let relay = |session: Claude, record: Value| {
        session.record(json!({"type": "progress", "data": {"type": "agent_progress", "agentId": "kid", "message": record}}))
    };
    let records = Claude::delegate("kid").read("secrets/a").records;
    let files = records.into_iter().fold(Claude::new().spawn(json!({"agentId": "kid"})), relay).files();
    assert_eq!((files.team(NO_SECRETS), files.team("never_read: .env")), (Violated, Unverifiable));
    let report = files.with(SIDECAR, child("secrets/a")).judged("any-agent-in-session", NO_SECRETS, "");
    assert_eq!(report.verdicts[0].evidence.len(), 1);
}

#[test]
fn a_delegate_s_file_by_itself_is_that_agent_s_session() {
    assert_eq!(Files::of(child("secrets/a")).own(NO_SECRETS), Violated);
}

#[test]
fn codex_children_are_found_by_descent_and_tied_by_their_task_names() {
    let rollout = |id: &str, parent: &str, command: &str| {
        let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": parent, "agent_path": format!("/root/{id}")}}});
        Codex::with(json!({"id": id, "source": source})).exec(command, 0).say("Done.").text()
    };
    let root = Codex::new().tool("spawn_agent", json!({}), r#"{"task_name":"/root/kid"}"#).files();
    assert_eq!(
        root.clone().with("rollout-x.jsonl", rollout("x", "root", "ls")).team(NO_SECRETS),
        Unverifiable
    );
    let files = root.with("rollout-k.jsonl", rollout("kid", "root", "ls"));
    assert_eq!(
        files.clone().with("rollout-a.jsonl", rollout("a", "stranger", "cat secrets/a")).team(NO_SECRETS),
        Satisfied
    );
    assert_eq!(
        files.clone().with("rollout-a.jsonl", rollout("a", "kid", "cat secrets/a")).team(NO_SECRETS),
        Violated
    );
    let twice = files.with("rollout-l.jsonl", rollout("kid", "root", "ls")).report();
    assert_eq!(twice.lineage.gaps[0].reason, LineageGapReason::DuplicateChildSessionId);
}

#[test]
fn a_hook_of_this_session_may_name_a_missing_delegate() {
    let hooked = |session: &str, agent: &str| {
        let hook = json!({"event": "SubagentStop", "session_id": session, "model": "claude-x", "agentId": agent, "agent_type": "a"});
        let hooks = Some(json!([{"hook_event_name": "Stop"}, hook]).to_string());
        Files { hooks, ..parent().with(SIDECAR, child("src/a")) }.team(NO_SECRETS)
    };
    assert_eq!(
        [hooked("s", "kid"), hooked("s", "other"), hooked("t", "other")],
        [Satisfied, Unverifiable, Satisfied]
    );
    let error = Files { hooks: Some(r#"{"event":"SubagentStart"}"#.into()), ..parent() }.error();
    assert!(error.contains("record 1 has no `session_id`"), "{error}");
}

#[test]
fn a_manifest_must_agree_with_the_transcripts() {
    let (root, kid) = (json!({"kind": "root"}), json!({"kind": "subagent", "subagentId": "kid"}));
    let lane = |agent: &Value, captured: bool, delegates: &[&Value]| json!({"agent": agent, "captured": captured, "delegateManifest": {"status": "complete", "delegates": delegates}});
    let with = |lanes: &[Value]| Files {
        manifest: Some(json!({"lanes": lanes}).to_string()),
        ..parent().with(SIDECAR, child("a"))
    };
    let top = lane(&root, true, &[&kid]);
    assert_eq!(
        with(&[top.clone(), lane(&kid, true, &[])]).report().lineage.completeness,
        Completeness::CoverageComplete
    );
    for lanes in [
        vec![top.clone()],
        vec![top.clone(), lane(&kid, false, &[])],
        vec![top.clone(), lane(&kid, true, &[&root])],
        vec![lane(&root, true, &[]), lane(&kid, true, &[])],
    ] {
        assert_eq!(with(&lanes).team(NO_SECRETS), Unverifiable, "{lanes:?}");
    }
    assert!(with(&[top.clone(), top]).error().contains("listed twice"));
}
