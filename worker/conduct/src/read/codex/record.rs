//! The fields of Codex's records.

use serde::Deserialize;

use crate::read::json::Json;

/// `P` is [`Payload`], or [`Json`] for the kinds of record whose payload is something else.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a, P: Deserialize<'de> + Default"))]
pub(super) struct Record<'a, P> {
    pub r#type: Json<'a>,
    pub timestamp: Json<'a>,
    pub ordinal: Json<'a>,
    pub payload: Option<P>,
}

/// The fields of every kind of payload, and of the items in `item_completed`.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Payload<'a> {
    pub r#type: Json<'a>,
    pub record_type: Json<'a>,
    pub id: Json<'a>,
    pub cwd: Json<'a>,
    pub cli_version: Json<'a>,
    pub source: Json<'a>,
    pub parent_thread_id: Json<'a>,
    pub forked_from_id: Json<'a>,
    pub history_base: Json<'a>,
    pub model: Json<'a>,
    pub turn_id: Json<'a>,
    pub role: Json<'a>,
    pub content: Json<'a>,
    pub name: Json<'a>,
    pub namespace: Json<'a>,
    pub call_id: Json<'a>,
    pub arguments: Json<'a>,
    pub input: Json<'a>,
    pub action: Json<'a>,
    pub output: Json<'a>,
    pub status: Json<'a>,
    pub success: Json<'a>,
    pub changes: Json<'a>,
    pub command: Json<'a>,
    pub exit_code: Json<'a>,
    pub aggregated_output: Json<'a>,
    pub reason: Json<'a>,
    pub info: Json<'a>,
    pub item: Json<'a>,
    pub kind: Json<'a>,
    pub invocation: Json<'a>,
    pub server: Json<'a>,
    pub tool: Json<'a>,
    pub event_id: Json<'a>,
    pub agent_thread_id: Json<'a>,
    pub new_thread_id: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TokenInfo {
    pub total_token_usage: Option<Usage>,
    pub last_token_usage: Option<Usage>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(super) struct Usage {
    #[serde(deserialize_with = "count")]
    pub input_tokens: u64,
    #[serde(deserialize_with = "count")]
    pub cached_input_tokens: u64,
    #[serde(deserialize_with = "count")]
    pub output_tokens: u64,
}

fn count<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    Json::deserialize(deserializer)?.number().ok_or_else(|| serde::de::Error::custom("not a count"))
}

/// Who a rollout is, from its first line.
pub(in crate::read) struct Header {
    pub id: String,
    pub parent: Option<String>,
    /// Its task's name, or `review`.
    pub link: Option<String>,
}

impl Header {
    pub fn parse(line: &str) -> Option<Self> {
        let meta = serde_json::from_str::<Record<'_, Payload<'_>>>(line).ok()?.payload?;
        let subagent = meta.source.get("subagent");
        let spawn = subagent.get("thread_spawn");
        Some(Self {
            id: meta.id.owned()?,
            parent: meta.parent_thread_id.or(spawn.get("parent_thread_id")).owned(),
            link: spawn.get("agent_path").or(subagent).owned(),
        })
    }
}
