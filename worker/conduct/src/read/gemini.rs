//! Gemini CLI: one document, or a line for each message and each change to the list of them.
//!
//! A message that is replaced or rewound still counts, since its calls ran.

use std::collections::BTreeMap;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::Reader;
use super::input::{Input, WEB_SEARCH, after_error, by_exit_status, contains_any, settle_write};
use super::json::Json;
use super::log::{Ids, Log, hash};
use crate::event::{Action, Call, Damage, Dispatch, Kind, Opacity, Outcome, Shell};
use crate::report::Tokens;
use crate::workspace::join;

/// The root is looked for among this many folders at the start of a path.
const MAX_ROOT_DEPTH: usize = 32;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Record<'a> {
    session_id: Json<'a>,
    project_hash: Json<'a>,
    start_time: Json<'a>,
    messages: Json<'a>,
    #[serde(rename = "$set")]
    set: Json<'a>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Json<'a>,
    id: Json<'a>,
    r#type: Json<'a>,
    timestamp: Json<'a>,
    content: Json<'a>,
    model: Json<'a>,
    tokens: Json<'a>,
    tool_calls: Vec<ToolCall<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct ToolCall<'a> {
    id: Json<'a>,
    name: Json<'a>,
    args: Json<'a>,
    result: Json<'a>,
    status: Json<'a>,
    agent_id: Json<'a>,
}

#[derive(Default)]
pub(super) struct Gemini {
    /// The SHA-256 of the project's root, which is all that the header says of it.
    project_hash: Option<String>,
    started: bool,
    messages: Ids,
    said: Ids,
    usage: BTreeMap<u64, Tokens>,
}

impl Reader for Gemini {
    fn record(&mut self, line: &str, log: &mut Log<'_>) -> Option<()> {
        let record: Record<'_> = serde_json::from_str(line).ok()?;
        let is_header = record.project_hash.is_present();
        if !std::mem::replace(&mut self.started, true) && !is_header {
            log.damage(Damage::MissingHistory);
        }
        if is_header {
            self.project_hash = record.project_hash.owned();
            log.lane().recorded = true;
            log.time(record.start_time);
            if log.in_root {
                log.reading.session_id = record.session_id.owned();
            }
            self.list(record.messages, line, log);
        } else if record.set.is_present() {
            self.list(record.set.get("messages"), line, log);
        } else if let Some(id) = record.rewind_to.string() {
            if !self.messages.contains(&hash(id)) {
                log.damage(Damage::MissingRecord);
            }
        } else {
            self.message(&record, log);
        }
        Some(())
    }

    fn end(&mut self, log: &mut Log<'_>) {
        self.usage.values().for_each(|tokens| super::reading::add(&mut log.reading.tokens, tokens));
    }
}

impl Gemini {
    /// `messages` lies within `document`, which may have many lines.
    fn list(&mut self, messages: Json<'_>, document: &str, log: &mut Log<'_>) {
        if messages.is_present() && !messages.raw().starts_with('[') {
            log.damage(Damage::CorruptLine);
        }
        let mut passed = 0;
        for message in messages.items() {
            let offset = message.raw().as_ptr().addr().wrapping_sub(document.as_ptr().addr());
            if let Some(between) = document.as_bytes().get(passed..offset) {
                log.at.line += memchr::memchr_iter(b'\n', between).count() as u64;
                passed = offset;
            }
            match message.parse() {
                Some(message) => self.message(&message, log),
                None => log.damage(Damage::CorruptLine),
            }
        }
    }

