//! File permissions, processes, signals and memory.

use std::fs::{DirBuilder, File, Metadata};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};
use tempfile::NamedTempFile;
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

pub fn create_private_dir(path: &Path) -> Result<()> {
    let failed =
        || format!("The directory {} cannot be made (TRACEGATE_DATA_DIR chooses another)", path.display());
    private_dirs(path).with_context(failed)
}

pub fn private_dirs(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(path)
}

/// The host and the process id, such as `worker-2:41`.
pub fn process_name() -> String {
    let from_environment = || ["HOSTNAME", "COMPUTERNAME"].iter().find_map(|name| std::env::var(name).ok());
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").ok().or_else(from_environment);
    format!("{}:{}", host.as_deref().unwrap_or("process").trim(), std::process::id())
}

/// The process will outlive this one, its process group and its terminal.
pub fn detach(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const DETACHED_PROCESS: u32 = 0x8;
        std::os::windows::process::CommandExt::creation_flags(command, DETACHED_PROCESS);
    }
    command
}

/// The file appears whole or not at all, for its owner alone, and is on disk before anything relies on it.
pub fn write_new_secret(path: &Path, secret: &SecretString) -> io::Result<()> {
    let mut file = draft_of(path)?;
    writeln!(file, "{}", secret.expose_secret().trim_end())?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    sync_folder_of(path)
}

/// A file beside `path`, for its owner alone, that is deleted unless it is persisted.
pub fn draft_of(path: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::with_prefix_in(".tracegate-draft-", path.with_file_name("."))
}

pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    // Windows cannot open a directory as a file.
    if cfg!(unix) { File::open(path.with_file_name("."))?.sync_all() } else { Ok(()) }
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

/// glibc keeps what was freed, so after one large index an idle service would hold twice its memory for good.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub fn keep_returning_freed_memory() {
    const INTERVAL: std::time::Duration = std::time::Duration::from_secs(10);
    // SAFETY: this is glibc's signature, and any thread may call it at any time with any value.
    unsafe extern "C" {
        safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
    }
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(INTERVAL);
            malloc_trim(0);
        }
    });
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn keep_returning_freed_memory() {}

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
