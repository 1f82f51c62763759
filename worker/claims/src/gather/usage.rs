//! Who still uses or tests what a claim is about.

use std::collections::{HashMap, HashSet};

use tracegate_domain::{EvidenceItem, SourceKind};
use tracegate_git::GitError;
use tracegate_index::{Certainty, Edge, Target, is_test_path};

use super::files::{Files, Names, is_document};
use super::{Inquiry, lexer};
use crate::prose::{has_word, is_code_name, speaks_of};
use crate::wording::{self, Demand};
use crate::{Fact, Lead};

/// Of each kind, for each name.
const MAX_CITED: usize = 2;

pub fn read(inquiry: &mut Inquiry<'_>) -> Result<(), GitError> {
    if inquiry.case.leads.iter().all(|lead| lead.site.names.is_empty()) {
        return Ok(());
    }
    confirmed(inquiry)?;
    spelled(inquiry)
}

/// Edges at the head: to a definition that was altered, or to a name that is now missing.
fn confirmed(inquiry: &mut Inquiry<'_>) -> Result<(), GitError> {
    let (index, head) =
        (inquiry.sources.head_index, Files::new(inquiry.sources.repository, inquiry.sources.head));
    let mut dangling = HashMap::<&str, Vec<&Edge>>::new();
    for edge in
        index.graph().edges().iter().filter(|edge| matches!(edge.to, Target::Missing | Target::Unbound))
    {
        dangling.entry(index.edge_name(edge)).or_default().push(edge);
    }
    // That code is used says nothing of whether it must agree with something else.
    let is_about_use = |lead: &&mut Lead| {
        wording::demand(&lead.statement.text).is_none_or(|(demand, _)| demand != Demand::Agrees)
    };
    for lead in inquiry.case.leads.iter_mut().filter(is_about_use) {
        let file = inquiry.touched.iter().find(|file| file.path == lead.site.path);
        for name in lead.site.names.clone() {
            let edges: Vec<&Edge> = if lead.site.removed {
                // A name that nothing binds can only have meant a definition beside it.
                let meant = |edge: &&Edge| {
                    edge.to == Target::Missing
                        || folder(&index.file(edge.from.file).path) == folder(&lead.site.path)
                };
                let is_own = file.is_some_and(|file| file.subjects.contains_key(&name));
                dangling
                    .get(name.as_str())
                    .filter(|_| is_own)
                    .into_iter()
                    .flatten()
                    .copied()
                    .filter(meant)
                    .collect()
            } else {
                let mut found = index.definitions_named(&name);
                found.retain(|symbol| file.is_some_and(|file| file.change.path() == symbol.path));
                let edges = found.iter().flat_map(|symbol| {
                    index.graph().edges_to(symbol.place).filter(|edge| edge.from != symbol.place)
                });
                edges.filter(|edge| edge.status == Certainty::Confirmed).collect()
            };
            let (tests, others): (Vec<&Edge>, Vec<&Edge>) =
                edges.into_iter().partition(|edge| index.is_test_code(edge.from));
            for (edges, kind, fact) in [
                (others, SourceKind::Code, Fact::Uses(name.clone())),
                (tests, SourceKind::Test, Fact::Tests(name)),
            ] {
                // An import comes first in its file, and shows less than the use below it.
                for edge in edges.iter().rev().take(MAX_CITED).rev() {
                    let path = &index.file(edge.from.file).path;
                    if let Some(line) = head
                        .text_at(path)?
                        .and_then(|text| text.lines().nth(edge.line as usize - 1).map(str::to_owned))
                    {
                        lead.add(head.item(kind, path, edge.line, &line), fact.clone());
                    }
                }
            }
        }
    }
    Ok(())
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Keys and fields have no edges, so their names are looked for as text. The merge base is searched, since a
/// test that the change adds may well assert that the name is gone.
fn spelled(inquiry: &mut Inquiry<'_>) -> Result<(), GitError> {
    let removed = inquiry.case.leads.iter().filter(|lead| lead.site.removed);
    let names = Names::new(removed.flat_map(|lead| &lead.site.names).filter(|name| is_code_name(name)));
    let files = &inquiry.files;
    let found = files.search(
        |file| !is_document(&file.path),
        &names,
        |path, text| hits(files, &names, path, text),
    )?;
    let changed: HashMap<_, _> = inquiry.touched.iter().map(|file| (file.path, file)).collect();
    let survives = |name: &str, item: &EvidenceItem| {
        item.path.as_deref().and_then(|path| changed.get(path)).is_none_or(|file| file.words.contains(name))
    };
    let mut by_name = HashMap::<&str, Vec<&EvidenceItem>>::new();
    found.items.iter().for_each(|(name, item)| by_name.entry(name).or_default().push(item));

    for lead in inquiry.case.leads.iter_mut().filter(|lead| lead.site.removed) {
        if !found.is_whole {
            lead.missing
                .push("The repository is large, so only a part of it was searched for uses.".to_owned());
        }
        for name in lead.site.names.clone() {
            let all = by_name.get(name.as_str()).map_or(&[][..], Vec::as_slice);
            let of = |kind, alive| {
                all.iter()
                    .filter(|it| it.kind == kind && survives(&name, it) == alive)
                    .take(MAX_CITED)
                    .copied()
                    .collect::<Vec<_>>()
            };
            let (code, tests) = (of(SourceKind::Code, true), of(SourceKind::Test, true));
            // A test means this very thing only if nothing else goes by the name, or the claim itself uses it.
            let is_unique = inquiry.sources.head_index.definitions_named(&name).is_empty()
                && (code.is_empty() || speaks_of(&lead.statement.text, &name));
            let is_own =
                changed.get(lead.site.path.as_str()).is_some_and(|file| file.subjects.contains_key(&name));
            let (tests, fact) = match (is_unique && is_own, tests.is_empty()) {
                (true, false) => (tests, Fact::Tests(name.clone())),
                (true, true) => (of(SourceKind::Test, false), Fact::Tested(name.clone())),
                (false, _) => (tests, Fact::Mentions(name.clone())),
            };
            let cited: HashSet<_> = lead.exhibits.iter().filter_map(|it| it.item.path.clone()).collect();
            for (items, fact) in [(tests, fact), (code, Fact::Mentions(name))] {
                let fresh = items
                    .into_iter()
                    .filter(|item| item.path.as_ref().is_some_and(|path| !cited.contains(path)));
                fresh.for_each(|item| lead.add(item.clone(), fact.clone()));
            }
        }
    }
    Ok(())
}

/// For each name, one line of code in the file: an assertion, if there is any.
fn hits(files: &Files<'_>, names: &Names, path: &str, text: &str) -> Vec<(String, EvidenceItem)> {
    let lines = lexer::lines(path, text);
    let kind = if is_test_path(path) { SourceKind::Test } else { SourceKind::Code };
    let hit = |name: &str| {
        let uses = || (1..).zip(&lines).filter(|(_, line)| has_word(&line.code, name));
        let (number, line) = uses()
            .find(|(_, line)| line.code.contains("assert") || line.code.contains("expect"))
            .or_else(|| uses().last())?;
        Some((name.to_owned(), files.item(kind, path, number, &line.code)))
    };
    names.within(text).into_iter().filter_map(hit).collect()
}
