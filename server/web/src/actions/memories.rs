//! What maintainers let a repository's reviews remember.

use serde::Deserialize;
use tracegate_domain::MemoryId;
use tracegate_store::{Deed, MAX_ACCEPTED_MEMORIES, Memory, MemoryState};
use utoipa::ToSchema;

use super::some_lines;
use crate::App;
use crate::auth::{Access, Maintainer};
use crate::error::{AppError, Found, Result};

pub const MAX_MEMORY_CHARACTERS: usize = tracegate_domain::MAX_REASON_CHARACTERS;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMemory {
    /// At most 500 characters.
    pub text: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MemoryDecision {
    /// `accepted` or `rejected`.
    pub state: MemoryState,
    /// Replaces the text of one that is accepted.
    pub text: Option<String>,
}

fn check_room(memories: &[Memory], id: Option<MemoryId>, text: &str) -> Result<()> {
    let others =
        || memories.iter().filter(|other| other.state == MemoryState::Accepted && Some(other.id) != id);
    if others().any(|other| other.text == text) {
        return Err(AppError::conflict("The repository remembers that already."));
    }
    if others().count() >= MAX_ACCEPTED_MEMORIES {
        return Err(AppError::conflict(format!(
            "A repository has at most {MAX_ACCEPTED_MEMORIES} memories. Delete one, or join two."
        )));
    }
    Ok(())
}

/// A maintainer's own words are accepted at once.
pub async fn write(app: &App, access: &Access<Maintainer>, memory: &NewMemory) -> Result<Memory> {
    let text = some_lines("The memory", &memory.text, MAX_MEMORY_CHARACTERS)?;
    let (repo, actor, mut tx) = (access.repository.id, access.actor(), app.store.begin().await?);
    check_room(&tx.lock_memories(repo).await?, None, &text)?;
    let id = tx.propose_memory(repo, &text, None, &actor).await?;
    let memory = tx.decide_memory(repo, id, MemoryState::Accepted, text, &actor).await?.found()?;
    access.commit(tx, Deed::MemoryDecided, &format!("{}: {}", memory.state, memory.text)).await?;
    Ok(memory)
}

pub async fn decide(
    app: &App,
    access: &Access<Maintainer>,
    id: MemoryId,
    MemoryDecision { state, text }: MemoryDecision,
) -> Result<Memory> {
    let (repo, mut tx) = (access.repository.id, app.store.begin().await?);
    let memories = tx.lock_memories(repo).await?;
    let stored = &memories.iter().find(|memory| memory.id == id).found()?.text;
    let text = match state {
        MemoryState::Proposed => return Err(AppError::invalid("A memory can be accepted or rejected.")),
        MemoryState::Rejected => stored.clone(),
        MemoryState::Accepted => {
            let text = some_lines("The memory", text.as_ref().unwrap_or(stored), MAX_MEMORY_CHARACTERS)?;
            check_room(&memories, Some(id), &text)?;
            text
        }
    };
    let memory = tx.decide_memory(repo, id, state, text, &access.actor()).await?.found()?;
    access.commit(tx, Deed::MemoryDecided, &format!("{}: {}", memory.state, memory.text)).await?;
    Ok(memory)
}

pub async fn delete(app: &App, access: &Access<Maintainer>, id: MemoryId) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.delete_memory(access.repository.id, id).await?.found()?;
    access.commit(tx, Deed::MemoryDecided, &format!("deleted: memory {id}")).await
}
