//! The steps that build a view as a private root.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};

use libc::{
    MOUNT_ATTR_NODEV, MOUNT_ATTR_NOSUID, MOUNT_ATTR_RDONLY, MS_NOEXEC, MS_NOSUID, MS_RDONLY, c_ulong,
};

use super::c_string;
use super::scratch::Scratch;
use super::view::{Access, View};
use crate::Error;

/// Mounted without devices, it cannot be opened.
pub const MASK: &CStr = c"/dev/null";

const WRITABLE: u64 = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
const READ_ONLY: u64 = WRITABLE | MOUNT_ATTR_RDONLY;
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

pub struct Step {
    /// If relative, from the new root.
    pub path: CString,
    pub action: Action,
}

pub enum Action {
    Folder,
    File,
    Text(String),
    Link(CString),
    Fresh {
        kind: &'static CStr,
        flags: c_ulong,
        options: &'static CStr,
    },
    Bind {
        source: CString,
        attributes: u64,
    },
    /// Makes one mount read-only, once the mount points in it are made.
    Seal,
}

struct Node {
    /// What has to be made first, unless the host's own is there.
    point: Option<Action>,
    action: Action,
    /// It starts empty, and so has none of the host's paths.
    is_blank: bool,
}

impl Node {
    fn blank(action: Action) -> Self {
        Self { point: Some(Action::Folder), action, is_blank: true }
    }

    fn fresh(kind: &'static CStr, flags: c_ulong, options: &'static CStr) -> Self {
        Self::blank(Action::Fresh { kind, flags: flags | MS_NOSUID | MS_NOEXEC, options })
    }

    fn host(source: CString, attributes: u64, is_folder: bool) -> Self {
        let point = Some(if is_folder { Action::Folder } else { Action::File });
        Self { point, action: Action::Bind { source, attributes }, is_blank: false }
    }
}

pub fn plan(view: &View, scratch: &Scratch) -> Result<Vec<Step>, Error> {
    let step = |path: &Path, action| {
        Ok::<_, Error>(Step {
            path: c_string(Path::new(".").join(path.strip_prefix("/").unwrap_or(path)))?,
            action,
        })
    };
    let mut steps = Vec::new();
    for (path, text) in scratch.contents() {
        steps.push(Step {
            path: c_string(path)?,
            action: text.map_or(Action::Folder, |text| Action::Text(text.to_owned())),
        });
    }
    let mut seals = vec![step(Path::new("/"), Action::Seal)?];
    let mut made = HashSet::new();
    let mut enclosing: Vec<(PathBuf, bool)> = Vec::new();
    for (path, node) in nodes(view, scratch)? {
        while enclosing.pop_if(|(above, _)| !path.starts_with(above)).is_some() {}
        let (above, is_blank) =
            enclosing.last().map_or((Path::new("/"), true), |(path, blank)| (path, *blank));
        if is_blank {
            let between: Vec<_> = path.ancestors().skip(1).take_while(|folder| *folder != above).collect();
            for folder in between.into_iter().rev().filter(|folder| made.insert(folder.to_path_buf())) {
                steps.push(step(folder, Action::Folder)?);
            }
            steps.extend(node.point.map(|point| step(&path, point)).transpose()?);
        } else if matches!(node.action, Action::Link(_)) {
            continue;
        }
        if matches!(node.action, Action::Fresh { kind, .. } if kind == c"tmpfs") {
            seals.push(step(&path, Action::Seal)?);
        }
        steps.push(step(&path, node.action)?);
        enclosing.push((path, node.is_blank));
    }
    steps.append(&mut seals);
    Ok(steps)
}

fn nodes(view: &View, scratch: &Scratch) -> Result<BTreeMap<PathBuf, Node>, Error> {
    let mut nodes = BTreeMap::new();
    let links = view.links.iter().map(|(link, target)| (link.as_path(), target.as_path()));
    for (link, target) in links.chain(DEVICE_LINKS.map(|(link, target)| (Path::new(link), Path::new(target))))
    {
        nodes.insert(
            link.to_owned(),
            Node { point: None, action: Action::Link(c_string(target)?), is_blank: false },
        );
    }
    let inside = scratch.places();
    for (source, path) in [
        (scratch.home(), inside.home),
        (scratch.temporary(), inside.temporary),
        (scratch.shared(), "/dev/shm".into()),
    ] {
        nodes.insert(path, Node::blank(Action::Bind { source: c_string(source)?, attributes: WRITABLE }));
    }
    // The keeper's command line is ours, so only the processes that a command may trace are shown.
    nodes.insert("/proc".into(), Node::fresh(c"proc", MS_RDONLY, c"hidepid=ptraceable"));
    nodes.insert("/dev/pts".into(), Node::fresh(c"devpts", 0, c"newinstance,ptmxmode=666,mode=620"));

    for (path, entry) in &view.entries {
        let bind = |attributes| Ok::<_, Error>(Node::host(c_string(path)?, attributes, entry.is_folder));
        let node = match entry.access {
            Access::Read => bind(READ_ONLY)?,
            Access::Device => bind(MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY)?,
            Access::Write => bind(WRITABLE)?,
            Access::Unread | Access::Hidden if entry.is_folder => Node::fresh(c"tmpfs", 0, c"mode=111"),
            Access::Unread | Access::Hidden => Node::host(MASK.to_owned(), READ_ONLY, false),
        };
        nodes.insert(path.clone(), node);
    }
    // A mount point cannot be renamed. Otherwise a command could move what is hidden to where the next one sees it.
    for (hidden, writable) in &view.hidden_in_writable {
        for folder in hidden.ancestors().skip(1).take_while(|folder| folder != writable) {
            nodes.insert(folder.to_owned(), Node::host(c_string(folder)?, WRITABLE, true));
        }
    }
    Ok(nodes)
}
