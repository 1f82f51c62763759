//! What models took and cost in a period, as far as the reader may know of it.

use std::time::Duration;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use tracegate_domain::{RepoId, Resolution, RunId, Timestamp, Usage, UserId};
use tracegate_store::{FindingEvent, Outcomes, Spender, USUAL_PERIOD_DAYS, User, now};
use utoipa::{IntoParams, ToSchema};

use crate::App;
use crate::error::{AppError, Found, Result};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const EPOCH: Date = Date::constant(1970, 1, 1);
const USUAL_ROWS: usize = 20;
pub const MAX_ROWS: usize = 10_000;

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Period {
    /// The first day, in UTC, such as 2025-03-01. If absent, the period has 30 days.
    pub from: Option<String>,
    /// The last day. Today, if absent.
    pub to: Option<String>,
    /// How many repositories and users to list: up to 10,000, and 20 if absent.
    pub rows: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct UsageReport {
    pub from: String,
    pub to: String,
    pub total: Usage,
    /// Those with a call, the newest first. The other lists have the costliest first.
    pub days: Vec<DayUsage>,
    pub repositories: Vec<RepositoryUsage>,
    pub users: Vec<UserUsage>,
    /// Whether `rows` left out repositories or users. The total has them all.
    pub has_more: bool,
    /// At most 20.
    pub runs: Vec<RunUsage>,
}

#[derive(Serialize, ToSchema)]
pub struct DayUsage {
    pub day: String,
    pub usage: Usage,
}

#[derive(Serialize, ToSchema)]
pub struct RepositoryUsage {
    pub id: RepoId,
    /// Absent if it was removed, or the reader has no access to it. The id 0 stands for evaluations.
    pub name: Option<String>,
    pub usage: Usage,
}

/// What one person's key paid for.
#[derive(Serialize, ToSchema)]
pub struct UserUsage {
    /// Absent for the shared key.
    pub id: Option<UserId>,
    pub login: Option<String>,
    pub usage: Usage,
}

#[derive(Serialize, ToSchema)]
pub struct RunUsage {
    pub id: RunId,
    /// Absent, as is the title, if the run was removed or the reader has no access to it.
    pub repo_id: Option<RepoId>,
    pub title: Option<String>,
    /// Of its calls in the period.
    pub usage: Usage,
}

pub fn day_of(at: Timestamp) -> Date {
    EPOCH.saturating_add(at.since(Timestamp(0)))
}

fn start_of(day: Date) -> Timestamp {
    Timestamp(day.duration_since(EPOCH).as_secs() * 1_000)
}

impl Period {
    fn days(&self, today: Date) -> Result<(Date, Date)> {
        let day = |text: &Option<String>| {
            let parsed =
                text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(str::parse::<Date>);
            parsed
                .transpose()
                .map_err(|_| AppError::invalid("A day is written as year, month and day: 2025-03-01."))
        };
        let to = day(&self.to)?.unwrap_or(today);
        let from = day(&self.from)?.unwrap_or(to.saturating_sub(DAY * (USUAL_PERIOD_DAYS - 1)));
        (from <= to)
            .then_some((from, to))
            .ok_or_else(|| AppError::invalid("The period ends before it starts."))
    }
}

/// The caller has checked that `reader` may see the spending of `spender`.
pub async fn report(app: &App, reader: &User, spender: Spender, period: &Period) -> Result<UsageReport> {
    let (from, to) = period.days(day_of(now()))?;
    let mut db = app.store.db();
    let rows = period.rows.unwrap_or(USUAL_ROWS).min(MAX_ROWS);
    let mut spending =
        db.spending(spender, start_of(from), start_of(to) + DAY, rows.max(USUAL_ROWS) as u64 + 1).await?;
    let has_more = spending.repositories.len().max(spending.keys.len()) > rows;
    spending.repositories.truncate(rows);
    spending.keys.truncate(rows);
    spending.runs.truncate(USUAL_ROWS);
    let names = db.names_of(reader, spending.repositories.iter().map(|(id, _)| id)).await?;
    let logins = db.logins(spending.keys.iter().flat_map(|(id, _)| id)).await?;
    let mut subjects = db.subjects_of(reader, spending.runs.iter().map(|(id, _)| id)).await?;

    let mut total = Usage::default();
    spending.days.iter().for_each(|(_, usage)| total += *usage);
    let mut runs = Vec::new();
    for (id, usage) in spending.runs {
        let (repo_id, title) = subjects.remove(&id).unzip();
        runs.push(RunUsage { id, repo_id, title, usage });
    }
    Ok(UsageReport {
        from: from.to_string(),
        to: to.to_string(),
        total,
        days: spending
            .days
            .into_iter()
            .map(|(day, usage)| DayUsage { day: day_of(day).to_string(), usage })
            .collect(),
        repositories: spending
            .repositories
            .into_iter()
            .map(|(id, usage)| RepositoryUsage { id, name: names.get(&id).cloned(), usage })
            .collect(),
        users: spending
            .keys
            .into_iter()
            .map(|(id, usage)| UserUsage { id, login: id.and_then(|id| logins.get(&id).cloned()), usage })
            .collect(),
        has_more,
        runs,
    })
}

/// What people made of reviews in a period. It is no benchmark: nobody knows what the reviews missed.
#[derive(Serialize, ToSchema)]
pub struct TeamUse {
    pub from: String,
    pub to: String,
    /// In the period, and not undone since.
    pub accepted: usize,
    pub dismissed: usize,
    /// A later review found the defect gone. It may have been accepted too.
    pub fixed: usize,
    /// Fix Sessions that were started in the period.
    pub fixes: usize,
    /// Those of them that ended `resolved`.
    pub fixes_proven: usize,
    /// Without evaluations.
    pub usage: Usage,
}

/// In `repo`, or in all that `reader` can read.
pub async fn team_use(app: &App, reader: &User, repo: Option<RepoId>, period: &Period) -> Result<TeamUse> {
    let ((from, to), mut db) = (period.days(day_of(now()))?, app.store.db());
    if let Some(repo) = repo {
        db.names_of(reader, [&repo]).await?.get(&repo).found()?;
    }
    let Outcomes { findings, fixes, usage } =
        db.outcomes(reader, repo, start_of(from), start_of(to) + DAY).await?;
    let count = |event| findings.get(&event).copied().unwrap_or(0);
    Ok(TeamUse {
        from: from.to_string(),
        to: to.to_string(),
        accepted: count(FindingEvent::Accepted),
        dismissed: count(FindingEvent::Dismissed),
        fixed: count(FindingEvent::Fixed),
        fixes: fixes.values().sum(),
        fixes_proven: fixes.get(&Some(Resolution::Resolved)).copied().unwrap_or(0),
        usage,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_is_whole_days_in_utc() {
        let today = day_of(Timestamp(1_740_873_599_999));
        assert_eq!(
            (today.to_string().as_str(), start_of(today)),
            ("2025-03-01", Timestamp(1_740_787_200_000))
        );
        let days = |from: &str, to: &str| {
            let days = Period { from: Some(from.into()), to: Some(to.into()), rows: None }.days(today);
            days.ok().map(|(from, to)| format!("{from} {to}"))
        };
        assert_eq!(days("", "").unwrap(), "2025-01-31 2025-03-01");
        assert_eq!(days("0001-01-01", "9999-12-31").unwrap(), "0001-01-01 9999-12-31");
        assert_eq!([days("2025-03-02", ""), days("2025-02-30", ""), days("March", "")], [None, None, None]);
    }
}
