//! Asks a TraceGate server for a pull request's open findings.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Method, Request};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::Value;
use tracegate_domain::{CommitSha, Endpoint, RunStatus, Verdict};
use tracegate_net::read_body;
use url::Url;

use super::Listing;
use crate::failure::UsageError;
use crate::settings::Settings;

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: usize = 64 << 20;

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
fn api_url(page: &str) -> Option<Url> {
    let page = Url::parse(page).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let ["repos", repo, "pulls", pull] = page.path().trim_matches('/').split('/').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let repo: u64 = repo.parse().ok()?;
    page.join(&format!("/api/v1/repositories/{repo}/pulls/{pull}/findings?open=true")).ok()
}

pub async fn listing(settings: &Settings, page: &str) -> Result<Listing> {
    let usage = |message: &str| UsageError(message.to_owned());
    let url = api_url(page).ok_or_else(|| {
        usage("Give the address of the pull request's page in TraceGate, such as https://tracegate.example.com/repos/1/pulls/42.")
    })?;
    let token = settings.api_token.as_ref().ok_or_else(|| {
        usage("Set TRACEGATE_API_TOKEN to a token of that server. Make one there under Settings.")
    })?;
    let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
        .map_err(|_| usage("TRACEGATE_API_TOKEN holds characters that no token has."))?;
    bearer.set_sensitive(true);

    let server = Endpoint::of(&url);
    let mut request = Request::new(Method::GET, url);
    request.headers_mut().insert(AUTHORIZATION, bearer);
    *request.timeout_mut() = Some(TIMEOUT);
    let response = settings.network()?.unrestricted()?.send(request).await?;
    let status = response.status().as_u16();
    match status {
        200 => {}
        401 => return Err(UsageError(format!("{server} refused TRACEGATE_API_TOKEN.")).into()),
        404 => bail!(UsageError(format!(
            "{server} has no such pull request, or the token's owner may not see it."
        ))),
        _ => bail!("{server} answered with HTTP status {status}."),
    }
    let Answer { title, run, verdict, findings } =
        serde_json::from_slice(&read_body(response, MAX_ANSWER_BYTES).await?)
            .with_context(|| format!("{server} does not answer as this version of TraceGate does"))?;
    Ok(Listing {
        status: run.as_ref().map(|run| run.status),
        stale: run.as_ref().is_some_and(|run| run.stale),
        head: run.and_then(|run| run.head_sha),
        change: title,
        verdict,
        findings,
    })
}
