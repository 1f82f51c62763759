//! Follows the graph out from each changed symbol, and runs the planner's searches.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

use tracegate_domain::{Cause, Node, SymbolChange, counted};
use tracegate_index::{Certainty, Edge, EdgeKind, Place, Snapshot, Target};
use tracegate_search::{Query, SearchKind, search};

use crate::prompt::excerpt;
use crate::session::Session;
use crate::ties::{self, lines_of, name_of};
use crate::view::View;

const MAX_CALLERS: usize = 8;
const MAX_POSSIBLE_CALLERS: usize = 3;
const MAX_TESTS: usize = 3;
const MAX_CALLEES_PER_FILE: usize = 30;
/// A walk to tests that reach a symbol through other code may cross the whole graph, so only so many get one.
const MAX_WALKS: usize = 40;
const MIN_SEARCH_BYTES: usize = 3;
const MAX_HITS_READ: usize = 200;
const MAX_HITS_PER_SEARCH: usize = 6;

/// From the most to the least telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// The changed symbol itself.
    Changed,
    /// It names a removed symbol, and now leads nowhere.
    Orphan,
    Caller,
    Callee,
    Test,
    Match,
    PossibleCaller,
}

/// Code at the head that bears on the change.
pub struct Lead {
    /// The changed file, by position. Without one, it concerns them all.
    pub about: Option<usize>,
    /// The lines of that file which it concerns, unless it is all of them.
    pub about_lines: Option<RangeInclusive<u32>>,
    /// The best lead of each kind for each symbol comes before any second best.
    pub rank: (usize, Relation),
    pub path: String,
    /// The definition to show, or the one around `line`.
    pub place: Option<Place>,
    /// The line that matters in it, if one does.
    pub line: Option<u32>,
    pub why: String,
}

/// `files` are the positions of the changed files that are to be reviewed.
pub async fn run(session: &Session, files: Vec<usize>, searches: Vec<String>) -> Result<Vec<Lead>, Cause> {
    let step = session.trace.start(Node::RepositoryRetriever);
    let leads = session.blocking(move |view| {
        let mut retriever = Retriever { view, index: &view.input.head_index, leads: Vec::new(), walks: 0 };
        retriever.orphans(&files);
        for file in files.into_iter().take_while(|_| !view.is_closed()) {
            ties::changed_places(view, file).into_iter().for_each(|place| retriever.users(file, place));
            retriever.callees(file);
        }
        for text in searches.iter().filter(|text| text.len() >= MIN_SEARCH_BYTES) {
            retriever.matches(text)?;
        }
        if view.input.background.without_graph {
            retriever.leads.retain(|lead| matches!(lead.rank.1, Relation::Changed | Relation::Match));
        }
        Ok(retriever.leads)
    });
    step.conclude(leads.await.flatten(), |leads| {
        let count = |wanted: &[Relation], noun| {
            counted(leads.iter().filter(|lead| wanted.contains(&lead.rank.1)).count(), noun)
        };
        format!(
            "Found {}, {}, {} and {}.",
            count(&[Relation::Orphan, Relation::Caller, Relation::PossibleCaller], "caller"),
            count(&[Relation::Callee], "callee"),
            count(&[Relation::Test], "test"),
            count(&[Relation::Match], "search hit"),
        )
    })
}

struct Retriever<'a> {
    view: &'a View,
    index: &'a Snapshot,
    leads: Vec<Lead>,
    walks: usize,
}

