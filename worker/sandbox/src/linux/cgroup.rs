//! Limits that the kernel holds, where a version 2 cgroup was handed to us. Only groups made here are written to,
//! apart from switching controllers on in one that is marked as delegated.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::watchdog::Limit;
use crate::Limits;

const MOUNT: &str = "/sys/fs/cgroup";
const PREFIX: &str = "tracegate-run-";
/// A group that is this old and empty has lost its run.
const STALE: Duration = Duration::from_secs(60);

/// A group whose children can be limited.
pub struct Delegation(PathBuf);

pub struct Group {
    path: PathBuf,
    /// A process joins by writing 0 to it.
    pub entrance: File,
}

impl Delegation {
    pub fn find() -> Option<Self> {
        let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
        let own = Path::new(MOUNT).join(groups.lines().find_map(|line| line.strip_prefix("0::/"))?);
        // A group with processes cannot limit children. So systemd's `DelegateSubgroup=` puts us one below ours.
        let is_delegated =
            |group: &&Path| rustix::fs::getxattr(*group, "user.delegate", &mut [0u8; 1]).is_ok();
        let parent = own.parent().filter(is_delegated).unwrap_or(&own);
        let controllers = parent.join("cgroup.subtree_control");
        if parent != own {
            fs::write(&controllers, "+memory +pids").ok()?;
        }
        let enabled = fs::read_to_string(controllers).ok()?;
        if !["memory", "pids"].iter().all(|wanted| enabled.split_whitespace().any(|name| name == *wanted)) {
            return None;
        }
        // Moving a process needs this right on the group above both places.
        rustix::fs::access(parent.join("cgroup.procs"), rustix::fs::Access::WRITE_OK).ok()?;
        let delegation = Self(parent.to_owned());
        delegation.sweep();
        delegation.make_group(&Limits::default()).is_ok().then_some(delegation)
    }

    fn sweep(&self) {
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let age = entry.metadata().ok().and_then(|group| group.modified().ok()?.elapsed().ok());
            if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) && age > Some(STALE) {
                let _still_in_use = fs::remove_dir(entry.path());
            }
        }
    }

    pub fn make_group(&self, limits: &Limits) -> io::Result<Group> {
        let path = tempfile::Builder::new().prefix(PREFIX).tempdir_in(&self.0)?.keep();
        let entrance = File::options().write(true).open(path.join("cgroup.procs"));
        let group = Group { entrance: entrance.inspect_err(|_| drop(fs::remove_dir(&path)))?, path };
        fs::write(group.path.join("memory.max"), limits.memory_bytes.to_string())?;
        fs::write(group.path.join("pids.max"), limits.processes.to_string())?;
        let _swap_is_not_counted = fs::write(group.path.join("memory.swap.max"), "0");
        Ok(group)
    }
}

impl Group {
    pub fn passed(&self) -> Option<Limit> {
        let events =
            [("memory.events", "oom_kill ", Limit::Memory), ("pids.events", "max ", Limit::Processes)];
        let happened = |(file, event, _): &(&str, &str, Limit)| {
            let counts = fs::read_to_string(self.path.join(file)).unwrap_or_default();
            counts.lines().any(|line| line.strip_prefix(event).is_some_and(|count| count != "0"))
        };
        events.into_iter().find(happened).map(|(.., limit)| limit)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _swept_later = fs::remove_dir(&self.path);
    }
}
