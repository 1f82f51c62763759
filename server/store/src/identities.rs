//! The accounts at other services with which people sign in, and the groups that those last named.

use std::time::Duration;

use sea_query::{ExprTrait, Order};
use serde::Serialize;
use tracegate_domain::{Identity, SignOnRules, Timestamp, UserId, share_a_group};
use utoipa::ToSchema;

use crate::sql::{is, select};
use crate::{By, Db, Deed, Result, Tx, User, digest, now};

const TABLE: &str = "identities";

record!(
    "identities",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct KnownIdentity {
        pub id: i64,
        pub user_id: UserId,
        pub issuer: String,
        pub login: String,
        #[serde(rename = "groups")]
        pub group_names: Vec<String>,
        /// Whether a group let them in, and so has to let them stay.
        pub by_group: bool,
        pub seen_at: Timestamp,
    }
);

fn subject_hash(identity: &Identity) -> String {
    digest(serde_json::json!([identity.issuer, identity.subject]).to_string())
}

impl Db {
    pub async fn known_identity(&mut self, identity: &Identity) -> Result<Option<KnownIdentity>> {
        self.find(is("subject_hash", &subject_hash(identity))).await
    }

    pub async fn identities_of(&mut self, user: UserId) -> Result<Vec<KnownIdentity>> {
        self.all(select::<KnownIdentity>().and_where(is("user_id", &user)).order_by("id", Order::Asc)).await
    }

    /// When a provider last named the groups of someone who owes them their account, their rank or a team.
    pub async fn groups_confirmed_at(&mut self, user: &User) -> Result<Option<Timestamp>> {
        let identities = self.identities_of(user.id).await?;
        let in_team =
            self.count("team_members", is("user_id", &user.id).and(is("by_group", &true))).await? > 0;
        let owes = user.admin_by_group || in_team || identities.iter().any(|it| it.by_group);
        Ok(identities.iter().map(|it| it.seen_at).max().filter(|_| owes))
    }

    pub(crate) async fn users_in_groups(&mut self, groups: &[String]) -> Result<Vec<UserId>> {
        let all: Vec<KnownIdentity> = self.all(&select::<KnownIdentity>()).await?;
        Ok(all.into_iter().filter(|it| share_a_group(&it.group_names, groups)).map(|it| it.user_id).collect())
    }
}

impl Tx {
    /// Fails with `Duplicate` if it is someone's already.
    pub async fn add_identity(&mut self, user: UserId, identity: &Identity, by_group: bool) -> Result<()> {
        let row = values![
            "user_id" => user,
            "subject_hash" => subject_hash(identity),
            "issuer" => identity.issuer,
            "login" => identity.login,
            "group_names" => identity.groups,
            "by_group" => by_group,
            "seen_at" => now(),
        ];
        self.insert::<i64>(TABLE, row).await.map(drop)
    }

    pub async fn update_identity(&mut self, id: i64, identity: &Identity) -> Result<()> {
        let news = values!["login" => identity.login, "group_names" => identity.groups, "seen_at" => now()];
        self.update(TABLE, is("id", &id), news).await.map(drop)
    }

    /// From now on they need no group to sign in.
    pub async fn release_from_groups(&mut self, user: UserId) -> Result<()> {
        self.update(TABLE, is("user_id", &user), values!["by_group" => false]).await.map(drop)
    }

    pub async fn remove_identity(&mut self, user: UserId, id: i64) -> Result<bool> {
        self.delete(TABLE, is("id", &id).and(is("user_id", &user))).await
    }

    /// Those that a group let in stay, or the account would be out of that group's hold.
    pub async fn remove_connected_identities(&mut self, user: UserId) -> Result<()> {
        self.delete(TABLE, is("user_id", &user).and(is("by_group", &false))).await.map(drop)
    }

    /// Makes a person's teams, and whether they are an administrator, follow the groups that a provider has named
    /// `within` that time. What an administrator gave by hand stays.
    pub async fn follow_groups(&mut self, user: &User, rules: &SignOnRules, within: Duration) -> Result<()> {
        let recent =
            self.identities_of(user.id).await?.into_iter().filter(|it| now().since(it.seen_at) <= within);
        let groups: Vec<_> = recent.flat_map(|it| it.group_names).collect();
        self.regroup(user, &groups).await?;
        let is_admin = share_a_group(&rules.admin_groups, &groups);
        if is_admin != user.is_admin
            && (is_admin || user.admin_by_group)
            && self.set_standing(user.id, is_admin, user.disabled).await?
        {
            self.update("users", is("id", &user.id), values!["admin_by_group" => is_admin]).await?;
            let standing = User { is_admin, ..user.clone() }.standing();
            self.audit(&By::service("groups"), Deed::StandingChanged, None, &standing).await?;
        }
        self.wake_waiting_runs().await
    }
}
