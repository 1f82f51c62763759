//! The limits that have to be measured.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use libc::pid_t;

use super::cgroup::Group;
use super::processes;
use crate::Limits;

const SHORTEST_PAUSE: Duration = Duration::from_millis(40);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// Between those bounds, measuring takes this share of one core.
const PAUSE_PER_WORK: u32 = 100;
const ROUNDS_PER_LOOK_AT_FILES: u64 = 8;

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Memory,
    Processes,
    Disk,
    Output,
}

impl Limit {
    pub fn describe(self, limits: &Limits) -> String {
        let (what, setting) = match self {
            Self::Memory => (format!("used more than {} of memory", size(limits.memory_bytes)), "MEMORY_MB"),
            Self::Processes => {
                (format!("ran more than {} processes and threads", limits.processes), "PROCESSES")
            }
            Self::Disk => (format!("wrote more than {} to disk", size(limits.disk_bytes)), "DISK_MB"),
            Self::Output => (format!("printed more than {}", size(limits.output_bytes)), "OUTPUT_MB"),
        };
        format!("The command {what}. TRACEGATE_SANDBOX_{setting} raises the limit.")
    }
}

pub fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let (shift, unit) =
        units.into_iter().find(|(shift, _)| bytes.trailing_zeros() >= *shift).unwrap_or((0, "bytes"));
    format!("{} {unit}", bytes >> shift)
}

/// Measures until a limit is passed, or the sender of `running` is dropped.
pub fn watch(running: &Receiver<()>, mut measure: impl FnMut() -> Option<Limit>) -> Option<Limit> {
    let mut pause = SHORTEST_PAUSE;
    while running.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        let started = Instant::now();
        if let Some(passed) = measure() {
            return Some(passed);
        }
        pause = (started.elapsed() * PAUSE_PER_WORK).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
    }
    None
}

pub fn memory_and_processes(
    keeper: pid_t,
    limits: &Limits,
    cgroup: Option<&Group>,
    in_scratch: impl Fn() -> u64,
) -> impl FnMut() -> Option<Limit> {
    let (mut rounds, mut in_files) = (0u64, 0);
    move || {
        if let Some(group) = cgroup {
            return group.passed();
        }
        let (mut ids, mut threads) = (Vec::new(), 0);
        for process in processes::descendants(keeper) {
            threads += process.threads;
            if threads > limits.processes {
                return Some(Limit::Processes);
            }
            ids.push(process.id);
        }
        rounds += 1;
        if rounds.is_multiple_of(ROUNDS_PER_LOOK_AT_FILES) {
            let files = ids.iter().copied().flat_map(processes::memory_files);
            in_files =
                files.map(|file| (file.ino(), file.blocks() * 512)).collect::<HashMap<_, _>>().values().sum();
        }
        let unmapped = in_files + in_scratch();
        let is_over = |measure: fn(pid_t) -> u64| {
            ids.iter().copied().map(measure).sum::<u64>() + unmapped > limits.memory_bytes
        };
        (is_over(processes::resident_bytes) && is_over(processes::proportional_bytes))
            .then_some(Limit::Memory)
    }
}
