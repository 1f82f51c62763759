//! Answers a question on a finding, at the commits of the run that last reported it.

use std::sync::Arc;

use tracegate_domain::{Cause, CauseKind, QuestionId};
use tracegate_review::Collector;
use tracegate_store::{Funding, Lease, Question, QuestionStatus, ReplyOwner};

use super::{Next, removed};
use crate::{JobError, Worker, recorder};

pub async fn perform(worker: &Worker, lease: &Lease, id: QuestionId) -> Result<Next, JobError> {
    let (store, mut db) = (&worker.store, worker.store.db());
    let Some(question) = db.question(id).await?.filter(|question| question.status.is_active()) else {
        return Ok(Next::Done);
    };
    let run = db.run(question.run_id).await?.ok_or_else(removed)?;
    let (repository, pull) = worker.pull(run.pull_id).await?;
    let funded = match db.funding(&worker.vault, &repository, question.request).await? {
        Funding::Ready { purse, profile, secrets } => {
            worker.funded(lease, &repository, ReplyOwner::Question(id), purse, *profile, secrets).await?
        }
        Funding::Blocked(cause) => return Err(JobError::Permanent(cause)),
        Funding::NoModel => {
            let message = "The model that was to answer has been removed. Add one, and ask again.";
            return Err(JobError::Permanent(Cause::new(CauseKind::NoModel, message)));
        }
    };
    let mut tx = store.begin().await?;
    tx.move_question(id, QuestionStatus::Running, None).await?;
    tx.commit_under(lease).await?;

    let input = worker.revisit(&repository.name, &run, worker.fetch(&repository, &pull).await?).await?;
    let collector = Arc::new(Collector::default());
    let asked = in_context(worker, question).await?;
    let answer = tracegate_review::ask(input, &asked, &funded.model, collector.clone()).await;
    let answer = funded.journal.settle(answer)?;

    let trace = collector.take();
    let (mut tx, calls) = (store.begin().await?, recorder::tool_calls(&trace));
    tx.finish_question(id, answer, funded.used, trace).await?;
    tx.count_tool_calls(calls).await?;
    tx.commit_under(lease).await?;
    Ok(Next::Done)
}

async fn in_context(worker: &Worker, question: Question) -> Result<tracegate_review::Question, JobError> {
    let mut db = worker.store.db();
    let finding = db.finding(question.finding_id).await?.ok_or_else(removed)?.finding;
    let before =
        db.questions_on(question.finding_id).await?.into_iter().filter(|other| other.id < question.id);
    let thread = before.filter_map(|other| Some((other.text, other.answer?))).collect();
    Ok(tracegate_review::Question { finding, thread, text: question.text })
}
