//! Gets one completion over HTTP, through passing failures and the parameters that a server refuses.

use std::time::{Duration, Instant, SystemTime};

use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;
use tracegate_domain::ModelProfile;
use tracegate_net::{Client, NetError, read_body};
use url::Url;

use crate::wire::{Completion, Dialect, Failure, excerpt, request_body};
use crate::{LlmError, MASK, ModelOptions, Request};

const MAX_RESPONSE_BYTES: usize = 8 << 20;
/// A provider that asks for a longer wait gets no retry.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

pub(crate) struct Provider {
    pub profile: ModelProfile,
    pub endpoint: Url,
    client: Client,
    key: Option<SecretString>,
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
    pub fn new(
        client: Client,
        profile: ModelProfile,
        key: Option<SecretString>,
        options: ModelOptions,
    ) -> Self {
        let key = key.as_ref().map(|key| key.expose_secret().trim()).filter(|key| !key.is_empty());
        Self {
            endpoint: endpoint(&profile.base_url),
            key: key.map(SecretString::from),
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
        let body = request_body(request, &self.profile, dialect);
        let started = Instant::now();
        let unsent = |error| self.network_error(&error, started.elapsed());
        let response = self.client.send(self.http_request(&body)?).await.map_err(unsent)?;
        let (status, retry_after) = (response.status(), retry_after(response.headers(), SystemTime::now()));
        let bytes = read_body(response, MAX_RESPONSE_BYTES).await.map_err(unsent)?;

        let text = String::from_utf8_lossy(&bytes);
        let json = serde_json::from_str(&text).unwrap_or(Value::Null);
        if status.is_success()
            && let Some(completion) = Completion::read(&json)
        {
            return Ok(completion);
        }
        let mut failure = Failure::read(status.as_u16(), &json, &text);
        failure.said = self.scrub(&failure.said);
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
        for header in [CONTENT_TYPE, ACCEPT] {
            request.headers_mut().insert(header, HeaderValue::from_static("application/json"));
        }
        if let Some(key) = &self.key {
            let mut value = HeaderValue::from_str(&format!("Bearer {}", key.expose_secret()))
                .ok()
                .filter(|value| value.to_str().is_ok())
                .ok_or(LlmError::KeyMalformed)?;
            value.set_sensitive(true);
            request.headers_mut().insert(AUTHORIZATION, value);
        }
        *request.timeout_mut() = Some(self.options.timeout);
        *request.body_mut() = Some(body.to_string().into());
        Ok(request)
    }

    fn network_error(&self, error: &NetError, elapsed: Duration) -> LlmError {
        let message = self.scrub(&error.to_string());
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

    /// Providers echo keys, and a key need not have a shape that masking knows.
    fn scrub(&self, text: &str) -> String {
        match &self.key {
            Some(key) => excerpt(&text.replace(key.expose_secret(), MASK)),
            None => excerpt(text),
        }
    }
}

fn endpoint(base_url: &Url) -> Url {
    const PATH: &str = "/chat/completions";
    let mut url = base_url.clone();
    url.set_path(&format!("{}{PATH}", base_url.path().trim_end_matches('/').trim_end_matches(PATH)));
    url.set_fragment(None);
    url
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
    fn a_base_url_may_be_typed_in_several_ways() {
        for path in ["/v1", "/v1/", "/v1//", "/v1/chat/completions", "/v1/chat/completions/", "/v1#docs"] {
            let base = format!("https://example.com{path}").parse().unwrap();
            assert_eq!(endpoint(&base).as_str(), "https://example.com/v1/chat/completions");
        }
        let versioned = endpoint(&"https://example.com?api-version=1".parse().unwrap());
        assert_eq!(versioned.as_str(), "https://example.com/chat/completions?api-version=1");
    }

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
