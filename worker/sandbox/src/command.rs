//! What is to be run, within what, and what came of it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use tracegate_domain::Ending;

/// Each holds for one command with all its descendants.
#[derive(Clone, Debug)]
pub struct Limits {
    pub time: Duration,
    /// Resident memory. Address space is free, as Node.js, Go and Java reserve far more than they use.
    pub memory_bytes: u64,
    /// Threads count too.
    pub processes: u64,
    /// The files that it makes or changes.
    pub disk_bytes: u64,
    pub output_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(15 * 60),
            memory_bytes: 8 << 30,
            processes: 4096,
            disk_bytes: 20 << 30,
            output_bytes: 256 << 20,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Read-only folders, besides the toolchains that are found.
    pub toolchains: Vec<PathBuf>,
    /// Never visible, even under a readable folder. A folder that is named below one of them shows alone.
    pub hidden: Vec<PathBuf>,
    pub limits: Limits,
}

/// Paths are the same inside as outside.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub argv: Vec<OsString>,
    /// In one of `writable` or `readable`.
    pub directory: PathBuf,
    /// They must exist. All that lies in them is writable, even if `readable` names it.
    pub writable: Vec<PathBuf>,
    /// Those that do not exist are left out.
    pub readable: Vec<PathBuf>,
    /// On top of the allow-listed environment.
    pub env: Vec<(OsString, OsString)>,
    /// Put before the PATH. This does not make them readable.
    pub path_first: Vec<PathBuf>,
    /// The host's network, with our proxy and certificate variables: only for fetching dependencies.
    pub network: bool,
    /// In place of the limit on time.
    pub time: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// It is called on the thread that runs the command.
pub trait Watcher {
    fn output(&mut self, stream: Stream, bytes: &[u8]);
    fn is_cancelled(&self) -> bool;
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub ending: Ending,
    /// As a shell gives it: 128 plus a signal, 127 for a missing program, 126 for one that cannot be executed.
    /// `None` if the sandbox ended the command.
    pub code: Option<i32>,
    /// A sentence on how it ended, with the remedy if there is one.
    pub detail: String,
    pub duration: Duration,
}
