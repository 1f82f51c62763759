//! The audit log. It is only ever added to, and an entry commits with what it tells of.

use std::fmt::Display;
use std::net::IpAddr;

use sea_query::{Expr, ExprTrait, Order};
use serde::Serialize;
use tracegate_domain::{Actor, RepoId, Timestamp, UserId, keywords};
use utoipa::ToSchema;

use crate::sql::{is, select};
use crate::{Db, Result, User, now};

const MAX_ACTOR_CHARACTERS: usize = 128;
const MAX_DETAIL_CHARACTERS: usize = 8_000;

keywords! {
    pub enum AuditArea { SignIns, Keys, Roles, Settings, Confirmations, Overrides, Publishing }
}

macro_rules! deeds {
    ($($area:ident: $($deed:ident),+;)+) => {
        keywords! {
            pub enum Deed { $($($deed),+),+ }
        }

        impl Deed {
            fn area(self) -> AuditArea {
                match self {
                    $($(Self::$deed)|+ => AuditArea::$area),+
                }
            }
        }
    };
}

deeds! {
    SignIns: SignedIn, SignInRefused, SignedOut, SessionEnded, Joined, PasswordChanged, IdentityConnected, IdentityRemoved;
    Keys: ModelSaved, ModelRemoved, ForgeTokenSaved, ForgeTokenRemoved, ForgeTokenLent, ApiTokenMade, ApiTokenRevoked,
        PayerChosen, WebhookSecretRenewed, AppCreated, AppRemoved, MasterKeyRotated;
    Roles: Invited, InvitationRevoked, ResetLinkMade, StandingChanged, RoleSet, RoleRemoved, RoleSourceSet, TeamSaved,
        TeamRemoved, TeamJoined, TeamLeft, UserDeleted;
    Settings: SettingsSaved, EndpointListed, RepositoryEnrolled, RepositoryRemoved, MemoryDecided, TranscriptDeleted;
    Confirmations: FixConfirmed, OutsiderAllowed;
    Overrides: GateOverridden, SessionLinked, SessionUnlinked, FindingDecided;
    Publishing: PublishingSet, PublicationApproved, CommandObeyed, CommentsWritten, CheckReported;
}

word_fields!(AuditArea, Deed);

/// Who acts, and through what.
#[derive(Clone, Debug)]
pub struct By {
    pub(crate) id: Option<UserId>,
    name: String,
    via: String,
    address: Option<IpAddr>,
}

impl By {
    pub fn user(user: &User, via: impl Display, address: IpAddr) -> Self {
        Self { id: Some(user.id), name: user.login.clone(), via: via.to_string(), address: Some(address) }
    }

    pub fn commenter(actor: &Actor) -> Self {
        Self { id: actor.id, name: actor.login.clone(), via: "comment".into(), address: None }
    }

    pub fn stranger(via: impl Display, address: IpAddr) -> Self {
        Self { address: Some(address), ..Self::nobody("stranger", via) }
    }

    pub fn operator() -> Self {
        Self::nobody("operator", "command line")
    }

    pub fn service(via: &str) -> Self {
        Self::nobody("TraceGate", via)
    }

    /// No login has brackets.
    fn nobody(name: &str, via: impl Display) -> Self {
        Self { id: None, name: format!("({name})"), via: via.to_string(), address: None }
    }
}

record!(
    "audit_log",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct AuditEntry {
        pub id: i64,
        pub at: Timestamp,
        pub area: AuditArea,
        pub deed: Deed,
        pub actor_id: Option<UserId>,
        /// Their login at the time.
        pub actor: String,
        pub via: String,
        pub address: Option<String>,
        pub repo_id: Option<RepoId>,
        /// Its name at the time.
        pub repository: Option<String>,
        /// It may quote what a person typed: untrusted.
        pub detail: String,
    }
);

#[derive(Clone, Debug, Default)]
pub struct AuditFilter {
    pub area: Option<AuditArea>,
    pub actor: Option<String>,
    pub repo: Option<RepoId>,
    pub from: Option<Timestamp>,
    /// The first moment that is left out.
    pub until: Option<Timestamp>,
    /// An entry's id.
    pub before: Option<i64>,
}

impl Db {
    /// `detail` never holds a secret. Call it before a repository is deleted, while its name is known.
    pub async fn audit(&mut self, by: &By, deed: Deed, repo: Option<RepoId>, detail: &str) -> Result<()> {
        let repository = match repo {
            Some(repo) => self.column::<String>("repositories", "name", is("id", &repo)).await?.pop(),
            None => None,
        };
        let entry = values![
            "at" => now(),
            "area" => deed.area(),
            "deed" => deed,
            "actor_id" => by.id,
            "actor" => format!("{:.MAX_ACTOR_CHARACTERS$}", by.name),
            "via" => by.via,
            "address" => by.address.map(|address| address.to_canonical().to_string()),
            "repo_id" => repo,
            "repository" => repository,
            "detail" => format!("{detail:.MAX_DETAIL_CHARACTERS$}"),
        ];
        self.insert::<i64>("audit_log", entry).await.map(drop)
    }

    /// The newest first.
    pub async fn audit_entries(&mut self, filter: &AuditFilter, limit: u64) -> Result<Vec<AuditEntry>> {
        let mut query = select::<AuditEntry>();
        query
            .and_where_option(filter.area.map(|area| is("area", &area)))
            .and_where_option(filter.actor.as_ref().map(|actor| is("actor", actor)))
            .and_where_option(filter.repo.map(|repo| is("repo_id", &repo)))
            .and_where_option(filter.from.map(|from| Expr::col("at").gte(from.0)))
            .and_where_option(filter.until.map(|until| Expr::col("at").lt(until.0)))
            .and_where_option(filter.before.map(|id| Expr::col("id").lt(id)));
        self.all(query.order_by("id", Order::Desc).limit(limit)).await
    }
}
