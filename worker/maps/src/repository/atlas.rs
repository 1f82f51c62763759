//! What every map of a snapshot needs, worked out once.

use std::collections::BTreeSet;

use tracegate_index::{Certainty, Edge, EdgeKind, FileId, Language, Place, Snapshot};

/// A snapshot's edges, summed between files.
#[derive(Debug)]
pub struct Atlas {
    pub(super) files: Vec<Traits>,
    /// How many files were skipped or have syntax errors.
    pub(super) unread: usize,
    sent: Vec<Vec<Link>>,
    received: Vec<Vec<Link>>,
}

#[derive(Debug)]
pub(super) struct Traits {
    pub language: &'static str,
    pub is_test: bool,
    /// How many of its definitions are test code.
    pub test_symbols: usize,
}

/// One or more edges that are alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    pub from: Place,
    pub to: Place,
    pub kind: EdgeKind,
    pub status: Certainty,
    /// Whether either end is test code.
    pub in_test: bool,
    pub count: u32,
}

impl Link {
    pub fn of_edge(snapshot: &Snapshot, atlas_files: &[Traits], edge: &Edge) -> Option<Self> {
        let to = edge.target().filter(|_| edge.status != Certainty::Unknown)?;
        let is_test_code = |place: Place| {
            let traits = &atlas_files[place.file.0 as usize];
            traits.is_test || traits.test_symbols > 0 && snapshot.is_test_code(place)
        };
        let in_test = is_test_code(edge.from) || is_test_code(to);
        Some(Self { from: edge.from, to, kind: edge.kind, status: edge.status, in_test, count: 1 })
    }
}

impl Atlas {
    /// Takes a time that grows with the number of edges.
    pub fn new(snapshot: &Snapshot) -> Self {
        let ids = || (0..snapshot.files().len() as u32).map(FileId);
        let files: Vec<_> = ids().map(|file| Traits::new(snapshot, file)).collect();
        let sent: Vec<_> = ids().map(|file| links_from(snapshot, &files, file)).collect();
        let mut received = vec![Vec::new(); files.len()];
        for link in sent.iter().flatten() {
            received[link.to.file.0 as usize].push(*link);
        }
        let facts = snapshot.files().iter().map(|file| &file.facts);
        let unread = facts.filter(|facts| facts.skipped.is_some() || facts.has_syntax_errors).count();
        Self { files, unread, sent, received }
    }

    /// Those that the snapshot has files of.
    pub fn languages(&self) -> BTreeSet<&'static str> {
        self.files.iter().map(|traits| traits.language).collect()
    }

    pub(super) fn sent_by(&self, file: FileId) -> &[Link] {
        &self.sent[file.0 as usize]
    }

    pub(super) fn received_by(&self, file: FileId) -> &[Link] {
        &self.received[file.0 as usize]
    }
}

impl Traits {
    fn new(snapshot: &Snapshot, id: FileId) -> Self {
        let (file, is_test) = (snapshot.file(id), snapshot.is_test_file(id));
        let language = match Language::of_path(&file.path) {
            Some(Language::Tsx) => Language::TypeScript.as_str(),
            other => other.map_or("", Language::as_str),
        };
        let places = (0..file.facts.definitions.len() as u32).map(|at| Place::of_definition(id, at));
        let in_test =
            |place: &Place| is_test || snapshot.outward(*place).any(|outer| snapshot.is_test(outer));
        Self { language, is_test, test_symbols: places.filter(in_test).count() }
    }
}

fn links_from(snapshot: &Snapshot, files: &[Traits], file: FileId) -> Vec<Link> {
    let edges =
        snapshot.graph().edges_in(file).iter().filter_map(|edge| Link::of_edge(snapshot, files, edge));
    let mut links: Vec<_> = edges
        .filter(|link| link.to.file != file)
        .map(|link| Link { from: Place::of_file(file), to: Place::of_file(link.to.file), ..link })
        .collect();
    links.sort_unstable();
    let alike = links.chunk_by(|left, right| left == right);
    alike.map(|alike| Link { count: alike.len() as u32, ..alike[0] }).collect()
}
