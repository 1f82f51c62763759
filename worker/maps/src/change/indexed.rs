//! A change beside the snapshots of its two commits, either of which may be missing.

use std::cell::OnceCell;
use std::collections::HashMap;

use serde::Serialize;
use tracegate_domain::{ChangedSymbol, FileVersion, SymbolChange};
use tracegate_index::{Certainty, Edge, FileId, Place, Snapshot, changed_symbols};
use utoipa::ToSchema;

use super::NOT_PROOF;
use super::set::{ChangeSet, DiffSide, Spot, side_of};

pub struct IndexedChange<'a> {
    pub set: &'a ChangeSet,
    base: Option<&'a Snapshot>,
    head: Option<&'a Snapshot>,
    /// For each file, made when it is first asked for.
    touched: OnceCell<Vec<OnceCell<Touched>>>,
}

/// A changed symbol. One that was added or removed whole stands for its members too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct TouchedSymbol {
    pub name: String,
    pub kind: String,
    pub change: SymbolChange,
    pub spot: Spot,
    /// In the snapshot of its side.
    #[serde(skip)]
    pub(super) place: Option<Place>,
}

#[derive(Default)]
struct Touched {
    symbols: Vec<TouchedSymbol>,
    /// The position of the symbol that stands for each changed definition.
    by_place: HashMap<(DiffSide, Place), usize>,
}

impl<'a> IndexedChange<'a> {
    pub fn new(set: &'a ChangeSet, base: Option<&'a Snapshot>, head: Option<&'a Snapshot>) -> Self {
        Self { set, base, head, touched: OnceCell::new() }
    }

