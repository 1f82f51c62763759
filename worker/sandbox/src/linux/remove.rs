//! Removes a tree that untrusted code has shaped: it takes no stack, path or descriptor for each level.

use std::ffi::{CStr, CString};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use rustix::fs::{AtFlags, CWD, Dir, Mode, OFlags};
use rustix::io::Errno;

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

pub fn remove_tree(path: &Path) -> io::Result<()> {
    // A slash at the end would make the kernel follow a link.
    let path = path.components().as_path();
    if !fs::symlink_metadata(path)?.is_dir() {
        return fs::remove_file(path);
    }
    let mut folder = enter(CWD, &CString::new(path.as_os_str().as_bytes())?)?;
    // For each level, the folders that are left. The last of them is the one that was entered.
    let mut levels = vec![remove_files(&folder)?];
    while let Some(level) = levels.last() {
        if let Some(name) = level.last() {
            folder = enter(&folder, name)?;
            levels.push(remove_files(&folder)?);
            continue;
        }
        levels.pop();
        if let Some(emptied) = levels.last_mut().and_then(Vec::pop) {
            folder = rustix::fs::openat(&folder, c"..", FOLDER, Mode::empty())?;
            rustix::fs::unlinkat(&folder, emptied, AtFlags::REMOVEDIR)?;
        }
    }
    fs::remove_dir(path)
}

fn enter(parent: impl AsFd, name: &CStr) -> io::Result<OwnedFd> {
    let open = || rustix::fs::openat(&parent, name, FOLDER, Mode::empty());
    let folder = match open() {
        // A link would have failed otherwise.
        Err(Errno::ACCESS) => {
            rustix::fs::chmodat(&parent, name, Mode::RWXU, AtFlags::empty()).and_then(|()| open())?
        }
        opened => opened?,
    };
    if rustix::fs::fstat(&folder)?.st_mode & 0o700 != 0o700 {
        rustix::fs::fchmod(&folder, Mode::RWXU)?;
    }
    Ok(folder)
}

/// Gives the folders in it that are not empty.
fn remove_files(folder: &OwnedFd) -> io::Result<Vec<CString>> {
    let mut folders = Vec::new();
    for entry in Dir::read_from(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        if name == c"." || name == c".." {
            continue;
        }
        match rustix::fs::unlinkat(folder, name, AtFlags::empty()) {
            Err(Errno::ISDIR) => match rustix::fs::unlinkat(folder, name, AtFlags::REMOVEDIR) {
                Err(Errno::NOTEMPTY | Errno::EXIST) => folders.push(name.to_owned()),
                removed => removed?,
            },
            Err(Errno::NOENT) => {}
            removed => removed?,
        }
    }
    Ok(folders)
}
