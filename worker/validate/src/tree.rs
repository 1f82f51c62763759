//! The files of a commit, and paths within it. The root is the empty string.

use std::cell::RefCell;
use std::collections::BTreeSet;

pub trait Tree {
    /// Regular files, sorted, from the root.
    fn paths(&self) -> &[String];
    fn read(&self, path: &str) -> Option<Vec<u8>>;
}

impl dyn Tree + '_ {
    pub(crate) fn has(&self, path: &str) -> bool {
        self.paths().binary_search_by(|other| other.as_str().cmp(path)).is_ok()
    }

    pub(crate) fn has_any(&self, directory: &str, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(&join(directory, name)))
    }

    pub(crate) fn below(&self, directory: &str) -> &[String] {
        let prefix = if directory.is_empty() { String::new() } else { format!("{directory}/") };
        let rest = &self.paths()[self.paths().partition_point(|path| *path < prefix)..];
        &rest[..rest.partition_point(|path| path.starts_with(&prefix))]
    }

    /// The folders that hold a file of one of these names, each after those above it.
    pub(crate) fn folders_with(&self, names: &[&str]) -> BTreeSet<&str> {
        self.paths().iter().filter(|path| names.contains(&file_name(path))).map(|path| parent(path)).collect()
    }

    /// Empty if there is no such file.
    pub(crate) fn text(&self, directory: &str, name: &str) -> String {
        let path = join(directory, name);
        let bytes = self.has(&path).then(|| self.read(&path)).flatten().unwrap_or_default();
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
    }

    /// Null if the file is missing or broken: its own tool says what is wrong with it.
    pub(crate) fn toml(&self, directory: &str, name: &str) -> serde_json::Value {
        toml::from_str(&self.text(directory, name)).unwrap_or_default()
    }

    pub(crate) fn json(&self, directory: &str, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.text(directory, name)).unwrap_or_default()
    }
}

/// Notes which files were read.
pub struct Watched<'a> {
    pub tree: &'a dyn Tree,
    pub read: &'a RefCell<BTreeSet<String>>,
}

impl Tree for Watched<'_> {
    fn paths(&self) -> &[String] {
        self.tree.paths()
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.read.borrow_mut().insert(path.to_owned());
        self.tree.read(path)
    }
}

/// `relative`, seen from `directory`. It never leads above the root.
pub fn join(directory: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in directory.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// `path` and each folder above it, nearest first.
pub fn upwards(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| parent(path)))
}

/// What follows `directory` in `path`, if it lies there.
pub fn within<'a>(directory: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory)?;
    if directory.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The strings of a list, or the one string that stands for it.
pub fn strings(value: &serde_json::Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(serde_json::Value::as_str)
}

pub fn entries(value: &serde_json::Value) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    value.as_object().into_iter().flatten()
}

#[cfg(test)]
pub struct Memory(Vec<String>, std::collections::BTreeMap<String, String>);

#[cfg(test)]
impl Memory {
    pub fn of(files: &[(&str, &str)]) -> Self {
        let files: std::collections::BTreeMap<_, _> =
            files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        Self(files.keys().cloned().collect(), files)
    }
}

#[cfg(test)]
impl Tree for Memory {
    fn paths(&self) -> &[String] {
        &self.0
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.1.get(path).map(|text| text.clone().into_bytes())
    }
}
