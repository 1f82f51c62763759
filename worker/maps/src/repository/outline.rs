//! The tree of directories, files and symbols that a query's filters leave.

use std::collections::HashSet;

use tracegate_domain::counted;
use tracegate_index::{FileId, Place};

use super::{Depth, Scope, directory_of, is_under};
use crate::{MapNode, NodeKind, id};

#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    /// With all the files under it.
    Directory(&'a str, &'a [FileId]),
    Place(Place),
}

impl<'a> Scope<'a> {
    pub(super) fn root(&'a self) -> Item<'a> {
        Item::Directory(self.query.directory(), &self.files)
    }

    /// Directories before files, and symbols in the order of the source.
    pub(super) fn children(&self, item: Item<'a>) -> Vec<Item<'a>> {
        match item {
            Item::Directory(path, files) => self.entries(path, files),
            Item::Place(_) if !self.shows_symbols() => Vec::new(),
            Item::Place(place) => {
                let definitions = &self.snapshot.file(place.file).facts.definitions;
                let inside = (0..).zip(definitions).filter(|(_, inner)| inner.parent == place.definition);
                let inside = inside.map(|(position, _)| Place::of_definition(place.file, position));
                inside.filter(|inner| self.keeps(*inner)).map(Item::Place).collect()
            }
        }
    }

    /// A directory that holds only one other is shown as one with it, as `src/main/java` is.
    fn entries(&self, directory: &str, mut rest: &'a [FileId]) -> Vec<Item<'a>> {
        let start = if directory.is_empty() { 0 } else { directory.len() + 1 };
        let (mut directories, mut files) = (Vec::new(), Vec::new());
        while let Some(first) = rest.first() {
            let path = self.path(*first);
            let Some(slash) = path[start..].find('/') else {
                files.extend(
                    (self.query.depth != Depth::Directories).then_some(Item::Place(Place::of_file(*first))),
                );
                rest = &rest[1..];
                continue;
            };
            let prefix = &path[..=start + slash];
            let inside;
            (inside, rest) = rest.split_at(rest.partition_point(|file| self.path(*file).starts_with(prefix)));
            directories
                .push(Item::Directory(common_directory(path, self.path(inside[inside.len() - 1])), inside));
        }
        directories.append(&mut files);
        directories
    }

    fn shows_symbols(&self) -> bool {
        self.query.depth == Depth::Symbols
    }

    /// How many nodes the whole tree has.
    pub(super) fn total(&self) -> usize {
        let paths = || self.files.iter().map(|file| self.path(*file));
        let forks = paths().zip(paths().skip(1)).map(|(left, right)| common_directory(left, right));
        let mut directories = HashSet::from([self.query.directory()]);
        for mut named in [forks.collect::<Vec<_>>(), paths().map(directory_of).collect()] {
            named.dedup();
            directories.extend(named);
        }
        let symbols = self.files.iter().map(|file| {
            let tests = self.atlas.files[file.0 as usize].test_symbols;
            let hidden = if self.query.hide_tests { tests } else { 0 };
            self.snapshot.file(*file).facts.definitions.len() - hidden
        });
        directories.len()
            + if self.query.depth == Depth::Directories { 0 } else { self.files.len() }
            + if self.shows_symbols() { symbols.sum() } else { 0 }
    }

    /// Whether `inner` is `outer`, or lies in it.
    pub(super) fn holds(&self, outer: Item<'_>, inner: Item<'_>) -> bool {
        match (outer, inner) {
            (Item::Directory(outer, _), Item::Directory(inner, _)) => {
                outer == inner || is_under(inner, outer)
            }
            (Item::Directory(outer, _), Item::Place(inner)) => is_under(self.path(inner.file), outer),
            (Item::Place(outer), Item::Place(inner)) => self.snapshot.outward(inner).any(|it| it == outer),
            (Item::Place(_), Item::Directory(..)) => false,
        }
    }

    /// Labelled for its place inside the directory `around`.
    pub(super) fn node(&self, item: Item<'a>, around: &str) -> MapNode {
        let children = self.children(item).len();
        let node = match item {
            Item::Directory(path, files) => directory_node(path, around, files.len()),
            Item::Place(place) => {
                let node = MapNode::of_place(self.snapshot, place);
                let facts = &self.snapshot.file(place.file).facts;
                match (self.snapshot.definition(place), facts.skipped) {
                    (Some(definition), _) => {
                        let owner = definition.owner.iter().map(|owner| format!("{owner}."));
                        let label = owner.chain([definition.name.clone()]).collect();
                        MapNode { label, detail: definition.kind.as_str().into(), ..node }
                    }
                    (None, Some(reason)) => {
                        MapNode { detail: format!("skipped: {}", reason.as_str().replace('_', " ")), ..node }
                    }
                    (None, None) if facts.has_syntax_errors => {
                        MapNode { detail: "syntax errors".into(), ..node }
                    }
                    (None, None) => MapNode { detail: counted(facts.definitions.len(), "symbol"), ..node },
                }
            }
        };
        MapNode { children, ..node }
    }
}

pub(super) fn directory_node(path: &str, around: &str, files: usize) -> MapNode {
    let (kind, label) = match path {
        "" => (NodeKind::Repository, "/".to_owned()),
        _ => (NodeKind::Directory, format!("{}/", path[around.len()..].trim_start_matches('/'))),
    };
    let node = MapNode::new(id::of_directory(path), kind, label);
    MapNode { detail: counted(files, "file"), path: Some(path.into()), ..node }
}

/// The deepest that holds both files.
fn common_directory<'a>(left: &'a str, right: &str) -> &'a str {
    let shared = left.bytes().zip(right.bytes()).take_while(|(one, other)| one == other).count();
    &left[..left.as_bytes()[..shared].iter().rposition(|byte| *byte == b'/').unwrap_or(0)]
}
