//! POSIX semaphores and shared memory are files in /dev/shm, which is the host's and closed by Landlock. The calls by
//! which the C library uses them are served from a folder of the run's.

use std::io;
use std::path::{Path, PathBuf};

use libc::c_long;
use rustix::fs::{Mode, OFlags};

use super::call::{Call, Reply};

#[cfg(target_arch = "x86_64")]
pub const NAMING: [c_long; 2] = [libc::SYS_link, libc::SYS_unlink];
#[cfg(not(target_arch = "x86_64"))]
pub const NAMING: [c_long; 2] = [libc::SYS_linkat, libc::SYS_unlinkat];
/// The arguments of the first that are paths. The second's is the first of these.
const PATHS: [usize; 2] = if cfg!(target_arch = "x86_64") { [0, 1] } else { [1, 3] };

/// The folder is one that the command cannot write to itself, so it holds nothing but the plain files made here.
pub fn redirect(call: &Call, folder: &Path) -> io::Result<Reply> {
    let private = |argument| -> Option<PathBuf> {
        let path = call.path(argument).ok()?;
        (path.parent()? == Path::new("/dev/shm")).then_some(folder.join(path.file_name()?))
    };
    let first = match call.number {
        libc::SYS_openat => 1,
        number if NAMING.contains(&number) => PATHS[0],
        _ => 0,
    };
    let Some(path) = private(first) else { return Ok(Reply::Proceed) };
    if call.number == NAMING[0] {
        let Some(link) = private(PATHS[1]) else { return Ok(Reply::Proceed) };
        return std::fs::hard_link(path, link).map(|()| Reply::Done);
    }
    if call.number == NAMING[1] {
        return std::fs::remove_file(path).map(|()| Reply::Done);
    }
    let asked = OFlags::from_bits_retain(call.int(first + 1) as u32);
    let flags = asked & (OFlags::CREATE | OFlags::EXCL | OFlags::TRUNC)
        | OFlags::RDWR
        | OFlags::NOFOLLOW
        | OFlags::CLOEXEC;
    let file = rustix::fs::open(path, flags, Mode::RUSR | Mode::WUSR)?;
    Ok(Reply::Opened { file, close_on_exec: asked.contains(OFlags::CLOEXEC) })
}
