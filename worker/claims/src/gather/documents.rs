//! Documents and decision records that name the touched code, as they stood at the merge base.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use tracegate_domain::{Bearing, EvidenceItem, Site, SourceKind};
use tracegate_git::GitError;
use tracegate_index::is_test_path;

use super::Inquiry;
use super::files::{Files, Names, file_name, is_document};
use crate::prose::{group, has_word, is_code_name, paragraphs, patterns, sentences, speaks_of};
use crate::wording::{self, Demand};
use crate::{Fact, Lead, condition};

const MAX_PASSAGES_PER_CLAIM: usize = 6;
/// A record gives its status near the top.
const STATUS_BYTES: usize = 3000;

patterns! {
    RECORD_PATH = r"(^|/)(adrs?|decisions?|decision[-_]records?)/ | (^|/)adr[-_]?\d";
    STATUS = r"(?m)^\W*status\W{1,12}(?<word>accepted|approved|active|adopted|(?<over>superseded|superceded|deprecated|obsolete|rejected|withdrawn)).*";
}

/// A paragraph that speaks of a name.
struct Passage {
    name: String,
    item: EvidenceItem,
    demand: Option<Demand>,
    status: Option<(EvidenceItem, bool)>,
}

pub fn read(inquiry: &mut Inquiry<'_>) -> Result<(), GitError> {
    let sites = inquiry.named_sites();
    let known = inquiry.leads_by_name();
    let names = Names::new(sites.keys().chain(known.keys()));
    let files = &inquiry.files;
    let found = files.search(
        |file| is_document(&file.path),
        &names,
        |path, text| passages(files, &names, path, text),
    )?;
    if !found.is_whole {
        inquiry
            .case
            .missing
            .push("There are too many documents, so only some were searched for claims.".to_owned());
    }
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for passage in found.items {
        by_name.entry(passage.name.clone()).or_default().push(passage);
    }
    let mut stated = BTreeSet::new();
    for (name, mut passages) in by_name {
        passages.sort_by_cached_key(|it| {
            Reverse((
                it.status.is_some() && it.demand.is_some(),
                it.demand,
                wording::bearing(&it.item.text, |_| true) != Bearing::Context,
            ))
        });
        let mut positions = known.get(&name).cloned().unwrap_or_default();
        let constrains =
            |site: &&Site| passages[0].demand.is_some_and(|demand| site.removed || demand == Demand::Frozen);
        if let Some(site) = sites
            .get(&name)
            .filter(constrains)
            .filter(|_| positions.is_empty() && stated.insert(passages[0].item.place()))
        {
            positions.push(inquiry.case.leads.len());
            inquiry.case.leads.push(Lead::new(passages[0].item.clone(), site.clone()));
        }
        // Many that restate the claim must not crowd out one that speaks against it.
        passages.sort_by_cached_key(|it| {
            it.status.is_none() && wording::bearing(&it.item.text, |_| true) == Bearing::Context
        });
        for position in positions {
            passages
                .iter()
                .take(MAX_PASSAGES_PER_CLAIM)
                .for_each(|passage| attach(&mut inquiry.case.leads[position], passage));
        }
    }
    cited_records(inquiry)
}

fn attach(lead: &mut Lead, passage: &Passage) {
    if let Some((status, in_force)) =
        passage.status.clone().filter(|_| passage.demand.is_some_and(|it| it != Demand::Expires))
    {
        lead.add(status, Fact::Record { in_force });
    } else if passage.item != lead.statement && passage.status.as_ref().is_none_or(|(_, in_force)| *in_force)
    {
        lead.add(passage.item.clone(), Fact::Says);
    }
}

fn passages(files: &Files<'_>, names: &Names, path: &str, text: &str) -> Vec<Passage> {
    let status = status(files, path, text);
    let kind =
        if RECORD_PATH.is_match(path.as_bytes()) { SourceKind::DecisionRecord } else { SourceKind::Document };
    let lines: Vec<&str> = text.lines().collect();
    let mut passages = Vec::new();
    for (first, paragraph) in paragraphs(text) {
        for name in names.within(&paragraph).into_iter().filter(|name| speaks_of(&paragraph, name)).take(20) {
            let about = about(&paragraph, name);
            let line = (first..)
                .zip(&lines[first as usize - 1..])
                .find(|(_, line)| has_word(line, name))
                .map_or(first, |(line, _)| line);
            let (item, status) = (files.item(kind, path, line, &about), status.clone());
            passages.push(Passage {
                name: name.to_owned(),
                demand: demand_on(&item.text, name),
                item,
                status,
            });
        }
    }
    passages
}

