//! Fix Sessions and their changes of state. A person's action locks the pull request first.

use sea_query::{ExprTrait, Order};
use secrecy::ExposeSecret;
use serde::Serialize;
use tracegate_domain::{
    Actor, Cause, CauseKind, CommitSha, Finding, FindingId, FixEvent, FixId, FixMode, FixNode, FixPlan,
    FixStatus, PullId, RepoId, Resolution, RunId, Timestamp, Verdict,
};
use utoipa::ToSchema;

use crate::sql::{after, is, is_any, select};
use crate::{
    Db, Error, Job, Pull, Refusal, ReplyOwner, Result, RunModel, RunRequest, Signal, TrackedFinding, Tx, now,
    random_token,
};

const TABLE: &str = "fixes";
const EVENTS: &str = "fix_events";
const MAX_FIXES_OF_A_FINDING: usize = 50;

word_fields!(FixMode, FixNode, FixStatus, Resolution);
json_fields!(FixEvent, FixPlan);

record!(
    "fixes",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct Fix {
        pub id: FixId,
        pub repo_id: RepoId,
        #[serde(skip)]
        pub pull_id: PullId,
        pub finding_id: FindingId,
        /// As it was when the session started.
        pub finding: Finding,
        /// The run that reported it then.
        pub run_id: RunId,
        pub head_sha: CommitSha,
        /// Of the default branch, whose settings and manifests chose the commands.
        pub trusted_sha: Option<CommitSha>,
        pub started_by: Actor,
        /// Whose key pays for what comes next.
        pub request: RunRequest,
        pub mode: FixMode,
        pub status: FixStatus,
        /// The node that started last.
        pub node: Option<FixNode>,
        /// Goes up with each change of status. An action names the version that it was chosen on.
        pub version: i64,
        /// Why it stopped, or why it waits for another try.
        pub cause: Option<Cause>,
        /// Only while it is completed.
        pub resolution: Option<Resolution>,
        pub plan: Option<FixPlan>,
        pub model: Option<RunModel>,
        /// Set while a patch waits for confirmation, and new for each. It never leaves the store.
        #[serde(skip)]
        pub(crate) nonce: Option<String>,
        /// The number of its newest event.
        pub last_event: i64,
        pub created_at: Timestamp,
    }
);

record!(
    "fix_events",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct FixLogEntry {
        pub seq: i64,
        pub at: Timestamp,
        pub event: FixEvent,
    }
);

impl Fix {
    /// Whether its pull request has moved on.
    pub fn is_outdated(&self, pull: &Pull) -> bool {
        pull.head_sha != Some(self.head_sha)
    }

    pub fn verdict(&self, pull: &Pull) -> Verdict {
        Verdict::of_fix(self.status, self.resolution, self.is_outdated(pull))
    }
}

pub struct NewFix<'a> {
    pub finding: &'a TrackedFinding,
    /// Whether to fix a finding that is minor or in doubt.
    pub insist: bool,
    pub has_own_patch: bool,
    pub by: Actor,
    pub request: RunRequest,
    pub mode: FixMode,
}

impl Db {
    pub async fn fix(&mut self, id: FixId) -> Result<Option<Fix>> {
        self.find(is("id", &id)).await
    }

    /// The newest first.
    pub async fn fixes_of(&mut self, finding: FindingId) -> Result<Vec<Fix>> {
        self.all(select::<Fix>().and_where(is("finding_id", &finding)).order_by("id", Order::Desc)).await
    }

    /// The newest first.
    pub async fn fixes_in(&mut self, pull: PullId) -> Result<Vec<Fix>> {
        self.all(select::<Fix>().and_where(is("pull_id", &pull)).order_by("id", Order::Desc)).await
    }

    /// In order, from the one after `seen`.
    pub async fn fix_events(&mut self, id: FixId, seen: i64) -> Result<Vec<FixLogEntry>> {
        let news = is("fix_id", &id).and(after("seq", &seen));
        self.all(select::<FixLogEntry>().and_where(news).order_by("seq", Order::Asc)).await
    }

    pub async fn save_fix_plan(&mut self, id: FixId, plan: FixPlan) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["plan" => plan]).await.map(drop)
    }

    pub async fn save_fix_model(&mut self, id: FixId, model: RunModel) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["model" => model]).await.map(drop)
    }

    pub async fn trust_for_fix(&mut self, id: FixId, commit: CommitSha) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["trusted_sha" => commit]).await.map(drop)
    }

    pub async fn fund_fix(&mut self, id: FixId, request: RunRequest) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["request" => request]).await.map(drop)
    }
}

