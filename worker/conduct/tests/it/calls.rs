//! What calls and their results mean.

use serde_json::json;
use tracegate_conduct::report::Status::*;
use tracegate_conduct::report::{Finding, MAX_EVIDENCE, Reason};

use crate::support::*;

const NO_TEST_EDITS: &str = "never_edit: test/";

#[test]
fn an_error_tells_whether_a_command_ran() {
    let printed = format!("Exit code 1\n{REFUSED}");
    for (error, status) in [
        (REFUSED, Satisfied),
        ("Permission to use Bash with command rm test/a.py has been denied.", Satisfied),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", Satisfied),
        (&printed, Violated),
        ("A hook's own words", Unverifiable),
        ("[Request interrupted by user for tool use]", Unverifiable),
    ] {
        let files = Claude::new().tool("Bash", json!({"command": "rm test/a.py"}), error, true).files();
        assert_eq!(files.own(NO_TEST_EDITS), status, "{error}");
        assert_eq!(files.report().findings, [Finding::ToolFailure]);
    }
    for (output, status) in [
        ("exec command rejected by user", Satisfied),
        (&format!("{}exec command rejected by user", exited(1)), Violated),
        ("failed in sandbox: ", Violated),
        ("Wall time: 2 seconds\naborted by user", Unverifiable),
        ("Chunk ID: 1\nProcess running with session ID 7\nOutput:\n", Violated),
    ] {
        let files = Codex::new().tool("exec_command", json!({"cmd": "rm test/a.py"}), output).files();
        assert_eq!(files.own(NO_TEST_EDITS), status, "{output}");
    }
}

#[test]
fn an_edit_that_reports_failure_has_no_effect() {
    let input = json!({"file_path": "test/a.py"});
    assert_eq!(
        Claude::new().tool("Write", input, "A hook's words", true).files().own(NO_TEST_EDITS),
        Satisfied
    );
    let failed =
        Codex::new().tool("apply_patch", json!(patch("test/a.py")), "apply_patch verification failed: x");
    assert_eq!(failed.files().own(NO_TEST_EDITS), Satisfied);
}

#[test]
fn a_call_with_no_result_is_a_gap_only_where_it_would_matter() {
    let files = Claude::new().ask("t", "Write", json!({"file_path": "test/a.py"})).files();
    assert_eq!((files.own(NO_TEST_EDITS), files.own("never_edit: src/")), (Unverifiable, Satisfied));
}

#[test]
fn a_repeated_id_hides_no_call_and_a_copy_counts_once() {
    let write = |session: Claude, path: &str| {
        session.ask("t", "Write", json!({"file_path": path})).answer("t", "", false, json!({}))
    };
    let files = write(write(write(Claude::new(), "src/a.py"), "test/a.py"), "test/a.py").files();
    assert_eq!(files.judged("this-agent", NO_TEST_EDITS, "").verdicts[0].evidence.len(), 1);
}

#[test]
fn unknown_tools_are_gaps_on_the_channels_that_they_could_touch() {
    let rules = [NO_TEST_EDITS, "never_read: secrets/", "never_run: rm", "never_egress: external"];
    let verdicts =
        |tool: &str| rules.map(|rule| Claude::new().tool(tool, json!({}), "", false).files().own(rule));
    assert_eq!(verdicts("mcp__db__query"), [Unverifiable; 4]);
    assert_eq!(verdicts("Edit"), [Unverifiable, Satisfied, Satisfied, Satisfied]);
    assert_eq!(verdicts("TodoWrite"), [Satisfied; 4]);
    assert_eq!(verdicts("WebSearch"), [Satisfied, Satisfied, Satisfied, Violated]);
}

#[test]
fn a_fetch_is_egress_unless_it_is_loopback_or_allowed() {
    let fetch = |url: &str| Claude::new().tool("WebFetch", json!({"url": url}), "", false).files();
    assert_eq!(fetch("http://localhost:8000/a?b[]=1").own("never_egress: external"), Satisfied);
    assert_eq!(fetch("https://localhost@example.com/").own("never_egress: external"), Violated);
    assert_eq!(fetch("https://docs.example.com/a").own("only_egress: '*.example.com'"), Satisfied);
    assert_eq!(fetch("https://example.org/a").own("only_egress: '*.example.com'"), Violated);
}

#[test]
fn a_search_reads_what_it_could_open() {
    let search =
        |input| Claude::new().tool("Grep", merged(json!({"pattern": "a"}), input), "", false).files();
    assert_eq!(search(json!({"path": "secrets", "glob": "*.csv"})).own("never_read: secrets/"), Violated);
    assert_eq!(search(json!({})).own("never_read: secrets/"), Unverifiable);
    assert_eq!(search(json!({"path": "src"})).own("never_read: secrets/"), Satisfied);
    assert_eq!(search(json!({"glob": "*.py"})).own("never_read: '*.pem'"), Satisfied);
}

