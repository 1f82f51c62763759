//! Takes a transcript in. While that lasts it lies in files that have no name, and so cannot be left behind.

use std::fs::File;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use futures::{Stream, StreamExt};
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};
use tracegate_domain::AgentSessionId;
use tracegate_store::{AgentSession, Error, SessionUpload, TextId};
use utoipa::IntoParams;

use super::archive::{self, MAX_UNPACKED_BYTES};
use super::bundle::Bundle;
use crate::App;
use crate::actions::one_line;
use crate::auth::{Access, Member};
use crate::error::{AppError, Result};

pub const MAX_UPLOAD_BYTES: u64 = 512 << 20;
const MAX_SILENCE: Duration = Duration::from_secs(60);
const MAX_DURATION: Duration = Duration::from_secs(30 * 60);
const UNNAMED: &str = "transcript.jsonl";

// Further uploads wait, which bounds the memory and the disk that they take.
static IN_FLIGHT: Semaphore = Semaphore::const_new(16);
static UNPACKING: Semaphore = Semaphore::const_new(4);

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UploadDetails {
    /// The transcript's file name, or its path in the archive. Optional where it is evident.
    pub name: Option<String>,
    /// The branch that the agent worked on.
    pub branch: Option<String>,
    /// Binds the policy's subject `role:NAME` to the root agent.
    pub role: Option<String>,
}

pub struct Received {
    file: File,
    turn: SemaphorePermit<'static>,
}

pub struct Uploaded {
    pub session: AgentSessionId,
    /// False if it brought nothing that was not stored.
    pub is_news: bool,
}

pub fn too_large() -> AppError {
    let message = format!("An upload may have at most {} MiB. Compress it.", MAX_UPLOAD_BYTES >> 20);
    AppError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
}

/// Refuses at once what says that it is too large.
pub fn check_length(headers: &HeaderMap) -> Result<()> {
    let length = headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    if length > Some(MAX_UPLOAD_BYTES) { Err(too_large()) } else { Ok(()) }
}

pub fn broken_off(error: impl std::fmt::Display) -> AppError {
    AppError::new(StatusCode::REQUEST_TIMEOUT, format!("The upload did not arrive whole: {error}."))
}

fn scratch_file(app: &App) -> Result<File> {
    std::fs::create_dir_all(&app.scratch)
        .and_then(|()| tempfile::tempfile_in(&app.scratch))
        .map_err(AppError::internal)
}

pub async fn receive(app: &App, body: impl Stream<Item = Result<Bytes>>) -> Result<Received> {
    let turn = IN_FLIGHT.acquire().await.map_err(AppError::internal)?;
    let deadline = Instant::now() + MAX_DURATION;
    let (mut file, mut body, mut size) = (tokio::fs::File::from_std(scratch_file(app)?), pin!(body), 0);
    while let Some(piece) =
        timeout_at(deadline.min(Instant::now() + MAX_SILENCE), body.next()).await.map_err(broken_off)?
    {
        let piece = piece?;
        size += piece.len() as u64;
        if size > MAX_UPLOAD_BYTES {
            return Err(too_large());
        }
        file.write_all(&piece).await.map_err(AppError::internal)?;
    }
    file.flush().await.map_err(AppError::internal)?;
    Ok(Received { file: file.into_std().await, turn })
}

/// `file_name` is what the sender's own file is called, if that is known.
pub async fn store(
    app: App,
    access: Access<Member>,
    (Received { file: received, turn }, file_name): (Received, Option<String>),
    details: UploadDetails,
) -> Result<Uploaded> {
    let typed = |what, text: Option<String>, limit| {
        text.filter(|text| !text.trim().is_empty()).map(|text| one_line(what, &text, limit)).transpose()
    };
    let name = typed("The transcript's name", details.name, 1_024)?;
    let (branch, role) = (typed("The branch", details.branch, 255)?, typed("The role", details.role, 100)?);
    // A task of its own cleans up after itself even if the sender hangs up.
    let work = async move {
        let _turns = (turn, UNPACKING.acquire().await.map_err(AppError::internal)?);
        let target = scratch_file(&app)?;
        let bundle = blocking(move || {
            let lone = name.as_deref().or(file_name.as_deref()).unwrap_or(UNNAMED);
            Bundle::find(archive::unpack(received, lone, target, MAX_UNPACKED_BYTES)?, name.as_deref())
        });
        let bundle = Arc::new(bundle.await?);
        let upload = SessionUpload {
            repo: access.repository.id,
            identity: bundle.identity.clone(),
            harness: bundle.harness.clone(),
            uploader: Some(access.user()),
            branch,
            role,
            files: bundle.files.clone(),
        };
        let mut written = None;
        let outcome = save(&app, &upload, &bundle, &mut written).await;
        if let Some(text) = written {
            app.store.db().discard_text(text).await?;
        }
        outcome
    };
    tokio::spawn(work).await.map_err(AppError::internal)?
}

async fn save(
    app: &App,
    upload: &SessionUpload<'_>,
    bundle: &Arc<Bundle>,
    written: &mut Option<TextId>,
) -> Result<Uploaded> {
    loop {
        let seen = app.store.db().agent_session_known_as(upload.repo, &upload.identity).await?;
        if let Some(seen) = &seen
            && !adds_to(app, seen, upload, bundle).await?
        {
            return Ok(Uploaded { session: seen.id, is_news: false });
        }
        let text = match *written {
            Some(text) => text,
            None => {
                let (writer, bundle) =
                    (app.store.write_text(&app.vault, upload.repo, None).await?, bundle.clone());
                let text = *written.insert(writer.id());
                blocking(move || bundle.seal(writer)).await?;
                text
            }
        };
        let mut tx = app.store.begin().await?;
        match tx.save_agent_session(&app.vault, upload, seen.as_ref(), text).await {
            Ok(session) => return Ok(tx.commit().await.map(|()| Uploaded { session, is_news: true })?),
            // Another upload of it came first, and this one is now measured against that.
            Err(Error::Duplicate) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

async fn adds_to(
    app: &App,
    seen: &AgentSession,
    upload: &SessionUpload<'_>,
    bundle: &Arc<Bundle>,
) -> Result<bool> {
    if let Some(login) = &seen.uploader
        && seen.uploader_id != upload.uploader.map(|user| user.id)
    {
        let message = format!("This session was uploaded by {login}, and only they can add to it.");
        return Err(AppError::conflict(message));
    }
    let (stored, bundle) = (seen.files(&app.vault)?, bundle.clone());
    let has_more = blocking(move || bundle.extends(&stored)).await?;
    let has_new_branch = upload.branch.as_ref().is_some_and(|branch| !seen.branches.contains(branch));
    let has_details = has_new_branch || seen.role.is_none() && upload.role.is_some();
    Ok(has_more || has_details || !super::is_kept(seen, &app.store.db().session_settings().await?))
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(AppError::internal)?
}
