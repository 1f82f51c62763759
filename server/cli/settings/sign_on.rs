//! The settings of single sign-on.

use std::time::Duration;

use tracegate_domain::{EVERYONE, SignOnRules};
use tracegate_oidc::Provider;
use tracegate_web::SignOn;
use url::Host;

use super::sources::Given;
use super::{Settings, values};
use crate::failure::UsageError;

/// Kept as text, since a slash at its end makes another issuer.
pub fn issuer(given: &Given) -> Result<String, String> {
    let url = values::http_url(given)?;
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    };
    if url.scheme() != "https" && !is_loopback {
        return Err("an address that starts with https://".into());
    }
    Ok(given.text.trim_end_matches("/.well-known/openid-configuration").to_owned())
}

fn split(text: &str, separators: &[char]) -> Vec<String> {
    text.split(separators).map(str::trim).filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

pub fn scopes(given: &Given) -> Result<Vec<String>, String> {
    Ok(split(&given.text, &[',', ' ', '\n']))
}

/// A directory's name, such as `CN=Staff,DC=example`, has commas of its own, so those stand one a line.
pub fn groups(given: &Given) -> Result<Vec<String>, String> {
    Ok(split(&given.text, if given.text.contains(['\n', '=']) { &['\n'] } else { &[','] }))
}

pub fn admin_groups(given: &Given) -> Result<Vec<String>, String> {
    let names = groups(given)?;
    if names.iter().any(|name| name == EVERYONE) {
        Err("a list of groups, and not `*`".into())
    } else {
        Ok(names)
    }
}

pub fn switch(given: &Given) -> Result<bool, String> {
    match given.text.to_lowercase().as_str() {
        "on" | "true" => Ok(true),
        "off" | "false" => Ok(false),
        _ => Err("on or off".into()),
    }
}

impl Settings {
    pub fn oidc(&self) -> Result<Option<Provider>, UsageError> {
        match (self.oidc_issuer.clone(), self.oidc_client_id.clone()) {
            (None, None) => Ok(None),
            (Some(issuer), Some(client_id)) => Ok(Some(Provider {
                issuer,
                client_id,
                client_secret: self.oidc_client_secret.clone(),
                scopes: self.oidc_scopes.clone(),
                groups_claim: self.oidc_groups_claim.clone(),
            })),
            _ => Err(UsageError(
                "Set both TRACEGATE_OIDC_ISSUER and TRACEGATE_OIDC_CLIENT_ID, or neither.".into(),
            )),
        }
    }

    pub fn sign_on(&self) -> SignOn {
        SignOn {
            oidc_name: self.oidc_issuer.as_ref().map(|_| self.oidc_name.clone()),
            rules: SignOnRules {
                groups: self.sign_on_groups.clone().unwrap_or_default(),
                admin_groups: self.sign_on_admin_groups.clone().unwrap_or_default(),
            },
            passwords: self.passwords,
            lifetime: Duration::from_secs(60 * 60) * self.sign_on_hours,
        }
    }
}
