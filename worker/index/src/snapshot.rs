//! The facts of every source file in one commit.

use std::sync::{Arc, OnceLock};

use tracegate_domain::CommitSha;

use crate::{Definition, DefinitionKind, Edge, FileFacts, FileId, Graph, Language, Place};

#[derive(Clone, Debug)]
pub struct IndexedFile {
    pub path: String,
    /// Shared between the commits that have the same blob.
    pub facts: Arc<FileFacts>,
}

#[derive(Debug)]
pub struct Snapshot {
    commit: CommitSha,
    files: Vec<IndexedFile>,
    manifests: Vec<IndexedFile>,
    graph: OnceLock<Graph>,
    /// Each definition's name in lower case, sorted. Made for the first lookup.
    names: OnceLock<Vec<(Box<str>, Position)>>,
}

/// A file's position, and a definition's in that file.
type Position = (u32, u32);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    pub place: Place,
    pub path: &'a str,
    /// Qualified, such as `Cart.total`.
    pub name: String,
    pub definition: &'a Definition,
}

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    OtherCase,
    Start,
    Inside,
    /// Each word of the query is in the name, as `parse answer` is in `parseJsonAnswer`.
    Words,
}

impl Snapshot {
    /// Takes every file that has a [`crate::Format`]: source code, and the manifests that say how it imports.
    pub fn new(commit: CommitSha, mut files: Vec<IndexedFile>) -> Self {
        files.sort_by(|left, right| left.path.cmp(&right.path));
        let (files, manifests) = files.into_iter().partition(|file| Language::of_path(&file.path).is_some());
        Self { commit, files, manifests, graph: OnceLock::new(), names: OnceLock::new() }
    }

    /// The snapshot of another commit, which has other bytes in these files, or none.
    pub fn with_files(&self, commit: CommitSha, changed: &[(&str, Option<&[u8]>)]) -> Self {
        let kept = self.files.iter().chain(&self.manifests);
        let kept = kept.filter(|file| changed.iter().all(|(path, _)| *path != file.path)).cloned();
        let parsed = changed.iter().filter_map(|&(path, bytes)| {
            let facts = Arc::new(crate::parse(crate::Format::of_path(path)?, bytes?));
            Some(IndexedFile { path: path.to_owned(), facts })
        });
        Self::new(commit, kept.chain(parsed).collect())
    }

    pub fn commit(&self) -> CommitSha {
        self.commit
    }

    /// The source files, sorted by path.
    pub fn files(&self) -> &[IndexedFile] {
        &self.files
    }

    pub fn facts(&self, path: &str) -> Option<&FileFacts> {
        Some(&self.file(self.file_id(path)?).facts)
    }

