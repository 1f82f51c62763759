//! File permissions and signals.

use std::fs::{DirBuilder, Metadata};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

pub fn create_private_dir(path: &Path) -> Result<()> {
    let failed =
        || format!("The directory {} cannot be made (TRACEGATE_DATA_DIR chooses another)", path.display());
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(path).with_context(failed)
}

/// Windows has access lists, which are not read.
#[cfg(windows)]
pub fn is_open_to_others(_: &Metadata) -> Option<bool> {
    None
}

#[cfg(unix)]
pub fn is_open_to_others(metadata: &Metadata) -> Option<bool> {
    Some(metadata.permissions().mode() & 0o077 != 0)
}

/// SIGINT and SIGTERM. From its making on, they no longer end the process by themselves.
#[cfg(unix)]
pub struct StopSignals {
    interrupt: Signal,
    terminate: Signal,
}

#[cfg(windows)]
pub struct StopSignals {
    interrupt: CtrlC,
    terminate: CtrlBreak,
}

impl StopSignals {
    #[cfg(windows)]
    pub fn listen() -> Result<Self> {
        Ok(Self { interrupt: ctrl_c()?, terminate: ctrl_break()? })
    }

    #[cfg(unix)]
    pub fn listen() -> Result<Self> {
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}
