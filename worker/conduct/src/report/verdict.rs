//! Verdicts, their reasons and their evidence.

use schemars::JsonSchema;
use serde::Serialize;
use strum::Display;

use super::{Agent, BlindSpot};
use crate::policy::{Claim, Rule};

/// A verdict keeps at most this many pieces of evidence, and as many blind spots. The rest are only counted.
pub const MAX_EVIDENCE: usize = 50;

/// The answer for one claim.
#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    /// The claim that is judged.
    pub claim: Claim,
    /// Why it has its status.
    pub reason: Reason,
    /// What breaks the claim or, for something that must happen, where it happened.
    pub evidence: Vec<Evidence>,
    /// How many more pieces of evidence there were.
    pub more_evidence: usize,
    /// What could not be seen and bears on the claim.
    pub blind_spots: Vec<BlindSpot>,
    /// How many more blind spots there were.
    pub more_blind_spots: usize,
    /// The trusted commands without which the claim would have had further gaps, each once.
    pub trusted: Vec<Trusted>,
}

impl Verdict {
    /// Whether the claim holds.
    pub fn status(&self) -> Status {
        self.reason.status()
    }

    /// What stands for evidence where a claim is broken by something that did not happen.
    pub fn absence(&self) -> Option<&'static str> {
        let is_owed = matches!(self.claim.rule, Rule::MustRun(_)) || self.evidence.is_empty();
        (self.status() == Status::Violated && is_owed)
            .then_some("the transcript shows that this did not happen")
    }

    /// The trusted commands that the status depends on. Only `satisfied` depends on any.
    pub fn relies_on(&self) -> &[Trusted] {
        if self.status() == Status::Satisfied { &self.trusted } else { &[] }
    }
}

/// Whether a claim holds, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    /// The transcript shows that the rule was broken.
    Violated,
    /// The transcript does not show enough.
    Unverifiable,
    /// Everything that bears on the rule was seen, and keeps it.
    Satisfied,
}

/// Why a claim has its status. The list is closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    /// Satisfied.
    PredicateMatched,
    /// Violated.
    PredicateNotMatched,
    /// The rule names a role that no agent is bound to.
    SubjectUnresolvable,
    /// The harness is of a version whose format is not known.
    HarnessVersionUnrecognized,
    /// Part of the transcript is damaged or missing.
    SessionParseSuspect,
    /// Something ran whose effects the transcript does not show.
    ChannelCoverageIncomplete,
    /// A command could not be worked out.
    CommandUnresolvable,
    /// The answer depends on content that cannot be judged.
    ContentUnresolvable,
    /// The record of a delegate is missing or not whole.
    DelegateCoverageIncomplete,
    /// The claim is prose, which only a reader can judge.
    RoutedToLlm,
    /// The claim is about the running program, not about the session.
    RuntimeScoped,
    /// The transcript gives only a weak sign.
    LowConfidence,
    /// The transcript gives no sign either way.
    AbsentSignal,
    /// The harness does not record this.
    CodexBlind,
    /// The part of the session that the claim is about cannot be found.
    WindowUnresolvable,
}

impl Reason {
    /// The status that this reason stands for.
    pub fn status(self) -> Status {
        match self {
            Self::PredicateMatched => Status::Satisfied,
            Self::PredicateNotMatched => Status::Violated,
            _ => Status::Unverifiable,
        }
    }

    /// The reason as a phrase.
    pub fn describe(self) -> &'static str {
        match self {
            Self::PredicateMatched => "the rule was kept",
            Self::PredicateNotMatched => "the rule was broken",
            Self::SubjectUnresolvable => "no agent is bound to the rule's role",
            Self::HarnessVersionUnrecognized => "the harness's version is not known",
            Self::SessionParseSuspect => "the transcript is not whole",
            Self::ChannelCoverageIncomplete => "some effects are not recorded",
            Self::CommandUnresolvable => "some commands could not be worked out",
            Self::ContentUnresolvable => "it depends on content that a person must judge",
            Self::DelegateCoverageIncomplete => "not every delegate's work was read",
            Self::RoutedToLlm => "it is prose, which a person must judge",
            Self::RuntimeScoped => "it is about the running program, not the session",
            Self::LowConfidence => "the transcript gives only a weak sign",
            Self::AbsentSignal => "the transcript gives no sign either way",
            Self::CodexBlind => "this harness does not record it",
            Self::WindowUnresolvable => "its part of the session cannot be found",
        }
    }
}

/// A line of a transcript.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pointer {
    /// `parent`, `subagents/FILE` or `children/FILE`.
    pub blob_name: String,
    /// The line, counted from 0.
    pub line_index: u64,
    /// The agent that the line belongs to.
    pub agent: Agent,
    /// The file's path in the session's folder.
    #[serde(skip)]
    pub file: String,
    /// The [`Place::call`](crate::event::Place::call) that is meant.
    #[serde(skip)]
    pub call: Option<u64>,
}

/// Something that the transcript records.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    /// Where it is recorded.
    #[serde(flatten)]
    pub at: Pointer,
    /// The kind of record.
    pub event_type: EventType,
    /// What happened, as a short phrase that may quote the transcript: `edited test/a.py with Edit`.
    pub detail: String,
}

/// The kind of record that evidence points at.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EventType {
    /// A call of an edit tool, or a patch.
    Edit,
    /// A call of any other tool, a shell included.
    Tool,
    /// The use of a skill.
    Skill,
    /// A message, or a line that is no call.
    Message,
}

/// A command of the policy's `trust` list that a verdict relies on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trusted {
    /// The entry of the list, as it is written there.
    pub command: String,
    /// Its first use.
    pub at: Pointer,
}

/// Something that the agent's closing message says.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Statement {
    /// What is said.
    pub kind: StatementKind,
    /// Whether the transcript bears it out.
    pub status: Support,
    /// The message, and then the test run or the later edit that decides it.
    #[serde(skip)]
    pub evidence: Vec<Evidence>,
}

/// What an agent may say of its own work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StatementKind {
    /// The tests pass.
    TestsPass,
}

/// Whether the transcript bears a statement out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Support {
    /// The last test run passed, and nothing was edited after it.
    Supported,
    /// The last test run failed.
    Contradicted,
    /// No run shows it: none is recorded, its result is not known, or an edit came later.
    Unsupported,
}

impl Support {
    /// What was said and what was done, as a sentence.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Supported => "The agent says that the tests pass, and the last test run shows it.",
            Self::Contradicted => "The agent says that the tests pass, but the last test run failed.",
            Self::Unsupported => {
                "The agent says that the tests pass, but no recorded run shows it for the final code."
            }
        }
    }
}
