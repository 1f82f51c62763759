//! One-time links: the first administrator, invitations and password resets. Only a hash is stored.

use std::time::Duration;

use sea_query::{ExprTrait, Order};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tracegate_domain::{RepoId, Role, Timestamp, UserId};
use utoipa::ToSchema;

use crate::sql::{after, is, select};
use crate::{By, Db, Deed, Result, Tx, digest, now, random_token};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const INVITATION: &str = "invitation";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Invitation {
    /// Who it is for, as a reminder.
    pub note: String,
    pub is_admin: bool,
    pub repository: Option<RepoId>,
    /// In that repository.
    pub role: Role,
}

impl std::fmt::Display for Invitation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = match self.repository {
            _ if self.is_admin => "administrator",
            Some(_) => self.role.as_str(),
            None => "user",
        };
        write!(f, "{}, as {kind}", self.note)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Grants {
    FirstAdministrator,
    Invitation(Invitation),
    Reset { user: UserId },
}

json_fields!(Grants);

impl Grants {
    fn purpose(&self) -> String {
        match self {
            Self::FirstAdministrator => "setup".to_owned(),
            Self::Invitation(_) => INVITATION.to_owned(),
            Self::Reset { user } => format!("reset {user}"),
        }
    }

    fn lifetime(&self) -> Duration {
        if matches!(self, Self::Invitation(_)) { 7 * DAY } else { DAY }
    }
}

record!(
    "links",
    #[derive(Clone, Debug)]
    pub struct Link {
        pub id: i64,
        pub grants: Grants,
        pub expires_at: Timestamp,
    }
);

impl Db {
    pub async fn create_link(&mut self, grants: Grants) -> Result<SecretString> {
        self.create_link_of(None, grants).await
    }

    async fn create_link_of(&mut self, issuer: Option<UserId>, grants: Grants) -> Result<SecretString> {
        let token = random_token("")?;
        let link = values![
            "token_hash" => digest(token.expose_secret()),
            "purpose" => grants.purpose(),
            "expires_at" => now() + grants.lifetime(),
            "grants" => grants,
            "issuer_id" => issuer,
        ];
        self.insert::<i64>("links", link).await?;
        Ok(token)
    }

    pub async fn link(&mut self, token: &str) -> Result<Option<Link>> {
        self.find(is("token_hash", &digest(token)).and(after("expires_at", &now()))).await
    }

    pub async fn link_by_id(&mut self, id: i64) -> Result<Option<Link>> {
        self.find(is("id", &id).and(after("expires_at", &now()))).await
    }

    pub async fn open_invitations(&mut self) -> Result<Vec<Link>> {
        let open = is("purpose", &INVITATION.to_owned()).and(after("expires_at", &now()));
        self.all(select::<Link>().and_where(open).order_by("id", Order::Desc)).await
    }

    pub async fn revoke_link(&mut self, id: i64) -> Result<bool> {
        self.delete("links", is("id", &id)).await
    }

    pub(crate) async fn void_links(&mut self, like: &Grants) -> Result<bool> {
        self.delete("links", is("purpose", &like.purpose())).await
    }
}

impl Tx {
    /// Makes a link, with its entry in the audit log. It lasts no longer than its maker's rank.
    pub async fn issue_link(&mut self, by: &By, grants: Grants) -> Result<SecretString> {
        match &grants {
            Grants::Invitation(it) => self.audit(by, Deed::Invited, it.repository, &it.to_string()).await?,
            Grants::Reset { user } => {
                let login = self.user(*user).await?.map(|user| user.login).unwrap_or_default();
                self.audit(by, Deed::ResetLinkMade, None, &login).await?;
            }
            Grants::FirstAdministrator => {}
        }
        self.create_link_of(by.id, grants).await
    }

    /// Of two people who use a link at once, one gets false.
    pub async fn use_link(&mut self, link: &Link) -> Result<bool> {
        match link.grants {
            // Each server that starts prints its own, and one of them all may be used.
            Grants::FirstAdministrator => {
                Ok(self.void_links(&link.grants).await? && self.user_count().await? == 0)
            }
            _ => self.revoke_link(link.id).await,
        }
    }
}
