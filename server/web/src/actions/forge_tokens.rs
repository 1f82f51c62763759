//! A person's tokens for forges, which also prove who they are there.

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tracegate_domain::{Endpoint, ForgeKind, Timestamp, UserGrant};
use tracegate_store::{Deed, Slot, User};
use url::Url;
use utoipa::ToSchema;

use super::address;
use super::keys::{KeyState, TestPassed, pasted};
use crate::auth::Caller;
use crate::error::{AppError, Found, Result};
use crate::{App, ForgeAccess};

pub const GITHUB: &str = "https://github.com";

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ForgeToken {
    #[serde(default)]
    pub forge: ForgeKind,
    /// `https://github.com`, if absent. For Gitea, its front page.
    pub host: Option<String>,
    #[schema(value_type = String)]
    pub token: SecretString,
    /// For administrators: add the address to the listed endpoints if it is not allowed yet.
    #[serde(default)]
    pub list_endpoint: bool,
}

#[derive(Deserialize, ToSchema, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichForge {
    /// `https://github.com`, if absent.
    pub host: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct StoredForgeToken {
    pub forge: ForgeKind,
    pub host: String,
    pub token: KeyState,
    /// Who you are there. It stays known when the token is removed.
    pub login: Option<String>,
    /// For a token that TraceGate renews by itself.
    pub expires_at: Option<Timestamp>,
    pub problem: Option<String>,
}

/// The root of a forge's pages. For GitHub, any address on it or on its API will do.
pub fn forge_host(forge: ForgeKind, text: Option<&str>) -> Result<Url> {
    let what = format!("{}'s address", forge.label());
    let text = text.or((forge == ForgeKind::Github).then_some(GITHUB)).unwrap_or_default();
    let url = address::parse(&what, text)?;
    let root = match (forge, url.host_str()) {
        (ForgeKind::Github, Some("api.github.com" | "www.github.com" | "github.com")) => GITHUB.to_owned(),
        (ForgeKind::Github, _) => Endpoint::of(&url).to_string(),
        (ForgeKind::Gitea, _) => {
            format!("{}{}", Endpoint::of(&url), url.path().trim_end_matches('/').trim_end_matches("/api/v1"))
        }
    };
    address::parse(&what, &root)
}

pub async fn list(app: &App, user: &User) -> Result<Vec<StoredForgeToken>> {
    let (mut db, mut all) = (app.store.db(), Vec::new());
    for account in db.forge_accounts_of(user.id).await? {
        let is_there = db.credential(&Slot::Forge(user.id, Endpoint::of(&account.host))).await?.is_some();
        if is_there || account.login.is_some() {
            all.push(StoredForgeToken {
                forge: account.forge,
                host: account.host.as_str().trim_end_matches('/').to_owned(),
                token: if is_there { KeyState::Configured } else { KeyState::Missing },
                login: account.login,
                expires_at: account.expires_at,
                problem: account.problem,
            });
        }
    }
    Ok(all)
}

pub async fn save(app: &App, caller: &Caller, new: ForgeToken) -> Result<()> {
    let (host, access_token) =
        (forge_host(new.forge, new.host.as_deref())?, pasted("The token", &new.token)?);
    address::admit(app, caller, &host, new.list_endpoint).await?;
    connect(
        app,
        caller,
        (new.forge, &host),
        &UserGrant { access_token, expires_in: None, refresh_token: None },
    )
    .await
}

/// The token is kept even if the forge does not answer now. Then the settings say so.
pub(super) async fn connect(
    app: &App,
    caller: &Caller,
    (forge, host): (ForgeKind, &Url),
    grant: &UserGrant,
) -> Result<()> {
    let egress = app.store.db().settings().await?.egress;
    let access = ForgeAccess { egress, forge, host: host.clone(), token: Some(grant.access_token.clone()) };
    let owner = app.outside.forge_user(access).await.map_err(|cause| cause.message);
    let mut tx = app.store.begin().await?;
    tx.connect_forge(&app.vault, (caller.user.id, forge, host), grant, owner).await?;
    caller.commit(tx, Deed::ForgeTokenSaved, host.as_str()).await
}

pub async fn forge_access(app: &App, user: &User, forge: ForgeKind, host: &Url) -> Result<ForgeAccess> {
    let mut db = app.store.db();
    let token = db.forge_token(&app.vault, user.id, host).await?;
    Ok(ForgeAccess { egress: db.settings().await?.egress, forge, host: host.clone(), token })
}

/// The same, for what cannot be done without a token.
pub async fn own_access(app: &App, user: &User, forge: ForgeKind, host: &Url) -> Result<ForgeAccess> {
    let none = || AppError::invalid(format!("You have no token for {host}. Add one under Settings."));
    Some(forge_access(app, user, forge, host).await?).filter(|access| access.token.is_some()).ok_or_else(none)
}

pub async fn test(app: &App, user: &User, which: &WhichForge) -> Result<TestPassed> {
    let host = forge_host(ForgeKind::Github, which.host.as_deref())?;
    let account = app.store.db().forge_account(user.id, &host).await?.found()?;
    let access = forge_access(app, user, account.forge, &account.host).await?;
    access.token.is_some().found()?;
    let owner = app.outside.forge_user(access).await?;
    let mut tx = app.store.begin().await?;
    tx.identify_on_forge(&account, &owner).await?;
    tx.commit().await?;
    Ok(TestPassed { message: format!("The token works, and belongs to {}.", owner.login) })
}

pub async fn remove(app: &App, caller: &Caller, which: &WhichForge) -> Result<()> {
    let (host, mut tx) = (forge_host(ForgeKind::Github, which.host.as_deref())?, app.store.begin().await?);
    tx.disconnect_forge(&app.vault, caller.user.id, &host).await?.found()?;
    caller.commit(tx, Deed::ForgeTokenRemoved, host.as_str()).await
}
