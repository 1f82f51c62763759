//! Copilot CLI's `events.jsonl`. Delegates' records are inline.

use serde::Deserialize;

use super::Reader;
use super::input::{Input, WEB_SEARCH, after_error, by_exit_status, patch, starts_with_any};
use super::json::Json;
use super::log::{Chain, Log};
use crate::event::{Action, Agent, Call, Change, Damage, Kind, Opacity, Outcome, Shell};
use crate::report::Tokens;

/// Families of record that tell of no action of the agent's.
const QUIET: &[&str] = &[
    "session.",
    "assistant.",
    "system.",
    "permission.",
    "hook.",
    "user.",
    "user_input.",
    "subagent.",
    "skill.",
    "tool.execution_progress",
    "tool.execution_partial_result",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Record<'a> {
    r#type: Json<'a>,
    id: Json<'a>,
    parent_id: Json<'a>,
    agent_id: Json<'a>,
    timestamp: Json<'a>,
    data: Option<Data<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Data<'a> {
    session_id: Json<'a>,
    copilot_version: Json<'a>,
    context: Json<'a>,
    cwd: Json<'a>,
    content: Json<'a>,
    summary: Json<'a>,
    model: Json<'a>,
    tool_call_id: Json<'a>,
    parent_tool_call_id: Json<'a>,
    tool_name: Json<'a>,
    mcp_server_name: Json<'a>,
    arguments: Json<'a>,
    success: Json<'a>,
    result: Json<'a>,
    error: Json<'a>,
    total_tool_calls: Json<'a>,
    model_metrics: Json<'a>,
}

#[derive(Default)]
pub(super) struct Copilot {
    chain: Chain,
    directory: Option<String>,
    started: bool,
}

