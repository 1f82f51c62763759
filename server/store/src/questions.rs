//! Follow-up questions on a finding.

use sea_query::{ExprTrait, Order};
use serde::Serialize;
use tracegate_domain::{
    Actor, Answer, Cause, FindingId, QuestionId, RepoId, RunId, Timestamp, TraceEvent, keywords,
};
use utoipa::ToSchema;

use crate::sql::{is, is_any, select};
use crate::{Db, Job, Refusal, ReplyOwner, Result, RunModel, RunRequest, TrackedFinding, Tx, now};

const TABLE: &str = "questions";
const MAX_QUESTIONS: usize = 50;

keywords! {
    pub enum QuestionStatus { Queued, Running, Answered, Failed }
}

impl QuestionStatus {
    const ACTIVE: &[Self] = &[Self::Queued, Self::Running];

    pub fn is_active(self) -> bool {
        Self::ACTIVE.contains(&self)
    }
}

word_fields!(QuestionStatus);
json_fields!(Answer, Vec<TraceEvent>);

record!(
    "questions",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct Question {
        pub id: QuestionId,
        #[serde(skip)]
        pub repo_id: RepoId,
        pub finding_id: FindingId,
        /// The answer is about this run's commits.
        pub run_id: RunId,
        pub asked_by: Actor,
        pub request: RunRequest,
        pub text: String,
        pub status: QuestionStatus,
        /// Why it failed, or why it waits for another try.
        pub cause: Option<Cause>,
        pub answer: Option<Answer>,
        pub model: Option<RunModel>,
        /// The model calls and tool calls behind the answer or the failure.
        pub trace: Option<Vec<TraceEvent>>,
        pub created_at: Timestamp,
    }
);

impl Db {
    pub async fn question(&mut self, id: QuestionId) -> Result<Option<Question>> {
        self.find(is("id", &id)).await
    }

    /// The oldest first.
    pub async fn questions_on(&mut self, finding: FindingId) -> Result<Vec<Question>> {
        self.all(select::<Question>().and_where(is("finding_id", &finding)).order_by("id", Order::Asc)).await
    }
}

impl Tx {
    /// Queues a question on a finding of a locked pull request. Asking twice gives the same question.
    pub async fn ask(
        &mut self,
        finding: &TrackedFinding,
        by: &Actor,
        request: RunRequest,
        text: String,
    ) -> Result<QuestionId> {
        let mut thread = self.questions_on(finding.id).await?;
        match thread.pop_if(|last| last.status.is_active()) {
            Some(waiting) if (&waiting.text, waiting.request) == (&text, request) => return Ok(waiting.id),
            Some(_) => {
                return Refusal::Conflict
                    .because("A question on this finding is being answered. Ask yours after it.");
            }
            None if thread.len() >= MAX_QUESTIONS => {
                return Refusal::Conflict
                    .because(format!("A finding takes at most {MAX_QUESTIONS} questions."));
            }
            None => {}
        }
        let question = values![
            "repo_id" => finding.repo_id,
            "finding_id" => finding.id,
            "run_id" => finding.last_run_id,
            "asked_by" => *by,
            "request" => request,
            "text" => text,
            "status" => QuestionStatus::Queued,
            "created_at" => now(),
        ];
        let question = self.insert(TABLE, question).await?;
        self.hasten(&Job::Question { question }).await?;
        Ok(question)
    }

    /// Changes nothing once the question has ended.
    pub async fn move_question(
        &mut self,
        id: QuestionId,
        status: QuestionStatus,
        cause: Option<Cause>,
    ) -> Result<()> {
        let active = is("id", &id).and(is_any("status", QuestionStatus::ACTIVE));
        if self.update(TABLE, active, values!["status" => status, "cause" => cause]).await?
            && !status.is_active()
        {
            self.forget_replies(ReplyOwner::Question(id)).await?;
            self.tell_of_answer(id).await?;
        }
        Ok(())
    }

    pub async fn finish_question(
        &mut self,
        id: QuestionId,
        outcome: Result<Answer, Cause>,
        model: RunModel,
        trace: Vec<TraceEvent>,
    ) -> Result<()> {
        let (status, answer, cause) = match outcome {
            Ok(answer) => (QuestionStatus::Answered, Some(answer), None),
            Err(cause) => (QuestionStatus::Failed, None, Some(cause)),
        };
        let active = is("id", &id).and(is_any("status", QuestionStatus::ACTIVE));
        self.update(TABLE, active, values!["answer" => answer, "model" => model, "trace" => trace]).await?;
        self.move_question(id, status, cause).await
    }
}
