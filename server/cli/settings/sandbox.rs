//! What commands in the sandbox may use, and what they must never see.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use tracegate_fix::{Host, Mirrors};
use tracegate_sandbox::{Config, Limits};

use super::Settings;
use crate::database;
use crate::platform::create_private_dir;

/// An SQLite database is these files.
const DATABASE_ENDINGS: [&str; 4] = ["", "-wal", "-shm", "-journal"];

impl Settings {
    /// `folder` is in the data directory.
    pub fn autofix(&self, folder: &str) -> Result<Host> {
        let folder = self.data_dir()?.join(folder);
        create_private_dir(&folder)?;
        let text = |word: OsString| word.to_string_lossy().into_owned();
        Ok(Host {
            folder: folder.canonicalize()?,
            sandbox: self.sandbox_config()?,
            mirrors: Mirrors::from_env(std::env::vars_os().map(|(name, value)| (text(name), text(value)))),
            limits: tracegate_fix::Limits { files: self.fix_max_files, lines: self.fix_max_lines },
        })
    }

    pub fn sandbox_config(&self) -> Result<Config> {
        let named = [self.data_dir().ok(), self.master_key_file.clone(), self.file.clone()];
        let mut hidden: Vec<PathBuf> = named.into_iter().flatten().chain(self.value_files.clone()).collect();
        if self.database_url.is_some()
            && let Some(file) = database::sqlite_file(self)?
        {
            hidden.extend(
                DATABASE_ENDINGS
                    .map(|ending| OsString::from_iter([file.as_os_str(), ending.as_ref()]).into()),
            );
        }
        let limits = Limits {
            time: self.sandbox_timeout_seconds,
            memory_bytes: self.sandbox_memory_mb << 20,
            processes: self.sandbox_processes,
            disk_bytes: self.sandbox_disk_mb << 20,
            output_bytes: self.sandbox_output_mb << 20,
        };
        Ok(Config { toolchains: self.sandbox_toolchains.clone().unwrap_or_default(), hidden, limits })
    }
}
