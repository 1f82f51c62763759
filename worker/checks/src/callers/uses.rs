//! Compares the edges of the two sides, and finds the uses that led somewhere and no longer do.

use std::collections::{BTreeMap, HashMap, HashSet};

use tracegate_index::{Certainty, Edge, EdgeKind, FileId, Language, Misfit, Place, Target};

use super::{exports, owner};
use crate::change::{Change, Side, across};

/// New code is tied to no more removed namesakes than this.
const MAX_NAMESAKES: usize = 16;

/// A place at the head that may be broken.
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    pub file: FileId,
    pub line: u32,
    pub name: &'a str,
    pub kind: EdgeKind,
    /// What it meant at the base. For a misfit, what it calls at the head.
    pub symbol: Place,
    pub sign: Sign,
}

/// What the graph at the head says of a use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Missing,
    Unbound,
    /// It leads to no definition any more, which by itself proves nothing.
    Adrift,
    Misfit(Misfit),
}

/// The edges of one file by line and name.
type Sites<'a> = BTreeMap<(u32, &'a str), Vec<&'a Edge>>;

pub fn find<'a>(change: &Change<'a>) -> Vec<Use<'a>> {
    let mut uses = Vec::new();
    for file in (0..change.head.files().len() as u32).map(FileId) {
        let old_file = change.counterpart(Side::Head, file);
        let old = old_file.map_or(&[][..], |old| change.base.graph().edges_in(old));
        let new = change.head.graph().edges_in(file);
        if is_undisturbed(change, file, old, new)
            // What the parser makes of a file that did not change, it makes on both sides.
            || !change.is_parsed(Side::Head, file) && change.changed(Side::Head, change.path(Side::Head, file)).is_some()
            || change.source.is_ignored(change.path(Side::Head, file))
        {
            continue;
        }
        let (old, new) = (sites(change, Side::Base, old), sites(change, Side::Head, new));
        let comparison = Comparison { change, file, old, new };
        uses.extend(comparison.of_kept_lines());
        uses.extend(comparison.of_new_lines());
    }
    uses
}

/// Most files of a repository are left out here, at the cost of one pass over their edges.
fn is_undisturbed(change: &Change, file: FileId, old: &[Edge], new: &[Edge]) -> bool {
    let outline = |edge: &Edge| {
        let is_to_a_file = edge.target().map(|place| place.definition.is_none());
        (edge.kind, edge.status, edge.misfit, std::mem::discriminant(&edge.to), is_to_a_file)
    };
    old.iter().map(outline).eq(new.iter().map(outline)) && change.edits(Side::Head, file).is_empty()
}

fn sites<'a>(change: &Change<'a>, side: Side, edges: &'a [Edge]) -> Sites<'a> {
    let mut sites = Sites::new();
    for edge in edges {
        sites.entry((edge.line, change.snapshot(side).edge_name(edge))).or_default().push(edge);
    }
    sites
}

fn confirmed(edge: &Edge) -> Option<Place> {
    edge.target().filter(|_| edge.status == Certainty::Confirmed)
}

fn sign(edge: &Edge) -> Option<Sign> {
    match edge.to {
        Target::Missing => Some(Sign::Missing),
        Target::Unbound => Some(Sign::Unbound),
        _ => edge.misfit.map(Sign::Misfit),
    }
}

struct Comparison<'c, 'a> {
    change: &'c Change<'a>,
    file: FileId,
    old: Sites<'a>,
    new: Sites<'a>,
}

