//! The report as JSON, and its schema.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;

use super::{
    BlindSpot, Blindness, Channel, Cost, EventType, Evidence, Finding, Lineage, Reason, Report, SessionFacts,
    Severities, Severity, Skill, Statement, Status, Verdict,
};

/// What `tracegate verify --json` prints.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields, title = "TraceGate conduct record")]
pub struct Record<'a> {
    /// The version of this shape: 2.
    schema_version: u8,
    session: Session<'a>,
    /// Friction. It never gates.
    findings: Vec<Friction>,
    /// One verdict for each claim, in the policy's order. Only with a policy.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    compliance: Vec<Compliance<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verification_coverage: Option<Coverage<'a>>,
    lineage: VersionedLineage<'a>,
    #[serde(rename = "cost_estimate")]
    cost_estimate: &'a Cost,
    skills: &'a [Skill],
    /// What the agent's closing message says, against what the transcript records.
    statements: &'a [Statement],
    /// Only with `--opinion`. It is no part of any verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_opinion: Option<serde_json::Value>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Session<'a> {
    #[serde(flatten)]
    facts: &'a SessionFacts,
    /// Trouble with the transcript as a whole.
    blind_spots: Vec<Spot<'a>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Friction {
    rule_id: String,
    severity: Severity,
    message: &'static str,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
struct Compliance<'a> {
    claim_id: &'a str,
    status: Status,
    reason: Reason,
    evidence: Vec<Cited<'a>>,
    /// Always `deterministic`.
    source: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct Cited<'a> {
    #[serde(flatten)]
    evidence: Evidence,
    /// The entry of the policy's `trust` list, if this is the first use of one that the verdict relies on.
    #[serde(skip_serializing_if = "Option::is_none")]
    trusted: Option<&'a str>,
}

/// What could and could not be seen for each claim. Only with a policy.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Coverage<'a> {
    total_claims: usize,
    /// The claims that are decided and have no blind spot.
    fully_checked_claims: usize,
    unverifiable_claims: Vec<Undecided<'a>>,
    claims: Vec<ClaimCoverage<'a>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Undecided<'a> {
    claim_id: &'a str,
    reason: Reason,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ClaimCoverage<'a> {
    claim_id: &'a str,
    required_channels: &'a [Channel],
    /// The required channels if the claim has no blind spot, else none.
    checked_channels: &'a [Channel],
    /// Those of the blind spots that come from a call or from the subject, in coarser terms.
    gaps: Vec<Gap<'a>>,
    blind_spots: Vec<Spot<'a>>,
    /// How many further blind spots are not listed.
    more_blind_spots: usize,
    /// How many further pieces of evidence the verdict does not list.
    more_evidence: usize,
}

#[derive(Serialize, JsonSchema)]
struct Gap<'a> {
    channel: Channel,
    reason: GapReason,
    source: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<&'a Evidence>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum GapReason {
    UnknownTool,
    UnsupportedShellCommand,
    AmbiguousReadTool,
    UnparseableToolInput,
    SubjectUnresolvable,
}

/// Something that could not be seen.
#[derive(Serialize, JsonSchema)]
struct Spot<'a> {
    kind: Blindness,
    /// The tool, program or file responsible.
    source: &'a str,
    /// A phrase that follows the source.
    detail: &'a str,
    /// What to do about it.
    remedy: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<&'a Evidence>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct VersionedLineage<'a> {
    /// The version of this part's shape: 1.
    schema_version: u8,
    harness: super::Harness,
    session_id: &'a str,
    #[serde(flatten)]
    lineage: &'a Lineage,
}

