//! Turns each site, and each method that overrides another, into edges.

use super::Resolver;
use super::guess::Observed;
use super::hierarchy::Ancestor;
use super::tables::{Key, ScopeRef};
use super::value::{Form, MISSING, Meaning, Role, Value, ValueId};
use crate::code::{Expr, ScopeId, ScopeKind, Site, Space};
use crate::{Certainty, DefinitionKind, Edge, EdgeKind, FileId, Place, Target};

/// A call that may reach more functions than this gets an edge to none.
pub(super) const MAX_TARGETS: usize = 4;

/// Where one site leads.
pub(super) struct Ends {
    /// Each with the function that it is, if it is one.
    pub places: Vec<(Place, ValueId)>,
    pub is_sure: bool,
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
                    EdgeKind::Reference => edges.extend(reference(file, site, meaning)),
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
        if ends.places.iter().all(|(place, _)| Some(*place) != callee.place) {
            edges.extend(reference(file, site, callee));
        }
        let is_construction = matches!(self.values.get(callee.value), Value::Object { .. });
        for (place, function) in &ends.places {
            let misfit = ends.is_sure.then(|| self.misfit(file, site, *function, is_construction)).flatten();
            edges.push(Edge { misfit, ..edge(file, site, Target::Inside(*place), ends.is_sure) });
        }
        if ends.places.is_empty() {
            edges.push(edge(file, site, self.absent(callee.value), false));
        }
    }

    fn call_ends(&mut self, file: FileId, site: &Site, callee: Meaning) -> Ends {
        let mut ends = Ends { places: Vec::new(), is_sure: !callee.is_guess };
        match self.values.get(callee.value) {
            Value::Either(options) => {
                for option in self.values.items(options).iter() {
                    let before = ends.places.len();
                    self.add_ends(file, site, (*option).into(), &mut ends);
                    ends.is_sure &= ends.places.len() > before;
                }
            }
            _ => self.add_ends(file, site, callee, &mut ends),
        }
        let mut seen = Vec::new();
        ends.places.retain(|(place, _)| !seen.contains(place) && (seen.push(*place), true).1);
        ends.is_sure &= ends.places.len() == 1;
        ends
    }

    fn add_ends(&mut self, file: FileId, site: &Site, callee: Meaning, ends: &mut Ends) {
        let is_dynamic = self.dialect(file).is_dynamic();
        match self.values.get(callee.value) {
            Value::Function { function, receiver, .. } => {
                let runs = (is_dynamic && self.function(function).is_stub)
                    .then(|| self.implementations(file, site, receiver));
                match runs.filter(|runs| !runs.is_empty()) {
                    Some(runs) => {
                        ends.is_sure = false;
                        ends.places.extend(runs);
                    }
                    None => ends
                        .places
                        .extend(self.place_of(function).or(callee.place).map(|place| (place, callee.value))),
                }
            }
            Value::Overloads(all) => {
                let arguments = self.eval_all(file, site.arguments);
                let is_spread = self
                    .tables
                    .layout
                    .code(file)
                    .items(site.arguments)
                    .any(|it| self.tables.layout.code(file).expr(it) == Expr::Spread);
                let mut chosen = if is_spread {
                    self.values.items(all).to_vec()
                } else {
                    self.choose(callee.value, &arguments)
                };
                ends.is_sure &= chosen.len() == 1;
                chosen.truncate(1);
                chosen
                    .into_iter()
                    .for_each(|one| self.add_ends(file, site, Meaning { value: one, ..callee }, ends));
            }
            Value::Object { class, form: Form::Type | Form::OwnType, .. } => {
                let before = ends.places.len();
                let place = self.tables.place_of(class);
                if let Some((name, space)) = self.dialect(class.file).constructor() {
                    let key = (self.tables.intern(name), space);
                    let constructor = self.member(file, callee.value, key);
                    if matches!(
                        self.values.get(constructor.value),
                        Value::Function { .. } | Value::Overloads(_)
                    ) {
                        self.add_ends(file, site, Meaning { place, ..constructor }, ends);
                    }
                }
                ends.places
                    .extend(place.filter(|_| ends.places.len() == before).map(|place| (place, MISSING)));
            }
            Value::Namespace(_) => {
                let called = self.called(file, callee.value);
                if !matches!(self.values.get(called.value), Value::Namespace(_)) {
                    self.add_ends(file, site, called, ends);
                }
            }
            // A variable or field whose value is some function: the call is of that definition.
            _ if !is_dynamic => {
                let place = callee.place.filter(|place| place.definition.is_some());
                ends.places.extend(place.map(|place| (place, MISSING)));
            }
            _ => {}
        }
    }

    /// A method that only raises "not implemented" is never the one that is meant to run.
    fn implementations(&mut self, file: FileId, site: &Site, receiver: ValueId) -> Vec<(Place, ValueId)> {
        let Value::Object { class, form: Form::Own | Form::OwnType | Form::Instance, .. } =
            self.values.get(receiver)
        else {
            return Vec::new();
        };
        let key = (self.tables.word(file, site.name), Space::Value);
        let heirs = self.hierarchy.descendants.get(&class).map_or(&[][..], Vec::as_slice).iter().copied();
        let overriders: Vec<_> =
            heirs.filter(|heir| self.tables.members(*heir, key).is_some()).take(MAX_TARGETS + 1).collect();
        let method = |heir| self.own_member(heir, key).and_then(|found| Some((found.place?, found.value)));
        overriders.into_iter().filter_map(method).collect()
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
