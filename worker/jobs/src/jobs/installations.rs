//! Enrols the repositories that a GitHub App is installed on, and notes those that it has lost.

use tracegate_domain::ForgeKind;
use tracegate_store::{AppInstallation, GitHubApp, Hosted, Lease};

use super::{Next, rest_after};
use crate::{JobError, Worker};

/// Multiples of the poll interval.
const WITHOUT_WEBHOOK: u32 = 5;
const AS_SAFETY_NET: u32 = 60;

pub async fn perform(worker: &Worker, lease: &Lease, id: i64) -> Result<Next, JobError> {
    let Some(app) = worker.store.db().github_app(id).await? else { return Ok(Next::Done) };
    let interval = worker.options.poll_interval;
    let listed = list(worker, &app).await;
    let mut tx = worker.store.begin().await?;
    let wait = match listed {
        Ok((installations, reached)) => {
            tx.follow_installations(&app, installations, reached).await?;
            interval * if app.hook_accepted_at.is_some() { AS_SAFETY_NET } else { WITHOUT_WEBHOOK }
        }
        Err(error) => {
            tx.note_app_problem(id, error.to_string()).await?;
            rest_after(&error, interval)?
        }
    };
    tx.commit_under(lease).await?;
    Ok(Next::Again(wait))
}

async fn list(
    worker: &Worker,
    app: &GitHubApp,
) -> Result<(Vec<AppInstallation>, Vec<(Hosted, i64)>), JobError> {
    let (mut installations, mut reached) = (Vec::new(), Vec::new());
    for found in worker.as_app(app).await?.installations().await? {
        let before = app.installations.iter().find(|known| known.id == found.id);
        let mut repositories = before.map(|known| known.repositories.clone()).unwrap_or_default();
        if found.is_suspended() {
            worker.installation_tokens.forget(app.id, found.id).await;
        } else if app.accounts.contains(&found.account.id) {
            let token = worker.installation_token(app, found.id).await?;
            let api =
                tracegate_forge::connect(worker.client().await?, ForgeKind::Github, &app.host, Some(token))?;
            let listed = api.installed_repositories().await;
            if listed.is_err() {
                worker.installation_tokens.forget(app.id, found.id).await;
            }
            repositories.clear();
            for it in listed? {
                repositories.push(it.id);
                let hosted = Hosted {
                    forge: ForgeKind::Github,
                    host: app.host.clone(),
                    full_name: it.full_name,
                    forge_id: it.id,
                };
                reached.push((hosted, found.id));
            }
        }
        installations.push(AppInstallation {
            id: found.id,
            suspended: found.is_suspended(),
            account: found.account,
            repositories,
        });
    }
    Ok((installations, reached))
}
