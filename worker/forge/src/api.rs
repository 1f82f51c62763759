//! octocrab on our own client: time-outs, retries and pages.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, ETAG, IF_NONE_MATCH, LINK};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use octocrab::{AuthState, OctoBody, Octocrab, OctocrabBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tower::BoxError;
use tracegate_domain::ForgeKind;
use tracegate_net::{Client, NetError, read_body};
use url::Url;

use crate::{ForgeError, Tagged, failure, pace};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];
const MAX_ANSWER_BYTES: usize = 32 << 20;
const MAX_PAGES: usize = 500;
const API_VERSION: &str = "2022-11-28";

/// Something to ask for, with the words for when that fails.
pub struct Resource {
    /// Below the API's address, with any query.
    pub path: String,
    pub what: String,
    /// As GitHub names it. Gitea's refusals say what is missing.
    pub permission: &'static str,
    /// A list with no `Link` to its next page, which ends at an empty one.
    pub is_unlinked: bool,
}

impl Resource {
    pub fn new(path: impl ToString, what: &str, permission: &'static str) -> Self {
        Self { path: path.to_string(), what: what.to_owned(), permission, is_unlinked: false }
    }

    pub fn in_repository(
        full_name: &str,
        path: &str,
        what: &str,
        permission: &'static str,
    ) -> Result<Self, ForgeError> {
        let is_name = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        if !full_name.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)) {
            return Err(ForgeError::InvalidName(full_name.to_owned()));
        }
        Ok(Self::new(format!("/repos/{full_name}{path}"), &format!("{what} {full_name}"), permission))
    }

    pub fn parse<T: DeserializeOwned>(&self, answer: &Response<Bytes>) -> Result<T, ForgeError> {
        serde_json::from_slice(answer.body())
            .map_err(|error| ForgeError::Malformed { what: self.what.clone(), detail: error.to_string() })
    }
}

#[derive(Clone)]
pub struct Api {
    octocrab: Octocrab,
    pub forge: ForgeKind,
    /// A hash of the token, if there is one.
    caller: Option<u64>,
    accepts: &'static str,
}

impl Api {
    pub fn new(
        client: Client,
        forge: ForgeKind,
        base: Url,
        token: Option<SecretString>,
    ) -> Result<Self, ForgeError> {
        let token = token.as_ref().map(|token| token.expose_secret().trim());
        let caller = token.map(|token| BuildHasherDefault::<DefaultHasher>::new().hash_one((&base, token)));
        let auth = match token {
            Some(token) if HeaderValue::from_str(token).is_err() => {
                return Err(ForgeError::BadToken { forge });
            }
            Some(token) => AuthState::AccessToken { token: token.into() },
            None => AuthState::None,
        };
        let service = tower::service_fn(move |request| forward(client.clone(), base.clone(), request));
        let Ok(octocrab) = OctocrabBuilder::new_empty().with_service(service).with_auth(auth).build();
        Ok(Self { octocrab, forge, caller, accepts: "application/vnd.github+json" })
    }

    /// GitHub's sign-in answers with a form unless it is asked for exactly this.
    pub fn for_sign_in(self) -> Self {
        Self { accepts: "application/json", ..self }
    }

    pub fn has_token(&self) -> bool {
        self.caller.is_some()
    }

    /// `None` if it still has `etag`, an answer that costs none of the rate limit.
    pub async fn get_if_changed<T: DeserializeOwned>(
        &self,
        resource: &Resource,
        etag: Option<&str>,
    ) -> Result<Option<Tagged<T>>, ForgeError> {
        let answer = self.read(resource, &resource.path, etag).await?;
        let tagged = || Ok(Tagged { value: resource.parse(&answer)?, etag: etag_of(&answer) });
        (answer.status() != StatusCode::NOT_MODIFIED).then(tagged).transpose()
    }

    pub async fn get<T: DeserializeOwned>(&self, resource: &Resource) -> Result<T, ForgeError> {
        resource.parse(&self.read(resource, &resource.path, None).await?)
    }

