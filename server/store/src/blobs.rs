//! File text and parser facts, keyed by content within a repository.
//!
//! The same key always holds the same value, so these writes need neither a transaction nor a lease.
//! They go in the order of their keys, or two workers that save the same rows could deadlock.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rayon::prelude::*;
use sea_query::{Expr, ExprTrait, Query};
use tracegate_domain::{BlobId, FileMode, ListedFile, NoText, RepoId};
use tracegate_index::{FACTS_VERSION, FileFacts, Format};

use crate::sql::{Cell, Row, blocking, compress, decompress, is, is_any};
use crate::{Db, Error, Result};

pub(crate) const KEYS_PER_QUERY: usize = 500;

word_fields!(NoText);

/// A table of values that are keyed by their content, and the column of its key.
#[derive(Clone, Copy)]
pub(crate) struct Shelf(pub &'static str, pub &'static str);

pub(crate) const TEXTS: Shelf = Shelf("file_texts", "blob_id");
pub(crate) const FACTS: Shelf = Shelf("file_facts", "facts_key");
pub(crate) const LISTING_PARTS: Shelf = Shelf("listing_parts", "part_key");

/// What is known of a blob without its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlobInfo {
    pub size: u64,
    pub no_text: Option<NoText>,
}

/// A blob's text, ready to be saved.
#[derive(Clone)]
pub struct PackedText {
    pub blob: BlobId,
    pub info: BlobInfo,
    data: Vec<u8>,
}

impl PackedText {
    /// Compresses, and so blocks. The text must be masked already.
    pub fn new(blob: BlobId, size: u64, text: Result<&str, NoText>) -> Result<Self> {
        let data = text.map_or(Ok(Vec::new()), |text| compress(text.as_bytes()))?;
        Ok(Self { blob, info: BlobInfo { size, no_text: text.err() }, data })
    }

    pub fn packed_bytes(&self) -> usize {
        self.data.len()
    }
}

/// How a file that is not secret is read into facts, if at all.
pub fn format_of(path: &str, mode: FileMode) -> Option<Format> {
    Format::of_path(path).filter(|_| matches!(mode, FileMode::Regular | FileMode::Executable))
}

pub fn facts_key(blob: BlobId, format: Format) -> String {
    format!("{blob} {} {FACTS_VERSION}", format.as_str())
}

impl Shelf {
    pub fn holding<K: Cell>(self, repo: RepoId, keys: &[K]) -> Expr {
        is("repo_id", &repo).and(is_any(self.1, keys))
    }
}

impl Db {
    /// The facts that are stored, of those asked for. Damaged ones are deleted, to be parsed again.
    pub async fn facts(&mut self, repo: RepoId, keys: &[String]) -> Result<HashMap<String, Arc<FileFacts>>> {
        let mut facts = HashMap::with_capacity(keys.len());
        for keys in keys.chunks(KEYS_PER_QUERY) {
            let decode = |(key, data): (String, Vec<u8>)| (key, FileFacts::from_bytes(&data));
            let stored = self.file_facts(repo, keys).await?;
            for (key, decoded) in
                blocking(move || Ok(stored.into_par_iter().map(decode).collect::<Vec<_>>())).await?
            {
                match decoded {
                    Ok(decoded) => drop(facts.insert(key, Arc::new(decoded))),
                    Err(_) => drop(self.delete(FACTS.0, FACTS.holding(repo, &[key])).await?),
                }
            }
        }
        Ok(facts)
    }

    /// As [`Self::facts`], but not decoded.
    pub async fn file_facts(&mut self, repo: RepoId, keys: &[String]) -> Result<HashMap<String, Vec<u8>>> {
        self.shelved(FACTS, repo, keys).await
    }

    pub async fn save_file_facts(&mut self, repo: RepoId, facts: Vec<(String, Vec<u8>)>) -> Result<()> {
        self.shelve(FACTS, repo, facts).await
    }

    /// The texts that are stored, of those asked for.
    pub async fn file_texts(&mut self, repo: RepoId, blobs: &[BlobId]) -> Result<HashMap<BlobId, String>> {
        let mut texts = HashMap::with_capacity(blobs.len());
        for blobs in blobs.chunks(KEYS_PER_QUERY) {
            let stored = self.shelved(TEXTS, repo, blobs).await?;
            let unpack = |(blob, data): (BlobId, Vec<u8>)| {
                Ok((blob, String::from_utf8(decompress(&data)?).map_err(Error::corrupt)?))
            };
            let with_text = Vec::from_iter(stored).into_par_iter().filter(|(_, data)| !data.is_empty());
            texts.extend(blocking(move || with_text.map(unpack).collect::<Result<Vec<_>>>()).await?);
        }
        Ok(texts)
    }

