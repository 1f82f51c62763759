//! Sets an evaluation up, and runs it in this process.

use std::fs::File;
use std::io::{IsTerminal, stderr};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use tracegate_domain::{CommitSha, EvaluationRow, EvaluationSetup, EvaluationStatus, RepoId};
use tracegate_eval::{History, Lab};
use tracegate_git::Repository;
use tracegate_jobs::evaluation::{Evaluator, Subject};
use tracegate_store::{Evaluation, EvaluationKey, NewEvaluation, NewRepository, Origin, Payer, Store};

use super::{find, folder, open, show};
use crate::commands::fix::dependencies_key;
use crate::failure::UsageError;
use crate::platform::StopSignals;
use crate::settings::Settings;
use crate::terminal;

#[derive(clap::Args)]
#[group(skip)]
pub struct Start {
    /// Stops before its calls would pass so many tokens [default: about twice the estimate]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<u64>,
    /// Prints the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Launch {
    /// Runs it at once, after its estimate
    #[arg(long = "start")]
    at_once: bool,
    /// Labels the results as a script's, and not a real model's
    #[arg(long)]
    scripted: bool,
    #[command(flatten)]
    how: Start,
}

impl Launch {
    pub fn later(json: bool) -> Self {
        Self { at_once: false, scripted: false, how: Start { budget: None, json } }
    }
}

pub enum Cases {
    /// The suite brings them.
    Own,
    Given(Vec<EvaluationRow>, Vec<String>),
    Mined(Repository, CommitSha),
}

impl Cases {
    pub fn of_history(path: &Path, rev: &str) -> Result<Self> {
        let repository = Repository::open(path)?;
        Ok(Self::Mined(repository.clone(), repository.resolve(rev)?))
    }
}

fn name_of(repository: &Repository) -> String {
    repository
        .location()
        .iter()
        .rfind(|name| *name != ".git")
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// Remembers where the repository is, for a later start.
async fn enrolled(store: &Store, repository: &Repository) -> Result<RepoId> {
    let (origin, mut db) = (Origin::Local { path: repository.location().into() }, store.db());
    if let Some(known) = db.repository_at(&origin).await? {
        return Ok(known.id);
    }
    Ok(db
        .create_repository(NewRepository {
            name: name_of(repository),
            origin,
            token_owner_id: None,
            payer: Payer::Nobody,
        })
        .await?)
}

async fn evaluator<'a>(
    settings: &Settings,
    store: &'a Store,
    evaluation: &'a Evaluation,
) -> Result<Evaluator<'a>> {
    let mut history = None;
    if let Some(repo) = evaluation.repo_id
        && let Some(Origin::Local { path }) = store.db().repository(repo).await?.map(|known| known.origin)
    {
        let git = Repository::open(&path)?;
        history = Some(History::new(git.clone(), name_of(&git), dependencies_key(&git), Default::default()));
    }
    let (client, secrets, options) =
        (settings.network()?.unrestricted()?, settings.model_secrets(), settings.model_options());
    let subject = settings.model_profile()?.map(|profile| Subject { client, profile, secrets, options });
    let lab = Lab { setup: evaluation.setup.clone(), host: settings.autofix("cache/autofix")?, history };
    Ok(Evaluator { store, lease: None, evaluation, lab, subject })
}

