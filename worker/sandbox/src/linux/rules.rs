//! A view as Landlock's rules.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::{fs, io};

use landlock::{
    Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::fs::{Mode, OFlags};

use super::host::Host;
use super::scratch::Scratch;
use super::view::{Access, View};

struct Rules<'a> {
    host: Host,
    view: &'a View,
    ruleset: RulesetCreated,
}

pub fn for_devices(host: Host) -> BitFlags<AccessFs> {
    AccessFs::from_file(host.landlock) & !(AccessFs::Execute | AccessFs::ResolveUnix)
}

pub fn for_writing(host: Host) -> BitFlags<AccessFs> {
    AccessFs::from_all(host.landlock) & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev)
}

pub fn ruleset(host: Host, view: &View, scratch: &Scratch) -> io::Result<OwnedFd> {
    let all = AccessFs::from_all(host.landlock);
    let mut ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(all);
    if host.has_scopes() {
        ruleset = ruleset.and_then(|ruleset| ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket));
    }
    let mut rules =
        Rules { host, view, ruleset: ruleset.and_then(Ruleset::create).map_err(io::Error::other)? };

    let write = for_writing(host);
    for (path, entry) in &view.entries {
        match entry.access {
            Access::Read => rules.allow_reading(path, entry.is_folder)?,
            Access::Device => rules.allow(path, false, for_devices(host))?,
            Access::Write => rules.allow(path, entry.is_folder, write)?,
            Access::Unread | Access::Hidden => {}
        }
    }
    if !host.namespaces {
        [scratch.home(), scratch.temporary()]
            .iter()
            .try_for_each(|folder| rules.allow(folder, true, write))?;
        // Every runtime reads /proc/self. What is private in another process's folder needs the right to trace it,
        // which Landlock refuses.
        rules.allow(Path::new("/proc"), true, AccessFs::ReadFile | AccessFs::ReadDir)?;
    }
    Option::from(rules.ruleset).ok_or_else(|| io::ErrorKind::Unsupported.into())
}

impl Rules<'_> {
    /// A rule holds for all below its folder. So with no mount to cover what is hidden, each neighbour gets its own.
    fn allow_reading(&mut self, path: &Path, is_folder: bool) -> io::Result<()> {
        let below =
            self.view.entries.range(path.to_owned()..).take_while(|(other, _)| other.starts_with(path));
        let mut closed =
            below.filter(|(_, entry)| matches!(entry.access, Access::Hidden | Access::Unread)).peekable();
        match closed.peek() {
            Some((first, _)) if *first == path => return Ok(()),
            Some(_) if !self.host.namespaces => {}
            _ => {
                return self.allow(
                    path,
                    is_folder,
                    AccessFs::Execute | AccessFs::ReadFile | AccessFs::ReadDir,
                );
            }
        }
        if !closed.any(|(_, entry)| entry.access == Access::Hidden && entry.is_folder) {
            self.allow(path, true, AccessFs::ReadDir.into())?;
        }
        for neighbour in fs::read_dir(path).into_iter().flatten().flatten() {
            let kind = neighbour.file_type()?;
            if kind.is_dir() || kind.is_file() {
                self.allow_reading(&neighbour.path(), kind.is_dir())?;
            }
        }
        Ok(())
    }

    fn allow(&mut self, path: &Path, is_folder: bool, access: BitFlags<AccessFs>) -> io::Result<()> {
        // What has gone meanwhile stays closed.
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let Ok(file) = rustix::fs::open(path, flags, Mode::empty()) else { return Ok(()) };
        let access = if is_folder { access } else { access & AccessFs::from_file(self.host.landlock) };
        (&mut self.ruleset).add_rule(PathBeneath::new(file, access)).map(drop).map_err(io::Error::other)
    }
}
