//! The sessions that are yet to be sent. An entry names a transcript and holds none of it.
//!
//! Each event writes a file of its own, so a session that grows while it is being sent is sent again.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, process};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tracegate_conduct::Error;
use tracegate_domain::{Timestamp, counted};

use crate::commands::verify::inputs::Transcript;
use crate::failure;
use crate::laptop::bundle::{self, Bundle};
use crate::laptop::checkout::{Checkout, Target};
use crate::laptop::server::{Refused, Server};
use crate::laptop::state::{OptIns, read_json, state_folder, write_json};
use crate::platform::private_dirs;
use crate::settings::{DAY_SECONDS, Settings};
use crate::terminal::{self, inert};

const FOLDER: &str = "spool";
/// Claude Code deletes a transcript after as long.
const MAX_AGE: Duration = Duration::from_secs(30 * DAY_SECONDS);
const MAX_SESSIONS: usize = 500;
/// A harness may write its last records after it has called the hook.
const SETTLING: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct Entry {
    transcript: PathBuf,
    clone: PathBuf,
    /// The folder of the clone in which the harness ran.
    project: PathBuf,
    branch: Option<String>,
    queued_at: Timestamp,
    problem: Option<String>,
    /// The same bytes would fail again. It stays to be shown.
    pub given_up: bool,
}

impl Entry {
    pub fn new(transcript: PathBuf, clone: PathBuf, project: PathBuf, branch: Option<String>) -> Self {
        Self {
            transcript,
            clone,
            project,
            branch,
            queued_at: tracegate_store::now(),
            problem: None,
            given_up: false,
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.given_up { "Not sent" } else { "Waiting" };
        write!(formatter, "{state}: {}", self.transcript.display())?;
        self.problem.iter().try_for_each(|problem| write!(formatter, " — {problem}"))
    }
}

pub fn add(entry: &Entry) -> Result<()> {
    write_json(&state_folder(FOLDER)?.join(format!("{}-{}.json", entry.queued_at.0, process::id())), entry)
}

fn held_back_mark(transcript: &Path) -> Result<PathBuf> {
    Ok(state_folder("held-back")?.join(tracegate_store::digest(transcript.as_os_str().as_encoded_bytes())))
}

/// For a session that went on in a project which is not opted in, and now holds that project's text too.
pub fn hold_back(transcript: &Path) -> Result<()> {
    write_json(&held_back_mark(transcript)?, &())
}

/// Each session's newest entry, the newest first. The others are deleted, as are those of clones that were opted out.
pub fn tidy(opt_ins: &OptIns) -> Result<Vec<(PathBuf, Entry)>> {
    let files = fs::read_dir(state_folder(FOLDER)?).into_iter().flatten().flatten().map(|file| file.path());
    let files: BTreeSet<_> = files.filter(|path| path.extension().is_some_and(|it| it == "json")).collect();
    let (mut kept, mut seen, now) = (Vec::new(), BTreeSet::new(), tracegate_store::now());
    for path in files.into_iter().rev() {
        let is_wanted = |entry: &Entry| {
            let is_in_limits = now.since(entry.queued_at) < MAX_AGE && kept.len() < MAX_SESSIONS;
            is_in_limits && opt_ins.0.contains_key(&entry.clone) && seen.insert(entry.transcript.clone())
        };
        match read_json(&path).ok().flatten().filter(is_wanted) {
            Some(entry) => kept.push((path, entry)),
            // Another process may have been first.
            None => drop(fs::remove_file(path)),
        }
    }
    Ok(kept)
}

pub async fn send(settings: &Settings, detached: bool) -> Result<()> {
    let Some(_turn) = turn(detached).await? else { return Ok(()) };
    let (opt_ins, mut down, mut closed, mut left) = (OptIns::load()?, Vec::new(), Vec::new(), 0);
    for (path, mut entry) in tidy(&opt_ins)?.into_iter().filter(|(_, entry)| !entry.given_up) {
        // Opting out deletes an entry, also while those before it are being sent.
        let Some(target) = opt_ins.0.get(&entry.clone).filter(|_| path.exists()) else { continue };
        if down.contains(&&target.server) || closed.contains(&target) {
            left += 1;
            continue;
        }
        let error = match reach(settings, target).await {
            Err(error) => {
                down.push(&target.server);
                error
            }
            Ok(server) => match deliver(&server, target, &mut entry).await {
                Err(error) => error,
                Ok(()) => {
                    fs::remove_file(path).ok();
                    continue;
                }
            },
        };
        closed.extend(
            matches!(error.downcast_ref(), Some(Refused { status: 403 | 404, .. })).then_some(target),
        );
        (entry.problem, left) = (Some(failure::describe(&error)), left + 1);
        write_json(&path, &entry)?;
        terminal::note(inert(&entry.to_string()));
    }
    ensure!(left == 0, "{} could not be sent.", counted(left, "session"));
    Ok(())
}

/// One sender works at a time. Of the detached ones, one waits behind it, and will see all that the others came for.
async fn turn(detached: bool) -> Result<Option<File>> {
    let folder = state_folder(FOLDER)?;
    let open = |name| {
        let file = private_dirs(&folder).and_then(|()| File::create(folder.join(name)));
        file.with_context(|| format!("{} cannot be written", folder.display()))
    };
    let (next, sending) = (open("next.lock")?, open("sending.lock")?);
    if detached {
        match next.try_lock() {
            Err(fs::TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
    }
    sending.lock()?;
    drop(next);
    if detached {
        tokio::time::sleep(SETTLING).await;
    }
    Ok(Some(sending))
}

/// Packing is wasted on a server that does not answer.
async fn reach(settings: &Settings, target: &Target) -> Result<Server> {
    let server = Server::remembered(settings, &target.server)?;
    server.user().await?;
    Ok(server)
}

async fn deliver(server: &Server, target: &Target, entry: &mut Entry) -> Result<()> {
    // Codex compresses a file that has been idle for a week.
    let compressed = entry.transcript.with_added_extension("zst");
    let path =
        if !entry.transcript.exists() && compressed.exists() { &compressed } else { &entry.transcript };
    entry.given_up = !path.exists();
    let transcript = Transcript::at(path)?;

    // A session can be resumed in another project, and holds all that happened in the first.
    let began_here = |root: &Path| root == entry.project || Checkout::holds(&entry.clone, root);
    entry.given_up = held_back_mark(&entry.transcript)?.exists()
        || bundle::project(&transcript).is_some_and(|root| !began_here(root.as_ref()));
    ensure!(
        !entry.given_up,
        "It began, or went on, outside the clone that is opted in. `tracegate push` sends it anyway."
    );

    let bundle = match Bundle::pack(&transcript) {
        // A harness that is opened and closed again leaves such a file.
        Err(error) if matches!(error.downcast_ref(), Some(Error::Empty | Error::NoMessages)) => return Ok(()),
        packed => packed.inspect_err(|error| {
            entry.given_up =
                matches!(error.downcast_ref(), Some(Error::NotATranscript(_) | Error::Unsupported(_)));
        })?,
    };
    let sent = bundle.send(server, target, entry.branch.as_deref()).await.inspect_err(|error| {
        entry.given_up = matches!(error.downcast_ref(), Some(Refused { status: 409 | 413 | 422, .. }));
    })?;
    terminal::print(inert(&sent.url))
}
