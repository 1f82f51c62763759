//! Asks a TraceGate server for a pull request's open findings.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use tracegate_domain::{CommitSha, RunStatus, Verdict};

use super::Listing;
use crate::failure::UsageError;
use crate::laptop::server::{Refused, Server, pull_of};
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

pub async fn listing(settings: &Settings, page: &str) -> Result<Listing> {
    let (server, pull) = pull_of(page)?;
    let unknown = |error: anyhow::Error| match error.downcast_ref() {
        Some(Refused { status: 404, .. }) => {
            UsageError(format!("{server} has no such pull request, or the token's owner may not see it."))
                .into()
        }
        _ => error,
    };
    let Answer { title, run, verdict, findings } = Server::named(settings, &server)?
        .get(&format!("{pull}/findings?open=true"))
        .await
        .map_err(unknown)?;
    Ok(Listing {
        status: run.as_ref().map(|run| run.status),
        stale: run.as_ref().is_some_and(|run| run.stale),
        head: run.and_then(|run| run.head_sha),
        change: title,
        verdict,
        findings,
    })
}
