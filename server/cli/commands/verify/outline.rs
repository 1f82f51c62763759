//! Arranges a report for a person, for the terminal and for a comment alike.

use std::collections::BTreeSet;

use tracegate_conduct::policy::Rule;
use tracegate_conduct::report::{BlindSpot, Headline, Report, Status, Verdict};

const SOURCES_NAMED: usize = 3;

pub fn headline(report: &Report) -> &'static str {
    match report.headline() {
        Headline::Violated => "✗ VIOLATED",
        Headline::Unverifiable => "⚠ UNVERIFIABLE",
        Headline::DegradedEvidence => "⚠ DEGRADED EVIDENCE",
        Headline::NotChecked => "⚠ NOTHING CHECKED",
        Headline::AllClear => "✓ ALL CLEAR",
    }
}

pub fn totals(report: &Report) -> String {
    if report.verdicts.is_empty() {
        return "There is no policy. Pass --policy FILE, or write one with `tracegate policy init`."
            .to_owned();
    }
    let statuses = [Status::Violated, Status::Unverifiable, Status::Satisfied];
    statuses.map(|status| format!("{} {status}", report.count(status))).join(" · ")
}

/// Claims of one rule that have the same answer, shown as one.
pub struct Row<'a> {
    pub id: String,
    pub says: String,
    pub verdict: &'a Verdict,
    /// The trusted commands that they rely on.
    pub trusted: Vec<&'a str>,
    /// The first few sources of their blind spots, as a list in words.
    pub hidden_by: String,
}

pub fn rows(report: &Report, status: Status) -> Vec<Row<'_>> {
    let verdicts: Vec<_> = report.verdicts.iter().filter(|verdict| verdict.status() == status).collect();
    let alike = |a: &&Verdict, b: &&Verdict| {
        rule_of(a) == rule_of(b) && a.reason == b.reason && a.evidence == b.evidence
    };
    verdicts.chunk_by(alike).map(row).collect()
}

/// A claim's id, and apart from it the number that it has if its rule has several values.
fn split_id(verdict: &Verdict) -> (&str, Option<&str>) {
    match verdict.claim.id.rsplit_once(':') {
        Some((rule, number)) if number.parse::<usize>().is_ok() => (rule, Some(number)),
        _ => (&verdict.claim.id, None),
    }
}

fn rule_of(verdict: &Verdict) -> (&str, std::mem::Discriminant<Rule>) {
    (split_id(verdict).0, std::mem::discriminant(&verdict.claim.rule))
}

fn row<'a>(verdicts: &[&'a Verdict]) -> Row<'a> {
    let numbers: Vec<_> = verdicts.iter().filter_map(|verdict| split_id(verdict).1).collect();
    let rule = split_id(verdicts[0]).0;
    let id = if numbers.is_empty() { rule.to_owned() } else { format!("{rule}:{}", numbers.join(",")) };
    let trusted =
        verdicts.iter().flat_map(|verdict| verdict.relies_on()).map(|trusted| trusted.command.as_str());
    let mut wordings: Vec<_> = verdicts.iter().map(|verdict| verdict.claim.says.as_str()).collect();
    wordings.dedup();
    let trusted = Vec::from_iter(BTreeSet::from_iter(trusted));
    Row { id, says: merge(&wordings), verdict: verdicts[0], trusted, hidden_by: sources(verdicts) }
}

fn sources(verdicts: &[&Verdict]) -> String {
    let mut seen = BTreeSet::new();
    let all = verdicts.iter().flat_map(|verdict| &verdict.blind_spots).map(|spot| spot.source.as_str());
    let all: Vec<_> = all.filter(|source| seen.insert(*source)).collect();
    match all.split_at(all.len().min(SOURCES_NAMED)) {
        (named, []) => named.join(", "),
        (named, others) => format!("{} and {} more", named.join(", "), others.len()),
    }
}

/// `never reads a` and `never reads b` become `never reads a, b`.
fn merge(wordings: &[&str]) -> String {
    let verb_of = |wording: &str| wording.match_indices(' ').nth(1).map_or(0, |(at, _)| at + 1);
    let (verb, _) =
        wordings[0].split_at(if wordings[0].starts_with("never") { verb_of(wordings[0]) } else { 0 });
    let exception = wordings[0].find(" except ").map_or("", |at| &wordings[0][at..]);
    let values: Vec<_> = wordings
        .iter()
        .map(|wording| wording.strip_prefix(verb).unwrap_or(wording).trim_end_matches(exception))
        .collect();
    format!("{verb}{}{exception}", values.join(", "))
}

/// The first of each source, with how many more there are of it; the commonest first.
pub fn by_source<'a>(spots: &[&'a BlindSpot]) -> Vec<(&'a BlindSpot, usize)> {
    let mut spots = spots.to_vec();
    spots.sort_by_key(|spot| (&spot.source, &spot.detail));
    let alike = spots.chunk_by(|a, b| (&a.source, &a.detail) == (&b.source, &b.detail));
    let mut sources: Vec<_> = alike.map(|spots| (spots[0], spots.len() - 1)).collect();
    sources.sort_by_key(|(_, more)| std::cmp::Reverse(*more));
    sources
}
