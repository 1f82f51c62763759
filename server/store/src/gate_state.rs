//! Gathers what the gate is worked out from.

use std::collections::BTreeMap;

use serde::Serialize;
use tracegate_domain::{
    Actor, AgentSessionId, Attribution, Cause, ClaimOutcome, ClaimStatus, DiscussionPart, EventAddress,
    FindingState, Gate, GateClaim, GateFacts, GateFinding, GateRecord, GateReview, GateRules, GateSession,
    RunStatus, SessionStatus, SessionSummary,
};
use utoipa::ToSchema;

use crate::{
    AgentSession, Db, Error, Job, JobRow, JobState, Linked, Linking, Pull, Result, Run, TrackedFinding, Vault,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Team,
    /// Anyone who can read the pull request on its forge.
    Forge,
}

#[derive(Serialize, ToSchema)]
pub struct GateState {
    #[serde(flatten)]
    pub gate: Gate,
    pub rules: GateRules,
    /// Which sessions wrote which lines. It is of an earlier head only if this one could not be linked.
    pub attribution: Option<Attribution>,
    /// The oldest first.
    pub records: Vec<GateRecord>,
    /// In every state.
    #[serde(skip)]
    pub findings: Vec<TrackedFinding>,
    /// In the order of the attribution's.
    #[serde(skip)]
    pub sessions: Vec<(AgentSession, Option<SessionSummary>)>,
}

impl GateState {
    pub async fn load(db: &mut Db, vault: &Vault, pull: &Pull, audience: Audience) -> Result<Self> {
        let worded = |cause: &mut Option<Cause>| {
            *cause = cause.take().map(|it| if audience == Audience::Forge { it.for_outsiders() } else { it });
        };
        // What is under way is read before what it leaves behind, so that nothing ends unseen between two reads.
        let is_base_in_doubt = db.is_job_due(Job::CheckBase { pull: pull.id }).await?;
        let (rules, mut runs) = (db.gate_rules_for(pull).await?, db.current_runs(pull).await?);
        runs.iter_mut().for_each(|run| worded(&mut run.cause));
        let fetched = runs.iter().find(|run| run.merge_base.is_some());
        let (linking, attribution) = linking(db, pull, &runs, audience).await?;
        let mut sessions = Vec::new();
        for linked in attribution.iter().flat_map(|it| &it.sessions) {
            let session = db.agent_session(linked.session).await?;
            let mut session = session.ok_or_else(|| Error::corrupt("a linked session is missing"))?;
            worded(&mut session.cause);
            sessions.push((session.clone(), session.summary(vault)?));
        }
        let (findings, all_runs) = (db.findings_of(pull.id).await?, db.runs_of(pull.id).await?);
        let discussion = match fetched.filter(|_| !rules.transcript_trailers.is_empty()) {
            Some(run) => {
                db.discussion(run.id).await?.filter(|it| it.gaps_in(DiscussionPart::Commits).next().is_none())
            }
            None => None,
        };
        let records = db.gate_records(pull.id).await?;
        let policies = attribution.as_ref().map_or(&[][..], |it| &it.policies);
        let facts = GateFacts {
            rules: &rules,
            url: format!("{}/gate", pull.url()),
            request: pull.request.as_ref(),
            head: pull.head_sha,
            merge_base: fetched.and_then(|run| run.merge_base),
            messages: discussion
                .as_ref()
                .map(|it| it.commits.iter().map(|commit| commit.post.text.as_str()).collect()),
            reviews: runs.iter().filter(|run| run.status != RunStatus::Superseded).map(review).collect(),
            is_base_in_doubt,
            has_authors_rules: rules != db.gate_rules(pull.repo_id).await?,
            taken_off: taken_off(&records),
            findings: findings
                .iter()
                .filter(|row| row.state != FindingState::Fixed && row.counts(&all_runs))
                .map(finding)
                .collect(),
            attribution: attribution.as_ref(),
            linking,
            sessions: sessions.iter().map(|(it, summary)| verdicts(it, summary.as_ref(), policies)).collect(),
        };
        let overrides = records
            .iter()
            .filter_map(|record| if let GateRecord::Override(it) = record { Some(it.clone()) } else { None });
        let gate = Gate::of(&facts, &overrides.collect::<Vec<_>>());
        Ok(Self { gate, rules, attribution, records, findings, sessions })
    }
}