/// The sentences that speak of `name`, each with the next.
pub fn about(paragraph: &str, name: &str) -> String {
    let all = sentences(paragraph);
    let is_near =
        |at: &usize| all[at.saturating_sub(1)..=*at].iter().any(|sentence| speaks_of(sentence, name));
    (0..all.len()).filter(is_near).map(|at| all[at]).collect::<Vec<_>>().join(" ")
}

/// What the sentences that name it demand, or those that go on to speak of "it".
pub fn demand_on(text: &str, name: &str) -> Option<Demand> {
    let goes_on = |sentence: &str| {
        ["It ", "Do not ", "Don't ", "Never ", "Keep it"].iter().any(|start| sentence.starts_with(start))
    };
    let about = sentences(text).into_iter().filter(|sentence| speaks_of(sentence, name) || goes_on(sentence));
    about.filter_map(|sentence| Some(wording::demand(sentence)?.0)).max()
}

fn status(files: &Files<'_>, path: &str, text: &str) -> Option<(EvidenceItem, bool)> {
    let top = &text[..text.floor_char_boundary(STATUS_BYTES)];
    let found = STATUS.captures(top.as_bytes()).filter(|_| RECORD_PATH.is_match(path.as_bytes()))?;
    let line = top[..found.name("word")?.start()].matches('\n').count() as u32 + 1;
    let quoted = String::from_utf8_lossy(found.get(0)?.as_bytes());
    Some((
        files.item(SourceKind::DecisionRecord, path, line, quoted.trim_start_matches(['#', '*', '-'])),
        group(&found, "over").is_empty(),
    ))
}

/// "See ADR-7" brings in that record, whether or not it names the code.
fn cited_records(inquiry: &mut Inquiry<'_>) -> Result<(), GitError> {
    let files = &inquiry.files;
    for lead in inquiry.case.leads.iter_mut().filter(|lead| lead.statement.kind == SourceKind::Comment) {
        for number in condition::records(&lead.statement.text).collect::<Vec<_>>() {
            let has_number = |path: &str| {
                let digits =
                    file_name(path).split(|it: char| !it.is_ascii_digit()).find(|digits| !digits.is_empty());
                digits.and_then(|digits| digits.parse().ok()) == Some(number)
                    && RECORD_PATH.is_match(path.as_bytes())
            };
            let record = files.all()?.iter().find(|file| has_number(&file.path));
            let text = record.map(|file| files.text_at(&file.path)).transpose()?.flatten();
            match record.zip(text).and_then(|(file, text)| status(files, &file.path, &text)) {
                Some((item, in_force)) => lead.add(item, Fact::Record { in_force }),
                None => lead.missing.push(format!("The status of decision record {number} was not found.")),
            }
        }
    }
    Ok(())
}

impl Inquiry<'_> {
    /// What the change removes or alters that prose can name without doubt.
    pub(super) fn named_sites(&self) -> BTreeMap<String, Site> {
        let index = self.sources.head_index;
        let mut sites = BTreeMap::new();
        for file in self.touched.iter().filter(|file| !is_test_path(file.path)) {
            for (name, lines) in
                file.subjects.iter().filter(|(name, _)| index.definitions_named(name).is_empty())
            {
                sites.insert(name.clone(), file.site(lines.clone(), vec![name.clone()], true));
            }
            for definition in file.definitions().filter(|it| is_code_name(&it.name)) {
                let lines = definition.start_line..=definition.end_line;
                if file.lost.range(lines.clone()).next().is_some()
                    && index.definitions_named(&definition.name).len() == 1
                {
                    sites
                        .entry(definition.name.clone())
                        .or_insert_with(|| file.site(lines, vec![definition.name.clone()], false));
                }
            }
        }
        sites
    }
}
