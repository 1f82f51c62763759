//! A commit's list of files, in parts that end at paths chosen by their hash. A commit that changes a few files
//! shares all other parts with the one before.

use std::collections::HashMap;

use tracegate_domain::{BlobId, FileMode, ListedFile, NoText, RepoId};

use crate::blobs::LISTING_PARTS;
use crate::sql::{blocking, compress, decompress};
use crate::{Db, Error, Result, digest};

/// About this many files make a part.
const MEAN_PART: u32 = 256;
/// Whatever the paths are, a part stays far below the largest value.
const MAX_PART: usize = 2_048;

type Entry<'a> = (&'a str, [u8; 20], FileMode, u64, Option<NoText>);

/// FNV-1a, since the choice must not change with the compiler.
fn ends_part(path: &str) -> bool {
    let hash =
        path.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (hash >> 8).is_multiple_of(MEAN_PART)
}

fn encode(files: &[ListedFile]) -> Result<(String, Vec<u8>)> {
    let entries = files.iter().map(|file| (&*file.path, file.blob.0, file.mode, file.size, file.no_text));
    let bytes = postcard::to_stdvec(&entries.collect::<Vec<Entry>>()).map_err(Error::corrupt)?;
    Ok((digest(&bytes), bytes))
}

fn decode(stored: &[u8]) -> Result<Vec<ListedFile>> {
    let bytes = decompress(stored)?;
    let entries: Vec<Entry> = postcard::from_bytes(&bytes).map_err(Error::corrupt)?;
    let file = |(path, blob, mode, size, no_text): Entry| ListedFile {
        path: path.to_owned(),
        blob: BlobId(blob),
        mode,
        size,
        no_text,
    };
    Ok(entries.into_iter().map(file).collect())
}

impl Db {
    /// Returns the keys of the parts, in order.
    pub(crate) async fn save_listing(&mut self, repo: RepoId, files: Vec<ListedFile>) -> Result<Vec<String>> {
        let parts: Vec<_> = blocking(move || {
            let parts = files.split_inclusive(|file| ends_part(&file.path));
            parts.flat_map(|part| part.chunks(MAX_PART)).map(encode).collect()
        })
        .await?;
        let keys: Vec<_> = parts.iter().map(|(key, _)| key.clone()).collect();
        let known: HashMap<_, ()> = self.by_key(LISTING_PARTS, repo, &keys, &[], |_| Ok(())).await?;
        let fresh = parts.into_iter().filter(move |(key, _)| !known.contains_key(key));
        let fresh = blocking(|| fresh.map(|(key, bytes)| Ok((key, compress(&bytes)?))).collect()).await?;
        self.shelve(LISTING_PARTS, repo, fresh).await?;
        Ok(keys)
    }

    /// The files of those parts that are stored, and whether all of them are.
    /// A damaged part is deleted, so that the next index writes it anew.
    pub(crate) async fn listing(
        &mut self,
        repo: RepoId,
        parts: &[String],
    ) -> Result<(Vec<ListedFile>, bool)> {
        let mut stored = self.shelved(LISTING_PARTS, repo, parts).await?;
        let stored: Vec<_> = parts.iter().filter_map(|key| stored.remove_entry(key)).collect();
        let decode = move || Ok(stored.into_iter().map(|(key, part)| (key, decode(&part))).collect());
        let decoded: Vec<_> = blocking(decode).await?;
        let (mut files, mut is_whole) = (Vec::new(), decoded.len() == parts.len());
        for (key, part) in decoded {
            match part {
                Ok(part) => files.extend(part),
                Err(_) => {
                    is_whole = false;
                    self.delete(LISTING_PARTS.0, LISTING_PARTS.holding(repo, &[key])).await?;
                }
            }
        }
        Ok((files, is_whole))
    }
}