    /// Every item of a list, which `items` takes out of each page.
    pub async fn list<P: DeserializeOwned, T>(
        &self,
        resource: &Resource,
        items: impl Fn(P) -> Vec<T>,
    ) -> Result<Vec<T>, ForgeError> {
        let mut all = Vec::new();
        self.gather(resource, usize::MAX, &mut all, items).await.map(|()| all)
    }

    /// Adds whole pages to `all` until it has `enough`. What was read stays there if a later page fails.
    pub async fn gather<P: DeserializeOwned, T>(
        &self,
        resource: &Resource,
        enough: usize,
        all: &mut Vec<T>,
        items: impl Fn(P) -> Vec<T>,
    ) -> Result<(), ForgeError> {
        self.pages(resource, None, |answer| {
            let before = all.len();
            all.extend(items(resource.parse(answer)?));
            Ok(all.len() < enough && (!resource.is_unlinked || all.len() > before))
        })
        .await
    }

    /// Shows `wants_more` page after page. `etag` makes the first one conditional.
    pub async fn pages(
        &self,
        resource: &Resource,
        mut etag: Option<&str>,
        mut wants_more: impl FnMut(&Response<Bytes>) -> Result<bool, ForgeError>,
    ) -> Result<(), ForgeError> {
        let (path, query) = resource.path.split_once('?').unwrap_or((&resource.path, ""));
        let size = if self.forge == ForgeKind::Gitea { "limit=50" } else { "per_page=100" };
        let first = format!("{query}&{size}").trim_start_matches('&').to_owned();
        let numbered = |page| resource.is_unlinked.then(|| format!("{first}&page={page}"));
        let mut query = numbered(1).unwrap_or_else(|| first.clone());
        for page in 1..=MAX_PAGES {
            let answer = self.read(resource, &format!("{path}?{query}"), etag.take()).await?;
            match (wants_more(&answer)?, numbered(page + 1).or_else(|| next_query(answer.headers()))) {
                (true, Some(next)) => query = next,
                _ => return Ok(()),
            }
        }
        Err(ForgeError::TooManyPages { what: resource.what.clone(), limit: MAX_PAGES })
    }

    /// Sent once only: after a failure nobody knows whether it took effect.
    pub async fn post<T: DeserializeOwned>(
        &self,
        resource: &Resource,
        body: &Value,
    ) -> Result<T, ForgeError> {
        resource.parse(&self.send(resource, Request::post(&resource.path), Some(body)).await?)
    }

    /// The same for what others get to see, which GitHub wants paced.
    pub async fn write(
        &self,
        method: Method,
        resource: &Resource,
        body: &Value,
    ) -> Result<Response<Bytes>, ForgeError> {
        let write = self.send(resource, Request::builder().method(method).uri(&resource.path), Some(body));
        match self.caller.filter(|_| self.forge == ForgeKind::Github) {
            Some(caller) => pace::in_turn(caller, write).await,
            None => write.await,
        }
    }

    async fn read(
        &self,
        resource: &Resource,
        path: &str,
        etag: Option<&str>,
    ) -> Result<Response<Bytes>, ForgeError> {
        let mut pauses = RETRY_PAUSES.into_iter();
        loop {
            let mut request = Request::get(path);
            if let Some(etag) = etag {
                request = request.header(IF_NONE_MATCH, etag);
            }
            let outcome = match self.send(resource, request, None).await {
                Ok(answer) if answer.body().trim_ascii() == b"null" => {
                    Err(ForgeError::AnsweredNull { forge: self.forge, what: resource.what.clone() })
                }
                outcome => outcome,
            };
            match (outcome, pauses.next()) {
                (
                    Err(
                        ForgeError::Unavailable { .. }
                        | ForgeError::AnsweredNull { .. }
                        | ForgeError::Net(NetError::Unreachable { .. }),
                    ),
                    Some(pause),
                ) => tokio::time::sleep(pause).await,
                (outcome, _) => return outcome,
            }
        }
    }

