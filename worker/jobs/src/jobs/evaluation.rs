//! Takes an evaluation up to its estimate, or on from its start.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Method, Request};
use tracegate_domain::{
    Cause, CauseKind, CommitSha, Endpoint, EvaluationId, EvaluationStatus, RepoId, Suite,
};
use tracegate_eval::{History, Lab};
use tracegate_fix::RUN_TESTS;
use tracegate_git::Remote;
use tracegate_llm::ModelOptions;
use tracegate_scores::{Import, MAX_IMPORT_BYTES};
use tracegate_store::{Evaluation, EvaluationPlan, Lease};
use url::Url;

use super::Next;
use crate::evaluation::{Evaluator, Subject};
use crate::{JobError, Worker, blocking};

const DOWNLOAD_TIME: Duration = Duration::from_secs(120);

pub async fn perform(worker: &Worker, lease: &Lease, id: EvaluationId) -> Result<Next, JobError> {
    let (store, mut db) = (&worker.store, worker.store.db());
    let Some(evaluation) = db.evaluation(id).await?.filter(|it| it.status.is_active()) else {
        return Ok(Next::Done);
    };
    let (setup, is_planned) = (&evaluation.setup, evaluation.status == EvaluationStatus::Running);
    if let Some(cause) = db.evaluation_hindrance(id).await?.filter(|_| is_planned) {
        return Err(cause.into());
    }
    if setup.suite == Suite::Claimbench
        && setup.source.is_none()
        && db.disabled_tools().await?.contains(RUN_TESTS)
    {
        let message = format!("ClaimBench runs tests, and an administrator has switched `{RUN_TESTS}` off.");
        return Err(Cause::new(CauseKind::Settings, message).into());
    }
    let (history, tip) = match evaluation.repo_id {
        Some(repo) => history(worker, repo).await.map(|(history, tip)| (Some(history), tip))?,
        None => (None, None),
    };
    let lab = Lab { setup: setup.clone(), host: worker.options.autofix.clone(), history };
    let subject = subject(worker, &evaluation).await?;
    let evaluator = Evaluator { store, lease: Some(lease), evaluation: &evaluation, lab, subject };

    if is_planned {
        if let Some(subject) = &evaluator.subject {
            worker.take_provider(lease, &subject.profile).await?;
        }
        let mut tx = store.begin().await?;
        tx.delay_evaluation(id, None).await?;
        tx.commit_under(lease).await?;
        evaluator.run(|_| ()).await?;
    } else if let Some(source) = &setup.source {
        match download(worker, source).await? {
            Import { suite: Suite::Claimbench, model, rows, notes } => {
                let mut tx = store.begin().await?;
                tx.plan_evaluation(id, EvaluationPlan::imported(model, rows, notes)).await?;
                tx.commit_under(lease).await?;
            }
            Import { suite, rows, notes, .. } => evaluator.plan_rows(suite, rows, notes).await?,
        }
    } else {
        evaluator.plan(tip).await?;
    }
    Ok(Next::Done)
}

/// Only the default branch is mined, since Autofix trusts the manifests of the commits that it finds.
async fn history(worker: &Worker, repo: RepoId) -> Result<(Arc<History>, Option<CommitSha>), JobError> {
    let repository = worker.repository(repo).await?;
    if repository.is_on_forge() {
        worker.confirm_name(&repository, &worker.forge(&repository).await?).await?;
    }
    let fetch = worker.with_git(&repository, |git, remote| {
        let tip = match remote {
            Remote::Http { .. } => git.fetch_with_default(remote, &[])?,
            Remote::Local(_) => git.default_branch()?.map(|name| git.resolve(&name)).transpose()?,
        };
        Ok((git, tip))
    });
    let (git, tip) = fetch.await?;
    Ok((History::new(git, repository.name, repo.to_string(), worker.store.db().disabled_tools().await?), tip))
}

async fn subject(worker: &Worker, evaluation: &Evaluation) -> Result<Option<Subject>, JobError> {
    let Some((_, slot)) = evaluation.key() else { return Ok(None) };
    let gone = || Cause::new(CauseKind::KeyMissing, "The model key that it was set up with is gone.");
    let credential = worker.store.db().credential(&slot).await?.ok_or_else(gone)?;
    let own = credential.profile.clone().ok_or_else(gone)?;
    let other = evaluation
        .setup
        .model
        .clone()
        .map(|name| tracegate_llm::sibling(&own, name, evaluation.setup.prices));
    Ok(Some(Subject {
        client: worker.client().await?,
        profile: other.unwrap_or(own),
        secrets: credential.model_secrets(&worker.vault)?,
        options: ModelOptions { timeout: worker.options.model_timeout, ..ModelOptions::default() },
    }))
}

async fn download(worker: &Worker, source: &Url) -> Result<Import, JobError> {
    let failed = |why: String| {
        let message = format!("Nothing was imported. {why} Download the file yourself, and upload it.");
        JobError::from(Cause::new(CauseKind::Egress, message))
    };
    let mut request = Request::new(Method::GET, source.clone());
    *request.timeout_mut() = Some(DOWNLOAD_TIME);
    let response = worker.client().await?.send(request).await.map_err(|error| failed(error.to_string()))?;
    if !response.status().is_success() {
        return Err(failed(format!(
            "{} answered HTTP {}.",
            Endpoint::of(source),
            response.status().as_u16()
        )));
    }
    let bytes = tracegate_net::read_body(response, MAX_IMPORT_BYTES)
        .await
        .map_err(|error| failed(error.to_string()))?;
    blocking(move || tracegate_scores::import(&bytes).map_err(|error| Cause::new(CauseKind::Usage, error)))
        .await
}
