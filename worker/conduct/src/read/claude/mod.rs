//! Claude Code 1.x and 2.x.

mod record;
mod tools;

use std::collections::BTreeMap;

use record::{Block, Content, Message, Record};

use super::Reader;
use super::input::{contains_any, starts_with_any};
use super::json::Json;
use super::log::{Chain, Log, hash};
use crate::event::{Action, Agent, Damage, Kind, Opacity, Outcome};
use crate::report::Tokens;

/// Text in a `user` record that is not a prompt.
const NOT_PROMPTS: &[&str] =
    &["<command-", "<local-command-", "<bash-", "<task-notification>", "<system-reminder>"];
const SUMMARY_START: &str = "This session is being continued from a previous conversation";

pub(super) fn is_bookkeeping(kind: &str) -> bool {
    matches!(
        kind,
        "summary"
            | "file-history-snapshot"
            | "file-history-delta"
            | "queue-operation"
            | "last-prompt"
            | "permission-mode"
            | "mode"
            | "ai-title"
            | "custom-title"
            | "pr-link"
            | "atis-latch"
    )
}

/// Whether a record of an unknown kind could describe an action. New kinds of bookkeeping are common.
pub(super) fn may_act(line: &str) -> bool {
    let keys = [
        "\"uuid\"",
        "\"message\"",
        "\"tool",
        "\"input\"",
        "\"command\"",
        "\"file_path\"",
        "\"path\"",
        "\"url\"",
    ];
    contains_any(line, &keys)
}

pub(super) struct Claude {
    /// Whose file this is.
    agent: Agent,
    /// The agent id on the file's own records, where it is a delegate's file.
    own_id: Option<String>,
    chain: Chain,
    /// The delegate of each inline record that has no agent id.
    sidechains: BTreeMap<u64, Agent>,
    /// The largest usage of each reply, which takes a line for each of its blocks.
    usage: BTreeMap<u64, Tokens>,
    /// The directory after the last command, for the commands that were asked for together with it.
    moved: Option<(u64, Agent, String)>,
    started: bool,
    /// The file's own agent has a message, and a reply.
    spoke: bool,
    replied: bool,
}

