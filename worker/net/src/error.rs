use std::error::Error;

use tracegate_domain::Endpoint;
use url::Url;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("only listed endpoints are allowed")]
    NotListed,
    #[error("it does not use https")]
    NotHttps,
    #[error("it is not a public address")]
    NotPublic,
    #[error("it is not among TRACEGATE_ALLOWED_ENDPOINTS")]
    NotAllowed,
}

impl Refusal {
    fn remedy(self) -> &'static str {
        match self {
            Self::NotAllowed => "Whoever runs TraceGate can add it there.",
            _ => "An administrator can list this endpoint under Administration.",
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum NetError {
    #[error("TraceGate may not contact {endpoint}, because {reason}. {}", .reason.remedy())]
    Refused { endpoint: Endpoint, reason: Refusal },
    #[error("An address must begin with https:// or http://, not with {scheme}:.")]
    Scheme { scheme: String },
    #[error("{endpoint} did not answer in time.")]
    Timeout { endpoint: Endpoint },
    #[error("The connection to {endpoint} failed: {cause}.")]
    Unreachable { endpoint: Endpoint, cause: String },
    #[error(
        "The certificate of {endpoint} was not accepted: {cause}. \
         If a private authority signed it, add that authority to TraceGate's CA bundle."
    )]
    Certificate { endpoint: Endpoint, cause: String },
    #[error("The answer from {endpoint} is larger than the limit of {limit} bytes.")]
    TooLarge { endpoint: Endpoint, limit: usize },
    #[error("{endpoint} redirects without end.")]
    RedirectLoop { endpoint: Endpoint },
    #[error("The CA bundle cannot be used: {0}. It must hold one or more certificates in PEM form.")]
    CaBundle(String),
    #[error("{variable} must be an http or https address, such as http://proxy.example.com:3128.")]
    Proxy { variable: &'static str },
    #[error("HTTPS cannot be set up: {0}. Install the system's CA certificates, or give a CA bundle.")]
    Setup(String),
}

impl NetError {
    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Timeout { .. } | Self::Unreachable { .. })
    }

    pub(crate) fn refused(url: &Url, reason: Refusal) -> Self {
        Self::Refused { endpoint: Endpoint::of(url), reason }
    }

    pub(crate) fn in_transit(url: &Url, error: reqwest::Error) -> Self {
        let (endpoint, error) = (Endpoint::of(url), error.without_url());
        let root = root_cause(&error);
        let cause = root.to_string();
        if let Some(&reason) = root.downcast_ref() {
            Self::Refused { endpoint, reason }
        } else if error.is_timeout() {
            Self::Timeout { endpoint }
        } else if cause.contains("invalid peer certificate") {
            Self::Certificate { endpoint, cause }
        } else {
            Self::Unreachable { endpoint, cause }
        }
    }
}

pub(crate) fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}
