//! Signing in through another service, and what an API token may do.

use serde::{Deserialize, Serialize};
use url::Url;

/// Stands for everyone whom the OpenID Connect provider lets through. On GitHub that would be the whole world.
pub const EVERYONE: &str = "*";

/// Ties a provider's answer to the browser that asked.
#[derive(Clone, Serialize, Deserialize)]
pub struct Challenge {
    pub callback: Url,
    pub state: String,
    pub nonce: String,
    /// PKCE's.
    pub verifier: String,
}

/// Whom a provider vouches for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub issuer: String,
    /// Unlike a login or an address, it never passes to another person.
    pub subject: String,
    pub login: String,
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct SignOnRules {
    /// Their members need no invitation.
    pub groups: Vec<String>,
    pub admin_groups: Vec<String>,
}

pub fn share_a_group(some: &[String], others: &[String]) -> bool {
    some.iter().any(|group| others.contains(group))
}

keywords! {
    #[derive(Default)]
    pub enum TokenScope {
        Upload,
        Read,
        #[default]
        Write,
        Full,
    }
}

impl TokenScope {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Upload => "send agent sessions, and read their verdicts",
            Self::Read => "read",
            Self::Write => "read and act in repositories",
            Self::Full => "do all that its owner may, keys and administration too",
        }
    }
}