    pub fn file_id(&self, path: &str) -> Option<FileId> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| FileId(at as u32))
    }

    pub fn file(&self, id: FileId) -> &IndexedFile {
        &self.files[id.0 as usize]
    }

    /// Resolved on the first call, which blocks for a time that grows with the repository.
    pub fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| Graph::new(crate::resolve::edges(&self.files, &self.manifests)))
    }

    /// As it is written on the edge's line.
    pub fn edge_name(&self, edge: &Edge) -> &str {
        self.file(edge.from.file).facts.code.name(edge.name)
    }

    pub fn definition(&self, place: Place) -> Option<&Definition> {
        self.file(place.file).facts.definitions.get(place.definition? as usize)
    }

    /// `None` for the place of a whole file.
    pub fn symbol_at(&self, place: Place) -> Option<Symbol<'_>> {
        Some(self.symbol((place.file.0, place.definition?)))
    }

    /// The innermost definition that covers the line, or else the file.
    pub fn place_at(&self, file: FileId, line: u32) -> Place {
        let covers = |definition: &Definition| (definition.start_line..=definition.end_line).contains(&line);
        Place {
            file,
            definition: self.file(file).facts.definitions.iter().rposition(covers).map(|at| at as u32),
        }
    }

    /// By qualified name, as a [`tracegate_domain::ChangedSymbol`] has it. Of namesakes, the one nearest to `line`.
    pub fn place_named(&self, path: &str, name: &str, line: u32) -> Option<Place> {
        let file = self.file_id(path)?;
        let facts = &self.file(file).facts;
        let is_meant =
            |found: &Definition| name.ends_with(&found.name) && facts.qualified_name(found) == name;
        let namesakes = (0..).zip(&facts.definitions).filter(|(_, found)| is_meant(found));
        let (position, _) = namesakes.min_by_key(|(_, found)| found.start_line.abs_diff(line))?;
        Some(Place::of_definition(file, position))
    }

    /// The place, the definitions around it, and last its file.
    pub fn outward(&self, place: Place) -> impl Iterator<Item = Place> {
        std::iter::successors(Some(place), |inner| {
            Some(Place { file: inner.file, definition: self.definition(*inner)?.parent })
        })
    }

    /// The place, and every definition inside it.
    pub fn with_members(&self, place: Place) -> impl Iterator<Item = Place> {
        let first = place.definition.map_or(0, |position| position + 1);
        let count = self.file(place.file).facts.definitions.len() as u32;
        let later = (first..count).map(move |position| Place::of_definition(place.file, position));
        std::iter::once(place)
            .chain(later.take_while(move |inner| self.outward(*inner).any(|outer| outer == place)))
    }

    /// By exact name, plain or with any of its qualifiers: `total`, `Cart.total` or `Cart::total`.
    ///
    /// In the order of paths and lines, with Rust's `impl` blocks last.
    pub fn definitions_named(&self, name: &str) -> Vec<Symbol<'_>> {
        let name = name.trim().replace("::", ".");
        let (key, names) = (last_part(&name).to_lowercase(), self.names());
        let first = names.partition_point(|(known, _)| **known < *key);
        let namesakes = names[first..].iter().take_while(|(known, _)| **known == *key);
        let mut symbols: Vec<_> = namesakes.map(|(_, place)| self.symbol(*place)).collect();
        symbols.retain(|symbol| {
            symbol.name.strip_suffix(&name).is_some_and(|outer| outer.is_empty() || outer.ends_with('.'))
        });
        symbols.sort_by_key(|symbol| symbol.definition.kind == DefinitionKind::Impl);
        symbols
    }

    /// By part of a name in any case: the closest fit first, then types and functions before their members.
    pub fn search_symbols(&self, query: &str, limit: usize) -> Vec<Symbol<'_>> {
        let query = query.trim().replace("::", ".");
        let (qualifier, wanted) = query.rsplit_once('.').unwrap_or(("", &query));
        let (qualifier, key) = (qualifier.to_lowercase(), wanted.to_lowercase());
        let words: Vec<_> = key.split([' ', '_', '-']).filter(|word| !word.is_empty()).collect();
        let ranked = self.names().iter().filter_map(|(name, place)| {
            if query.is_empty() || !words.iter().all(|word| name.contains(word)) {
                return None;
            }
            let (_, definition) = self.at(*place);
            let fit = match name.find(&key) {
                _ if definition.name == wanted => Fit::Exact,
                Some(0) if name.len() == key.len() => Fit::OtherCase,
                Some(0) => Fit::Start,
                Some(_) => Fit::Inside,
                None if words.is_empty() => return None,
                None => Fit::Words,
            };
            Some((fit, prominence(definition.kind), name.len(), *place))
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_unstable();
        let is_inside_qualifier = |symbol: &Symbol<'_>| {
            symbol.name.rsplit_once('.').map_or("", |(outer, _)| outer).to_lowercase().contains(&qualifier)
        };
        ranked
            .into_iter()
            .map(|(.., place)| self.symbol(place))
            .filter(is_inside_qualifier)
            .take(limit)
            .collect()
    }

    fn names(&self) -> &[(Box<str>, Position)] {
        self.names.get_or_init(|| {
            let mut names = Vec::new();
            for (file_position, file) in (0..).zip(&self.files) {
                names.extend((0..).zip(&file.facts.definitions).map(|(position, definition)| {
                    (last_part(&definition.name).to_lowercase().into(), (file_position, position))
                }));
            }
            names.sort_unstable();
            names
        })
    }

    fn at(&self, (file, position): Position) -> (&IndexedFile, &Definition) {
        let file = &self.files[file as usize];
        (file, &file.facts.definitions[position as usize])
    }

    fn symbol(&self, place: Position) -> Symbol<'_> {
        let (file, definition) = self.at(place);
        let place = Place::of_definition(FileId(place.0), place.1);
        Symbol { place, path: &file.path, name: file.facts.qualified_name(definition), definition }
    }
}

/// A definition's own name can have dots too, as TypeScript's `namespace shop.cart` does.
fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn prominence(kind: DefinitionKind) -> u8 {
    match kind {
        DefinitionKind::Method | DefinitionKind::Constructor | DefinitionKind::Constant => 1,
        DefinitionKind::Variable | DefinitionKind::Variant | DefinitionKind::Field => 2,
        DefinitionKind::Impl => 3,
        _ => 0,
    }
}
