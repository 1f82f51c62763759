use std::sync::Arc;
use std::time::Duration;

use http::header::{self, HeaderName};
use reqwest::{Method, Request, Response, StatusCode};
use tokio::time::{Instant, timeout};
use tracegate_domain::{EgressPolicy, Endpoint};
use url::Url;

use crate::address::looks_public;
use crate::network::Route;
use crate::{NetError, Network, Refusal};

const MAX_REDIRECTS: usize = 10;
/// Behind a proxy, a query for an outside name may never be answered.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(2);
/// All that another origin gets to see. Providers put keys in headers of their own naming.
const HARMLESS_HEADERS: &[HeaderName] = &[header::ACCEPT, header::CONTENT_TYPE, header::USER_AGENT];

/// Sends requests under one egress policy.
#[derive(Clone, Debug)]
pub struct Client {
    network: Network,
    policy: Option<Arc<EgressPolicy>>,
}

impl Client {
    pub(crate) fn new(network: Network, policy: Option<EgressPolicy>) -> Self {
        Self { network, policy: policy.map(Arc::new) }
    }

    /// Whether the policy allows `url`, without contacting it. A name that does not resolve passes.
    pub async fn check(&self, url: &Url) -> Result<(), NetError> {
        match self.route(url).await? {
            Route::Public => self.refuse_private_name(url).await,
            _ => Ok(()),
        }
    }

    /// Follows redirects. The request's time-out covers all of them, and reading the body.
    pub async fn send(&self, mut request: Request) -> Result<Response, NetError> {
        let (started, allowed) = (Instant::now(), request.timeout().copied());
        for _ in 0..=MAX_REDIRECTS {
            *request.timeout_mut() = allowed.map(|allowed| allowed.saturating_sub(started.elapsed()));
            let copy = request.try_clone();
            let response = self.send_once(request).await?;
            match copy.and_then(|copy| redirected(copy, &response)) {
                Some(next) => request = next,
                None => return Ok(response),
            }
        }
        Err(NetError::RedirectLoop { endpoint: Endpoint::of(request.url()) })
    }

    /// Follows no redirect, so that the body goes nowhere else.
    pub async fn send_once(&self, request: Request) -> Result<Response, NetError> {
        let url = request.url().clone();
        let pool = self.network.pool(self.route(&url).await?)?;
        pool.execute(request).await.map_err(|error| NetError::in_transit(&url, error))
    }

    async fn route(&self, url: &Url) -> Result<Route, NetError> {
        let secure = match url.scheme() {
            "https" => true,
            "http" => false,
            scheme => return Err(NetError::Scheme { scheme: scheme.to_owned() }),
        };
        if self.policy.is_some() && !self.network.allows(url) {
            return Err(NetError::refused(url, Refusal::NotAllowed));
        }
        let proxied = self.network.0.proxies.intercept(url);
        match self.policy.as_ref().filter(|policy| !policy.lists(url)) {
            None if proxied => Ok(Route::Proxied),
            None if secure => Ok(Route::Listed),
            None => Ok(Route::Plain),
            Some(policy) if policy.listed_only => Err(NetError::refused(url, Refusal::NotListed)),
            Some(_) if !url.host().is_some_and(|host| looks_public(&host)) => {
                Err(NetError::refused(url, Refusal::NotPublic))
            }
            Some(_) if !secure => Err(NetError::refused(url, Refusal::NotHttps)),
            Some(_) if proxied => self.refuse_private_name(url).await.map(|()| Route::Proxied),
            Some(_) => Ok(Route::Public),
        }
    }

    async fn refuse_private_name(&self, url: &Url) -> Result<(), NetError> {
        let Some(name) = url.domain() else { return Ok(()) };
        match timeout(LOOKUP_PATIENCE, self.network.0.resolver.addresses(name.to_owned())).await {
            Ok(Err(error)) if error.is::<Refusal>() => Err(NetError::refused(url, Refusal::NotPublic)),
            _ => Ok(()),
        }
    }
}

/// The request to send next, if `response` is a redirect.
fn redirected(mut request: Request, response: &Response) -> Option<Request> {
    if !matches!(response.status().as_u16(), 301 | 302 | 303 | 307 | 308) {
        return None;
    }
    let location = String::from_utf8_lossy(response.headers().get(header::LOCATION)?.as_bytes());
    let target = request.url().join(&location).ok()?;
    if response.status() == StatusCode::SEE_OTHER {
        *request.method_mut() = Method::GET;
        *request.body_mut() = None;
        request.headers_mut().remove(header::CONTENT_TYPE);
        request.headers_mut().remove(header::CONTENT_LENGTH);
    }
    if target.origin() != request.url().origin() {
        let harmless = request.headers().iter().filter(|(name, _)| HARMLESS_HEADERS.contains(name));
        *request.headers_mut() = harmless.map(|(name, value)| (name.clone(), value.clone())).collect();
    }
    *request.url_mut() = target;
    Some(request)
}
