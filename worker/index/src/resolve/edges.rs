//! Turns each site, and each method that overrides another, into edges.

use super::Resolver;
use super::guess::Observed;
use super::hierarchy::Ancestor;
use super::tables::{Key, ScopeRef};
use super::value::{Form, FunctionRef, MISSING, Meaning, Role, Value, ValueId};
use crate::code::{Expr, ScopeId, ScopeKind, Site, Space};
use crate::{Certainty, DefinitionKind, Edge, EdgeKind, FileId, Misfit, Place, Target};

/// A call that may reach more functions than this gets an edge to none.
const MAX_TARGETS: usize = 4;

/// Where one call leads.
struct Ends {
    places: Vec<Place>,
    is_sure: bool,
    /// For each function that it may mean, why the arguments do not fit.
    misfits: Vec<Option<Misfit>>,
}

impl<'a> Resolver<'a> {
    pub(super) fn edges(&mut self) -> Vec<Edge> {
        let layout = &self.tables.layout;
        let mut edges = Vec::with_capacity(layout.file_ids().map(|file| layout.code(file).sites.len()).sum());
        let mut method_calls = Vec::new();
        for file in self.tables.layout.file_ids() {
            let mut overrides = self.override_edges(file).into_iter().peekable();
            for site in &self.tables.layout.code(file).sites {
                edges.extend(std::iter::from_fn(|| overrides.next_if(|edge| edge.line <= site.line)));
                let meaning = self.eval(file, site.expr);
                match site.kind {
                    EdgeKind::Call => {
                        self.call_edges(file, site, meaning, &mut edges);
                        let callee = if meaning.place.is_some() { MISSING } else { meaning.value };
                        method_calls.extend(site.receiver.map(|_| Observed {
                            edge: edges.len() - 1,
                            site,
                            callee,
                        }));
                    }
                    EdgeKind::Reference => edges.extend(reference(file, site, meaning).or_else(|| {
                        let to = Some(self.absent(meaning.value))
                            .filter(|to| matches!(to, Target::Missing | Target::Unbound));
                        Some(edge(file, site, to.filter(|_| meaning.place.is_none())?, false))
                    })),
                    _ => edges.push(match meaning.place {
                        Some(place) => edge(file, site, Target::Inside(place), !meaning.is_guess),
                        None => edge(file, site, self.absent(meaning.value), false),
                    }),
                }
            }
            edges.extend(overrides);
        }
        self.guess(&mut edges, &method_calls);
        edges
    }

    fn absent(&self, value: ValueId) -> Target {
        match self.values.get(value) {
            Value::Foreign { role: Role::Unbound, .. } => Target::Unbound,
            Value::Foreign { role: Role::Path | Role::Method, .. } => Target::Outside,
            Value::Either(options)
                if self.values.items(options).iter().all(|it| self.absent(*it) == Target::Outside) =>
            {
                Target::Outside
            }
            Value::Overloads(all) => {
                self.values.items(all).last().map_or(Target::Unresolved, |last| self.absent(*last))
            }
            Value::Missing => Target::Missing,
            _ => Target::Unresolved,
        }
    }

    fn call_edges(&mut self, file: FileId, site: &Site, callee: Meaning, edges: &mut Vec<Edge>) {
        let mut ends = self.call_ends(file, site, callee);
        if ends.places.len() > MAX_TARGETS {
            ends.places.clear();
        }
        // The class of a constructor, the stub of a method, or the variable that holds a function.
        let is_overloaded = matches!(self.values.get(callee.value), Value::Overloads(_));
        if !is_overloaded && callee.place.is_some_and(|named| !ends.places.contains(&named)) {
            edges.extend(reference(file, site, callee));
        }
        let misfit = ends.misfits.into_iter().min().flatten().filter(|_| ends.is_sure);
        edges.extend(
            ends.places
                .iter()
                .map(|place| Edge { misfit, ..edge(file, site, Target::Inside(*place), ends.is_sure) }),
        );
        if ends.places.is_empty() {
            let to = match self.absent(callee.value) {
                // The name that is called is bound. What is not, is told where it stands.
                Target::Unbound if callee.place.is_some() => Target::Unresolved,
                to => to,
            };
            edges.push(edge(file, site, to, false));
        }
    }

