//! Finds the file that a call names, as the caller would.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW, c_int};
use rustix::fs::{Mode, OFlags, ResolveFlags};

use super::call::Call;

const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// A file that was found to be the run's own.
pub struct Handle {
    /// It leads to that very file, whatever is renamed meanwhile, and even if the file is a link.
    pub path: String,
    _file: OwnedFd,
}

impl Handle {
    pub fn within(file: OwnedFd, writable: &[PathBuf]) -> io::Result<Self> {
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        let real = fs::read_link(&path)?;
        if !writable.iter().any(|folder| real.starts_with(folder)) {
            return Err(io::Error::from_raw_os_error(libc::EPERM));
        }
        Ok(Self { path, _file: file })
    }
}

pub fn descriptor(call: &Call, number: c_int) -> io::Result<OwnedFd> {
    let name = if number == AT_FDCWD { "cwd".to_owned() } else { format!("fd/{number}") };
    let opened = rustix::fs::open(format!("/proc/{}/{name}", call.caller), HANDLE, Mode::empty());
    opened.map_err(|_| io::Error::from_raw_os_error(libc::EBADF))
}

pub fn locate(call: &Call, start: c_int, path: &Path, flags: c_int) -> io::Result<OwnedFd> {
    // The C library names a descriptor so. Followed here, it would be one of ours.
    if let Some(number) = path.to_str().and_then(|path| path.strip_prefix("/proc/self/fd/")?.parse().ok()) {
        return descriptor(call, number);
    }
    let start = descriptor(call, if path.is_absolute() { AT_FDCWD } else { start })?;
    if path.as_os_str().is_empty() && flags & AT_EMPTY_PATH != 0 {
        return Ok(start);
    }
    let how = if flags & AT_SYMLINK_NOFOLLOW == 0 { HANDLE } else { HANDLE | OFlags::NOFOLLOW };
    Ok(rustix::fs::openat2(start, path, how, Mode::empty(), ResolveFlags::NO_MAGICLINKS)?)
}
