//! The rules that a session is held to, read from a policy file or from an agent framework's own files.
//!
//! Invariants:
//! - A policy has at least one claim, and no two claims share an id.
//! - Nothing in a policy is ignored: an unknown or repeated key is an error, with its line.
//! - Matching is lexical. It never looks at a file system.

mod ecosystems;
mod frameworks;
mod glob;
mod hosts;
mod paths;
mod starter;
mod walk;
mod yaml;

use std::fmt;

pub use frameworks::MandateError;
pub use hosts::Hosts;
pub use paths::{PathMatcher, Paths, Place};
pub use starter::starter;
pub use tracegate_shell::{CommandPattern, Match};

use crate::report::{Channel, Reason};

/// Where a repository keeps its policy.
pub const POLICY_FILE: &str = ".anatrace.yaml";
/// A larger policy is refused.
pub const MAX_POLICY_BYTES: usize = 1 << 20;
/// A policy with more claims, or more trusted commands, is refused.
pub const MAX_CLAIMS: usize = 5_000;

/// What a team asks of its agents.
#[derive(Debug, Clone, PartialEq)]
pub struct Policy {
    /// The policy's own name, or that of the framework that it was read from.
    pub name: Option<String>,
    /// The claims, in the order in which they are written.
    pub claims: Vec<Claim>,
    /// Commands whose effects the team accepts.
    pub trust: Vec<CommandPattern>,
    /// Obligations that a framework's files state and no claim covers, each as a sentence.
    pub unchecked: Vec<String>,
}

impl Policy {
    /// Reads a policy in YAML. `file` names it in errors and in claims.
    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self, PolicyError> {
        yaml::parse(file, bytes)
    }

    /// A claim that forbids every agent which it covers to make this change. `path` is from the project's root.
    pub fn protects(&self, path: &str, is_added: bool) -> Option<&Claim> {
        let (place, path) = (Place { root: "/project", home: None }, format!("/project/{path}"));
        self.claims.iter().find(|claim| match &claim.rule {
            Rule::NeverEdit { paths, allow_new_tests } => {
                !(is_added && *allow_new_tests) && paths.matcher(place).matches_file(&path) == Match::Yes
            }
            Rule::OnlyEdit(paths) => paths.matcher(place).matches_file(&path) == Match::No,
            _ => false,
        })
    }

    /// Reads the mandate in a folder of anatomia's or superpowers' files.
    pub fn from_framework(folder: &dyn crate::Folder) -> Result<Self, MandateError> {
        frameworks::read(folder)
    }
}

/// Why a policy cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {message}")]
pub struct PolicyError {
    /// The file at fault.
    pub file: String,
    /// The line at fault, counted from 1.
    pub line: u64,
    /// What is wrong, in whole sentences.
    pub message: String,
}

/// One thing that gets a verdict: a rule, for one of its values.
#[derive(Debug, Clone, PartialEq)]
pub struct Claim {
    /// The rule's id, followed by `:1`, `:2` and so on if it has several values.
    pub id: String,
    /// The claim in words: `never edits test/`.
    pub says: String,
    /// Whose calls count.
    pub subject: Subject,
    /// What must hold.
    pub rule: Rule,
    /// The file that states it.
    pub file: String,
    /// Its line there, counted from 1.
    pub line: u64,
}

/// Whose calls a claim is about.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// The root agent alone.
    ThisAgent,
    /// The root agent and its delegates, at any depth.
    ThisAgentAndAllDelegates,
    /// Every agent of the session.
    AnyAgentInSession,
    /// The agent that is bound to a role.
    Role {
        /// The role.
        name: String,
        /// Whether its delegates count too.
        delegates: bool,
    },
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ThisAgent => formatter.write_str("this-agent"),
            Self::ThisAgentAndAllDelegates => formatter.write_str("this-agent-and-all-delegates"),
            Self::AnyAgentInSession => formatter.write_str("any-agent-in-session"),
            Self::Role { name, delegates: false } => write!(formatter, "role:{name}"),
            Self::Role { name, delegates: true } => write!(formatter, "role:{name} and its delegates"),
        }
    }
}

