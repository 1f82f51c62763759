//! The verdicts on one session, and all that they follow from.

use serde::{Deserialize, Serialize};
use strum::Display;
use tracegate_conduct::policy::Policy;
use tracegate_conduct::report::{self, Headline, Report, StatementKind};
use tracegate_conduct::{Error, Session};

use crate::{FileDigest, Hashing};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Conduct {
    pub provenance: Provenance,
    /// The root agent's file.
    pub transcript: FileDigest,
    /// The other files of the session that were read, by their paths in the transcript's folder.
    pub delegates: Vec<FileDigest>,
    pub rules: Rules,
    pub role: Option<String>,
    pub lineage_hooks: Option<FileDigest>,
    pub capture_manifest: Option<FileDigest>,
    pub outcome: Outcome,
    pub verdicts: Vec<Claim>,
    pub statements: Vec<Said>,
}

/// Who vouches that the files tell what happened.
#[derive(Debug, PartialEq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Provenance {
    /// Only the machine on which the agent ran, and which could have changed them.
    SelfReported,
}

/// The files that a policy was read from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Rules {
    Policy(FileDigest),
    Mandate(Vec<FileDigest>),
}

/// The worst thing that the report says.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Violated,
    Unverifiable,
    DegradedEvidence,
    NotChecked,
    AllClear,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Violated,
    Unverifiable,
    Satisfied,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    pub claim_id: String,
    pub status: Status,
    pub reason: String,
    pub evidence: Vec<Line>,
}

/// A place in a transcript, named as in the conduct record.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub blob_name: String,
    pub line_index: u64,
}

/// What the agent's closing message says, and whether the transcript bears it out.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Said {
    pub kind: String,
    pub status: String,
}

impl Conduct {
    /// Verifies a session, and hashes its files in the same pass. `rules` are those of `policy`.
    pub fn judge(session: &Session<'_>, policy: &Policy, rules: &Rules) -> Result<(Report, Self), Error> {
        let folder = Hashing::new(session.folder);
        let report = tracegate_conduct::verify(&Session { folder: &folder, ..*session }, Some(policy))?;
        let (transcript, delegates) = folder.session(&report.files).map_err(Error::Unreadable)?;
        let conduct = Self {
            provenance: Provenance::SelfReported,
            transcript,
            delegates,
            rules: rules.clone(),
            role: session.role.map(str::to_owned),
            lineage_hooks: session.lineage_hooks.map(|bytes| FileDigest::of("lineage-hooks", bytes)),
            capture_manifest: session.capture_manifest.map(|bytes| FileDigest::of("capture-manifest", bytes)),
            outcome: match report.headline() {
                Headline::Violated => Outcome::Violated,
                Headline::Unverifiable => Outcome::Unverifiable,
                Headline::DegradedEvidence => Outcome::DegradedEvidence,
                Headline::NotChecked => Outcome::NotChecked,
                Headline::AllClear => Outcome::AllClear,
            },
            verdicts: report.verdicts.iter().map(claim).collect(),
            statements: report.statements.iter().map(said).collect(),
        };
        Ok((report, conduct))
    }
}

fn claim(verdict: &report::Verdict) -> Claim {
    let lines = verdict.evidence.iter().map(|evidence| &evidence.at);
    Claim {
        claim_id: verdict.claim.id.clone(),
        status: match verdict.status() {
            report::Status::Violated => Status::Violated,
            report::Status::Unverifiable => Status::Unverifiable,
            report::Status::Satisfied => Status::Satisfied,
        },
        reason: verdict.reason.to_string(),
        evidence: lines
            .map(|at| Line { blob_name: at.blob_name.clone(), line_index: at.line_index })
            .collect(),
    }
}

fn said(statement: &report::Statement) -> Said {
    let kind = match statement.kind {
        StatementKind::TestsPass => "tests_pass",
    };
    Said { kind: kind.to_owned(), status: statement.status.to_string() }
}
