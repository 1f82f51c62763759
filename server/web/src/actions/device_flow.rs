//! Getting a person's own token by typing a short code on GitHub.

use serde::Serialize;
use tracegate_domain::{DevicePoll, ForgeKind, Timestamp};
use tracegate_store::{DeviceFlow, User};
use utoipa::ToSchema;

use super::forge_tokens::{WhichForge, connect, forge_host};
use crate::App;
use crate::auth::Caller;
use crate::error::{AppError, Found, Result};

/// As GitHub asks.
const SLOW_DOWN_SECONDS: i64 = 5;

#[derive(Serialize, ToSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum DeviceState {
    Waiting { user_code: String, verification_url: String, interval_seconds: i64, expires_at: Timestamp },
    Connected,
}

impl From<DeviceFlow> for DeviceState {
    fn from(
        DeviceFlow { user_code, verification_url, interval_seconds, expires_at, .. }: DeviceFlow,
    ) -> Self {
        Self::Waiting { user_code, verification_url: verification_url.into(), interval_seconds, expires_at }
    }
}

pub async fn start(app: &App, user: &User, which: &WhichForge) -> Result<DeviceState> {
    let (mut db, host) = (app.store.db(), forge_host(ForgeKind::Github, which.host.as_deref())?);
    let none =
        || AppError::invalid(format!("There is no GitHub App for {host}. An administrator can make one."));
    let github_app = db.github_app_on(&host).await?.ok_or_else(none)?;
    let code =
        app.outside.start_device_flow(&db.settings().await?.egress, &host, &github_app.client_id).await?;
    db.start_device_flow(&app.vault, user.id, github_app.id, &code).await?;
    Ok(db.device_flow(user.id).await?.found()?.into())
}

/// Asks GitHub only as often as it allows.
pub async fn poll(app: &App, caller: &Caller) -> Result<DeviceState> {
    let (mut db, user) = (app.store.db(), &caller.user);
    let none = || AppError::conflict("No code is waiting: it was used, or has expired. Start again.");
    let flow = db.device_flow(user.id).await?.ok_or_else(none)?;
    let github_app = db.github_app(flow.app_id).await?.ok_or_else(none)?;
    let Some(code) = db.take_device_turn(&app.vault, &flow).await? else { return Ok(flow.into()) };
    let client = (&github_app.host, github_app.client_id.as_str());
    let ended = match app.outside.poll_device_flow(&db.settings().await?.egress, client, &code).await {
        Ok(DevicePoll::Pending) => return Ok(flow.into()),
        Ok(DevicePoll::SlowDown) => {
            db.slow_device_flow(&flow, SLOW_DOWN_SECONDS).await?;
            return Ok(flow.into());
        }
        Ok(DevicePoll::Granted(grant)) => {
            connect(app, caller, (ForgeKind::Github, &github_app.host), &grant).await
        }
        Err(cause) => Err(cause.into()),
    };
    db.end_device_flow(user.id).await?;
    ended.map(|()| DeviceState::Connected)
}
