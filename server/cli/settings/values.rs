//! The kinds of value that settings have. Each fails with what the text should have been.

use std::fmt::Display;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use ipnet::IpNet;
use secrecy::SecretString;
use tracegate_domain::{CustomHeaders, Endpoint, HeaderError, ModelProfile, Prices};
use tracegate_store::{MasterKeys, ProviderLimits};
use tracing_subscriber::filter::{LevelFilter, Targets};
use url::Url;

use super::sources::{Given, Parser};

type Parsed<T> = Result<T, String>;

pub const MAX_JOBS: usize = 100_000;

pub fn text(given: &Given) -> Parsed<String> {
    Ok(given.text.clone())
}

pub fn secret(given: &Given) -> Parsed<SecretString> {
    Ok(given.text.as_str().into())
}

pub fn master_key(given: &Given) -> Parsed<MasterKeys> {
    given.text.parse().map_err(|_| "64 hexadecimal digits, as `tracegate admin keygen` prints them".into())
}

/// No shell has expanded a `~` that stands in a file or after `--flag=`.
pub fn path(given: &Given) -> Parsed<PathBuf> {
    let in_home = given.text.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    Ok(in_home.unwrap_or_else(|| given.directory.join(&given.text)))
}

/// Separated as in the PATH, or a list in the file.
pub fn paths(given: &Given) -> Parsed<Vec<PathBuf>> {
    let texts = given.text.split([':', '\n']).filter(|text| !text.is_empty());
    texts.map(|text| path(&given.part(text))).collect()
}

pub fn mebibytes(given: &Given) -> Parsed<u64> {
    number(1..=1 << 30)(given)
}

pub fn number<T: FromStr + PartialOrd + Display>(range: RangeInclusive<T>) -> impl Parser<T> {
    move |given: &Given| {
        let number = given.text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("a number from {} to {}", range.start(), range.end()))
    }
}

pub fn price(given: &Given) -> Parsed<f64> {
    number(0.0..=Prices::MAX)(given)
}

pub fn context_window(given: &Given) -> Parsed<u32> {
    number(ModelProfile::MIN_CONTEXT_WINDOW..=ModelProfile::MAX_CONTEXT_WINDOW)(given)
}

pub fn headers(given: &Given) -> Parsed<CustomHeaders> {
    let expected =
        |error: HeaderError| format!("headers, one a line. {}", error.to_string().trim_end_matches('.'));
    given.text.parse().map_err(expected)
}

pub fn seconds(range: RangeInclusive<u64>) -> impl Parser<Duration> {
    move |given: &Given| number(range)(given).map(Duration::from_secs)
}

pub fn word<T: FromStr + Display>(words: &[T]) -> impl Parser<T> {
    move |given: &Given| {
        let expected =
            |_| format!("one of {}", words.iter().map(T::to_string).collect::<Vec<_>>().join(", "));
        given.text.to_lowercase().parse().map_err(expected)
    }
}

pub fn socket_address(given: &Given) -> Parsed<SocketAddr> {
    let address =
        given.text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    address.ok_or("an address and a port, such as 127.0.0.1:8080 or 0.0.0.0:8080".into())
}

pub fn http_url(given: &Given) -> Parsed<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
    };
    let url = Url::parse(&given.text).ok().filter(is_plain);
    url.ok_or("an address that starts with https:// or http://, without a user name or a password".into())
}

pub fn origin(given: &Given) -> Parsed<Url> {
    let url = http_url(given)?;
    let is_origin = url.path() == "/" && url.query().is_none() && url.fragment().is_none();
    is_origin.then_some(url).ok_or("an address without a path, such as https://tracegate.example.com".into())
}

fn items<'a>(given: &'a Given) -> impl Iterator<Item = &'a str> {
    given.text.split([',', ' ', '\n']).filter(|text| !text.is_empty())
}

pub fn endpoints(given: &Given) -> Parsed<Vec<Endpoint>> {
    let endpoints: Option<_> = items(given).map(|text| text.parse().ok()).collect();
    endpoints.ok_or("a list of addresses, such as https://github.com,https://api.github.com".into())
}

pub fn address_ranges(given: &Given) -> Parsed<Vec<IpNet>> {
    let range = |text: &str| text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from));
    let ranges: Option<_> = items(given).map(range).collect();
    ranges.ok_or("a list of IP addresses and ranges, such as 10.0.0.0/8,::1".into())
}

pub fn provider_limits(given: &Given) -> Parsed<ProviderLimits> {
    let read = || {
        let mut parts = given.text.split([',', ' ', '\n']).filter(|part| !part.is_empty());
        let count = |text: &str| number(1..=MAX_JOBS)(&given.part(text)).ok();
        let exception =
            |part: &str| part.split_once('=').and_then(|(url, most)| url.parse().ok().zip(count(most)));
        Some(ProviderLimits {
            usual: count(parts.next()?)?,
            exceptions: parts.map(exception).collect::<Option<_>>()?,
        })
    };
    read().ok_or("a number from 1, and then any exceptions, such as 200,http://127.0.0.1:11434=2".into())
}

/// A plain level is TraceGate's own. Libraries stay at `warn`, since below it they may log what is sent.
pub fn log_filter(given: &Given) -> Parsed<Targets> {
    let filter = match given.text.parse::<LevelFilter>() {
        Ok(level) => {
            Some(Targets::new().with_default(level.min(LevelFilter::WARN)).with_target("tracegate", level))
        }
        Err(_) => given.text.parse().ok().filter(|_| given.text.contains('=')),
    };
    filter
        .ok_or("off, error, warn, info, debug or trace, or a filter such as warn,tracegate_jobs=debug".into())
}
