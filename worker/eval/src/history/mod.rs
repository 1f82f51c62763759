//! Reviews a repository's own past changes, and holds the findings against the fixes that followed.

mod autofix;
mod culprit;
mod indexer;
mod mining;
mod wording;

use std::collections::BTreeSet;
use std::sync::Arc;

use tracegate_domain::{
    BugLines, Cause, CauseKind, CommitSha, EvaluationSetup, FileChange, FileMode, FileVersion, Finding,
    Measure, MinedChange, Replay, Report, RunStatus,
};
use tracegate_fix::{Host, Workspace};
use tracegate_git::{GitError, MadeUp, Replacement, Repository};
use tracegate_llm::Model;
use tracegate_review::{Background, Input, Subject};

pub(crate) use self::indexer::Indexer;
pub use self::mining::Mined;
use self::mining::is_source;
use crate::Lab;
use crate::lab::{Sheet, blocking};

/// A finding on more lines than this would land on a bug by its size alone.
const MAX_FINDING_LINES: u32 = 30;
const UNTITLED: &str = "Update the code";

pub struct History {
    repository: Repository,
    name: String,
    /// Names the repository's cache of dependencies.
    key: String,
    disabled_tools: BTreeSet<String>,
    indexer: Indexer,
}

/// A file that has none is deleted.
type Content = Option<(FileMode, Vec<u8>)>;

/// Files in one of their versions.
struct Contents(Vec<(String, Content)>);

impl Contents {
    fn read<'a>(
        repository: &Repository,
        files: impl Iterator<Item = (&'a str, &'a Option<FileVersion>)>,
    ) -> Result<Self, GitError> {
        let content =
            |version: &FileVersion| Ok::<_, GitError>((version.mode, repository.blob(version.blob)?));
        let file = |(path, version): (&str, &Option<FileVersion>)| {
            Ok((path.to_owned(), version.as_ref().map(content).transpose()?))
        };
        files.map(file).collect::<Result<_, _>>().map(Self)
    }

    fn replacements(&self) -> Vec<Replacement<'_>> {
        self.0
            .iter()
            .map(|(path, content)| (path.as_str(), content.as_ref().map(|(mode, bytes)| (*mode, &bytes[..]))))
            .collect()
    }
}

impl History {
    pub fn new(
        repository: Repository,
        name: String,
        key: String,
        disabled_tools: BTreeSet<String>,
    ) -> Arc<Self> {
        Arc::new(Self { repository, name, key, disabled_tools, indexer: Indexer::default() })
    }

    /// Refuses a history in which no bug is found.
    pub async fn mine(&self, tip: CommitSha, setup: &EvaluationSetup) -> Result<Mined, Cause> {
        let (repository, setup) = (self.repository.clone(), setup.clone());
        let mined =
            blocking(move |_| mining::mine(&repository, tip, &setup).map_err(|error| error.cause())).await?;
        let remedy = "It takes small commits to source files with \"fix\" in their subject, and a clone that is not \
            shallow. Reversed fixes give more bugs than introducing commits do.";
        if mined.rows.is_empty() {
            return Err(Cause::new(
                CauseKind::Git,
                format!("No bug was found to measure with. {} {remedy}", mined.note),
            ));
        }
        Ok(mined)
    }

    pub(crate) async fn run(
        self: &Arc<Self>,
        lab: &Lab,
        change: &MinedChange,
        model: Option<Model>,
        sheet: &mut Sheet,
    ) -> Result<(), Cause> {
        let replay = lab.setup.replay;
        let (history, host, case) = (self.clone(), lab.host.clone(), change.clone());
        let (input, _folder) = blocking(move |_| history.replay(&host, &case, replay)).await?;
        let EvaluationSetup { without_graph, without_refutation, .. } = lab.setup;
        let disabled_tools = self.disabled_tools.clone();
        let input = Input {
            background: Background {
                disabled_tools,
                without_graph,
                without_refutation,
                ..Background::default()
            },
            ..input
        };
        let report = tracegate_review::review(input.clone(), model.clone(), sheet.trace.clone()).await;
        if let Some(cause) =
            report.cause.clone().filter(|cause| matches!(cause.kind, CauseKind::Internal | CauseKind::Git))
        {
            return Err(cause);
        }

        let findings: Vec<_> = report.findings.iter().filter(|finding| finding.folded.is_none()).collect();
        let hit = findings.iter().find(|finding| lands_on(finding, &change.bug));
        let is_complete = matches!(report.status, RunStatus::Complete | RunStatus::NoModel);
        sheet.show("The change", described(change, &input));
        sheet.show("The review", reported(&report, &findings, &change.bug));
        sheet.mark(Measure::Reviewed, is_complete);
        sheet.result.findings = is_complete.then_some(findings.len());
        match change.fix {
            Some(_) => sheet.mark(Measure::Found, hit.is_some()),
            // A review that broke off is not a quiet one, but what it raised counts as a hit would.
            None if is_complete || !findings.is_empty() => sheet.mark(Measure::Noisy, !findings.is_empty()),
            None => {}
        }
        match (hit, model) {
            (Some(finding), Some(model)) if lab.setup.autofix => {
                autofix::attempt(self, &lab.host, (change.commit, input, finding), &model, sheet).await
            }
            _ => Ok(()),
        }
    }

