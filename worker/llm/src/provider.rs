//! Gets one completion over HTTP, through passing failures and the parameters that a server refuses.

use std::time::{Duration, Instant, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;
use tokio::sync::Mutex;
use tracegate_domain::{ModelProfile, ModelSecrets};
use tracegate_net::{Client, NetError, read_body};
use url::Url;

use crate::completion::Completion;
use crate::wire::{self, Dialect, Failure};
use crate::{LlmError, ModelOptions, Request, headers};

const MAX_RESPONSE_BYTES: usize = 8 << 20;
/// A provider that asks for a longer wait gets no retry.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

pub(crate) struct Provider {
    pub profile: ModelProfile,
    pub endpoint: Url,
    client: Client,
    secrets: ModelSecrets,
    options: ModelOptions,
    /// What this server has been found to accept.
    dialect: Mutex<Dialect>,
}

enum Setback {
    /// The server refuses a parameter that the request can do without.
    Parameter(Dialect),
    Failed {
        error: LlmError,
        retry_after: Option<Duration>,
    },
}

impl From<LlmError> for Setback {
    fn from(error: LlmError) -> Self {
        Self::Failed { error, retry_after: None }
    }
}

impl Provider {
    pub fn new(client: Client, profile: ModelProfile, secrets: ModelSecrets, options: ModelOptions) -> Self {
        Self {
            endpoint: wire::endpoint(&profile),
            secrets,
            dialect: Mutex::default(),
            profile,
            client,
            options,
        }
    }

    pub async fn complete(&self, request: &Request) -> Result<Completion, LlmError> {
        let (mut retries, mut backoff) = (0, self.options.first_backoff);
        loop {
            match self.attempt(request).await {
                Ok(completion) => return Ok(completion),
                Err(Setback::Parameter(plainer)) => self.dialect.lock().await.adopt(plainer),
                Err(Setback::Failed { error, retry_after }) => {
                    let too_long = retry_after.is_some_and(|wait| wait > MAX_RETRY_AFTER);
                    if !error.is_transient() || too_long || retries == self.options.retries {
                        return Err(error);
                    }
                    let wait = retry_after.unwrap_or(backoff);
                    tracing::info!(%error, ?wait, "a model call will be repeated");
                    tokio::time::sleep(wait).await;
                    (retries, backoff) = (retries + 1, backoff.saturating_mul(2).min(MAX_BACKOFF));
                }
            }
        }
    }

    async fn attempt(&self, request: &Request) -> Result<Completion, Setback> {
        let dialect = *self.dialect.lock().await;
        let body = wire::request_body(request, &self.profile, dialect);
        let started = Instant::now();
        let unsent = |error| self.network_error(&error, started.elapsed());
        let response = self.client.send(self.http_request(&body)?).await.map_err(unsent)?;
        let (status, retry_after) = (response.status(), retry_after(response.headers(), SystemTime::now()));
        let bytes = read_body(response, MAX_RESPONSE_BYTES).await.map_err(unsent)?;

        let text = String::from_utf8_lossy(&bytes);
        let json = serde_json::from_str(&text).unwrap_or(Value::Null);
        if status.is_success()
            && let Some(completion) = wire::completion(self.profile.preset, &json)
        {
            return Ok(completion);
        }
        let mut failure = Failure::read(status.as_u16(), &json, &text);
        failure.said = headers::scrub(&failure.said, &self.secrets);
        let error = failure.explain(&body, &self.endpoint, retry_after);
        match error {
            LlmError::Provider { .. } if let Some(plainer) = dialect.without_refused(&failure, &body) => {
                Err(Setback::Parameter(plainer))
            }
            _ => Err(Setback::Failed { error, retry_after }),
        }
    }

    fn http_request(&self, body: &Value) -> Result<reqwest::Request, LlmError> {
        let mut request = reqwest::Request::new(reqwest::Method::POST, self.endpoint.clone());
        *request.headers_mut() = headers::of_call(self.profile.preset, &self.secrets)?;
        *request.timeout_mut() = Some(self.options.timeout);
        *request.body_mut() = Some(body.to_string().into());
        Ok(request)
    }

    fn network_error(&self, error: &NetError, elapsed: Duration) -> LlmError {
        let message = headers::scrub(&error.to_string(), &self.secrets);
        match error {
            NetError::Refused { .. } => LlmError::Egress(message),
            // One that comes sooner is a connection that timed out, which may pass.
            NetError::Timeout { .. } if elapsed >= self.options.timeout => {
                LlmError::Timeout { seconds: self.options.timeout.as_secs() }
            }
            _ if error.is_transient() => LlmError::Unreachable(message),
            _ => LlmError::Connection(message),
        }
    }
}

fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let span = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    header("retry-after-ms").and_then(|millis| span(millis, 0.001)).or_else(|| {
        let text = header(RETRY_AFTER.as_str())?;
        span(text, 1.0).or_else(|| httpdate::parse_http_date(text).ok()?.duration_since(now).ok())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_from_milliseconds_seconds_or_a_date() {
        let wait = |pairs: &[(&str, &str)]| {
            let headers = pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            retry_after(&headers.collect(), SystemTime::UNIX_EPOCH).map(|wait| wait.as_millis())
        };
        assert_eq!(wait(&[("retry-after", "9"), ("retry-after-ms", "250")]), Some(250));
        assert_eq!(wait(&[("retry-after", "1.5")]), Some(1500));
        assert_eq!(wait(&[("retry-after", "Thu, 01 Jan 1970 00:00:07 GMT")]), Some(7000));
        for nonsense in ["-1", "NaN", "inf", "soon"] {
            assert_eq!(wait(&[("retry-after", nonsense)]), None);
        }
    }
}
