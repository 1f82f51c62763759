use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, bail};
use tracegate_domain::counted;
use tracegate_store::{Backup, BackupSummary, Store, starts_as_backup};

use crate::failure::{self, UsageError};
use crate::platform::{StopSignals, draft_of, sync_folder_of};
use crate::settings::Settings;
use crate::{database, master_key, terminal};

const STANDARD_STREAM: &str = "-";

pub async fn write(settings: &Settings, path: &Path) -> Result<()> {
    let is_piped = path == STANDARD_STREAM;
    if is_piped && io::stdout().is_terminal() {
        bail!(UsageError("A backup is not for a terminal. Name a file, or redirect the output.".to_owned()));
    }
    if !is_piped && !may_replace(path) {
        bail!(UsageError(format!("{} is there already and is no backup, so it stays.", path.display())));
    }
    let store = database::existing(settings).await?;
    let written =
        if is_piped { Ok(store.back_up(io::stdout()).await?) } else { write_file(&store, path).await };
    let summary = written.with_context(|| format!("No backup was written to {}", path.display()))?;
    let rows = counted(summary.rows, "row");
    terminal::note(format!("Backed up {rows} of {}. The master key is not among them.", summary.database));
    Ok(())
}

fn may_replace(path: &Path) -> bool {
    let Ok(metadata) = path.symlink_metadata() else { return true };
    metadata.is_file() && (metadata.len() == 0 || File::open(path).is_ok_and(starts_as_backup))
}

/// An earlier backup of that name stays until the new one is whole and on disk.
async fn write_file(store: &Store, path: &Path) -> Result<BackupSummary> {
    let (mut signals, draft) = (StopSignals::listen()?, draft_of(path)?);
    let summary = tokio::select! {
        summary = store.back_up(draft.as_file()) => summary?,
        () = signals.next() => bail!("it was interrupted"),
    };
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    sync_folder_of(path)?;
    Ok(summary)
}

pub fn check(path: &Path) -> Result<()> {
    open(path)?;
    terminal::print("The backup is whole, and this version can restore it.")
}

pub async fn restore(settings: &Settings, path: &Path) -> Result<()> {
    let backup = open(path)?;
    let store = database::made_if_absent(settings).await?;
    let summary = store.restore(backup).await.context("Nothing was restored")?;
    store
        .migrate()
        .await
        .context("The backup is restored, but its schema is old. Run `tracegate migrate`")?;
    let rows = counted(summary.rows, "row");
    terminal::print(format!(
        "Restored {rows} from {} into {}.",
        terminal::inert(&summary.database),
        store.product()
    ))?;
    if store.db().has_master_key().await?
        && let Err(error) = master_key::checked(settings, &store).await
    {
        let why = failure::describe(&error);
        terminal::note(format!(
            "The service will start only with the key that the backup was made under. {why}"
        ));
    }
    store.close().await;
    Ok(())
}

fn open(path: &Path) -> Result<Backup<File>> {
    let opened = || -> Result<_> {
        let mut file = if path == STANDARD_STREAM { tempfile::tempfile()? } else { File::open(path)? };
        // It is read twice, which a pipe does not allow.
        if path == STANDARD_STREAM {
            io::copy(&mut io::stdin(), &mut file)?;
        }
        Ok(Backup::check(file)?)
    };
    opened().with_context(|| format!("{} cannot be restored", path.display()))
}
