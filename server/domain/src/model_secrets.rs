//! What opens a model's endpoint. No error and no `Debug` output repeats a value.

use std::collections::BTreeMap;
use std::str::FromStr;

use secrecy::{ExposeSecret, SecretString};

const MAX_HEADERS: usize = 20;
const MAX_NAME_BYTES: usize = 100;
const MAX_VALUE_BYTES: usize = 8_000;

/// Besides those that start with `proxy-`.
const HOP_BY_HOP: &[&str] = &["connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"];
const OUR_OWN: &[&str] = &[
    "accept",
    "accept-encoding",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "user-agent",
];

#[derive(Clone, Debug, Default)]
pub struct ModelSecrets {
    pub key: Option<SecretString>,
    pub headers: CustomHeaders,
}

/// Headers that a gateway wants with each call, by their names in lower case.
#[derive(Clone, Debug, Default)]
pub struct CustomHeaders(BTreeMap<String, SecretString>);

/// A header without a valid name is told by its position, since what stands there may be a secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum HeaderError {
    #[error("Header {0} is not of the form `Name: value`, with a name of letters, digits and dashes.")]
    Malformed(usize),
    #[error("The header `{0}` needs a value: one line of at most {MAX_VALUE_BYTES} ASCII characters.")]
    Value(String),
    #[error("The header `{0}` is hop-by-hop: it governs one connection, and cannot be set. Remove it.")]
    HopByHop(String),
    #[error("The header `{0}` is set by TraceGate itself. Remove it.")]
    Reserved(String),
    #[error("The header `{0}` is given twice. Give it once, with its values between commas.")]
    Repeated(String),
    #[error("There are more than {MAX_HEADERS} headers.")]
    TooMany,
}

impl CustomHeaders {
    pub fn new<'a>(given: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, HeaderError> {
        let mut headers = BTreeMap::new();
        for (position, (name, value)) in (1..).zip(given) {
            let (name, value) = (name.trim().to_ascii_lowercase(), value.trim());
            let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
            let in_value = |byte: u8| byte.is_ascii_graphic() || byte == b' ' || byte == b'\t';
            if position > MAX_HEADERS {
                return Err(HeaderError::TooMany);
            } else if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(in_name) {
                return Err(HeaderError::Malformed(position));
            } else if HOP_BY_HOP.contains(&name.as_str()) || name.starts_with("proxy-") {
                return Err(HeaderError::HopByHop(name));
            } else if OUR_OWN.contains(&name.as_str()) {
                return Err(HeaderError::Reserved(name));
            } else if !(1..=MAX_VALUE_BYTES).contains(&value.len()) || !value.bytes().all(in_value) {
                return Err(HeaderError::Value(name));
            } else if headers.insert(name.clone(), value.into()).is_some() {
                return Err(HeaderError::Repeated(name));
            }
        }
        Ok(Self(headers))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &SecretString)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The text that parses to these headers.
    pub fn to_lines(&self) -> SecretString {
        self.iter()
            .flat_map(|(name, value)| [name, ": ", value.expose_secret(), "\n"])
            .collect::<String>()
            .into()
    }
}

/// One `Name: value` a line.
impl FromStr for CustomHeaders {
    type Err = HeaderError;

    fn from_str(text: &str) -> Result<Self, HeaderError> {
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        Self::new(lines.map(|line| line.split_once(':').unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_bad_header_is_refused_with_its_fault_and_without_its_value() {
        let many: String = (0..=MAX_HEADERS).map(|number| format!("x-{number}: canary\n")).collect();
        for (text, error) in [
            ("A: b\r\n\r\ncanary", HeaderError::Malformed(2)),
            ("Bearer canary: x", HeaderError::Malformed(1)),
            ("X-Team:", HeaderError::Value("x-team".into())),
            ("X-Team: canary\rHost: example.com", HeaderError::Value("x-team".into())),
            ("X-Team: canary…", HeaderError::Value("x-team".into())),
            ("Connection: canary", HeaderError::HopByHop("connection".into())),
            ("Proxy-Authorization: canary", HeaderError::HopByHop("proxy-authorization".into())),
            ("HOST: canary", HeaderError::Reserved("host".into())),
            ("A: canary\na: canary", HeaderError::Repeated("a".into())),
            (&many, HeaderError::TooMany),
        ] {
            assert!(!error.to_string().contains("canary"));
            assert_eq!(text.parse::<CustomHeaders>().unwrap_err(), error);
        }
        assert!(!format!("{:?}", "A: canary".parse::<CustomHeaders>().unwrap()).contains("canary"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn headers_come_back_from_their_lines(given in prop::collection::btree_map("x-[a-z-]{1,9}", "[!-~]([ -~]{0,20}[!-~])?", 0..5)) {
            let headers = CustomHeaders::new(given.iter().map(|(name, value)| (name.as_str(), value.as_str()))).unwrap();
            let again: CustomHeaders = headers.to_lines().expose_secret().parse().unwrap();
            let again = again.iter().map(|(name, value)| (name.to_owned(), value.expose_secret().to_owned()));
            prop_assert_eq!(again.collect::<BTreeMap<_, _>>(), given);
        }
    }
}