    fn message(&mut self, message: &Record<'_>, log: &mut Log<'_>) {
        log.time(message.timestamp);
        let id = hash(message.id.name());
        let is_new = self.messages.insert(id);
        match &*message.r#type.name() {
            "user" => self.prompt(message.content, is_new, log),
            "gemini" => {
                log.reading.turns += u64::from(is_new);
                log.model(message.model);
                self.count(id, message.tokens, log);
                if !message.content.head().is_empty() && self.said.insert(id) {
                    log.emit(Kind::Message(message.content));
                }
                log.lane().ended = message.tool_calls.is_empty();
                message.tool_calls.iter().for_each(|call| self.call(call, log));
            }
            "info" | "warning" | "error" => {}
            _ => log.damage(Damage::UnknownRecord),
        }
    }

    fn prompt(&mut self, content: Json<'_>, is_new: bool, log: &mut Log<'_>) {
        for part in content.items() {
            let answered = part.get("functionResponse").get("id");
            if answered.string().is_some_and(|id| !log.was_made(&id)) {
                log.damage(Damage::MissingCall);
            }
        }
        let text = content.text();
        if text.starts_with("<session_context>") {
            let listed =
                text.split_once("Workspace Directories:**").and_then(|(_, rest)| rest.lines().nth(1));
            log.directory(listed.and_then(|line| line.trim().strip_prefix("- ")).unwrap_or_default());
        } else if text.starts_with("<state_snapshot>") && log.lane().calls == 0 {
            log.damage(Damage::MissingHistory);
        } else if is_new && !text.is_empty() {
            log.emit(Kind::Prompt(content));
        }
    }

    fn count(&mut self, id: u64, tokens: Json<'_>, log: &mut Log<'_>) {
        let fields = tokens.fields();
        let number = |key| fields.get(key).and_then(|value| value.number()).unwrap_or(0);
        if !fields.is_empty() {
            log.context(number("input"));
            let (input, cache_read) = (number("input").saturating_sub(number("cached")), number("cached"));
            let output = number("output").saturating_add(number("thoughts"));
            self.usage.insert(id, Tokens { input, output, cache_create: 0, cache_read });
        }
    }

    fn call(&mut self, recorded: &ToolCall<'_>, log: &mut Log<'_>) {
        let (id, tool, input) = (recorded.id.name(), recorded.name.name(), Input::of(recorded.args));
        if log.reading.root.is_none() {
            self.find_root(recorded.args, log);
        }
        let root = log.reading.root.clone();
        let workdir = input.workdir().filter(|_| tool == "run_shell_command");
        let directory = workdir.map(|workdir| join(root.as_deref(), &workdir)).or(root);
        let action = action(&tool, &input, recorded.agent_id);
        let call = log.call(&id, &tool, recorded.args.raw(), directory.as_deref(), action);
        log.begin(call);
        let status = recorded.status.name();
        if matches!(&*status, "success" | "error" | "cancelled")
            && let Some(mut call) = log.take(&id)
        {
            let part = recorded.result.items().first().copied().unwrap_or_default();
            let response = part.get("functionResponse").get("response");
            let output = response.get("output").or(response.get("error"));
            let outcome = outcome(&mut call, &status, &output.text());
            log.finish(&call, outcome, output);
        }
    }

    /// The root is the folder, above some path that a call names, whose hash the header has.
    fn find_root(&self, arguments: Json<'_>, log: &mut Log<'_>) {
        let paths =
            arguments.fields().into_iter().filter(|(key, _)| key.contains("path") || key == "directory");
        for path in paths.filter_map(|(_, path)| path.string()) {
            let ends = path.match_indices(['/', '\\']).map(|(at, _)| at).chain([path.len()]);
            let mut folders = ends.take(MAX_ROOT_DEPTH).map(|end| &path[..end]);
            let root = folders.find(|folder| self.project_hash == Some(hex::encode(Sha256::digest(folder))));
            log.directory(root.unwrap_or_default());
        }
    }
}

fn action(tool: &str, input: &Input<'_>, agent: Json<'_>) -> Action {
    let delegate = || Action::Delegate(Dispatch { child: agent.owned(), ..input.dispatch() });
    match tool {
        _ if agent.is_present() => delegate(),
        "run_shell_command" => input.run(Shell::Fresh),
        "read_file" => input.read(),
        "read_many_files" => input.read_many(),
        "grep_search" | "search_file_content" => input.search(),
        "write_file" | "replace" => input.edit(),
        "web_fetch" => input.fetch(),
        "google_web_search" => WEB_SEARCH,
        "activate_skill" => Action::Skill(input.name.name().into_owned()),
        "delegate_to_agent" | "invoke_agent" | "codebase_investigator" | "generalist" | "cli_help" => {
            delegate()
        }
        "list_directory" | "glob" | "write_todos" | "update_topic" | "ask_user" | "enter_plan_mode"
        | "exit_plan_mode" | "complete_task" | "get_internal_docs" => Action::Inert,
        _ => Action::Opaque(Opacity::Tool),
    }
}

fn outcome(call: &mut Call, status: &str, output: &str) -> Outcome {
    let has_output =
        contains_any(output, &["Output:", "before it could complete", "cancelled tool execution"]);
    match (status, &mut call.action) {
        // A command that fails still has `success`, and its exit code follows its output.
        ("success", Action::Shell { .. }) => match output.rsplit_once("\nExit Code:") {
            _ if contains_any(
                output,
                &["\nSignal: SIG", "moved to background", "was cancelled", "timeout of"],
            ) =>
            {
                Outcome::Ran
            }
            Some((_, status)) => by_exit_status(status),
            None if output.starts_with("Output:") => Outcome::Succeeded,
            None => Outcome::Ran,
        },
        ("success", Action::Edit(edits)) => {
            settle_write(edits, output, "Successfully created", "Successfully overwrote");
            Outcome::Succeeded
        }
        ("success", _) => Outcome::Succeeded,
        ("cancelled", _) if !has_output => Outcome::NoEffect,
        _ if !has_output
            && contains_any(output, &["denied by policy", "Command rejected", "not found in registry"]) =>
        {
            Outcome::NoEffect
        }
        (_, action) => after_error(action),
    }
}
