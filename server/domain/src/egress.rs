use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not an address such as https://models.example.com or http://127.0.0.1:11434")]
pub struct EndpointError(String);

/// A scheme, host and port.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Endpoint(String);

impl Endpoint {
    pub fn of(url: &Url) -> Self {
        Self(url.origin().ascii_serialization())
    }
}

impl FromStr for Endpoint {
    type Err = EndpointError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match Url::parse(text.trim()) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self::of(&url)),
            _ => Err(EndpointError(text.trim().to_owned())),
        }
    }
}

impl TryFrom<String> for Endpoint {
    type Error = EndpointError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Endpoint> for String {
    fn from(endpoint: Endpoint) -> Self {
        endpoint.0
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Where the service may connect: the listed endpoints and, unless `listed_only`, public https addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EgressPolicy {
    pub listed: Vec<Endpoint>,
    pub listed_only: bool,
}

impl EgressPolicy {
    pub fn lists(&self, url: &Url) -> bool {
        self.listed.contains(&Endpoint::of(url))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_endpoint_covers_its_own_scheme_host_and_port_only() {
        let policy = EgressPolicy {
            listed: vec![" http://Ollama.lan:11434/v1 ".parse().unwrap()],
            listed_only: false,
        };
        let lists = |url: &str| policy.lists(&url.parse().unwrap());
        assert!(lists("http://ollama.lan:11434/v1/chat/completions"));
        assert!(!lists("https://ollama.lan:11434/"));
        assert!(!lists("http://ollama.lan/"));
        assert!(!lists("http://ollama.lan:11434@example.com/"));
        assert!("ollama.lan:11434".parse::<Endpoint>().is_err());
    }
}
