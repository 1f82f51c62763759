//! The fetch step and its cache.
//!
//! An entry is named by all that the step saw. It is written under another name and renamed when whole, and never
//! changed after that. Its lock is held shared by each proof that uses it, so none is evicted from under one.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use tracegate_domain::{CommandResult, Ending};
use tracegate_sandbox::{Command, remove_tree};
use walkdir::WalkDir;

use super::execute::{Launch, Places, ended};
use super::files::{is_real, move_tree};
use super::{Observer, Prepared, Validator};
use crate::cache;
use crate::ecosystem::Inputs;
use crate::results::{Format, Reader};
use crate::step::{Setup, Step};
use crate::tree::Tree;

/// Where the manifests are laid out, below `{fetched}`.
pub const TREE: &str = "tree";
/// A step that succeeds leaves this file if it went without something that it may get another time.
const INCOMPLETE: &str = "incomplete";
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const POLL: Duration = Duration::from_millis(100);
/// A shorter secret is looked for only in addresses, or ordinary words in the dependencies would be overwritten.
const DISTINCT_SECRET_BYTES: usize = 12;
const MAX_SCRUBBED_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub struct Fetched {
    pub folder: PathBuf,
    pub printed: String,
    pub result: Option<CommandResult>,
    _lock: Option<File>,
}

impl Validator {
    pub(super) fn fetch(
        &self,
        setup: &Setup,
        manifests: &dyn Tree,
        prepared: &Prepared,
        observer: &mut dyn Observer,
    ) -> io::Result<Fetched> {
        let own = prepared.scratch.join(format!("fetched-{}", prepared.fetched.len()));
        fs::create_dir(&own)?;
        let mut fetched = Fetched { folder: own, ..Fetched::default() };
        let Some(step) = &setup.fetch else { return Ok(fetched) };
        observer.started(&step.command);
        let inputs = setup.ecosystem.inputs(manifests, &setup.root);
        let result = if inputs.is_empty() {
            let detail =
                "The default branch lacks this manifest. Confirm the changed manifests to fetch by it.";
            ended(&step.command, Ending::NotRun, detail)
        } else {
            self.through_cache(setup, step, &inputs, prepared, &mut fetched, observer)?
        };
        observer.ended(&result);
        Ok(Fetched { result: Some(result), ..fetched })
    }

    fn through_cache(
        &self,
        setup: &Setup,
        step: &Step,
        inputs: &Inputs,
        prepared: &Prepared,
        fetched: &mut Fetched,
        observer: &mut dyn Observer,
    ) -> io::Result<CommandResult> {
        fs::create_dir_all(&self.cache)?;
        let entry = self.cache.canonicalize()?.join(self.key(step, inputs));
        let in_use = cache::hold(&entry)?;
        let turn = File::options().create(true).append(true).open(entry.with_extension("turn"))?;
        while let Err(error) = turn.try_lock() {
            match error {
                TryLockError::Error(error) => return Err(error),
                _ if observer.is_cancelled() => {
                    return Ok(ended(&step.command, Ending::Cancelled, "It was cancelled."));
                }
                _ => std::thread::sleep(POLL),
            }
        }
        let mut result =
            ended(&step.command, Ending::Succeeded, "The cache had it all, so nothing was fetched.");
        if !entry.exists() {
            self.evict()?;
            let partial = entry.with_extension(cache::PARTIAL);
            remove_tree(&partial)?;
            result = self.download(step, inputs, &partial.join("files"), prepared, observer)?;
            for (folder, kept) in setup.ecosystem.kept_of_fetch() {
                keep_only(&partial.join("files").join(folder), kept)?;
            }
            if result.ending == Ending::Succeeded && setup.ecosystem.has_fetch_failed(&result.output) {
                (result.ending, result.detail) = (Ending::Failed, "Its output reports a failure.".to_owned());
            }
            if result.ending != Ending::Succeeded || partial.join("files").join(INCOMPLETE).exists() {
                move_tree(&partial.join("files"), &fetched.folder)?;
                remove_tree(&partial)?;
                return Ok(result);
            }
            fs::write(partial.join("output"), &result.output)?;
            fs::rename(partial, &entry)?;
        }
        let printed = fs::read_to_string(entry.join("output"))?;
        *fetched = Fetched { folder: entry.join("files"), printed, result: None, _lock: Some(in_use) };
        Ok(result)
    }

