//! Which agents took part in a session, and whose transcripts were read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Harness, Pointer};

/// One agent of a session.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Agent {
    /// The agent that the person started.
    Root,
    /// A delegate.
    Subagent {
        /// The harness's id for it.
        #[serde(rename = "subagentId")]
        id: String,
    },
}

/// The agents of a session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lineage {
    /// How much is known of the delegates.
    pub completeness: Completeness,
    /// Every agent that is known of.
    pub lanes: Vec<Agent>,
    /// The agents whose records were read.
    pub checked_lanes: Vec<Agent>,
    /// The delegates that transcripts or hooks show.
    pub observed_delegates: Vec<Agent>,
    /// The calls that started delegates.
    pub fanout_calls: Vec<Fanout>,
    /// The hook records that belong to this session.
    pub hooks: Vec<Hook>,
    /// What does not add up.
    pub gaps: Vec<LineageGap>,
}

/// How much is known of a session's delegates.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Completeness {
    /// There is no sign of a delegate.
    #[default]
    RootOnly,
    /// There are delegates, and gaps.
    ObservedPartial,
    /// Every delegate that the harness recorded was read.
    ObservedCompleteByHarness,
    /// Every delegate was read, and a capture manifest says that there are no others.
    CoverageComplete,
}

/// A call that started a delegate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fanout {
    /// The tool that was called.
    pub tool_name: String,
    /// Where the call is.
    pub pointer: Pointer,
    /// The call's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_use_id: Option<String>,
    /// The kind of agent that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_type: Option<String>,
    /// The caller's name for the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// A record of a sub-agent hook.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    /// The harness that ran the hook.
    pub harness: Harness,
    /// What happened.
    pub event: HookEvent,
    /// The session that the delegate belongs to.
    pub parent_session_id: String,
    /// The other fields that the record has, by their camelCase names: `agentId`, `agentType`, `toolUseId`,
    /// `parentTranscriptPath`, `agentTranscriptPath`, `turnId`, `capturedAt`, `lastAssistantMessage`.
    #[serde(flatten)]
    pub fields: std::collections::BTreeMap<String, String>,
}

/// The hooks that tell of delegates.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum HookEvent {
    /// A delegate started.
    SubagentStart,
    /// A delegate ended.
    SubagentStop,
    /// The tool that starts delegates was called.
    AgentToolUse,
}

/// Something about delegates that does not add up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LineageGap {
    /// What is wrong.
    pub reason: LineageGapReason,
    /// The delegate concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Agent>,
    /// The file concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blob_name: Option<String>,
    /// The hook concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hook_event: Option<HookEvent>,
    /// The call concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_use_id: Option<String>,
}

/// The ways in which lineage is incomplete.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LineageGapReason {
    /// A delegate was started, and its transcript is not there.
    DelegateCallWithoutChildTranscript,
    /// A delegate's transcript has no metadata file.
    ChildTranscriptWithoutMetadata,
    /// A metadata file has no transcript.
    MetadataWithoutChildTranscript,
    /// A delegate's transcript and its metadata disagree.
    ChildTranscriptMetadataMismatch,
    /// No call is known to have started a delegate.
    DispatchLinkMissing,
    /// A delegate names a call that did not start it.
    DispatchLinkMismatch,
    /// The harness's delegates cannot be followed.
    HarnessLineageUnsupported,
    /// Where Codex keeps a delegate is not known.
    CodexSubagentStorageUnknown,
    /// A delegate's transcript cannot be read, or is not whole.
    DelegateTranscriptUnreadable,
    /// A hook or manifest names a delegate that was not found.
    LaunchRecordExpectedButUnobserved,
    /// Two transcripts have the same id.
    DuplicateChildSessionId,
}
