//! What the keeper does in its new namespaces. It runs after the fork, so it keeps the keeper's rule.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::Write;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::{io, ptr};

use landlock::{AccessFs, BitFlags};
use libc::{c_int, c_ulong};
use rustix::fs::{CWD, FileType, Mode, OFlags};

use super::channel::{self, Failure, Report, Stage, at};
use super::host::Host;
use super::mounts::{self, Action, Step};
use super::scratch::Scratch;
use super::sys::{self, check};
use super::view::View;
use super::{c_string, rules};
use crate::{Error, Limits};

/// The file system in memory is this much larger than the limits, so that passing one is seen, and named.
const HEADROOM_BYTES: u64 = 64 << 20;

pub struct Namespaces {
    pub flags: c_int,
    pub steps: Vec<Step>,
    user_map: String,
    group_map: String,
    scratch: CString,
    scratch_options: CString,
    root: CString,
    /// Landlock's rules for the file systems that do not exist before the fork.
    rules: Vec<(CString, BitFlags<AccessFs>)>,
}

impl Namespaces {
    pub fn plan(
        view: &View,
        scratch: &Scratch,
        network: bool,
        host: Host,
        limits: &Limits,
    ) -> Result<Self, Error> {
        let (user, group) = sys::user_and_group();
        let always = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
        let size = limits.memory_bytes.min(limits.disk_bytes).saturating_add(HEADROOM_BYTES);
        let mut rules = vec![
            (c".".into(), AccessFs::ReadDir.into()),
            (c"proc".into(), AccessFs::ReadFile.into()),
            (c"dev/pts".into(), rules::for_devices(host)),
        ];
        for folder in scratch.folders() {
            rules.push((c_string(folder)?, rules::for_writing(host)));
        }
        Ok(Self {
            flags: if network { always } else { always | libc::CLONE_NEWNET },
            steps: mounts::plan(view, scratch)?,
            user_map: format!("{user} {user} 1"),
            group_map: format!("{group} {group} 1"),
            scratch: c_string(&scratch.path)?,
            scratch_options: c_string(format!("mode=700,size={size}"))?,
            root: c_string(scratch.root())?,
            rules,
        })
    }

    pub fn enter(&self, ruleset: BorrowedFd, channel: &UnixStream) -> Result<(), Failure> {
        let identity = [
            (c"/proc/self/setgroups", "deny"),
            (c"/proc/self/uid_map", &self.user_map),
            (c"/proc/self/gid_map", &self.group_map),
        ];
        for (path, text) in identity {
            let file = rustix::fs::open(path, OFlags::WRONLY, Mode::empty());
            file.and_then(|file| rustix::io::write(file, text.as_bytes())).map_err(at(Stage::Identity))?;
        }
        if self.flags & libc::CLONE_NEWNET != 0 {
            raise_loopback().map_err(at(Stage::Loopback))?;
        }
        self.begin_root(channel).map_err(at(Stage::Root))?;
        for (number, step) in self.steps.iter().enumerate() {
            take(step).map_err(at(Stage::Mount(number)))?;
        }
        self.rules
            .iter()
            .try_for_each(|(path, access)| allow(ruleset, path, *access))
            .map_err(at(Stage::Landlock))?;
        switch_root().map_err(at(Stage::Root))
    }

    fn begin_root(&self, channel: &UnixStream) -> io::Result<()> {
        mount(c"none", c"/", libc::MS_REC | libc::MS_PRIVATE, c"")?;
        mount(c"tmpfs", &self.scratch, libc::MS_NOSUID | libc::MS_NODEV, &self.scratch_options)?;
        let scratch = rustix::fs::open(&*self.scratch, OFlags::PATH, Mode::empty())?;
        channel::send(channel, Report::Scratch, Some(scratch.as_fd()))?;
        rustix::fs::mkdir(&*self.root, Mode::RWXU)?;
        mount(c"tmpfs", &self.root, libc::MS_NOSUID | libc::MS_NODEV, c"mode=755")?;
        // SAFETY: it is a C string.
        check(unsafe { libc::chdir(self.root.as_ptr()) }).map(drop)
    }
}

