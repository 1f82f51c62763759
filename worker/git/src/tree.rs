//! Walks trees. libgit2's own diff would obey settings such as `diff.ignoreSubmodules`.

use std::collections::BTreeMap;

use git2::{Oid, TreeEntry};
use tracegate_domain::{BlobId, CommitSha, FileMode, FileVersion};

use crate::history::find_commit;
use crate::repository::id_bytes;
use crate::{GitError, Repository};

/// Room for some two million paths. A few trees that refer to each other can unfold into billions.
const MAX_LISTING_BYTES: u64 = 256 << 20;

/// A file before and after.
pub(crate) type Pair = [Option<FileVersion>; 2];

impl Repository {
    /// Every file, link and submodule, sorted by path. Bytes that are not UTF-8 are written `\xNN`.
    pub fn tree(&self, commit: CommitSha) -> Result<Vec<FileVersion>, GitError> {
        let mut files: Vec<_> = self.differences(None, commit)?.into_iter().flatten().flatten().collect();
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// Equal for commits that have the same files.
    pub fn tree_id(&self, commit: CommitSha) -> Result<String, GitError> {
        self.read(|handle| Ok(find_commit(handle, commit)?.tree_id().to_string()))
    }

    /// Reads no file, so a rename counts twice.
    pub fn count_changed_paths(&self, from: CommitSha, to: CommitSha) -> Result<usize, GitError> {
        Ok(self.differences(Some(from), to)?.len())
    }

    /// The paths at which two commits differ. Folders that are the same in both are not opened.
    pub(crate) fn differences(&self, from: Option<CommitSha>, to: CommitSha) -> Result<Vec<Pair>, GitError> {
        self.read(|handle| {
            let root = |commit| find_commit(handle, commit).map(|commit| commit.tree_id());
            let mut folders = vec![(String::new(), [from.map(root).transpose()?, Some(root(to)?)])];
            let (mut pairs, mut listed_bytes) = (Vec::new(), 0);
            while let Some((prefix, trees)) = folders.pop() {
                for (name, sides) in entries(handle, trees)? {
                    listed_bytes += (prefix.len() + name.len() + size_of::<FileVersion>()) as u64;
                    if listed_bytes > MAX_LISTING_BYTES {
                        return Err(GitError::TooLarge {
                            what: "The list of files",
                            limit: MAX_LISTING_BYTES,
                        });
                    }
                    if sides[0] == sides[1] {
                        continue;
                    }
                    let path = [prefix.as_str(), &name].concat();
                    if name.ends_with('/') {
                        folders.push((path, sides.map(|side| side.map(|entry| entry.id))));
                    } else {
                        let [old, new] = sides.map(|side| side.map(|entry| entry.at(&path)).transpose());
                        pairs.push([old?, new?]);
                    }
                }
            }
            Ok(pairs)
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Entry {
    id: Oid,
    mode: FileMode,
}

impl Entry {
    fn of(entry: &TreeEntry<'_>) -> Self {
        let mode = match entry.filemode() {
            0o100755 => FileMode::Executable,
            0o120000 => FileMode::Symlink,
            0o160000 => FileMode::Submodule,
            _ => FileMode::Regular,
        };
        Self { id: entry.id(), mode }
    }

    fn at(self, path: &str) -> Result<FileVersion, GitError> {
        Ok(FileVersion { path: path.to_owned(), blob: BlobId(id_bytes(self.id)?), mode: self.mode })
    }
}

/// Two versions of one folder, side by side. The names of folders end in `/`.
fn entries(
    handle: &git2::Repository,
    trees: [Option<Oid>; 2],
) -> Result<BTreeMap<String, [Option<Entry>; 2]>, GitError> {
    let mut entries = BTreeMap::<_, [Option<Entry>; 2]>::new();
    for (side, tree) in trees.into_iter().enumerate() {
        let Some(tree) = tree else { continue };
        for entry in &handle.find_tree(tree)? {
            let mut name = spell(entry.name_bytes());
            if entry.filemode() == 0o040000 {
                name.push('/');
            }
            // libgit2 refuses a tree that repeats a name, so nothing is overwritten.
            entries.entry(name).or_default()[side] = Some(Entry::of(&entry));
        }
    }
    Ok(entries)
}

/// A name as text. No two names share a spelling: one that looks escaped already is escaped too.
pub(crate) fn spell(name: &[u8]) -> String {
    match str::from_utf8(name) {
        Ok(text) if !text.contains("\\x") && !text.contains('/') => text.to_owned(),
        _ => {
            let mut text = String::new();
            for chunk in name.utf8_chunks() {
                text.push_str(&chunk.valid().replace('\\', "\\x5c").replace('/', "\\x2f"));
                text.extend(chunk.invalid().escape_ascii().map(char::from));
            }
            text
        }
    }
}

/// The bytes of a path whose names [`spell`] wrote.
pub(crate) fn unspell(path: &str) -> Vec<u8> {
    let mut pieces = path.split("\\x");
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2).unwrap_or_default();
        bytes.extend(u8::from_str_radix(digits, 16).ok().into_iter().chain(rest.bytes()));
    }
    bytes
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_names_share_a_spelling() {
        let pieces: [&[u8]; 9] = [b"", b"\\", b"x", b"e9", b"5c", b"2f", b"/", b"\xe9", "é".as_bytes()];
        let mut names = HashSet::from([Vec::new()]);
        for _ in 0..4 {
            names = names.iter().flat_map(|name| pieces.map(|piece| [name, piece].concat())).collect();
        }
        assert_eq!(names.iter().map(|name| spell(name)).collect::<HashSet<_>>().len(), names.len());
        assert!(names.iter().all(|name| unspell(&spell(name)) == *name));
        assert_eq!(spell(b"caf\xe9.py"), "caf\\xe9.py");
        assert_eq!(spell("a\\b é.py".as_bytes()), "a\\b é.py");
    }
}
