use std::io;
use std::path::PathBuf;

/// This host cannot isolate a command, so none is run.
#[derive(Clone, Debug, thiserror::Error)]
#[error("No command can be isolated here: {cause}. {remedy}.")]
pub struct Unavailable {
    pub(crate) cause: String,
    pub(crate) remedy: &'static str,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error("The command is empty.")]
    Empty,
    #[error("An argument, a variable or a path of the command holds a NUL byte.")]
    Nul,
    #[error("{0} holds the system, so a command cannot be given it. Use a project's folder.")]
    TooWide(PathBuf),
    #[error("{0} is TraceGate's own, so a command cannot be given it. Use a project's folder.")]
    Hidden(PathBuf),
    #[error(
        "{hidden} is TraceGate's own and lies in {writable}, where it cannot be hidden without namespaces. \
         Move it, or use another folder."
    )]
    CannotHide { hidden: PathBuf, writable: PathBuf },
    #[error("The command's directory {0} is not in a folder that it may see.")]
    DirectoryOutside(PathBuf),
    /// The command has not started.
    #[error("The sandbox could not {step}: {cause}.")]
    Setup { step: String, cause: io::Error },
    #[error("The sandbox lost hold of the command: {0}.")]
    Lost(io::Error),
}
