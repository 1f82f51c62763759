//! All that a run needs after the fork, made before it, and the steps that turn a child of the keeper into the command.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::{CString, OsStr, OsString, c_char};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;

use seccompiler::BpfProgram;

use super::c_string;
use super::cgroup::Group;
use super::channel::{self, Failure, Report, Stage, at};
use super::host::Host;
use super::namespaces::Namespaces;
use super::sys::{self, check};
use crate::{Error, Limits};

pub struct Launch {
    pub host: Host,
    pub program: Program,
    pub input: OwnedFd,
    pub namespaces: Option<Namespaces>,
    pub ruleset: OwnedFd,
    pub filter: BpfProgram,
    pub cgroup: Option<Group>,
    pub limits: Limits,
}

pub struct Program {
    pub name: String,
    pub directory: CString,
    /// Where it may be, in the order of the PATH. They are tried inside, where links may lead elsewhere.
    candidates: Vec<CString>,
    arguments: Strings,
    variables: Strings,
}

/// As `execve` takes them.
struct Strings {
    pointers: Vec<*const c_char>,
    _pointed_at: Vec<CString>,
}

impl Strings {
    fn new(texts: impl Iterator<Item = impl AsRef<OsStr>>) -> Result<Self, Error> {
        let strings: Vec<_> = texts.map(c_string).collect::<Result<_, _>>()?;
        let pointers = strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect();
        Ok(Self { pointers, _pointed_at: strings })
    }
}

impl Program {
    pub fn new(
        argv: &[OsString],
        variables: &BTreeMap<OsString, OsString>,
        directory: &Path,
    ) -> Result<Self, Error> {
        let name = argv.first().filter(|name| !name.is_empty()).ok_or(Error::Empty)?;
        let candidates = match variables.get(OsStr::new("PATH")) {
            Some(path) if !name.as_encoded_bytes().contains(&b'/') => std::env::split_paths(path)
                .map(|folder| c_string(folder.join(name)))
                .collect::<Result<_, _>>()?,
            _ => vec![c_string(name)?],
        };
        let assignments = variables.iter().map(|(name, value)| [&**name, &**value].join(OsStr::new("=")));
        Ok(Self {
            name: name.to_string_lossy().into_owned(),
            directory: c_string(directory)?,
            candidates,
            arguments: Strings::new(argv.iter())?,
            variables: Strings::new(assignments)?,
        })
    }

    /// Returns only if it fails.
    fn execute(&self) -> io::Error {
        let mut reason = io::Error::from_raw_os_error(libc::ENOENT);
        for path in &self.candidates {
            // SAFETY: both lists end in a null pointer, and their strings live as long as `self`.
            unsafe {
                libc::execve(
                    path.as_ptr(),
                    self.arguments.pointers.as_ptr(),
                    self.variables.pointers.as_ptr(),
                )
            };
            let error = io::Error::last_os_error();
            match error.raw_os_error() {
                Some(libc::ENOENT | libc::ENOTDIR) => {}
                Some(libc::EACCES) => reason = error,
                _ => return error,
            }
        }
        reason
    }
}

/// These run after the fork, so they keep the keeper's rule.
impl Launch {
    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.cgroup.iter().map(|group| group.entrance.as_fd()).chain([self.ruleset.as_fd()])
    }

    pub fn become_command(&self, channel: &UnixStream) -> Result<Infallible, Failure> {
        self.limit().map_err(at(Stage::Limits))?;
        give_up_privileges().map_err(at(Stage::Privileges))?;
        // SAFETY: it is a C string.
        check(unsafe { libc::chdir(self.program.directory.as_ptr()) }).map_err(at(Stage::Directory))?;
        // SAFETY: it takes numbers.
        check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, self.ruleset.as_raw_fd(), 0) })
            .map_err(at(Stage::Landlock))?;
        self.install_filter(channel).map_err(at(Stage::Seccomp))?;
        Err((Stage::Execute, self.program.execute()))
    }

    fn limit(&self) -> io::Result<()> {
        if let Some(group) = &self.cgroup {
            rustix::io::write(&group.entrance, b"0")?;
        }
        // Only in a user namespace does the kernel count the run's processes apart from the user's. This brakes a
        // fork bomb, and leaves room for the watchdog to see that the limit was passed.
        let counted_apart = self.namespaces.is_some() && self.host.is_linux_5_19();
        let processes = if counted_apart { self.limits.processes.saturating_add(64) } else { u64::MAX };
        let limits = [
            (libc::RLIMIT_CORE, 0),
            (libc::RLIMIT_FSIZE, self.limits.disk_bytes),
            (libc::RLIMIT_NPROC, processes),
        ];
        for (resource, most) in limits {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            // SAFETY: `limit` outlives both calls.
            unsafe {
                check(libc::getrlimit(resource, &mut limit))?;
                limit =
                    libc::rlimit { rlim_cur: limit.rlim_cur.min(most), rlim_max: limit.rlim_max.min(most) };
                check(libc::setrlimit(resource, &limit))?;
            }
        }
        Ok(())
    }

    fn install_filter(&self, channel: &UnixStream) -> io::Result<()> {
        let flags = match (self.host.namespaces, self.host.is_linux_5_19()) {
            (true, _) => 0,
            (false, false) => libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
            (false, true) => {
                libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
            }
        };
        // Before Linux 5.16 a filter would also switch on mitigations that slow every program down.
        let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        let program = libc::sock_fprog {
            len: self.filter.len() as u16,
            filter: self.filter.as_ptr().cast_mut().cast(),
        };
        // SAFETY: seccompiler's instructions have the kernel's layout, and the kernel only reads them.
        let listener = check(unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
        })?;
        if self.host.namespaces {
            return Ok(());
        }
        // SAFETY: it is open until `execve` closes it.
        channel::send(channel, Report::Listener, Some(unsafe { BorrowedFd::borrow_raw(listener as i32) }))
    }
}

fn give_up_privileges() -> io::Result<()> {
    // A session of its own has no terminal, and no process group that an outsider is in.
    // SAFETY: it takes nothing.
    check(unsafe { libc::setsid() })?;
    sys::prctl(libc::PR_SET_NO_NEW_PRIVS, 1)?;
    // It fails past the last capability, and for an ordinary user. Neither could gain one back anyway.
    let _ = (0..64).try_for_each(|capability| sys::prctl(libc::PR_CAPBSET_DROP, capability));
    sys::drop_capabilities()?;
    sys::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as usize)
}