fn take(Step { path, action }: &Step) -> io::Result<()> {
    match action {
        Action::Folder => Ok(rustix::fs::mkdir(&**path, Mode::from(0o755))?),
        Action::File => Ok(rustix::fs::mknodat(CWD, &**path, FileType::RegularFile, Mode::empty(), 0)?),
        Action::Text(text) => {
            let file = rustix::fs::open(&**path, OFlags::CREATE | OFlags::WRONLY, Mode::RUSR | Mode::WUSR)?;
            File::from(file).write_all(text.as_bytes())
        }
        Action::Link(target) => Ok(rustix::fs::symlink(&**target, &**path)?),
        Action::Fresh { kind, flags, options } => mount(kind, path, *flags, options),
        Action::Bind { source, attributes } => match mount(source, path, libc::MS_BIND | libc::MS_REC, c"") {
            // Root sees into other users' folders only outside the namespace. The command could not either.
            Err(error)
                if error.raw_os_error() == Some(libc::EACCES)
                    && attributes & libc::MOUNT_ATTR_RDONLY != 0 =>
            {
                // A mask that is left out would show what it is to hide.
                if source.as_c_str() == mounts::MASK { Err(error) } else { Ok(()) }
            }
            Err(error) => Err(error),
            Ok(()) => restrict(path, *attributes, libc::AT_RECURSIVE),
        },
        Action::Seal => restrict(path, libc::MOUNT_ATTR_RDONLY, 0),
    }
}

/// A new file system's source is its type.
fn mount(source: &CStr, target: &CStr, flags: c_ulong, options: &CStr) -> io::Result<()> {
    // SAFETY: all are C strings.
    check(unsafe {
        libc::mount(source.as_ptr(), target.as_ptr(), source.as_ptr(), flags, options.as_ptr().cast())
    })
    .map(drop)
}

fn restrict(path: &CStr, attr_set: u64, flags: c_int) -> io::Result<()> {
    let attributes = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let size = size_of_val(&attributes);
    // SAFETY: the path is a C string, and the size is that of the attributes.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, &attributes, size)
    })
    .map(drop)
}

/// The old root ends up on top of the new one, and is taken off.
fn switch_root() -> io::Result<()> {
    let here = c".".as_ptr();
    // SAFETY: it is a C string.
    unsafe {
        check(libc::syscall(libc::SYS_pivot_root, here, here))?;
        check(libc::umount2(here, libc::MNT_DETACH)).map(drop)
    }
}

fn raise_loopback() -> io::Result<()> {
    // SAFETY: the descriptor is new, zero is a valid `ifreq`, and the request outlives the call.
    unsafe {
        let socket = OwnedFd::from_raw_fd(check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?);
        let mut request: libc::ifreq = std::mem::zeroed();
        (request.ifr_name[0], request.ifr_name[1]) = (b'l' as _, b'o' as _);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}

/// The `landlock` crate does not promise that adding a rule allocates nothing.
fn allow(ruleset: BorrowedFd, path: &CStr, access: BitFlags<AccessFs>) -> io::Result<()> {
    const PATH_BENEATH: c_int = 1;
    #[repr(C, packed)]
    struct Rule(u64, c_int);

    let folder = rustix::fs::open(path, OFlags::PATH, Mode::empty())?;
    let rule = Rule(access.bits(), folder.as_raw_fd());
    // SAFETY: the rule has the kernel's layout, and outlives the call.
    check(unsafe {
        libc::syscall(libc::SYS_landlock_add_rule, ruleset.as_raw_fd(), PATH_BENEATH, ptr::from_ref(&rule), 0)
    })
    .map(drop)
}
