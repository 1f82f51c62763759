//! Which files a command sees. Landlock's rules and the mounts are both made from this.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::scratch::Scratch;
use super::toolchains::Toolchains;
use super::{setup, system};
use crate::{Command, Config, Error};

const MAX_LINKS: usize = 40;

/// Where two name one path, the later one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// A place in a readable folder where settings are kept. Unlike what is hidden, its names may be listed.
    Unread,
    Read,
    Device,
    Write,
    Hidden,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub access: Access,
    pub is_folder: bool,
}

#[derive(Default)]
pub struct View {
    /// By real path. Each changes the access that the entry above it gives.
    pub entries: BTreeMap<PathBuf, Entry>,
    /// The links on the way to the entries, with their targets.
    pub links: BTreeMap<PathBuf, PathBuf>,
    pub hidden_in_writable: Vec<(PathBuf, PathBuf)>,
    pub directory: PathBuf,
    /// The entry that the directory lies in.
    pub top: PathBuf,
}

impl View {
    pub fn of(
        config: &Config,
        toolchains: &Toolchains,
        command: &Command,
        scratch: &Scratch,
        can_mask: bool,
    ) -> Result<Self, Error> {
        let mut view = Self::default();
        for path in config.hidden.iter().map(PathBuf::as_path).chain([&*scratch.parent]) {
            view.add_if_there(path, Access::Hidden);
        }
        // An earlier command may have put a link there, which must not be followed on its behalf.
        let is_planted =
            |path: &Path| command.writable.iter().any(|root| path != root && path.starts_with(root));
        for path in command.writable.iter().filter(|path| !is_planted(path)) {
            view.grant(path, Access::Write)?;
        }
        for path in command
            .readable
            .iter()
            .chain(&config.toolchains)
            .filter(|path| !is_planted(path) && path.exists())
        {
            view.grant(path, Access::Read)?;
        }
        let certificates = toolchains.certificates.iter().filter(|_| command.network);
        for path in toolchains.readable.iter().chain(certificates).filter(|path| !is_planted(path)) {
            view.add_if_there(path, Access::Read);
        }
        toolchains.unread.iter().for_each(|path| view.add_if_there(path, Access::Unread));
        system::DEVICES.iter().for_each(|path| view.add_if_there(Path::new(path), Access::Device));
        view.simplify();

        if let Some((hidden, writable)) = view.hidden_in_writable.first().filter(|_| !can_mask) {
            return Err(Error::CannotHide { hidden: hidden.clone(), writable: writable.clone() });
        }
        let entering = setup(format!("enter {}", command.directory.display()));
        view.directory = view.follow(&command.directory).map_err(entering)?.0;
        let nearest = view.directory.ancestors().find_map(|folder| view.entries.get_key_value(folder));
        view.top = match nearest.map(|(path, entry)| (path, entry.access)) {
            Some((path, Access::Read | Access::Write)) => path.clone(),
            None if view.directory == Path::new("/proc") => view.directory.clone(),
            _ => return Err(Error::DirectoryOutside(command.directory.clone())),
        };
        Ok(view)
    }

    pub fn writable(&self) -> Vec<PathBuf> {
        let named = self.entries.iter().filter(|(_, entry)| entry.access == Access::Write);
        named.map(|(path, _)| path.clone()).collect()
    }

    fn grant(&mut self, path: &Path, access: Access) -> Result<(), Error> {
        let (real, is_folder) = self.follow(path).map_err(setup(format!("open {}", path.display())))?;
        if system::is_too_wide(&real, access == Access::Write) {
            return Err(Error::TooWide(real));
        }
        if self.entries.get(&real).is_some_and(|entry| entry.access == Access::Hidden) {
            return Err(Error::Hidden(real));
        }
        self.add(real, Entry { access, is_folder });
        Ok(())
    }

    fn add_if_there(&mut self, path: &Path, access: Access) {
        let found = match access {
            Access::Hidden | Access::Unread => Self::default().follow(path),
            _ => self.follow(path),
        };
        if let Ok((real, is_folder)) = found {
            self.add(real, Entry { access, is_folder });
        }
    }

    fn add(&mut self, real: PathBuf, entry: Entry) {
        let known = self.entries.entry(real).or_insert(entry);
        known.access = known.access.max(entry.access);
    }

    /// Like `canonicalize`, but it keeps the links that it passes. It also tells whether it ends at a folder.
    fn follow(&mut self, path: &Path) -> io::Result<(PathBuf, bool)> {
        let (mut real, mut rest, mut is_folder) = (PathBuf::new(), std::path::absolute(path)?, true);
        let mut links = Vec::new();
        loop {
            let mut components = rest.components();
            let Some(component) = components.next() else { break };
            let mut after = components.as_path().to_owned();
            match component {
                Component::ParentDir => _ = real.pop(),
                Component::Normal(name) => {
                    real.push(name);
                    let kind = fs::symlink_metadata(&real)?.file_type();
                    is_folder = kind.is_dir() || kind.is_symlink();
                    if kind.is_symlink() {
                        let target = fs::read_link(&real)?;
                        after = target.join(after);
                        links.push((real.clone(), target));
                        real.pop();
                    }
                }
                Component::RootDir => real = PathBuf::from("/"),
                Component::CurDir | Component::Prefix(_) => {}
            }
            if links.len() > MAX_LINKS {
                return Err(io::Error::from_raw_os_error(libc::ELOOP));
            }
            rest = after;
        }
        self.links.extend(links);
        Ok((real, is_folder))
    }

    /// Drops the entries that change nothing.
    fn simplify(&mut self) {
        let mut enclosing: Vec<(PathBuf, Access)> = Vec::new();
        self.entries.retain(|path, entry| {
            while enclosing.pop_if(|(above, _)| !path.starts_with(above)).is_some() {}
            let changes = match (enclosing.last(), entry.access) {
                (Some((writable, Access::Write)), Access::Hidden) => {
                    self.hidden_in_writable.push((path.clone(), writable.clone()));
                    true
                }
                (Some((_, Access::Write)), _) | (Some((_, Access::Read)), Access::Read) => false,
                (Some((_, Access::Read)), _) => true,
                (_, access) => !matches!(access, Access::Hidden | Access::Unread),
            };
            if changes {
                enclosing.push((path.clone(), entry.access));
            }
            changes
        });
    }
}
