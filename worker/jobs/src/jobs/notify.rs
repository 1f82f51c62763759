//! Sends a notice to an outgoing webhook, in the form of Slack's. After a lost answer it may arrive twice.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use reqwest::{Method, Request};
use secrecy::ExposeSecret;
use serde_json::json;
use tracegate_domain::{Cause, CauseKind, inert};

use super::Next;
use crate::{JobError, Worker};

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_WAIT: Duration = Duration::from_secs(60 * 60);

/// Slack reads mentions and links only between angle brackets.
fn escaped(text: &str) -> String {
    inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('@', "@\u{2060}")
}

pub async fn perform(worker: &Worker, id: i64) -> Result<Next, JobError> {
    let mut db = worker.store.db();
    let Some(notice) = db.notice(id).await? else { return Ok(Next::Done) };
    let Some(hook) = db.notice_hook(notice.repo_id).await? else { return Ok(Next::Done) };
    let (name, url) = (worker.repository(notice.repo_id).await?.name, db.service_url().await? + &notice.url);
    let text = format!("<{url}|{}> {}", escaped(&name), escaped(&notice.text));

    let address = hook.url(&worker.vault)?.expose_secret().parse().map_err(JobError::internal)?;
    let mut request = Request::new(Method::POST, address);
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    *request.body_mut() =
        Some(json!({"text": text, "unfurl_links": false, "unfurl_media": false}).to_string().into());
    *request.timeout_mut() = Some(TIMEOUT);
    // Slack redirects an unknown hook to a page that answers 200.
    let answer = match worker.client().await?.send_once(request).await {
        Err(error) if error.is_transient() => {
            return Err(JobError::Transient(Cause::new(CauseKind::Egress, error)));
        }
        answer => answer?,
    };
    let cause =
        Cause::new(CauseKind::Egress, format!("{} answered with status {}.", hook.endpoint, answer.status()));
    let wait = answer.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    match (answer.status().as_u16(), wait) {
        (200..300, _) => db.note_notice_sent(notice.repo_id, None).await?,
        (429, Some(seconds @ 1..)) => {
            return Err(JobError::Postponed(cause, Duration::from_secs(seconds).min(MAX_WAIT)));
        }
        (429 | 500.., _) => return Err(JobError::Transient(cause)),
        _ => return Err(cause.into()),
    }
    Ok(Next::Done)
}
