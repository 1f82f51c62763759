//! What earlier runs and people have settled, gathered for a review or a question.

use serde::{Deserialize, Serialize};
use tracegate_domain::{CommitSha, Finding, Memo, RepoId, Report, RunStatus};
use tracegate_review::{Background, Earlier};
use tracegate_store::{Db, Lease, MemoryState, Run, RunModel, RunRequest, Store, TrackedFinding, dismissals};

use crate::JobError;
use crate::pipeline::Diff;

/// What a run's first attempt found. Later ones use it too, or they would pay for each call again.
#[derive(Serialize, Deserialize)]
struct Fixed {
    model: Option<RunModel>,
    head: CommitSha,
    default_head: Option<CommitSha>,
    background: Background,
}

/// Also sets the commit at which `diff` has its settings read.
pub async fn of_run(
    store: &Store,
    lease: &Lease,
    run: &Run,
    model: Option<&RunModel>,
    diff: &mut Diff,
) -> Result<Background, JobError> {
    let mut db = store.db();
    let still_serves = |fixed: &Fixed| {
        (fixed.model.as_ref(), fixed.head) == (model, diff.head)
            && fixed.default_head.is_none_or(|commit| diff.repository.has_commit(commit))
    };
    if let Some(fixed) = db.background(run.id).await?.filter(still_serves) {
        diff.default_head = fixed.default_head;
        return Ok(fixed.background);
    }
    let findings = db.findings_of(run.pull_id).await?;
    let mut basis = match model.filter(|_| run.request == RunRequest::Automatic) {
        Some(model) => db.earlier_review(run.pull_id, &model.settings_hash).await?,
        None => None,
    };
    if let Some((report, _)) = &mut basis {
        report.apply_dismissals(&dismissals(&findings));
    }
    let open = findings.iter().filter(|row| row.is_open()).map(|row| row.finding.clone());
    let background = Background {
        earlier: earlier(basis, open.collect()),
        dismissed: findings.iter().filter_map(TrackedFinding::as_dismissed).collect(),
        ..of_repository(&mut db, run.repo_id).await?
    };
    let fixed = Fixed { model: model.cloned(), head: diff.head, default_head: diff.default_head, background };
    let mut tx = store.begin().await?;
    tx.save_background(run.id, &fixed).await?;
    tx.commit_under(lease).await?;
    Ok(fixed.background)
}

/// Without a review to build on, every file is reviewed, and the `open` findings are followed all the same.
pub fn earlier(basis: Option<(Report, Memo)>, open: Vec<Finding>) -> Option<Earlier> {
    let nothing = || (Report::empty(RunStatus::Complete, None), Memo::default());
    let (report, memo) = basis.or_else(|| (!open.is_empty()).then(nothing))?;
    Some(Earlier { report: report.with_open(open), memo })
}

pub async fn of_repository(db: &mut Db, repo: RepoId) -> Result<Background, JobError> {
    let accepted =
        db.memories(repo).await?.into_iter().filter(|memory| memory.state == MemoryState::Accepted);
    Ok(Background {
        memories: accepted.map(|memory| memory.text).collect(),
        disabled_tools: db.disabled_tools().await?,
        ..Background::default()
    })
}