pub async fn launch(
    settings: &Settings,
    setup: EvaluationSetup,
    cases: Cases,
    launch: Launch,
) -> Result<ExitCode> {
    let (setup, has_model) =
        (EvaluationSetup { scripted: launch.scripted, ..setup }, settings.model_profile()?.is_some());
    if let Some(problem) = setup.problem(has_model) {
        let remedy =
            if has_model { "" } else { " Set TRACEGATE_LLM_BASE_URL and TRACEGATE_LLM_MODEL for one." };
        bail!(UsageError(format!("{problem}{}", if problem.contains("model") { remedy } else { "" })));
    }
    let store = open(settings).await?;
    let (repo, title) = match &cases {
        Cases::Mined(git, _) => {
            (Some(enrolled(&store, git).await?), format!("The history of {}", name_of(git)))
        }
        _ => (None, setup.suite.label().to_owned()),
    };
    let paid_with = if has_model { EvaluationKey::Own } else { EvaluationKey::None };
    let (suite, mut tx) = (setup.suite, store.begin().await?);
    let id = tx.create_evaluation(NewEvaluation { user: None, repo, paid_with, title, setup }).await?;
    tx.commit().await?;

    let plan = async {
        let evaluation = find(&store, id.0).await?;
        let evaluator = evaluator(settings, &store, &evaluation).await?;
        anyhow::Ok(match cases {
            Cases::Own => evaluator.plan(None).await,
            Cases::Given(rows, notes) => evaluator.plan_rows(suite, rows, notes).await,
            Cases::Mined(_, tip) => evaluator.plan(Some(tip)).await,
        }?)
    };
    if let Err(error) = plan.await {
        let mut tx = store.begin().await?;
        tx.delete_evaluation(id).await?;
        tx.commit().await?;
        return Err(error);
    }
    if launch.at_once || launch.how.budget.is_some() {
        return start(settings, &store, id.0, &launch.how).await;
    }
    show(&store, id.0, launch.how.json).await
}

/// Held for as long as a process runs the evaluation.
fn turn(settings: &Settings, evaluation: &Evaluation) -> Result<Option<File>> {
    let lock = File::create(folder(settings)?.join(format!("{}.lock", evaluation.id)))?;
    Ok(lock.try_lock().is_ok().then_some(lock))
}

/// Marks those as stopped whose process was killed.
pub async fn note_the_killed(settings: &Settings, store: &Store) -> Result<()> {
    let evaluations = store.db().evaluations(None, 0, u64::MAX).await?;
    for evaluation in evaluations.iter().filter(|it| it.status == EvaluationStatus::Running) {
        if let Some(_turn) = turn(settings, evaluation)? {
            let mut tx = store.begin().await?;
            tx.stop_evaluation(evaluation.id, "A signal").await?;
            tx.commit().await?;
        }
    }
    Ok(())
}

pub async fn start(settings: &Settings, store: &Store, id: i64, how: &Start) -> Result<ExitCode> {
    let evaluation = find(store, id).await?;
    let busy = || UsageError(format!("Another process is running evaluation {id}."));
    let _turn = turn(settings, &evaluation)?.ok_or_else(busy)?;
    if evaluation.can_start() {
        evaluator(settings, store, &evaluation)
            .await?
            .check_model()
            .map_err(|cause| UsageError(cause.message))?;
    }
    let mut tx = store.begin().await?;
    tx.start_evaluation(evaluation.id, how.budget)
        .await
        .map_err(|refusal| UsageError(refusal.to_string()))?;
    tx.commit().await?;

    let evaluation = find(store, id).await?;
    if let Some((estimate, budget)) = evaluation.estimate.zip(evaluation.budget_tokens) {
        terminal::note(format!(
            "Evaluation {id}. Estimate: {estimate} The budget is {} tokens.",
            tracegate_domain::grouped(budget)
        ));
    }
    let (bar, mut signals) = (ProgressBar::new(evaluation.progress.rows as u64), StopSignals::listen()?);
    bar.set_position((evaluation.progress.rows - evaluation.progress.pending()) as u64);
    let run = evaluator(settings, store, &evaluation).await?.run(|progress| {
        bar.inc(1);
        if !stderr().is_terminal() {
            terminal::note(progress.verdict(EvaluationStatus::Running).text);
        }
    });
    let ended = tokio::select! {
        ended = run => Some(ended),
        () = signals.next() => None,
    };
    bar.finish_and_clear();
    let mut tx = store.begin().await?;
    match ended {
        Some(ended) => tx.end_evaluation(evaluation.id, ended.err().map(|error| error.cause())).await?,
        None => tx.stop_evaluation(evaluation.id, "A signal").await?,
    }
    tx.commit().await?;
    show(store, id, how.json).await
}
