//! The tasks of `admin` that look after the data.

mod backup;
mod rotation;

use std::path::PathBuf;

use anyhow::Result;
use tracegate_store::By;

use crate::failure::UsageError;
use crate::settings::Settings;
use crate::{database, terminal};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Writes the whole database to one file, also while the service runs
    Backup {
        /// `-` is standard output
        file: PathBuf,
    },
    /// Fills an empty database, of any kind, from a backup
    Restore {
        /// `-` is standard input
        file: PathBuf,
        /// Only says whether this version could restore the file
        #[arg(long)]
        check: bool,
    },
    /// Switches to a master key that was added after the present one, while the service runs
    RotateKey {
        /// Also replaces the key that signs the gate's attestations
        #[arg(long)]
        new_signing_key: bool,
    },
    /// Deletes a user with their keys, tokens and transcripts
    DeleteUser { login: String },
}

impl Task {
    pub async fn run(self, settings: &Settings) -> Result<()> {
        match self {
            Self::Backup { file } => backup::write(settings, &file).await,
            Self::Restore { file, check: true } => backup::check(&file),
            Self::Restore { file, check: false } => backup::restore(settings, &file).await,
            Self::RotateKey { new_signing_key } => rotation::run(settings, new_signing_key).await,
            Self::DeleteUser { login } => delete_user(settings, &login).await,
        }
    }
}

async fn delete_user(settings: &Settings, login: &str) -> Result<()> {
    let store = database::ready(settings).await?;
    let mut tx = store.begin().await?;
    let unknown = || UsageError(format!("There is no user `{login}`. `tracegate admin users` lists them."));
    let user = tx.user_by_login(login).await?.ok_or_else(unknown)?;
    tx.delete_user(&By::operator(), &user).await?;
    tx.commit().await?;
    terminal::print(format!("Deleted {}.", terminal::inert(&user.login)))
}
