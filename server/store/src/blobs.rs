//! File text and parser facts, keyed by content within a repository.
//!
//! The same key always holds the same value, so these writes need neither a transaction nor a lease.
//! They go in the order of their keys, or two workers that save the same rows could deadlock.

use std::collections::HashMap;

use sea_query::{ExprTrait, Query};
use tracegate_domain::{BlobId, RepoId};

use crate::sql::{Cell, compress, decompress, is, is_any};
use crate::{Db, Result};

const KEYS_PER_QUERY: usize = 500;

impl Db {
    /// The facts that are stored, of those asked for.
    pub async fn file_facts(&mut self, repo: RepoId, keys: &[String]) -> Result<HashMap<String, Vec<u8>>> {
        Ok(self.by_key("file_facts", "facts_key", repo, keys).await?.into_iter().collect())
    }

    pub async fn save_file_facts(&mut self, repo: RepoId, mut facts: Vec<(String, Vec<u8>)>) -> Result<()> {
        facts.sort_unstable();
        let rows = facts
            .into_iter()
            .map(|(key, data)| values!["repo_id" => repo, "facts_key" => key, "data" => data]);
        self.insert_missing("file_facts", &["repo_id", "facts_key"], rows.collect()).await
    }

    pub async fn file_texts(&mut self, repo: RepoId, blobs: &[BlobId]) -> Result<HashMap<BlobId, String>> {
        let stored = self.by_key("file_texts", "blob_id", repo, blobs).await?;
        let text =
            |data: Vec<u8>| Ok::<_, crate::Error>(String::from_utf8_lossy(&decompress(&data)?).into_owned());
        stored.into_iter().map(|(blob, data)| Ok((blob, text(data)?))).collect()
    }

    /// The text must be masked already.
    pub async fn save_file_texts(&mut self, repo: RepoId, texts: &[(BlobId, String)]) -> Result<()> {
        let mut texts: Vec<_> = texts.iter().collect();
        texts.sort_unstable_by_key(|(blob, _)| *blob);
        let row = |(blob, text): &(BlobId, String)| {
            Ok(values!["repo_id" => repo, "blob_id" => *blob, "data" => compress(text.as_bytes())?])
        };
        self.insert_missing(
            "file_texts",
            &["repo_id", "blob_id"],
            texts.into_iter().map(row).collect::<Result<_>>()?,
        )
        .await
    }

    async fn by_key<K: Cell>(
        &mut self,
        table: &'static str,
        column: &'static str,
        repo: RepoId,
        keys: &[K],
    ) -> Result<Vec<(K, Vec<u8>)>> {
        let mut found = Vec::with_capacity(keys.len());
        for keys in keys.chunks(KEYS_PER_QUERY) {
            let wanted = is("repo_id", &repo).and(is_any(column, keys));
            for row in
                self.rows(Query::select().columns([column, "data"]).from(table).and_where(wanted)).await?
            {
                found.push((K::read(&row, 0)?, Cell::read(&row, 1)?));
            }
        }
        Ok(found)
    }
}
