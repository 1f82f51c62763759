//! The service's database.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use secrecy::{ExposeSecret, SecretString};
use tracegate_store::{Database, Store};
use url::Url;

use crate::failure::UsageError;
use crate::platform::create_private_dir;
use crate::settings::Settings;

const DEFAULT_FILE: &str = "tracegate.db";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Makes an SQLite database that is absent. Also returns how many schema statements it applied.
pub async fn migrated(settings: &Settings) -> Result<(Store, usize)> {
    let store = made_if_absent(settings).await?;
    let applied = store.migrate().await.context("The database cannot be migrated")?;
    Ok((store, applied))
}

pub async fn made_if_absent(settings: &Settings) -> Result<Store> {
    if let Some(folder) = sqlite_file(settings)?.as_deref().and_then(|file| file.parent()) {
        create_private_dir(folder)?;
    }
    connect(settings).await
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
    Ok(match (&settings.database_url, &settings.database_password) {
        (url, Some(password)) => Database::Url(with_password(url.as_ref(), password).ok_or_else(|| {
            let needed =
                "a TRACEGATE_DATABASE_URL with a host and no password, such as postgres://USER@HOST/NAME";
            UsageError(format!("TRACEGATE_DATABASE_PASSWORD needs {needed}."))
        })?),
        (Some(url), None) => Database::Url(url.clone()),
        (None, None) => Database::SqliteFile(settings.data_dir()?.join(DEFAULT_FILE)),
    })
}

fn with_password(url: Option<&SecretString>, password: &SecretString) -> Option<SecretString> {
    let mut url = Url::parse(url?.expose_secret()).ok().filter(|url| url.password().is_none())?;
    // `url` encodes all else, but takes a `%` for the start of an escape.
    url.set_password(Some(&password.expose_secret().replace('%', "%25"))).ok()?;
    Some(url.as_str().into())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_encoded_into_a_url_that_has_none() {
        let joined = |url: &str| {
            Some(with_password(Some(&url.into()), &"a@/#%41 é".into())?.expose_secret().to_owned())
        };
        assert_eq!(
            joined("mysql://me@db/name?ssl-mode=required").as_deref(),
            Some("mysql://me:a%40%2F%23%2541%20%C3%A9@db/name?ssl-mode=required")
        );
        assert_eq!([joined("mysql://me:other@db/name"), joined("sqlite:/var/lib/own.db")], [None, None]);
    }
}
