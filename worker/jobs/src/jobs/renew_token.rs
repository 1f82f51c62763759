//! Renews a token from the device flow. A refresh token works once, so one job alone uses it.

use tracegate_domain::{Cause, CauseKind, UserGrant};
use tracegate_forge::DeviceClient;
use tracegate_store::{ForgeAccount, now};

use super::Next;
use crate::{JobError, Worker};

pub async fn perform(worker: &Worker, id: i64) -> Result<Next, JobError> {
    let account = worker.store.db().forge_account_by_id(id).await?;
    let Some((renew_at, account)) = account.and_then(|it| Some((it.renew_at?, it))) else {
        return Ok(Next::Done);
    };
    if renew_at <= now() {
        // On a task of its own and under no lease: once GitHub has answered, the old tokens are dead.
        let worker = worker.clone();
        tokio::spawn(async move { renew(&worker, &account).await }).await.map_err(JobError::internal)??;
    }
    Ok(Next::Again(renew_at.since(now())))
}

async fn renew(worker: &Worker, account: &ForgeAccount) -> Result<(), JobError> {
    let grant = ask(worker, account).await;
    let mut tx = worker.store.begin().await?;
    match grant {
        Ok(grant) => tx.renew_forge_token(&worker.vault, account, &grant).await?,
        Err(JobError::Permanent(cause)) => tx.stop_renewing(account, cause.message).await?,
        Err(error) => return Err(error),
    }
    Ok(tx.commit().await?)
}

async fn ask(worker: &Worker, account: &ForgeAccount) -> Result<UserGrant, JobError> {
    let app = worker.store.db().github_app_on(&account.host).await?;
    let gone = || Cause::new(CauseKind::Forge, "The GitHub App that gave this token was removed.");
    let (app, refresh_token) = app.zip(account.refresh_token(&worker.vault)?).ok_or_else(gone)?;
    let client = DeviceClient::new(worker.client().await?, &app.host, &app.client_id)?;
    Ok(client.refresh(&app.client_secret(&worker.vault)?, &refresh_token).await?)
}