    /// The folder holds the commits of a reversed fix.
    fn replay(&self, host: &Host, change: &MinedChange, replay: Replay) -> Result<(Input, Workspace), Cause> {
        let folder = host.objects()?;
        let input = || {
            let commit = self.repository.commit(change.commit)?;
            let parent = *commit.parents.first().ok_or(GitError::Shallow)?;
            let (repository, base, head) = if change.fix == Some(change.commit) {
                self.backwards(parent, change.commit, &folder)?
            } else {
                (self.repository.clone(), parent, change.commit)
            };
            // An untouched change must not stand out by having a description.
            let message = if replay == Replay::Reversed { UNTITLED.to_owned() } else { commit.message };
            let (title, description) = message.split_once('\n').unwrap_or((&message, ""));
            let subject = Subject {
                repository: self.name.clone(),
                title: title.into(),
                description: description.trim().into(),
                ..Subject::default()
            };
            self.indexer.input(&repository, base, head, subject)
        };
        Ok((input().map_err(|error| error.cause())?, folder))
    }

    /// Puts the fix's source files on its parent, and takes them back. Its message, tests and notes are in neither commit.
    fn backwards(
        &self,
        parent: CommitSha,
        fix: CommitSha,
        folder: &Workspace,
    ) -> Result<(Repository, CommitSha, CommitSha), GitError> {
        let sources: Vec<FileChange> =
            self.repository.changes(parent, fix)?.into_iter().filter(is_source).collect();
        let mut fixed = Contents::read(&self.repository, sources.iter().map(|it| (it.path(), &it.new)))?;
        let broken = Contents::read(&self.repository, sources.iter().map(|it| (it.path(), &it.old)))?;
        for ((_, content), change) in fixed.0.iter_mut().zip(&sources) {
            content.iter_mut().for_each(|(_, bytes)| *bytes = without_new_comments(bytes, change));
        }
        let at = self.repository.commit(parent)?.at;
        let history = [&fixed, &broken].map(|files| MadeUp {
            message: UNTITLED,
            at,
            replacements: files.replacements(),
        });
        let (repository, commits) =
            self.repository.with_history(Some(parent), &history, &folder.scratch())?;
        Ok((repository, commits[0], commits[1]))
    }
}

/// They would explain the bug. Each leaves an empty line, so that the others keep their numbers.
fn without_new_comments(bytes: &[u8], change: &FileChange) -> Vec<u8> {
    let mark: &[u8] = if change.path().ends_with(".py") { b"#" } else { b"//" };
    let is_new = |number| {
        change.edits.iter().any(|edit| (edit.new_start..edit.new_start + edit.added).contains(&number))
    };
    let lines = (1..).zip(bytes.split_inclusive(|byte| *byte == b'\n'));
    let kept =
        lines.flat_map(|(number, line)| match is_new(number) && line.trim_ascii_start().starts_with(mark) {
            true => &line[line.trim_ascii_end().len()..],
            false => line,
        });
    kept.copied().collect()
}

fn lands_on(finding: &Finding, bug: &[BugLines]) -> bool {
    let overlaps = |lines: &BugLines| {
        (&lines.path, lines.removed) == (&finding.path, finding.quotes_removed_code)
            && finding.start_line <= lines.end_line
            && lines.start_line <= finding.end_line
    };
    finding.end_line - finding.start_line < MAX_FINDING_LINES && bug.iter().any(overlaps)
}

fn described(change: &MinedChange, input: &Input) -> String {
    let Some(fix) = change.fix else {
        return format!("Commit {}, whose code has not changed since.", change.commit);
    };
    let place = |it: &BugLines| {
        format!(
            "\n{}:{}-{}{}",
            it.path,
            it.start_line,
            it.end_line,
            if it.removed { ", as removed" } else { "" }
        )
    };
    let what = if fix == change.commit {
        format!("The fix {fix}, backwards.")
    } else {
        format!("Commit {}: {}\nIt was fixed by {fix}.", change.commit, input.subject.title)
    };
    format!("{what}\n\nThe lines that count:{}", String::from_iter(change.bug.iter().map(place)))
}

fn reported(report: &Report, findings: &[&Finding], bug: &[BugLines]) -> String {
    let finding = |it: &&Finding| {
        let hit = if lands_on(it, bug) { " (on the bug's lines)" } else { "" };
        format!(
            "{}:{}-{}{hit}\n{}, {}: {}\n{}",
            it.path, it.start_line, it.end_line, it.severity, it.source, it.title, it.explanation
        )
    };
    let lead = report.summary.clone().into_iter().chain(report.cause.as_ref().map(Cause::to_string));
    lead.chain(findings.iter().map(finding)).collect::<Vec<_>>().join("\n\n")
}
