//! Asks a TraceGate server for a pull request's open findings.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use tracegate_domain::{CommitSha, Endpoint, RunStatus, Verdict};
use url::Url;

use super::Listing;
use crate::failure::UsageError;
use crate::laptop::server::{Refused, Server};
use crate::settings::Settings;

#[derive(Deserialize)]
struct Answer {
    title: String,
    run: Option<Run>,
    verdict: Verdict,
    findings: Vec<Value>,
}

#[derive(Deserialize)]
struct Run {
    status: RunStatus,
    stale: bool,
    head_sha: Option<CommitSha>,
}

/// Only an address of our own shape is asked, so that a forge's, pasted by mistake, never gets the token.
fn api_path(page: &str) -> Option<(Endpoint, String)> {
    let page = Url::parse(page).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let ["repos", repo, "pulls", pull] = page.path().trim_matches('/').split('/').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let repo: u64 = repo.parse().ok()?;
    Some((Endpoint::of(&page), format!("/repositories/{repo}/pulls/{pull}/findings?open=true")))
}

pub async fn listing(settings: &Settings, page: &str) -> Result<Listing> {
    let (server, path) = api_path(page).ok_or_else(|| {
        UsageError("Give the address of the pull request's page in TraceGate, such as https://tracegate.example.com/repos/1/pulls/42.".to_owned())
    })?;
    let unknown = |error: anyhow::Error| match error.downcast_ref() {
        Some(Refused { status: 404, .. }) => {
            UsageError(format!("{server} has no such pull request, or the token's owner may not see it."))
                .into()
        }
        _ => error,
    };
    let Answer { title, run, verdict, findings } =
        Server::named(settings, &server)?.get(&path).await.map_err(unknown)?;
    Ok(Listing {
        status: run.as_ref().map(|run| run.status),
        stale: run.as_ref().is_some_and(|run| run.stale),
        head: run.and_then(|run| run.head_sha),
        change: title,
        verdict,
        findings,
    })
}
