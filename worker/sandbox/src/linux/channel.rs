//! The socket between a run and its keeper. Reports come one way. The other way nothing is ever sent: when that
//! direction closes, by our wish or by our death, the keeper ends the run.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use libc::{c_int, cmsghdr, iovec, msghdr};

use super::sys::{check, retry};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Keeper,
    Identity,
    Loopback,
    /// With the number of the step.
    Mount(usize),
    Root,
    Limits,
    Privileges,
    Directory,
    Landlock,
    Seccomp,
    Execute,
}

/// Both ends are the same program, and no code of the repository ever holds either: so it is sent as it lies in memory.
#[derive(Clone, Copy, Debug)]
pub enum Report {
    Failed(Stage, c_int),
    /// It comes with the descriptor that the broker listens on.
    Listener,
    /// It comes with a descriptor of the file system in memory, by which that is measured.
    Scratch,
    Exited(c_int),
    TimedOut,
}

impl Report {
    pub fn failed((stage, error): Failure) -> Self {
        Self::Failed(stage, error.raw_os_error().unwrap_or(libc::EIO))
    }
}

pub type Failure = (Stage, io::Error);

pub fn at<E: Into<io::Error>>(stage: Stage) -> impl FnOnce(E) -> Failure {
    move |error| (stage, error.into())
}

#[repr(C)]
struct Rights {
    header: cmsghdr,
    fd: c_int,
}

fn message(data: &mut iovec, rights: Option<&mut Rights>) -> msghdr {
    // SAFETY: zero is a valid value of each field.
    let mut message: msghdr = unsafe { std::mem::zeroed() };
    (message.msg_iov, message.msg_iovlen) = (data, 1);
    if let Some(rights) = rights {
        (message.msg_control, message.msg_controllen) =
            (std::ptr::from_mut(rights).cast(), size_of::<Rights>() as _);
    }
    message
}

fn rights(fd: c_int) -> Rights {
    // SAFETY: zero is a valid value of each field.
    let mut header: cmsghdr = unsafe { std::mem::zeroed() };
    header.cmsg_len = (size_of::<cmsghdr>() + size_of::<c_int>()) as _;
    (header.cmsg_level, header.cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
    Rights { header, fd }
}

/// Does not allocate.
pub fn send(channel: &UnixStream, mut report: Report, fd: Option<BorrowedFd>) -> io::Result<()> {
    let mut data = iovec { iov_base: (&raw mut report).cast(), iov_len: size_of::<Report>() };
    let mut rights = fd.map(|fd| rights(fd.as_raw_fd()));
    let message = message(&mut data, rights.as_mut());
    // SAFETY: all that the message points at outlives the call.
    check(unsafe { libc::sendmsg(channel.as_raw_fd(), &message, libc::MSG_NOSIGNAL) } as i64).map(drop)
}

/// `None` when the keeper has no more to say.
pub fn receive(channel: &UnixStream) -> io::Result<Option<(Report, Option<OwnedFd>)>> {
    let (mut report, mut rights) = (std::mem::MaybeUninit::<Report>::uninit(), rights(-1));
    let mut data = iovec { iov_base: report.as_mut_ptr().cast(), iov_len: size_of::<Report>() };
    let mut message = message(&mut data, Some(&mut rights));
    let flags = libc::MSG_CMSG_CLOEXEC | libc::MSG_WAITALL;
    // SAFETY: all that the message points at outlives the call.
    let length = retry(|| check(unsafe { libc::recvmsg(channel.as_raw_fd(), &mut message, flags) } as i64))?;
    // SAFETY: the kernel has just opened that descriptor for us, and a whole report is one that `send` was given.
    Ok(unsafe {
        let fd = (rights.fd >= 0).then(|| OwnedFd::from_raw_fd(rights.fd));
        (length as usize == size_of::<Report>()).then(|| (report.assume_init(), fd))
    })
}
