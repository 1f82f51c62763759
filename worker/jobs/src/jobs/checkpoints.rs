//! Picks up the transcripts that a repository carries in Entire's checkpoints.
//!
//! A checkpoint holds its session from the start, so of several the longest is the session. The repository's
//! writers can change them, so one that does not extend what is stored becomes a session of its own.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use tracegate_domain::{BlobId, FileMode, RepoId, SessionFile};
use tracegate_git::{CHECKPOINT_REFS, GitError, Remote, Repository};
use tracegate_store::{Lease, SessionUpload, digest};

use super::Next;
use crate::{JobError, Worker, blocking};

const TRANSCRIPT: &str = "full.jsonl";
/// Only the newest are looked at each time, so that enrolling a long history does not flood the workers.
const MAX_SESSIONS: usize = 200;
/// A transcript is held in memory.
const MAX_BYTES: u64 = 256 << 20;
/// Takes the place of what is past the limit. It reads as damage, so no rule counts as kept.
const CUT_OFF: &[u8] = b"{";
const MAX_METADATA_BYTES: u64 = 1 << 20;

#[derive(Deserialize)]
struct Metadata {
    session_id: String,
    #[serde(default)]
    created_at: String,
    branch: Option<String>,
}

struct Checkpoint {
    metadata: Metadata,
    /// Cut at line breaks, which are left out.
    parts: Vec<BlobId>,
    /// Of all its parts, even if those past the limit are not listed.
    size: u64,
}

pub async fn perform(worker: &Worker, lease: &Lease, repo: RepoId) -> Result<Next, JobError> {
    pick_up_all(worker, lease, &worker.repository(repo).await?).await.map_err(|error| match error {
        // Only then does the job stay, as dead, and the gate goes by that.
        JobError::Permanent(cause) => JobError::Transient(cause),
        other => other,
    })?;
    let mut tx = worker.store.begin().await?;
    tx.republish_all(repo).await?;
    tx.commit_under(lease).await?;
    Ok(Next::Done)
}

async fn pick_up_all(
    worker: &Worker,
    lease: &Lease,
    repository: &tracegate_store::Repository,
) -> Result<(), JobError> {
    if repository.is_on_forge() {
        worker.confirm_name(repository, &worker.forge(repository).await?).await?;
    }
    let (source, checkpoints) = worker.with_git(repository, newest).await?;
    for checkpoint in checkpoints.into_iter().rev() {
        pick_up(worker, lease, repository.id, &source, checkpoint).await?;
    }
    Ok(())
}

fn newest(source: Repository, remote: &Remote) -> Result<(Repository, Vec<Checkpoint>), GitError> {
    let tips = remote.refs()?.checkpoints;
    if matches!(remote, Remote::Http { .. }) {
        source.fetch(remote, &CHECKPOINT_REFS.map(String::from))?;
    }
    let mut sessions: BTreeMap<String, Checkpoint> = BTreeMap::new();
    for name in tips.keys() {
        let files =
            source.tree(source.resolve(name)?)?.into_iter().filter(|file| file.mode == FileMode::Regular);
        let files: HashMap<_, _> = files.map(|file| (file.path, file.blob)).collect();
        for folder in files.keys().filter_map(|path| path.strip_suffix(TRANSCRIPT)) {
            if let Some(found) = checkpoint(&source, &files, folder)?
                && sessions.get(&found.metadata.session_id).is_none_or(|known| known.size < found.size)
            {
                sessions.insert(found.metadata.session_id.clone(), found);
            }
        }
    }
    let mut sessions = Vec::from_iter(sessions.into_values());
    sessions.sort_by(|a, b| b.metadata.created_at.cmp(&a.metadata.created_at));
    sessions.truncate(MAX_SESSIONS);
    Ok((source, sessions))
}

fn checkpoint(
    source: &Repository,
    files: &HashMap<String, BlobId>,
    folder: &str,
) -> Result<Option<Checkpoint>, GitError> {
    let file = |name: &str| files.get(&format!("{folder}{name}")).copied();
    let metadata = match file("metadata.json") {
        Some(blob) if source.blob_size(blob)? <= MAX_METADATA_BYTES => {
            serde_json::from_slice(&source.blob(blob)?).ok()
        }
        _ => None,
    };
    let further = (1..).map_while(|number| file(&format!("{TRANSCRIPT}.{number:03}")));
    let (mut parts, mut end) = (Vec::new(), 0);
    for part in file(TRANSCRIPT).into_iter().chain(further) {
        end += source.blob_size(part)? + 1;
        parts.extend((end - 1 <= MAX_BYTES).then_some(part));
    }
    let found = metadata.map(|metadata| Checkpoint { metadata, parts, size: end - 1 });
    if found.is_none() {
        tracing::warn!(?folder, "a checkpoint names no session, and is left out");
    }
    Ok(found)
}

async fn pick_up(
    worker: &Worker,
    lease: &Lease,
    repo: RepoId,
    source: &Repository,
    Checkpoint { metadata, parts, size }: Checkpoint,
) -> Result<(), JobError> {
    let (mut db, vault) = (worker.store.db(), &worker.vault);
    let identity = digest(format!("checkpoint {}", metadata.session_id));
    let is_cut = size > MAX_BYTES;
    let rewritten = digest(format!("checkpoint {} {parts:?} {is_cut}", metadata.session_id));
    let seen = db.agent_session_known_as(repo, &identity).await?;
    let stored = seen.as_ref().map(|seen| seen.files(vault)).transpose()?.and_then(|mut files| files.pop());
    if stored.as_ref().is_some_and(|stored| stored.size >= size)
        || db.agent_session_known_as(repo, &rewritten).await?.is_some()
    {
        return Ok(());
    }

    let (mut writer, source) = (worker.store.write_text(vault, repo, None).await?, source.clone());
    let text = writer.id();
    let saved = async {
        let (harness, size, sha256, extends) = blocking(move || {
            let mut parts = parts.iter().map(|part| source.blob(*part)).collect::<Result<Vec<_>, _>>()?;
            parts.extend(is_cut.then(|| CUT_OFF.to_vec()));
            let bytes = parts.join(&b'\n');
            drop(parts);
            let extends = !is_cut
                && stored.is_none_or(|stored| digest(&bytes[..stored.size as usize]) == stored.sha256);
            writer.append(&bytes)?;
            writer.finish()?;
            let (size, sha256) = (bytes.len() as u64, digest(&bytes));
            let folder = BTreeMap::from([(TRANSCRIPT.to_owned(), bytes)]);
            // What is no transcript is stored all the same, and its verification then says so.
            let reading = tracegate_conduct::read(&folder, TRANSCRIPT, &mut |_| ());
            let harness =
                reading.map_or_else(|_| "Unknown".to_owned(), |reading| reading.harness.to_string());
            Ok::<_, JobError>((harness, size, sha256, extends))
        })
        .await?;
        let (identity, seen) = if extends { (identity, seen) } else { (rewritten, None) };
        let files = vec![SessionFile { path: TRANSCRIPT.to_owned(), size, sha256 }];
        let branch = metadata.branch.filter(|branch| (1..=255).contains(&branch.len()));
        let upload = SessionUpload { repo, identity, harness, uploader: None, branch, role: None, files };
        let mut tx = worker.store.begin().await?;
        tx.save_agent_session(vault, &upload, seen.as_ref(), text).await?;
        Ok(tx.commit_under(lease).await?)
    };
    let saved = saved.await;
    db.discard_text(text).await?;
    saved
}