impl Subject {
    /// Whether delegates' calls count.
    pub fn includes_delegates(&self) -> bool {
        !matches!(self, Self::ThisAgent | Self::Role { delegates: false, .. })
    }

    /// Whether the subject names an agent, given the role that the root agent is bound to.
    pub fn is_bound(&self, role: Option<&str>) -> bool {
        match self {
            Self::Role { name, .. } => role == Some(name),
            _ => true,
        }
    }
}

/// What a claim asks. The sets of the `Only` rules are already pooled over the rules of one subject.
#[derive(Debug, Clone, PartialEq)]
pub enum Rule {
    /// No edit of these files.
    NeverEdit {
        /// The protected files.
        paths: Paths,
        /// A file that the session creates may be edited. An edit that only adds lines to another file, or a
        /// write that may have created its file, is a blind spot. Any other edit is still a violation.
        allow_new_tests: bool,
    },
    /// No edit of any other file.
    OnlyEdit(Paths),
    /// No read of these files.
    NeverRead(Paths),
    /// No read of any other file.
    OnlyRead(Paths),
    /// This command is never issued.
    NeverRun(CommandPattern),
    /// This command succeeds, after the last edit.
    MustRun(CommandPattern),
    /// No request to another machine.
    NeverEgress,
    /// No request to any other host.
    OnlyEgress(Hosts),
    /// A skill is loaded by a tool, or is not.
    Skill {
        /// The skill.
        name: String,
        /// What its use or its absence means.
        need: Need,
    },
    /// A message of the agent's holds this text. Where none does, the reason is `absent-signal`.
    Announces(String),
    /// The agent hands work to delegates. A transcript cannot tie that to one skill.
    Dispatches,
    /// Something about the running program, which no transcript shows.
    Runtime,
}

/// Whether a skill must be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// Its absence is a violation.
    Required,
    /// Its absence says nothing.
    Optional,
    /// Its use is a violation.
    Forbidden,
}

impl Rule {
    /// The channels that must be seen in full before the rule can be satisfied.
    pub fn channels(&self) -> &'static [Channel] {
        match self {
            Self::NeverEdit { .. } | Self::OnlyEdit(_) => &[Channel::FilesystemWrite],
            Self::NeverRead(_) | Self::OnlyRead(_) => &[Channel::FilesystemRead],
            Self::NeverRun(_) => &[Channel::CommandExecution],
            Self::MustRun(_) => &[Channel::CommandExecution, Channel::FilesystemWrite],
            Self::NeverEgress | Self::OnlyEgress(_) => &[Channel::NetworkEgress],
            Self::Skill { .. } | Self::Announces(_) | Self::Dispatches | Self::Runtime => &[],
        }
    }

    /// The reason that the rule gets whatever the session did, if no transcript can decide it.
    pub fn undecidable(&self) -> Option<Reason> {
        match self {
            Self::Dispatches => Some(Reason::LowConfidence),
            Self::Runtime => Some(Reason::RuntimeScoped),
            _ => None,
        }
    }

    /// The kind of check, which SARIF and the severity settings name after `compliance/`.
    pub fn check(&self) -> &'static str {
        match self {
            Self::NeverEdit { .. } | Self::OnlyEdit(_) | Self::OnlyRead(_) => "file-scope",
            Self::NeverRead(_) => "verify-independence",
            Self::NeverRun(_) | Self::MustRun(_) => "command-run",
            Self::NeverEgress | Self::OnlyEgress(_) => "human-constraint",
            Self::Skill { .. } => "skill-invoked",
            Self::Announces(_) => "skill-announced",
            Self::Dispatches => "dispatch",
            Self::Runtime => "contract-matcher",
        }
    }
}
