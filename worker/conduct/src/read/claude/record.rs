//! The fields of Claude Code's records.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::read::json::Json;

/// `M` is [`Message`], or [`Json`] for the kinds of record whose `message` is something else.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a, M: Deserialize<'de> + Default"))]
pub(super) struct Record<'a, M> {
    pub r#type: Json<'a>,
    pub subtype: Json<'a>,
    pub uuid: Json<'a>,
    pub parent_uuid: Json<'a>,
    pub logical_parent_uuid: Json<'a>,
    pub session_id: Json<'a>,
    pub agent_id: Json<'a>,
    pub timestamp: Json<'a>,
    pub cwd: Json<'a>,
    pub version: Json<'a>,
    pub is_sidechain: Json<'a>,
    pub is_meta: Json<'a>,
    pub is_compact_summary: Json<'a>,
    pub tool_use_result: Json<'a>,
    pub compact_metadata: Json<'a>,
    pub data: Json<'a>,
    pub message: Option<M>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Message<'a> {
    pub id: Json<'a>,
    pub model: Json<'a>,
    pub stop_reason: Json<'a>,
    pub usage: Option<Usage<'a>>,
    pub content: Option<Content<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Usage<'a> {
    pub input_tokens: Json<'a>,
    pub output_tokens: Json<'a>,
    pub cache_creation_input_tokens: Json<'a>,
    pub cache_read_input_tokens: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Block<'a> {
    pub r#type: Json<'a>,
    pub text: Json<'a>,
    pub id: Json<'a>,
    pub name: Json<'a>,
    pub input: Json<'a>,
    pub tool_use_id: Json<'a>,
    pub content: Json<'a>,
    pub is_error: Json<'a>,
}

pub(super) enum Content<'a> {
    /// A string, as JSON.
    Text(String),
    Blocks(Vec<Block<'a>>),
}

impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asked for bytes, `serde_json` takes a list or a string in one pass, and allows lone surrogates.
        deserializer.deserialize_bytes(ContentVisitor(PhantomData))
    }
}

struct ContentVisitor<'a>(PhantomData<&'a ()>);

impl<'de: 'a, 'a> Visitor<'de> for ContentVisitor<'a> {
    type Value = Content<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("text or a list of blocks")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        serde_json::to_string(&String::from_utf8_lossy(bytes)).map(Content::Text).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(blocks)).map(Content::Blocks)
    }
}
