//! The commits behind the touched lines, and when each statement was written.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use tracegate_domain::{CommitSha, EvidenceItem, FileChange, SourceKind, counted};
use tracegate_git::{Commit, GitError, Stop};
use tracegate_index::is_test_path;
use tracegate_llm::mask;

use super::Inquiry;
use super::documents::{about, demand_on};
use super::files::Names;
use super::touched::Touched;
use crate::prose::{excerpt, flowed, paragraphs, patterns, speaks_of};
use crate::wording::{self, Demand};
use crate::{Fact, Lead};

/// In commits read. Every change pays the first two, and only one with claims the third.
const EFFORT_FOR_LINES: usize = 3_000;
const EFFORT_PER_FILE: usize = 4;
const EFFORT_FOR_DATES: usize = 15_000;
const RECENT_COMMITS: usize = 1_000;
const MAX_MESSAGES_PER_NAME: usize = 3;
const MAX_COMMITS_OPENED: usize = 40;
/// What a larger commit's message says is not about any one of its lines.
const MAX_FILES_IN_A_SMALL_COMMIT: usize = 8;
const MAX_LINES_IN_A_SMALL_COMMIT: u32 = 40;

patterns! {
    RESTORES = r"(?m)\A(\w+(\([^)]*\))?:~)?(revert(ed)?|re-?add(ed)?|(bring|put|add(ed)?)~back|restored?~(the~)?(\w+~){0,3}(removed|deleted|support))\b
        | ^This~reverts~commit";
    /// The revert of a revert lands a change again, and shows no need for it.
    RELANDS = r#"\A(revert\W+revert|reapply|reland)"#;
}

fn restores(commit: &Commit) -> bool {
    RESTORES.is_match(commit.message.as_bytes()) && !RELANDS.is_match(commit.message.as_bytes())
}

/// `text` is masked.
fn item(commit: &Commit, text: &str) -> EvidenceItem {
    EvidenceItem {
        commit: Some(commit.sha),
        author: Some(excerpt(&mask(&commit.author))),
        at: Some(commit.at),
        ..EvidenceItem::new(SourceKind::Commit, excerpt(text))
    }
}

fn whole(commit: &Commit) -> EvidenceItem {
    item(commit, &mask(&commit.message))
}

pub fn find_leads(inquiry: &mut Inquiry<'_>) -> Result<(), GitError> {
    let files: Vec<_> =
        inquiry.touched.iter().filter(|file| !file.lost.is_empty() && !is_test_path(file.path)).collect();
    let asked: Vec<_> = files.iter().map(|file| (file.path, file.lost.iter().copied().collect())).collect();
    let effort = EFFORT_FOR_LINES + EFFORT_PER_FILE * files.len();
    let blames = inquiry.sources.repository.blame_files(inquiry.sources.merge_base, &asked, effort)?;
    if let Some(stop) = blames.iter().find_map(|blame| blame.stop) {
        let count = counted(blames.iter().filter(|blame| blame.stop.is_some()).count(), "file");
        inquiry
            .case
            .missing
            .push(format!("The commits behind some touched lines of {count} were not reached. {stop}"));
    }
    let mut claimed = HashMap::<String, Vec<usize>>::new();
    for (position, lead) in inquiry.case.leads.iter().enumerate() {
        claimed.entry(lead.site.path.clone()).or_default().push(position);
    }
    let mut opened = Opened::default();
    for (file, blame) in files.into_iter().zip(blames) {
        let mut written = BTreeMap::<CommitSha, (Arc<Commit>, Vec<u32>)>::new();
        for (commit, run) in blame.lines.iter().filter_map(|run| Some((run.commit.as_ref()?, run))) {
            written
                .entry(commit.sha)
                .or_insert_with(|| (commit.clone(), Vec::new()))
                .1
                .extend(run.start_line..=run.end_line);
        }
        for (commit, lines) in written.into_values() {
            let Some(lead) = lead(inquiry, &mut opened, file, &commit, &lines)? else { continue };
            let overlaps = |position: &&usize| {
                let site = &inquiry.case.leads[**position].site;
                lines.iter().any(|line| (site.start_line..=site.end_line).contains(line))
            };
            match claimed.get(file.path).into_iter().flatten().find(overlaps) {
                Some(&position) => lead
                    .exhibits
                    .into_iter()
                    .for_each(|it| inquiry.case.leads[position].add(it.item, it.fact)),
                None if opened.stated.insert(commit.sha) => inquiry.case.leads.push(lead),
                None => {}
            }
        }
    }
    if opened.was_full {
        let text = format!(
            "More than {MAX_COMMITS_OPENED} commits behind the touched lines may hold a claim, and the rest were not read."
        );
        inquiry.case.missing.push(text);
    }
    Ok(())
}