    pub(super) fn snapshot(&self, side: DiffSide) -> Option<&'a Snapshot> {
        match side {
            DiffSide::Base => self.base,
            DiffSide::Head => self.head,
        }
    }

    /// What the reader must know about missing snapshots.
    pub fn notes(&self) -> Vec<String> {
        let gaps = [
            (self.head, "head", "callers, tests and dependencies"),
            (self.base, "merge base", "the callers of removed code"),
        ];
        let missing =
            gaps.into_iter().filter(|(snapshot, ..)| snapshot.is_none() && !self.set.files.is_empty());
        let note = |(_, commit, unknown)| {
            format!(
                "The index of the {commit} is still being made, or was cleared away, so {unknown} are unknown."
            )
        };
        missing.map(note).collect()
    }

    /// The head, unless the file was deleted.
    pub(super) fn side_of_file(&self, file: usize) -> DiffSide {
        if self.set.files[file].new.is_some() { DiffSide::Head } else { DiffSide::Base }
    }

    pub(super) fn indexed(&self, side: DiffSide, file: usize) -> Option<(&'a Snapshot, FileId)> {
        let change = &self.set.files[file];
        let version = if side == DiffSide::Head { &change.new } else { &change.old };
        let snapshot = self.snapshot(side)?;
        Some((snapshot, snapshot.file_id(&version.as_ref()?.path)?))
    }

    /// For one file alone, at a cost that does not grow with the change.
    pub fn into_symbols(self, file: usize) -> Vec<TouchedSymbol> {
        self.find_touched(file).symbols
    }

    pub(super) fn symbols(&self, file: usize) -> &[TouchedSymbol] {
        &self.touched(file).symbols
    }

    /// The changed file that holds a place, and the position of the changed symbol that it is.
    pub(super) fn changed_at(&self, side: DiffSide, place: Place) -> Option<(usize, Option<usize>)> {
        let file = self.set.position_on(side, &self.snapshot(side)?.file(place.file).path)?;
        Some((file, self.touched(file).by_place.get(&(side, place)).copied()))
    }

    /// The same place at the head, if it is still there.
    pub(super) fn at_head(&self, side: DiffSide, place: Place) -> (DiffSide, Place) {
        let moved = || {
            let (base, head) = (self.base.filter(|_| side == DiffSide::Base)?, self.head?);
            let path = match self.changed_at(side, place) {
                Some((_, Some(_))) => return None,
                Some((file, None)) => &self.set.files[file].new.as_ref()?.path,
                None => &base.file(place.file).path,
            };
            match base.symbol_at(place) {
                Some(symbol) => head.place_named(path, &symbol.name, symbol.definition.start_line),
                None => head.file_id(path).map(Place::of_file),
            }
        };
        moved().map_or((side, place), |place| (DiffSide::Head, place))
    }

    /// Why nothing, or not everything, is known of how a file relates to others.
    pub(super) fn blind_spot(&self, file: usize) -> Option<String> {
        let side = self.side_of_file(file);
        let unknown = |cause: &str| Some(format!("{cause}, so its relations are unknown."));
        let Some((snapshot, id)) = self.indexed(side, file) else {
            let is_missing = self.snapshot(side).is_none();
            return unknown(if is_missing {
                "Its commit has no index"
            } else {
                "The index does not read this file"
            });
        };
        let facts = &snapshot.file(id).facts;
        if let Some(reason) = facts.skipped {
            return unknown(&format!("The index skipped this file as {}", reason.as_str().replace('_', " ")));
        }
        facts
            .has_syntax_errors
            .then(|| "Syntax errors in this file may hide some of its relations.".to_owned())
    }

    /// Says so if the index reads a file, and still ties it to no other.
    pub(super) fn isolation(&self, file: usize) -> Option<String> {
        let (snapshot, id) = self.indexed(self.side_of_file(file), file)?;
        let crosses = |edge: &Edge| {
            edge.status == Certainty::Confirmed && edge.target().is_some_and(|to| to.file != edge.from.file)
        };
        let graph = snapshot.graph();
        let is_tied = graph.edges_in(id).iter().chain(graph.edges_into(id)).any(crosses);
        (!is_tied).then(|| format!("No confirmed edge to or from another file was found. {NOT_PROOF}"))
    }

    fn touched(&self, file: usize) -> &Touched {
        let all = self.touched.get_or_init(|| self.set.files.iter().map(|_| OnceCell::new()).collect());
        all[file].get_or_init(|| self.find_touched(file))
    }

    fn find_touched(&self, file: usize) -> Touched {
        let places = [DiffSide::Base, DiffSide::Head].map(|side| self.places(side, file));
        let mut touched = Touched::default();
        for symbol in self.changed_symbols(file) {
            let side = side_of(&symbol);
            let place = places[side as usize].get(&(symbol.start_line, symbol.name.clone())).copied();
            let outer = place.and_then(|place| self.snapshot(side)?.outward(place).nth(1));
            let whole = outer.and_then(|outer| touched.by_place.get(&(side, outer)).copied());
            let whole = whole.filter(|at| touched.symbols[*at].change != SymbolChange::Modified);
            touched
                .by_place
                .extend(place.map(|place| ((side, place), whole.unwrap_or(touched.symbols.len()))));
            if whole.is_none() {
                let ChangedSymbol { path, name, kind, change, start_line, end_line } = symbol;
                let spot = self.set.spot(side, &path, Some([start_line, end_line]));
                touched.symbols.push(TouchedSymbol { name, kind, change, spot, place });
            }
        }
        touched
    }

    /// A run that has not ended, or broke off, has reported none.
    fn changed_symbols(&self, file: usize) -> Vec<ChangedSymbol> {
        if !self.set.report.symbols.is_empty() {
            return self.set.reported_symbols(file).cloned().collect();
        }
        let change = &self.set.files[file];
        let facts = |snapshot: Option<&'a Snapshot>, version: &Option<FileVersion>| {
            snapshot?.facts(&version.as_ref()?.path)
        };
        changed_symbols(change, facts(self.base, &change.old), facts(self.head, &change.new))
    }

    /// Each definition of a file, by its first line and qualified name.
    fn places(&self, side: DiffSide, file: usize) -> HashMap<(u32, String), Place> {
        let Some((snapshot, id)) = self.indexed(side, file) else { return HashMap::new() };
        let symbols = snapshot.with_members(Place::of_file(id)).filter_map(|place| snapshot.symbol_at(place));
        symbols.map(|symbol| ((symbol.definition.start_line, symbol.name), symbol.place)).collect()
    }
}
