//! The hosts that a policy allows requests to.

use std::sync::Arc;

use super::Match;

/// An allow-list of hosts. `example.com` is that host alone, and `*.example.com` is every host below it.
#[derive(Debug, Clone, PartialEq)]
pub struct Hosts(Arc<[String]>);

impl Hosts {
    /// The list of these entries, each of which has passed [`Hosts::check`].
    pub(super) fn new<'a>(entries: impl IntoIterator<Item = &'a str>) -> Self {
        Self(entries.into_iter().map(plain).collect())
    }

    /// Says why an entry could never match a host.
    pub(super) fn check(entry: &str) -> Result<(), String> {
        let host = plain(entry);
        let name = host.strip_prefix("*.").unwrap_or(&host);
        let is_label = |label: &str| {
            !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
        };
        if name.split('.').all(is_label) || host.parse::<std::net::Ipv6Addr>().is_ok() {
            return Ok(());
        }
        Err(format!(
            "`{entry}` is not a host. Write `example.com` or `*.example.com`, with no scheme, port or path."
        ))
    }

    /// Whether a request to this host is allowed. `None` is a host that the transcript does not name.
    pub fn allows(&self, host: Option<&str>) -> Match {
        let Some(host) = host.map(plain) else { return Match::Maybe };
        let allows =
            |entry: &String| entry.strip_prefix('*').map_or(*entry == host, |below| host.ends_with(below));
        if self.0.iter().any(allows) { Match::Yes } else { Match::No }
    }
}

fn plain(host: &str) -> String {
    host.trim_start_matches('[').trim_end_matches([']', '.']).to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_match_by_whole_label() {
        let hosts = Hosts::new(["Example.com", "*.example.org", "[2001:db8::1]"]);
        for allowed in ["example.com", "EXAMPLE.COM.", "a.b.example.org", "2001:db8::1"] {
            assert_eq!(hosts.allows(Some(allowed)), Match::Yes, "{allowed}");
        }
        for other in ["api.example.com", "example.org", "badexample.org", "example.com.example.net"] {
            assert_eq!(hosts.allows(Some(other)), Match::No, "{other}");
        }
        assert_eq!(hosts.allows(None), Match::Maybe);
    }

    #[test]
    fn an_entry_that_is_no_host_is_refused() {
        for entry in ["https://example.com", "example.com:443", "example.com/a", "*", "a.*.com", "a b"] {
            assert!(Hosts::check(entry).is_err(), "{entry}");
        }
        assert_eq!(Hosts::check("*.example.com"), Ok(()));
    }
}
