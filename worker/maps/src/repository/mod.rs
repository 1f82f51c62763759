//! The Repository Map: the tree of directories, files and symbols, or what lies within two hops of one node.

mod atlas;
mod hops;
mod outline;
mod query;
mod tree;

use std::collections::HashMap;

use tracegate_domain::counted;
use tracegate_index::{Certainty, EdgeKind, FileId, Place, Snapshot};

pub use atlas::Atlas;
pub use query::{Depth, MapQuery};

use crate::{Map, MapEdge, MapNode};
use atlas::Link;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum MapError {
    #[error("This commit has no indexed node `{0}`. It may have been moved or renamed.")]
    NoSuchNode(String),
    #[error("A map reaches one or two hops.")]
    Hops,
    #[error("The cursor is not one that a map gave out.")]
    Cursor,
}

impl Atlas {
    /// `snapshot` is the one that the atlas was made of.
    pub fn map(&self, snapshot: &Snapshot, query: &MapQuery) -> Result<Map, MapError> {
        let scope = Scope::new(self, snapshot, query);
        let mut map = match &query.focus {
            Some(focus) => hops::map(&scope, focus)?,
            None => tree::map(&scope),
        };
        if self.unread > 0 {
            let files = counted(self.unread, "source file");
            map.notes.push(format!("Edges may be missing for {files} that the index could not read whole."));
        }
        Ok(map)
    }
}

/// A snapshot as a query's filters leave it.
struct Scope<'a> {
    atlas: &'a Atlas,
    snapshot: &'a Snapshot,
    query: &'a MapQuery,
    /// In the order of paths, so a directory is a slice.
    files: Vec<FileId>,
    /// By file.
    is_kept: Vec<bool>,
}

impl<'a> Scope<'a> {
    fn new(atlas: &'a Atlas, snapshot: &'a Snapshot, query: &'a MapQuery) -> Self {
        let keeps = |(file, traits): (&tracegate_index::IndexedFile, &atlas::Traits)| {
            is_under(&file.path, query.directory())
                && query.language.as_deref().is_none_or(|wanted| wanted == traits.language)
                && !(traits.is_test && query.hide_tests)
        };
        let is_kept: Vec<bool> = snapshot.files().iter().zip(&atlas.files).map(keeps).collect();
        let files = (0..).zip(&is_kept).filter(|(_, kept)| **kept).map(|(at, _)| FileId(at)).collect();
        Self { atlas, snapshot, query, files, is_kept }
    }

    fn path(&self, file: FileId) -> &'a str {
        &self.snapshot.file(file).path
    }

    fn keeps(&self, place: Place) -> bool {
        self.is_kept[place.file.0 as usize]
            && !(place.definition.is_some() && self.query.hide_tests && self.snapshot.is_test_code(place))
    }

    /// Whether the query wants an edge of this sort, wherever it runs.
    fn draws(&self, link: &Link) -> bool {
        (link.status == Certainty::Confirmed || self.query.inferred)
            && self.query.relation.is_none_or(|wanted| wanted == link.kind)
    }
}

fn is_under(path: &str, directory: &str) -> bool {
    directory.is_empty() || path.strip_prefix(directory).is_some_and(|rest| rest.starts_with('/'))
}

fn directory_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

/// Sums edges between positions in a map's nodes.
#[derive(Default)]
struct Tally(HashMap<(u32, u32, EdgeKind, Certainty), u32>);

impl Tally {
    fn add(&mut self, from: u32, to: u32, link: &Link) {
        if from != to {
            *self.0.entry((from, to, link.kind, link.status)).or_default() += link.count;
        }
    }

    fn into_edges(self, nodes: &[MapNode], keep: impl Fn(u32, u32) -> bool) -> Vec<MapEdge> {
        let mut sums: Vec<_> = self.0.into_iter().filter(|((from, to, ..), _)| keep(*from, *to)).collect();
        sums.sort_unstable();
        let id = |at: u32| nodes[at as usize].id.clone();
        let edges = sums.into_iter().map(|((from, to, kind, status), count)| MapEdge {
            from: id(from),
            to: id(to),
            kind: kind.into(),
            status,
            count,
        });
        edges.collect()
    }
}
