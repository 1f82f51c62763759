//! Evaluations, and the steps from a wish to a result.

use sea_query::{Expr, ExprTrait, Order};
use serde::Serialize;
use tracegate_domain::{
    Cause, CauseKind, EvaluationId, EvaluationProgress, EvaluationRow, EvaluationSetup, EvaluationStatus,
    Provenance, RepoId, Suite, Tested, Timestamp, Usage, UserId, Verdict, keywords,
};
use utoipa::ToSchema;

use crate::repositories::visible_to;
use crate::sql::{is, is_any, select, signed};
use crate::{Db, Error, Job, Purse, Refusal, ReplyOwner, Result, Slot, Tx, User, now};

pub(crate) const TABLE: &str = "evaluations";
const MAX_ACTIVE_OF_A_USER: i64 = 10;
/// Room for what a call holds back for its answer, and for a guess that is too low.
const BUDGET_MARGIN_TOKENS: u64 = 50_000;

keywords! {
    /// Whose model is measured, and pays.
    #[derive(Default)]
    pub enum EvaluationKey {
        #[default]
        Own,
        /// Only an administrator's evaluation.
        Shared,
        None,
    }
}

word_fields!(EvaluationKey, EvaluationStatus);
json_fields!(EvaluationSetup, EvaluationProgress, Tested, Usage);

record!(
    "evaluations",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct Evaluation {
        pub id: EvaluationId,
        /// Only those who can read that repository see it. Everybody sees one without.
        pub repo_id: Option<RepoId>,
        /// Absent on the command line.
        pub user_id: Option<UserId>,
        pub author: String,
        pub paid_with: EvaluationKey,
        pub title: String,
        pub setup: EvaluationSetup,
        /// Known once it is planned.
        pub tested: Option<Tested>,
        pub status: EvaluationStatus,
        /// Why it stopped or failed, or waits.
        pub cause: Option<Cause>,
        pub notes: Vec<String>,
        #[serde(skip)]
        pub progress: EvaluationProgress,
        pub estimate: Option<Usage>,
        pub budget_tokens: Option<i64>,
        /// Every call, also those of rows that were cut off or tried again.
        pub paid: Usage,
        pub created_at: Timestamp,
    }
);

pub struct NewEvaluation<'a> {
    pub user: Option<&'a User>,
    pub repo: Option<RepoId>,
    pub paid_with: EvaluationKey,
    pub title: String,
    pub setup: EvaluationSetup,
}

/// Rows that all have results finish an evaluation. Others make it ready.
pub struct EvaluationPlan {
    pub suite: Suite,
    pub tested: Tested,
    pub rows: Vec<EvaluationRow>,
    pub notes: Vec<String>,
    pub estimate: Option<Usage>,
}

impl EvaluationPlan {
    pub fn imported(model: Option<String>, rows: Vec<EvaluationRow>, notes: Vec<String>) -> Self {
        let tested = Tested {
            provenance: Provenance::Imported,
            model,
            endpoint: None,
            prompt_version: None,
            settings: None,
        };
        Self { suite: Suite::Claimbench, tested, rows, notes, estimate: None }
    }
}

impl Evaluation {
    pub fn verdict(&self) -> Verdict {
        self.progress.verdict(self.status)
    }

    /// Whether it has rows left to try, or errors to try again.
    pub fn can_start(&self) -> bool {
        !self.status.is_active() && self.tested.is_some() && !self.progress.is_whole()
    }

    /// The last one while it suffices, and else twice the estimate for what is left.
    pub fn usual_budget(&self) -> u64 {
        let share = (self.progress.rows - self.progress.scored) as f64 / self.progress.rows.max(1) as f64;
        let left = self.estimate.map_or(0.0, |estimate| estimate.tokens() as f64 * share) as u64;
        let is_spent = self.cause.as_ref().is_some_and(|cause| cause.kind == CauseKind::RunBudget);
        let last =
            self.budget_tokens.map(i64::unsigned_abs).filter(|last| !is_spent && *last > self.paid.tokens());
        last.unwrap_or((self.paid.tokens() + 2 * left + BUDGET_MARGIN_TOKENS).next_multiple_of(1_000))
    }

