//! Reviews a local range, or uncommitted work, through the service's own pipeline.

pub mod advise;
pub mod last;
mod progress;
pub mod readable;
mod recorder;
mod sarif;
pub mod target;

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use tracegate_domain::{
    Cause, CauseKind, CommitSha, Coverage, CoverageReason, LedgerEntry, Report, RunStatus, Severity, Tally,
    TraceEvent, counted,
};
use tracegate_git::GitError;
use tracegate_jobs::JobError;
use tracegate_jobs::pipeline::{self, Diff};
use tracegate_llm::Model;
use tracegate_review::{Background, Recorder, Subject};

use self::last::LastReview;
use self::recorder::LocalRecorder;
use self::target::{Range, Target};
use crate::platform::StopSignals;
use crate::settings::{Flags, Settings};
use crate::{cache, failure, runtime, terminal};

pub const EXIT_CODES: &str = "\
Without --base and --head, it reviews all that the default branch lacks, uncommitted work included.
The model's key is TRACEGATE_LLM_API_KEY, and never a flag.
Exit codes: 0 complete, 1 --fail-on tripped, 2 usage error, 3 not complete.";
const TRIPPED: u8 = 1;
pub const NOT_COMPLETE: u8 = 3;

/// How many commit messages stand in for a pull request's description.
const MAX_COMMITS_DESCRIBED: usize = 50;

#[derive(clap::Args)]
#[group(id = "review")]
pub struct Arguments {
    #[command(flatten)]
    range: Range,
    /// Reviews every file again, also those that have not changed since the last review
    #[arg(long)]
    fresh: bool,
    /// Also prints the findings that are folded away, such as style remarks
    #[arg(long)]
    all: bool,
    /// Prints the report as JSON, also when the review fails
    #[arg(long)]
    json: bool,
    /// Exits with 1 if a finding is this severe, or more
    #[arg(long, value_name = "SEVERITY", ignore_case = true, value_parser = severity())]
    fail_on: Option<Severity>,
    /// Writes every step, model call and tool call to a file, as JSON lines
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Writes the report to a file as SARIF, also when the review fails
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Shows no progress
    #[arg(long, short)]
    quiet: bool,
}

fn severity() -> impl TypedValueParser<Value = Severity> {
    PossibleValuesParser::new(Severity::ALL.iter().map(|severity| severity.as_str()))
        .try_map(|word| word.to_lowercase().parse::<Severity>())
}

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    report: Report,
    merge_base: Option<CommitSha>,
    head: Option<CommitSha>,
    /// Whether the head was made of uncommitted work, and so is not in the repository.
    uncommitted: bool,
    /// The change in words, for the readable report.
    #[serde(skip)]
    scope: String,
}

impl Outcome {
    fn not_started(cause: Cause) -> Self {
        let report = Report::empty(RunStatus::Failed, Some(cause));
        Self { report, merge_base: None, head: None, uncommitted: false, scope: String::new() }
    }
}

pub fn run(flags: &Flags, arguments: &Arguments) -> Result<ExitCode> {
    let reviewed = sarif::around(arguments.sarif.as_deref(), || {
        let settings = Settings::load(flags)?;
        runtime::block_on(&settings, review(&settings, arguments))
    });
    let printed = match reviewed {
        Ok(outcome) if arguments.json => {
            terminal::print_json(&outcome).map(|()| exit_code(&outcome.report, arguments))
        }
        Ok(outcome) => terminal::print(readable::render(&outcome, arguments.all))
            .map(|()| exit_code(&outcome.report, arguments)),
        Err(error) if arguments.json => {
            terminal::print_json(&Outcome::not_started(cause_of(&error))).and(Err(error))
        }
        Err(error) => Err(error),
    };
    Ok(printed.unwrap_or_else(|error| {
        failure::print(&error);
        failure::exit_code(&error, NOT_COMPLETE.into())
    }))
}

/// The JSON of a review whose arguments were refused.
pub fn print_refusal(error: &clap::Error) {
    let rendered = error.to_string();
    let complaint = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let message =
        format!("The arguments are wrong: {}.", complaint.split_whitespace().collect::<Vec<_>>().join(" "));
    if let Err(error) = terminal::print_json(&Outcome::not_started(Cause::new(CauseKind::Usage, message))) {
        failure::print(&error);
    }
}

fn exit_code(report: &Report, arguments: &Arguments) -> ExitCode {
    if arguments.fail_on.is_some_and(|least| Tally::of(report).worst >= Some(least)) {
        TRIPPED.into()
    } else if report.status == RunStatus::Complete {
        ExitCode::SUCCESS
    } else {
        NOT_COMPLETE.into()
    }
}

