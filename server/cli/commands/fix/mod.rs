//! Autofix's proof, for any patch to a local repository.

mod readable;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Serialize;
use tracegate_domain::{CommitSha, Inspection, MAX_PATCH_BYTES, Proof, ProofKind};
use tracegate_fix::{Checkout, Counts, Examined, Host, Patch, PatchError, Target, examine};
use tracegate_git::Repository;
use tracegate_store::{Store, digest};

use self::readable::Console;
use super::index;
use crate::failure::{self, UsageError};
use crate::platform::StopSignals;
use crate::settings::{Flags, Settings};
use crate::{cache, runtime, terminal};

const CHECK_EXIT_CODES: &str = "\
Exit codes: 0 proven; 1 rejected, failed, unproven or tests_pass; 2 usage error; 3 the check itself failed.";
const SETUP_EXIT_CODES: &str =
    "Exit codes: 0 the tests run, though some may fail; 1 they do not; 2 usage error.";
const BROKEN: u8 = 3;

#[derive(clap::Subcommand)]
pub enum Task {
    /// Puts a patch for HEAD through the static checks and the tests, in the sandbox
    #[command(after_help = CHECK_EXIT_CODES)]
    Check(Check),
    /// Runs HEAD's tests in the sandbox as a fix would, and names what is missing
    #[command(after_help = SETUP_EXIT_CODES)]
    Setup(Common),
}

#[derive(clap::Args)]
pub struct Common {
    /// The repository, or a folder in it
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Prints the result as JSON
    #[arg(long)]
    json: bool,
    /// Shows what the commands print, as they run
    #[arg(long, short)]
    verbose: bool,
}

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    common: Common,
    /// A unified diff, or - for standard input
    #[arg(long, value_name = "FILE")]
    patch: PathBuf,
    /// The commit whose manifests and .tracegate.yaml are trusted; name another if HEAD is a stranger's
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    trust: String,
    /// Fetches dependencies by the patched manifests, and not by the trusted ones
    #[arg(long)]
    fetch_changed_manifests: bool,
}

#[derive(Serialize)]
struct Checked {
    #[serde(flatten)]
    proof: Proof,
    head: Option<CommitSha>,
    /// Of the diff as TraceGate writes it.
    patch_sha256: Option<String>,
    #[serde(flatten)]
    inspection: Inspection,
}

impl Checked {
    fn without_run(proof: ProofKind, reason: impl ToString, head: Option<CommitSha>) -> Self {
        Self {
            proof: Proof::without_run(proof, reason),
            head,
            patch_sha256: None,
            inspection: Inspection::default(),
        }
    }
}

pub fn run(flags: &Flags, task: &Task) -> Result<ExitCode> {
    let settings = || anyhow::Ok(Settings::load(flags)?);
    match task {
        Task::Setup(arguments) => {
            settings().and_then(|settings| runtime::block_on(&settings, setup(&settings, arguments)))
        }
        Task::Check(arguments) => {
            match settings().and_then(|settings| runtime::block_on(&settings, check(&settings, arguments))) {
                Ok(checked) => {
                    if arguments.common.json {
                        terminal::print_json(&checked)
                    } else {
                        terminal::print(readable::checked(&checked))
                    }?;
                    Ok(if checked.proof.proof == ProofKind::Proven {
                        ExitCode::SUCCESS
                    } else {
                        ExitCode::FAILURE
                    })
                }
                Err(error) => {
                    failure::print(&error);
                    if arguments.common.json {
                        terminal::print_json(&Checked::without_run(
                            ProofKind::Unproven,
                            failure::describe(&error),
                            None,
                        ))?;
                    }
                    Ok(failure::exit_code(&error, BROKEN.into()))
                }
            }
        }
    }
}

fn head_of(path: &Path) -> Result<Checkout> {
    let repository = Repository::open(path)?;
    Ok(Checkout::of(&repository, repository.resolve("HEAD")?)?)
}

fn read_patch(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    // One byte past the limit is enough to be refused.
    source.take(MAX_PATCH_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

async fn check(settings: &Settings, arguments: &Check) -> Result<Checked> {
    let unreadable =
        |error| UsageError(format!("The patch {} cannot be read: {error}.", arguments.patch.display()));
    let (head, diff) =
        (Arc::new(head_of(&arguments.common.path)?), read_patch(&arguments.patch).map_err(unreadable)?);
    let (repository, commit, host) = (&head.repository, head.commit, settings.autofix("cache/autofix")?);
    let trusted = repository.resolve(&arguments.trust)?;
    let patch = match Patch::from_diff(&head, &diff, Counts::Checked, host.limits) {
        Ok(patch) => patch,
        Err(PatchError::Git(error)) => bail!(error),
        Err(refusal) => return Ok(Checked::without_run(ProofKind::Rejected, refusal.cause(), Some(commit))),
    };
    let index = async |store: &Store, repo| index::with_progress(store, repo, repository, commit).await;
    let index = Arc::new(cache::with(settings, repository, index).await?.snapshot);
    let Examined { inspection, candidate } =
        examine(&host, &Target { head: head.clone(), index, trusted, finding: None }, &patch)?;
    let fetch_changed = arguments.fetch_changed_manifests;
    let proof = match candidate {
        Ok(candidate) => {
            let prove = move |host: &Host, key: &str, console: &Console| {
                host.prove(key, &candidate, fetch_changed, console)
            };
            sandboxed(host, repository, &arguments.common, prove).await?
        }
        Err(rejection) => *rejection,
    };
    Ok(Checked { proof, head: Some(commit), patch_sha256: Some(patch.sha256()), inspection })
}

async fn setup(settings: &Settings, arguments: &Common) -> Result<ExitCode> {
    let head = head_of(&arguments.path)?;
    let repository = head.repository.clone();
    let work = move |host: &Host, key: &str, console: &Console| host.try_setup(key, &head, console);
    let report = sandboxed(settings.autofix("cache/autofix")?, &repository, arguments, work).await?;
    if arguments.json { terminal::print_json(&report) } else { terminal::print(readable::setup(&report)) }?;
    Ok(if report.works { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn dependencies_key(repository: &Repository) -> String {
    format!("{:.16}", digest(repository.location().as_os_str().as_encoded_bytes()))
}

/// A signal cancels the work, which still gets to remove its worktree.
async fn sandboxed<T: Send + 'static>(
    host: Host,
    repository: &Repository,
    arguments: &Common,
    work: impl FnOnce(&Host, &str, &Console) -> Result<T, tracegate_domain::Cause> + Send + 'static,
) -> Result<T> {
    let key = dependencies_key(repository);
    let (console, mut signals) = (Console::new(arguments.verbose), StopSignals::listen()?);
    let cancel = console.cancelled.clone();
    let mut work = tokio::task::spawn_blocking(move || work(&host, &key, &console));
    tokio::select! {
        outcome = &mut work => return Ok(outcome??),
        () = signals.next() => cancel.cancel(),
    }
    Ok(work.await??)
}