    fn call_ends(&mut self, file: FileId, site: &Site, callee: Meaning) -> Ends {
        let mut ends = Ends { places: Vec::new(), is_sure: !callee.is_guess, misfits: Vec::new() };
        match self.values.get(callee.value) {
            Value::Either(options) => {
                for option in self.values.items(options).iter() {
                    let before = ends.places.len();
                    self.add_ends(file, site, (*option).into(), &mut ends);
                    ends.is_sure &= ends.places.len() > before;
                }
                ends.places.sort_unstable();
                ends.places.dedup();
            }
            _ => self.add_ends(file, site, callee, &mut ends),
        }
        ends.is_sure &= ends.places.len() == 1;
        ends
    }

    fn add_ends(&mut self, file: FileId, site: &Site, callee: Meaning, ends: &mut Ends) {
        match self.values.get(callee.value) {
            Value::Function { function, receiver, .. } => {
                let place = self.place_of(function).or(callee.place);
                // Under another name it may be bound or wrapped, and take other arguments.
                let is_direct = callee.place.is_none_or(|named| Some(named) == place);
                let receivers = self.receivers_given(function, receiver);
                // Where no types are checked, what looks like a class may have been replaced by an object of it.
                let fits_bound =
                    self.dialect(file).is_dynamic() && self.misfit(file, site, function, 0).is_none();
                ends.misfits
                    .push(self.misfit(file, site, function, receivers).filter(|_| is_direct && !fits_bound));
                let implementations = self.implementations(file, site, function, receiver, ends);
                ends.places.extend(implementations.unwrap_or_else(|| Vec::from_iter(place)));
            }
            Value::Overloads(all) => {
                let (arguments, code) = (self.eval_all(file, site.arguments), self.tables.layout.code(file));
                let is_spread =
                    code.items(site.arguments).any(|argument| code.expr(argument) == Expr::Spread);
                let chosen = if is_spread {
                    self.values.items(all).to_vec()
                } else {
                    self.choose(callee.value, &arguments)
                };
                ends.is_sure &= chosen.len() == 1;
                chosen
                    .first()
                    .into_iter()
                    .for_each(|likeliest| self.add_ends(file, site, (*likeliest).into(), ends));
            }
            Value::Object { class, form: Form::Type | Form::OwnType, .. } => {
                self.add_constructor(file, site, class, ends)
            }
            Value::Namespace(_) => {
                let called = self.called(file, callee.value);
                if !matches!(self.values.get(called.value), Value::Namespace(_)) {
                    self.add_ends(file, site, called, ends);
                }
            }
            // A variable or field whose value is some function: the call is of that definition.
            _ if !self.dialect(file).is_dynamic() => {
                ends.places.extend(callee.place.filter(|it| it.definition.is_some()))
            }
            _ => {}
        }
    }

    /// The class itself stands for a constructor that is not spelled out.
    fn add_constructor(&mut self, file: FileId, site: &Site, class: ScopeRef, ends: &mut Ends) {
        let before = ends.places.len();
        if let Some((name, space)) = self.dialect(class.file).constructor() {
            let (key, object) =
                ((self.tables.intern(name), space), self.values.object(class, Form::Instance));
            let is_own = self.tables.members(class, key).is_some();
            // A decorator or a metaclass may write one in the place of that which is inherited.
            let is_inherited = space != Space::Method && !self.tables.is_open(class);
            let constructor = if space == Space::Method {
                self.own_member(class, key)
            } else {
                Some(self.member(file, object, key))
            };
            let constructor = constructor.filter(|it| (is_own || is_inherited) && it.place.is_some());
            constructor.into_iter().for_each(|it| self.add_ends(file, site, it, ends));
            let is_open = |this: &Self, ancestor| {
                this.scope_of(ancestor).is_some_and(|scope| this.tables.is_open(scope))
            };
            if !is_own && self.lineage(class).iter().any(|ancestor| is_open(self, *ancestor)) {
                ends.misfits.push(None);
            }
        }
        ends.places.extend(self.tables.place_of(class).filter(|_| ends.places.len() == before));
    }

