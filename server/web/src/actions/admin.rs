//! What administrators decide for everyone.

use serde::{Deserialize, Serialize};
use tracegate_domain::{Timestamp, UserId};
use tracegate_store::{Grants, Invitation, Settings};
use utoipa::ToSchema;

use super::accounts::link_url;
use super::one_line;
use crate::App;
use crate::auth::Admin;
use crate::error::{AppError, Found, Result};

#[derive(Serialize, ToSchema)]
pub struct OneTimeLink {
    /// Shown this once. TraceGate sends no mail: pass it on yourself.
    pub url: String,
}

async fn link(app: &App, grants: Grants) -> Result<OneTimeLink> {
    Ok(OneTimeLink { url: link_url(&app.public_url, &app.store.db().create_link(grants).await?) })
}

pub async fn invite(app: &App, _: &Admin, invitation: Invitation) -> Result<OneTimeLink> {
    if let Some(repo) = invitation.repository {
        app.store.db().repository(repo).await?.found()?;
    }
    let note = one_line("Who the invitation is for", &invitation.note, 200)?;
    link(app, Grants::Invitation(Invitation { note, ..invitation })).await
}

#[derive(Serialize, ToSchema)]
pub struct OpenInvitation {
    pub id: i64,
    pub invitation: Invitation,
    pub expires_at: Timestamp,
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

pub async fn reset_link(app: &App, _: &Admin, user: UserId) -> Result<OneTimeLink> {
    app.store.db().user(user).await?.found()?;
    link(app, Grants::Reset { user }).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserStanding {
    pub is_admin: bool,
    pub disabled: bool,
}

pub async fn set_standing(app: &App, _: &Admin, user: UserId, standing: UserStanding) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.user(user).await?.found()?;
    if !tx.set_standing(user, standing.is_admin, standing.disabled).await? {
        return Err(AppError::conflict("That would leave no administrator. Make someone else one first."));
    }
    tx.wake_waiting_runs().await?;
    Ok(tx.commit().await?)
}

pub async fn save_settings(app: &App, _: &Admin, settings: &Settings) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.save_settings(settings).await?;
    tx.wake_waiting_runs().await?;
    Ok(tx.commit().await?)
}