#[derive(Default)]
struct Opened {
    /// Empty for a large commit.
    changes: HashMap<CommitSha, Vec<FileChange>>,
    was_full: bool,
    stated: BTreeSet<CommitSha>,
}

/// The claim in the message of a commit that wrote `lines`, which the change takes away.
fn lead(
    inquiry: &Inquiry<'_>,
    opened: &mut Opened,
    file: &Touched<'_>,
    commit: &Commit,
    lines: &[u32],
) -> Result<Option<Lead>, GitError> {
    let is_revert = restores(commit);
    if !is_revert && !wording::may_constrain(&commit.message) {
        return Ok(None);
    }
    let message = mask(&commit.message);
    let subjects = file.subjects.iter().filter(|(_, at)| lines.binary_search(at.start()).is_ok());
    let names: Vec<String> = subjects.map(|(name, _)| name.clone()).take(5).collect();
    let parts: Vec<String> = paragraphs(&message).into_iter().map(|(_, text)| text).collect();
    let on_a_name = parts.iter().find_map(|part| {
        names
            .iter()
            .find(|name| speaks_of(part, name) && demand_on(&about(part, name), name).is_some())
            .map(|name| about(part, name))
    });
    let takes_away =
        lines.iter().filter_map(|line| file.edit_at(*line)).take(20).any(|edit| file.shrinks(edit));
    // A commit that itself removes or tidies something speaks of what is gone, and not of what it left.
    let on_all = parts
        .iter()
        .filter_map(|part| wording::demand(part))
        .find(|(demand, _)| (takes_away || *demand == Demand::Frozen) && !wording::tidies(&parts[0]));
    let is_back = is_revert && (takes_away || !names.is_empty());

    let statement = match (on_a_name, on_all) {
        (Some(text), _) => item(commit, &text),
        _ if is_back && (!names.is_empty() || undoes(inquiry, opened, file, commit, lines)?) => whole(commit),
        (None, Some((_, text))) if undoes(inquiry, opened, file, commit, lines)? => item(commit, &text),
        _ => return Ok(None),
    };
    let removed = takes_away || !names.is_empty();
    let mut lead = Lead::new(statement, file.site(lines[0]..=lines[lines.len() - 1], names, removed));
    if is_back {
        lead.add(whole(commit), Fact::Restores);
    }
    Ok(Some(lead))
}

/// Whether the commit was small, and `lines` are at least half of what it added to the file.
fn undoes(
    inquiry: &Inquiry<'_>,
    opened: &mut Opened,
    file: &Touched<'_>,
    commit: &Commit,
    lines: &[u32],
) -> Result<bool, GitError> {
    let (repository, [parent]) = (inquiry.sources.repository, commit.parents.as_slice()) else {
        return Ok(false);
    };
    if !opened.changes.contains_key(&commit.sha) {
        if opened.changes.len() == MAX_COMMITS_OPENED {
            opened.was_full = true;
            return Ok(false);
        }
        let is_small = repository.count_changed_paths(*parent, commit.sha)? <= MAX_FILES_IN_A_SMALL_COMMIT;
        opened
            .changes
            .insert(commit.sha, if is_small { repository.changes(*parent, commit.sha)? } else { Vec::new() });
    }
    let changes = &opened.changes[&commit.sha];
    let in_code = || {
        changes
            .iter()
            .filter(|it| !is_test_path(it.path()) && !super::files::is_document(it.path()))
            .map(FileChange::additions)
            .sum()
    };
    let added =
        changes.iter().find(|change| change.path() == file.path).map_or_else(in_code, FileChange::additions);
    Ok(added > 0
        && added <= 2 * lines.len() as u32 + 1
        && (in_code() <= MAX_LINES_IN_A_SMALL_COMMIT || restores(commit)))
}