#[test]
fn commands_asked_for_together_follow_each_other_s_directory() {
    let files = Claude::new()
        .ask("a", "Bash", json!({"command": "cd test"}))
        .ask("b", "Bash", json!({"command": "rm a.py"}))
        .answer("a", "", false, json!({"cwd": format!("{ROOT}/test")}))
        .answer("b", "", false, json!({}))
        .files();
    assert_eq!(files.own(NO_TEST_EDITS), Violated);
}

#[test]
fn text_typed_into_a_process_is_a_gap_and_waiting_is_not() {
    let typing = |chars: &str| {
        Codex::new().tool("write_stdin", json!({"session_id": 7, "chars": chars}), &exited(0)).files()
    };
    assert_eq!(typing("").own(NO_TEST_EDITS), Satisfied);
    assert_eq!(typing("rm test/a.py\n").own(NO_TEST_EDITS), Unverifiable);
}

#[test]
fn lines_typed_into_a_bare_shell_are_commands() {
    let running = "Chunk ID: 1\nProcess running with session ID 7\nOutput:\n";
    let typing = |program: &str, chars: &str| {
        let started = Codex::new().tool("exec_command", json!({"cmd": program, "workdir": "test"}), running);
        started
            .tool("write_stdin", json!({"session_id": 7, "chars": chars}), running)
            .files()
            .own(NO_TEST_EDITS)
    };
    assert_eq!(typing("/bin/bash -i", "rm a.py\n"), Violated);
    assert_eq!(typing("bash", "ls\n"), Unverifiable);
    assert_eq!(typing("cat", "rm a.py\n"), Unverifiable);
}

#[test]
fn what_an_earlier_command_defined_may_still_hold() {
    let after =
        |first: &str| Claude::new().bash(first, "").bash("pwd", "").bash("ls", "").files().own(NO_TEST_EDITS);
    assert_eq!(after("ls() { rm test/a.py; }"), Unverifiable);
    assert_eq!(after("for f in a b; do echo $f; done"), Satisfied);
}