    /// Where no types are checked, a method that only says "not implemented" is never the one meant to run.
    fn implementations(
        &mut self,
        file: FileId,
        site: &Site,
        stub: FunctionRef,
        receiver: ValueId,
        ends: &mut Ends,
    ) -> Option<Vec<Place>> {
        let is_stub = self.function(stub).is_stub && self.dialect(file).is_dynamic();
        let Value::Object { class, form: Form::Own | Form::OwnType | Form::Instance, .. } =
            self.values.get(Some(receiver).filter(|_| is_stub)?)
        else {
            return None;
        };
        let key = (self.tables.word(file, site.name), Space::Value);
        let overriders: Vec<_> = self.heirs_with(class, key).take(MAX_TARGETS + 1).collect();
        ends.is_sure &= overriders.is_empty() && !self.tables.scope(class).is_abstract;
        let places: Vec<_> =
            overriders.into_iter().filter_map(|heir| self.own_member(heir, key)?.place).collect();
        (!places.is_empty()).then_some(places)
    }

    fn override_edges(&mut self, file: FileId) -> Vec<Edge> {
        let mut edges = Vec::new();
        let (code, facts) = (self.tables.layout.code(file), self.tables.layout.facts(file));
        for member in code.members.iter().filter(|member| member.scope != ScopeId(0)) {
            let Expr::Function(id) = code.expr(member.value) else { continue };
            let Some(position) = code.functions[id.0 as usize].definition else { continue };
            let definition = &facts.definitions[position as usize];
            if definition.kind != DefinitionKind::Method || code.name(member.name) != definition.name {
                continue;
            }
            let (scope, key) =
                (ScopeRef { file, id: member.scope }, (self.tables.word(file, member.name), member.space));
            let method = self.eval(file, member.value).value;
            for (target, status) in self.overridden(scope, key, method) {
                let (from, to) = (Place::of_definition(file, position), Target::Inside(target));
                let (kind, line, name) = (EdgeKind::Override, definition.name_line, member.name);
                edges.push(Edge { kind, status, from, to, line, name, misfit: None });
            }
        }
        edges.sort_by_key(|edge| edge.line);
        edges
    }

    /// The nearest method of that name under each base.
    fn overridden(&mut self, scope: ScopeRef, key: Key, method: ValueId) -> Vec<(Place, Certainty)> {
        let mut found = Vec::new();
        for base in &self.tables.scope(scope).bases {
            let base = self.eval(scope.file, *base).value;
            let base = self.instance(scope.file, base);
            let is_declared = self.scope_of(Ancestor::Base(base)).is_some();
            let inherited = is_declared.then(|| self.member(scope.file, base, key)).filter(|it| !it.is_guess);
            for candidate in inherited.map(|it| self.values.alternatives(it.value)).unwrap_or_default() {
                let Value::Function { function, .. } = self.values.get(candidate) else { continue };
                let is_extension = self.tables.scope(scope).kind != ScopeKind::Class;
                if key.1 != Space::Method || is_extension || self.overrides(method, candidate) {
                    found.extend(self.place_of(function).map(|place| (place, Certainty::Confirmed)));
                }
            }
        }
        found.extend(
            self.implicitly_implemented(scope, key).into_iter().map(|place| (place, Certainty::Inferred)),
        );
        found.sort_unstable();
        found.dedup();
        found
    }
}

fn edge(file: FileId, site: &Site, to: Target, is_sure: bool) -> Edge {
    let status = match to {
        Target::Inside(_) if is_sure => Certainty::Confirmed,
        Target::Inside(_) => Certainty::Inferred,
        _ => Certainty::Unknown,
    };
    let from = Place { file, definition: site.from };
    Edge { kind: site.kind, status, from, to, line: site.line, name: site.name, misfit: None }
}

/// Only a definition is referred to; a module's name is on the way to one.
fn reference(file: FileId, site: &Site, meaning: Meaning) -> Option<Edge> {
    let target = meaning.place.filter(|place| place.definition.is_some())?;
    Some(Edge { kind: EdgeKind::Reference, ..edge(file, site, Target::Inside(target), !meaning.is_guess) })
}
