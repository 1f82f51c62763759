//! Where files, folders, packages and manifests are: what a dialect needs to follow an import.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::{Code, FILE, Space};
use crate::languages::ModuleTree;
use crate::manifest::Manifest;
use crate::{FileId, IndexedFile, Language};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Located {
    File(FileId),
    Package(PackageId),
    Outside,
    /// It would be in the repository, and is not.
    Missing,
    Unknown,
}

/// A folder, or the files that declare one package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PackageId(pub u32);

pub(crate) struct Layout<'a> {
    files: &'a [IndexedFile],
    languages: Vec<Language>,
    by_path: FxHashMap<&'a str, FileId>,
    manifests: FxHashMap<&'a str, &'a Manifest>,
    /// Each manifest that names a package, with its path.
    manifests_by_name: FxHashMap<&'a str, Vec<(&'a str, &'a Manifest)>>,
    packages: Vec<(String, Vec<FileId>)>,
    folders: FxHashMap<&'a str, PackageId>,
    declared: FxHashMap<(Language, String), PackageId>,
    package_of: Vec<Option<PackageId>>,
    /// For the name of a folder, or a file's without its extension, the folders that have one.
    holders: FxHashMap<&'a str, Vec<&'a str>>,
    /// The folders with a skipped file, whose package is not known.
    with_skipped: FxHashSet<&'a str>,
    pub rust_modules: OnceCell<ModuleTree>,
}

impl<'a> Layout<'a> {
    pub fn new(files: &'a [IndexedFile], manifests: &'a [IndexedFile]) -> Self {
        let read = |file: &'a IndexedFile| Some((file.path.as_str(), file.facts.manifest.as_deref()?));
        let mut layout = Self {
            files,
            languages: files.iter().filter_map(|file| Language::of_path(&file.path)).collect(),
            by_path: (0..).zip(files).map(|(id, file)| (file.path.as_str(), FileId(id))).collect(),
            manifests: manifests.iter().filter_map(read).collect(),
            manifests_by_name: FxHashMap::default(),
            packages: Vec::new(),
            folders: FxHashMap::default(),
            declared: FxHashMap::default(),
            package_of: Vec::new(),
            holders: FxHashMap::default(),
            with_skipped: files
                .iter()
                .filter(|it| it.facts.skipped.is_some())
                .map(|it| folder_of(&it.path))
                .collect(),
            rust_modules: OnceCell::new(),
        };
        for (path, manifest) in manifests.iter().filter_map(read) {
            if let Some(name) = &manifest.name {
                layout.manifests_by_name.entry(name).or_default().push((path, manifest));
            }
        }
        for file in layout.file_ids() {
            layout.note_folders(layout.path(file));
            let package = layout.note_package(file);
            layout.package_of.push(package);
        }
        layout
    }

    fn note_folders(&mut self, path: &'a str) {
        let mut inner = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        while !inner.is_empty() {
            let folder = folder_of(inner);
            self.holders.entry(inner[folder.len()..].trim_start_matches('/')).or_default().push(folder);
            if self.folders.contains_key(folder) {
                break;
            }
            self.folders.insert(folder, PackageId(self.packages.len() as u32));
            self.packages.push((folder.to_owned(), Vec::new()));
            inner = folder;
        }
    }

    fn note_package(&mut self, file: FileId) -> Option<PackageId> {
        let (code, language) = (self.code(file), self.language(file));
        let name = language.dialect().package_key(self.path(file), code.name(code.package?));
        let id = *self.declared.entry((language, name)).or_insert_with_key(|(_, name)| {
            self.packages.push((name.clone(), Vec::new()));
            PackageId(self.packages.len() as u32 - 1)
        });
        self.packages[id.0 as usize].1.push(file);
        Some(id)
    }

