//! What verification found, and its forms: JSON, SARIF and an exit code.
//!
//! Invariants:
//! - A verdict's status follows from its [`Reason`], which comes from a closed list.
//! - Severities decide what gates and what SARIF shows. They never change a verdict.
//! - The JSON holds no file name of the caller's, so a session gives the same bytes wherever it is kept.

mod blind_spot;
mod footer;
mod gate;
mod json;
mod lineage;
mod sarif;
mod summary;
mod verdict;

pub use blind_spot::{BlindSpot, Blindness, Channel};
pub use footer::*;
pub use gate::{ConfigError, Severities, Severity};
pub use json::{Record, schema};
pub use lineage::*;
pub use summary::Headline;
pub use verdict::*;

/// Everything that is known about one session.
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    /// One verdict for each claim, in the policy's order. Empty without a policy.
    pub verdicts: Vec<Verdict>,
    /// What the agent's closing message says, against what the transcript records.
    pub statements: Vec<Statement>,
    /// Trouble with the transcript as a whole, such as damage, whether or not a claim depends on it.
    pub blind_spots: Vec<BlindSpot>,
    /// The session's identity and usage.
    pub session: SessionFacts,
    /// Friction, in the order in which it happened.
    pub findings: Vec<Finding>,
    /// Which agents took part, and whose transcripts were read.
    pub lineage: Lineage,
    /// What the tokens would cost at list prices.
    pub cost: Cost,
    /// The skills that were used.
    pub skills: Vec<Skill>,
    /// The files of the folder that belong to the session, the root transcript first.
    pub files: Vec<String>,
}
