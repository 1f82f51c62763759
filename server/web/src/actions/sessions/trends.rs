//! Which rules break in a repository, and which gaps leave them unverifiable.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use tracegate_domain::{ClaimStatus, SessionStatus, SessionSummary, Timestamp, Tone};
use tracegate_store::now;
use utoipa::ToSchema;

use crate::App;
use crate::auth::Access;
use crate::error::Result;

const WEEKS: u32 = 12;
const WEEK: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const MAX_SESSIONS: usize = 2_000;

/// Of the sessions that were first uploaded in the last twelve weeks.
#[derive(Serialize, ToSchema)]
pub struct SessionTrends {
    pub sessions: usize,
    /// There were more, and only the newest are counted.
    pub truncated: bool,
    /// The oldest first. The last ends with today.
    pub weeks: Vec<WeekTrend>,
    /// Those that are broken most often first.
    pub rules: Vec<RuleTrend>,
    /// Those that leave most claims unverifiable first.
    pub gaps: Vec<GapTrend>,
}

/// Counts of sessions.
#[derive(Serialize, ToSchema)]
pub struct WeekTrend {
    pub start: Timestamp,
    pub violated: usize,
    /// No violation was seen, but not everything was checked.
    pub incomplete: usize,
    pub clean: usize,
}

/// Counts of verified sessions.
#[derive(Default, Serialize, ToSchema)]
pub struct RuleTrend {
    pub id: String,
    pub says: String,
    pub violated: usize,
    pub unverifiable: usize,
    pub satisfied: usize,
}

#[derive(Default, Serialize, ToSchema)]
pub struct GapTrend {
    pub kind: String,
    pub remedy: String,
    pub sessions: usize,
    pub claims: usize,
}

#[derive(Default)]
struct Counts {
    rules: BTreeMap<(String, String), RuleTrend>,
    gaps: BTreeMap<String, GapTrend>,
}

impl Counts {
    fn add(&mut self, summary: SessionSummary) {
        for gap in summary.gaps {
            let claims = summary.claims.iter().filter(|claim| claim.gaps.contains(&gap.kind)).count();
            if claims > 0 {
                let new = GapTrend { kind: gap.kind.clone(), remedy: gap.remedy, ..GapTrend::default() };
                let trend = self.gaps.entry(gap.kind).or_insert(new);
                trend.sessions += 1;
                trend.claims += claims;
            }
        }
        for claim in summary.claims {
            // A rule that was reworded under its old id is another rule.
            let trend = self.rules.entry((claim.id, claim.says)).or_insert_with_key(|(id, says)| RuleTrend {
                id: id.clone(),
                says: says.clone(),
                ..RuleTrend::default()
            });
            match claim.status {
                ClaimStatus::Violated => trend.violated += 1,
                ClaimStatus::Unverifiable => trend.unverifiable += 1,
                ClaimStatus::Satisfied => trend.satisfied += 1,
            }
        }
    }
}

pub async fn of(app: &App, access: &Access) -> Result<SessionTrends> {
    let since = now().start_of_day() + WEEK / 7 - WEEK * WEEKS;
    let limit = MAX_SESSIONS as u64 + 1;
    let mut sessions = app.store.db().agent_sessions(access.repository.id, None, since, limit).await?;
    let truncated = sessions.len() > MAX_SESSIONS;
    sessions.truncate(MAX_SESSIONS);

    let week = |number| WeekTrend { start: since + WEEK * number, violated: 0, incomplete: 0, clean: 0 };
    let (mut weeks, mut counts) = (Vec::from_iter((0..WEEKS).map(week)), Counts::default());
    for session in &sessions {
        if let Some(week) = weeks.iter_mut().rfind(|week| week.start <= session.created_at) {
            match session.verdict().tone {
                Tone::Findings => week.violated += 1,
                Tone::Clean => week.clean += 1,
                _ => week.incomplete += 1,
            }
        }
        if let (SessionStatus::Verified, Some(summary)) = (session.status, session.summary(&app.vault)?) {
            counts.add(summary);
        }
    }
    let (mut rules, mut gaps) =
        (Vec::from_iter(counts.rules.into_values()), Vec::from_iter(counts.gaps.into_values()));
    rules.sort_by_key(|rule| Reverse((rule.violated, rule.unverifiable)));
    gaps.sort_by_key(|gap| Reverse(gap.claims));
    Ok(SessionTrends { sessions: sessions.len(), truncated, weeks, rules, gaps })
}