impl Reader for Claude {
    fn record(&mut self, line: &str, log: &mut Log<'_>) -> Option<()> {
        match serde_json::from_str::<Record<'_, Message<'_>>>(line) {
            // Text that is read as bytes is not checked for the zeros that a crash leaves in a file.
            Ok(_) if memchr::memchr(0, line.as_bytes()).is_some() => None,
            Ok(record) => self.take(line, &record, log),
            Err(_) => {
                let record: Record<'_, Json<'_>> = serde_json::from_str(line).ok()?;
                let Record { r#type, subtype, uuid, parent_uuid, logical_parent_uuid, .. } = record;
                let rest =
                    Record { r#type, subtype, uuid, parent_uuid, logical_parent_uuid, ..Record::default() };
                self.take(line, &rest, log)
            }
        }
    }

    fn end(&mut self, log: &mut Log<'_>) {
        self.chain.settle(log);
        if !self.spoke && log.reading.lanes.len() > 1 {
            log.damage(Damage::MissingHistory);
        }
        for tokens in self.usage.values() {
            super::reading::add(&mut log.reading.tokens, tokens);
        }
    }
}

impl Claude {
    pub fn new(agent: Agent) -> Self {
        let (chain, sidechains, usage) = Default::default();
        Self {
            agent,
            own_id: None,
            chain,
            sidechains,
            usage,
            moved: None,
            started: false,
            spoke: false,
            replied: false,
        }
    }

    fn take(&mut self, line: &str, record: &Record<'_, Message<'_>>, log: &mut Log<'_>) -> Option<()> {
        let kind = record.r#type.string()?;
        let is_message = matches!(&*kind, "user" | "assistant");
        if is_message {
            record.message.as_ref()?.content.as_ref()?;
        } else if !matches!(&*kind, "system" | "attachment" | "progress") {
            let harmless = is_bookkeeping(&kind) && !record.uuid.is_present();
            if !harmless && may_act(line) {
                log.damage(Damage::UnknownRecord);
            }
            if !record.uuid.is_present() {
                return Some(());
            }
        }
        log.time(record.timestamp);
        log.at.agent = self.agent_of(record, log);
        let is_new = self.place(record, log);
        let directory = record.cwd.string();
        if log.at.agent == Agent::Root {
            log.directory(directory.as_deref().unwrap_or_default());
            if record.session_id.is_present()
                && log.reading.session_id.as_deref() != Some(&record.session_id.name())
            {
                log.reading.session_id = record.session_id.owned();
            }
        }
        if is_message {
            log.lane().recorded = true;
            self.spoke |= log.at.agent == self.agent;
            log.reading.turns += u64::from(is_new && kind == "assistant");
            self.message(record, directory.as_deref(), log);
        } else if record.subtype.name() == "compact_boundary" {
            self.compaction(record, log);
            let (trigger, before) =
                (record.compact_metadata.get("trigger"), record.compact_metadata.get("preTokens"));
            log.emit(Kind::Compaction { trigger, tokens_before: before.number() });
        } else if kind == "progress" && record.data.mentions("agent_progress") {
            self.relayed(record.data, directory.as_deref(), log);
        }
        Some(())
    }

    fn agent_of(&mut self, record: &Record<'_, Message<'_>>, log: &Log<'_>) -> Agent {
        let first = !std::mem::replace(&mut self.started, true);
        if !record.is_sidechain.is_true() || !log.in_root {
            return self.agent.clone();
        }
        if let Some(id) = record.agent_id.owned() {
            // A delegate's file that is verified by itself is that agent's own session.
            if first {
                self.own_id = Some(id.clone());
            }
            return if self.own_id.as_ref() == Some(&id) {
                self.agent.clone()
            } else {
                Agent::Subagent { id }
            };
        }
        let parent = self.sidechains.get(&hash(record.parent_uuid.name())).cloned();
        let agent = parent.unwrap_or_else(|| Agent::Subagent { id: format!("sidechain-{}", log.at.line) });
        if record.uuid.is_present() {
            self.sidechains.insert(hash(record.uuid.name()), agent.clone());
        }
        agent
    }

    /// Fits the record into the file's tree, and tells whether it is new.
    fn place(&mut self, record: &Record<'_, Message<'_>>, log: &mut Log<'_>) -> bool {
        log.version(record.version, &["1", "2"]);
        if let Some(parent) = record.parent_uuid.string() {
            self.chain.require(&parent, Damage::MissingRecord, log);
        }
        record.uuid.string().is_none_or(|uuid| self.chain.add(&uuid))
    }

    fn compaction(&mut self, record: &Record<'_, Message<'_>>, log: &mut Log<'_>) {
        match record.logical_parent_uuid.string() {
            Some(last) => self.chain.require(&last, Damage::MissingHistory, log),
            None if self.replied => {}
            None => log.damage(Damage::MissingHistory),
        }
    }

    /// A delegate's message, which early 2.1 copies into its parent's file.
    fn relayed(&mut self, data: Json<'_>, directory: Option<&str>, log: &mut Log<'_>) {
        let Some(id) = data.get("agentId").owned() else { return log.damage(Damage::UnknownRecord) };
        log.at.agent = Agent::Subagent { id };
        let Some(record) = data.get("message").parse::<Record<'_, Message<'_>>>() else { return };
        if let Some(Content::Blocks(blocks)) =
            record.message.as_ref().and_then(|message| message.content.as_ref())
        {
            for block in blocks {
                match &*block.r#type.name() {
                    "tool_use" => begin(block, directory, log),
                    "tool_result" if log.was_made(&block.tool_use_id.name()) => {
                        self.result(block, &record, log)
                    }
                    _ => {}
                }
            }
        }
    }

    fn message(&mut self, record: &Record<'_, Message<'_>>, directory: Option<&str>, log: &mut Log<'_>) {
        let Some(message) = &record.message else { return };
        let from_agent = record.r#type.name() == "assistant";
        if from_agent {
            self.replied = true;
            log.model(message.model);
            self.count(message, log);
        }
        let blocks = match &message.content {
            Some(Content::Blocks(blocks)) => blocks.as_slice(),
            Some(Content::Text(text)) => return self.text(Json::new(text), record, log),
            None => return,
        };
        for block in blocks {
            match &*block.r#type.name() {
                "text" => self.text(block.text, record, log),
                "tool_use" => begin(block, directory, log),
                "tool_result" => self.result(block, record, log),
                // The provider runs these, and its answer is a block of the same reply.
                "server_tool_use" | "mcp_tool_use" => {
                    let (id, tool) = (block.id.name(), block.name.name());
                    let served = tools::action(&tool, block.input);
                    let action = if matches!(served, Action::Web { .. }) {
                        served
                    } else {
                        Action::Opaque(Opacity::Tool)
                    };
                    let call = log.call(&id, &tool, block.input.raw(), directory, action);
                    log.finish(&call, Outcome::Ran, Json::default());
                }
                "thinking" | "redacted_thinking" => log.lane().ended = false,
                "image" | "document" | "web_search_tool_result" | "web_fetch_tool_result" => {}
                _ => log.damage(Damage::UnknownRecord),
            }
        }
    }