impl Tx {
    /// `pull` is locked. Starting twice, as a double click does, gives the same session.
    pub async fn start_fix(
        &mut self,
        pull: &Pull,
        NewFix { finding, insist, has_own_patch, by, request, mode }: NewFix<'_>,
    ) -> Result<FixId> {
        if !finding.is_open() {
            return Refusal::Conflict.because("Only an open finding that nobody has dismissed can be fixed.");
        }
        let head = self.run(finding.last_run_id).await?.and_then(|run| run.head_sha);
        let Some(head) = head.filter(|head| pull.head_sha == Some(*head)) else {
            return Refusal::Conflict
                .because("The pull request has moved on. Wait until a review finds this at its new head.");
        };
        if let Some(doubt) = finding.finding.doubt().filter(|_| !insist) {
            return Refusal::Conflict.because(format!("{doubt} Insist, to fix it all the same."));
        }
        let earlier = self.fixes_of(finding.id).await?;
        if let Some(last) =
            earlier.first().filter(|last| last.status == FixStatus::Proposing && last.version == 1)
        {
            let is_by_model =
                self.last_attempt(last.id).await?.is_none_or(|attempt| attempt.author.is_none());
            if (last.request, last.mode) == (request, mode) && is_by_model && !has_own_patch {
                return Ok(last.id);
            }
        }
        if earlier.len() >= MAX_FIXES_OF_A_FINDING {
            return Refusal::Conflict
                .because(format!("A finding takes at most {MAX_FIXES_OF_A_FINDING} fixes."));
        }
        let status = FixStatus::Proposing;
        let row = values![
            "repo_id" => finding.repo_id,
            "pull_id" => finding.pull_id,
            "finding_id" => finding.id,
            "finding" => finding.finding,
            "run_id" => finding.last_run_id,
            "head_sha" => head,
            "started_by" => by,
            "request" => request,
            "mode" => mode,
            "status" => status,
            "version" => 1i64,
            "last_event" => 0i64,
            "created_at" => now(),
        ];
        let fix = self.insert(TABLE, row).await?;
        self.append_fix_events(fix, vec![FixEvent::Status { status, cause: None, by: Some(by.login) }])
            .await?;
        self.hasten(&Job::Fix { fix }).await?;
        Ok(fix)
    }

    /// One that is gone has taken its job with it.
    pub async fn lock_fix(&mut self, id: FixId) -> Result<Fix> {
        self.lock(is("id", &id)).await?.pop().ok_or(Error::LeaseLost)
    }

    /// Returns whether the session could become `status`. Any change voids the confirmations that are out.
    pub async fn move_fix(
        &mut self,
        id: FixId,
        status: FixStatus,
        cause: Option<Cause>,
        by: Option<&Actor>,
    ) -> Result<bool> {
        let fix = self.lock_fix(id).await?;
        if !fix.status.can_become(status) {
            return Ok(false);
        }
        let resolution = match status {
            FixStatus::Completed => self.last_attempt(id).await?.and_then(|attempt| attempt.resolution),
            _ => None,
        };
        let nonce = (status == FixStatus::AwaitingConfirmation).then(|| random_token("")).transpose()?;
        let changes = values![
            "status" => status,
            "cause" => cause,
            "resolution" => resolution,
            "nonce" => nonce.map(|nonce| nonce.expose_secret().to_owned()),
            "version" => fix.version + 1,
        ];
        self.update(TABLE, is("id", &id), changes).await?;
        // Or asking again would replay the very answers that were of no use.
        self.forget_replies(ReplyOwner::Fix(id)).await?;
        if status.is_working() {
            self.hasten(&Job::Fix { fix: id }).await?;
        } else if matches!(status, FixStatus::Cancelled | FixStatus::RolledBack | FixStatus::Stale) {
            self.cancel_job(Job::Fix { fix: id });
        }
        self.append_fix_events(
            id,
            vec![FixEvent::Status { status, cause, by: by.map(|it| it.login.clone()) }],
        )
        .await?;
        if by.is_none() && !status.is_working() {
            self.notify_of_fix(id).await?;
        }
        Ok(true)
    }

    /// The session's job has failed. If it is not tried again, the last patch's resolution stands, if it has one.
    pub async fn interrupt_fix(&mut self, id: FixId, cause: Cause, retried: bool) -> Result<()> {
        let status = self.lock_fix(id).await?.status;
        if retried && status.is_working() {
            return self
                .append_fix_events(id, vec![FixEvent::Status { status, cause: Some(cause), by: None }])
                .await;
        }
        let has_result = self.last_attempt(id).await?.is_some_and(|attempt| attempt.resolution.is_some());
        let status = if has_result { FixStatus::Completed } else { FixStatus::Failed };
        self.move_fix(id, status, Some(cause), None).await.map(drop)
    }

    /// Ends the sessions of a locked pull request that are about another head.
    pub(crate) async fn outdate_fixes(&mut self, pull: PullId, head: CommitSha) -> Result<()> {
        let behind =
            is("pull_id", &pull).and(is("head_sha", &head).not()).and(is_any("status", FixStatus::OPEN));
        for fix in self.lock::<Fix>(behind).await? {
            self.outdate_fix(fix.id, head).await?;
        }
        Ok(())
    }

    pub async fn outdate_fix(&mut self, id: FixId, head: CommitSha) -> Result<()> {
        let message = format!("The head moved to {}. Start a new fix once that is reviewed.", head.short());
        self.move_fix(id, FixStatus::Stale, Some(Cause::new(CauseKind::Superseded, message)), None)
            .await
            .map(drop)
    }

    pub async fn append_fix_events(&mut self, id: FixId, events: Vec<FixEvent>) -> Result<()> {
        let Fix { last_event, mut node, mut cause, .. } = self.lock_fix(id).await?;
        for event in &events {
            match event {
                FixEvent::NodeStarted { node: started } => (node, cause) = (Some(*started), None),
                FixEvent::Status { cause: stated, .. } => cause.clone_from(stated),
                _ => {}
            }
        }
        let row = |(seq, event): (i64, FixEvent)| values!["fix_id" => id, "seq" => seq, "at" => now(), "event" => event];
        let rows: Vec<_> = (last_event + 1..).zip(events).map(row).collect();
        let changes =
            values!["last_event" => last_event + rows.len() as i64, "node" => node, "cause" => cause];
        self.insert_missing(EVENTS, &["fix_id", "seq"], rows).await?;
        self.update(TABLE, is("id", &id), changes).await?;
        self.signal(Signal::FixChanged(id));
        Ok(())
    }
}
