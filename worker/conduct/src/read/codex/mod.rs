//! Codex rollouts, from those with no envelope to paginated ones with code mode.

mod calls;
mod record;
mod script;
mod tools;

pub(super) use record::Header;
use record::{Payload, Record, TokenInfo, Usage};

use super::Reader;
use super::input::starts_with_any;
use super::json::Json;
use super::log::{Log, hash};
use crate::event::{Action, Damage, Dispatch, Kind, Outcome};
use crate::report::Tokens;

/// Text in a user's message that is not a prompt.
const NOT_PROMPTS: &[&str] = &[
    "<environment_context>",
    "<user_",
    "<turn_aborted>",
    "<subagent_notification>",
    "# AGENTS.md instructions",
];

/// Events that repeat a response item, or tell of no action.
const QUIET_EVENTS: &[&str] = &[
    "user_message",
    "agent_",
    "context_compacted",
    "exited_review_mode",
    "thread_",
    "turn_",
    "collab_",
    "session_",
    "item_started",
    "error",
    "warning",
    "stream_error",
    "background_event",
    "plan_",
    "undo_",
    "exec_command_begin",
    "exec_command_output",
    "patch_apply_begin",
    "mcp_tool_call_begin",
    "mcp_startup",
    "web_search_begin",
    "view_image_tool_call",
    "guardian_",
    "hook_",
    "model_",
    "deprecation_notice",
    "exec_approval_request",
    "apply_patch_approval_request",
    "request_",
    "token_",
    "shutdown_",
];
const QUIET_ITEMS: &[&str] = &[
    "UserMessage",
    "AgentMessage",
    "Reasoning",
    "Plan",
    "ContextCompaction",
    "HookPrompt",
    "ImageView",
    "CollabAgentToolCall",
    "SubAgentActivity",
    "EnteredReviewMode",
    "ExitedReviewMode",
    "Sleep",
];

/// Whose work the records are. A fork begins with a replay of its parent's.
#[derive(Clone, Copy, Default, PartialEq)]
enum Author {
    #[default]
    Own,
    Parent,
    /// The replay has begun, and the turns' ids do not show where it ends.
    Either,
}

#[derive(Default)]
pub(super) struct Codex {
    id: Option<String>,
    forked: bool,
    author: Author,
    directory: Option<String>,
    next_ordinal: u64,
    /// The file has work of an agent's, which a compaction may summarise.
    worked: bool,
    total: Usage,
    inherited: Usage,
    /// The script whose inner calls may leave records of their own.
    open_script: Option<String>,
}

impl Reader for Codex {
    fn record(&mut self, line: &str, log: &mut Log<'_>) -> Option<()> {
        let Ok(record) = serde_json::from_str::<Record<'_, Box<Payload<'_>>>>(line) else {
            let kind = serde_json::from_str::<Record<'_, Json<'_>>>(line).ok()?.r#type.name();
            return is_bookkeeping(&kind).then_some(());
        };
        let Some(payload) = &record.payload else { return self.bare(line, record.timestamp, log) };
        let kind = record.r#type.string()?;
        log.time(record.timestamp);
        if let Some(ordinal) = record.ordinal.number() {
            if ordinal > self.next_ordinal {
                log.damage(Damage::MissingRecord);
            }
            self.next_ordinal = ordinal.saturating_add(1);
        }
        if self.id.is_none() && kind != "session_meta" {
            self.id = Some(String::new());
            log.damage(Damage::MissingHistory);
        }
        match &*kind {
            "session_meta" => self.meta(payload, log),
            "turn_context" => {
                self.turn(payload);
                self.enter(payload.cwd.owned(), log);
                log.model(payload.model);
            }
            "response_item" => self.item(payload, log),
            "event_msg" => self.event(payload, log),
            "compacted" if self.author == Author::Parent => {}
            "compacted" => {
                if !self.worked {
                    log.damage(Damage::MissingHistory);
                }
                log.emit(Kind::Compaction { trigger: Json::default(), tokens_before: None });
            }
            other if is_bookkeeping(other) => {}
            _ => log.damage(Damage::UnknownRecord),
        }
        Some(())
    }

    fn end(&mut self, log: &mut Log<'_>) {
        if !log.in_root {
            return;
        }
        // Some forks count from zero.
        let before = if self.total.input_tokens >= self.inherited.input_tokens {
            self.inherited
        } else {
            Usage::default()
        };
        let cached = self.total.cached_input_tokens.saturating_sub(before.cached_input_tokens);
        log.reading.tokens = Tokens {
            input: (self.total.input_tokens - before.input_tokens).saturating_sub(cached),
            output: self.total.output_tokens.saturating_sub(before.output_tokens),
            cache_create: 0,
            cache_read: cached,
        };
    }
}

