//! What this kernel can enforce, and the words for it.

use std::path::Path;

use landlock::ABI;
use tracegate_domain::Isolation;

use super::sys;
use super::watchdog::size;
use crate::{Error, Limits, Unavailable};

#[derive(Clone, Copy)]
pub struct Host {
    pub landlock: ABI,
    pub namespaces: bool,
}

impl Host {
    /// Namespaces are taken for granted until a run shows otherwise.
    pub fn examine() -> Result<Self, Unavailable> {
        let version = sys::landlock_version().map_err(|error| {
            let (cause, remedy) = match error.raw_os_error() {
                Some(libc::EOPNOTSUPP) => (
                    "Landlock is switched off in this kernel".to_owned(),
                    "Add `landlock` to the kernel's `lsm=` parameter, and restart",
                ),
                _ => (
                    format!("Landlock does not answer ({error})"),
                    "Use Linux 5.13 or later, built with Landlock. In a container, use Docker 23 or later, \
                     or allow the `landlock_*` calls in its seccomp profile",
                ),
            };
            Unavailable { cause, remedy }
        })?;
        if !Path::new("/proc/thread-self/children").exists() {
            return Err(Unavailable {
                cause: "/proc does not list a process's children".to_owned(),
                remedy: "Mount /proc, on a kernel built with CONFIG_PROC_CHILDREN",
            });
        }
        Ok(Self { landlock: ABI::from(version), namespaces: true })
    }

    pub fn is_linux_5_19(self) -> bool {
        self.landlock >= ABI::V2
    }

    pub fn governs_truncation(self) -> bool {
        self.landlock >= ABI::V3
    }

    pub fn governs_devices(self) -> bool {
        self.landlock >= ABI::V5
    }

    /// Signals and abstract Unix sockets.
    pub fn has_scopes(self) -> bool {
        self.landlock >= ABI::V6
    }

    /// Whether a command could reach none of the host's sockets with a Unix socket of its own.
    pub fn contains_unix_sockets(self, network: bool) -> bool {
        self.landlock >= ABI::V9 || (self.namespaces && (!network || self.has_scopes()))
    }

    pub fn isolation(self, limits: &Limits, refusal: Option<&str>, has_cgroup: bool) -> Isolation {
        let mut enforced = vec![
            format!("files confined by Landlock (ABI {})", self.landlock),
            "system calls filtered by seccomp".to_owned(),
            "no network, not even the host's loopback".to_owned(),
            "no capabilities, and an allow-listed environment".to_owned(),
        ];
        let mut lacking = Vec::new();
        match refusal {
            None => enforced.push("namespaces: private mounts, /tmp, process table and loopback".to_owned()),
            Some(refusal) => lacking.extend([
                format!("namespaces ({refusal}): Landlock and seccomp stand in"),
                "a private loopback and terminals: tests that open a port or a terminal fail".to_owned(),
                "a private process table and mounts: other processes' command lines show, and whether a path exists"
                    .to_owned(),
            ]),
        }
        if !self.contains_unix_sockets(false) {
            lacking.push("abstract and datagram Unix sockets (Linux 7.1): they are refused".to_owned());
        }
        if !self.is_linux_5_19() {
            lacking.push("moving files between folders (Linux 5.19): builds that do so fail".to_owned());
        }
        if !has_cgroup {
            lacking.push("a delegated cgroup: a watchdog measures memory and processes".to_owned());
        }
        enforced.push(format!(
            "limits: {} s, {} of memory, {} processes, {} of disk, {} of output",
            limits.time.as_secs(),
            size(limits.memory_bytes),
            limits.processes,
            size(limits.disk_bytes),
            size(limits.output_bytes),
        ));
        Isolation { enforced, lacking }
    }
}

pub fn failed_trial(error: &Error) -> Unavailable {
    let remedy = "Allow user namespaces, or the `seccomp` and `landlock_*` calls, and let TMPDIR name a writable folder";
    match error {
        Error::Unavailable(unavailable) => unavailable.clone(),
        Error::Setup { step, cause } => Unavailable { cause: format!("could not {step}: {cause}"), remedy },
        Error::TooWide(_) | Error::Hidden(_) => Unavailable {
            cause: error.to_string().trim_end_matches('.').to_owned(),
            remedy: "Mend TRACEGATE_SANDBOX_TOOLCHAINS",
        },
        other => Unavailable { cause: other.to_string().trim_end_matches('.').to_owned(), remedy },
    }
}
