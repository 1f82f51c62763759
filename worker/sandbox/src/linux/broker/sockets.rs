//! Before Linux 7.1, Landlock lets a socket connect to any path. So the broker connects a socket of its own, to a path
//! in the run's folders, and puts that in the place of the caller's.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::call::{Call, Reply};
use super::files::{Handle, locate};
use crate::platform::sys;

pub fn connect(call: &Call, writable: &[PathBuf]) -> io::Result<Reply> {
    let refused = || io::Error::from_raw_os_error(libc::EPERM);
    let mut address = [0; size_of::<libc::sockaddr_un>()];
    let address = call.read(1, address.get_mut(..call.int(2) as usize).ok_or_else(refused)?)?;
    let name = address.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes()).ok_or_else(refused)?;
    // An abstract name starts with a NUL.
    let name = name.split(|byte| *byte == 0).next().filter(|name| !name.is_empty()).ok_or_else(refused)?;
    let target =
        Handle::within(locate(call, libc::AT_FDCWD, Path::new(OsStr::from_bytes(name)), 0)?, writable)?;

    let state = fs::read_to_string(format!("/proc/{}/fdinfo/{}", call.caller, call.int(0)))?;
    let flags =
        state.lines().find_map(|line| i32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok());
    let flags = flags.ok_or_else(refused)?;
    let socket = sys::connect_at_once(&target.path)?;
    socket.set_nonblocking(flags & libc::O_NONBLOCK != 0)?;
    Ok(Reply::Replaced {
        number: call.int(0),
        file: socket.into(),
        close_on_exec: flags & libc::O_CLOEXEC != 0,
    })
}
