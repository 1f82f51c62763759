//! Runs a patch's tests, stage by stage.

mod compare;
mod judge;
mod log;
mod schedule;
mod workspace;

use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tracegate_domain::{
    Cause, CauseKind, CommandKind, CommandResult, CommitSha, FixEvent, Isolation, Proof, ProofKind,
    SetupReport, Stage, ToolInfo, ToolPermission,
};
use tracegate_sandbox::{Config, Sandbox, remove_tree};
use tracegate_validate::{Mirrors, Plan, Prepared, Validator};

use self::compare::Trial;
use self::log::Log;
pub use self::workspace::Workspace;
use crate::{Candidate, Checkout, Limits};

/// Well before any build, so that a file which no patch touches never looks newer than what was built from it.
const UNTOUCHED_AGE: Duration = Duration::from_secs(60);
pub const RUN_TESTS: &str = "run_tests";

/// Hears of each command and what it prints, and can stop the work.
pub trait Progress: Sync {
    fn record(&self, event: FixEvent);
    fn is_cancelled(&self) -> bool;
}

/// What a machine brings to a proof.
#[derive(Clone)]
pub struct Host {
    /// Holds the worktrees and the fetched dependencies.
    pub folder: PathBuf,
    pub sandbox: Config,
    pub mirrors: Mirrors,
    pub limits: Limits,
}

/// For the administrators' list of switches.
pub fn tool() -> ToolInfo {
    let description = "Applies a confirmed patch to a worktree of its own, and runs the repository's tests there, \
        in the sandbox. Switched off, no repository code runs, and a fix needs human review.";
    ToolInfo {
        name: RUN_TESTS.to_owned(),
        description: description.to_owned(),
        schema: serde_json::json!({"type": "object", "properties": {}}),
        permission: ToolPermission::RunInSandbox,
        limits: None,
    }
}

/// A workspace with its dependencies in place.
struct Bench<'a> {
    prepared: Prepared,
    isolation: Isolation,
    started: SystemTime,
    progress: &'a dyn Progress,
    workspace: Workspace,
}

fn unwritable(error: io::Error) -> Cause {
    Cause::new(CauseKind::Internal, format!("The worktree cannot be made or used: {error}."))
}

impl Host {
    /// Removes what killed processes left behind.
    pub fn sweep(&self) -> io::Result<()> {
        ["objects", "worktrees"].iter().try_for_each(|name| workspace::sweep(&self.folder.join(name)))
    }

    /// A folder for temporary commits and files.
    pub fn objects(&self) -> Result<Workspace, Cause> {
        Workspace::new(&self.folder.join("objects")).map_err(unwritable)
    }

    /// Where the dependencies of the repository with this key are kept.
    pub fn dependencies(&self) -> PathBuf {
        self.folder.join("dependencies")
    }

