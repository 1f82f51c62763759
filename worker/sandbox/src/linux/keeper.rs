//! The keeper: a fork of our process that starts the command, adopts its orphans and ends them all. It stays outside the
//! Landlock domain, so the command can neither signal it nor read it. With namespaces it is process 1.
//!
//! Other threads may have held locks at the fork, so nothing that it runs may allocate, lock or panic.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Instant;
use std::{fs::File, ptr};

use libc::{c_int, c_uint, pid_t, sigset_t};
use rustix::fs::{Mode, OFlags};

use super::channel::{self, Failure, Report, Stage, at};
use super::launch::Launch;
use super::sys::{self, check};

const STACK_BYTES: usize = 128 << 10;

struct Keeper<'a> {
    launch: &'a Launch,
    channel: &'a UnixStream,
}

/// Gives the keeper's process id.
pub fn start(launch: &Launch, channel: &UnixStream, output: [BorrowedFd; 2]) -> io::Result<pid_t> {
    let mut kept: Vec<_> =
        launch.descriptors().chain([channel.as_fd()]).map(|fd| fd.as_raw_fd() as c_uint).collect();
    kept.sort_unstable();
    let mut stack = Box::<[u128]>::new_uninit_slice(STACK_BYTES / size_of::<u128>());
    let flags = launch.namespaces.as_ref().map_or(0, |namespaces| namespaces.flags) | libc::SIGCHLD;

    // The keeper never unblocks a signal, so none of our handlers runs in it.
    let before = mask_signals(&signals(libc::sigfillset));
    // SAFETY: without a stack or CLONE_VM this is a fork. The child keeps the module's rule, and never returns.
    let forked =
        check(unsafe { libc::syscall(libc::SYS_clone, flags as usize, 0usize, 0usize, 0usize, 0usize) });
    if let Ok(0) = forked {
        let keeper = Keeper { launch, channel };
        let streams = [launch.input.as_fd(), output[0], output[1]];
        let ended = keeper.prepare(streams, &kept).and_then(|()| keeper.keep(&mut stack));
        if let Some(report) = ended.unwrap_or_else(|failure| Some(Report::failed(failure))) {
            let _nobody_listens = channel::send(channel, report, None);
        }
        // This also stops the broker, without which no new process group can be made.
        let _nobody_listens = channel.shutdown(Shutdown::Both);
        // When process 1 exits, the kernel kills the rest.
        if launch.namespaces.is_none() {
            end_descendants();
        }
        // SAFETY: it runs no destructor and no exit handler of the parent's.
        unsafe { libc::_exit(0) }
    }
    mask_signals(&before);
    Ok(forked? as pid_t)
}

impl Keeper<'_> {
    fn prepare(&self, streams: [BorrowedFd; 3], kept: &[c_uint]) -> Result<(), Failure> {
        detach(streams, kept).map_err(at(Stage::Keeper))?;
        if let Some(namespaces) = &self.launch.namespaces {
            namespaces.enter(self.launch.ruleset.as_fd(), self.channel)?;
        }
        // Its memory is a copy of ours, keys and all.
        sys::prctl(libc::PR_SET_DUMPABLE, 0).map_err(at(Stage::Keeper))
    }

    /// `None` if the run is no longer wanted.
    fn keep(&self, stack: &mut [MaybeUninit<u128>]) -> Result<Option<Report>, Failure> {
        let started = Instant::now();
        let mut wait = || {
            let deaths = deaths()?;
            let command = self.spawn(stack)?;
            loop {
                while let Ok((ended @ 1.., status)) = sys::wait(-1, libc::WNOHANG) {
                    if ended == command {
                        return Ok(Some(Report::Exited(status)));
                    }
                    // Orphans may die faster than they are reaped.
                    if started.elapsed() > self.launch.limits.time {
                        break;
                    }
                }
                let Some(left) = self.launch.limits.time.checked_sub(started.elapsed()) else {
                    return Ok(Some(Report::TimedOut));
                };
                let watched = [(self.channel.as_fd(), libc::POLLIN), (deaths.as_fd(), libc::POLLIN)];
                if sys::poll(watched, left)?[0] != 0 {
                    return io::Result::Ok(None);
                }
                let _only_a_wake_up = (&deaths).read(&mut [0; size_of::<libc::signalfd_siginfo>()]);
            }
        };
        wait().map_err(at(Stage::Keeper))
    }

    /// Like `posix_spawn`, it lends its memory to the child, which saves a second copy of our page tables.
    fn spawn(&self, stack: &mut [MaybeUninit<u128>]) -> io::Result<pid_t> {
        extern "C" fn child(keeper: *mut c_void) -> c_int {
            // SAFETY: the keeper is suspended in `spawn` until this process has executed or exited.
            let keeper = unsafe { &*keeper.cast::<Keeper>() };
            mask_signals(&signals(libc::sigemptyset));
            let Err(failure) = keeper.launch.become_command(keeper.channel);
            let _nobody_listens = channel::send(keeper.channel, Report::failed(failure), None);
            1
        }
        let (top, flags) = (stack.as_mut_ptr_range().end, libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD);
        // SAFETY: the stack is the child's alone and aligned to 16 bytes, and CLONE_VFORK keeps `self` in place.
        check(unsafe { libc::clone(child, top.cast(), flags, ptr::from_ref(self).cast_mut().cast()) })
    }
}

