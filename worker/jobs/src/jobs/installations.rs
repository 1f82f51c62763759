//! Enrols the repositories that a GitHub App is installed on, and notes those that it has lost.

use tracegate_domain::ForgeKind;
use tracegate_store::{AppInstallation, GitHubApp, Hosted, Lease};

use super::{Next, rest_after};
use crate::{JobError, Worker};

/// Multiples of the poll interval.
const WITHOUT_WEBHOOK: u32 = 5;
const AS_SAFETY_NET: u32 = 60;

#[derive(Default)]
struct Listing {
    installations: Vec<AppInstallation>,
    reached: Vec<(Hosted, i64)>,
    /// Installations that could not be read, as behind an organisation's list of allowed addresses.
    unread: Vec<i64>,
    problem: Option<(String, JobError)>,
}

pub async fn perform(worker: &Worker, lease: &Lease, id: i64) -> Result<Next, JobError> {
    let Some(app) = worker.store.db().github_app(id).await? else { return Ok(Next::Done) };
    let interval = worker.options.poll_interval;
    let listed = list(worker, &app).await;
    let mut tx = worker.store.begin().await?;
    let problem = match listed {
        Ok(Listing { installations, reached, unread, problem }) => {
            tx.follow_installations(&app, installations, reached, &unread).await?;
            problem.map(|(account, error)| (format!("The installation on {account}: {error}"), error))
        }
        Err(error) => Some((error.to_string(), error)),
    };
    let wait = match problem {
        None => interval * if app.hook_accepted_at.is_some() { AS_SAFETY_NET } else { WITHOUT_WEBHOOK },
        Some((text, error)) => {
            tx.note_app_problem(id, text).await?;
            rest_after(&error, interval)?
        }
    };
    tx.commit_under(lease).await?;
    Ok(Next::Again(wait))
}

async fn list(worker: &Worker, app: &GitHubApp) -> Result<Listing, JobError> {
    let mut listing = Listing::default();
    for found in worker.as_app(app).await?.installations().await? {
        let before = app.installations.iter().find(|known| known.id == found.id);
        let mut repositories = before.map(|known| known.repositories.clone()).unwrap_or_default();
        if found.is_suspended() {
            worker.installation_tokens.forget(app.id, found.id).await;
        } else if app.accounts.contains(&found.account.id) {
            match repositories_of(worker, app, found.id).await {
                Ok(hosted) => {
                    repositories = hosted.iter().map(|it| it.forge_id).collect();
                    listing.reached.extend(hosted.into_iter().map(|it| (it, found.id)));
                }
                Err(error) => {
                    worker.installation_tokens.forget(app.id, found.id).await;
                    listing.unread.push(found.id);
                    listing.problem.get_or_insert((found.account.login.clone(), error));
                }
            }
        }
        listing.installations.push(AppInstallation {
            id: found.id,
            suspended: found.is_suspended(),
            account: found.account,
            repositories,
        });
    }
    Ok(listing)
}

async fn repositories_of(
    worker: &Worker,
    app: &GitHubApp,
    installation: i64,
) -> Result<Vec<Hosted>, JobError> {
    let token = worker.installation_token(app, installation).await?;
    let api = tracegate_forge::connect(worker.client().await?, ForgeKind::Github, &app.host, Some(token))?;
    let listed = api.installed_repositories().await?.into_iter();
    Ok(listed
        .map(|it| Hosted {
            forge: ForgeKind::Github,
            host: app.host.clone(),
            full_name: it.full_name,
            forge_id: it.id,
        })
        .collect())
}
