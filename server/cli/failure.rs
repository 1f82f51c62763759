//! How an error reaches the person who ran the command.

use std::process::ExitCode;

use tracegate_git::GitError;

use crate::terminal::{self, RED, paint};

/// The command was given something that it cannot work with.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

pub fn exit_code(error: &anyhow::Error, otherwise: ExitCode) -> ExitCode {
    let names_nothing = error.downcast_ref().is_some_and(GitError::names_nothing);
    if names_nothing || error.is::<UsageError>() { ExitCode::from(2) } else { otherwise }
}

/// The error and its causes as one sentence. Many libraries repeat a cause in their own message.
pub fn describe(error: &anyhow::Error) -> String {
    let mut text = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{}: {cause}", text.trim_end_matches('.'));
        }
    }
    if text.ends_with('.') { text } else { text + "." }
}

pub fn print(error: &anyhow::Error) {
    terminal::note(format!("{} {}", paint(RED, "error:"), terminal::inert(&describe(error))));
}