fn cause_of(error: &anyhow::Error) -> Cause {
    let kind = if error.is::<failure::UsageError>() { CauseKind::Usage } else { CauseKind::Internal };
    let from_engine =
        error.downcast_ref().map(GitError::cause).or_else(|| error.downcast_ref().map(JobError::cause));
    from_engine.unwrap_or_else(|| Cause::new(kind, failure::describe(error)))
}

async fn review(settings: &Settings, arguments: &Arguments) -> Result<Outcome> {
    let model = settings.model()?;
    let target = Target::of(&arguments.range)?;
    let (diff, summary) = Diff::between(target.repository.clone(), target.merge_base, target.head).await?;
    let diff = Diff { default_head: target.default_head, ..diff };

    let recorder = Arc::new(LocalRecorder::open(arguments.trace.as_deref(), arguments.quiet)?);
    recorder.say(&summary);
    let mut signals = StopSignals::listen()?;
    let judged = tokio::select! {
        judged = judge(settings, &target, &diff, &model, arguments.fresh, &recorder) => judged.map_err(|error| cause_of(&error)),
        () = signals.next() => Err(Cause::new(CauseKind::Cancelled, "The review was interrupted.")),
    };
    let report = judged.unwrap_or_else(|cause| abandoned(&diff, model.as_ref(), cause));
    recorder.record(TraceEvent::Status { status: report.status, cause: report.cause.clone() });
    recorder.finish();
    let Target { merge_base, head, uncommitted, branch, base, .. } = target;
    let scope = format!("{branch}{} against {base}", if uncommitted { " and uncommitted work" } else { "" });
    Ok(Outcome { report, merge_base: Some(merge_base), head: Some(head), uncommitted, scope })
}

async fn judge(
    settings: &Settings,
    target: &Target,
    diff: &Diff,
    model: &Option<Model>,
    fresh: bool,
    recorder: &Arc<LocalRecorder>,
) -> Result<Report> {
    let subject = subject(diff)?;
    cache::with(settings, &diff.repository, async |store, repo| {
        recorder.record(TraceEvent::Status { status: RunStatus::Running, cause: None });
        let last: Option<LastReview> = store.db().local_review(repo, &target.branch, &target.base).await?;
        let earlier = last.as_ref().and_then(|last| last.earlier(model.as_ref(), fresh));
        let (subject, background) = (subject.clone(), Background { earlier, ..Background::default() });
        let mut report =
            pipeline::review(store, repo, subject, background, diff.clone(), model.clone(), recorder.clone())
                .await?;
        target.admit_left_out(&mut report);
        report.withhold_fates(&HashSet::new());
        let last = LastReview::after(last, target, model.as_ref(), &report)?;
        // An error here would cost the review that was just paid for.
        if let Err(error) = store.db().save_local_review(repo, &target.branch, &target.base, &last).await {
            tracing::warn!("This review is not remembered: {error}.");
        }
        Ok(report)
    })
    .await
}

fn subject(diff: &Diff) -> Result<Subject, GitError> {
    let commits = diff.repository.commits(diff.merge_base, diff.head, MAX_COMMITS_DESCRIBED)?;
    let messages: Vec<&str> = commits.iter().rev().map(|commit| commit.message.as_str()).collect();
    let (title, description) = match messages[..] {
        [only] => only
            .split_once('\n')
            .map_or((only.into(), String::new()), |(title, body)| (title.into(), body.trim().into())),
        _ => {
            (format!("The messages of the last {}", counted(messages.len(), "commit")), messages.join("\n\n"))
        }
    };
    let folder = diff.repository.location().iter().rfind(|name| *name != ".git").unwrap_or_default();
    let discussion = tracegate_jobs::discussion::of_comparison();
    Ok(Subject { repository: folder.to_string_lossy().into_owned(), title, description, discussion })
}

/// What was found so far was never verified, so no file counts as reviewed.
fn abandoned(diff: &Diff, model: Option<&Model>, cause: Cause) -> Report {
    let failed = |entry| LedgerEntry {
        coverage: Coverage::Failed,
        reason: Some(CoverageReason::Interrupted),
        ..entry
    };
    Report {
        files: diff.changes.iter().map(LedgerEntry::pending).map(failed).collect(),
        usage: model.map(Model::usage).unwrap_or_default(),
        ..Report::empty(RunStatus::Failed, Some(cause))
    }
}
