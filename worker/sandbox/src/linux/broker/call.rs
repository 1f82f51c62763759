//! One system call that waits for the broker's answer.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use libc::{c_int, c_long};

use crate::platform::sys::check;

pub struct Call<'a> {
    pub number: c_long,
    pub arguments: [u64; 6],
    /// The calling thread.
    pub caller: u32,
    id: u64,
    listener: BorrowedFd<'a>,
}

pub enum Reply {
    /// The kernel carries it out.
    Proceed,
    /// The broker has.
    Done,
    Opened {
        file: OwnedFd,
        close_on_exec: bool,
    },
    /// The caller's descriptor of that number becomes this file.
    Replaced {
        number: c_int,
        file: OwnedFd,
        close_on_exec: bool,
    },
}

/// # Safety
/// `T` must be the type that the request takes.
unsafe fn ask<T>(listener: BorrowedFd, request: libc::Ioctl, value: &mut T) -> io::Result<c_int> {
    // SAFETY: the caller has matched the type, and the value outlives the call.
    check(unsafe { libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(value)) })
}

impl<'a> Call<'a> {
    pub fn receive(listener: BorrowedFd<'a>) -> io::Result<Self> {
        // SAFETY: the request takes a zeroed `seccomp_notif`.
        let libc::seccomp_notif { id, pid, data, .. } = unsafe {
            let mut notice: libc::seccomp_notif = std::mem::zeroed();
            ask(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice)?;
            notice
        };
        Ok(Self { number: data.nr.into(), arguments: data.args, caller: pid, id, listener })
    }

    pub fn int(&self, argument: usize) -> c_int {
        self.arguments[argument] as c_int
    }

    /// Reads what an argument points at, as far as that is mapped.
    pub fn read<'b>(&self, argument: usize, buffer: &'b mut [u8]) -> io::Result<&'b [u8]> {
        let memory = File::open(format!("/proc/{}/mem", self.caller))?;
        // SAFETY: the request takes an id. If the call still waits, the memory is not that of a later process.
        unsafe { ask(self.listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }) }?;
        let length = memory.read_at(buffer, self.arguments[argument]);
        Ok(&buffer[..length.map_err(|_| io::Error::from_raw_os_error(libc::EFAULT))?])
    }

    pub fn path(&self, argument: usize) -> io::Result<PathBuf> {
        let mut buffer = [0; libc::PATH_MAX as usize];
        let text = CStr::from_bytes_until_nul(self.read(argument, &mut buffer)?);
        let text = text.map_err(|_| io::Error::from_raw_os_error(libc::ENAMETOOLONG))?;
        Ok(OsStr::from_bytes(text.to_bytes()).into())
    }

    pub fn answer(&self, reply: io::Result<Reply>) -> io::Result<()> {
        let returned = reply.and_then(|reply| match reply {
            Reply::Proceed => Ok((0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32)),
            Reply::Done => Ok((0, 0)),
            Reply::Opened { file, close_on_exec } => {
                Ok((self.hand_over(&file, None, close_on_exec)?.into(), 0))
            }
            Reply::Replaced { number, file, close_on_exec } => {
                self.hand_over(&file, Some(number), close_on_exec).map(|_| (0, 0))
            }
        });
        let (val, flags, error) = match returned {
            Ok((value, flags)) => (value, flags, 0),
            Err(error) => (0, 0, -error.raw_os_error().unwrap_or(libc::EPERM)),
        };
        let mut response = libc::seccomp_notif_resp { id: self.id, val, error, flags };
        // SAFETY: the request takes a `seccomp_notif_resp`.
        unsafe { ask(self.listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) }.map(drop)
    }

    /// Gives its number in the caller.
    fn hand_over(&self, file: &OwnedFd, number: Option<c_int>, close_on_exec: bool) -> io::Result<c_int> {
        let newfd_flags = if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
        let mut order = libc::seccomp_notif_addfd {
            id: self.id,
            flags: number.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: file.as_raw_fd() as u32,
            newfd: number.unwrap_or(0) as u32,
            newfd_flags,
        };
        // SAFETY: the request takes a `seccomp_notif_addfd`.
        unsafe { ask(self.listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut order) }
    }
}
