//! Runs a repository's code with no network and no secrets.
//!
//! Invariants:
//! - Nothing runs without Landlock and seccomp. Namespaces are added where the host allows them.
//! - A command sees what its `Command` names, the system and the toolchains. It inherits no descriptor, no capability
//!   and only listed variables.
//! - No process outlives its run, even if the caller is killed.
//! - Any thread of any program may call it: nothing is needed in `main`, and no state of the process is changed.

mod command;
mod error;
#[cfg_attr(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod platform;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracegate_domain::Isolation;

pub use self::command::{Command, Config, Limits, Outcome, Stream, Watcher};
pub use self::error::{Error, Unavailable};

#[derive(Clone)]
pub struct Sandbox(Arc<platform::Sandbox>);

impl Sandbox {
    /// Tries the isolation out, and removes what killed runs have left.
    pub fn new(config: Config) -> Result<Self, Unavailable> {
        Ok(Self(Arc::new(platform::Sandbox::new(config)?)))
    }

    /// What is really enforced on this host.
    pub fn isolation(&self) -> Isolation {
        self.0.isolation()
    }

    /// Looks on the PATH that commands get.
    pub fn find(&self, program: &str) -> Option<PathBuf> {
        self.0.find(program)
    }

    /// Returns when the command and all its descendants are gone. Its standard input is empty.
    pub fn run(&self, command: &Command, watcher: &mut dyn Watcher) -> Result<Outcome, Error> {
        self.0.run(command, watcher)
    }
}

/// Runs one command on this process's standard input. It saves the time of a trial: the command itself is the trial.
pub fn run_attached(config: Config, command: &Command, watcher: &mut dyn Watcher) -> Result<Outcome, Error> {
    platform::run_attached(config, command, watcher)
}

/// Removes what a command left, however deep and whatever its modes. It follows no link, and `path` may be gone.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match platform::remove_tree(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
