use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{Certificate, ClientBuilder, redirect};
use tracegate_domain::{EgressPolicy, Endpoint};
use url::Url;

use crate::error::root_cause;
use crate::proxy::Proxies;
use crate::resolver::PublicResolver;
use crate::{Client, NetError, ProxySettings};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const USER_AGENT: &str = concat!("TraceGate/", env!("CARGO_PKG_VERSION"));

/// The ways out. Each has its own connections, so that one made under a laxer rule is never reused.
#[derive(Clone, Copy)]
pub(crate) enum Route {
    /// Plain http to a listed endpoint, which needs no roots.
    Plain,
    Listed,
    Public,
    Proxied,
}

/// Trusted roots, proxies and open connections, shared by every [`Client`] that it makes.
#[derive(Clone)]
pub struct Network(pub(crate) Arc<Shared>, Option<Arc<[Endpoint]>>);

pub(crate) struct Shared {
    pub proxies: Proxies,
    pub resolver: PublicResolver,
    added_roots: Vec<Certificate>,
    /// Built on first use, because that reads the system's roots.
    pools: [OnceLock<Result<reqwest::Client, NetError>>; 4],
}

impl Network {
    /// Trusts the bundle besides the system's roots, and takes proxies from the environment.
    pub fn new(ca_bundle_pem: Option<&[u8]>) -> Result<Self, NetError> {
        Self::with_proxies(ca_bundle_pem, &ProxySettings::from_env())
    }

    pub fn with_proxies(ca_bundle_pem: Option<&[u8]>, proxies: &ProxySettings) -> Result<Self, NetError> {
        let shared = Shared {
            proxies: Proxies::new(proxies)?,
            resolver: PublicResolver::SYSTEM,
            added_roots: ca_bundle_pem.map(parse_bundle).transpose()?.unwrap_or_default(),
            pools: Default::default(),
        };
        Ok(Self(Arc::new(shared), None))
    }

    /// No policy then opens more than these. Clients without a policy are not bound.
    pub fn confined_to(self, endpoints: Option<Vec<Endpoint>>) -> Self {
        Self(self.0, endpoints.map(Arc::from))
    }

    pub(crate) fn allows(&self, url: &Url) -> bool {
        self.1.as_ref().is_none_or(|endpoints| endpoints.contains(&Endpoint::of(url)))
    }

    pub fn client(&self, policy: &EgressPolicy) -> Result<Client, NetError> {
        Ok(Client::new(self.clone(), Some(policy.clone())))
    }

    /// For the command line, whose user may contact whatever they name.
    pub fn unrestricted(&self) -> Result<Client, NetError> {
        Ok(Client::new(self.clone(), None))
    }

    pub(crate) fn pool(&self, route: Route) -> Result<&reqwest::Client, NetError> {
        self.0.pools[route as usize].get_or_init(|| self.build(route)).as_ref().map_err(Clone::clone)
    }

    fn build(&self, route: Route) -> Result<reqwest::Client, NetError> {
        let builder = ClientBuilder::new()
            .user_agent(USER_AGENT)
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirect::Policy::none())
            .no_proxy()
            .tls_certs_merge(self.0.added_roots.clone());
        let builder = match route {
            Route::Plain => builder.tls_certs_only([]),
            Route::Listed => builder,
            Route::Public => builder.dns_resolver(self.0.resolver),
            Route::Proxied => self.0.proxies.servers.iter().cloned().fold(builder, ClientBuilder::proxy),
        };
        builder.build().map_err(|error| NetError::Setup(root_cause(&error).to_string()))
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network").finish_non_exhaustive()
    }
}

fn parse_bundle(pem: &[u8]) -> Result<Vec<Certificate>, NetError> {
    let unusable = |error: reqwest::Error| NetError::CaBundle(root_cause(&error).to_string());
    let roots = Certificate::from_pem_bundle(pem).map_err(unusable)?;
    if roots.is_empty() {
        return Err(NetError::CaBundle("it holds no certificate".to_owned()));
    }
    // Only building a client looks inside the certificates.
    ClientBuilder::new().no_proxy().tls_certs_only(roots.clone()).build().map_err(unusable)?;
    Ok(roots)
}

#[cfg(test)]
mod tests {
    use std::io;

    use axum::Router;
    use reqwest::{Method, Request};
    use tracegate_testkit::proxy::{LoopbackServer, RecordingProxy, TlsFront};

    use super::*;
    use crate::Refusal;

    /// Knows one name, which points at loopback, and asks no name server.
    const RESOLVER: PublicResolver = PublicResolver {
        lookup: |name| match name {
            "inside.example.com" => Ok(vec![([127, 0, 0, 1], 0).into()]),
            _ => Err(io::Error::other("no such name")),
        },
    };

    fn client(ca_bundle: Option<&[u8]>, https: Option<String>) -> Client {
        let settings = ProxySettings { https, ..ProxySettings::default() };
        let mut network = Network::with_proxies(ca_bundle, &settings).unwrap();
        Arc::get_mut(&mut network.0).unwrap().resolver = RESOLVER;
        network.client(&EgressPolicy::default()).unwrap()
    }

    fn get(url: &Url) -> Request {
        Request::new(Method::GET, url.clone())
    }

    #[tokio::test]
    async fn a_name_that_resolves_to_a_private_address_is_refused_with_or_without_a_proxy() {
        let server = LoopbackServer::start(Router::new()).await;
        let proxy = RecordingProxy::start(server.address()).await;
        let url = format!("https://inside.example.com:{}/", server.address().port()).parse().unwrap();
        for client in [client(None, None), client(None, Some(proxy.url()))] {
            for error in [client.check(&url).await.unwrap_err(), client.send(get(&url)).await.unwrap_err()] {
                assert!(matches!(error, NetError::Refused { reason: Refusal::NotPublic, .. }), "{error}");
            }
        }
        assert!(proxy.targets().is_empty());
    }

    #[tokio::test]
    async fn a_name_that_only_the_proxy_resolves_is_reached_through_it() {
        let server = LoopbackServer::start(Router::new().fallback(async || "hello")).await;
        let front = TlsFront::start(server.address(), &["outside.example.com"]).await;
        let proxy = RecordingProxy::start(front.address()).await;
        let url = "https://outside.example.com/".parse().unwrap();

        let direct = client(None, None);
        direct.check(&url).await.unwrap();
        assert_eq!(
            direct.send(get(&url)).await.unwrap_err().to_string(),
            "The connection to https://outside.example.com failed: no such name."
        );

        let response = client(Some(front.ca_pem()), Some(proxy.url())).send(get(&url)).await.unwrap();
        assert_eq!(response.text().await.unwrap(), "hello");
        assert_eq!(proxy.targets(), ["outside.example.com:443"]);
    }
}
