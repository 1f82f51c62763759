//! Whether a pull request may merge. It is worked out from stored state whenever it is asked for, so it is never behind.

mod facts;
mod reasons;
mod rules;
#[cfg(test)]
mod tests;

pub use facts::{GateClaim, GateFacts, GateFinding, GateReview, GateSession};
pub use rules::GateRules;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Actor, AgentSessionId, CommitSha, Timestamp, Tone, Verdict, counted};

keywords! {
    pub enum GateStatus { Fail, Incomplete, Pass }
}

keywords! {
    /// What a reason does to the gate, from the most to the least.
    pub enum GateEffect {
        Fails,
        LeavesIncomplete,
        /// Work is under way, and the gate is incomplete until it ends.
        Waits,
        /// It would block, but a maintainer has overridden it.
        Overridden,
        /// It does not block, but is not in order either.
        Named,
        /// It was checked, and is in order.
        Holds,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct GateReason {
    /// The same for as long as the reason is, such as `finding:7`.
    pub key: String,
    pub effect: GateEffect,
    /// It may quote a model or a pull request: untrusted.
    pub text: String,
    /// The page of its proof, from the service's root.
    pub url: String,
}

/// It holds for one head and merge base, and for the reasons that the maintainer saw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct GateOverride {
    pub by: Actor,
    pub at: Timestamp,
    pub reason: String,
    pub head: CommitSha,
    pub merge_base: Option<CommitSha>,
    pub keys: Vec<String>,
}

/// What a person did to a pull request's gate. None is ever changed or removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum GateRecord {
    Override(GateOverride),
    Link { session: AgentSessionId, linked: bool, by: Actor, at: Timestamp, reason: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Gate {
    pub status: GateStatus,
    pub verdict: Verdict,
    /// Whether work is under way that may change it.
    pub pending: bool,
    pub report_only: bool,
    pub head: Option<CommitSha>,
    pub merge_base: Option<CommitSha>,
    /// In the order of their effects.
    pub reasons: Vec<GateReason>,
}

impl GateEffect {
    pub fn can_be_overridden(self) -> bool {
        self <= Self::LeavesIncomplete
    }
}

impl Gate {
    pub fn of(facts: &GateFacts<'_>, overrides: &[GateOverride]) -> Self {
        let (head, merge_base, mut reasons) = (facts.head, facts.merge_base, reasons::reasons(facts));
        let standing = overrides.iter().filter(|it| (Some(it.head), it.merge_base) == (head, merge_base));
        for reason in reasons.iter_mut().filter(|reason| reason.effect.can_be_overridden()) {
            if standing.clone().any(|it| it.keys.contains(&reason.key)) {
                reason.effect = GateEffect::Overridden;
            }
        }
        reasons.sort_by_key(|reason| reason.effect);
        let count = |effect| reasons.iter().filter(|reason| reason.effect == effect).count();
        let (status, tone, text) = match reasons.first().map_or(GateEffect::LeavesIncomplete, |it| it.effect)
        {
            GateEffect::Fails => (GateStatus::Fail, Tone::Failed, "Gate fails".to_owned()),
            GateEffect::LeavesIncomplete => {
                (GateStatus::Incomplete, Tone::Incomplete, "Gate incomplete".to_owned())
            }
            GateEffect::Waits => (GateStatus::Incomplete, Tone::Busy, "Gate waits".to_owned()),
            GateEffect::Overridden => (GateStatus::Pass, Tone::Neutral, "Gate passes by override".to_owned()),
            GateEffect::Named => (
                GateStatus::Pass,
                Tone::Neutral,
                format!("Gate passes, with {}", counted(count(GateEffect::Named), "remark")),
            ),
            GateEffect::Holds => (GateStatus::Pass, Tone::Clean, "Gate passes".to_owned()),
        };
        let (pending, report_only) = (count(GateEffect::Waits) > 0, facts.rules.report_only);
        let verdict = Verdict { tone, text: if report_only { text + " (report only)" } else { text } };
        Self { status, verdict, pending, report_only, head, merge_base, reasons }
    }
}
