//! Whether the file or name that a claim says the code serves is still there.
//!
//! Something that is not in the repository may be outside it. It is gone only if history shows that it was here.

use std::collections::{HashMap, HashSet};

use tracegate_domain::{ChangeKind, CommitSha, EvidenceItem, FileVersion, SourceKind};
use tracegate_git::GitError;

use super::files::{Files, Names, file_name, is_document};
use super::{Inquiry, lexer};
use crate::condition::{is_file_name, purposes};
use crate::prose::has_word;
use crate::wording::{self, Demand};
use crate::{Fact, Lead};

/// Each costs a search of an old commit.
const MAX_PASTS_SEARCHED: usize = 3;

pub fn check(inquiry: &mut Inquiry<'_>) -> Result<(), GitError> {
    let wanted = |lead: &Lead| {
        let mut names = purposes(&lead.statement.text);
        names.retain(|name| !lead.site.names.contains(name) && !lead.site.path.ends_with(name.as_str()));
        names
    };
    let wanted: Vec<Vec<String>> = inquiry.case.leads.iter().map(wanted).collect();
    let (present, is_whole) = locate(&inquiry.files, wanted.iter().flatten(), |_| true)?;
    let (mut pasts_searched, mut kept) = (0, Vec::new());
    for (mut lead, names) in inquiry.case.leads.clone().into_iter().zip(wanted) {
        let is_elsewhere = |item: &&EvidenceItem| {
            item.path.as_ref() != Some(&lead.site.path)
                || item.line.is_some_and(|line| !(lead.site.start_line..=lead.site.end_line).contains(&line))
        };
        let places: Vec<_> = names
            .iter()
            .flat_map(|name| {
                present.get(name).into_iter().flatten().filter(is_elsewhere).map(move |item| (name, item))
            })
            .collect();
        let must_agree =
            wording::demand(&lead.statement.text).is_some_and(|(demand, _)| demand == Demand::Agrees);
        let is_edited = |(name, item): &(&String, &EvidenceItem)| is_edited(inquiry, &lead, name, item);
        // The change does as the comment asks.
        if must_agree && places.iter().any(is_edited) {
            continue;
        }
        let untouched = places.iter().find(|place| !is_edited(place));
        let origin =
            lead.exhibits.iter().find(|it| it.fact == Fact::Origin).map_or(&lead.statement, |it| &it.item);
        let origin = origin.commit.filter(|_| origin.kind == SourceKind::Commit);
        if let Some((name, item)) = untouched {
            let is_own = is_file_name(name) || !inquiry.sources.head_index.definitions_named(name).is_empty();
            let fact =
                if must_agree || is_own && lead.site.removed { Fact::Counterpart } else { Fact::Mentions };
            lead.add((*item).clone(), fact((*name).clone()));
        } else if let Some(origin) = origin.filter(|_| places.is_empty() && !names.is_empty() && is_whole) {
            pasts_searched += 1;
            match (pasts_searched <= MAX_PASTS_SEARCHED)
                .then(|| gone(&inquiry.files, origin, &names))
                .transpose()?
                .flatten()
            {
                Some(gone) => gone.into_iter().for_each(|(name, item)| lead.add(item, Fact::Gone(name))),
                None => lead.missing.push(format!(
                    "`{}` is not in the repository, and may be outside it or renamed.",
                    names[0]
                )),
            }
        }
        kept.push(lead);
    }
    inquiry.case.leads = kept;
    Ok(())
}

/// Whether the change also edits the counterpart that stands at `item`.
fn is_edited(inquiry: &Inquiry<'_>, lead: &Lead, name: &str, item: &EvidenceItem) -> bool {
    let path = item.path.as_deref().unwrap_or_default();
    if path != lead.site.path {
        return inquiry
            .sources
            .changes
            .iter()
            .any(|change| change.versions().any(|version| version.path == path));
    }
    let file = inquiry.touched.iter().find(|file| file.path == path);
    file.is_some_and(|file| {
        let named = file.definitions().filter(|it| it.name == name).map(|it| it.start_line..=it.end_line);
        let mut spans = named.chain(item.line.map(|line| line..=line));
        spans.any(|span| {
            file.edits
                .iter()
                .any(|edit| edit.old_start <= *span.end() && *span.start() < edit.old_start + edit.removed)
        })
    })
}