    /// The inner error says why nothing can run.
    fn bench<'a>(
        &self,
        (key, plan, manifests): (&str, &Plan, &Checkout),
        progress: &'a dyn Progress,
    ) -> Result<Result<Bench<'a>, String>, Cause> {
        let shown = plan.shown();
        if !shown.commands.iter().any(|command| command.kind == CommandKind::Test) {
            return Ok(Err(format!("No test ran. {}", shown.gaps.join(" "))));
        }
        let sandbox = match Sandbox::new(self.sandbox.clone()) {
            Ok(sandbox) => sandbox,
            Err(why) => return Ok(Err(format!("No test ran, since this machine cannot isolate it. {why}"))),
        };
        let workspace = Workspace::new(&self.folder.join("worktrees")).map_err(unwritable)?;
        let isolation = sandbox.isolation();
        let validator = Validator::new(sandbox, self.dependencies().join(key), self.mirrors.clone());
        let prepared = validator
            .prepare(plan, manifests, &workspace.scratch(), &mut Log::new(progress, None))
            .map_err(unwritable)?;
        Ok(Ok(Bench { prepared, isolation, started: SystemTime::now() - UNTOUCHED_AGE, progress, workspace }))
    }

    /// `key` names the repository's cache of dependencies. It blocks until all has ended and the worktree is gone.
    pub fn prove(
        &self,
        key: &str,
        candidate: &Candidate,
        fetch_changed_manifests: bool,
        progress: &dyn Progress,
    ) -> Result<Proof, Cause> {
        let manifests = if fetch_changed_manifests { &candidate.patched } else { &candidate.trusted };
        let mut bench = match self.bench((key, &candidate.plan, manifests), progress)? {
            Ok(bench) => bench,
            Err(why) => return Ok(Proof::without_run(ProofKind::Unproven, why.trim_end())),
        };
        let mut trial = Trial::new(candidate.has_fix);
        while let Some(&(stage, commit)) = schedule::next(&trial, &candidate.stages) {
            let with_checks = trial.runs_of(stage) == 0 && matches!(stage, Stage::Baseline | Stage::Patched);
            trial.add(stage, bench.run(&candidate.patched, commit, &candidate.paths, stage, with_checks)?);
        }
        let mut proof = judge::proof(
            &trial,
            candidate.weakening.as_deref(),
            &candidate.validation(),
            fetch_changed_manifests,
        );
        proof.fetches = bench.prepared.results().iter().map(compare::kept).collect();
        proof.isolation = Some(bench.isolation);
        Ok(proof)
    }

    /// Runs the tests that `trusted` has for `paths` on each of `commits`, which its repository holds. The inner
    /// error says why nothing can run.
    pub fn run_tests(
        &self,
        key: &str,
        (trusted, paths): (&Checkout, &[String]),
        commits: &[CommitSha],
        progress: &dyn Progress,
    ) -> Result<Result<Vec<Vec<CommandResult>>, String>, Cause> {
        let plan = tracegate_validate::plan(trusted, trusted, trusted, Some(paths))
            .map_err(|error| Cause::new(CauseKind::Settings, error))?;
        match self.bench((key, &plan, trusted), progress)? {
            Ok(mut bench) => {
                let run = |commit: &CommitSha| bench.run(trusted, *commit, paths, Stage::Patched, false);
                commits.iter().map(run).collect::<Result<_, _>>().map(Ok)
            }
            Err(why) => Ok(Err(why)),
        }
    }

    /// Runs the tests of a trusted commit as they are.
    pub fn try_setup(
        &self,
        key: &str,
        commit: &Checkout,
        progress: &dyn Progress,
    ) -> Result<SetupReport, Cause> {
        let plan = tracegate_validate::plan(commit, commit, commit, None)
            .map_err(|error| Cause::new(CauseKind::Settings, error))?;
        let gaps = plan.shown().gaps;
        Ok(match self.bench((key, &plan, commit), progress)? {
            Ok(mut bench) => {
                let results = bench.run(commit, commit.commit, &[], Stage::Baseline, true)?;
                judge::setup(bench.prepared.results(), &results, gaps, bench.isolation)
            }
            Err(reason) => {
                let (counts, commands, gaps) = Default::default();
                SetupReport {
                    works: false,
                    reason: reason.trim_end().to_owned(),
                    gaps,
                    isolation: None,
                    counts,
                    commands,
                }
            }
        })
    }
}

impl Bench<'_> {
    /// In a worktree of its own, so that no file which one stage's tests write there reaches the next.
    fn run(
        &mut self,
        source: &Checkout,
        commit: CommitSha,
        touched: &[String],
        stage: Stage,
        with_checks: bool,
    ) -> Result<Vec<CommandResult>, Cause> {
        let (worktree, now) = (self.workspace.worktree(), SystemTime::now());
        let modified = |path: &str| if touched.iter().any(|it| it == path) { now } else { self.started };
        source.repository.export(commit, &worktree, modified).map_err(|error| error.cause())?;
        let results = self.prepared.run(&worktree, with_checks, &mut Log::new(self.progress, Some(stage)));
        remove_tree(&worktree).map_err(unwritable)?;
        if self.progress.is_cancelled() {
            return Err(Cause::new(CauseKind::Cancelled, "The tests were cancelled."));
        }
        results.map_err(unwritable)
    }
}
