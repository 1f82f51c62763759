//! Finds the key that opens the vault, and makes the first one. During a rotation the settings hold two.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use secrecy::{ExposeSecret, SecretString};
use tracegate_store::{MasterKey, MasterKeys, Store, Vault};

use crate::failure::UsageError;
use crate::platform::{create_private_dir, write_new_secret};
use crate::settings::Settings;
use crate::terminal;

const DEFAULT_FILE: &str = "master.key";
const MAX_FILE_BYTES: u64 = 4096;

/// `None` if the key itself is among the settings.
pub fn file(settings: &Settings) -> Result<Option<PathBuf>, UsageError> {
    match (&settings.master_key, &settings.master_key_file) {
        (Some(_), Some(_)) => {
            Err(UsageError("Set only one of TRACEGATE_MASTER_KEY and TRACEGATE_MASTER_KEY_FILE.".to_owned()))
        }
        (Some(_), None) => Ok(None),
        (None, Some(path)) => Ok(Some(path.clone())),
        (None, None) => Ok(Some(settings.data_dir()?.join(DEFAULT_FILE))),
    }
}

/// A file that the settings name is never made: its absence means that a volume or a secret is missing.
pub fn absent_default_file(settings: &Settings) -> Result<Option<PathBuf>, UsageError> {
    Ok(file(settings)?.filter(|path| settings.master_key_file.is_none() && !path.exists()))
}

pub async fn make_if_first(settings: &Settings, store: &Store) -> Result<()> {
    let Some(path) = absent_default_file(settings)? else { return Ok(()) };
    if store.db().has_master_key().await? {
        return Ok(());
    }
    let folder = settings.data_dir()?;
    create_private_dir(&folder)?;
    match write_new_secret(&path, &MasterKey::generate()?.to_hex()) {
        Ok(()) => terminal::note(format!(
            "Made the master key {}. Back it up apart from the database.",
            path.display()
        )),
        // Another process was first, and its key counts.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        Err(error) => {
            return Err(error).context(format!("The master key {} cannot be written", path.display()));
        }
    }
    Ok(())
}

pub async fn open_vault(settings: &Settings, store: &Store) -> Result<Vault> {
    Ok(store.db().open_vault(&checked(settings, store).await?).await?)
}

/// The keys, if one is this database's or the database has none yet. Changes nothing.
pub async fn checked(settings: &Settings, store: &Store) -> Result<MasterKeys> {
    let place = place(settings)?;
    let Some(keys) = given(settings)? else {
        let remedy = if store.db().has_master_key().await? {
            "The database's secrets are sealed with it, so restore that file, or give the key in TRACEGATE_MASTER_KEY"
        } else {
            "`tracegate admin keygen` prints a new one: put it in that file, or in TRACEGATE_MASTER_KEY"
        };
        bail!("The master key is missing: there is no file {place}. {remedy}.");
    };
    store.db().check_master_key(&keys).await.with_context(|| unusable(&place))?;
    Ok(keys)
}

/// Reads the file as it is now. `None` if there is no such file.
pub fn given(settings: &Settings) -> Result<Option<MasterKeys>> {
    let Some(path) = file(settings)? else { return Ok(settings.master_key.clone()) };
    let keys = read(&path)?.map(|text| text.expose_secret().parse()).transpose();
    keys.with_context(|| unusable(path.display()))
}

pub fn place(settings: &Settings) -> Result<String> {
    Ok(file(settings)?.map_or("TRACEGATE_MASTER_KEY".to_owned(), |path| path.display().to_string()))
}

fn unusable(place: impl std::fmt::Display) -> String {
    format!("The master key in {place} cannot be used")
}

fn read(path: &Path) -> Result<Option<SecretString>> {
    match File::open(path).and_then(|file| io::read_to_string(file.take(MAX_FILE_BYTES))) {
        Ok(text) => Ok(Some(text.into())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).context(format!("The master key {} cannot be read", path.display())),
    }
}
