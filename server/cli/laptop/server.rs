//! Calls to a TraceGate server's API.

use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Request};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tracegate_domain::Endpoint;
use tracegate_net::{Client, read_body};
use url::Url;

use super::state::Logins;
use crate::failure::UsageError;
use crate::settings::Settings;

const TIMEOUT: Duration = Duration::from_secs(60);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(15 * 60);
const MAX_ANSWER_BYTES: usize = 64 << 20;

/// An answer that is no success.
#[derive(Debug, thiserror::Error)]
#[error("{server} answered with HTTP status {status}. {cause}")]
pub struct Refused {
    server: Endpoint,
    pub status: u16,
    cause: String,
}

/// The server and the API's path of a pull request's page. Only an address of our own shape is asked, so that a
/// forge's, pasted by mistake, never gets the token.
pub fn pull_of(page: &str) -> Result<(Endpoint, String), UsageError> {
    let read = || {
        let page = Url::parse(page).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let (["repos", repo, "pulls", pull] | ["repos", repo, "pulls", pull, "gate"]) =
            page.path().trim_matches('/').split('/').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some((Endpoint::of(&page), format!("/repositories/{}/pulls/{pull}", repo.parse::<u64>().ok()?)))
    };
    read().ok_or_else(|| {
        UsageError("Give the address of the pull request's page in TraceGate, such as https://tracegate.example.com/repos/1/pulls/42.".to_owned())
    })
}

pub struct Server {
    pub endpoint: Endpoint,
    bearer: HeaderValue,
    client: Client,
}

impl Server {
    pub fn new(settings: &Settings, endpoint: Endpoint, token: &SecretString) -> Result<Self> {
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
            .map_err(|_| UsageError("The API token holds characters that no token has.".to_owned()))?;
        bearer.set_sensitive(true);
        Ok(Self { endpoint, bearer, client: settings.network()?.unrestricted()? })
    }

    /// With the token that `login` stored.
    pub fn remembered(settings: &Settings, endpoint: &Endpoint) -> Result<Self> {
        let token = Logins::load()?.take(endpoint);
        let token = token.ok_or_else(|| UsageError(format!("Run `tracegate login {endpoint}` first.")))?;
        Self::new(settings, endpoint.clone(), &token)
    }

    /// TRACEGATE_API_TOKEN does not say whose it is, so it goes only to a server that the command names.
    pub fn named(settings: &Settings, endpoint: &Endpoint) -> Result<Self> {
        let token = match &settings.api_token {
            Some(token) => Some(token.clone()),
            None => Logins::load()?.take(endpoint),
        };
        let missing = format!(
            "Set TRACEGATE_API_TOKEN to a token of that server, or run `tracegate login {endpoint}`."
        );
        Self::new(settings, endpoint.clone(), &token.ok_or(UsageError(missing))?)
    }

    /// The login of the token's owner.
    pub async fn user(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct User {
            login: String,
        }
        Ok(self.get::<User>("/me").await?.login)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.parse(&self.get_bytes(path).await?)
    }

    pub async fn get_bytes(&self, path: &str) -> Result<Vec<u8>> {
        self.send(Request::new(Method::GET, self.url(path)?), TIMEOUT).await
    }

    /// Streams `body`, which stands at its start.
    pub async fn upload<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
        body: File,
    ) -> Result<T> {
        let mut request = Request::new(Method::POST, self.url(path)?);
        request.url_mut().query_pairs_mut().extend_pairs(query);
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"));
        request.headers_mut().insert(CONTENT_LENGTH, body.metadata()?.len().into());
        *request.body_mut() = Some(tokio::fs::File::from_std(body).into());
        self.parse(&self.send(request, UPLOAD_TIMEOUT).await?)
    }

    pub fn parse<T: DeserializeOwned>(&self, answer: &[u8]) -> Result<T> {
        serde_json::from_slice(answer)
            .with_context(|| format!("{} does not answer as this version of TraceGate does", self.endpoint))
    }

    fn url(&self, path: &str) -> Result<Url> {
        Ok(format!("{}/api/v1{path}", self.endpoint).parse()?)
    }

    async fn send(&self, mut request: Request, timeout: Duration) -> Result<Vec<u8>> {
        request.headers_mut().insert(AUTHORIZATION, self.bearer.clone());
        *request.timeout_mut() = Some(timeout);
        let response = self.client.send(request).await?;
        let (server, status) = (self.endpoint.clone(), response.status().as_u16());
        let body = read_body(response, MAX_ANSWER_BYTES).await?;
        match status {
            200..300 => Ok(body.into()),
            401 => Err(UsageError(format!(
                "{server} refused the API token, which may have expired. Make one there under Settings, for `tracegate login {server}` or \
                 TRACEGATE_API_TOKEN."
            ))
            .into()),
            _ => {
                let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
                let cause = answer["error"]["message"].as_str().unwrap_or("Check the address.").to_owned();
                Err(Refused { server, status, cause }.into())
            }
        }
    }
}
