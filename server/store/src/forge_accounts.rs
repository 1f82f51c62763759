//! Who a person is on a forge, as their own token proved. The token itself is a credential.

use std::time::Duration;

use sea_query::{Expr, ExprTrait, Order};
use secrecy::SecretString;
use tracegate_domain::{Actor, Endpoint, ForgeKind, ForgeUser, Role, Timestamp, UserGrant, UserId};
use url::Url;

use crate::sql::{Values, is, select};
use crate::{Db, Job, Repository, Result, Slot, Tx, User, Vault, digest, now};

const TABLE: &str = "forge_accounts";

record!(
    "forge_accounts",
    #[derive(Clone)]
    pub struct ForgeAccount {
        pub id: i64,
        pub user_id: UserId,
        pub forge: ForgeKind,
        pub host: Url,
        /// Both are absent until the forge has said whose token it is.
        account_id: Option<i64>,
        pub login: Option<String>,
        sealed_refresh: Option<Vec<u8>>,
        /// Both are absent for a token that TraceGate does not renew.
        pub renew_at: Option<Timestamp>,
        pub expires_at: Option<Timestamp>,
        /// Why the forge did not say whose it is, or did not renew it.
        pub problem: Option<String>,
    }
);

pub(crate) fn host_hash(host: &Url) -> String {
    digest(Endpoint::of(host).to_string())
}

fn of(user: UserId, host: &Url) -> Expr {
    is("user_id", &user).and(is("host_hash", &host_hash(host)))
}

fn context(user: UserId, host: &Url) -> String {
    format!("user {user} refresh {}", Endpoint::of(host))
}

/// Halfway through its life, so that an outage of hours does not let it lapse.
fn renewal(vault: &Vault, user: UserId, host: &Url, grant: Option<&UserGrant>) -> Result<Values> {
    let renewable = grant.and_then(|grant| grant.refresh_token.as_ref().zip(grant.expires_in));
    let life = renewable.map(|(_, seconds)| Duration::from_secs(seconds.into()));
    Ok(values![
        "sealed_refresh" => renewable.map(|(token, _)| vault.seal(token, &context(user, host))).transpose()?,
        "renew_at" => life.map(|life| now() + life / 2),
        "expires_at" => life.map(|life| now() + life),
    ])
}

impl ForgeAccount {
    pub fn user(&self) -> Option<ForgeUser> {
        Some(ForgeUser { id: self.account_id?, login: self.login.clone()? })
    }

    pub fn refresh_token(&self, vault: &Vault) -> Result<Option<SecretString>> {
        self.sealed_refresh
            .as_ref()
            .map(|sealed| vault.open(sealed, &context(self.user_id, &self.host)))
            .transpose()
    }

    /// Matches the row while it has this refresh token. Not by its bytes, which a rotation of the master key changes.
    fn still_to_renew(&self) -> Expr {
        is("id", &self.id).and(is("renew_at", &self.renew_at.unwrap_or(Timestamp(0))))
    }

    /// Its token has lapsed, and a new one is on its way.
    pub fn is_being_renewed(&self) -> bool {
        self.expires_at.is_some_and(|at| at <= now())
    }
}

impl Db {
    pub async fn forge_account(&mut self, user: UserId, host: &Url) -> Result<Option<ForgeAccount>> {
        self.find(of(user, host)).await
    }

    pub async fn forge_account_by_id(&mut self, id: i64) -> Result<Option<ForgeAccount>> {
        self.find(is("id", &id)).await
    }

    /// The newest first.
    pub async fn forge_accounts_of(&mut self, user: UserId) -> Result<Vec<ForgeAccount>> {
        self.all(select::<ForgeAccount>().and_where(is("user_id", &user)).order_by("id", Order::Desc)).await
    }

    pub async fn forge_accounts_on(&mut self, host: &Url) -> Result<Vec<ForgeAccount>> {
        self.all(select::<ForgeAccount>().and_where(is("host_hash", &host_hash(host)))).await
    }

    /// Those who have proved that account to be theirs. A team may share a bot's token.
    pub async fn users_known_as(&mut self, host: &Url, account: &ForgeUser) -> Result<Vec<UserId>> {
        self.column(TABLE, "user_id", is("host_hash", &host_hash(host)).and(is("account_id", &account.id)))
            .await
    }

