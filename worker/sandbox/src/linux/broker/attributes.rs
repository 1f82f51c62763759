//! Modes, owners and times: Landlock lets them be changed on any file that can be named.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use libc::{AT_FDCWD, c_long};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps};

use super::call::{Call, Reply};
use super::files::{Handle, descriptor, locate};

pub const ATTRIBUTES: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
];

enum Change {
    Mode,
    Owner,
    Times,
    Length,
}

pub fn change(call: &Call, writable: &[PathBuf]) -> io::Result<Reply> {
    let by_descriptor = || descriptor(call, call.int(0));
    let by_path = |flags| locate(call, AT_FDCWD, &call.path(0)?, flags);
    let by_both = |flags| locate(call, call.int(0), &call.path(1)?, flags);
    // The number is that of the argument at which the new value starts.
    let (file, change, at) = match call.number {
        libc::SYS_fchmod => (by_descriptor()?, Change::Mode, 1),
        libc::SYS_fchmodat => (by_both(0)?, Change::Mode, 2),
        libc::SYS_fchown => (by_descriptor()?, Change::Owner, 1),
        libc::SYS_fchownat => (by_both(call.int(4))?, Change::Owner, 2),
        libc::SYS_utimensat if call.arguments[1] == 0 => (by_descriptor()?, Change::Times, 2),
        libc::SYS_utimensat => (by_both(call.int(3))?, Change::Times, 2),
        libc::SYS_truncate => (by_path(0)?, Change::Length, 1),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => (by_path(0)?, Change::Mode, 1),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown => (by_path(0)?, Change::Owner, 1),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown => (by_path(libc::AT_SYMLINK_NOFOLLOW)?, Change::Owner, 1),
        _ => return Err(io::Error::from_raw_os_error(libc::ENOSYS)),
    };

    let file = Handle::within(file, writable)?;
    let handle = &file.path;
    let id = |argument| Some(call.int(argument) as u32).filter(|id| *id != u32::MAX);
    match change {
        Change::Mode => fs::set_permissions(handle, Permissions::from_mode(call.int(at) as u32))?,
        Change::Owner => std::os::unix::fs::chown(handle, id(at), id(at + 1))?,
        Change::Times => rustix::fs::utimensat(CWD, handle, &times(call, at)?, AtFlags::empty())?,
        Change::Length => {
            let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
            File::from(rustix::fs::open(handle, flags, Mode::empty())?).set_len(call.arguments[at])?;
        }
    }
    Ok(Reply::Done)
}

fn times(call: &Call, argument: usize) -> io::Result<Timestamps> {
    let mut words = [0, rustix::fs::UTIME_NOW, 0, rustix::fs::UTIME_NOW];
    if call.arguments[argument] != 0 {
        let mut buffer = [0; 32];
        let read = <&[[u8; 8]; 4]>::try_from(call.read(argument, &mut buffer)?.as_chunks().0);
        words = read.map_err(|_| io::Error::from_raw_os_error(libc::EFAULT))?.map(i64::from_ne_bytes);
    }
    let time = |at: usize| Timespec { tv_sec: words[at], tv_nsec: words[at + 1] };
    Ok(Timestamps { last_access: time(0), last_modification: time(2) })
}
