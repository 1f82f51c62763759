//! What administrators decide for everyone.

use serde::{Deserialize, Serialize};
use tracegate_domain::{Timestamp, UserId};
use tracegate_store::{Deed, Grants, Invitation, Settings, User};
use utoipa::ToSchema;

use super::accounts::link_url;
use super::listing::{Listing, NameQuery};
use super::one_line;
use crate::App;
use crate::auth::Admin;
use crate::error::{AppError, Found, Result};

#[derive(Serialize, ToSchema)]
pub struct OneTimeLink {
    /// Shown this once. TraceGate sends no mail: pass it on yourself.
    pub url: String,
}

async fn link(app: &App, admin: &Admin, grants: Grants) -> Result<OneTimeLink> {
    let mut tx = app.store.begin().await?;
    let token = tx.issue_link(&admin.caller().by(), grants).await?;
    tx.commit().await?;
    Ok(OneTimeLink { url: link_url(&app.public_url, &token) })
}

pub async fn revoke_invitation(app: &App, admin: &Admin, id: i64) -> Result<()> {
    let open = open_invitations(app, admin).await?.into_iter().find(|open| open.id == id).found()?;
    let mut tx = app.store.begin().await?;
    tx.revoke_link(id).await?.found()?;
    admin.caller().commit(tx, Deed::InvitationRevoked, &open.invitation.to_string()).await
}

pub async fn invite(app: &App, admin: &Admin, invitation: Invitation) -> Result<OneTimeLink> {
    if let Some(repo) = invitation.repository {
        app.store.db().repository(repo).await?.found()?;
    }
    let note = one_line("Who the invitation is for", &invitation.note, 200)?;
    link(app, admin, Grants::Invitation(Invitation { note, ..invitation })).await
}

#[derive(Serialize, ToSchema)]
pub struct OpenInvitation {
    pub id: i64,
    pub invitation: Invitation,
    pub expires_at: Timestamp,
}

pub async fn users(app: &App, _: &Admin, query: NameQuery) -> Result<Listing<User>> {
    let (offset, limit) = query.window()?;
    let items = app.store.db().users_named(&query.q, offset, limit).await?;
    Ok(query.listing(items))
}

pub async fn open_invitations(app: &App, _: &Admin) -> Result<Vec<OpenInvitation>> {
    let links = app.store.db().open_invitations().await?.into_iter();
    Ok(links
        .filter_map(|link| match link.grants {
            Grants::Invitation(invitation) => {
                Some(OpenInvitation { id: link.id, invitation, expires_at: link.expires_at })
            }
            _ => None,
        })
        .collect())
}

pub async fn reset_link(app: &App, admin: &Admin, user: UserId) -> Result<OneTimeLink> {
    app.store.db().user(user).await?.found()?;
    link(app, admin, Grants::Reset { user }).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserStanding {
    pub is_admin: bool,
    pub disabled: bool,
}

pub async fn set_standing(app: &App, admin: &Admin, user: UserId, standing: UserStanding) -> Result<()> {
    let mut tx = app.store.begin().await?;
    if tx.user(user).await?.found()?.admin_by_group && !standing.is_admin && !standing.disabled {
        let why =
            "A group makes them an administrator at each sign-in. Take them out of it, or disable them.";
        return Err(AppError::conflict(why));
    }
    if !tx.set_standing(user, standing.is_admin, standing.disabled).await? {
        return Err(AppError::conflict("That would leave no administrator. Make someone else one first."));
    }
    tx.wake_waiting_runs().await?;
    let standing = tx.user(user).await?.found()?.standing();
    admin.caller().commit(tx, Deed::StandingChanged, &standing).await
}

pub async fn save_settings(app: &App, admin: &Admin, settings: &Settings) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.save_settings(settings).await?;
    tx.wake_waiting_runs().await?;
    admin.caller().commit(tx, Deed::SettingsSaved, &super::described("Endpoints and limits", settings)).await
}
