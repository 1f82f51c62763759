use http::Method;
use serde::Deserialize;
use serde_json::json;
use tracegate_domain::{CHECK_PREFIX, Check, CheckResult, CheckState, CommitSha, ForgeKind, GateCheck};

use crate::api::{Api, Resource};
use crate::{Forge, ForgeError};

impl dyn Forge + '_ {
    /// The latest check runs and commit statuses of `head`, by name, but for our own.
    ///
    /// A kind that the token may not read is one unknown check. Fine-grained tokens cannot read check runs.
    pub async fn checks(&self, full_name: &str, head: CommitSha) -> Result<Vec<Check>, ForgeError> {
        let resource = |path, what, permission| {
            Resource::in_repository(full_name, &format!("/commits/{head}/{path}"), what, permission)
        };
        let runs =
            resource("check-runs", "the check runs of", "\"Checks: read\", or a classic token's scope repo")?;
        let statuses = resource("status", "the commit statuses of", "\"Commit statuses: read\"")?;
        let (api, of_page) = (self.api(), |page: StatusPage| page.statuses.unwrap_or_default());
        let (runs, statuses) = match api.forge {
            ForgeKind::Github => {
                tokio::join!(api.list(&runs, |page: RunPage| page.check_runs), api.list(&statuses, of_page))
            }
            ForgeKind::Gitea => {
                (Ok(Vec::new()), api.list(&Resource { is_unlinked: true, ..statuses }, of_page).await)
            }
        };
        let mut checks = [or_unknown("Check runs", runs)?, or_unknown("Commit statuses", statuses)?].concat();
        checks.retain(|check| !check.name.starts_with(CHECK_PREFIX));
        checks.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(checks)
    }
}

/// A status has no state that is neither green nor blocking, so a gate that only reports says how it is.
pub async fn set_status(api: &Api, full_name: &str, check: &GateCheck) -> Result<(), ForgeError> {
    let state = match check.result {
        CheckResult::Passed => "success",
        CheckResult::Pending => "pending",
        CheckResult::Incomplete => "error",
        CheckResult::Failed => "failure",
    };
    let (path, permission) = (format!("/statuses/{}", check.commit), "\"Commit statuses: read and write\"");
    let resource = Resource::in_repository(full_name, &path, "setting a commit status in", permission)?;
    let status =
        json!({"state": state, "context": check.name, "description": check.title, "target_url": check.url});
    api.write(Method::POST, &resource, &status).await.map(drop)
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
    /// Null on Gitea if there is none.
    statuses: Option<Vec<Status>>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    #[serde(alias = "status")]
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