impl Codex {
    /// A line from before there were envelopes.
    fn bare(&mut self, line: &str, timestamp: Json<'_>, log: &mut Log<'_>) -> Option<()> {
        let payload: Payload<'_> = serde_json::from_str(line).ok()?;
        if payload.r#type.is_present() {
            self.item(&payload, log);
        } else if payload.id.is_present() && self.id.is_none() {
            self.meta(&payload, log);
        } else if !payload.record_type.is_present() {
            return None;
        }
        log.time(timestamp);
        Some(())
    }

    fn meta(&mut self, meta: &Payload<'_>, log: &mut Log<'_>) {
        log.version(meta.cli_version, &["0"]);
        let id = meta.id.name();
        match &self.id {
            Some(own) if self.forked && *own != id && self.author == Author::Own => {
                self.author = Author::Either
            }
            Some(_) => {}
            None => {
                self.id = Some(id.to_string());
                self.forked = meta.forked_from_id.is_present();
                log.lane().recorded = true;
                if log.in_root {
                    log.reading.session_id = meta.id.owned();
                }
                self.enter(meta.cwd.owned(), log);
                if meta.history_base.is_present() && (log.in_root || !self.forked) {
                    log.damage(Damage::MissingHistory);
                }
            }
        }
    }

    fn enter(&mut self, directory: Option<String>, log: &mut Log<'_>) {
        if let Some(directory) = directory {
            log.directory(&directory);
            self.directory = Some(directory);
        }
    }

    /// A turn that is older than the fork is its parent's. After the first that is not, none is.
    fn turn(&mut self, turn: &Payload<'_>) {
        let fork = self.id.as_deref().filter(|_| self.forked).and_then(uuid_time);
        if let (Some(fork), Some(turn)) = (fork, uuid_time(&turn.turn_id.name())) {
            self.forked = turn < fork;
            self.author = if self.forked { Author::Parent } else { Author::Own };
        }
    }

    fn item(&mut self, item: &Payload<'_>, log: &mut Log<'_>) {
        let kind = item.r#type.name();
        self.worked |= kind != "message" || item.role.name() == "assistant";
        if self.author == Author::Parent {
            return;
        }
        match &*kind {
            "message" => self.message(item, log),
            "function_call" | "custom_tool_call" | "local_shell_call" => self.begin(item, log),
            "function_call_output" | "custom_tool_call_output" | "local_shell_call_output" => {
                self.output(item, log)
            }
            "web_search_call" => self.whole(item, "web_search", super::input::WEB_SEARCH, Outcome::Ran, log),
            "reasoning" | "ghost_snapshot" | "agent_message" | "compaction" | "compaction_summary"
            | "context_compaction" | "tool_search_call" | "tool_search_output" => {}
            _ => log.damage(Damage::UnknownRecord),
        }
    }

    fn message(&mut self, message: &Payload<'_>, log: &mut Log<'_>) {
        match &*message.role.name() {
            "assistant" => {
                log.reading.turns += 1;
                log.lane().ended = true;
                log.emit(Kind::Message(message.content));
            }
            "user" if !starts_with_any(message.content.head().trim_start(), NOT_PROMPTS) => {
                log.lane().ended = false;
                log.emit(Kind::Prompt(message.content));
            }
            "user" if self.directory.is_none() => self.enter(stated_directory(&message.content.text()), log),
            _ => {}
        }
    }

    fn event(&mut self, event: &Payload<'_>, log: &mut Log<'_>) {
        match &*event.r#type.name() {
            "task_started" | "turn_started" => self.turn(event),
            "token_count" => self.count(event.info.parse().unwrap_or_default(), log),
            _ if self.author == Author::Parent => {}
            "task_complete" | "turn_complete" => log.lane().ended = true,
            "turn_aborted" => {
                log.lane().ended = true;
                if event.reason.name() == "interrupted" {
                    log.emit(Kind::Interrupt);
                }
            }
            "exec_command_end" => self.executed(event, log),
            "patch_apply_end" => self.patched(event, log),
            "mcp_tool_call_end" | "dynamic_tool_call_response" => self.served(event, log),
            "web_search_end" => self.searched(event, log),
            "collab_agent_spawn_end" => self.spawned(event.call_id, event.new_thread_id, log),
            "sub_agent_activity" if event.kind.name() == "started" => {
                self.spawned(event.event_id, event.agent_thread_id, log);
            }
            "sub_agent_activity" => {}
            "entered_review_mode" => {
                let review = Dispatch { link: Some(hash("review")), ..Dispatch::default() };
                self.whole(event, "review", Action::Delegate(review), Outcome::Ran, log);
            }
            "item_completed" => self.completed(&event.item.parse().unwrap_or_default(), log),
            other if starts_with_any(other, QUIET_EVENTS) => {}
            // Events are for display, and new kinds are common. One matters if it has an action's fields.
            _ if [event.call_id, event.command, event.changes, event.item, event.action]
                .iter()
                .any(|field| field.is_present()) =>
            {
                log.damage(Damage::UnknownRecord);
            }
            _ => {}
        }
    }

    fn completed(&mut self, item: &Payload<'_>, log: &mut Log<'_>) {
        match &*item.r#type.name() {
            "CommandExecution" => self.executed(item, log),
            "FileChange" => self.patched(item, log),
            "McpToolCall" | "DynamicToolCall" => self.served(item, log),
            "WebSearch" => self.searched(item, log),
            "SubAgentActivity" if item.kind.name() == "started" => {
                self.spawned(item.id, item.agent_thread_id, log)
            }
            other if QUIET_ITEMS.contains(&other) => {}
            _ => log.damage(Damage::UnknownRecord),
        }
    }

    fn count(&mut self, info: TokenInfo, log: &mut Log<'_>) {
        self.total = info.total_token_usage.unwrap_or(self.total);
        if self.author == Author::Parent {
            self.inherited = self.total;
        } else if let Some(last) = info.last_token_usage {
            log.context(last.input_tokens);
        }
    }
}

fn is_bookkeeping(kind: &str) -> bool {
    matches!(kind, "world_state" | "inter_agent_communication_metadata" | "token_usage_record")
}

/// The milliseconds at the start of a version 7 UUID.
fn uuid_time(id: &str) -> Option<u64> {
    let mut groups = id.split('-');
    let (high, low) = (groups.next()?, groups.next()?);
    groups.next()?.starts_with('7').then(|| u64::from_str_radix(&format!("{high}{low}"), 16).ok())?
}

/// The oldest rollouts give the working directory only in a message to the model.
fn stated_directory(context: &str) -> Option<String> {
    let (_, rest) =
        context.split_once("<cwd>").or_else(|| context.split_once("Current working directory: "))?;
    rest.split(['<', '\n']).next().map(str::to_owned)
}
