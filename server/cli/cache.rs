//! The command line's cache of indexed commits: an SQLite database apart from the service's.
//!
//! Each rebuild is a new generation in a folder of its own, so a command that still has the old files open
//! never meets the new ones. A lock file names the current generation, and is held only while it is opened.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tracegate_domain::{CauseKind, RepoId};
use tracegate_git::Repository;
use tracegate_jobs::JobError;
use tracegate_store::{Database, NewRepository, Origin, Payer, SNAPSHOT_LIFETIME, Store, now};

use crate::failure;
use crate::platform::create_private_dir;
use crate::settings::Settings;

/// So that a command pays for pruning about once a week, and not whenever one commit has grown old.
const PRUNING_SLACK: Duration = Duration::from_secs(7 * 24 * 60 * 60);

struct Opened {
    store: Store,
    repo: RepoId,
    generation: u32,
}

/// Runs `work` on the cache. If the cache fails it, the cache is rebuilt and `work` runs once more.
///
/// Where none can be kept, as under a read-only home, a temporary one serves this command alone.
pub async fn with<T>(
    settings: &Settings,
    repository: &Repository,
    work: impl AsyncFn(&Store, RepoId) -> Result<T, JobError>,
) -> Result<T> {
    let lasting = async {
        let folder = settings.data_dir()?.join("cache");
        create_private_dir(&folder)?;
        anyhow::Ok((open(&folder, repository, None).await?, folder))
    };
    let temporary;
    let (mut cache, folder) = match lasting.await {
        Ok(opened) => opened,
        Err(error) => {
            let why = failure::describe(&error);
            temporary = tempfile::tempdir()
                .with_context(|| format!("{why} No temporary folder can be made either"))?;
            tracing::warn!("{why} What is parsed now is not kept.");
            (open(temporary.path(), repository, None).await?, temporary.path().to_owned())
        }
    };
    match work(&cache.store, cache.repo).await {
        Err(error) if error.cause().kind == CauseKind::Internal => {
            tracing::info!(%error, "rebuilding the cache")
        }
        outcome => {
            put_away(cache.store).await;
            return Ok(outcome?);
        }
    }
    cache = open(&folder, repository, Some(cache.generation)).await?;
    let outcome = work(&cache.store, cache.repo).await;
    put_away(cache.store).await;
    Ok(outcome?)
}

/// Prunes the cache, which the command's result does not depend on.
async fn put_away(store: Store) {
    let prune = async {
        for repo in store.db().repositories_to_collect(now() - SNAPSHOT_LIFETIME - PRUNING_SLACK).await? {
            store.collect(repo, now() - SNAPSHOT_LIFETIME).await?;
        }
        Ok::<_, tracegate_store::Error>(())
    };
    if let Err(error) = prune.await {
        tracing::info!(%error, "the cache could not be pruned");
    }
    store.close().await;
}

async fn open(folder: &Path, repository: &Repository, damaged: Option<u32>) -> Result<Opened> {
    let unusable = || format!("The cache in {} cannot be used", folder.display());
    open_or_rebuild(folder, repository, damaged).await.with_context(unusable)
}

async fn open_or_rebuild(folder: &Path, repository: &Repository, damaged: Option<u32>) -> Result<Opened> {
    let path = folder.join("current");
    let (lock, current) = tokio::task::spawn_blocking(|| lock_current(path)).await??;
    if damaged != Some(current) {
        match open_generation(folder, current, repository).await {
            Ok(opened) => return Ok(opened),
            Err(error) => tracing::info!(%error, "rebuilding the cache"),
        }
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() && entry.file_name().to_string_lossy().parse::<u32>().is_ok() {
            fs::remove_dir_all(entry.path())?;
        }
    }
    let next = current.wrapping_add(1);
    (&lock).rewind()?;
    (&lock).write_all(&next.to_le_bytes())?;
    open_generation(folder, next, repository).await
}

fn lock_current(path: PathBuf) -> io::Result<(File, u32)> {
    let lock = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    lock.lock()?;
    let mut bytes = Vec::new();
    (&lock).take(4).read_to_end(&mut bytes)?;
    Ok((lock, bytes.try_into().map_or(0, u32::from_le_bytes)))
}

async fn open_generation(folder: &Path, generation: u32, repository: &Repository) -> Result<Opened> {
    let folder = folder.join(generation.to_string());
    create_private_dir(&folder)?;
    let store = Store::connect(&Database::Cache(folder.join("cache.db"))).await?;
    store.migrate().await?;

    let name = repository.location().to_string_lossy().into_owned();
    let origin = Origin::Local { path: name.clone().into() };
    let repo = match store.db().repository_at(&origin).await? {
        Some(known) => known.id,
        None => {
            store
                .db()
                .create_repository(NewRepository { name, origin, token_owner_id: None, payer: Payer::Nobody })
                .await?
        }
    };
    Ok(Opened { store, repo, generation })
}