    pub async fn actor(&mut self, repository: &Repository, user: &User, role: Role) -> Result<Actor> {
        let account = match repository.hosted() {
            Some(hosted) => self.forge_account(user.id, &hosted.host).await?,
            None => None,
        };
        Ok(Actor {
            id: Some(user.id),
            login: user.login.clone(),
            forge_login: account.and_then(|it| it.login),
            role,
        })
    }

    /// The token stays until it lapses.
    pub async fn stop_renewing(&mut self, account: &ForgeAccount, problem: String) -> Result<()> {
        let mut changes = values!["sealed_refresh" => None::<Vec<u8>>, "problem" => problem];
        changes.extend(values!["renew_at" => None::<Timestamp>, "expires_at" => None::<Timestamp>]);
        self.update(TABLE, account.still_to_renew(), changes).await.map(drop)
    }
}

impl Tx {
    /// Saves a person's token, and whose the forge says that it is, or why it does not say.
    pub async fn connect_forge(
        &mut self,
        vault: &Vault,
        (user, forge, host): (UserId, ForgeKind, &Url),
        grant: &UserGrant,
        owner: Result<ForgeUser, String>,
    ) -> Result<()> {
        self.save_forge_token(vault, user, host, &grant.access_token).await?;
        let mut row = values!["forge" => forge, "host" => *host, "problem" => owner.clone().err()];
        row.extend(renewal(vault, user, host, Some(grant))?);
        // Who they were known to be stands, or a bad token would shed the forge's removals.
        row.extend(owner.into_iter().flat_map(|it| values!["account_id" => it.id, "login" => it.login]));
        self.save_forge_account(user, host, row).await?;
        if let Some(account) = self.forge_account(user, host).await?.filter(|it| it.renew_at.is_some()) {
            self.hasten(&Job::RenewToken { account: account.id }).await?;
        }
        self.read_all_roles().await?;
        for repo in self.column("repositories", "id", is("token_owner_id", &user)).await? {
            if let Some(repository) = self.repository(repo).await? {
                self.retry_publishing(&repository, now()).await?;
            }
        }
        self.sync_repositories_of(user).await
    }

    async fn save_forge_account(&mut self, user: UserId, host: &Url, row: Values) -> Result<()> {
        if !self.update(TABLE, of(user, host), row.clone()).await? {
            let whose = values!["user_id" => user, "host_hash" => host_hash(host)];
            self.insert::<i64>(TABLE, [whose, row].concat()).await?;
        }
        Ok(())
    }

    /// They have signed in with GitHub. If a token has said who they are there, that stands.
    pub async fn meet_on_github(&mut self, user: UserId, host: &Url, account: &ForgeUser) -> Result<()> {
        if self.forge_account(user, host).await?.is_some_and(|known| known.login.is_some()) {
            return Ok(());
        }
        let row = values!["forge" => ForgeKind::Github, "host" => *host, "account_id" => account.id, "login" => account.login];
        self.save_forge_account(user, host, row).await?;
        self.read_all_roles().await
    }

    /// The forge has said whose the stored token is.
    pub async fn identify_on_forge(&mut self, account: &ForgeAccount, owner: &ForgeUser) -> Result<()> {
        let known = values!["account_id" => owner.id, "login" => owner.login, "problem" => None::<String>];
        self.update(TABLE, is("id", &account.id), known).await?;
        if account.user().as_ref() == Some(owner) { Ok(()) } else { self.read_all_roles().await }
    }

    async fn read_all_roles(&mut self) -> Result<()> {
        for repo in self.repositories_following_roles().await? {
            self.hasten(&Job::Roles { repo }).await?;
        }
        Ok(())
    }

    /// Does nothing if the person has saved or removed a token since `account` was read.
    pub async fn renew_forge_token(
        &mut self,
        vault: &Vault,
        account: &ForgeAccount,
        grant: &UserGrant,
    ) -> Result<()> {
        let ForgeAccount { user_id, host, .. } = account;
        if self.update(TABLE, account.still_to_renew(), renewal(vault, *user_id, host, Some(grant))?).await? {
            self.save_forge_token(vault, *user_id, host, &grant.access_token).await?;
        }
        Ok(())
    }

    /// Removes the token, and returns whether there was one. Who they are on the forge stays known.
    pub async fn disconnect_forge(&mut self, vault: &Vault, user: UserId, host: &Url) -> Result<bool> {
        let changes = [renewal(vault, user, host, None)?, values!["problem" => None::<String>]].concat();
        self.update(TABLE, of(user, host), changes).await?;
        self.sync_repositories_of(user).await?;
        self.delete_credential(&Slot::Forge(user, Endpoint::of(host))).await
    }
}