impl<'a> Comparison<'_, 'a> {
    fn of_kept_lines(&self) -> impl Iterator<Item = Use<'a>> {
        let edits = self.change.edits(Side::Head, self.file);
        self.old.iter().filter_map(|((line, name), old)| {
            let line = across(edits, Side::Base, *line).ok()?;
            let new = self.new.get(&(line, *name)).map_or(&[][..], Vec::as_slice);
            // What the head is known to lack need not have been confirmed at the base, where it had variants.
            let is_lacking = new.iter().any(|edge| matches!(edge.to, Target::Missing | Target::Unbound));
            let variant = || {
                old.iter().find_map(|edge| {
                    Some((
                        *edge,
                        edge.target().filter(|it| is_lacking && self.change.removed().contains(*it))?,
                    ))
                })
            };
            let (edge, symbol) = self.meant(name, old).or_else(variant)?;
            let found = Use { file: self.file, line, name, kind: edge.kind, symbol, sign: Sign::Adrift };
            let is_old = |wanted: Sign| old.iter().any(|edge| sign(edge) == Some(wanted));
            match new.iter().find_map(|edge| Some((edge, sign(edge).filter(|sign| !is_old(*sign))?))) {
                Some((_, Sign::Misfit(_))) if old.iter().any(|edge| edge.misfit.is_some()) => None,
                Some((call, sign @ Sign::Misfit(_))) => {
                    let before =
                        old.iter().filter(|edge| edge.kind == EdgeKind::Call).find_map(|it| confirmed(it))?;
                    if self.change.removed().contains(before)
                        && self.change.base.definition(before)?.name == *name
                    {
                        // What is left of its overloads does not fit.
                        return Some(Use { symbol: before, sign: Sign::Missing, ..found });
                    }
                    let symbol = call.target().filter(|now| !self.is_same_function(before, *now))?;
                    Some(Use { kind: call.kind, symbol, sign, ..found })
                }
                Some((edge, sign)) => Some(Use { kind: edge.kind, sign, ..found }),
                None if exports::is_cut_off(self.change, self.file, edge, symbol, new) => {
                    Some(Use { sign: Sign::Missing, ..found })
                }
                // One of its other overloads may fit.
                None if new.iter().any(|edge| edge.target().is_some())
                    && self.change.same_definition(Side::Base, symbol).is_some() =>
                {
                    None
                }
                None => {
                    let count = |edges: &[&Edge]| edges.iter().filter_map(|edge| confirmed(edge)).count();
                    (count(new) == 0 || count(new) < count(old) && new.len() == old.len()).then_some(found)
                }
            }
        })
    }

    /// Of the definitions that a name led to, a removed one first, and then the one of that name.
    fn meant(&self, name: &str, edges: &[&'a Edge]) -> Option<(&'a Edge, Place)> {
        let has_name = |place: Place| self.change.base.definition(place).is_some_and(|it| it.name == name);
        let targets = edges.iter().filter_map(|edge| Some((*edge, confirmed(edge)?)));
        targets.min_by_key(|(_, place)| {
            let is_outermost = self.change.base.definition(*place).is_none_or(|it| it.parent.is_none());
            (!self.change.removed().contains(*place), !has_name(*place), !is_outermost)
        })
    }

    fn is_same_function(&self, old: Place, new: Place) -> bool {
        let (base, head) = (self.change.base, self.change.head);
        base.definition(old).map(|it| it.signature) == head.definition(new).map(|it| it.signature)
    }

    fn of_new_lines(&self) -> Vec<Use<'a>> {
        let (change, edits) = (self.change, self.change.edits(Side::Head, self.file));
        let mut before: HashMap<&str, Vec<&Edge>> = HashMap::new();
        self.old.iter().for_each(|((_, name), edges)| before.entry(name).or_default().extend(edges));
        let known = Known::of(self);
        let mut symbols = HashMap::new();

        let added = self.new.iter().filter(|((line, _), _)| across(edits, Side::Head, *line).is_err());
        let broken = added.filter_map(|((line, name), edges)| {
            let (edge, found) = edges.iter().find_map(|edge| Some((edge, sign(edge)?)))?;
            let symbol = *symbols.entry((*name, edge.to, edge.misfit)).or_insert_with(|| {
                let before = before.get(name).map_or(&[][..], Vec::as_slice);
                match found {
                    // The file did the same before, so the resolver may be wrong, or the file means it.
                    _ if before.iter().any(|edge| sign(edge) == Some(found)) => None,
                    Sign::Misfit(_) => edge.target().filter(|target| self.has_new_parameters(*target)),
                    _ => {
                        let meant = self.meant(name, before).map(|(_, place)| place);
                        let is_taken = |place: &Place| match super::is_member(change, *place) {
                            true => change.removed().contains(*place) && edge.kind != EdgeKind::Reference,
                            false => change.removed().contains(*place) || found == Sign::Unbound,
                        };
                        meant.filter(is_taken).or_else(|| self.removed_nearby(name, edge, &known))
                    }
                }
            });
            Some(Use { file: self.file, line: *line, name, kind: edge.kind, symbol: symbol?, sign: found })
        });
        broken.collect()
    }

    fn has_new_parameters(&self, function: Place) -> bool {
        self.change
            .same_definition(Side::Head, function)
            .is_some_and(|old| !self.is_same_function(old, function))
    }

    /// A removed definition of that name, where this file would have looked for it.
    fn removed_nearby(&self, name: &str, edge: &Edge, known: &Known) -> Option<Place> {
        let (change, language) = (self.change, self.change.language(Side::Head, self.file));
        let has_packages = matches!(language, Language::Go | Language::Java);
        let is_near = |old: &Place| {
            let (home, package) =
                (change.counterpart(Side::Base, old.file), folder(change.path(Side::Base, old.file)));
            let is_in_scope = home == Some(self.file)
                || has_packages && folder(change.path(Side::Head, self.file)) == package;
            let is_imported = home.is_some_and(|home| known.files.contains(&home))
                || has_packages && known.folders.contains(package);
            change.language(Side::Base, old.file) == language
                && match edge.to {
                    Target::Unbound if super::is_member(change, *old) => false,
                    _ if super::is_member(change, *old) => {
                        edge.kind == EdgeKind::Call
                            && owner(change.base, *old).is_some_and(|it| known.types.contains(it))
                    }
                    Target::Unbound => is_in_scope,
                    _ => {
                        is_in_scope
                            || is_imported
                            || edge.kind == EdgeKind::Import && may_be_imported(change, *old)
                    }
                }
        };
        change.removed().named(name).iter().copied().take(MAX_NAMESAKES).find(is_near)
    }
}

/// Through files that the graph does not lead to. What a `.d.ts` file declares, the script beside it may lack.
fn may_be_imported(change: &Change, old: Place) -> bool {
    !change.base.is_test_code(old) && !change.path(Side::Base, old.file).ends_with(".d.ts")
}

/// What a file at the head has to do with.
#[derive(Default)]
struct Known<'a> {
    files: HashSet<FileId>,
    folders: HashSet<&'a str>,
    types: HashSet<&'a str>,
}

impl<'a> Known<'a> {
    fn of(comparison: &Comparison<'_, 'a>) -> Self {
        let (head, mut known) = (comparison.change.head, Self::default());
        for edge in comparison.new.values().flatten() {
            for place in edge.target().into_iter().chain([edge.from]) {
                known.files.insert(place.file);
                known.folders.insert(folder(&head.file(place.file).path));
                known.types.extend(
                    head.definition(place).map(|it| it.name.as_str()).into_iter().chain(owner(head, place)),
                );
            }
        }
        known
    }
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
