//! What is remembered between commands, in files that only their owner reads.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use tracegate_domain::Endpoint;

use super::checkout::Target;
use crate::platform::private_dirs;

const NO_HOME: &str = "This user has no home directory. Set HOME.";

fn config_file(name: &str) -> Result<PathBuf> {
    Ok(dirs::config_dir().context(NO_HOME)?.join("tracegate").join(name))
}

/// For what the hooks record. It need not exist yet.
pub fn state_folder(name: &str) -> Result<PathBuf> {
    Ok(dirs::state_dir().or_else(dirs::data_local_dir).context(NO_HOME)?.join("tracegate").join(name))
}

pub const LINEAGE: &str = "lineage";

/// `None` for an id that is unfit for a file's name, which no harness gives.
pub fn lineage_file(session_id: &str) -> Result<Option<PathBuf>> {
    let is_plain = session_id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let folder = state_folder(LINEAGE)?;
    Ok((is_plain && (1..=128).contains(&session_id.len()))
        .then(|| folder.join(format!("{session_id}.jsonl"))))
}

/// `None` if there is no such file, or it is blank.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.with_context(|| format!("{} cannot be read", path.display()))?,
    };
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    if json.trim_ascii().is_empty() {
        return Ok(None);
    }
    // The parser's own words may quote a token.
    serde_json::from_slice(json).map(Some).map_err(|error| {
        anyhow!(
            "{} is not valid at line {}, and is left as it is. Mend it first.",
            path.display(),
            error.line()
        )
    })
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_json_with(path, value, None)
}

/// Replaces the file at once, and a link to it stays a link. Without `permissions`, it is its owner's alone.
pub fn write_json_with(path: &Path, value: &impl Serialize, permissions: Option<Permissions>) -> Result<()> {
    let write = |path: &Path| -> Result<()> {
        let folder = path.parent().context("it has no folder")?;
        private_dirs(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", serde_json::to_string_pretty(value)?)?;
        if let Some(permissions) = permissions {
            file.as_file().set_permissions(permissions)?;
        }
        file.persist(path)?;
        Ok(())
    };
    write(path.canonicalize().as_deref().unwrap_or(path))
        .with_context(|| format!("{} cannot be written", path.display()))
}

/// API tokens, by their servers.
pub struct Logins(pub Vec<(Endpoint, SecretString)>);

impl Logins {
    pub fn file() -> Result<PathBuf> {
        config_file("logins.json")
    }

    pub fn load() -> Result<Self> {
        let stored: BTreeMap<String, SecretString> = read_json(&Self::file()?)?.unwrap_or_default();
        stored
            .into_iter()
            .map(|(server, token)| Ok((server.parse()?, token)))
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn take(&mut self, server: &Endpoint) -> Option<SecretString> {
        let at = self.0.iter().position(|(known, _)| known == server)?;
        Some(self.0.remove(at).1)
    }

    pub fn save(&self) -> Result<()> {
        let stored = self.0.iter().map(|(server, token)| (server.to_string(), token.expose_secret()));
        write_json(&Self::file()?, &BTreeMap::from_iter(stored))
    }
}

/// The clones whose sessions the hooks send, by their git directories. No file of a repository can add to it.
pub struct OptIns(pub BTreeMap<PathBuf, Target>);

impl OptIns {
    const FILE: &str = "repositories.json";
    /// In the git directory, so that another clone which takes the same path is not opted in.
    const MARK: &str = "tracegate-opted-in";

    pub fn load() -> Result<Self> {
        let mut clones: BTreeMap<PathBuf, Target> = read_json(&config_file(Self::FILE)?)?.unwrap_or_default();
        clones.retain(|clone, _| clone.join(Self::MARK).exists());
        Ok(Self(clones))
    }

    pub fn add(&mut self, clone: PathBuf, target: Target) -> Result<()> {
        let mark = clone.join(Self::MARK);
        std::fs::write(&mark, "").with_context(|| format!("{} cannot be written", mark.display()))?;
        self.0.insert(clone, target);
        self.save()
    }

    pub fn save(&self) -> Result<()> {
        write_json(&config_file(Self::FILE)?, &self.0)
    }
}
