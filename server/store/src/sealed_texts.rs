//! Byte strings of any length, compressed and sealed in chunks, of which any range can be read.
//!
//! A text is written outside any transaction, so that a large one holds up no other writer. It counts only once
//! a transaction keeps it; upkeep deletes those that none did.

use std::ops::Range;
use std::time::Duration;

use sea_query::ExprTrait;
use tokio::runtime::Handle;
use tracegate_domain::{AgentSessionId, RepoId};

use crate::sql::{compress, decompress, is, is_any, not_after};
use crate::{Db, Error, Result, Store, Tx, Vault, now};

const TEXTS: &str = "sealed_texts";
const CHUNKS: &str = "sealed_chunks";
/// Stored texts depend on it.
const CHUNK_BYTES: usize = 256 << 10;
const ABANDONED_AFTER: Duration = Duration::from_secs(6 * 60 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextId(i64);

fields!(i64, |id| id.0, |number| Ok(TextId(number)); TextId);

fn context(text: TextId, number: i64) -> String {
    format!("sealed text {} chunk {number}", text.0)
}

/// Its methods block, so they are for a thread of `spawn_blocking`.
pub struct TextWriter {
    store: Store,
    vault: Vault,
    runtime: Handle,
    id: TextId,
    chunks: i64,
    pending: Vec<u8>,
}

impl TextWriter {
    pub fn id(&self) -> TextId {
        self.id
    }

    /// Returns where the bytes lie.
    pub fn append(&mut self, mut bytes: &[u8]) -> Result<Range<u64>> {
        let start = self.chunks as u64 * CHUNK_BYTES as u64 + self.pending.len() as u64;
        let place = start..start + bytes.len() as u64;
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at(bytes.len().min(CHUNK_BYTES - self.pending.len()));
            self.pending.extend_from_slice(part);
            bytes = rest;
            if self.pending.len() == CHUNK_BYTES {
                self.write_chunk()?;
            }
        }
        Ok(place)
    }

    pub fn append_json(&mut self, document: &impl serde::Serialize) -> Result<Range<u64>> {
        self.append(&serde_json::to_vec(document).map_err(Error::corrupt)?)
    }

    pub fn finish(mut self) -> Result<()> {
        self.write_chunk()
    }

    fn write_chunk(&mut self) -> Result<()> {
        let data = self.vault.seal_bytes(&compress(&self.pending)?, &context(self.id, self.chunks))?;
        let row = values!["text_id" => self.id, "number" => self.chunks, "data" => data];
        self.runtime.block_on(self.store.db().upsert(CHUNKS, &["text_id", "number"], row))?;
        self.pending.clear();
        self.chunks += 1;
        Ok(())
    }
}

/// Holds one chunk at a time.
pub struct TextReader {
    store: Store,
    vault: Vault,
    id: TextId,
    number: Option<i64>,
    chunk: Vec<u8>,
}

impl TextReader {
    /// At least one byte from `offset` on, which must lie within the text.
    pub async fn at(&mut self, offset: u64) -> Result<&[u8]> {
        let (number, start) = ((offset / CHUNK_BYTES as u64) as i64, (offset % CHUNK_BYTES as u64) as usize);
        if self.number != Some(number) {
            let wanted = is("text_id", &self.id).and(is("number", &number));
            let sealed: Vec<u8> =
                self.store.db().column(CHUNKS, "data", wanted).await?.pop().ok_or(Error::TextGone)?;
            self.chunk = decompress(&self.vault.open_bytes(&sealed, &context(self.id, number))?)?;
            self.number = Some(number);
        }
        let rest = self.chunk.get(start..).filter(|rest| !rest.is_empty());
        rest.ok_or_else(|| Error::corrupt("a sealed text ends early"))
    }

    pub async fn read(&mut self, range: Range<u64>) -> Result<Vec<u8>> {
        let (mut bytes, size) = (Vec::new(), (range.end - range.start) as usize);
        while bytes.len() < size {
            let part = self.at(range.start + bytes.len() as u64).await?;
            bytes.extend_from_slice(&part[..part.len().min(size - bytes.len())]);
        }
        Ok(bytes)
    }

    pub async fn read_json<T: serde::de::DeserializeOwned>(&mut self, range: Range<u64>) -> Result<T> {
        // The parser's message could quote the text.
        serde_json::from_slice(&self.read(range).await?).map_err(|_| Error::corrupt("a sealed document"))
    }
}

impl Store {
    /// If `session` is named, deleting its text deletes this one too, finished or not.
    pub async fn write_text(
        &self,
        vault: &Vault,
        repo: RepoId,
        session: Option<AgentSessionId>,
    ) -> Result<TextWriter> {
        let row = values!["repo_id" => repo, "session_id" => session, "kept" => false, "created_at" => now()];
        let id = TextId(self.db().insert(TEXTS, row).await?);
        let (store, vault) = (self.clone(), vault.clone());
        Ok(TextWriter { store, vault, runtime: Handle::current(), id, chunks: 0, pending: Vec::new() })
    }

    pub fn read_text(&self, vault: &Vault, id: TextId) -> TextReader {
        TextReader { store: self.clone(), vault: vault.clone(), id, number: None, chunk: Vec::new() }
    }
}

impl Db {
    /// Leaves alone one that was kept.
    pub async fn discard_text(&mut self, id: TextId) -> Result<()> {
        self.delete(TEXTS, is("id", &id).and(is("kept", &false))).await.map(drop)
    }

    pub(crate) async fn sweep_texts(&mut self) -> Result<()> {
        let abandoned = is("kept", &false).and(not_after("created_at", &(now() - ABANDONED_AFTER)));
        self.delete(TEXTS, abandoned).await.map(drop)
    }
}

impl Tx {
    /// From now on the session has these texts, and no others.
    pub(crate) async fn keep_texts(&mut self, session: AgentSessionId, texts: &[TextId]) -> Result<()> {
        for text in texts {
            if !self.update(TEXTS, is("id", text), values!["session_id" => session, "kept" => true]).await? {
                return Err(Error::TextGone);
            }
        }
        let mut others: Vec<TextId> = self.column(TEXTS, "id", is("session_id", &session)).await?;
        others.retain(|text| !texts.contains(text));
        self.delete(TEXTS, is_any("id", &others)).await.map(drop)
    }
}