    /// Each file's path, and its text unless the listing says why it has none.
    pub async fn texts_of(
        &mut self,
        repo: RepoId,
        files: &[ListedFile],
    ) -> Result<Vec<(String, Option<String>)>> {
        let mut uses = BTreeMap::<_, usize>::new();
        for file in files.iter().filter(|file| file.no_text.is_none()) {
            *uses.entry(file.blob).or_default() += 1;
        }
        let mut texts = self.file_texts(repo, &Vec::from_iter(uses.keys().copied())).await?;
        let with_text = |file: &ListedFile| {
            let Some(left) = uses.get_mut(&file.blob).filter(|_| file.no_text.is_none()) else {
                return Ok((file.path.clone(), None));
            };
            *left -= 1;
            let text = if *left == 0 { texts.remove(&file.blob) } else { texts.get(&file.blob).cloned() };
            Ok((file.path.clone(), Some(text.ok_or_else(|| Error::corrupt("a file's text is missing"))?)))
        };
        files.iter().map(with_text).collect()
    }

    /// Blobs that were saved, with or without a text: all such of those asked for, and maybe more.
    pub async fn known_blobs(&mut self, repo: RepoId, blobs: &[BlobId]) -> Result<HashMap<BlobId, BlobInfo>> {
        // One listing is much quicker to read than a row for each blob, and the newest has nearly all of them.
        let listed = if blobs.len() > KEYS_PER_QUERY { self.newest_listing(repo).await? } else { Vec::new() };
        let was_read = |file: &ListedFile| !matches!(file.no_text, Some(NoText::Secret | NoText::Submodule));
        let info = |file: ListedFile| (file.blob, BlobInfo { size: file.size, no_text: file.no_text });
        let mut known: HashMap<_, _> = listed.into_iter().filter(was_read).map(info).collect();

        let mut others: Vec<_> = blobs.iter().copied().filter(|blob| !known.contains_key(blob)).collect();
        others.sort_unstable();
        others.dedup();
        let info = |row: &Row| Ok(BlobInfo { size: i64::read(row, 1)? as u64, no_text: Cell::read(row, 2)? });
        known.extend(self.by_key(TEXTS, repo, &others, &["size", "no_text"], info).await?);
        Ok(known)
    }

    pub async fn save_file_texts(&mut self, repo: RepoId, mut texts: Vec<PackedText>) -> Result<()> {
        texts.sort_unstable_by_key(|text| text.blob);
        let rows = texts.into_iter().map(|PackedText { blob, info, data }| {
            values!["repo_id" => repo, "blob_id" => blob, "size" => info.size as i64, "no_text" => info.no_text, "data" => data]
        });
        self.insert_missing(TEXTS.0, &["repo_id", TEXTS.1], rows.collect()).await
    }

    pub(crate) async fn shelve(
        &mut self,
        shelf: Shelf,
        repo: RepoId,
        mut rows: Vec<(String, Vec<u8>)>,
    ) -> Result<()> {
        rows.sort_unstable();
        let row = |(key, data): (String, Vec<u8>)| {
            vec![("repo_id", repo.value()), (shelf.1, key.into()), ("data", data.into())]
        };
        self.insert_missing(shelf.0, &["repo_id", shelf.1], rows.into_iter().map(row).collect()).await
    }

    pub(crate) async fn shelved<K: Cell + Eq + std::hash::Hash>(
        &mut self,
        shelf: Shelf,
        repo: RepoId,
        keys: &[K],
    ) -> Result<HashMap<K, Vec<u8>>> {
        self.by_key(shelf, repo, keys, &["data"], |row| Cell::read(row, 1)).await
    }

    /// `read` finds `columns` from position 1 on, after the key.
    pub(crate) async fn by_key<K: Cell + Eq + std::hash::Hash, V>(
        &mut self,
        shelf: Shelf,
        repo: RepoId,
        keys: &[K],
        columns: &[&'static str],
        read: impl Fn(&Row) -> Result<V>,
    ) -> Result<HashMap<K, V>> {
        let mut found = HashMap::with_capacity(keys.len());
        for keys in keys.chunks(KEYS_PER_QUERY) {
            let mut query = Query::select();
            query
                .column(shelf.1)
                .columns(columns.to_vec())
                .from(shelf.0)
                .and_where(shelf.holding(repo, keys));
            for row in self.rows(&query).await? {
                found.insert(K::read(&row, 0)?, read(&row)?);
            }
        }
        Ok(found)
    }
}
