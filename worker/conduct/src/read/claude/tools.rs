//! What Claude Code's tools do, and what their results mean.

use crate::event::{Action, Call, Dispatch, Opacity, Outcome, Shell};
use crate::read::input::{Input, WEB_SEARCH, after_error, contains_any, settle_write, starts_with_any};
use crate::read::json::Json;
use crate::read::log::hash;

/// How an error starts when the call never ran. A command's own output follows `Exit code`.
const REFUSALS: &[&str] = &[
    "<tool_use_error>",
    "The user doesn't want to proceed with this tool use",
    "The user doesn't want to take this action",
    "User rejected tool use",
    "Permission to use ",
    "Permission for this action ",
    "Permission for this tool use was denied",
    "Claude requested permissions to ",
    "This command requires approval",
    "This Bash command contains multiple operations",
    "Sibling tool call errored",
    "Cancelled: parallel tool call",
    "InputValidationError",
    "PreToolUse:",
    "Hook PreToolUse:",
];

pub(super) fn action(tool: &str, input: Json<'_>) -> Action {
    let input = Input::of(input);
    match tool {
        "Bash" | "Monitor" => input.run(Shell::Tracked),
        "PowerShell" => input.run(Shell::Foreign),
        "Read" | "NotebookRead" => input.read(),
        "Grep" => input.search(),
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => input.edit(),
        "WebFetch" | "web_fetch" => input.fetch(),
        "WebSearch" | "web_search" => WEB_SEARCH,
        "Task" | "Agent" => {
            Action::Delegate(Dispatch { link: input.prompt.string().map(hash), ..input.dispatch() })
        }
        "Skill" => Action::Skill(input.skill.or(input.command).name().into_owned()),
        "Workflow" => Action::Delegate(Dispatch { many: true, ..input.dispatch() }),
        "Glob" | "LS" | "TodoWrite" | "TodoRead" | "AskUserQuestion" | "EnterPlanMode" | "ExitPlanMode"
        | "exit_plan_mode" | "SlashCommand" | "ToolSearch" | "SendMessage" | "TaskCreate" | "TaskGet"
        | "TaskList" | "TaskUpdate" | "TaskOutput" | "TaskStop" | "AgentOutputTool" | "BashOutput"
        | "KillShell" | "KillBash" | "TeamCreate" | "TeamDelete" | "CronCreate" | "CronDelete"
        | "CronList" | "ScheduleWakeup" | "StructuredOutput" => Action::Inert,
        _ => Action::Opaque(Opacity::Tool),
    }
}

/// The outcome of a call whose result has `is_error`. Before 2.0 a failed command gave only its own output.
pub(super) fn after_failure(call: &Call, output: Json<'_>, before_exit_codes: bool) -> Outcome {
    let head = output.head();
    let text = head.strip_prefix("Error: ").unwrap_or(&head);
    let first_line = text.lines().next().unwrap_or_default();
    match &call.action {
        Action::Shell { .. } if starts_with_any(text, &["Exit code ", "Command timed out"]) => {
            Outcome::Failed
        }
        _ if starts_with_any(text, REFUSALS) || first_line.contains("operation blocked by hook") => {
            Outcome::NoEffect
        }
        Action::Shell { .. }
            if before_exit_codes && !contains_any(text, &["interrupted by user", "blocked"]) =>
        {
            Outcome::Failed
        }
        Action::Web { .. } if text.starts_with("Request failed with status code") => Outcome::Failed,
        Action::Delegate(_) if text.starts_with("Agent type '") => Outcome::NoEffect,
        action => after_error(action),
    }
}

/// The outcome of a call that reports no error. `details` may name the delegate that it started.
pub(super) fn after_success(call: &mut Call, output: Json<'_>, details: Json<'_>) -> Outcome {
    match &mut call.action {
        Action::Shell { .. } => {
            // The details repeat the whole output, so they are parsed only where they may matter.
            let unusual = !details.mentions("\"interrupted\":false") || details.mentions("backgroundTaskId");
            let unfinished = unusual
                && (details.get("interrupted").is_true() || details.get("backgroundTaskId").is_present());
            let background = output.head().starts_with("Command running in background");
            if unfinished || background || call.tool == "Monitor" {
                return Outcome::Ran;
            }
        }
        Action::Delegate(dispatch) => {
            dispatch.child = details.get("agentId").owned().or_else(|| named_agent(&output.text()));
            dispatch.calls = details.get("totalToolUseCount").number();
        }
        Action::Edit(edits) if call.tool == "Write" => {
            settle_write(edits, &output.head(), "File created successfully", "The file ");
        }
        // A skill may run in a delegate of its own.
        Action::Skill(_) if details.get("agentId").is_present() => {
            call.action =
                Action::Delegate(Dispatch { child: details.get("agentId").owned(), ..Dispatch::default() });
        }
        _ => {}
    }
    Outcome::Succeeded
}

/// Results in a delegate's file have no details, but their text ends with the id.
fn named_agent(text: &str) -> Option<String> {
    let line = text.lines().rev().find_map(|line| line.strip_prefix("agentId: "))?;
    line.split_whitespace().next().map(str::to_owned)
}
