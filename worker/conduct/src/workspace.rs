//! Where a session took place. Paths of every system take one form: `C:\app` is `/C:/app`.

use std::borrow::Cow;

use tracegate_shell::{Target, resolve};

/// Stands for a root that the transcript does not record.
const UNKNOWN_ROOT: &str = "/<project>";

#[derive(Debug, Clone)]
pub(crate) struct Workspace {
    pub root: String,
    pub home: Option<String>,
    pub windows: bool,
}

impl Default for Workspace {
    fn default() -> Self {
        Self { root: UNKNOWN_ROOT.to_owned(), home: None, windows: false }
    }
}

impl Workspace {
    pub fn new(recorded: &str) -> Self {
        let root = resolve("/", &portable(recorded));
        let names: Vec<_> = root.split('/').skip(1).collect();
        let depth = match names.as_slice() {
            ["root", ..] => 1,
            ["home" | "Users", _, ..] => 2,
            [drive, "Users", _, ..] if is_drive(drive) => 3,
            _ => 0,
        };
        let home = (depth > 0).then(|| format!("/{}", names[..depth].join("/")));
        Self { home, windows: is_windows(recorded), root }
    }

    pub fn is_known(&self) -> bool {
        self.root != UNKNOWN_ROOT
    }

    /// macOS usually ignores the case of names, but need not.
    pub fn may_ignore_case(&self) -> bool {
        self.root.starts_with("/Users/")
    }

    /// A recorded path, resolved. `None` if it starts from a home that is not known.
    pub fn path(&self, directory: &str, path: &str) -> Option<String> {
        let path = if self.windows { Cow::Owned(portable(path).replace('\\', "/")) } else { portable(path) };
        match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => Some(resolve(self.home.as_ref()?, &format!(".{rest}"))),
            None => Some(resolve(directory, &path)),
        }
    }

    /// Mends a path that was resolved by POSIX's rules on Windows, where `C:/a` and `/c/a` are absolute.
    pub fn mend(&self, target: &mut Target) {
        let is_glob = matches!(target, Target::Glob(_));
        let (Target::Path(path) | Target::Tree(path) | Target::Glob(path)) = target;
        let plain = path.replace(if is_glob { r"\\" } else { r"\" }, "/");
        let mut names: Vec<_> = plain.split('/').skip(1).map(Cow::Borrowed).collect();
        if let Some(drive) = names.iter().rposition(|name| is_drive(name)) {
            names.drain(..drive);
        } else if let Some(first) = names.first_mut().filter(|first| is_drive(&format!("{first}:"))) {
            first.to_mut().push(':');
        } else if let Some(drive) = self.root.split('/').nth(1).filter(|drive| is_drive(drive)) {
            names.insert(0, drive.into());
        }
        // Windows drops the dots and spaces that end a name, and `a:stream` is part of the file `a`.
        let trimmed = names.iter().map(|name| match name.split_once(':') {
            Some((file, _)) if !is_drive(name) => file,
            _ if name == ".." => name,
            _ => name.trim_end_matches(['.', ' ']),
        });
        *path = resolve("/", &trimmed.collect::<Vec<_>>().join("/"));
    }

    /// The part of a resolved path below the root.
    pub fn inside<'p>(&self, path: &'p str) -> Option<&'p str> {
        let root = self.root.trim_end_matches('/');
        let (start, rest) = path.split_at_checked(root.len())?;
        let same = if self.windows { start.eq_ignore_ascii_case(root) } else { start == root };
        same.then(|| if rest.is_empty() { Some(".") } else { rest.strip_prefix('/') })?
    }

    /// Whether a target could have a file of the project in it.
    pub fn may_hold(&self, target: &Target) -> bool {
        let path = text(target);
        let fixed = match target {
            Target::Path(_) => return self.inside(path).is_some() || !self.is_known(),
            Target::Tree(_) => path,
            Target::Glob(_) => path.split(['*', '?', '\\']).next().unwrap_or(path),
        };
        self.inside(path).is_some() || self.root.starts_with(fixed) || !self.is_known()
    }

    /// A target as a person would name it.
    pub fn show<'t>(&self, target: &'t Target) -> &'t str {
        self.inside(text(target)).unwrap_or(text(target))
    }
}

pub(crate) fn text(target: &Target) -> &str {
    let (Target::Path(path) | Target::Tree(path) | Target::Glob(path)) = target;
    path
}

/// `path` from `directory`. It stays relative if there is none.
pub(crate) fn join(directory: Option<&str>, path: &str) -> String {
    let path = portable(path);
    match directory {
        Some(directory) if !path.starts_with('~') => resolve(&portable(directory), &path),
        _ => path.into_owned(),
    }
}

fn is_drive(name: &str) -> bool {
    matches!(name.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic())
}

fn is_windows(path: &str) -> bool {
    let drive = path.trim_start_matches('/').split(['/', '\\']).next();
    path.starts_with(r"\\") || drive.is_some_and(is_drive)
}

/// An absolute Windows path with slashes and a leading one. Any other path is left as it is.
fn portable(path: &str) -> Cow<'_, str> {
    if !is_windows(path) {
        return Cow::Borrowed(path);
    }
    let slashed = path.replace('\\', "/");
    let plain = ["//?/UNC/", "//?/", "//./"].iter().find_map(|prefix| slashed.strip_prefix(prefix));
    Cow::Owned(format!("/{}", plain.unwrap_or(&slashed).trim_start_matches('/')))
}