    fn key(&self, step: &Step, inputs: &Inputs) -> String {
        let program = self.sandbox.find(&step.command.argv[0]);
        let installed = program.as_ref().and_then(|it| it.metadata().ok()?.modified().ok());
        let mut hash = Sha256::new();
        hash.update(format!(
            "{:?}",
            (env!("CARGO_PKG_VERSION"), &step.command.argv, &step.command.directory, program, installed)
        ));
        for (path, bytes) in inputs {
            hash.update(format!("{path:?}{}:", bytes.len()));
            hash.update(bytes);
        }
        hex::encode(&hash.finalize()[..16])
    }

    fn download(
        &self,
        step: &Step,
        inputs: &Inputs,
        folder: &Path,
        prepared: &Prepared,
        observer: &mut dyn Observer,
    ) -> io::Result<CommandResult> {
        let tree = folder.join(TREE);
        for (path, bytes) in inputs {
            fs::create_dir_all(tree.join(crate::tree::parent(path)))?;
            fs::write(tree.join(path), bytes)?;
        }
        let home = tempfile::Builder::new().prefix("home-").tempdir_in(&prepared.scratch)?;
        let access = self.mirrors.open(home.path())?;
        let places = Places(vec![("{fetched}", folder.to_owned()), ("{shims}", prepared.shims())]);
        let mut command = Command {
            directory: tree.join(&step.command.directory),
            writable: vec![folder.to_owned(), home.path().to_owned()],
            readable: [access.readable, vec![prepared.shims()]].concat(),
            env: access.env,
            network: true,
            ..Command::default()
        };
        places.apply(&step.env, &step.path_first, &mut command);
        let argv = step.command.argv.iter().map(|word| places.expand(word)).collect();
        let launch = Launch { shown: &step.command, argv, command, secrets: &access.secrets };
        let result = launch.run(&self.sandbox, &mut Reader::new(Format::Reports), observer);
        remove_tree(home.path())?;
        scrub(folder, &access.secrets)?;
        result
    }

    /// Removes the entries that no proof has used for a while.
    fn evict(&self) -> io::Result<()> {
        let locks = fs::read_dir(&self.cache)?.flatten().map(|entry| entry.path());
        for path in locks.filter(|path| path.extension().is_some_and(|it| it == "lock")) {
            if path.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR) {
                cache::evict(&path.with_extension(""))?;
            }
        }
        Ok(())
    }
}

fn keep_only(folder: &Path, kept: &str) -> io::Result<()> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().filter(|_| is_real(folder));
    entries.filter(|entry| entry.file_name() != kept).try_for_each(|entry| remove_tree(&entry.path()))
}

/// Overwrites the credentials that a package manager wrote down, as in a lock file's addresses.
fn scrub(folder: &Path, secrets: &[SecretString]) -> io::Result<()> {
    if secrets.is_empty() {
        return Ok(());
    }
    let pattern = |secret: &SecretString| {
        let secret = secret.expose_secret();
        let pattern = regex::escape(secret);
        if secret.len() < DISTINCT_SECRET_BYTES { format!(r"(://[^/\s@]*:){pattern}(@)") } else { pattern }
    };
    let patterns: Vec<_> = secrets.iter().map(pattern).collect();
    let patterns = regex::bytes::Regex::new(&patterns.join("|"))
        .map_err(|_| io::Error::other("The mirrors' settings hold too many credentials"))?;
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_file() && entry.metadata()?.len() <= MAX_SCRUBBED_BYTES {
            let bytes = fs::read(entry.path())?;
            if patterns.is_match(&bytes) {
                let masked = |found: &regex::bytes::Captures| {
                    if found[0].starts_with(b"://") { "://" } else { "****" }
                };
                fs::remove_file(entry.path())?;
                fs::write(entry.path(), patterns.replace_all(&bytes, masked))?;
            }
        }
    }
    Ok(())
}
