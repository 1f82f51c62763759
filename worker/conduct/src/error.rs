//! Why a session could not be verified at all.

use std::io;

/// Input that gives no report. Damage inside a transcript is a gap in the report instead.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The folder could not hand over its bytes.
    #[error("The transcript cannot be read: {0}.")]
    Unreadable(io::Error),
    /// It holds nothing but blank space.
    #[error("The transcript is empty.")]
    Empty,
    /// The harness wrote the file, but no session took place.
    #[error("The transcript holds no messages, only the harness's bookkeeping. Choose another session.")]
    NoMessages,
    /// No record of a known harness is in it; the phrase says what is.
    #[error("The file is not a transcript of Claude Code, Codex, Gemini CLI or Copilot CLI: {0}.")]
    NotATranscript(&'static str),
    /// It is in a format that is known by name, but not read.
    #[error("The file is {0}, which is not supported. Claude Code, Codex, Gemini CLI and Copilot CLI are.")]
    Unsupported(&'static str),
    /// The phrase says what is wrong with [`crate::Session::lineage_hooks`].
    #[error("The lineage hooks are not valid: {0}.")]
    Hooks(String),
    /// The phrase says what is wrong with [`crate::Session::capture_manifest`].
    #[error("The capture manifest is not valid: {0}.")]
    Manifest(String),
}
