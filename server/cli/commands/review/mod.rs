//! Reviews a local range through the service's own pipeline.

mod progress;
mod readable;
mod recorder;
mod sarif;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use tracegate_domain::{
    Cause, CauseKind, CommitSha, Coverage, CoverageReason, LedgerEntry, Report, RunStatus, Severity,
    TraceEvent, counted,
};
use tracegate_git::{GitError, Repository};
use tracegate_jobs::JobError;
use tracegate_jobs::pipeline::{self, Diff};
use tracegate_llm::Model;
use tracegate_review::{Recorder, Subject};

use self::recorder::LocalRecorder;
use crate::platform::StopSignals;
use crate::settings::{Flags, Settings};
use crate::{cache, failure, runtime, terminal};

pub const EXIT_CODES: &str = "\
The model's key is TRACEGATE_LLM_API_KEY, and never a flag.
Exit codes: 0 complete, 1 --fail-on tripped, 2 usage error, 3 not complete.";
const TRIPPED: u8 = 1;
const NOT_COMPLETE: u8 = 3;

/// How many commit messages stand in for a pull request's description.
const MAX_COMMITS_DESCRIBED: usize = 50;

#[derive(clap::Args)]
#[group(id = "review")]
pub struct Arguments {
    /// The repository, or a folder in it
    #[arg(default_value = ".")]
    path: PathBuf,
    /// What the change would be merged into; the diff starts at the merge base
    #[arg(long, value_name = "REV")]
    base: String,
    /// The change's last commit; uncommitted work is not reviewed
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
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
}

impl Outcome {
    fn not_started(cause: Cause) -> Self {
        Self { report: Report::empty(RunStatus::Failed, Some(cause)), merge_base: None, head: None }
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
        Ok(outcome) => {
            terminal::print(readable::render(&outcome)).map(|()| exit_code(&outcome.report, arguments))
        }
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
    if arguments.fail_on.is_some_and(|least| report.findings.iter().any(|finding| finding.severity >= least))
    {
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
    let repository = Repository::open(&arguments.path)?;
    let (base, head) = (repository.resolve(&arguments.base)?, repository.resolve(&arguments.head)?);
    let merge_base = repository.merge_base(base, head)?;
    let (diff, summary) = Diff::between(repository, merge_base, head).await?;

    let recorder = Arc::new(LocalRecorder::open(arguments.trace.as_deref(), arguments.quiet)?);
    recorder.say(&summary);
    let mut signals = StopSignals::listen()?;
    let judged = tokio::select! {
        judged = judge(settings, &diff, &model, &recorder) => judged.map_err(|error| cause_of(&error)),
        () = signals.next() => Err(Cause::new(CauseKind::Cancelled, "The review was interrupted.")),
    };
    let report = judged.unwrap_or_else(|cause| abandoned(&diff, model.as_ref(), cause));
    recorder.record(TraceEvent::Status { status: report.status, cause: report.cause.clone() });
    recorder.finish();
    Ok(Outcome { report, merge_base: Some(merge_base), head: Some(head) })
}

async fn judge(
    settings: &Settings,
    diff: &Diff,
    model: &Option<Model>,
    recorder: &Arc<LocalRecorder>,
) -> Result<Report> {
    let subject = subject(diff)?;
    cache::with(settings, &diff.repository, async |store, repo| {
        recorder.record(TraceEvent::Status { status: RunStatus::Running, cause: None });
        pipeline::review(
            store,
            repo,
            subject.clone(),
            Default::default(),
            diff.clone(),
            model.clone(),
            recorder.clone(),
        )
        .await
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
    Ok(Subject { repository: folder.to_string_lossy().into_owned(), title, description })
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
