use serde::Deserialize;
use tracegate_domain::{Check, CheckState, CommitSha};

use super::GitHub;
use super::api::Resource;
use crate::ForgeError;

impl GitHub {
    /// The latest check runs and commit statuses of `head`, by name.
    ///
    /// A kind that the token may not read is one unknown check. Fine-grained tokens cannot read check runs.
    pub async fn checks(&self, full_name: &str, head: CommitSha) -> Result<Vec<Check>, ForgeError> {
        let resource = |path, what, permission| {
            Resource::in_repository(full_name, &format!("/commits/{head}/{path}"), what, permission)
        };
        let runs =
            resource("check-runs", "the check runs of", "\"Checks: read\", or a classic token's scope repo")?;
        let statuses = resource("status", "the commit statuses of", "\"Commit statuses: read\"")?;
        let (runs, statuses) = tokio::join!(
            self.api.list(&runs, |page: RunPage| page.check_runs),
            self.api.list(&statuses, |page: StatusPage| page.statuses),
        );
        let mut checks = [or_unknown("Check runs", runs)?, or_unknown("Commit statuses", statuses)?].concat();
        checks.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(checks)
    }
}

fn or_unknown(
    kind: &str,
    listed: Result<Vec<impl Into<Check>>, ForgeError>,
) -> Result<Vec<Check>, ForgeError> {
    match listed {
        Err(error @ ForgeError::MissingPermission { .. }) => Ok(vec![Check::unknown(kind, error)]),
        listed => Ok(listed?.into_iter().map(Into::into).collect()),
    }
}

#[derive(Deserialize)]
struct RunPage {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    name: String,
    /// Null until it is completed.
    conclusion: Option<String>,
    html_url: Option<String>,
}

#[derive(Deserialize)]
struct StatusPage {
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    state: String,
    target_url: Option<String>,
}

impl From<CheckRun> for Check {
    fn from(run: CheckRun) -> Self {
        check(run.name, run.conclusion.as_deref().unwrap_or("pending"), run.html_url)
    }
}

impl From<Status> for Check {
    fn from(status: Status) -> Self {
        check(status.context, &status.state, status.target_url)
    }
}

fn check(name: String, outcome: &str, url: Option<String>) -> Check {
    let state = match outcome {
        "success" => CheckState::Success,
        "neutral" | "skipped" => CheckState::Neutral,
        "pending" => CheckState::Pending,
        // An outcome that we do not know must not look like a pass.
        _ => CheckState::Failure,
    };
    // Whoever reports a status chooses its link, and pages show it.
    let url = url.filter(|url| url.starts_with("https://") || url.starts_with("http://"));
    Check { name, state, url, problem: None }
}
