//! The checks that read the service's database.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use tracegate_domain::counted;
use tracegate_store::{JobState, Store, WorkerRow};

use super::Health;
use crate::settings::Settings;

const OVERDUE_AFTER: Duration = Duration::from_secs(60);

/// Leaves the database in `opened`, for the other checks.
pub async fn database(settings: &Settings, opened: &mut Option<Store>) -> Result<Health> {
    if settings.database_url.is_none()
        && let Some(file) = crate::database::sqlite_file(settings)?.filter(|file| !file.exists())
    {
        return Ok(Health::Warning(format!(
            "There is none at {} yet. `tracegate up` makes it.",
            file.display()
        )));
    }
    let store = opened.insert(crate::database::existing(settings).await?);
    Ok(Health::Ok(format!("{} answers.", store.product())))
}

pub async fn schema(store: &Store) -> Result<Health> {
    store.check_schema().await.context("It cannot be used")?;
    Ok(Health::Ok("It is up to date.".to_owned()))
}

pub async fn master_key(settings: &Settings, store: &Store) -> Result<Health> {
    let is_sealed = store.db().has_master_key().await?;
    if !is_sealed && crate::master_key::absent_default_file(settings)?.is_some() {
        let remedy = "`tracegate up` makes one; `server` and `worker` need one from `tracegate admin keygen`";
        return Ok(Health::Warning(format!("There is none yet. {remedy}.")));
    }
    crate::master_key::checked(settings, store).await?;
    if store.db().is_rotation_unfinished().await? {
        let remedy = "Run `tracegate admin rotate-key` again";
        return Ok(Health::Warning(format!("An earlier key still opens some secrets. {remedy}.")));
    }
    Ok(Health::Ok(
        if is_sealed { "It is this database's." } else { "The first start binds the database to it." }
            .to_owned(),
    ))
}

pub async fn administrators(store: &Store) -> Result<Health> {
    let users = store.db().users().await?;
    match users.iter().filter(|user| user.is_admin && !user.disabled).count() {
        0 if users.is_empty() => Ok(Health::Warning(
            "There is none yet. Open the link that the server prints when it starts.".to_owned(),
        )),
        0 => bail!("No user is one. `tracegate admin invite --admin` prints a link for one."),
        count => Ok(Health::Ok(format!(
            "{} among {}.",
            counted(count, "administrator"),
            counted(users.len(), "user")
        ))),
    }
}

pub async fn workers(store: &Store) -> Result<Health> {
    let (alive, silent): (Vec<_>, Vec<_>) =
        store.db().workers().await?.into_iter().partition(WorkerRow::is_alive);
    let other_version = alive.iter().find(|worker| worker.version != env!("CARGO_PKG_VERSION"));
    Ok(match (alive.len(), other_version, silent.first()) {
        (0, ..) => Health::Warning(
            "None runs, so nothing is reviewed. Start `tracegate up` or `tracegate worker`.".to_owned(),
        ),
        (_, Some(worker), _) => Health::Warning(format!(
            "{} runs version {}. Give all the same one.",
            worker.name, worker.version
        )),
        (count, _, Some(worker)) => Health::Warning(format!(
            "{count} alive, and {} went silent within the hour, such as {}. See whether it was killed.",
            silent.len(),
            worker.name
        )),
        (count, ..) => Health::Ok(format!("{count} alive.")),
    })
}

pub async fn jobs(store: &Store) -> Result<Health> {
    let dead = store.db().job_count(JobState::Dead).await?;
    let overdue = store.db().overdue_job_count(OVERDUE_AFTER).await?;
    let troubles = [
        (dead > 0).then(|| format!("{dead} dead: Administration shows their errors.")),
        (overdue > 0).then(|| format!("{overdue} overdue: start a worker, or add one.")),
    ];
    let troubles: Vec<String> = troubles.into_iter().flatten().collect();
    Ok(if troubles.is_empty() {
        Health::Ok("None is dead or overdue.".to_owned())
    } else {
        Health::Warning(troubles.join(" "))
    })
}

pub async fn waiting_runs(store: &Store) -> Result<Health> {
    let waiting = store.db().waiting_runs().await?;
    let Some(first) = waiting.first() else {
        return Ok(Health::Ok("None waits for a key or a budget.".to_owned()));
    };
    let why = first.cause.as_ref().map_or("", |cause| &cause.message);
    Ok(Health::Warning(format!("{} waiting, such as run {}: {why}", waiting.len(), first.id)))
}

pub async fn repositories(store: &Store) -> Result<Health> {
    let troubled = store.db().repositories_with_problems().await?;
    let Some(first) = troubled.first() else { return Ok(Health::Ok("None reports a problem.".to_owned())) };
    let why = first.problem.as_deref().unwrap_or_default();
    Ok(Health::Warning(format!("{} with a problem, such as {}: {why}", troubled.len(), first.name)))
}
