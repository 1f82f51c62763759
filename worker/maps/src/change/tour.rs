//! The Change Tour: one step for each changed file, in an order that reads well. No model is asked.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use tracegate_domain::{LedgerEntry, Severity, counted, keywords};
use tracegate_index::{Certainty, Edge, EdgeKind, SkipReason, Snapshot};
use utoipa::ToSchema;

use super::indexed::{IndexedChange, TouchedSymbol};
use super::order::{Order, arrange};
use super::role::{FileRole, subject_name};
use super::set::{DiffSide, Spot};
use super::users::{Subject, User};

/// How far back a step looks for tests. A limit keeps its cost apart from the size of the repository.
const TEST_HOPS: u32 = 3;
const USERS_LISTED: usize = 8;

keywords! {
    /// What decided a step's place.
    pub enum Placement { UsedByOthers, UsesOthers, Cycle, Tests, TestsByName, Generated, Role }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TourStep {
    /// From 1.
    pub number: usize,
    #[serde(flatten)]
    pub file: LedgerEntry,
    pub role: FileRole,
    pub placement: Placement,
    /// The placement, as a sentence.
    pub why: String,
    /// The earlier steps that it uses, by confirmed edges.
    pub read_first: Vec<Prerequisite>,
    pub symbols: Vec<TouchedSymbol>,
    /// Unchanged code that uses the changed symbols, or that used the removed ones.
    pub callers: TourUsers,
    /// Within three confirmed edges.
    pub tests: TourUsers,
    pub findings: Vec<TourFinding>,
    /// Why its relations are not known, or not all of them. Empty lists then prove even less.
    pub unknown: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Prerequisite {
    pub number: usize,
    pub path: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TourUsers {
    pub total: usize,
    /// Up to eight.
    pub nearest: Vec<TourUser>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TourUser {
    /// Absent for code outside any definition.
    pub name: Option<String>,
    /// The line of the use.
    pub spot: Spot,
    pub kind: EdgeKind,
    pub hops: u32,
    /// Whether it led to something that the change removes, at the merge base.
    pub of_removed: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TourFinding {
    /// A position in the report's findings.
    pub finding: usize,
    pub severity: Severity,
    pub title: String,
    pub spot: Spot,
}

/// The order is made at once, and a step when it is asked for.
pub struct Tour<'a> {
    change: &'a IndexedChange<'a>,
    order: Order,
    roles: Vec<FileRole>,
    /// For each file: its step from 0, the files that it uses, and how many use it.
    steps: Vec<usize>,
    needs: Vec<Vec<usize>>,
    user_counts: Vec<usize>,
    /// The file that a test with no edge into the change is named after.
    namesakes: BTreeMap<usize, usize>,
}

impl<'a> Tour<'a> {
    pub fn of(change: &'a IndexedChange<'a>) -> Self {
        let all = 0..change.set.files.len();
        let mut roles: Vec<_> = all.clone().map(|file| role(change, file)).collect();
        let needs = needs(change);
        let mut user_counts = vec![0; roles.len()];
        needs.iter().flatten().for_each(|need| user_counts[*need] += 1);
        for file in all.clone().filter(|file| user_counts[*file] == 0 && needs[*file].is_empty()) {
            if change.side_of_file(file) == DiffSide::Base {
                roles[file] = roles[file].max(FileRole::Deleted);
            }
        }

        let name = |file: usize| subject_name(change.set.files[file].path());
        let mut by_name: HashMap<&str, Option<usize>> = HashMap::new();
        for file in all.clone().filter(|file| roles[*file] < FileRole::Test) {
            by_name.entry(name(file)).and_modify(|only| *only = None).or_insert(Some(file));
        }
        let is_loose_test = |file: &usize| {
            let is_test = |file: &usize| roles[*file] == FileRole::Test;
            is_test(file) && user_counts[*file] == 0 && needs[*file].iter().all(is_test)
        };
        let namesakes: BTreeMap<_, _> =
            all.filter(is_loose_test).filter_map(|test| Some((test, (*by_name.get(name(test))?)?))).collect();

        let mut after = needs.clone();
        namesakes.iter().for_each(|(test, tested)| after[*test].push(*tested));
        let order = arrange(&roles, &after);
        let mut steps = vec![0; roles.len()];
        order.files.iter().enumerate().for_each(|(step, file)| steps[*file] = step);
        Self { change, order, roles, steps, needs, user_counts, namesakes }
    }

    /// Positions in the change's files, in the order of reading.
    pub fn files(&self) -> &[usize] {
        &self.order.files
    }

    pub fn step(&self, file: usize) -> TourStep {
        let (change, path) = (self.change, self.path(file));
        let symbols = change.symbols(file);
        let mut subjects: Vec<_> = (0..symbols.len()).map(|at| Subject { file, symbol: Some(at) }).collect();
        subjects.extend(symbols.is_empty().then_some(Subject { file, symbol: None }));
        subjects.retain(|subject| !change.is_test(*subject));
        let mut users = change.users(&subjects, TEST_HOPS, Certainty::Confirmed);
        users.sort_by_key(|user| (user.hops, user.side));
        let is_outside = |user: &&User| {
            let (side, place) = change.at_head(user.side, user.place);
            change
                .changed_at(side, place)
                .is_none_or(|(_, symbol)| symbol.is_none() && place.definition.is_some())
        };

        let mut earlier: Vec<_> =
            self.needs[file].iter().filter(|need| self.steps[**need] < self.steps[file]).copied().collect();
        earlier.sort_unstable_by_key(|need| self.steps[*need]);
        let (placement, why) = self.placement(file, &earlier);
        let prerequisite =
            |need: &usize| Prerequisite { number: self.steps[*need] + 1, path: self.path(*need).into() };
        let findings = change.set.findings_in(path).map(|(citation, finding)| TourFinding {
            finding: citation.finding,
            severity: finding.severity,
            title: finding.title.clone(),
            spot: citation.spot.clone(),
        });
        TourStep {
            number: self.steps[file] + 1,
            file: change
                .set
                .entry(path)
                .cloned()
                .unwrap_or_else(|| LedgerEntry::pending(&change.set.files[file])),
            role: self.roles[file],
            placement,
            why,
            read_first: earlier.iter().map(prerequisite).collect(),
            symbols: symbols.to_vec(),
            callers: self
                .listed(users.iter().filter(|user| user.hops == 1 && !user.is_test).filter(is_outside)),
            tests: self.listed(users.iter().filter(|user| user.is_test)),
            findings: findings.collect(),
            unknown: change.blind_spot(file).or_else(|| change.isolation(file)),
        }
    }

    fn path(&self, file: usize) -> &'a str {
        self.change.set.files[file].path()
    }

    fn placement(&self, file: usize, earlier: &[usize]) -> (Placement, String) {
        let in_cycle =
            self.needs[file].iter().find(|need| self.order.cycle[**need] == self.order.cycle[file]);
        let tested = earlier.iter().rfind(|need| self.roles[**need] != FileRole::Test);
        let role = self.roles[file];
        if role == FileRole::Generated {
            (Placement::Generated, "It looks written by a tool, so it comes last.".to_owned())
        } else if let Some(other) = in_cycle {
            let other = self.path(*other);
            (Placement::Cycle, format!("It uses {other}, which leads back to it, so they are read together."))
        } else if let Some(tested) = tested.filter(|_| role == FileRole::Test) {
            (Placement::Tests, format!("It is a test, and follows {}, which it uses.", self.path(*tested)))
        } else if let Some(tested) = self.namesakes.get(&file) {
            (Placement::TestsByName, format!("Its name suggests that it tests {}.", self.path(*tested)))
        } else if let Some(last) = earlier.last() {
            let others =
                (earlier.len() > 1).then(|| format!(" and {}", counted(earlier.len() - 1, "earlier file")));
            (
                Placement::UsesOthers,
                format!("It builds on {}{}.", self.path(*last), others.unwrap_or_default()),
            )
        } else if self.user_counts[file] > 0 {
            let users = counted(self.user_counts[file], "other changed file");
            (Placement::UsedByOthers, format!("It is used by {users}."))
        } else {
            (
                Placement::Role,
                format!("No known edge ties it to the rest, so it is placed by its kind: {role}."),
            )
        }
    }

    fn listed<'u>(&self, users: impl Iterator<Item = &'u User> + Clone) -> TourUsers {
        let described = |user: &User| {
            let snapshot = self.change.snapshot(user.side)?;
            let path = &snapshot.file(user.place.file).path;
            Some(TourUser {
                name: snapshot.symbol_at(user.place).map(|symbol| symbol.name),
                spot: self.change.set.spot(user.side, path, Some([user.edge.line; 2])),
                kind: user.edge.kind,
                hops: user.hops,
                of_removed: user.side == DiffSide::Base,
            })
        };
        TourUsers {
            total: users.clone().count(),
            nearest: users.take(USERS_LISTED).filter_map(described).collect(),
        }
    }
}

fn role(change: &IndexedChange<'_>, file: usize) -> FileRole {
    let skipped =
        change.indexed(change.side_of_file(file), file).and_then(|(index, id)| index.file(id).facts.skipped);
    match skipped {
        Some(SkipReason::Generated | SkipReason::Minified) => FileRole::Generated,
        _ => FileRole::of_path(change.set.files[file].path()),
    }
}

/// For each file, the changed files that it uses. Only the merge base knows the edges of a deleted one.
fn needs(change: &IndexedChange<'_>) -> Vec<Vec<usize>> {
    let count = change.set.files.len();
    let is_deleted = |file: usize| change.side_of_file(file) == DiffSide::Base;
    let mut needs = vec![Vec::new(); count];
    for side in [DiffSide::Head, DiffSide::Base] {
        let is_needed = side == DiffSide::Head || (0..count).any(is_deleted);
        let Some(graph) = change.snapshot(side).filter(|_| is_needed).map(Snapshot::graph) else { continue };
        let files: HashMap<_, _> =
            (0..count).filter_map(|file| Some((change.indexed(side, file)?.1, file))).collect();
        for (&id, &file) in &files {
            let confirmed = graph.edges_in(id).iter().filter(|edge| edge.status == Certainty::Confirmed);
            let used =
                confirmed.filter_map(Edge::target).filter_map(|target| files.get(&target.file).copied());
            needs[file].extend(used.filter(|used| {
                *used != file && (side == DiffSide::Head || is_deleted(file) || is_deleted(*used))
            }));
        }
    }
    for used in &mut needs {
        used.sort_unstable();
        used.dedup();
    }
    needs
}
