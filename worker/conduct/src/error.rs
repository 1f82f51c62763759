//! Why a session could not be verified at all.

use std::io;

/// Input that gives no report. Damage inside a transcript is a gap in the report instead.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The transcript cannot be read: {0}.")]
    Unreadable(io::Error),
    #[error("The transcript is empty.")]
    Empty,
    #[error("The transcript holds no messages, only the harness's bookkeeping. Choose another session.")]
    NoMessages,
    #[error("The file is not a transcript of Claude Code, Codex, Gemini CLI or Copilot CLI: {0}.")]
    NotATranscript(&'static str),
    #[error("The file is {0}, which is not supported. Claude Code, Codex, Gemini CLI and Copilot CLI are.")]
    Unsupported(&'static str),
    #[error("The lineage hooks are not valid: {0}.")]
    Hooks(String),
    #[error("The capture manifest is not valid: {0}.")]
    Manifest(String),
}