    async fn send(
        &self,
        resource: &Resource,
        request: http::request::Builder,
        body: Option<&Value>,
    ) -> Result<Response<Bytes>, ForgeError> {
        if let Some(retry_after) = self.caller.and_then(pace::limited_for) {
            return Err(ForgeError::RateLimited { forge: self.forge, retry_after });
        }
        let request = request.header(ACCEPT, self.accepts).header("x-github-api-version", API_VERSION);
        let request = self.octocrab.build_request(request, body).map_err(from_octocrab)?;
        let (head, body) = self.octocrab.execute(request).await.map_err(from_octocrab)?.into_parts();
        let answer = Response::from_parts(head, body.collect().await.map_err(from_octocrab)?.to_bytes());
        if answer.status().is_success() || answer.status() == StatusCode::NOT_MODIFIED {
            return Ok(answer);
        }
        let error = failure::explain(&answer, resource, self.forge, self.has_token());
        if let Some((caller, wait)) = self.caller.zip(error.retry_after()) {
            pace::note_limit(caller, wait);
        }
        Err(error)
    }
}

pub fn etag_of(answer: &Response<Bytes>) -> Option<String> {
    Some(answer.headers().get(ETAG)?.to_str().ok()?.to_owned())
}

/// Sends to the API at `base`, whatever host the request names.
async fn forward(
    client: Client,
    base: Url,
    request: Request<OctoBody>,
) -> Result<Response<Full<Bytes>>, BoxError> {
    let (head, body) = request.into_parts();
    let mut url = base.clone();
    url.set_path(&format!("{}{}", base.path().trim_end_matches('/'), head.uri.path()));
    url.set_query(head.uri.query());
    let mut request = reqwest::Request::new(head.method, url);
    *request.headers_mut() = head.headers;
    *request.body_mut() = Some(body.collect().await?.to_bytes().into());
    *request.timeout_mut() = Some(REQUEST_TIMEOUT);

    let mut response = client.send(request).await?;
    let mut answer = Response::default();
    *answer.status_mut() = response.status();
    *answer.headers_mut() = std::mem::take(response.headers_mut());
    *answer.body_mut() = Full::new(read_body(response, MAX_ANSWER_BYTES).await?);
    Ok(answer)
}

fn from_octocrab(error: octocrab::Error) -> ForgeError {
    match error {
        octocrab::Error::Service { source, .. } => match source.downcast::<NetError>() {
            Ok(error) => ForgeError::Net(*error),
            Err(other) => ForgeError::Request(other.to_string()),
        },
        other => ForgeError::Request(other.to_string()),
    }
}

/// The query of the link to the next page. Its host and path are ignored, so it leads the token nowhere.
fn next_query(headers: &HeaderMap) -> Option<String> {
    let links = headers.get_all(LINK).into_iter().filter_map(|value| value.to_str().ok());
    let mut links = links.flat_map(|links| links.split('<')).filter_map(|link| link.split_once('>'));
    let (target, _) = links.find(|(_, parameters)| parameters.replace('"', "").contains("rel=next"))?;
    Some(target.split_once('?')?.1.to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_next_link_is_found_wherever_it_stands(
            query in "[a-z0-9=&,;%]{1,20}",
            relations in prop::sample::subsequence(vec!["prev", "next", "last", "first"], 0..=4).prop_shuffle(),
        ) {
            let link = |relation| format!("<https://example.com/x?{relation}{query}>; rel=\"{relation}\"");
            let links = relations.iter().map(link).collect::<Vec<_>>().join(", ");
            let headers = HeaderMap::from_iter([(LINK, links.parse().unwrap())]);
            prop_assert_eq!(next_query(&headers), relations.contains(&"next").then(|| format!("next{query}")));
        }

        #[test]
        fn no_repository_name_reaches_another_path(name in "[a./?#% \\\\]{0,3}/[a./?#% \\\\]{0,3}") {
            if let Ok(resource) = Resource::in_repository(&name, "/pulls", "", "") {
                let url = Url::parse(&format!("https://example.com{}", resource.path)).unwrap();
                prop_assert_eq!(url.path(), &resource.path);
                prop_assert_eq!(url.path_segments().unwrap().count(), 4);
            }
        }
    }
}