type Places = HashMap<String, Vec<EvidenceItem>>;

/// Where each name stands in code, or which files have it, and whether all was searched.
fn locate<'n>(
    files: &Files<'_>,
    names: impl Iterator<Item = &'n String>,
    wanted: impl Fn(&FileVersion) -> bool,
) -> Result<(Places, bool), GitError> {
    let (paths, words): (HashSet<_>, HashSet<_>) = names.partition(|name| is_file_name(name));
    let mut places = Places::new();
    for name in paths {
        let namesakes: Vec<_> =
            files.all()?.iter().filter(|file| file_name(&file.path) == file_name(name)).collect();
        let exact: Vec<_> =
            namesakes.iter().copied().filter(|file| file.path.ends_with(name.as_str())).collect();
        let item = |file: &FileVersion| EvidenceItem {
            line: None,
            ..files.item(SourceKind::Code, &file.path, 1, "")
        };
        places.insert(
            name.clone(),
            if exact.is_empty() { namesakes } else { exact }
                .into_iter()
                .filter(|file| super::files::is_readable(file))
                .map(item)
                .collect(),
        );
    }
    let words = Names::new(words);
    let found = files.search(
        |file| wanted(file) && !is_document(&file.path),
        &words,
        |path, text| {
            let lines = lexer::lines(path, text);
            let first = |name: &str| {
                let (number, line) = (1..).zip(&lines).find(|(_, line)| has_word(&line.code, name))?;
                Some((name.to_owned(), files.item(SourceKind::Code, path, number, &line.code)))
            };
            words.within(text).into_iter().filter_map(first).collect()
        },
    )?;
    found.items.into_iter().for_each(|(name, item)| places.entry(name).or_default().push(item));
    Ok((places, found.is_whole))
}

/// Each name as it stood at `origin`, if all stood there and history shows each to be deleted and not renamed.
fn gone(
    now: &Files<'_>,
    origin: CommitSha,
    names: &[String],
) -> Result<Option<Vec<(String, EvidenceItem)>>, GitError> {
    let unchanged: HashSet<_> = now.all()?.iter().map(|file| file.blob).collect();
    let (places, _) =
        locate(&Files::new(now.repository, origin), names.iter(), |file| !unchanged.contains(&file.blob))?;
    let mut gone = Vec::new();
    for name in names {
        let Some(item) = places.get(name).and_then(|items| items.first()) else { return Ok(None) };
        if !was_deleted(now, item, name)? {
            return Ok(None);
        }
        gone.push((name.clone(), item.clone()));
    }
    Ok(Some(gone))
}

/// Looks for the commit that took it out. If that put other lines in its place, it may live on under a new name.
fn was_deleted(now: &Files<'_>, item: &EvidenceItem, name: &str) -> Result<bool, GitError> {
    const MAX_COMMITS: usize = 30;
    let (repository, path) = (now.repository, item.path.as_deref().unwrap_or_default());
    for commit in repository.log(now.commit, Some(path), MAX_COMMITS)?.commits {
        let [parent] = commit.parents[..] else { continue };
        let Some(before) = Files::new(repository, parent).text_at(path)? else { continue };
        let line = (1..)
            .zip(lexer::lines(path, &before))
            .find(|(_, line)| has_word(&line.code, name))
            .map(|(number, _)| number);
        if line.is_none() && item.line.is_some() {
            continue;
        }
        let changes = repository.changes(parent, commit.sha)?;
        let change = changes.iter().find(|change| change.old.as_ref().is_some_and(|old| old.path == path));
        return Ok(change.is_some_and(|change| {
            let cuts = |line| {
                change
                    .edits
                    .iter()
                    .any(|edit| edit.added == 0 && super::touched::removed_lines(edit).contains(&line))
            };
            change.kind == ChangeKind::Deleted || item.line.and(line).is_some_and(cuts)
        }));
    }
    Ok(false)
}
