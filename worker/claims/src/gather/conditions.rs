//! Whether the version, day or issue that a claim waits for has come.
//!
//! Only the merge base can show that it has. The head is asked before saying that it has not.

use jiff::civil::Date;
use tracegate_domain::{EvidenceItem, IssueState, SourceKind};
use tracegate_git::GitError;
use tracegate_llm::mask;

use super::files::Files;
use super::manifests::{Manifests, Stated};
use super::{Inquiry, Sources, talk};
use crate::condition::{self, Bound, Condition, IssueName};
use crate::prose::excerpt;
use crate::{Exhibit, Fact};

/// An exhibit, or a sentence on what is missing.
type Answer = Result<Exhibit, String>;

pub fn check(inquiry: &mut Inquiry<'_>) -> Result<(), GitError> {
    let sources = inquiry.sources;
    let head = Files::new(sources.repository, sources.head);
    for lead in &mut inquiry.case.leads {
        let sides = [&inquiry.files, &head];
        let mut answers = Vec::new();
        for condition in condition::conditions(&lead.statement.text) {
            answers.push(match condition {
                Condition::Release { of, bound } => version(sides, &lead.site.path, &of, true, &bound)?,
                Condition::Floor { of, bound } => version(sides, &lead.site.path, &of, false, &bound)?,
                Condition::Day(date) => Ok(day(&sources, date)?),
                Condition::Issue(name) => issue(&sources, &name),
            });
        }
        // A claim that waits for several things has lapsed only when all have come.
        let is_met =
            |answer: &Answer| matches!(answer, Ok(Exhibit { fact: Fact::Condition { met: true, .. }, .. }));
        let all_met = answers.iter().all(is_met);
        for answer in answers.into_iter().filter(|answer| all_met || !is_met(answer)) {
            match answer {
                Ok(exhibit) => lead.add(exhibit.item, exhibit.fact),
                Err(text) if !lead.missing.contains(&text) => lead.missing.push(text),
                Err(_) => {}
            }
        }
    }
    Ok(())
}

fn exhibit(item: EvidenceItem, met: bool, text: String) -> Exhibit {
    Exhibit { item, fact: Fact::Condition { met, text } }
}

fn version(
    [base, head]: [&Files<'_>; 2],
    path: &str,
    of: &str,
    may_be_own: bool,
    bound: &Bound,
) -> Result<Answer, GitError> {
    let manifests = Manifests::of(base, path)?;
    let is_own = may_be_own && (matches!(of, "" | "version" | "release") || manifests.is_project(of));
    let find =
        |manifests: &Manifests<'_>| if is_own { manifests.own_version() } else { Ok(manifests.floor(of)) };
    let what = if is_own {
        "The project's version".to_owned()
    } else {
        format!("The lowest supported version of {of}")
    };
    let Some(before) = find(&manifests)? else {
        return Ok(Err(format!("{what} is in no manifest that could be read.")));
    };
    let after = if bound.is_met_by(&before.version) { None } else { find(&Manifests::of(head, path)?)? };
    let Stated { version, item } = match after.filter(|after| bound.is_met_by(&after.version)) {
        Some(raised) => Stated { item: EvidenceItem { from_change: true, ..raised.item }, ..raised },
        None => before,
    };
    let met = bound.is_met_by(&version);
    let relation = match (met, bound.inclusive) {
        (true, true) => "has reached",
        (true, false) => "is past",
        (false, true) => "has not reached",
        (false, false) => "is not past",
    };
    let verb = if item.from_change { "becomes" } else { "is" };
    Ok(Ok(exhibit(item, met, format!("{what} {verb} {version}, which {relation} {}.", bound.version))))
}

fn day(sources: &Sources<'_>, date: Date) -> Result<Exhibit, GitError> {
    let of = |sha, which: &str| {
        let commit = sources.repository.commit(sha)?;
        let met = condition::has_come(date, commit.at);
        let subject = excerpt(mask(&commit.message).lines().next().unwrap_or_default());
        let item = EvidenceItem {
            commit: Some(sha),
            at: Some(commit.at),
            from_change: sha != sources.merge_base,
            ..EvidenceItem::new(SourceKind::Commit, subject)
        };
        let text = format!(
            "The {which} is of {}, so the date has {}passed.",
            commit.at.day(),
            if met { "" } else { "not " }
        );
        Ok::<_, GitError>((met, exhibit(item, met, text)))
    };
    let ((has_passed, base), (passes, head)) =
        (of(sources.merge_base, "merge base")?, of(sources.head, "change's last commit")?);
    Ok(if passes && !has_passed { head } else { base })
}

fn issue(sources: &Sources<'_>, name: &IssueName) -> Answer {
    let number = name
        .number_in(sources.name)
        .ok_or("It waits for an issue of another repository, which was not read.")?;
    let found = sources.discussion.issues.iter().find(|issue| issue.number == number);
    let issue = found.ok_or_else(|| format!("It waits for #{number}, which was not read."))?;
    let item = EvidenceItem {
        text: excerpt(&mask(&format!("#{number}: {}", issue.title))),
        at: issue.closed_at,
        ..talk::item(SourceKind::Issue, &issue.post, false)
    };
    match issue.state {
        IssueState::Open => Ok(exhibit(item, false, format!("It waits for #{number}, which is still open."))),
        IssueState::Done => {
            Ok(exhibit(item, true, format!("It waits for #{number}, which is closed as done.")))
        }
        IssueState::Dropped => Err(format!("It waits for #{number}, which was closed without being done.")),
    }
}
