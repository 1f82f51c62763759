//! Setting evaluations up, starting and stopping them.

pub mod reading;

use axum::body::Bytes;
use serde::Deserialize;
use tracegate_domain::{EvaluationId, EvaluationRow, EvaluationSetup, RepoId, Role, Suite};
use tracegate_scores::Import;
use tracegate_store::{Evaluation, EvaluationKey, EvaluationPlan, Job, NewEvaluation, Slot, User};
use utoipa::ToSchema;

use super::{address, model_settings, one_line};
use crate::App;
use crate::auth::Caller;
use crate::error::{AppError, Found, Result};

const MAX_NAME_CHARACTERS: usize = 200;

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluationRequest {
    pub title: Option<String>,
    /// Your own if you have one, else the shared key if you are an administrator, else none.
    pub key: Option<EvaluationKey>,
    /// For the suite `history`.
    pub repository: Option<RepoId>,
    /// Runs the cases of this evaluation anew. Its suite, repository and choice of cases replace those given.
    pub like: Option<EvaluationId>,
    pub setup: EvaluationSetup,
}

/// The keys that `caller` may choose, each with its model's name.
pub async fn keys(app: &App, caller: &Caller) -> Result<Vec<(EvaluationKey, String)>> {
    let shared = caller.is_admin().then_some((EvaluationKey::Shared, Slot::SharedModel));
    let mut keys = Vec::new();
    for (key, slot) in [(EvaluationKey::Own, Slot::Model(caller.user.id))].into_iter().chain(shared) {
        let profile = app.store.db().credential(&slot).await?.and_then(|credential| credential.profile);
        keys.extend(profile.map(|profile| (key, profile.model)));
    }
    Ok(keys)
}

/// An evaluation may run a model's code in the sandbox, which takes a member, as a fix does.
pub async fn may_evaluate(app: &App, user: &User, repo: Option<RepoId>) -> Result<bool> {
    let mut db = app.store.db();
    let role = match repo {
        Some(repo) => Some(db.role(repo, user).await?.found()?),
        None => db.highest_role(user).await?,
    };
    Ok(role >= Some(Role::Member))
}

async fn require_member(app: &App, user: &User, repo: Option<RepoId>) -> Result<()> {
    let place = if repo.is_some() { "its" } else { "some" };
    let refusal = || AppError::forbidden(format!("An evaluation takes a member of {place} repository."));
    may_evaluate(app, user, repo).await?.then_some(()).ok_or_else(refusal)
}

pub async fn create(app: &App, caller: &Caller, mut request: EvaluationRequest) -> Result<EvaluationId> {
    let mut cases = None;
    if let Some(id) = request.like {
        let (earlier, rows) = reading::load(app, &caller.user, id).await?;
        let EvaluationSetup { suite, modules, groups, bugs, replay, .. } = earlier.setup;
        request.setup =
            EvaluationSetup { suite, modules, groups, bugs, replay, source: None, ..request.setup };
        request.repository = earlier.repo_id;
        let untried = rows
            .into_iter()
            .filter(|row| row.case.is_some())
            .map(|row| EvaluationRow { result: None, ..row });
        cases = Some((untried.collect::<Vec<_>>(), earlier.notes)).filter(|(rows, _)| !rows.is_empty());
    }
    set_up(app, caller, request, cases).await
}

/// Results are stored as they are. Labelled cases are set up to be run. A file that is refused leaves nothing.
pub async fn import(
    app: &App,
    caller: &Caller,
    file: Bytes,
    mut request: EvaluationRequest,
) -> Result<EvaluationId> {
    let read = tokio::task::spawn_blocking(move || tracegate_scores::import(&file))
        .await
        .map_err(AppError::internal)?;
    let Import { suite, model, rows, notes } = read.map_err(AppError::invalid)?;
    request.setup.suite = suite;
    if suite == Suite::PullRequests {
        return set_up(app, caller, request, Some((rows, notes))).await;
    }
    let (title, setup) =
        (title(&request, suite.label())?, EvaluationSetup { suite, ..EvaluationSetup::default() });
    let mut tx = app.store.begin().await?;
    let new =
        NewEvaluation { user: Some(&caller.user), repo: None, paid_with: EvaluationKey::None, title, setup };
    let id = tx.create_evaluation(new).await?;
    tx.plan_evaluation(id, EvaluationPlan::imported(model, rows, notes)).await?;
    tx.commit().await?;
    Ok(id)
}

/// Before a file is read.
pub async fn admit_import(app: &App, caller: &Caller) -> Result<()> {
    require_member(app, &caller.user, None).await
}

