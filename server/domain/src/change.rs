use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::BlobId;

keywords! {
    pub enum ChangeKind { Added, Modified, Deleted, Renamed, ModeChanged, TypeChanged }
}

keywords! {
    pub enum FileMode { Regular, Executable, Symlink, Submodule }
}

keywords! {
    /// What git could make of a changed file. Only text has edits.
    pub enum Content { Text, Binary, TooLarge, Submodule }
}

/// A file as it stands in one commit. For a submodule, `blob` is the commit that it points at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FileVersion {
    pub path: String,
    pub blob: BlobId,
    pub mode: FileMode,
}

/// `removed` old lines from `old_start` gave way to `added` new lines from `new_start`.
///
/// Starts count from 1. Where a side has no lines, its start is the line that follows the edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Edit {
    pub old_start: u32,
    pub removed: u32,
    pub new_start: u32,
    pub added: u32,
}

/// One file of the diff from the merge base to the head. At least one of `old` and `new` is present.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FileChange {
    pub kind: ChangeKind,
    pub old: Option<FileVersion>,
    pub new: Option<FileVersion>,
    pub content: Content,
    /// In file order, without context.
    pub edits: Vec<Edit>,
}

impl FileChange {
    /// The path at the head or, for a deleted file, the one that it had.
    pub fn path(&self) -> &str {
        self.new.as_ref().or(self.old.as_ref()).map_or("", |version| &version.path)
    }

    pub fn renamed_from(&self) -> Option<&str> {
        self.old.as_ref().map(|old| old.path.as_str()).filter(|old| *old != self.path())
    }

    pub fn versions(&self) -> impl Iterator<Item = &FileVersion> {
        self.old.iter().chain(&self.new)
    }

    pub fn additions(&self) -> u32 {
        self.edits.iter().map(|edit| edit.added).sum()
    }

    pub fn deletions(&self) -> u32 {
        self.edits.iter().map(|edit| edit.removed).sum()
    }
}
