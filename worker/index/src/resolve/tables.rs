//! The names and scopes of all files under one numbering.

use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Layout, PackageId};
use crate::code::{FILE, Member, Name, Scope, ScopeId, Space};
use crate::{FileId, Place};

/// A name, the same in every file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Word(u32);

pub(super) type Key = (Word, Space);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ScopeRef {
    pub file: FileId,
    pub id: ScopeId,
}

impl ScopeRef {
    pub fn of_file(file: FileId) -> Self {
        Self { file, id: FILE }
    }
}

pub(super) struct Tables<'a> {
    pub layout: Layout<'a>,
    texts: Vec<&'a str>,
    words: FxHashMap<&'a str, Word>,
    words_by_file: Vec<Vec<Word>>,
    members: FxHashMap<(ScopeRef, Key), &'a [Member]>,
    /// The files of a package that have a member at their top level.
    package_members: FxHashMap<(PackageId, Key), Vec<FileId>>,
    open_packages: FxHashSet<PackageId>,
}

impl<'a> Tables<'a> {
    pub fn new(layout: Layout<'a>) -> Self {
        let (texts, words, words_by_file, members, package_members, open_packages) = Default::default();
        let mut tables =
            Self { layout, texts, words, words_by_file, members, package_members, open_packages };
        let member_count = tables.layout.file_ids().map(|file| tables.layout.code(file).members.len()).sum();
        tables.members.reserve(member_count);
        tables.words.reserve(member_count);
        for file in tables.layout.file_ids() {
            let code = tables.layout.code(file);
            let words = code.names().map(|name| tables.intern(name)).collect();
            tables.words_by_file.push(words);
            let is_open = |_: &PackageId| {
                tables.is_open(ScopeRef::of_file(file)) || tables.layout.is_beside_skipped(file)
            };
            let open = tables.layout.package_of(file).filter(is_open);
            tables.open_packages.extend(open);
            let identity = |member: &Member| (member.scope, member.name, member.space);
            for namesakes in code.members.chunk_by(|left, right| identity(left) == identity(right)) {
                let Member { scope, name, space, .. } = namesakes[0];
                let key = (tables.word(file, name), space);
                tables.members.insert((ScopeRef { file, id: scope }, key), namesakes);
                if let Some(package) = tables.layout.package_of(file).filter(|_| scope == FILE) {
                    tables.package_members.entry((package, key)).or_default().push(file);
                }
            }
        }
        tables
    }

    pub fn intern(&mut self, text: &'a str) -> Word {
        *self.words.entry(text).or_insert_with(|| {
            self.texts.push(text);
            Word(self.texts.len() as u32 - 1)
        })
    }

    pub fn word(&self, file: FileId, name: Name) -> Word {
        self.words_by_file[file.0 as usize][name.0 as usize]
    }

    pub fn text(&self, word: Word) -> &'a str {
        self.texts[word.0 as usize]
    }

    pub fn scope(&self, scope: ScopeRef) -> &'a Scope {
        &self.layout.code(scope.file).scopes[scope.id.0 as usize]
    }

    pub fn scopes(&self) -> Vec<ScopeRef> {
        let of_file = |file| {
            (0..self.layout.code(file).scopes.len() as u32).map(move |id| ScopeRef { file, id: ScopeId(id) })
        };
        self.layout.file_ids().flat_map(of_file).collect()
    }

    /// Whether it may have members that are not in the tables.
    pub fn is_open(&self, scope: ScopeRef) -> bool {
        self.scope(scope).is_open || self.layout.facts(scope.file).has_syntax_errors
    }

    pub fn is_open_package(&self, package: PackageId) -> bool {
        self.open_packages.contains(&package)
    }

    pub fn place_of(&self, scope: ScopeRef) -> Option<Place> {
        let definition = self.scope(scope).definition;
        (definition.is_some() || scope.id == FILE).then_some(Place { file: scope.file, definition })
    }

    pub fn members(&self, scope: ScopeRef, key: Key) -> Option<&'a [Member]> {
        self.members.get(&(scope, key)).copied()
    }

    pub fn all_members(&self, scope: ScopeRef) -> &'a [Member] {
        let all = &self.layout.code(scope.file).members;
        &all[all.partition_point(|it| it.scope < scope.id)..all.partition_point(|it| it.scope <= scope.id)]
    }

    pub fn files_with(&self, package: PackageId, key: Key) -> Vec<FileId> {
        self.package_members.get(&(package, key)).cloned().unwrap_or_default()
    }
}
