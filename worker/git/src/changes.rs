use std::io::Read;
use std::sync::{Mutex, PoisonError};

use git2::{DiffOptions, Oid, Patch};
use rayon::prelude::*;
use tracegate_domain::{
    BINARY_PROBE_BYTES, BlobId, ChangeKind, CommitSha, Content, Edit, FileChange, FileMode, FileVersion,
    is_binary,
};

use crate::tree::Pair;
use crate::{GitError, Repository};

/// A larger file is not compared.
pub const MAX_TEXT_BYTES: u64 = 4 << 20;
/// libgit2 cannot stream a packed object. A larger one is not inflated for the sake of its first bytes.
const MAX_INFLATED_BYTES: usize = 256 << 20;

impl Repository {
    /// What differs between two commits, sorted by path.
    ///
    /// A file's content is that of its newest version, so text that replaces a binary or a submodule shows.
    pub fn changes(&self, from: CommitSha, to: CommitSha) -> Result<Vec<FileChange>, GitError> {
        let pairs = self.join_renames(self.differences(Some(from), to)?)?;
        let mut changes =
            pairs.into_par_iter().map(|pair| self.change(pair)).collect::<Result<Vec<_>, _>>()?;
        changes.sort_unstable_by(|a, b| a.path().cmp(b.path()));
        Ok(changes)
    }

    fn change(&self, [old, new]: Pair) -> Result<FileChange, GitError> {
        let (content, edits) = self.compare(old.as_ref(), new.as_ref())?;
        Ok(FileChange { kind: kind(old.as_ref(), new.as_ref()), old, new, content, edits })
    }

    fn compare(
        &self,
        old: Option<&FileVersion>,
        new: Option<&FileVersion>,
    ) -> Result<(Content, Vec<Edit>), GitError> {
        if new.or(old).is_some_and(|newest| newest.mode == FileMode::Submodule) {
            return Ok((Content::Submodule, Vec::new()));
        }
        let load = |side: Option<_>| side.map_or(Ok(Some(Vec::new())), |version| self.load(version));
        let (Some(before), Some(after)) = (load(old)?, load(new)?) else {
            let newest = new.or(old).map(|newest| self.opening(newest.blob)).transpose()?.flatten();
            let binary = newest.is_some_and(|opening| is_binary(&opening));
            return Ok((if binary { Content::Binary } else { Content::TooLarge }, Vec::new()));
        };
        if is_binary(if new.is_some() { &after } else { &before }) {
            return Ok((Content::Binary, Vec::new()));
        }
        Ok((Content::Text, edits(&before, &after)?))
    }

    /// The first bytes of a file, enough to tell binary from text. `None` if it is packed and too large to open.
    pub fn opening(&self, blob: BlobId) -> Result<Option<Vec<u8>>, GitError> {
        /// So that a folder of videos is in memory one file at a time.
        static INFLATING: Mutex<()> = Mutex::new(());
        self.read(|handle| {
            let (objects, id) = (handle.odb()?, Oid::from_bytes(&blob.0)?);
            let size = objects.read_header(id)?.0;
            let mut opening = vec![0; size.min(BINARY_PROBE_BYTES)];
            let is_large = size as u64 > MAX_TEXT_BYTES;
            if is_large
                && objects.reader(id).is_ok_and(|(mut loose, ..)| loose.read_exact(&mut opening).is_ok())
            {
                return Ok(Some(opening));
            }
            if size > MAX_INFLATED_BYTES {
                return Ok(None);
            }
            let _turn = is_large.then(|| INFLATING.lock().unwrap_or_else(PoisonError::into_inner));
            Ok(Some(objects.read(id)?.data().iter().take(BINARY_PROBE_BYTES).copied().collect()))
        })
    }

    /// A file's bytes, or `None` if there are too many. A submodule has none.
    pub(crate) fn load(&self, version: &FileVersion) -> Result<Option<Vec<u8>>, GitError> {
        if version.mode == FileMode::Submodule {
            return Ok(Some(Vec::new()));
        }
        self.read(|handle| {
            let (objects, id) = (handle.odb()?, Oid::from_bytes(&version.blob.0)?);
            if objects.read_header(id)?.0 as u64 > MAX_TEXT_BYTES {
                return Ok(None);
            }
            Ok(Some(objects.read(id)?.data().to_vec()))
        })
    }
}

/// The mode without the permission to execute.
pub(crate) fn file_type(version: &FileVersion) -> FileMode {
    if version.mode == FileMode::Executable { FileMode::Regular } else { version.mode }
}

fn kind(old: Option<&FileVersion>, new: Option<&FileVersion>) -> ChangeKind {
    match (old, new) {
        (None, _) => ChangeKind::Added,
        (_, None) => ChangeKind::Deleted,
        (Some(old), Some(new)) if old.path != new.path => ChangeKind::Renamed,
        (Some(old), Some(new)) if file_type(old) != file_type(new) => ChangeKind::TypeChanged,
        (Some(old), Some(new)) if old.blob == new.blob => ChangeKind::ModeChanged,
        _ => ChangeKind::Modified,
    }
}

fn edits(before: &[u8], after: &[u8]) -> Result<Vec<Edit>, git2::Error> {
    edits_with(&mut DiffOptions::new(), before, after)
}

pub(crate) fn edits_with(
    options: &mut DiffOptions,
    before: &[u8],
    after: &[u8],
) -> Result<Vec<Edit>, git2::Error> {
    options.context_lines(0).force_text(true).indent_heuristic(true);
    let patch = Patch::from_buffers(before, None, after, None, Some(options))?;
    // For a side without lines git names the line before the edit, and we the line after it.
    let start = |start: u32, lines: u32| start + u32::from(lines == 0);
    (0..patch.num_hunks())
        .map(|index| {
            let (hunk, _) = patch.hunk(index)?;
            Ok(Edit {
                old_start: start(hunk.old_start(), hunk.old_lines()),
                removed: hunk.old_lines(),
                new_start: start(hunk.new_start(), hunk.new_lines()),
                added: hunk.new_lines(),
            })
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn edits_turn_the_old_lines_into_the_new(before in "[ab\r\n\n]{0,40}", after in "[ab\r\n\n]{0,40}") {
            crate::setup::configure_libgit2().unwrap();
            let [old, new] = [&before, &after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
            let (mut rebuilt, mut next_old) = (Vec::<&str>::new(), 0);
            for edit in edits(before.as_bytes(), after.as_bytes()).unwrap() {
                let (old_start, new_start) = (edit.old_start as usize - 1, edit.new_start as usize - 1);
                rebuilt.extend(&old[next_old..old_start]);
                prop_assert_eq!(rebuilt.len(), new_start);
                rebuilt.extend(&new[new_start..][..edit.added as usize]);
                next_old = old_start + edit.removed as usize;
            }
            rebuilt.extend(&old[next_old..]);
            prop_assert_eq!(rebuilt, new);
        }
    }
}
