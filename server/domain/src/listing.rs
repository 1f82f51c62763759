//! The files of an indexed commit.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{BlobId, FileMode};

/// How far git looks for the NUL that makes a file binary.
pub const BINARY_PROBE_BYTES: usize = 8_000;

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(BINARY_PROBE_BYTES)].contains(&0)
}

keywords! {
    /// Why a file's text is neither stored, shown nor searched.
    pub enum NoText { Binary, TooLarge, Secret, Submodule }
}

impl NoText {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Binary => "This file is binary.",
            Self::TooLarge => "This file is too large to be stored or searched.",
            Self::Secret => "This file may hold secrets, so it is never read.",
            Self::Submodule => "This is a submodule, whose content is in another repository.",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct ListedFile {
    pub path: String,
    /// For a submodule, the commit that it points at.
    pub blob: BlobId,
    pub mode: FileMode,
    /// In bytes, before masking.
    pub size: u64,
    pub no_text: Option<NoText>,
}

/// Of the files that an index has to read: those that no earlier one stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct IndexProgress {
    pub done: u64,
    pub total: u64,
}

impl std::fmt::Display for IndexProgress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {} read", self.done, crate::counted(self.total as usize, "file"))
    }
}