impl Retriever<'_> {
    fn lead(
        &self,
        file: usize,
        rank: (usize, Relation),
        place: Place,
        line: Option<u32>,
        why: String,
    ) -> Lead {
        let path = self.index.file(place.file).path.clone();
        Lead { about: Some(file), about_lines: None, rank, path, place: Some(place), line, why }
    }

    /// The symbol itself, its callers and its tests.
    fn users(&mut self, file: usize, place: Place) {
        let (index, name) = (self.index, quoted(self.index, place));
        let mut leads = Vec::new();
        if index.definition(place).is_some_and(ties::is_function) {
            leads.push(self.lead(
                file,
                (0, Relation::Changed),
                place,
                None,
                format!("{name} after the change"),
            ));
        }
        let mut groups: BTreeMap<Relation, Vec<&Edge>> = BTreeMap::new();
        for edge in ties::users(index, place) {
            let relation = match edge.status {
                _ if index.is_test_code(edge.from) => Relation::Test,
                Certainty::Confirmed => Relation::Caller,
                _ => Relation::PossibleCaller,
            };
            groups.entry(relation).or_default().push(edge);
        }
        if !groups.contains_key(&Relation::Test) && !groups.is_empty() && self.walks < MAX_WALKS {
            self.walks += 1;
            for (nth, reach) in index.tests_reaching(place, Certainty::Confirmed).iter().take(2).enumerate() {
                let why =
                    format!("{} is a test that reaches {name} through other code", quoted(index, reach.test));
                leads.push(self.lead(file, (nth + 1, Relation::Test), reach.test, None, why));
            }
        }
        for (relation, edges) in groups {
            let (limit, noun) = match relation {
                Relation::Caller => (MAX_CALLERS, "caller"),
                Relation::Test => (MAX_TESTS, "test"),
                _ => (MAX_POSSIBLE_CALLERS, "possible caller"),
            };
            let edges = self.spread(edges);
            let total = if edges.len() > limit {
                format!(", one of {}", counted(edges.len(), noun))
            } else {
                String::new()
            };
            for (nth, edge) in edges.into_iter().take(limit).enumerate() {
                let test = if relation == Relation::Test { "the test code " } else { "" };
                let misfit = if edge.misfit.is_some() { ", with arguments that do not fit" } else { "" };
                let why =
                    format!("{test}{} {} {name}{misfit}{total}", quoted(index, edge.from), ties::verb(edge));
                leads.push(self.lead(file, (nth, relation), edge.from, Some(edge.line), why));
            }
        }
        let about_lines = index.definition(place).map(lines_of);
        self.leads.extend(leads.into_iter().map(|lead| Lead { about_lines: about_lines.clone(), ..lead }));
    }

    /// One edge for each caller. Calls that do not fit come first, then each file's first, and among those the
    /// ones that the author has not touched.
    fn spread<'e>(&self, mut edges: Vec<&'e Edge>) -> Vec<&'e Edge> {
        edges.sort_by_key(|edge| (edge.from, edge.misfit.is_none(), edge.status));
        edges.dedup_by_key(|edge| edge.from);
        let mut ranked = Vec::new();
        for of_file in edges.chunk_by(|a, b| a.from.file == b.from.file) {
            let is_changed = self.view.change(&self.index.file(of_file[0].from.file).path).is_some();
            let rank = |(nth, edge): (usize, &&'e Edge)| {
                ((edge.misfit.is_none(), edge.status, nth, is_changed), *edge)
            };
            ranked.extend(of_file.iter().enumerate().map(rank));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, edge)| edge).collect()
    }

    fn callees(&mut self, file: usize) {
        let index = self.index;
        let confirmed =
            ties::uses(self.view, file).into_iter().filter(|edge| edge.status == Certainty::Confirmed);
        let used = confirmed
            .filter(|edge| edge.kind != EdgeKind::Import)
            .filter_map(|edge| Some((edge, edge.target()?)));
        let (mut seen, mut counts) = (HashSet::new(), HashMap::<Place, usize>::new());
        let used = used.filter(|(edge, target)| {
            target.definition.is_some()
                && index.outward(edge.from).all(|it| it != *target)
                && seen.insert(*target)
        });
        for (edge, target) in used.take(MAX_CALLEES_PER_FILE) {
            let nth = counts.entry(edge.from).or_default();
            let why =
                format!("{}, which {} {}", quoted(index, target), quoted(index, edge.from), ties::verb(edge));
            let lead = self.lead(file, (*nth, Relation::Callee), target, None, why);
            self.leads.push(Lead { about_lines: Some(edge.line..=edge.line), ..lead });
            *nth += 1;
        }
    }

    /// A removed symbol has no edges at the head, so its users are the edges of its name that lead nowhere.
    fn orphans(&mut self, files: &[usize]) {
        let (view, index) = (self.view, self.index);
        let mut removed: HashMap<&str, (usize, Vec<&Edge>)> = HashMap::new();
        for file in files {
            for symbol in view.symbols(*file).iter().filter(|symbol| symbol.change == SymbolChange::Removed) {
                removed
                    .entry(symbol.name.rsplit('.').next().unwrap_or_default())
                    .or_insert((*file, Vec::new()));
            }
        }
        if removed.is_empty() {
            return;
        }
        for edge in index
            .graph()
            .edges()
            .iter()
            .filter(|edge| matches!(edge.to, Target::Missing | Target::Unresolved))
        {
            if let Some((_, edges)) = removed.get_mut(index.edge_name(edge)) {
                edges.push(edge);
            }
        }
        for (name, (file, mut edges)) in removed.into_iter().collect::<BTreeMap<_, _>>() {
            // While another definition has the name, an edge that was merely not resolved may mean that one.
            if !index.definitions_named(name).is_empty() {
                edges.retain(|edge| edge.to == Target::Missing);
            }
            let mut edges = self.spread(edges);
            edges.sort_by_key(|edge| edge.to != Target::Missing);
            for (nth, edge) in edges.into_iter().take(MAX_CALLERS).enumerate() {
                let verb = if edge.to == Target::Missing { "still uses" } else { "may still use" };
                let why = format!("{} {verb} the removed `{}`", quoted(index, edge.from), excerpt(name));
                self.leads.push(self.lead(file, (nth, Relation::Orphan), edge.from, Some(edge.line), why));
            }
        }
    }

    /// Code ranks before tests and those before documents, and each file's first hit before its second.
    fn matches(&mut self, text: &str) -> Result<(), Cause> {
        let (view, index) = (self.view, self.index);
        let query = Query {
            kind: Some(SearchKind::Literal),
            case_sensitive: true,
            limit: MAX_HITS_READ,
            ..Query::new(text)
        };
        // A planner's text that is no query finds nothing.
        let hits =
            search(index, &view.searchable()?.corpus, &query).map(|results| results.hits).unwrap_or_default();
        let is_added =
            |path: &str, line| view.change(path).is_some_and(|change| ties::is_added(change, line));
        let mut ranked = Vec::new();
        for of_file in hits.chunk_by(|a, b| a.path == b.path) {
            let remoteness =
                index.file_id(&of_file[0].path).map_or(2, |file| u8::from(index.is_test_file(file)));
            let unseen = of_file.iter().filter(|hit| hit.line.is_some_and(|line| !is_added(&hit.path, line)));
            ranked.extend(unseen.take(2).enumerate().map(|(nth, hit)| ((remoteness, nth), hit)));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        self.leads.extend(ranked.into_iter().take(MAX_HITS_PER_SEARCH).enumerate().map(|(nth, (_, hit))| {
            Lead {
                about: None,
                about_lines: None,
                rank: (nth, Relation::Match),
                path: hit.path.clone(),
                place: hit.place,
                line: hit.line,
                why: format!("a hit for `{}`", excerpt(text)),
            }
        }));
        Ok(())
    }
}

fn quoted(index: &Snapshot, place: Place) -> String {
    format!("`{}`", excerpt(&tracegate_llm::mask(&name_of(index, place))))
}
