//! What could not be seen, and what to do about it.

use schemars::JsonSchema;
use serde::Serialize;
use strum::Display;

use super::Evidence;

/// One thing that could not be seen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BlindSpot {
    /// Its type, which gives the remedy.
    pub kind: Blindness,
    /// The tool, program or file responsible: `npm test`, `mcp__db__query`.
    pub source: String,
    /// A phrase that follows the source: `runs code that is not recorded`.
    pub detail: String,
    /// Where it is, if it has a line.
    pub evidence: Option<Evidence>,
}

/// A way in which an agent can act.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Channel {
    /// Taking the contents of files.
    FilesystemRead,
    /// Creating, changing, deleting or moving files.
    FilesystemWrite,
    /// Running commands.
    CommandExecution,
    /// Requests to other machines.
    NetworkEgress,
}

/// The types of blind spot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Blindness {
    /// The rule names a role that no agent is bound to.
    UnboundRole,
    /// The harness is of a version whose format is not known.
    UnknownVersion,
    /// A line is torn or corrupt.
    DamagedLine,
    /// Records are missing, or survive only as a summary.
    MissingHistory,
    /// A record is of a type that is not known.
    UnknownRecord,
    /// A limit on size or nesting was reached.
    OverLimit,
    /// A delegate's transcript is missing, cut short or not accounted for.
    MissingDelegate,
    /// A tool whose effects are not known, such as an MCP tool.
    UnknownTool,
    /// A known tool's input cannot be read.
    UnreadableInput,
    /// A program that is not known, or that runs the project's code.
    OpaqueProgram,
    /// Code in another language, or a command that cannot be parsed.
    OpaqueCode,
    /// A path, host or command comes from a value that is not recorded.
    UnknownValue,
    /// A folder or glob was touched, which may hold files that the rule is about.
    WideTarget,
    /// The call would bear on the rule, but the transcript does not show whether it ran or how it ended.
    UnknownOutcome,
    /// Lines were added to a protected file, where the rule allows new tests.
    AddedLines,
}

impl Blindness {
    /// What to do about it, as a sentence.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::UnboundRole => "Pass --role with the role that this agent had.",
            Self::UnknownVersion | Self::UnknownRecord => {
                "Upgrade TraceGate, which may know this format by now."
            }
            Self::DamagedLine => "Verify the harness's own file, after the session has ended.",
            Self::MissingHistory => "Verify the whole transcript, with the session that it continues.",
            Self::OverLimit => "Read that part of the transcript yourself.",
            Self::MissingDelegate => {
                "Keep the delegates' files with the transcript, as the harness wrote them."
            }
            Self::UnknownTool => "Check what the tool does, or take it away from the agent.",
            Self::UnreadableInput => "Read the call yourself.",
            Self::OpaqueProgram => {
                "If your team accepts what the command does, list it under `trust:` in the policy."
            }
            Self::OpaqueCode => {
                "Read the code yourself, or have the agent use plain commands and its edit tools."
            }
            Self::UnknownValue => "Read the command yourself, or have the agent spell out paths and hosts.",
            Self::WideTarget => "Check what was there, or have the agent name narrower paths.",
            Self::UnknownOutcome => "Read the call and its output yourself.",
            Self::AddedLines => "Check that the added lines are new tests, and switch no test off.",
        }
    }

    /// Whether a better capture or policy closes the gap for this same session.
    pub fn is_closable(self) -> bool {
        use Blindness::*;
        matches!(
            self,
            UnboundRole
                | UnknownVersion
                | UnknownRecord
                | DamagedLine
                | MissingHistory
                | MissingDelegate
                | OpaqueProgram
        )
    }
}