/// Gives each cited line of prose the time and author of its commit.
pub fn date(inquiry: &mut Inquiry<'_>) -> Result<(), GitError> {
    let place = |item: &EvidenceItem| item.path.clone().zip(item.line).filter(|_| item.at.is_none());
    let mut asked = BTreeMap::<String, BTreeSet<u32>>::new();
    let items = inquiry
        .case
        .leads
        .iter()
        .flat_map(|lead| lead.exhibits.iter().map(|it| &it.item).chain([&lead.statement]));
    for (path, line) in items.filter_map(place) {
        asked.entry(path).or_default().insert(line);
    }
    let asked: Vec<_> =
        asked.iter().map(|(path, lines)| (path.as_str(), lines.iter().copied().collect())).collect();
    let blames =
        inquiry.sources.repository.blame_files(inquiry.sources.merge_base, &asked, EFFORT_FOR_DATES)?;
    let blames: HashMap<_, _> = asked.iter().map(|(path, _)| *path).zip(blames).collect();
    let stamp = |item: &mut EvidenceItem| -> Option<Result<Arc<Commit>, Stop>> {
        let (path, line) = place(item)?;
        let blame = blames.get(path.as_str())?;
        let run = blame.lines.iter().find(|run| (run.start_line..=run.end_line).contains(&line))?;
        let Some(commit) = run.commit.clone() else { return blame.stop.map(Err) };
        (item.author, item.at) = (Some(excerpt(&mask(&commit.author))), Some(commit.at));
        Some(Ok(commit))
    };
    for lead in &mut inquiry.case.leads {
        for exhibit in &mut lead.exhibits {
            stamp(&mut exhibit.item);
        }
        match stamp(&mut lead.statement) {
            Some(Ok(commit)) if lead.exhibits.iter().all(|it| it.item != whole(&commit)) => {
                lead.add(whole(&commit), Fact::Origin)
            }
            Some(Err(stop)) => lead.missing.push(format!("It is not known when this was written. {stop}")),
            _ => {}
        }
    }
    Ok(())
}

/// Messages that name what a claim is about, from commits later than the claim.
pub fn read_recent(inquiry: &mut Inquiry<'_>) -> Result<(), GitError> {
    let positions = inquiry.leads_by_name();
    if positions.is_empty() {
        return Ok(());
    }
    let (names, mut counts) = (Names::new(positions.keys()), HashMap::<&str, usize>::new());
    for commit in inquiry.sources.repository.log(inquiry.sources.merge_base, None, RECENT_COMMITS)?.commits {
        for name in names.within(&commit.message) {
            let (text, count) =
                (about(&flowed(&mask(&commit.message)), name), counts.entry(name).or_default());
            *count += usize::from(!text.is_empty());
            for &position in
                positions[name].iter().filter(|_| !text.is_empty() && *count <= MAX_MESSAGES_PER_NAME)
            {
                let lead = &mut inquiry.case.leads[position];
                let is_cited = lead
                    .exhibits
                    .iter()
                    .any(|it| it.item.kind == SourceKind::Commit && it.item.commit == Some(commit.sha));
                if Some(commit.at) > lead.statement.at && !is_cited {
                    lead.add(item(&commit, &text), Fact::Says);
                }
            }
        }
    }
    Ok(())
}