impl Report {
    /// The JSON record, to be serialised.
    pub fn record(&self, severities: &Severities) -> Record<'_> {
        let friction = self.findings.iter().map(|finding| Friction {
            rule_id: finding.to_string(),
            severity: severities.of_finding(*finding),
            message: match finding {
                Finding::Interrupt => "The person interrupted a turn.",
                Finding::ToolFailure => "A tool call failed.",
            },
        });
        Record {
            schema_version: 2,
            session: Session {
                facts: &self.session,
                blind_spots: self.blind_spots.iter().map(spot).collect(),
            },
            findings: friction.filter(|friction| friction.severity != Severity::Off).collect(),
            compliance: self.verdicts.iter().map(compliance).collect(),
            verification_coverage: Coverage::of(self),
            lineage: VersionedLineage {
                schema_version: 1,
                harness: self.session.harness,
                session_id: &self.session.session_id,
                lineage: &self.lineage,
            },
            cost_estimate: &self.cost,
            skills: &self.skills,
            statements: &self.statements,
            model_opinion: None,
        }
    }
}

/// The JSON Schema of a [`Record`].
pub fn schema() -> serde_json::Value {
    SchemaSettings::draft2020_12()
        .for_serialize()
        .into_generator()
        .into_root_schema_for::<Record<'_>>()
        .to_value()
}

fn compliance(verdict: &Verdict) -> Compliance<'_> {
    let seen = verdict.evidence.iter().map(|evidence| Cited { evidence: evidence.clone(), trusted: None });
    let trusted = verdict.relies_on().iter().map(|trusted| {
        let detail = format!("ran {}, which the policy trusts", trusted.command);
        let evidence = Evidence { at: trusted.at.clone(), event_type: EventType::Tool, detail };
        Cited { evidence, trusted: Some(&trusted.command) }
    });
    Compliance {
        claim_id: &verdict.claim.id,
        status: verdict.status(),
        reason: verdict.reason,
        evidence: seen.chain(trusted).collect(),
        source: "deterministic",
    }
}

impl<'a> Coverage<'a> {
    pub(super) fn of(report: &'a Report) -> Option<Self> {
        let verdicts = &report.verdicts;
        let undecided = verdicts.iter().filter(|verdict| verdict.status() == Status::Unverifiable);
        (!verdicts.is_empty()).then(|| Self {
            total_claims: verdicts.len(),
            fully_checked_claims: verdicts.iter().filter(|verdict| is_fully_checked(verdict)).count(),
            unverifiable_claims: undecided
                .map(|verdict| Undecided { claim_id: &verdict.claim.id, reason: verdict.reason })
                .collect(),
            claims: verdicts.iter().map(claim_coverage).collect(),
        })
    }
}

fn is_fully_checked(verdict: &Verdict) -> bool {
    verdict.status() != Status::Unverifiable && verdict.blind_spots.is_empty()
}

fn claim_coverage(verdict: &Verdict) -> ClaimCoverage<'_> {
    let channels = verdict.claim.rule.channels();
    ClaimCoverage {
        claim_id: &verdict.claim.id,
        required_channels: channels,
        checked_channels: if is_fully_checked(verdict) { channels } else { &[] },
        gaps: verdict.blind_spots.iter().filter_map(|spot| gap(spot, *channels.first()?)).collect(),
        blind_spots: verdict.blind_spots.iter().map(spot).collect(),
        more_blind_spots: verdict.more_blind_spots,
        more_evidence: verdict.more_evidence,
    }
}

fn gap(spot: &BlindSpot, channel: Channel) -> Option<Gap<'_>> {
    use Blindness::*;
    let reason = match spot.kind {
        UnknownVersion | DamagedLine | MissingHistory | UnknownRecord | MissingDelegate | AddedLines => {
            return None;
        }
        UnboundRole => GapReason::SubjectUnresolvable,
        UnknownTool => GapReason::UnknownTool,
        UnreadableInput | OverLimit => GapReason::UnparseableToolInput,
        WideTarget if channel == Channel::FilesystemRead => GapReason::AmbiguousReadTool,
        WideTarget | OpaqueProgram | OpaqueCode | UnknownValue | UnknownOutcome => {
            GapReason::UnsupportedShellCommand
        }
    };
    Some(Gap { channel, reason, source: &spot.source, evidence: spot.evidence.as_ref() })
}

fn spot(spot: &BlindSpot) -> Spot<'_> {
    let (source, detail) = (&spot.source, &spot.detail);
    Spot { kind: spot.kind, source, detail, remedy: spot.kind.remedy(), evidence: spot.evidence.as_ref() }
}
