//! Lists the files of a project.

use std::collections::VecDeque;
use std::io::{self, Read};

use super::MAX_POLICY_BYTES;
use crate::Folder;

/// A project with more files and folders is refused.
const MAX_ENTRIES: usize = 1_000_000;

/// The paths under `folder`, sorted; those of folders end in `/`. `enters` is asked about each folder.
pub(super) fn walk(folder: &dyn Folder, enters: impl Fn(&str) -> bool) -> io::Result<Vec<String>> {
    let (mut found, mut todo) = (Vec::new(), VecDeque::from([String::new()]));
    while let Some(parent) = todo.pop_front() {
        for path in folder.list(&parent)?.into_iter().map(|name| format!("{parent}{name}")) {
            if path.ends_with('/') {
                if !enters(&path) {
                    continue;
                }
                todo.push_back(path.clone());
            }
            found.push(path);
        }
        if found.len() > MAX_ENTRIES {
            return Err(io::Error::other(format!("it holds more than {MAX_ENTRIES} files")));
        }
    }
    found.sort();
    Ok(found)
}

/// The last segment of a path, with its `/` if it is a folder's.
pub(super) fn name_of(path: &str) -> &str {
    path.split_inclusive('/').next_back().unwrap_or(path)
}

pub(super) fn read_text(folder: &dyn Folder, path: &str) -> io::Result<String> {
    let mut bytes = Vec::new();
    if folder.open(path)?.take(MAX_POLICY_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_POLICY_BYTES {
        return Err(io::Error::other(format!("{path} is larger than {} MiB", MAX_POLICY_BYTES >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