impl Reader for Copilot {
    fn record(&mut self, line: &str, log: &mut Log<'_>) -> Option<()> {
        let record: Record<'_> = serde_json::from_str(line).ok()?;
        let (kind, data) = (record.r#type.string()?, record.data?);
        log.time(record.timestamp);
        if !std::mem::replace(&mut self.started, true) && kind != "session.start" {
            log.damage(Damage::MissingHistory);
        }
        // All agents' records form one chain, so a missing one could be the root's.
        if let Some(parent) = record.parent_id.string() {
            self.chain.require(&parent, Damage::MissingRecord, log);
        }
        self.chain.add(&record.id.name());
        let starts_or_ends = matches!(&*kind, "subagent.started" | "subagent.completed" | "subagent.failed");
        let delegate =
            record.agent_id.or(if starts_or_ends { data.tool_call_id } else { data.parent_tool_call_id });
        if let Some(id) = delegate.owned() {
            log.at.agent = Agent::Subagent { id };
        }
        self.take(&kind, &data, log);
        Some(())
    }

    fn end(&mut self, log: &mut Log<'_>) {
        self.chain.settle(log);
    }
}

impl Copilot {
    fn take(&mut self, kind: &str, data: &Data<'_>, log: &mut Log<'_>) {
        match kind {
            "session.start" | "session.resume" | "session.context_changed" => {
                log.version(data.copilot_version, &["0", "1"]);
                log.reading.session_id = log.reading.session_id.take().or(data.session_id.owned());
                self.directory = data.context.get("cwd").or(data.cwd).owned().or(self.directory.take());
                log.directory(self.directory.as_deref().unwrap_or_default());
            }
            "session.shutdown" => count(data.model_metrics, log),
            "session.compaction_complete" => {
                log.emit(Kind::Compaction { trigger: Json::default(), tokens_before: None })
            }
            "session.task_complete" => log.emit(Kind::Message(data.summary)),
            "user.message" => log.emit(Kind::Prompt(data.content)),
            "assistant.message" => {
                log.reading.turns += 1;
                log.model(data.model);
                if !data.content.head().is_empty() {
                    log.emit(Kind::Message(data.content));
                }
            }
            "abort" => log.emit(Kind::Interrupt),
            "subagent.started" => {
                let lane = log.lane();
                (lane.recorded, lane.started_by) = (true, data.tool_call_id.owned());
            }
            "subagent.completed" | "subagent.failed" => {
                let lane = log.lane();
                lane.ended = lane.calls >= data.total_tool_calls.number().unwrap_or(0);
            }
            // The person's own command: its result follows, and is not the agent's.
            "tool.user_requested" => {
                let call = log.call(&data.tool_call_id.name(), USER_TOOL, "", None, Action::Inert);
                log.begin(call);
            }
            "tool.execution_start" => {
                let (id, tool) = (data.tool_call_id.name(), data.tool_name.name());
                if log.waiting(&id).is_none_or(|call| call.tool != USER_TOOL) {
                    let call = log.call(
                        &id,
                        &tool,
                        data.arguments.raw(),
                        self.directory.as_deref(),
                        action(&tool, data),
                    );
                    log.begin(call);
                }
            }
            "tool.execution_complete" => {
                log.model(data.model);
                if let Some(mut call) = log.answered(&data.tool_call_id.name()) {
                    let output = data.result.get("content").or(data.error.get("message"));
                    let outcome = outcome(&mut call, data, output);
                    log.finish(&call, outcome, output);
                }
            }
            other if starts_with_any(other, QUIET) => {}
            _ => log.damage(Damage::UnknownRecord),
        }
    }
}

const USER_TOOL: &str = "user's command";

fn action(tool: &str, data: &Data<'_>) -> Action {
    let input = Input::of(data.arguments);
    match tool {
        "web_search" => WEB_SEARCH,
        _ if data.mcp_server_name.is_present() => Action::Opaque(Opacity::Tool),
        "bash" => input.run(Shell::Untracked),
        "powershell" => input.run(Shell::Foreign),
        "write_bash" | "write_powershell" => Action::Opaque(Opacity::Command),
        "view" | "show_file" => input.read(),
        "grep" | "rg" => input.search(),
        "create" | "edit" | "str_replace" | "insert" => input.edit(),
        "str_replace_editor" if input.command.name() == "view" => input.read(),
        "str_replace_editor" => input.edit(),
        "apply_patch" => patch(&input.input.or(data.arguments).name()),
        "web_fetch" => input.fetch(),
        "skill" => Action::Skill(input.skill.name().into_owned()),
        "task" => Action::Delegate(input.dispatch()),
        "glob" | "report_intent" | "update_todo" | "ask_user" | "task_complete" | "exit_plan_mode"
        | "read_bash" | "stop_bash" | "list_bash" | "read_agent" | "write_agent" | "list_agents" => {
            Action::Inert
        }
        _ => Action::Opaque(Opacity::Tool),
    }
}

fn outcome(call: &mut Call, data: &Data<'_>, output: Json<'_>) -> Outcome {
    match &mut call.action {
        _ if matches!(&*data.error.get("code").name(), "denied" | "rejected") => Outcome::NoEffect,
        _ if !data.success.is_true() && output.head().starts_with("The user rejected") => Outcome::NoEffect,
        action if !data.success.is_true() => after_error(action),
        Action::Shell { .. } => output
            .raw()
            .rsplit_once("with exit code ")
            .map_or(Outcome::Ran, |(_, status)| by_exit_status(status)),
        // The tool fails where the file exists.
        Action::Edit(edits) if call.tool == "create" => {
            edits.iter_mut().for_each(|edit| edit.change = Change::Created);
            Outcome::Succeeded
        }
        _ => Outcome::Succeeded,
    }
}

/// Each shutdown gives the totals of the run that it ends, by model.
fn count(metrics: Json<'_>, log: &mut Log<'_>) {
    for (model, metrics) in metrics.fields() {
        let usage = metrics.get("usage");
        let number = |key| usage.get(key).number().unwrap_or(0);
        let (cache_read, cache_create) = (number("cacheReadTokens"), number("cacheWriteTokens"));
        let input = number("inputTokens").saturating_sub(cache_read).saturating_sub(cache_create);
        let tokens = Tokens { input, output: number("outputTokens"), cache_create, cache_read };
        super::reading::add(&mut log.reading.tokens, &tokens);
        log.reading.model.get_or_insert(model);
    }
}
