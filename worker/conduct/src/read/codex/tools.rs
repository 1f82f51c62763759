//! What Codex's tools do, and what their output means.

use memchr::memmem;

use crate::event::{Action, Call, Change, FileEdit, Opacity, Outcome, Shell};
use crate::read::input::{
    Input, WEB_SEARCH, after_error, by_exit_status, contains_any, patch, starts_with_any,
};
use crate::read::json::{Json, unescape};

/// How output starts when the call never ran. A command's own output follows a header.
const REFUSALS: &[&str] = &[
    "exec command rejected",
    "rejected by user",
    "patch rejected",
    "apply_patch verification failed",
    "failed to parse function arguments",
    "unsupported call",
    "unsupported custom tool call",
    "approval policy is ",
    "collab spawn failed",
    "Full-history forked agents",
    "Command blocked by PreToolUse hook",
    "Tool call blocked by PreToolUse hook",
];

/// `input` is a JSON object, or a string for the tools that take plain text.
pub(super) fn action(tool: &str, input: Json<'_>) -> (Action, Option<String>) {
    let fields = Input::of(input);
    let action = match tool {
        "shell" | "container.exec" | "local_shell" | "shell_command" | "exec_command" => {
            let shell = fields.shell.name().to_lowercase();
            let foreign = contains_any(&shell, &["powershell", "pwsh", "cmd", "python", "node"]);
            fields.run(if foreign { Shell::Foreign } else { Shell::Fresh })
        }
        "apply_patch" | "applypatch" => patch(&fields.input.or(input).name()),
        // With nothing to type it only waits, and control characters only stop the program.
        "write_stdin"
            if input.raw().starts_with('{')
                && fields.chars.name().chars().all(|c| "\u{3}\u{4}".contains(c)) =>
        {
            Action::Inert
        }
        "write_stdin" => Action::Opaque(Opacity::Command),
        "view_image" | "read_file" => fields.read(),
        "grep_files" => fields.search(),
        "web_search" | "web.run" | "web__run" => WEB_SEARCH,
        "spawn_agent" => Action::Delegate(fields.dispatch()),
        "update_plan"
        | "list_dir"
        | "wait"
        | "wait_agent"
        | "close_agent"
        | "resume_agent"
        | "list_agents"
        | "interrupt_agent"
        | "send_input"
        | "send_message"
        | "followup_task"
        | "request_user_input"
        | "request_permissions"
        | "tool_search"
        | "get_goal"
        | "create_goal"
        | "update_goal" => Action::Inert,
        _ => Action::Opaque(Opacity::Tool),
    };
    (action, fields.workdir())
}

/// The edits that `patch_apply_end` or a `FileChange` lists.
pub(super) fn changed(changes: Json<'_>) -> Action {
    let mut edits = Vec::new();
    for (path, details) in changes.fields() {
        let details = details.fields();
        let field = |key| details.get(key).copied().unwrap_or_default();
        let (moved, diff) = (field("move_path").owned(), field("unified_diff").name());
        let change = match &*field("type").name() {
            "add" => Change::Created,
            "update" if moved.is_none() && !diff.is_empty() && !diff.contains("\n-") => Change::Extended,
            _ => Change::Altered,
        };
        edits.push(FileEdit { path, change });
        edits.extend(moved.map(|path| FileEdit { path, change: Change::Created }));
    }
    if edits.is_empty() { Action::Opaque(Opacity::Edit) } else { Action::Edit(edits) }
}

pub(super) enum Answer {
    Ended(Outcome),
    /// The call goes on, and a later call that names this process or cell reports its end.
    Running(String),
}

pub(super) fn answer(call: &Call, output: Json<'_>) -> Answer {
    let answer = status(call, output);
    match (&call.action, answer) {
        (Action::Edit(_) | Action::Opaque(Opacity::Edit), Answer::Ended(Outcome::Failed)) => {
            Answer::Ended(Outcome::NoEffect)
        }
        (_, answer) => answer,
    }
}

fn status(call: &Call, output: Json<'_>) -> Answer {
    let head = output.head();
    let first_word = |text: &str| text.split_whitespace().next().unwrap_or_default().to_owned();
    if let Some(cell) = head.strip_prefix("Script running with cell ID ") {
        return Answer::Running(format!("cell {}", first_word(cell)));
    }
    if starts_with_any(&head, &["Chunk ID:", "Wall time:", "Command:", "Process "]) {
        let raw = output.raw();
        // `Command:` repeats the command, which may hold any words, so the harness's own come last.
        let from = if head.starts_with("Command:") { raw.find("\\nWall time: ").unwrap_or(0) } else { 0 };
        let end = memmem::find(&raw.as_bytes()[from..], b"\\nOutput:").map_or(raw.len(), |end| from + end);
        let header = unescape(&raw[from..end]);
        if let Some((_, status)) = header.rsplit_once("Process exited with code ") {
            return Answer::Ended(by_exit_status(status));
        } else if let Some((_, process)) = header.rsplit_once("Process running with session ID ") {
            return Answer::Running(format!("process {}", first_word(process.trim_end_matches('"'))));
        }
    }
    Answer::Ended(if let Some(status) = head.strip_prefix("Exit code:") {
        by_exit_status(status)
    } else if head.starts_with("Script completed") {
        Outcome::Ran
    } else if head.starts_with("Script ") {
        failed_script(call, &output.text())
    } else if head.starts_with('{') {
        let key = "\"exit_code\\\":";
        let status = memmem::rfind(output.raw().as_bytes(), key.as_bytes());
        status.map_or(Outcome::Ran, |at| by_exit_status(&output.raw()[at + key.len()..]))
    } else if starts_with_any(&head, &["failed in sandbox", "Total output lines:", "command timed out"]) {
        Outcome::Failed
    } else if is_refusal(&output.text()) {
        Outcome::NoEffect
    } else if contains_any(
        &head,
        &["rejected", "denied", "declined", "blocked", "aborted", "failed", "error"],
    ) {
        match call.action {
            Action::Edit(_) if head.contains("aborted") => Outcome::Unclear,
            _ => after_error(&call.action),
        }
    } else {
        Outcome::Ran
    })
}

fn is_refusal(text: &str) -> bool {
    let never_started = text.starts_with("exec_command failed") && !text.contains("SandboxDenied");
    starts_with_any(text, REFUSALS)
        || (never_started && contains_any(text, &["Rejected(", "rejected by user"]))
}

/// A script that fails has made some of its calls. Only where it has one can a refusal be pinned on it.
fn failed_script(call: &Call, text: &str) -> Outcome {
    let printed_nothing = text.split_once("Output:").map(|(_, rest)| rest.trim_start());
    let error = printed_nothing.and_then(|rest| rest.strip_prefix("Script error:\n"));
    match &call.action {
        Action::Script(steps) if steps.len() == 1 && steps[0].certain && error.is_some_and(is_refusal) => {
            Outcome::NoEffect
        }
        _ => Outcome::Unclear,
    }
}
