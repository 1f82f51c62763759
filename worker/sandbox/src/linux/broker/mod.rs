//! Without namespaces, the broker decides the calls that Landlock does not govern and a filter cannot judge.
//!
//! A command can change its memory while a call waits. So a call that was judged by a path is carried out here, on
//! what was judged. It goes on in the kernel only if it was judged by numbers, or if Landlock will judge it again.

mod attributes;
mod call;
mod files;
mod shared_memory;
mod sockets;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use libc::{c_long, pid_t};

pub use self::attributes::ATTRIBUTES;
use self::call::{Call, Reply};
pub use self::shared_memory::NAMING;
use super::{processes, sys};

/// They are always allowed while the broker lives. Afterwards no process can leave a group that is being killed.
pub const GROUPING: &[c_long] = &[libc::SYS_setsid, libc::SYS_setpgid];
/// These two lists name their target first.
pub const TUNING: &[c_long] = &[
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setscheduler,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setattr,
];
pub const SIGNALLING: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];
/// They name their target second. Each has the first argument by which that is one process.
pub const PRIORITIES: [(c_long, u64); 2] = [(libc::SYS_setpriority, 0), (libc::SYS_ioprio_set, 1)];

pub struct Broker<'a> {
    pub keeper: pid_t,
    pub writable: &'a [PathBuf],
    pub shared: &'a Path,
}

impl Broker<'_> {
    /// Serves until the keeper closes the channel. It needs a thread of its own, whose capabilities it drops.
    pub fn serve(&self, listener: OwnedFd, channel: &UnixStream) -> io::Result<()> {
        sys::drop_capabilities()?;
        loop {
            match sys::poll([(listener.as_fd(), libc::POLLIN), (channel.as_fd(), 0)], Duration::MAX)? {
                [0, 0] => {}
                [libc::POLLIN, 0] => {
                    // It fails if the caller was killed or interrupted meanwhile.
                    if let Ok(call) = Call::receive(listener.as_fd()) {
                        let _caller_is_gone = call.answer(self.decide(&call));
                    }
                }
                _ => return Ok(()),
            }
        }
    }

    fn decide(&self, call: &Call) -> io::Result<Reply> {
        match call.number {
            number if GROUPING.contains(&number) => Ok(Reply::Proceed),
            libc::SYS_kill if call.int(0) <= 0 => self.at_group(call.int(0).saturating_neg()),
            number if TUNING.contains(&number) || SIGNALLING.contains(&number) => {
                self.at_process(call.int(0))
            }
            libc::SYS_setpriority | libc::SYS_ioprio_set => self.at_process(call.int(1)),
            number if ATTRIBUTES.contains(&number) || number == libc::SYS_truncate => {
                attributes::change(call, self.writable)
            }
            libc::SYS_connect => sockets::connect(call, self.writable),
            _ => shared_memory::redirect(call, self.shared),
        }
    }

    fn at_process(&self, target: pid_t) -> io::Result<Reply> {
        match processes::descends_from(target, self.keeper) {
            Some(true) => Ok(Reply::Proceed),
            Some(false) => Err(io::Error::from_raw_os_error(libc::EPERM)),
            None => Err(io::Error::from_raw_os_error(libc::ESRCH)),
        }
    }

    /// A group lies in one session, so if one member is the run's, all are. 0 is the caller's own, and 1 is everyone.
    fn at_group(&self, group: pid_t) -> io::Result<Reply> {
        let is_member = |process: processes::Process| processes::group(process.id) == Some(group);
        if group == 0 || (group > 1 && processes::descendants(self.keeper).any(is_member)) {
            return Ok(Reply::Proceed);
        }
        Err(io::Error::from_raw_os_error(libc::ESRCH))
    }
}
