//! Finds and reads the files that verification needs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tracegate_attest::{FileDigest, Hashing, Rules};
use tracegate_conduct::Folder;
use tracegate_conduct::policy::{POLICY_FILE, Policy};
use tracegate_conduct::report::Severities;

const CONFIG_FILE: &str = ".anatrace.json";
/// The most that is read of a pipe, or of a file that is held in memory whole.
const MAX_HELD_BYTES: u64 = 256 << 20;

/// A directory on disk. Links to directories are left out, so that a walk ends.
pub struct Directory(PathBuf);

impl Directory {
    pub fn at(path: &Path) -> Result<Self> {
        ensure!(path.is_dir(), "{} is not a folder.", path.display());
        Ok(Self(path.to_owned()))
    }
}

impl Folder for Directory {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let entries = match fs::read_dir(self.0.join(".").join(folder)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Vec::new());
            }
            entries => entries?,
        };
        let mut names = Vec::new();
        for entry in entries {
            let entry = entry?;
            let (kind, name) = (entry.file_type()?, entry.file_name().to_string_lossy().into_owned());
            if kind.is_dir() {
                names.push(name + "/");
            } else if kind.is_file() || entry.path().is_file() {
                names.push(name);
            }
        }
        Ok(names)
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(File::open(self.0.join(path))?))
    }
}

/// A transcript, and the folder in which its delegates' files are looked for.
pub struct Transcript {
    pub folder: Box<dyn Folder>,
    pub name: String,
    pub path: PathBuf,
}

impl Transcript {
    pub fn at(path: &Path) -> Result<Self> {
        let kind = fs::metadata(path).with_context(|| cannot_read("transcript", path))?;
        ensure!(!kind.is_dir(), "{} is a folder. Name the transcript in it.", path.display());
        let name = file_name(path);
        let folder: Box<dyn Folder> = if kind.is_file() {
            Box::new(Directory(path.with_file_name("")))
        } else {
            // A pipe can be read only once, and has no files beside it.
            Box::new(BTreeMap::from([(name.clone(), read(path, "transcript")?)]))
        };
        Ok(Self { folder, name, path: path.to_owned() })
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn cannot_read(what: &str, path: &Path) -> String {
    format!("The {what} {} cannot be read", path.display())
}

pub fn read(path: &Path, what: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let size = File::open(path).and_then(|file| file.take(MAX_HELD_BYTES + 1).read_to_end(&mut bytes));
    if size.with_context(|| cannot_read(what, path))? as u64 > MAX_HELD_BYTES {
        bail!("The {what} {} is larger than {} MiB.", path.display(), MAX_HELD_BYTES >> 20);
    }
    Ok(bytes)
}

pub fn read_if_named(path: Option<&Path>, what: &str) -> Result<Option<Vec<u8>>> {
    path.map(|path| read(path, what)).transpose()
}

/// `None` only if no file is named and the usual one is not there.
pub fn policy(named: Option<&Path>) -> Result<Option<(Policy, Rules)>> {
    let usual = Some(Path::new(POLICY_FILE)).filter(|path| path.symlink_metadata().is_ok());
    named.or(usual).map(policy_at).transpose()
}

pub fn policy_at(path: &Path) -> Result<(Policy, Rules)> {
    let bytes = read(path, "policy")?;
    let rules = Rules::Policy(FileDigest::of(&file_name(path), &bytes));
    Ok((Policy::parse(&path.to_string_lossy(), &bytes)?, rules))
}

pub fn mandate(folder: &Path) -> Result<(Policy, Rules)> {
    let directory = Directory::at(folder)?;
    let files = Hashing::new(&directory);
    let unusable = || format!("The mandate in {} cannot be used", folder.display());
    let mut policy = Policy::from_framework(&files).with_context(unusable)?;
    for claim in &mut policy.claims {
        claim.file = folder.join(&claim.file).to_string_lossy().into_owned();
    }
    Ok((policy, Rules::Mandate(files.digests().with_context(unusable)?)))
}

pub fn severities(named: Option<&str>) -> Result<Severities> {
    let json = |path: &Path| -> Result<Value> {
        let text = String::from_utf8_lossy(&read(path, "configuration")?).into_owned();
        serde_json::from_str(text.trim_start_matches('\u{feff}')).with_context(|| not_valid(path))
    };
    let at = |path: PathBuf| json(&path).map(|config| (config, path));
    let if_there = |path: PathBuf| path.is_file().then(|| at(path));
    // That file is another tool's, which will say so if it is broken.
    let in_package = || {
        let (mut package, path) = if_there("package.json".into())?.ok()?;
        Some(Ok((package.get_mut("anatrace")?.take(), path)))
    };
    let found = named
        .map(|path| at(path.into()))
        .or_else(|| if_there(CONFIG_FILE.into()))
        .or_else(in_package)
        .or_else(|| if_there(dirs::home_dir()?.join(CONFIG_FILE)));
    let Some((config, path)) = found.transpose()? else { return Ok(Severities::default()) };
    Severities::from_config(&config).with_context(|| not_valid(&path))
}

fn not_valid(config: &Path) -> String {
    format!("The configuration in {} is not valid", config.display())
}