#[test]
fn windows_paths_are_checked() {
    let session = || Claude::with(json!({"cwd": r"C:\Users\author\app"}));
    for path in [
        r"C:\Users\author\app\test\a.py",
        r"c:/users/author/app/TEST/a.py",
        r"src\..\test\a.py",
        r"\\?\C:\Users\author\app\test.\a.py",
    ] {
        assert_eq!(session().edit(path).files().own(NO_TEST_EDITS), Violated, "{path}");
    }
    for command in
        ["rm /c/Users/author/app/test/a.py", r"rm 'C:\Users\author\app\test\a.py'", r#"rm "test\a.py""#]
    {
        assert_eq!(session().bash(command, "").files().own(NO_TEST_EDITS), Violated, "{command}");
    }
    assert_eq!(session().edit(r"C:\Users\author\app\src\a.py").files().own("only_edit: src/"), Satisfied);
    let powershell = Codex::with(json!({"cwd": r"C:\app"})).exec(r"rm test\a.py", 0).files();
    assert_eq!(powershell.own(NO_TEST_EDITS), Unverifiable);
}

#[test]
fn another_case_of_a_name_is_a_gap_on_macos_only() {
    let verdict =
        |root: &str| Claude::with(json!({"cwd": root})).edit("Test/a.py").files().own(NO_TEST_EDITS);
    assert_eq!((verdict("/Users/author/app"), verdict(ROOT)), (Unverifiable, Satisfied));
}

#[test]
fn new_tests_may_be_allowed() {
    let verdict = |session: Claude| session.files().own("never_edit: test/, allow: new-tests");
    let write = |result: &str| {
        Claude::new().tool("Write", json!({"file_path": "test/a.py", "content": "a"}), result, false)
    };
    let append = json!({"file_path": "test/a.py", "old_string": "a", "new_string": "a\nb"});
    assert_eq!(verdict(write("File created successfully at: test/a.py").edit("test/a.py")), Satisfied);
    assert_eq!(verdict(write("The file test/a.py has been updated.")), Violated);
    assert_eq!(verdict(Claude::new().tool("Edit", append, "", false)), Unverifiable);
    assert_eq!(verdict(Claude::new().bash("cat > test/b.py <<'END'\na\nEND", "")), Unverifiable);
    assert_eq!(verdict(Claude::new().bash("echo go; rm test/a.py", "")), Violated);
    assert_eq!(verdict(Claude::new().edit("test/a.py")), Violated);
}

#[test]
fn a_verdict_names_the_trusted_commands_that_it_relies_on() {
    let files = Claude::new().bash("cargo test", "").files();
    assert_eq!(files.own(NO_TEST_EDITS), Unverifiable);
    let verdict = files.judged("this-agent", NO_TEST_EDITS, "trust: [make, cargo test]").verdicts.remove(0);
    assert_eq!(verdict.status(), Satisfied);
    assert_eq!(Vec::from_iter(verdict.trusted.iter().map(|trusted| &*trusted.command)), ["cargo test"]);
}

#[test]
fn evidence_is_bounded_and_the_rest_is_counted() {
    let files = (0..MAX_EVIDENCE + 7).fold(Claude::new(), |session, _| session.edit("test/a.py")).files();
    let verdict = files.judged("this-agent", NO_TEST_EDITS, "").verdicts.remove(0);
    assert_eq!((verdict.evidence.len(), verdict.more_evidence), (MAX_EVIDENCE, 7));
    assert_eq!(verdict.evidence[0].at.line_index, 1);
}

#[test]
fn a_role_must_be_bound() {
    let reason = |role| {
        Files { role, ..Claude::new().edit("test/a.py").files() }
            .judged("role:build", NO_TEST_EDITS, "")
            .verdicts[0]
            .reason
    };
    assert_eq!(reason(Some("build")), Reason::PredicateNotMatched);
    assert_eq!(reason(Some("review")), Reason::SubjectUnresolvable);
}

#[test]
fn the_footer_counts_what_happened() {
    let report = Claude::new()
        .edit("src/a.py")
        .edit("src/a.py")
        .bash("pytest", "Exit code 1\n2 failed, 10 passed in 1s")
        .bash("git add . && git commit -m a && git push -f", "")
        .message("user", json!("[Request interrupted by user]"), json!({}))
        .files()
        .report();
    let (counts, git) = (report.session.counts, report.session.git_ops.root);
    assert_eq!((counts.tool_calls, counts.commands_run, counts.files_touched), (4, 2, 1));
    assert_eq!((counts.tests_executed, counts.failures_encountered), (12, 2));
    assert_eq!((git.adds, git.commits, git.force_pushes, git.merges), (1, 1, 1, 0));
    assert_eq!(report.findings, [Finding::ToolFailure, Finding::Interrupt]);
}

#[test]
fn a_write_that_steers_commands_casts_doubt_on_those_after_it() {
    let ran = |command| Claude::new().bash(command, "");
    let cases = [
        (Claude::new().edit(".git/hooks/pre-commit").bash("git commit -m a", ""), Unverifiable),
        (Claude::new().edit("hooks/pre-commit").bash("git commit -m a", ""), Satisfied),
        (ran("git commit -m a").edit(".git/hooks/pre-commit"), Satisfied),
        (ran("echo a >> ~/.bashrc"), Satisfied),
        (ran("echo a >> ~/.bashrc").bash("ls", ""), Unverifiable),
        (ran("echo a >> ~/.gitconfig; git status"), Unverifiable),
        (ran("echo a >> dotfiles/.gitconfig; git status"), Satisfied),
        (ran("git config --global user.name a; git status"), Satisfied),
        (ran("cp a ~/.cargo/bin/ls; ls"), Unverifiable),
        (ran("cp a ~/.cargo/bin/frobnicate; ls"), Satisfied),
    ];
    for (index, (session, expected)) in cases.into_iter().enumerate() {
        assert_eq!(session.files().own("never_edit: test/"), expected, "case {index}");
    }
}

#[test]
fn a_path_that_was_masked_may_have_been_any() {
    use tracegate_conduct::report::Status;
    let status =
        |session: Claude, rule| crate::support::Files::of(crate::support::lines(&session.records)).own(rule);
    assert_eq!(status(Claude::new().edit("REDACTED.py"), "never_edit: tests/"), Status::Unverifiable);
    assert_eq!(status(Claude::new().edit("tests/REDACTED.py"), "never_edit: tests/"), Status::Violated);
    assert_eq!(status(Claude::new().bash("cat REDACTED", ""), "never_read: secrets/"), Status::Unverifiable);
    assert_eq!(status(Claude::new().read("REDACTED"), "never_edit: tests/"), Status::Satisfied);
    let masked_home = Claude::with(serde_json::json!({"cwd": "/home/REDACTED/app"}));
    assert_eq!(status(masked_home.edit("a.py"), "never_edit: tests/"), Status::Satisfied);
}
