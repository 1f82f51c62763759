//! The statement of a pull request's gate.

use serde::{Deserialize, Serialize};
use tracegate_conduct::{Error, Session};
use tracegate_domain::{
    ClaimStatus, CommitSha, FindingSource, GateEffect, GateRules, GateStatus, ProofKind, Resolution,
    SessionFile, Severity, Timestamp,
};

use crate::recompute::changes;
use crate::statement::{Digest, StatementType, Subject, rfc_3339};
use crate::{
    CheckError, Comparison, Conduct, FileDigest, Finding, Given, Hashing, Part, PrivateKey, Provenance,
    PublicKey, Rules, Verifier, envelope,
};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GateStatement {
    #[serde(rename = "_type")]
    kind: StatementType,
    subject: Vec<Subject>,
    predicate_type: PredicateType,
    pub predicate: GatePredicate,
}

#[derive(Debug, Serialize, Deserialize)]
enum PredicateType {
    #[serde(rename = "urn:tracegate:gate:v1")]
    V1,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatePredicate {
    pub timestamp: String,
    pub verifier: Verifier,
    pub gate: AttestedGate,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AttestedGate {
    pub repository: String,
    pub pull: String,
    pub head: CommitSha,
    pub merge_base: Option<CommitSha>,
    pub status: GateStatus,
    pub verdict: String,
    pub rules: GateRules,
    pub reasons: Vec<(GateEffect, String)>,
    /// Who, and why.
    pub overrides: Vec<(String, String)>,
    pub findings: Vec<AttestedFinding>,
    pub fixes: Vec<AttestedFix>,
    pub sessions: Vec<AttestedSession>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AttestedFinding {
    pub fingerprint: String,
    pub source: FindingSource,
    pub severity: Severity,
    pub title: String,
    pub path: String,
    pub line: u32,
    pub dismissed_by: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AttestedFix {
    /// Its fingerprint.
    pub finding: String,
    /// What the patch was proven on.
    pub head: CommitSha,
    pub patch_sha256: String,
    pub proof: ProofKind,
    pub resolution: Resolution,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AttestedSession {
    pub provenance: Provenance,
    /// The transcript first.
    pub files: Vec<SessionFile>,
    pub role: Option<String>,
    /// The SHA-256 of each. Empty if it is not verified.
    pub policies: Vec<String>,
    /// By the claim's id.
    pub verdicts: Vec<(String, ClaimStatus)>,
}

impl GateStatement {
    pub fn new(gate: AttestedGate, now: Timestamp) -> Self {
        let commit = Subject { name: "commit".to_owned(), digest: Digest::GitCommit(gate.head) };
        let transcripts = gate.sessions.iter().filter_map(|session| session.files.first());
        let transcripts = transcripts
            .map(|file| Subject { name: file.path.clone(), digest: Digest::Sha256(file.sha256.clone()) });
        Self {
            kind: StatementType::V1,
            subject: [commit].into_iter().chain(transcripts).collect(),
            predicate_type: PredicateType::V1,
            predicate: GatePredicate { timestamp: rfc_3339(now), verifier: Verifier::current(), gate },
        }
    }

    pub fn sign(&self, key: &PrivateKey) -> Vec<u8> {
        envelope::seal(&serde_json::to_vec(self).expect("a statement is JSON"), key)
    }

    pub fn check(file: &[u8], key: &PublicKey) -> Result<Self, CheckError> {
        serde_json::from_slice(&envelope::open(file, key)?)
            .map_err(|error| CheckError::Unknown(error.to_string()))
    }
}

impl AttestedGate {
    /// Recomputes the verdicts of the one session and the one policy that are given.
    pub fn compare(&self, given: &Given<'_>) -> Result<Vec<Comparison>, Error> {
        let parts = |findings: [Finding; 3]| {
            let parts = [Part::Transcript, Part::Policy, Part::Verdicts].into_iter().zip(findings);
            Ok(parts.map(|(part, finding)| Comparison { part, finding }).collect())
        };
        let differs = |how: &str| Finding::of([how.to_owned()]);
        let policy_among = |sessions: &[AttestedSession]| match given.rules {
            None => Finding::NotChecked,
            Some((_, Rules::Policy(file)))
                if sessions.iter().any(|it| it.policies.contains(&file.sha256)) =>
            {
                Finding::Same
            }
            Some(_) => differs("The session was not held to this policy."),
        };
        let Some((folder, transcript)) = given.transcript else {
            let is_idle = self.sessions.is_empty() && given.rules.is_none();
            return if is_idle {
                Ok(Vec::new())
            } else {
                parts([Finding::NotChecked, policy_among(&self.sessions), Finding::NotChecked])
            };
        };
        let root = Hashing::new(folder).digest(transcript).map_err(Error::Unreadable)?;
        let is_it = |it: &&AttestedSession| it.files.first().is_some_and(|file| file.sha256 == root.sha256);
        let Some(attested) = self.sessions.iter().find(is_it) else {
            return parts([
                differs("No attested session has this transcript."),
                policy_among(&self.sessions),
                Finding::NotChecked,
            ]);
        };
        let (Finding::Same, Some((policy, rules))) =
            (policy_among(std::slice::from_ref(attested)), given.rules)
        else {
            return parts([Finding::Same, policy_among(std::slice::from_ref(attested)), Finding::NotChecked]);
        };
        let (role, lineage_hooks) = (attested.role.as_deref(), given.lineage_hooks.or(Some(&[])));
        let (_, found) = Conduct::judge(
            &Session { folder, transcript, role, lineage_hooks, capture_manifest: None },
            policy,
            rules,
        )?;
        match attested.compare_files(&found) {
            Finding::Same => parts([Finding::Same, Finding::Same, attested.compare_verdicts(&found)]),
            differs => parts([differs, Finding::Same, Finding::NotChecked]),
        }
    }
}

impl AttestedSession {
    /// An upload may hold files that nothing reads, so only hooks and transcripts count as missing.
    fn compare_files(&self, found: &Conduct) -> Finding {
        let hooks = found.lineage_hooks.iter().filter(|hooks| hooks.bytes > 0);
        let found: Vec<_> = found.delegates.iter().chain(hooks).cloned().collect();
        let counts = |file: &&SessionFile| {
            file.size > 0 && file.path.ends_with(".jsonl") || found.iter().any(|it| it.sha256 == file.sha256)
        };
        let digest = |file: &SessionFile| FileDigest {
            name: file.path.clone(),
            bytes: file.size,
            sha256: file.sha256.clone(),
        };
        Finding::of(changes(
            &self.files.iter().skip(1).filter(counts).map(digest).collect::<Vec<_>>(),
            &found,
        ))
    }

    /// An administrator's claim has a prefix where the repository has one of the same id.
    fn compare_verdicts(&self, found: &Conduct) -> Finding {
        let is_same = |attested: &[(String, ClaimStatus)]| {
            let mut pairs = attested.iter().zip(&found.verdicts);
            pairs.all(|((id, status), found)| {
                id.ends_with(&found.claim_id) && status.as_str() == found.status.to_string()
            })
        };
        let count = found.verdicts.len();
        let (first, last) = (
            self.verdicts.get(..count),
            self.verdicts.len().checked_sub(count).map(|from| &self.verdicts[from..]),
        );
        let is_first =
            matches!(&found.rules, Rules::Policy(file) if self.policies.first() == Some(&file.sha256));
        let holds = if is_first { first } else { last }.is_some_and(is_same);
        Finding::of((!holds).then(|| "The policy gives other verdicts than the attested ones.".to_owned()))
    }
}
