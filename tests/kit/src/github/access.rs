//! Accounts, their roles in a repository, and what each kind of token may do there.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::server::{Call, Refusal, not_found, refusal};
use super::state::Repository;
use super::{Delivery, HostedRepo};

pub(super) const NOT_FOR_APPS: &str = "Resource not accessible by integration";
const NOT_FOR_TOKEN: &str = "Resource not accessible by personal access token";

/// The id follows from the login, so it is the same in every test.
pub(super) fn user(login: &str) -> Value {
    let hash = Sha256::digest(login.to_lowercase());
    let id = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]) / 2 + 1;
    json!({"id": id, "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" }})
}

pub(super) fn organization(login: &str) -> Value {
    let mut account = user(login);
    account["type"] = "Organization".into();
    account
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    None,
    Read,
    Triage,
    Write,
    Maintain,
    Admin,
}

impl Role {
    const ALL: [Self; 6] = [Self::None, Self::Read, Self::Triage, Self::Write, Self::Maintain, Self::Admin];

    fn name(self) -> &'static str {
        ["none", "read", "triage", "write", "maintain", "admin"][self as usize]
    }

    /// The older, coarser name.
    fn permission(self) -> &'static str {
        match self {
            Self::Triage => "read",
            Self::Maintain => "write",
            other => other.name(),
        }
    }

    pub fn permissions(self) -> Value {
        json!({
            "admin": self >= Self::Admin,
            "maintain": self >= Self::Maintain,
            "push": self >= Self::Write,
            "triage": self >= Self::Triage,
            "pull": self >= Self::Read,
        })
    }
}

/// An App's permissions: `read`, `write` or `admin`, by name.
pub(super) type Permissions = BTreeMap<String, String>;

pub(super) fn allows(permissions: &Permissions, name: &str, writes: bool) -> bool {
    permissions.get(name).is_some_and(|level| !writes || level != "read")
}

#[derive(Clone)]
pub(super) struct Token {
    pub login: String,
    pub kind: Kind,
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone)]
pub(super) enum Kind {
    Classic,
    ReadOnly,
    FineGrained,
    /// From the device flow.
    Granted,
    Installation(Grant),
}

#[derive(Clone)]
pub(super) struct Grant {
    pub app: usize,
    pub installation: usize,
    pub permissions: Permissions,
    /// Positions, if it was narrowed to some of the installation's.
    pub repositories: Option<Vec<usize>>,
}

impl Token {
    pub fn grant(&self) -> Option<&Grant> {
        if let Kind::Installation(grant) = &self.kind { Some(grant) } else { None }
    }
}

pub(super) fn signed_in(token: Option<&Token>) -> Result<&Token, Refusal> {
    token.ok_or_else(|| refusal(401, "Requires authentication"))
}

impl Repository {
    pub(super) fn role(&self, login: &str) -> Role {
        let strangers = if self.private { Role::None } else { Role::Read };
        let known = self.roles.iter().find(|(known, _)| known.eq_ignore_ascii_case(login));
        known.map_or(strangers, |(_, role)| *role)
    }

    /// `permissions` tells of the person, whatever the token may do. An App is no person, and has none.
    pub(super) fn json_for(&self, token: Option<&Token>) -> Value {
        let mut json = self.json();
        if let Some(token) = token {
            let role = if token.grant().is_some() { Role::None } else { self.role(&token.login) };
            json["permissions"] = role.permissions();
        }
        json
    }

    pub(super) fn collaborator_json(&self, login: &str) -> Value {
        let (mut json, role) = (user(login), self.role(login));
        (json["role_name"], json["permissions"]) = (role.name().into(), role.permissions());
        json
    }

    pub(super) fn permission_json(&self, login: &str) -> Result<Value, Refusal> {
        if login.ends_with("[bot]") {
            return Err(refusal(404, &format!("{login} is not a user")));
        }
        let (role, user) = (self.role(login), self.collaborator_json(login));
        Ok(json!({"permission": role.permission(), "role_name": role.name(), "user": user}))
    }

    /// For a route below the repository, which the caller may see.
    pub(super) fn authorize(&self, call: &Call, token: Option<&Token>, path: &[&str]) -> Result<(), Refusal> {
        let writes = call.method != "GET";
        if token.is_none() && !writes && !matches!(path, ["hooks" | "collaborators", ..]) {
            return Ok(());
        }
        let token = signed_in(token)?;
        if let Some(grant) = token.grant() {
            let allowed = self
                .permissions_for(path, writes)
                .iter()
                .any(|name| allows(&grant.permissions, name, writes));
            return if allowed { Ok(()) } else { Err(refusal(403, NOT_FOR_APPS)) };
        }
        let (role, reads_only) = (self.role(&token.login), matches!(token.kind, Kind::ReadOnly));
        match path {
            ["hooks", ..] if reads_only || role < Role::Admin => {
                let fine_grained = call.token.as_ref().is_some_and(|token| token.starts_with("github_pat_"));
                Err(if fine_grained { refusal(403, NOT_FOR_TOKEN) } else { not_found() })
            }
            _ if writes && reads_only => Err(refusal(403, NOT_FOR_TOKEN)),
            ["check-runs", ..] | ["commits", _, "check-runs"] if matches!(token.kind, Kind::FineGrained) => {
                Err(refusal(403, NOT_FOR_TOKEN))
            }
            ["check-runs", ..] if writes => Err(refusal(403, "You must authenticate via a GitHub App.")),
            ["statuses", _] if writes && role < Role::Write => Err(not_found()),
            ["collaborators", ..] if role < Role::Write => {
                Err(refusal(403, "Must have push access to view repository collaborators."))
            }
            _ => Ok(()),
        }
    }

    /// An App needs one of these.
    fn permissions_for(&self, path: &[&str], writes: bool) -> &'static [&'static str] {
        match path {
            ["pulls", ..] => &["pull_requests"],
            ["issues", "comments", _] => &["issues", "pull_requests"],
            ["issues", number, ..] if self.pull_index(number).is_err() => &["issues"],
            ["issues", ..] if writes => &["pull_requests"],
            ["issues", ..] => &["issues", "pull_requests"],
            ["check-runs", ..] | ["commits", _, "check-runs"] => &["checks"],
            ["statuses", ..] | ["commits", _, "status"] => &["statuses"],
            ["git" | "commits", ..] => &["contents"],
            ["hooks", ..] => &["repository_hooks"],
            _ => &["metadata"],
        }
    }
}

impl HostedRepo {
    /// To `admin`, `maintain`, `write`, `triage`, `read` or `none`. `maintainer` starts as `admin`.
    pub async fn set_permission(&self, login: &str, role: &str) -> Delivery {
        let role = Role::ALL.into_iter().find(|known| known.name() == role).expect("a role");
        let delivery = self.with(|repository| {
            let before = repository.roles.remove(login);
            if role != Role::None {
                repository.roles.insert(login.into(), role);
            }
            let action = match (before, role) {
                (_, Role::None) => "removed",
                (None, _) => "added",
                _ => "edited",
            };
            Delivery::new(repository, "member", json!({"action": action, "member": user(login)}))
        });
        self.shared.announce(delivery).await
    }
}
