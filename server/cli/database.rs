//! The service's database.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tracegate_store::{Database, Store};

use crate::platform::create_private_dir;
use crate::settings::Settings;

const DEFAULT_FILE: &str = "tracegate.db";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Makes an SQLite database that is absent. Also returns how many schema statements it applied.
pub async fn migrated(settings: &Settings) -> Result<(Store, usize)> {
    if let Some(folder) = sqlite_file(settings)?.as_deref().and_then(|file| file.parent()) {
        create_private_dir(folder)?;
    }
    let store = connect(settings).await?;
    let applied = store.migrate().await.context("The database cannot be migrated")?;
    Ok((store, applied))
}

/// A database that exists and has this version's schema.
pub async fn ready(settings: &Settings) -> Result<Store> {
    let store = existing(settings).await?;
    store.check_schema().await.context("The database cannot be used")?;
    Ok(store)
}

pub async fn existing(settings: &Settings) -> Result<Store> {
    if let Some(file) = sqlite_file(settings)?.filter(|file| !file.exists()) {
        bail!("There is no database at {}. `tracegate up` or `tracegate migrate` makes it.", file.display());
    }
    connect(settings).await
}

/// `None` for a database server.
pub fn sqlite_file(settings: &Settings) -> Result<Option<PathBuf>> {
    Ok(database(settings)?.sqlite_file())
}

fn database(settings: &Settings) -> Result<Database> {
    Ok(match &settings.database_url {
        Some(url) => Database::Url(url.clone()),
        None => Database::SqliteFile(settings.data_dir()?.join(DEFAULT_FILE)),
    })
}

async fn connect(settings: &Settings) -> Result<Store> {
    let database = database(settings)?;
    let failed = match database.sqlite_file() {
        Some(file) => format!("The database at {} cannot be opened", file.display()),
        None => "The database that TRACEGATE_DATABASE_URL names cannot be opened".to_owned(),
    };
    match tokio::time::timeout(CONNECT_TIMEOUT, Store::connect(&database)).await {
        Ok(connected) => connected.context(failed),
        Err(_) => bail!("{failed}: no answer came within {} seconds.", CONNECT_TIMEOUT.as_secs()),
    }
}
