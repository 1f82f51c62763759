//! Touches what commands wrote. None of them is running by then, so a check still holds when it is acted on.

use std::path::Path;
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

const MAX_REPORT_BYTES: u64 = 128 << 20;

/// Whether `path`, which starts with a real path, exists and has no link in it.
pub fn is_real(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// The regular files below `folder` that are wanted by their relative paths.
pub fn reports_in(folder: &Path, is_wanted: &dyn Fn(&Path) -> bool) -> impl Iterator<Item = DirEntry> {
    let walk = WalkDir::new(folder).follow_root_links(false).sort_by_file_name().into_iter();
    let files = walk.filter_entry(|entry| entry.file_name() != "node_modules").flatten();
    files.filter(move |entry| {
        entry.file_type().is_file() && entry.path().strip_prefix(folder).is_ok_and(is_wanted)
    })
}

/// None stands for one that is too large.
pub fn read_reports(
    folder: &Path,
    is_wanted: &dyn Fn(&Path) -> bool,
) -> impl Iterator<Item = Option<Vec<u8>>> {
    let mut left = MAX_REPORT_BYTES;
    reports_in(folder, is_wanted).map(move |entry| {
        left = left.checked_sub(entry.metadata().ok()?.len())?;
        fs::read(entry.path()).ok()
    })
}

/// Copies folders, regular files and links as they are. `from` may be missing.
pub fn copy_tree(from: &Path, to: &Path, is_wanted: &dyn Fn(&str) -> bool) -> io::Result<()> {
    if !is_real(from) {
        return Ok(());
    }
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(target)?;
        } else if entry.file_type().is_symlink() {
            link(&fs::read_link(entry.path())?, &target)?;
        } else if entry.file_type().is_file() && is_wanted(&entry.file_name().to_string_lossy()) {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

pub fn move_tree(from: &Path, to: &Path) -> io::Result<()> {
    tracegate_sandbox::remove_tree(to)?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => copy_tree(from, to, &|_| true),
        moved => moved,
    }
}

#[cfg(unix)]
pub fn link(target: &Path, place: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, place)
}

#[cfg(not(unix))]
pub fn link(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn reports_are_regular_files_of_a_bounded_size() {
        let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::write(outside.path().join("canary"), "canary").unwrap();
        link(outside.path(), &folder.path().join("a-folder")).unwrap();
        link(&outside.path().join("canary"), &folder.path().join("b-file")).unwrap();
        assert!(
            std::process::Command::new("mkfifo").arg(folder.path().join("c")).status().unwrap().success()
        );
        fs::File::create(folder.path().join("d-large")).unwrap().set_len(MAX_REPORT_BYTES + 1).unwrap();
        fs::write(folder.path().join("e"), "report").unwrap();

        let read: Vec<_> = read_reports(folder.path(), &|_| true).collect();
        assert_eq!(read, [None, Some(b"report".to_vec())]);
    }
}
