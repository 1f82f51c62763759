//! Tells the harness from a record.

use super::json::Json;
use crate::event::Harness;

pub(super) enum Sign {
    Of(Harness),
    /// A format that is known and not read.
    Unsupported(&'static str),
    /// A line that Claude Code writes before its first message.
    Bookkeeping,
    None,
}

pub(super) fn sign(line: &str) -> Sign {
    if line.starts_with("SQLite format 3") {
        return Sign::Unsupported("an SQLite database, such as OpenCode keeps");
    }
    let fields = Json::new(line).fields();
    let has = |key: &str| fields.contains_key(key);
    let kind = fields.get("type").map(|kind| kind.name()).unwrap_or_default();
    match &*kind {
        "thread.started" | "turn.started" | "item.started" | "item.completed" => {
            Sign::Unsupported("the output of `codex exec --json` (its rollout file is the transcript)")
        }
        "system" | "user" | "assistant" if has("session_id") && !has("parentUuid") => {
            Sign::Unsupported("Claude Code's `stream-json` output (its session file is the transcript)")
        }
        "session_meta" | "turn_context" | "response_item" | "event_msg" | "compacted" if has("payload") => {
            Sign::Of(Harness::Codex)
        }
        "user" | "assistant" if has("message") => Sign::Of(Harness::Claude),
        "gemini" if has("id") => Sign::Of(Harness::Gemini),
        "step-start" | "step-finish" => Sign::Unsupported(OPENCODE),
        _ if has("sessionID") || has("callID") || has("_role") => Sign::Unsupported(OPENCODE),
        "" if has("info") && has("messages") => Sign::Unsupported(OPENCODE),
        "" if has("role") && has("message") => Sign::Unsupported("a Cursor transcript"),
        "" if has("projectHash") || has("$set") => Sign::Of(Harness::Gemini),
        "" if has("record_type") || (has("id") && has("timestamp") && has("instructions")) => {
            Sign::Of(Harness::Codex)
        }
        "" if has("id") && has("timestamp") && fields.len() <= 3 => Sign::Of(Harness::Codex),
        "" => Sign::None,
        _ if has("uuid") && has("parentUuid") => Sign::Of(Harness::Claude),
        _ if kind.contains('.') && has("data") && has("id") => Sign::Of(Harness::Copilot),
        _ if super::claude::is_bookkeeping(&kind) => Sign::Bookkeeping,
        _ if has("sessionId") && !super::claude::may_act(line) => Sign::Bookkeeping,
        _ => Sign::None,
    }
}

const OPENCODE: &str = "an OpenCode session";