    pub fn file_ids(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..self.files.len() as u32).map(FileId)
    }

    pub fn file(&self, path: &str) -> Option<FileId> {
        self.by_path.get(path).copied()
    }

    pub fn path(&self, file: FileId) -> &'a str {
        &self.files[file.0 as usize].path
    }

    pub fn facts(&self, file: FileId) -> &'a crate::FileFacts {
        &self.files[file.0 as usize].facts
    }

    pub fn code(&self, file: FileId) -> &'a Code {
        &self.facts(file).code
    }

    pub fn language(&self, file: FileId) -> Language {
        self.languages[file.0 as usize]
    }

    /// Whether the file's top level has a member of that name. Only a value may be an imported one.
    pub fn defines(&self, file: FileId, name: &str, space: Space) -> bool {
        let code = self.code(file);
        let mut top_level = code.members.iter().take_while(|member| member.scope == FILE);
        top_level.any(|member| {
            member.space == space
                && (space == Space::Value || !member.is_fallback)
                && code.name(member.name) == name
        })
    }

    pub fn folder(&self, path: &str) -> Option<PackageId> {
        self.folders.get(path).copied()
    }

    pub fn folders_with(&self, name: &str) -> &[&'a str] {
        self.holders.get(name).map_or(&[], Vec::as_slice)
    }

    /// By [`crate::languages::Dialect::package_key`].
    pub fn package(&self, language: Language, key: &str) -> Option<PackageId> {
        self.declared.get(&(language, key.to_owned())).copied()
    }

    pub fn package_of(&self, file: FileId) -> Option<PackageId> {
        self.package_of[file.0 as usize]
    }

    pub fn package_name(&self, package: PackageId) -> &str {
        &self.packages[package.0 as usize].0
    }

    pub fn package_files(&self, package: PackageId) -> &[FileId] {
        &self.packages[package.0 as usize].1
    }

    pub fn is_beside_skipped(&self, file: FileId) -> bool {
        self.with_skipped.contains(folder_of(self.path(file)))
    }

    pub fn manifest(&self, path: &str) -> Option<&'a Manifest> {
        self.manifests.get(path).copied()
    }

    /// The manifests of that file name above a file, the nearest first, each with its folder.
    pub fn manifests_above(&self, file: FileId, name: &str) -> impl Iterator<Item = (&'a str, &'a Manifest)> {
        folders_upward(folder_of(self.path(file)))
            .filter_map(move |folder| Some((folder, self.manifest(&joined(folder, name))?)))
    }

    /// The package of that name, with its folder. Of several, the one nearest to `from`.
    pub fn manifest_named(
        &self,
        name: &str,
        file_name: &str,
        from: FileId,
    ) -> Option<(&'a str, &'a Manifest)> {
        let named = self.manifests_by_name.get(name)?.iter().filter(|(path, _)| path.ends_with(file_name));
        let closeness = |path: &str| (shared_folders(path, self.path(from)), std::cmp::Reverse(path.len()));
        named.max_by_key(|(path, _)| closeness(path)).map(|(path, manifest)| (folder_of(path), *manifest))
    }
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The folder and those above it, the last being the repository's own.
pub(crate) fn folders_upward(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |inner| (!inner.is_empty()).then(|| folder_of(inner)))
}

/// With `.` and `..` resolved. A path that leaves the repository keeps its `..`, and so names nothing.
pub(crate) fn joined(folder: &str, relative: &str) -> String {
    let mut path = String::with_capacity(folder.len() + relative.len() + 1);
    path.push_str(folder);
    for part in relative.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && !path.is_empty() && !path.ends_with("..") {
            path.truncate(folder_of(&path).len());
        } else {
            path.extend([if path.is_empty() { "" } else { "/" }, part]);
        }
    }
    path
}

pub(crate) fn shared_folders(left: &str, right: &str) -> usize {
    folder_of(left)
        .split('/')
        .zip(folder_of(right).split('/'))
        .take_while(|(left, right)| left == right)
        .count()
}
