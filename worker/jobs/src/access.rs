//! The token that reaches a repository: the GitHub App's, or else that of the person who lent theirs.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use tokio::sync::Mutex;
use tracegate_domain::{Cause, CauseKind};
use tracegate_forge::{AppClient, InstallationToken};
use tracegate_store::{GitHubApp, Hosted, Installed, Repository, now};

use crate::origin::Forge;
use crate::{JobError, Worker};

/// Time for a fetch, or for a review's paced writes.
const LEAST_LIFE: Duration = Duration::from_secs(10 * 60);
const UNTIL_RENEWED: Duration = Duration::from_secs(2);

/// By app and installation. They last an hour, and are never stored.
#[derive(Clone, Default)]
pub struct InstallationTokens(Arc<Mutex<HashMap<(i64, i64), InstallationToken>>>);

impl InstallationTokens {
    pub(crate) async fn forget(&self, app: i64, installation: i64) {
        self.0.lock().await.remove(&(app, installation));
    }
}

fn not_installed() -> JobError {
    let message = "The GitHub App has lost this repository: it was uninstalled or suspended, or the repository was \
        deleted. Install it again, or use a token.";
    Cause::new(CauseKind::Forge, message).into()
}

impl Worker {
    pub(crate) async fn token(
        &self,
        repository: &Repository,
        hosted: &Hosted,
    ) -> Result<Option<SecretString>, JobError> {
        let mut db = self.store.db();
        if let Some(Installed { app, installation }) = repository.installation {
            let (app, installation) =
                db.github_app(app).await?.zip(installation).ok_or_else(not_installed)?;
            return Ok(Some(self.installation_token(&app, installation).await?));
        }
        if let Some(owner) = repository.token_owner_id
            && db.forge_account(owner, &hosted.host).await?.is_some_and(|account| account.is_being_renewed())
        {
            return Err(JobError::Postponed(
                Cause::new(CauseKind::Forge, "The token is being renewed."),
                UNTIL_RENEWED,
            ));
        }
        Ok(db.repository_token(&self.vault, repository, &hosted.host).await?)
    }

    /// The author of what we write there.
    pub(crate) async fn own_login(&self, repository: &Repository, forge: &Forge) -> Result<String, JobError> {
        match repository.installation {
            Some(it) => Ok(self.store.db().github_app(it.app).await?.ok_or_else(not_installed)?.login()),
            None => Ok(forge.api.viewer().await?.login),
        }
    }

    pub(crate) async fn as_app(&self, app: &GitHubApp) -> Result<AppClient, JobError> {
        Ok(AppClient::new(self.client().await?, &app.host, app.github_id, &app.key(&self.vault)?)?)
    }

    pub(crate) async fn installation_token(
        &self,
        app: &GitHubApp,
        installation: i64,
    ) -> Result<SecretString, JobError> {
        // Held while one is made, so that a hundred polls do not make a hundred.
        let mut tokens = self.installation_tokens.0.lock().await;
        tokens.retain(|_, token| token.expires_at > now() + LEAST_LIFE);
        if let Some(known) = tokens.get(&(app.id, installation)) {
            return Ok(known.token.clone());
        }
        let fresh = self.as_app(app).await?.token(installation).await?;
        Ok(tokens.entry((app.id, installation)).or_insert(fresh).token.clone())
    }
}
