//! What was once said about the code that a change touches, and whether it still holds.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{CommitSha, Severity, Timestamp};

keywords! {
    /// From the least to the most pressing, so that the greatest sums up a list.
    pub enum EvidenceState { Stale, Unknown, Active, Conflicting }
}

keywords! {
    pub enum Advice { FreeToChange, VerifyFirst, Preserve, FlagConflict }
}

impl EvidenceState {
    pub fn decision(self) -> Advice {
        match self {
            Self::Stale => Advice::FreeToChange,
            Self::Unknown => Advice::VerifyFirst,
            Self::Active => Advice::Preserve,
            Self::Conflicting => Advice::FlagConflict,
        }
    }
}

impl Advice {
    pub fn label(self) -> &'static str {
        match self {
            Self::FreeToChange => "Free to change",
            Self::VerifyFirst => "Verify first",
            Self::Preserve => "Preserve",
            Self::FlagConflict => "Resolve the conflict",
        }
    }
}

keywords! {
    pub enum SourceKind { Comment, Code, Test, Manifest, Document, DecisionRecord, Commit, Issue, Discussion }
}

/// Something that can be cited. Its text is masked, and untrusted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct EvidenceItem {
    pub kind: SourceKind,
    pub text: String,
    pub path: Option<String>,
    pub line: Option<u32>,
    /// The commit that it is, or at which `path` was read.
    pub commit: Option<CommitSha>,
    pub url: Option<String>,
    pub author: Option<String>,
    /// When it was written, where that is known.
    pub at: Option<Timestamp>,
    /// Whether the change's author could have written it for the occasion. It then never makes a claim stale.
    pub from_change: bool,
}

impl EvidenceItem {
    pub fn new(kind: SourceKind, text: String) -> Self {
        Self {
            kind,
            text,
            path: None,
            line: None,
            commit: None,
            url: None,
            author: None,
            at: None,
            from_change: false,
        }
    }

    /// Such as `src/auth.py:12` or `commit 1a2b3c4d`.
    pub fn place(&self) -> String {
        match (&self.path, self.line, self.commit) {
            (Some(path), Some(line), _) => format!("{path}:{line}"),
            (Some(path), None, _) => path.clone(),
            (None, _, Some(commit)) => format!("commit {}", commit.short()),
            (None, _, None) => self.kind.as_str().replace('_', " "),
        }
    }

    /// The day of `at`, such as `2024-06-01`.
    pub fn day(&self) -> Option<String> {
        self.at.map(Timestamp::day)
    }
}

keywords! {
    /// What a piece of evidence does to a claim. `Context` decides nothing.
    pub enum Bearing { Supports, Undermines, Context }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reason {
    pub bearing: Bearing,
    /// A whole sentence.
    pub text: String,
    pub evidence: EvidenceItem,
    /// Whether it is a model's reading of the evidence. Its quote was checked, and its reading was not.
    pub by_model: bool,
}

/// The lines at the merge base that a claim is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Site {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    /// The names by which other texts would speak of it.
    pub names: Vec<String>,
    /// Whether the change takes it away, and does not merely alter it.
    pub removed: bool,
}

/// A statement that constrains change, about code that this change touches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Claim {
    pub statement: EvidenceItem,
    pub site: Site,
    pub state: EvidenceState,
    pub decision: Advice,
    pub reasons: Vec<Reason>,
    /// What a person should do before merging. None for a stale claim.
    pub verify: Option<String>,
    /// Evidence about this claim that could not be had.
    pub missing: Vec<String>,
}

keywords! {
    pub enum ModelPart { NotAsked, Consulted, Failed }
}

/// One for each change. It only warns: it is no finding, and alters no status or exit code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Advisory {
    /// That of the most pressing claim. None if no claim was found.
    pub state: Option<EvidenceState>,
    pub decision: Option<Advice>,
    pub risk: Severity,
    pub summary: String,
    /// The most pressing first.
    pub claims: Vec<Claim>,
    /// Sources that could not be read, and what a limit left out.
    pub missing: Vec<String>,
    pub model: ModelPart,
    /// Each change that the verifier made.
    pub verifier_notes: Vec<String>,
}

impl Advisory {
    /// Whether something is to be preserved, or is in conflict.
    pub fn warns(&self) -> bool {
        self.state >= Some(EvidenceState::Active)
    }

    pub fn model_note(&self) -> &'static str {
        match self.model {
            ModelPart::NotAsked => "No model took part.",
            ModelPart::Consulted => "A model read the evidence, and the verifier checked what it cited.",
            ModelPart::Failed => "A model was asked and failed, so only the rules read the evidence.",
        }
    }
}
