//! Guesses the method that a call means when nothing tells what it is called on.
//!
//! Every method of that name is weighed against the others, and against the chance that the method is not the
//! repository's at all. The weights come from names, from nearness, and from the calls that are confirmed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Resolver;
use super::layout::shared_folders;
use super::tables::{ScopeRef, Word};
use super::value::{FunctionRef, OPAQUE, UNKNOWN, ValueId};
use crate::code::{Expr, FILE, ScopeKind, Site};
use crate::{Certainty, Edge, EdgeKind, FileId, Language, Place, Target, is_test_path};

/// A name that more methods share says too little.
const MAX_CANDIDATES: usize = 200;
/// A name that more methods share does not vote for their classes.
const MAX_VOTERS: usize = 24;
const SUPPORT: f32 = 12.0;
/// How much of all the weight a candidate needs.
const MIN_SHARE: f32 = 0.5;

/// A call of a method, and the position of its edge.
pub(super) struct Observed<'a> {
    pub edge: usize,
    pub site: &'a Site,
    pub callee: ValueId,
}

struct Candidate<'a> {
    function: FunctionRef,
    place: Place,
    /// Its class, and that class's name.
    class: Option<Place>,
    class_name: &'a str,
    is_in_test: bool,
}

type Candidates<'a> = FxHashMap<(Language, Word), Vec<Candidate<'a>>>;

/// What the calls that needed no guess went to. `None` is all that is outside the repository.
#[derive(Default)]
struct Experience {
    /// On how many different receivers.
    by_name: FxHashMap<(Word, Option<Place>), u32>,
    by_receiver: FxHashMap<(Word, Word, Option<Place>), u32>,
    overriders: FxHashMap<Place, u32>,
    overriding: FxHashSet<Place>,
    /// For a receiver's name: how many methods are called on it, and how far each class accounts for them.
    methods_called: FxHashMap<Word, f32>,
    votes: FxHashMap<(Word, Place), f32>,
}

impl<'a> Resolver<'a> {
    pub(super) fn guess(&mut self, edges: &mut [Edge], calls: &[Observed<'a>]) {
        let candidates = self.candidates();
        let experience = self.experience(edges, calls, &candidates);
        for calls in calls
            .chunk_by(|left, right| edges[left.edge].from.file == edges[right.edge].from.file)
            .collect::<Vec<_>>()
        {
            let file = edges[calls[0].edge].from.file;
            let own = &edges[edges.partition_point(|edge| edge.from.file < file)..];
            let known: FxHashSet<Place> =
                own.iter().take_while(|edge| edge.from.file == file).filter_map(Edge::target).collect();
            let mut answers = FxHashMap::default();
            for call in calls.iter().filter(|call| matches!(call.callee, UNKNOWN | OPAQUE)) {
                let Site { name, receiver, arguments, .. } = *call.site;
                let rivals = candidates
                    .get(&(self.tables.layout.language(file).family(), self.tables.word(file, name)));
                let Some(rivals) =
                    rivals.filter(|all| all.len() <= MAX_CANDIDATES && edges[call.edge].target().is_none())
                else {
                    continue;
                };
                let answer = answers.entry((name, receiver, arguments, call.callee));
                if let Some(place) =
                    *answer.or_insert_with(|| self.likeliest(file, call, rivals, &known, &experience))
                {
                    (edges[call.edge].to, edges[call.edge].status) =
                        (Target::Inside(place), Certainty::Inferred);
                }
            }
        }
    }

    fn candidates(&mut self) -> Candidates<'a> {
        let mut all: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for file in self.tables.layout.file_ids() {
            let (facts, language) = (self.tables.layout.facts(file), self.tables.layout.language(file));
            let is_in_test = is_test_path(self.tables.layout.path(file));
            for member in facts.code.members.iter().filter(|member| member.scope != FILE) {
                let Expr::Function(id) = facts.code.expr(member.value) else { continue };
                let (function, scope) = (FunctionRef { file, id }, ScopeRef { file, id: member.scope });
                let Some(place) = self.place_of(function).filter(|_| !self.function(function).is_property)
                else {
                    continue;
                };
                let class = match self.tables.scope(scope).kind {
                    ScopeKind::Extension(extended) => {
                        let extended = self.eval(file, extended).value;
                        self.scope_of(super::hierarchy::Ancestor::Base(extended))
                            .and_then(|class| self.tables.place_of(class))
                    }
                    ScopeKind::Namespace if !self.tables.scope(scope).is_open => continue,
                    _ => self.tables.place_of(scope),
                };
                let named = class.and_then(|class| {
                    self.tables.layout.facts(class.file).definitions.get(class.definition? as usize)
                });
                let candidate = Candidate {
                    function,
                    place,
                    class,
                    class_name: named.map_or("", |it| &it.name),
                    is_in_test,
                };
                all.entry((language.family(), self.tables.word(file, member.name)))
                    .or_default()
                    .push(candidate);
            }
        }
        all
    }

