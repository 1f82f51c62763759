//! Single system calls that neither `std` nor `rustix::fs` offers. None allocates, so a forked process may use them.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::ptr;
use std::time::Duration;

use libc::{c_int, c_short, pid_t, pollfd};

pub fn check<T: Copy + Into<i64>>(returned: T) -> io::Result<T> {
    if returned.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(returned) }
}

pub fn retry<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            done => return done,
        }
    }
}

pub fn landlock_version() -> io::Result<c_int> {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no memory.
    check(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0usize, ASK_VERSION) }
        as c_int)
}

pub fn user_and_group() -> (u32, u32) {
    // SAFETY: they take nothing and cannot fail.
    unsafe { (libc::geteuid(), libc::getegid()) }
}

/// Gives what happened to each descriptor. A signal ends the wait early.
pub fn poll<const N: usize>(watched: [(BorrowedFd, c_short); N], wait: Duration) -> io::Result<[c_short; N]> {
    let mut polled = watched.map(|(fd, events)| pollfd { fd: fd.as_raw_fd(), events, revents: 0 });
    let milliseconds = c_int::try_from(wait.as_micros().div_ceil(1000)).unwrap_or(c_int::MAX);
    // SAFETY: the array has `N` entries.
    match check(unsafe { libc::poll(polled.as_mut_ptr(), N as libc::nfds_t, milliseconds) }) {
        Err(error) if error.kind() != io::ErrorKind::Interrupted => Err(error),
        _ => Ok(polled.map(|entry| entry.revents)),
    }
}

/// Gives a child that has ended, and its status. With `WNOHANG`, the child is 0 if none has.
pub fn wait(child: pid_t, flags: c_int) -> io::Result<(pid_t, c_int)> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let ended = retry(|| check(unsafe { libc::waitpid(child, &mut status, flags | libc::__WALL) }))?;
    Ok((ended, status))
}

pub fn prctl(option: c_int, value: usize) -> io::Result<()> {
    // SAFETY: callers name only options whose argument is a number.
    check(unsafe { libc::prctl(option, value, 0usize, 0usize, 0usize) }).map(drop)
}

/// Of the calling thread alone.
pub fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut header, none) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: version 3 reads a header of two words and two sets of three.
    check(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), none.as_ptr()) }).map(drop)
}

/// Unlike `UnixStream::connect`, it does not wait for room in the listener's queue.
pub fn connect_at_once(short_path: &str) -> io::Result<UnixStream> {
    let mut address = libc::sockaddr_un { sun_family: libc::AF_UNIX as _, sun_path: [0; 108] };
    address.sun_path.iter_mut().zip(short_path.bytes()).for_each(|(place, byte)| *place = byte as _);
    let kind = libc::SOCK_STREAM | libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
    // SAFETY: the descriptor is new, and the length is that of the address.
    unsafe {
        let socket = UnixStream::from_raw_fd(check(libc::socket(libc::AF_UNIX, kind, 0))?);
        check(libc::connect(socket.as_raw_fd(), (&raw const address).cast(), size_of_val(&address) as _))?;
        Ok(socket)
    }
}
