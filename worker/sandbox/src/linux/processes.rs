//! A run's processes, as /proc shows them. Any of them may end while it is read.

use std::fs::{self, Metadata};
use std::path::PathBuf;

use libc::pid_t;

pub struct Process {
    pub id: pid_t,
    pub threads: u64,
}

pub fn descendants(ancestor: pid_t) -> impl Iterator<Item = Process> {
    let mut pending = vec![ancestor];
    let next = move || {
        let mut process = Process { id: pending.pop()?, threads: 0 };
        for thread in entries(process.id, "task") {
            process.threads += 1;
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            pending.extend(children.split(' ').filter_map(|child| child.parse::<pid_t>().ok()));
        }
        Some(process)
    };
    std::iter::from_fn(next).skip(1)
}

/// `None` if there is no such process or thread.
pub fn descends_from(id: pid_t, ancestor: pid_t) -> Option<bool> {
    let parents = std::iter::successors(Some(stat_field(id, 1)?), |id| stat_field(*id, 1));
    Some(parents.take_while(|id| *id > 0).any(|id| id == ancestor))
}

pub fn group(id: pid_t) -> Option<pid_t> {
    stat_field(id, 2)
}

/// Quick to read, but a page that is shared counts for each process that has it.
pub fn resident_bytes(id: pid_t) -> u64 {
    kilobytes(id, "status", ["RssAnon:", "RssShmem:", "VmSwap:"]).unwrap_or(0) << 10
}

pub fn proportional_bytes(id: pid_t) -> u64 {
    kilobytes(id, "smaps_rollup", ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"])
        .map_or_else(|| resident_bytes(id), |sum| sum << 10)
}

pub fn open_files(id: pid_t) -> impl Iterator<Item = Metadata> {
    entries(id, "fd").filter_map(|entry| fs::metadata(entry.path()).ok())
}

/// Files made by `memfd_create` take memory without being mapped.
pub fn memory_files(id: pid_t) -> impl Iterator<Item = Metadata> {
    let is_in_memory = |name: PathBuf| name.as_os_str().as_encoded_bytes().starts_with(b"/memfd:");
    let paths = entries(id, "fd").map(|entry| entry.path());
    paths
        .filter(move |path| fs::read_link(path).is_ok_and(is_in_memory))
        .filter_map(|path| fs::metadata(path).ok())
}

fn entries(id: pid_t, folder: &str) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(format!("/proc/{id}/{folder}")).into_iter().flatten().flatten()
}

/// A process chooses its name, which stands in these files and may be any bytes.
fn text(id: pid_t, file: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(format!("/proc/{id}/{file}")).ok()?).into_owned())
}

/// Counted from the state, which follows the name.
fn stat_field(id: pid_t, field: usize) -> Option<pid_t> {
    text(id, "stat")?.rsplit_once(") ")?.1.split(' ').nth(field)?.parse().ok()
}

fn kilobytes(id: pid_t, file: &str, labels: [&str; 3]) -> Option<u64> {
    let sum = |text: String| {
        let value = |label| {
            text.lines()
                .find_map(|line| line.strip_prefix(label)?.trim().strip_suffix(" kB")?.parse::<u64>().ok())
        };
        labels.into_iter().map(value).sum::<Option<u64>>()
    };
    // Once the first thread has ended, only the others tell.
    let of_threads = || {
        entries(id, "task").find_map(|thread| sum(text(thread.file_name().to_str()?.parse().ok()?, file)?))
    };
    text(id, file).and_then(sum).or_else(of_threads)
}
