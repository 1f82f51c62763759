//! Starting and stopping reviews.

use serde::Deserialize;
use tracegate_domain::{Cause, CauseKind, Role, RunId, RunStatus, keywords};
use tracegate_store::{Deed, Job, Payer, Pull, Repository, RunRequest, User};
use utoipa::ToSchema;

use super::one_line;
use crate::App;
use crate::auth::{Access, Member};
use crate::error::{AppError, Found, Result};

pub(super) const MAX_REF_CHARACTERS: usize = 255;

keywords! {
    /// Whose model key pays for a review that a person starts. Only maintainers can choose the repository's.
    #[derive(Default)]
    pub enum KeyChoice {
        #[default]
        Own,
        Repository,
    }
}

impl KeyChoice {
    pub(super) fn request(self, access: &Access<Member>) -> Result<RunRequest> {
        let user = access.user().id;
        match self {
            Self::Own => Ok(RunRequest::OwnKey { user }),
            Self::Repository if access.role < Role::Maintainer => {
                Err(AppError::forbidden("Only a maintainer can start a review on the repository's key."))
            }
            Self::Repository if access.repository.payer == Payer::Nobody => Err(AppError::invalid(format!(
                "{} has no key. Choose one in its settings.",
                access.repository.name
            ))),
            Self::Repository => Ok(RunRequest::RepositoryKey { user }),
        }
    }
}

/// Then their review is started on the repository's key, which is theirs, so that it counts for the gate.
pub fn is_sponsor(repository: &Repository, role: Role, user: &User) -> bool {
    role == Role::Maintainer && repository.payer == Payer::Sponsor { user: user.id }
}

/// Whether the repository's key is a choice for `user`, and one that differs from their own.
pub fn offers_repository_key(repository: &Repository, role: Role, user: &User) -> bool {
    role == Role::Maintainer && ![Payer::Nobody, Payer::Sponsor { user: user.id }].contains(&repository.payer)
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewRequest {
    #[serde(default)]
    pub key: KeyChoice,
}

/// Asking twice, as a double click does, gives the same run.
pub async fn start(app: &App, access: &Access<Member>, pull: &Pull, key: KeyChoice) -> Result<RunId> {
    let request = key.request(access)?;
    let mut tx = app.store.begin().await?;
    let pull = tx.lock_pull(pull.id).await?.found()?;
    let run = tx.request_run(&pull, request).await?;
    tx.commit().await?;
    Ok(run)
}

/// Returns whether a review was under way.
pub async fn cancel(app: &App, access: &Access<Member>, pull: &Pull) -> Result<bool> {
    let cause = Cause::new(CauseKind::Cancelled, format!("{} cancelled it.", access.user().login));
    let mut tx = app.store.begin().await?;
    let stopped = tx.stop_runs(pull.id, RunStatus::Cancelled, cause).await?;
    tx.commit().await?;
    Ok(stopped)
}

/// Lets an outsider's pull request have automatic reviews, from its current head on.
pub async fn allow(app: &App, access: &Access<Member>, pull: &Pull) -> Result<()> {
    pull.request.is_some().found()?;
    let mut tx = app.store.begin().await?;
    tx.allow_pull(pull.id).await?;
    let pull = tx.lock_pull(pull.id).await?.found()?;
    tx.consider_review(&access.repository, &pull).await?;
    access.commit(tx, Deed::OutsiderAllowed, &format!("#{}", pull.slug)).await
}

/// Takes a comparison off the open list. Reviewing it again brings it back.
pub async fn close(app: &App, _: &Access<Member>, pull: &Pull) -> Result<()> {
    let mut tx = app.store.begin().await?;
    if !tx.close_comparison(pull.id).await? {
        return Err(AppError::invalid(
            "Only a comparison can be closed here. Close a pull request on its forge.",
        ));
    }
    Ok(tx.commit().await?)
}

pub async fn refresh(app: &App, access: &Access<Member>, pull: &Pull) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.hasten(&Job::Sync { repo: access.repository.id }).await?;
    tx.hasten(&Job::RefreshChecks { pull: pull.id }).await?;
    if pull.request.is_some() && pull.latest_run_id.is_some() {
        tx.hasten(&Job::CheckBase { pull: pull.id }).await?;
    }
    Ok(tx.commit().await?)
}

#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    /// A branch, tag or commit.
    pub base: String,
    pub head: String,
    #[serde(default)]
    pub key: KeyChoice,
}

pub async fn compare(app: &App, access: &Access<Member>, comparison: &Comparison) -> Result<RunId> {
    let base = one_line("The base", &comparison.base, MAX_REF_CHARACTERS)?;
    let head = one_line("The head", &comparison.head, MAX_REF_CHARACTERS)?;
    if base == head {
        return Err(AppError::invalid("The base and the head are the same, so there is nothing to review."));
    }
    comparison.key.request(access)?;
    let mut tx = app.store.begin().await?;
    let pull = tx.lock_comparison(access.repository.id, &base, &head).await?;
    tx.commit().await?;
    start(app, access, &pull, comparison.key).await
}
