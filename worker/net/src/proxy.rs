use hyper_util::client::proxy::matcher::Matcher;
use reqwest::Proxy;
use url::Url;

use crate::NetError;

/// The usual proxy variables. It has no `Debug`, because a proxy's address may hold a password.
#[derive(Clone, Default)]
pub struct ProxySettings {
    pub https: Option<String>,
    pub http: Option<String>,
    /// Serves each scheme that has no proxy of its own.
    pub all: Option<String>,
    /// Hosts, domains and address ranges to reach directly, separated by commas.
    pub no_proxy: Option<String>,
}

impl ProxySettings {
    pub fn from_env() -> Self {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let set = |name: &str| Some(variable(name)?.trim().to_owned()).filter(|value| !value.is_empty());
        let either_case = |name: &str| set(name).or_else(|| set(&name.to_lowercase()));
        Self {
            https: either_case("HTTPS_PROXY"),
            http: either_case("HTTP_PROXY"),
            all: either_case("ALL_PROXY"),
            no_proxy: either_case("NO_PROXY"),
        }
    }
}

pub(crate) struct Proxies {
    /// For a client that sends everything through them: `intercept` alone decides what goes there.
    pub servers: Vec<Proxy>,
    matcher: Matcher,
}

impl Proxies {
    pub fn new(settings: &ProxySettings) -> Result<Self, NetError> {
        let mut servers = Vec::new();
        let mut matcher = Matcher::builder().no(settings.no_proxy.clone().unwrap_or_default());
        for (variable, own, secure) in
            [("HTTPS_PROXY", &settings.https, true), ("HTTP_PROXY", &settings.http, false)]
        {
            let Some(address) = own.as_ref().or(settings.all.as_ref()) else { continue };
            let invalid = || NetError::Proxy { variable: if own.is_some() { variable } else { "ALL_PROXY" } };
            let url = parse(address).ok_or_else(invalid)?;
            let origin = url.origin().ascii_serialization();
            matcher = if secure { matcher.https(origin) } else { matcher.http(origin) };
            servers.push(if secure { Proxy::https(url) } else { Proxy::http(url) }.map_err(|_| invalid())?);
        }
        Ok(Self { servers, matcher: matcher.build_lossy() })
    }

    pub fn intercept(&self, url: &Url) -> bool {
        let origin = url.origin().ascii_serialization().parse::<http::Uri>();
        origin.is_ok_and(|origin| self.matcher.intercept(&origin).is_some())
    }
}

fn parse(address: &str) -> Option<Url> {
    let default_scheme = if address.contains("://") { "" } else { "http://" };
    let url = Url::parse(&format!("{default_scheme}{address}")).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxies(variables: &[(&str, &str)]) -> Result<Proxies, NetError> {
        Proxies::new(&ProxySettings::from_variables(|name| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned())
        }))
    }

    #[test]
    fn variables_count_in_either_case_and_no_proxy_exempts() {
        let exempt = ("NO_PROXY", ".example.org, 10.0.0.0/8");
        let https_only = proxies(&[("HTTPS_PROXY", ""), ("https_proxy", "proxy:3128"), exempt]).unwrap();
        let intercept = |proxies: &Proxies, url: &str| proxies.intercept(&url.parse().unwrap());
        assert!(intercept(&https_only, "https://example.com/"));
        for direct in ["http://example.com/", "https://git.example.org/", "https://10.1.2.3:8443/"] {
            assert!(!intercept(&https_only, direct), "{direct}");
        }
        assert!(intercept(&proxies(&[("all_proxy", "http://proxy")]).unwrap(), "http://example.com/"));
    }

    #[test]
    fn an_unusable_proxy_is_named_without_its_password() {
        let error = proxies(&[("ALL_PROXY", "socks5://user:hunter2@proxy")]).err().unwrap().to_string();
        assert!(error.starts_with("ALL_PROXY must be") && !error.contains("hunter2"), "{error}");
    }
}