async fn linking(
    db: &mut Db,
    pull: &Pull,
    runs: &[Run],
    audience: Audience,
) -> Result<(Result<bool, String>, Option<Attribution>)> {
    let worded =
        |why: String| if audience == Audience::Forge { "TraceGate has the cause.".into() } else { why };
    let is_picking_up = match db.job_row(Job::Checkpoints { repo: pull.repo_id }).await? {
        Some(JobRow { state: JobState::Dead, last_error, .. }) => {
            Err(format!("The checkpoints could not be read. {}", worded(last_error.unwrap_or_default())))
        }
        job => Ok(job.is_some()),
    };
    if !db.has_agent_sessions(pull.repo_id).await? {
        return Ok((is_picking_up, None));
    }
    let is_reviewing = runs.iter().any(|run| matches!(run.status, RunStatus::Queued | RunStatus::Running));
    let is_linking = is_reviewing || is_picking_up == Ok(true) || db.is_linking(pull).await?;
    let fetched = runs.iter().find(|run| run.merge_base.is_some()).map(|run| (run.head_sha, run.merge_base));
    let Linking { attribution, problem } = db.linking(pull.id).await?;
    let problem = problem.map(worded).or(is_picking_up.err());
    let fits = |it: &Attribution| fetched == Some((Some(it.head), Some(it.merge_base)));
    Ok(
        match problem
            .or_else(|| fetched.is_none().then(|| "No review has fetched this head's diff.".to_owned()))
        {
            Some(why) if !is_linking => (Err(why), attribution),
            _ => (Ok(is_linking), attribution.filter(fits)),
        },
    )
}

fn taken_off(records: &[GateRecord]) -> Vec<(AgentSessionId, &Actor, &str)> {
    let mut last = BTreeMap::new();
    for record in records {
        if let GateRecord::Link { session, linked, by, reason, .. } = record {
            last.insert(session, (!linked).then(|| (*session, by, reason.as_deref().unwrap_or_default())));
        }
    }
    last.into_values().flatten().collect()
}

fn review(run: &Run) -> GateReview<'_> {
    GateReview {
        url: run.url(),
        status: run.status,
        cause: run.cause.as_ref(),
        tally: run.tally.unwrap_or_default(),
        is_private: run.is_private(),
    }
}

fn finding(row: &TrackedFinding) -> GateFinding<'_> {
    let dismissed_by = row.decision.as_ref().filter(|it| it.dismissal().is_some()).map(|it| &it.by);
    GateFinding {
        id: row.id,
        url: row.url(),
        finding: &row.finding,
        dismissed_by,
        is_open: row.state == FindingState::Open,
    }
}

/// A violation that was seen stands if a later verification fails.
fn verdicts(it: &AgentSession, summary: Option<&SessionSummary>, policies: &[String]) -> GateSession {
    let (satisfied, others): (Vec<_>, Vec<_>) =
        summary.iter().flat_map(|it| &it.claims).partition(|claim| claim.status == ClaimStatus::Satisfied);
    let claim = |claim: &ClaimOutcome| GateClaim {
        id: claim.id.clone(),
        says: claim.says.clone(),
        url: it.url()
            + &claim
                .at
                .as_ref()
                .filter(|_| it.files_text.is_some())
                .map(EventAddress::link)
                .unwrap_or_default(),
        line: claim.at.map(|at| at.line),
        violations: claim.violations,
        gaps: claim.gaps.iter().map(|kind| kind.replace('-', " ")).collect(),
    };
    GateSession {
        id: it.id,
        url: it.url(),
        is_verifying: it.status == SessionStatus::Verifying,
        problem: (it.status == SessionStatus::Failed)
            .then(|| it.cause.as_ref().map(ToString::to_string).unwrap_or_default()),
        has_old_policy: summary.is_some_and(|it| it.policies.iter().map(|used| &used.sha256).ne(policies)),
        has_gaps: it.tally.degraded,
        claims: others.into_iter().map(claim).collect(),
        satisfied: satisfied.len(),
    }
}