    fn experience(&self, edges: &[Edge], calls: &[Observed<'a>], candidates: &Candidates<'a>) -> Experience {
        let mut experience = Experience::default();
        for (edge, site) in calls.iter().map(|call| (&edges[call.edge], call.site)) {
            if let (Some(receiver), Target::Inside(_) | Target::Outside) = (site.receiver, edge.to) {
                let [name, receiver] =
                    [site.name, receiver].map(|name| self.tables.word(edge.from.file, name));
                let alike = experience.by_receiver.entry((name, receiver, edge.target())).or_default();
                *experience.by_name.entry((name, edge.target())).or_default() += u32::from(*alike == 0);
                *alike += 1;
            }
        }
        for edge in
            edges.iter().filter(|edge| edge.kind == EdgeKind::Override && edge.status == Certainty::Confirmed)
        {
            edge.target()
                .into_iter()
                .for_each(|overridden| *experience.overriders.entry(overridden).or_default() += 1);
            experience.overriding.insert(edge.from);
        }
        let mut asked = FxHashSet::default();
        for call in calls.iter().filter(|call| call.callee == UNKNOWN) {
            let (file, Some(receiver)) = (edges[call.edge].from.file, call.site.receiver) else { continue };
            let [name, receiver] = [call.site.name, receiver].map(|name| self.tables.word(file, name));
            if asked.insert((receiver, name)) {
                *experience.methods_called.entry(receiver).or_default() += 1.0;
                let rivals = candidates.get(&(self.tables.layout.language(file).family(), name));
                for rivals in rivals.filter(|all| all.len() <= MAX_VOTERS).into_iter() {
                    let classes = rivals.iter().filter_map(|rival| rival.class);
                    classes.for_each(|class| {
                        *experience.votes.entry((receiver, class)).or_default() += vote(rivals)
                    });
                }
            }
        }
        experience
    }

    fn likeliest(
        &mut self,
        file: FileId,
        call: &Observed<'a>,
        rivals: &[Candidate<'a>],
        known: &FxHashSet<Place>,
        experience: &Experience,
    ) -> Option<Place> {
        let (name, receiver) =
            (self.tables.word(file, call.site.name), self.tables.word(file, call.site.receiver?));
        let (dialect, path, hint) =
            (self.dialect(file), self.tables.layout.path(file), self.tables.text(receiver));
        let usage = |target| {
            let count = |count: Option<&u32>| count.copied().unwrap_or(0) as f32;
            let alike = count(experience.by_receiver.get(&(name, receiver, target)));
            (1.0 + count(experience.by_name.get(&(name, target)))).sqrt() * (1.0 + 6.0 * alike.sqrt())
        };
        let is_common = dialect.is_common_method(self.tables.text(name));
        let outside = usage(None)
            * if is_common { 12.0 } else { 0.3 }
            * match call.callee == OPAQUE {
                true if dialect.is_dynamic() => 6.0,
                true => 30.0,
                false => 1.0,
            };

        let (mut total, mut best) = (outside, None);
        for rival in rivals {
            let is_known = rival.place.file == file
                || known.contains(&rival.place)
                || rival.class.is_some_and(|it| known.contains(&it));
            if rival.is_in_test && !is_known || self.misfit(file, call.site, rival.function, 0).is_some() {
                continue;
            }
            let nearness = if is_known {
                3.0
            } else {
                1.0 + 0.25 * shared_folders(path, self.tables.layout.path(rival.place.file)) as f32
            };
            let overriders = experience.overriders.get(&rival.place).copied().unwrap_or(0) as f32;
            let rank = match (
                self.function(rival.function).is_stub && dialect.is_dynamic(),
                experience.overriding.contains(&rival.place),
            ) {
                (true, _) => 0.1,
                (_, true) => 0.3,
                _ => (1.0 + overriders).sqrt(),
            };
            let votes = rival.class.and_then(|class| experience.votes.get(&(receiver, class)));
            let others = votes.map_or(0.0, |votes| (votes - vote(rivals)).max(0.0));
            let support =
                1.0 + SUPPORT * others * others / experience.methods_called.get(&receiver).unwrap_or(&1.0);
            let weight =
                usage(Some(rival.place)) * nearness * rank * resemblance(hint, rival.class_name) * support;
            total += weight;
            best = best.filter(|(most, _)| *most >= weight).or(Some((weight, rival.place)));
        }
        best.filter(|(weight, _)| *weight >= MIN_SHARE * total).map(|(_, place)| place)
    }
}

fn vote(rivals: &[Candidate<'_>]) -> f32 {
    (rivals.len() as f32).sqrt().recip()
}

/// How much a variable's name speaks for a class: `cart`, `old_cart` and `sc` all do for `ShoppingCart`.
fn resemblance(variable: &str, class: &str) -> f32 {
    let variable = variable.trim_matches(|letter: char| letter == '_' || letter.is_ascii_digit());
    let last_word =
        |name: &'_ str| name.rfind(|letter: char| letter == '_' || letter.is_uppercase()).unwrap_or(0);
    let (own, its) = (variable[last_word(variable)..].trim_start_matches('_'), &class[last_word(class)..]);
    let letters = |name: &'_ str| {
        name.bytes()
            .filter(|letter| *letter != b'_')
            .map(|letter| letter.to_ascii_lowercase())
            .collect::<Vec<_>>()
    };
    if own.is_empty() || class.is_empty() {
        1.0
    } else if own.eq_ignore_ascii_case(its) {
        if letters(variable) == letters(class) { 40.0 } else { 15.0 }
    } else if own.len() > 1
        && own
            .bytes()
            .eq(class.bytes().filter(u8::is_ascii_uppercase).map(|letter| letter.to_ascii_lowercase()))
    {
        10.0
    } else if own.len() > 2
        && class.as_bytes().windows(own.len()).any(|part| part.eq_ignore_ascii_case(own.as_bytes()))
    {
        6.0
    } else {
        1.0
    }
}
