//! The shape that every map has.

use serde::Serialize;
use tracegate_domain::{ChangeKind, Severity, keywords};
use tracegate_index::{Certainty, EdgeKind, Place, Snapshot};
use utoipa::ToSchema;

use crate::id;

#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Map {
    /// Each after its parent.
    pub nodes: Vec<MapNode>,
    pub edges: Vec<MapEdge>,
    /// On all pages together.
    pub total_nodes: usize,
    /// Send it as `cursor` for the next page.
    pub cursor: Option<String>,
    /// What is expanded. Send each as `open`, with one more to expand that too.
    pub open: Vec<String>,
    /// The node that the reader asked for.
    pub selected: Option<String>,
    /// What the map does not show or cannot know, in whole sentences.
    pub notes: Vec<String>,
}

keywords! {
    pub enum NodeKind {
        Repository,
        Directory,
        File,
        /// A test, or a file of tests.
        Test,
        Symbol,
        Finding,
        Evidence,
        /// Stands for its parent's children on other pages, and has their edges. Its id is the cursor: expand it.
        More,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct MapNode {
    pub id: String,
    pub kind: NodeKind,
    pub label: String,
    /// A few words under the label.
    pub detail: String,
    /// The node that it is drawn in.
    pub parent: Option<String>,
    /// How many nodes it expands into.
    pub children: usize,
    pub path: Option<String>,
    /// A symbol's qualified name.
    pub name: Option<String>,
    pub line: Option<u32>,
    /// Its page on this site.
    pub link: Option<String>,
    pub change: Option<ChangeKind>,
    /// That of its worst finding.
    pub severity: Option<Severity>,
}

keywords! {
    pub enum Relation {
        Import,
        Call,
        Inherit,
        Override,
        Reference,
        /// From a test to what it reaches.
        Tests,
        /// From a finding to its code and its evidence.
        Cites,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct MapEdge {
    pub from: String,
    pub to: String,
    pub kind: Relation,
    pub status: Certainty,
    /// How many edges of the index it stands for.
    pub count: u32,
}

impl MapNode {
    pub fn new(id: String, kind: NodeKind, label: impl Into<String>) -> Self {
        Self {
            id,
            kind,
            label: label.into(),
            detail: String::new(),
            parent: None,
            children: 0,
            path: None,
            name: None,
            line: None,
            link: None,
            change: None,
            severity: None,
        }
    }

    /// Any file, whether the index knows it or not.
    pub fn of_file(path: &str) -> Self {
        let kind = if tracegate_index::is_test_path(path) { NodeKind::Test } else { NodeKind::File };
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
        Self { detail: directory.into(), path: Some(path.into()), ..Self::new(id::of_file(path), kind, name) }
    }

    /// A symbol or a file, labelled so that it can stand by itself.
    pub fn of_place(snapshot: &Snapshot, place: Place) -> Self {
        let Some(symbol) = snapshot.symbol_at(place) else {
            return Self::of_file(&snapshot.file(place.file).path);
        };
        let kind = if snapshot.is_test(place) { NodeKind::Test } else { NodeKind::Symbol };
        Self {
            detail: symbol.path.into(),
            path: Some(symbol.path.into()),
            name: Some(symbol.name.clone()),
            line: Some(symbol.definition.name_line),
            ..Self::new(id::of_symbol(snapshot, &symbol), kind, symbol.name)
        }
    }
}

impl From<EdgeKind> for Relation {
    fn from(kind: EdgeKind) -> Self {
        match kind {
            EdgeKind::Import => Self::Import,
            EdgeKind::Call => Self::Call,
            EdgeKind::Inherit => Self::Inherit,
            EdgeKind::Override => Self::Override,
            EdgeKind::Reference => Self::Reference,
        }
    }
}
