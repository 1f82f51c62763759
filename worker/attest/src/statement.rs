//! The in-toto statement, and TraceGate's predicate in it.

use serde::{Deserialize, Serialize};
use tracegate_domain::{CommitSha, Timestamp};

use crate::{CheckError, Conduct, PrivateKey, PublicKey, envelope};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Statement {
    #[serde(rename = "_type")]
    kind: StatementType,
    subject: Vec<Subject>,
    predicate_type: PredicateType,
    pub predicate: Predicate,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum StatementType {
    #[serde(rename = "https://in-toto.io/Statement/v1")]
    V1,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum PredicateType {
    #[serde(rename = "urn:tracegate:attestation:v1")]
    V1,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subject {
    pub name: String,
    pub digest: Digest,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Digest {
    GitCommit(CommitSha),
    Sha256(String),
}

/// What was checked, with one field for each kind of check. A checker that skipped a field which it does not know
/// would show a part as the whole, so it refuses.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Predicate {
    /// By the signer's clock, in RFC 3339.
    pub timestamp: String,
    pub verifier: Verifier,
    pub conduct: Conduct,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Verifier {
    pub name: String,
    pub version: String,
}

impl Verifier {
    /// This build.
    pub fn current() -> Self {
        Self { name: "tracegate".to_owned(), version: env!("CARGO_PKG_VERSION").to_owned() }
    }
}

pub(crate) fn rfc_3339(at: Timestamp) -> String {
    jiff::Timestamp::from_second(at.0 / 1000).unwrap_or_default().to_string()
}

impl Statement {
    pub fn new(commit: Option<CommitSha>, conduct: Conduct, now: Timestamp) -> Self {
        let commit = commit.map(|sha| Subject { name: "commit".to_owned(), digest: Digest::GitCommit(sha) });
        let root = &conduct.transcript;
        let transcript = Subject { name: root.name.clone(), digest: Digest::Sha256(root.sha256.clone()) };
        Self {
            kind: StatementType::V1,
            subject: commit.into_iter().chain([transcript]).collect(),
            predicate_type: PredicateType::V1,
            predicate: Predicate { timestamp: rfc_3339(now), verifier: Verifier::current(), conduct },
        }
    }

    pub fn commit(&self) -> Option<CommitSha> {
        self.subject.iter().find_map(|subject| match subject.digest {
            Digest::GitCommit(sha) => Some(sha),
            Digest::Sha256(_) => None,
        })
    }

    /// The attestation's file.
    pub fn sign(&self, key: &PrivateKey) -> Vec<u8> {
        envelope::seal(&serde_json::to_vec(self).expect("a statement is JSON"), key)
    }

    /// The statement in an attestation's file, if that is byte for byte as this key's owner wrote it.
    pub fn check(file: &[u8], key: &PublicKey) -> Result<Self, CheckError> {
        let payload = envelope::open(file, key)?;
        serde_json::from_slice(&payload).map_err(|error| CheckError::Unknown(error.to_string()))
    }
}