/// Lets go of our session, handlers and descriptors, among them the channels of other runs.
fn detach(streams: [BorrowedFd; 3], kept: &[c_uint]) -> io::Result<()> {
    // SAFETY: the name is a C string, and the rest take numbers. What owns the closed descriptors is never used
    // or dropped in this process.
    unsafe {
        check(libc::setsid())?;
        // Under a name of its own, it survives a `killall` of ours and can do its work.
        libc::prctl(libc::PR_SET_NAME, c"sandbox-keeper".as_ptr());
        for signal in 1..=libc::SIGRTMAX() {
            libc::signal(signal, libc::SIG_DFL);
        }
        for (number, stream) in (0..).zip(streams) {
            check(libc::dup2(stream.as_raw_fd(), number))?;
        }
        let mut first: c_uint = 3;
        for &next in kept.iter().chain(&[c_uint::MAX]) {
            if first < next {
                check(libc::syscall(libc::SYS_close_range, first, next - 1, 0))?;
            }
            first = next.saturating_add(1);
        }
    }
    sys::prctl(libc::PR_SET_CHILD_SUBREAPER, 1)
}

fn signals(fill: unsafe extern "C" fn(*mut sigset_t) -> c_int) -> sigset_t {
    // SAFETY: zero is a valid set, and `fill` is `sigemptyset` or `sigfillset`.
    unsafe {
        let mut set = std::mem::zeroed();
        fill(&mut set);
        set
    }
}

/// Gives the mask that there was.
fn mask_signals(blocked: &sigset_t) -> sigset_t {
    let mut before = signals(libc::sigemptyset);
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, blocked, &mut before) };
    before
}

/// It becomes readable when a child ends.
fn deaths() -> io::Result<File> {
    let mut set = signals(libc::sigemptyset);
    // SAFETY: the set is valid, and the descriptor is new.
    unsafe {
        libc::sigaddset(&mut set, libc::SIGCHLD);
        let fd = check(libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?;
        Ok(OwnedFd::from_raw_fd(fd).into())
    }
}

/// Kills its children until it has none: the children of each become its own. Killing a whole group cannot be
/// outrun by forking, and no new group can be made any more.
fn end_descendants() {
    while sys::wait(-1, libc::WNOHANG).is_ok() {
        let mut list = [0; 4096];
        let file = rustix::fs::open(c"/proc/thread-self/children", OFlags::RDONLY, Mode::empty());
        let Ok(length) = file.and_then(|file| rustix::io::read(file, &mut list)) else { return };
        // Each number ends in a space, unless it was cut short.
        let children = list.get(..length).unwrap_or_default().split_inclusive(|byte| *byte == b' ');
        let children = children.filter_map(|text| str::from_utf8(text).ok()?.strip_suffix(' ')?.parse().ok());
        for child in children.clone() {
            // SAFETY: they take numbers. An unreaped child keeps its id, and its group is in a session of the run's.
            unsafe {
                let group = libc::getpgid(child);
                if group > 1 && group != libc::getpid() {
                    libc::kill(-group, libc::SIGKILL);
                }
                libc::kill(child, libc::SIGKILL);
            }
        }
        // A child that is being traced cannot be reaped until its tracer is dead, so it is not waited for.
        children.for_each(|child| drop(sys::wait(child, libc::WNOHANG)));
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
}