    /// `None` without a model, and on the command line.
    pub fn key(&self) -> Option<(Purse, Slot)> {
        match self.paid_with {
            EvaluationKey::Own => self.user_id.map(|user| (Purse::Personal(user), Slot::Model(user))),
            EvaluationKey::Shared => Some((Purse::Shared, Slot::SharedModel)),
            EvaluationKey::None => None,
        }
    }
}

fn readable_by(user: &User) -> Expr {
    Expr::col("repo_id").is_null().or(visible_to(user, (TABLE, "repo_id")))
}

impl Db {
    pub async fn evaluation(&mut self, id: EvaluationId) -> Result<Option<Evaluation>> {
        self.find(is("id", &id)).await
    }

    pub async fn evaluation_for(&mut self, user: &User, id: EvaluationId) -> Result<Option<Evaluation>> {
        self.find(is("id", &id).and(readable_by(user))).await
    }

    /// The newest first. Without a reader, all.
    pub async fn evaluations(
        &mut self,
        reader: Option<&User>,
        offset: u64,
        limit: u64,
    ) -> Result<Vec<Evaluation>> {
        let mut query = select::<Evaluation>();
        query.and_where_option(reader.map(readable_by)).order_by("id", Order::Desc);
        self.all(query.limit(signed(limit)).offset(signed(offset))).await
    }

    /// Why it may make no further call.
    pub async fn evaluation_hindrance(&mut self, id: EvaluationId) -> Result<Option<Cause>> {
        let evaluation = self.evaluation(id).await?.ok_or(Error::LeaseLost)?;
        let Some(author) = evaluation.user_id else { return Ok(None) };
        let is_shared = evaluation.paid_with == EvaluationKey::Shared;
        let entitled =
            self.user(author).await?.filter(|user| !user.disabled && (user.is_admin || !is_shared));
        let may_go_on = match (entitled, evaluation.repo_id) {
            (Some(user), Some(repo)) => self.role(repo, &user).await?.is_some(),
            (user, _) => user.is_some(),
        };
        if !may_go_on {
            let message =
                "The person who set it up is disabled, or has lost the right to its repository or key.";
            return Ok(Some(Cause::new(CauseKind::KeyMissing, message)));
        }
        let spent = "The shared key's daily budget is spent. Start again after midnight UTC, or raise it.";
        Ok((is_shared && self.is_shared_key_spent().await?)
            .then(|| Cause::new(CauseKind::DailyBudget, spent)))
    }
}

impl Tx {
    /// It is yet to be planned.
    pub async fn create_evaluation(&mut self, new: NewEvaluation<'_>) -> Result<EvaluationId> {
        self.admit_evaluation(new.user.map(|user| user.id)).await?;
        let evaluation = values![
            "repo_id" => new.repo,
            "user_id" => new.user.map(|user| user.id),
            "author" => new.user.map(|user| user.login.clone()).unwrap_or_default(),
            "paid_with" => new.paid_with,
            "title" => new.title,
            "setup" => new.setup,
            "status" => EvaluationStatus::Planning,
            "notes" => Vec::<String>::new(),
            "progress" => EvaluationProgress::default(),
            "paid" => Usage::default(),
            "created_at" => now(),
        ];
        self.insert(TABLE, evaluation).await
    }

    async fn admit_evaluation(&mut self, user: Option<UserId>) -> Result<()> {
        let Some(user) = user else { return Ok(()) };
        let active = is("user_id", &user).and(is_any("status", EvaluationStatus::ACTIVE));
        if self.count(TABLE, active).await? >= MAX_ACTIVE_OF_A_USER {
            return Refusal::Conflict
                .because(format!("One person's evaluations run {MAX_ACTIVE_OF_A_USER} at a time at most."));
        }
        Ok(())
    }

    pub(crate) async fn lock_evaluation(&mut self, id: EvaluationId) -> Result<Evaluation> {
        self.lock(is("id", &id)).await?.pop().ok_or(Error::LeaseLost)
    }