fn title(request: &EvaluationRequest, usual: &str) -> Result<String> {
    let typed = request.title.as_deref().filter(|title| !title.trim().is_empty());
    typed.map_or(Ok(usual.to_owned()), |title| one_line("The title", title, MAX_NAME_CHARACTERS))
}

async fn set_up(
    app: &App,
    caller: &Caller,
    request: EvaluationRequest,
    cases: Option<(Vec<EvaluationRow>, Vec<String>)>,
) -> Result<EvaluationId> {
    let (repo, mut setup) = (request.repository, request.setup.clone());
    require_member(app, &caller.user, repo).await?;
    let keys = keys(app, caller).await?;
    let paid_with = request.key.unwrap_or(keys.first().map_or(EvaluationKey::None, |(key, _)| *key));
    let has_model = paid_with != EvaluationKey::None;
    let problem = match setup.suite {
        _ if has_model && keys.iter().all(|(key, _)| *key != paid_with) => Some(
            "That key is not there for you. Add your own under Settings; the shared one takes an administrator.",
        ),
        suite if (suite == Suite::History) != repo.is_some() => {
            Some("Name a repository for its history, and for nothing else.")
        }
        Suite::PullRequests if cases.is_none() && setup.source.is_none() => {
            Some("Import the labelled pull requests from a file or an address.")
        }
        _ => None,
    };
    if let Some(problem) = problem.map(str::to_owned).or(setup.problem(has_model)) {
        return Err(AppError::invalid(problem));
    }
    setup.model =
        setup.model.map(|name| one_line("The model's name", &name, MAX_NAME_CHARACTERS)).transpose()?;
    setup.prices = model_settings::checked(setup.prices)?;
    setup.source = setup.source.map(|source| address::parse("The address", source.as_str())).transpose()?;
    if setup.source.as_ref().is_some_and(|source| source.query().is_some()) {
        return Err(AppError::invalid(
            "Everybody sees the address, so it must have no query. Upload the file.",
        ));
    }

    let mut tx = app.store.begin().await?;
    let name = tx.names_of(&caller.user, &repo).await?.into_values().next();
    if repo.is_some() && name.is_none() {
        return Err(AppError::not_found());
    }
    let title = title(
        &request,
        &name.map_or(setup.suite.label().to_owned(), |name| format!("The history of {name}")),
    )?;
    let evaluation = tx
        .create_evaluation(NewEvaluation { user: Some(&caller.user), repo, paid_with, title, setup })
        .await?;
    if let Some((rows, notes)) = cases {
        tx.save_evaluation_rows(evaluation, rows, notes).await?;
    }
    tx.hasten(&Job::Evaluation { evaluation }).await?;
    tx.commit().await?;
    Ok(evaluation)
}

pub fn is_author(caller: &Caller, evaluation: &Evaluation) -> bool {
    evaluation.user_id == Some(caller.user.id)
}

pub async fn start(app: &App, caller: &Caller, id: EvaluationId, budget_tokens: Option<u64>) -> Result<()> {
    let evaluation = app.store.db().evaluation_for(&caller.user, id).await?.found()?;
    if !is_author(caller, &evaluation) || evaluation.paid_with == EvaluationKey::Shared && !caller.is_admin()
    {
        return Err(AppError::forbidden(
            "Only the person who set it up can spend on it. You can run its cases anew.",
        ));
    }
    require_member(app, &caller.user, evaluation.repo_id).await?;
    let mut tx = app.store.begin().await?;
    tx.start_evaluation(id, budget_tokens).await?;
    tx.hasten(&Job::Evaluation { evaluation: id }).await?;
    Ok(tx.commit().await?)
}

async fn require_say(app: &App, caller: &Caller, id: EvaluationId) -> Result<()> {
    let evaluation = app.store.db().evaluation_for(&caller.user, id).await?.found()?;
    let refusal = || AppError::forbidden("This takes the person who set it up, or an administrator.");
    (is_author(caller, &evaluation) || caller.is_admin()).then_some(()).ok_or_else(refusal)
}

pub async fn stop(app: &App, caller: &Caller, id: EvaluationId) -> Result<()> {
    require_say(app, caller, id).await?;
    let mut tx = app.store.begin().await?;
    tx.stop_evaluation(id, &caller.user.login).await?;
    Ok(tx.commit().await?)
}

pub async fn delete(app: &App, caller: &Caller, id: EvaluationId) -> Result<()> {
    require_say(app, caller, id).await?;
    let mut tx = app.store.begin().await?;
    tx.delete_evaluation(id).await?;
    Ok(tx.commit().await?)
}
