//! How much a run has written. Walking its folders is slow, so the file systems' free space says when it is worth it.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use libc::pid_t;

use super::processes;

/// Another program may free as much as the run writes, so the folders are also walked now and then.
const FIRST_WALK: Duration = Duration::from_secs(2);
const PAUSE_PER_WALK: u32 = 200;
/// Files' times lag by up to this.
const CLOCK_TICK: Duration = Duration::from_millis(10);
/// What an empty file is taken to cost, as there are only so many inodes.
const LEAST_BYTES: u64 = 1024;

pub struct Disk<'a> {
    folders: &'a [PathBuf],
    devices: HashSet<u64>,
    limit: u64,
    /// In seconds and nanoseconds.
    started: (i64, i64),
    /// A folder on each file system, and the free bytes there: at first, and when last seen.
    free: Vec<(&'a PathBuf, u64, u64)>,
    /// The last walk's sum, and all that the file systems have lost since.
    at_most: u64,
    next_walk: Instant,
}

fn free_bytes(folder: &PathBuf) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |space| space.f_bfree.saturating_mul(space.f_frsize))
}

pub fn used_bytes(file_system: &OwnedFd) -> u64 {
    let Ok(space) = rustix::fs::fstatvfs(file_system) else { return 0 };
    (space.f_blocks - space.f_bfree) * space.f_frsize + (space.f_files - space.f_ffree) * LEAST_BYTES
}

impl<'a> Disk<'a> {
    pub fn new(folders: &'a [PathBuf], limit: u64) -> Self {
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(CLOCK_TICK);
        let started = (started.as_secs() as i64, started.subsec_nanos().into());
        let mut devices = HashSet::new();
        let apart =
            folders.iter().filter(|folder| folder.metadata().is_ok_and(|it| devices.insert(it.dev())));
        let free = apart
            .map(|folder| (folder, free_bytes(folder)))
            .map(|(folder, free)| (folder, free, free))
            .collect();
        Self { folders, devices, limit, started, free, at_most: 0, next_walk: Instant::now() + FIRST_WALK }
    }

    /// Without a keeper, the run is over.
    pub fn is_over(&mut self, keeper: Option<pid_t>, elsewhere: u64) -> bool {
        let Some(limit) = self.limit.checked_sub(elsewhere) else { return true };
        for (folder, _, last) in &mut self.free {
            let now = free_bytes(folder);
            self.at_most = self.at_most.saturating_add(std::mem::replace(last, now).saturating_sub(now));
        }
        let now = Instant::now();
        if self.at_most > limit || (keeper.is_some() && now >= self.next_walk) {
            self.at_most = self.walk(keeper);
            self.next_walk = Instant::now() + (now.elapsed() * PAUSE_PER_WALK).max(FIRST_WALK);
        }
        self.at_most > limit
    }

    fn walk(&self, keeper: Option<pid_t>) -> u64 {
        let (mut sum, mut seen, mut is_whole) = (0u64, HashSet::new(), true);
        let mut count = |file: &Metadata| {
            let is_new = (file.ctime(), file.ctime_nsec()) >= self.started;
            if is_new && (file.nlink() == 1 || seen.insert((file.dev(), file.ino()))) {
                sum = sum.saturating_add((file.blocks() * 512).max(LEAST_BYTES));
            }
        };
        let mut pending = self.folders.to_vec();
        while let Some(folder) = pending.pop() {
            let listed = fs::read_dir(folder).and_then(|entries| {
                entries.flatten().try_for_each(|entry| match entry.metadata() {
                    Ok(file) => {
                        count(&file);
                        pending.extend(file.is_dir().then(|| entry.path()));
                        Ok(())
                    }
                    Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                    Err(error) => Err(error),
                })
            });
            is_whole &= !listed
                .is_err_and(|error| !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory));
        }
        let open =
            keeper.into_iter().flat_map(processes::descendants).flat_map(|it| processes::open_files(it.id));
        open.filter(|file| file.nlink() == 0 && self.devices.contains(&file.dev()))
            .for_each(|deleted| count(&deleted));
        // What a locked or endlessly deep folder holds can only be told from the free space.
        let lost = self.free.iter().map(|(_, first, last)| first.saturating_sub(*last)).sum();
        if is_whole { sum } else { sum.max(lost) }
    }
}