    pub async fn plan_evaluation(&mut self, id: EvaluationId, plan: EvaluationPlan) -> Result<()> {
        let setup = EvaluationSetup { suite: plan.suite, ..self.lock_evaluation(id).await?.setup };
        let is_done = plan.rows.iter().all(|row| row.result.is_some());
        self.save_evaluation_rows(id, plan.rows, plan.notes).await?;
        let planned = values![
            "setup" => setup,
            "tested" => plan.tested,
            "estimate" => plan.estimate,
            "status" => if is_done { EvaluationStatus::Finished } else { EvaluationStatus::Ready },
            "cause" => None::<Cause>,
        ];
        self.update(TABLE, is("id", &id), planned).await.map(drop)
    }

    /// The budget is for all its calls, earlier ones too. Error rows are tried again once no other is left, so that
    /// lasting ones hold up no other.
    pub async fn start_evaluation(&mut self, id: EvaluationId, budget_tokens: Option<u64>) -> Result<()> {
        let evaluation = self.lock_evaluation(id).await?;
        if !evaluation.can_start() {
            let why =
                if evaluation.status.is_active() { "It is under way." } else { "It has no row left to run." };
            return Refusal::Conflict.because(why);
        }
        let (budget, paid) = (budget_tokens.unwrap_or(evaluation.usual_budget()), evaluation.paid.tokens());
        if budget <= paid {
            return Refusal::Invalid
                .because(format!("The budget must be more than the {paid} tokens that are spent."));
        }
        self.admit_evaluation(evaluation.user_id).await?;
        let mut progress = evaluation.progress;
        if progress.pending() == 0 {
            self.forget_error_rows(id).await?;
            progress.errors = 0;
        }
        let started = values![
            "status" => EvaluationStatus::Running,
            "cause" => None::<Cause>,
            "budget_tokens" => signed(budget).cast_signed(),
            "progress" => progress,
        ];
        self.update(TABLE, is("id", &id), started).await.map(drop)
    }

    /// Changes nothing unless it is under way. With a cause it has stopped, or failed if it has no rows yet.
    pub async fn end_evaluation(&mut self, id: EvaluationId, cause: Option<Cause>) -> Result<()> {
        let Some(evaluation) = self.lock::<Evaluation>(is("id", &id)).await?.pop() else { return Ok(()) };
        let status = match (evaluation.status, &cause) {
            (EvaluationStatus::Planning, Some(_)) => EvaluationStatus::Failed,
            (EvaluationStatus::Running, Some(_)) => EvaluationStatus::Stopped,
            (EvaluationStatus::Running, None) => EvaluationStatus::Finished,
            _ => return Ok(()),
        };
        if evaluation.progress.is_whole() {
            self.forget_replies(ReplyOwner::Evaluation(id)).await?;
        }
        self.update(TABLE, is("id", &id), values!["status" => status, "cause" => cause]).await.map(drop)
    }

    /// Says why one that is under way has to wait.
    pub async fn delay_evaluation(&mut self, id: EvaluationId, cause: Option<Cause>) -> Result<()> {
        let active = is("id", &id).and(is_any("status", EvaluationStatus::ACTIVE));
        self.update(TABLE, active, values!["cause" => cause]).await.map(drop)
    }

    pub async fn stop_evaluation(&mut self, id: EvaluationId, by: &str) -> Result<()> {
        self.cancel_job(Job::Evaluation { evaluation: id });
        self.end_evaluation(id, Some(Cause::new(CauseKind::Cancelled, format!("{by} stopped it.")))).await
    }

    pub async fn delete_evaluation(&mut self, id: EvaluationId) -> Result<()> {
        self.cancel_job(Job::Evaluation { evaluation: id });
        self.delete(TABLE, is("id", &id)).await.map(drop)
    }

    pub(crate) async fn charge_evaluation(&mut self, id: EvaluationId, usage: Usage) -> Result<()> {
        let mut paid = self.lock_evaluation(id).await?.paid;
        paid += usage;
        self.update(TABLE, is("id", &id), values!["paid" => paid]).await.map(drop)
    }
}