    fn text(&mut self, text: Json<'_>, record: &Record<'_, Message<'_>>, log: &mut Log<'_>) {
        if let (Some(message), "assistant") = (&record.message, &*record.r#type.name()) {
            log.lane().ended = message.stop_reason.name() != "tool_use";
            if message.model.name() != "<synthetic>" {
                log.emit(Kind::Message(text));
            }
            return;
        }
        let head = text.head();
        if head.starts_with("[Request interrupted by user") {
            log.lane().ended = true;
            log.emit(Kind::Interrupt);
        } else if record.is_compact_summary.is_true() || head.starts_with(SUMMARY_START) {
            if !self.replied {
                log.damage(Damage::MissingHistory);
            }
        } else if !record.is_meta.is_true() && !starts_with_any(&head, NOT_PROMPTS) {
            if log.at.agent != Agent::Root {
                let lane = log.lane();
                lane.ended = false;
                lane.link.get_or_insert_with(|| hash(text.text()));
            }
            log.emit(Kind::Prompt(text));
        }
    }

    fn result(&mut self, block: &Block<'_>, record: &Record<'_, Message<'_>>, log: &mut Log<'_>) {
        log.lane().ended = false;
        let Some(mut call) = log.answered(&block.tool_use_id.name()) else { return };
        if let Action::Shell { .. } = call.action {
            if let Some((line, agent, directory)) = self.moved.take()
                && line > call.place.line
                && agent == call.place.agent
            {
                call.directory = Some(directory);
            }
            self.moved = record.cwd.owned().map(|directory| (log.at.line, log.at.agent.clone(), directory));
        }
        let outcome = if block.is_error.is_true() {
            tools::after_failure(&call, block.content, record.version.name().starts_with("1."))
        } else {
            tools::after_success(&mut call, block.content, record.tool_use_result)
        };
        log.finish(&call, outcome, block.content);
    }

    fn count(&mut self, message: &Message<'_>, log: &mut Log<'_>) {
        let Some(usage) = &message.usage else { return };
        let number = |field: Json<'_>| field.number().unwrap_or(0);
        let tokens = Tokens {
            input: number(usage.input_tokens),
            output: number(usage.output_tokens),
            cache_create: number(usage.cache_creation_input_tokens),
            cache_read: number(usage.cache_read_input_tokens),
        };
        log.context(tokens.input.saturating_add(tokens.cache_create).saturating_add(tokens.cache_read));
        let reply = message.id.string().map_or(log.at.line, hash);
        let largest = self.usage.entry(reply).or_default();
        if tokens.output >= largest.output {
            *largest = tokens;
        }
    }
}

fn begin(block: &Block<'_>, directory: Option<&str>, log: &mut Log<'_>) {
    log.lane().ended = false;
    let tool = block.name.name();
    let call =
        log.call(&block.id.name(), &tool, block.input.raw(), directory, tools::action(&tool, block.input));
    log.begin(call);
}
