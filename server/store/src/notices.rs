//! What people are told of, in the page and through a repository's outgoing webhook.

use std::collections::BTreeSet;

use sea_query::{Expr, ExprTrait, Order, Query, SelectStatement};
use serde::Serialize;
use tracegate_domain::{FixId, QuestionId, RepoId, RunId, RunStatus, Timestamp, Tone, UserId, keywords};
use utoipa::ToSchema;

use crate::repositories::visible_to;
use crate::sql::{Cell, Record, is, not_after, select};
use crate::{Db, Job, Linked, Pull, QuestionStatus, Result, RunRequest, Tx, User, now};

const TABLE: &str = "notices";
const READERS: &str = "notice_readers";

keywords! {
    pub enum NoticeKind { Findings, NotChecked, NoFindings, Violation, Fix, Answer, Problem }
}

impl NoticeKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Findings => "A review has findings",
            Self::NotChecked => "A review failed, waits, or is partial",
            Self::NoFindings => "A review has no findings",
            Self::Violation => "An agent broke a rule",
            Self::Fix => "A fix needs confirming, or has a result",
            Self::Answer => "A question is answered",
            Self::Problem => "The repository cannot be read or written",
        }
    }
}

word_fields!(NoticeKind);

record!(
    "notices",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct Notice {
        pub id: i64,
        pub repo_id: RepoId,
        pub kind: NoticeKind,
        /// It may quote a title: untrusted.
        pub text: String,
        /// From the service's root.
        pub url: String,
        pub created_at: Timestamp,
    }
);

/// Nobody keeps reading about a repository that they have left.
fn for_reader<'a>(notices: &'a mut SelectStatement, user: &User) -> &'a mut SelectStatement {
    notices
        .inner_join(READERS, Expr::col((TABLE, "id")).equals("notice_id"))
        .and_where(is("user_id", &user.id).and(visible_to(user, (TABLE, "repo_id"))))
}

fn about(pull: &Pull) -> String {
    if pull.request.is_some() {
        format!("#{} {:.200}", pull.slug, pull.title)
    } else {
        format!("{:.200}", pull.title)
    }
}

impl Db {
    pub async fn notice(&mut self, id: i64) -> Result<Option<Notice>> {
        self.find(is("id", &id)).await
    }

    /// The newest first, each with whether it was seen.
    pub async fn notices(
        &mut self,
        user: &User,
        before: Option<i64>,
        limit: u64,
    ) -> Result<Vec<(Notice, bool)>> {
        let mut query = select::<Notice>();
        for_reader(query.column("seen"), user)
            .and_where_option(before.map(|id| Expr::col("notice_id").lt(id)));
        let rows = self.rows(query.order_by("notice_id", Order::Desc).limit(limit)).await?;
        rows.iter().map(|row| Ok((Notice::read(row)?, bool::read(row, Notice::COLUMNS.len())?))).collect()
    }

    /// Every page asks, so it counts no further than `at_most`.
    pub async fn unseen_notices(&mut self, user: &User, at_most: usize) -> Result<usize> {
        let mut query = Query::select();
        for_reader(query.column("notice_id").from(TABLE), user).and_where(is("seen", &false));
        Ok(self.rows(query.order_by("notice_id", Order::Desc).limit(at_most as u64)).await?.len())
    }

    /// Up to the newest that the person was shown.
    pub async fn see_notices(&mut self, user: UserId, through: i64) -> Result<()> {
        let shown = is("user_id", &user).and(not_after("notice_id", &through)).and(is("seen", &false));
        self.update(READERS, shown, values!["seen" => true]).await.map(drop)
    }

    /// By their account on the forge or, if nobody has proved it theirs, by the same login.
    async fn authors(&mut self, pull: &Pull) -> Result<Vec<UserId>> {
        let repository = self.repository(pull.repo_id).await?;
        let Some((request, hosted)) =
            pull.request.as_ref().zip(repository.as_ref().and_then(|it| it.hosted()))
        else {
            return Ok(Vec::new());
        };
        let mut accounts = self.forge_accounts_on(&hosted.host).await?;
        accounts.retain(|account| {
            account.login.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(&request.author))
        });
        if accounts.is_empty() {
            return Ok(self.user_by_login(&request.author).await?.map(|user| user.id).into_iter().collect());
        }
        Ok(accounts.iter().map(|account| account.user_id).collect())
    }
}

impl Tx {
    pub(crate) async fn notify(
        &mut self,
        repo: RepoId,
        kind: NoticeKind,
        text: String,
        url: String,
        readers: Vec<UserId>,
    ) -> Result<()> {
        let is_sent = self.notice_hook(repo).await?.is_some_and(|hook| hook.kinds.contains(&kind));
        if readers.is_empty() && !is_sent {
            return Ok(());
        }
        let row =
            values!["repo_id" => repo, "kind" => kind, "text" => text, "url" => url, "created_at" => now()];
        let notice: i64 = self.insert(TABLE, row).await?;
        let reader = |user: UserId| values!["user_id" => user, "notice_id" => notice, "seen" => false];
        self.insert_missing(
            READERS,
            &["user_id", "notice_id"],
            BTreeSet::from_iter(readers).into_iter().map(reader).collect(),
        )
        .await?;
        if is_sent { self.hasten(&Job::Notify { notice }).await } else { Ok(()) }
    }

    /// It has ended, or begun to wait.
    pub async fn notify_of_run(&mut self, id: RunId) -> Result<()> {
        let Some(run) = self.run(id).await? else { return Ok(()) };
        let Some(pull) = self.pull(run.pull_id).await? else { return Ok(()) };
        let (verdict, findings) = (run.verdict(), run.tally.unwrap_or_default().findings);
        let kind = match (run.status, verdict.tone) {
            (RunStatus::Complete | RunStatus::NoModel, _) if findings > 0 => NoticeKind::Findings,
            // A repository with no key would say so at every push.
            (RunStatus::NoModel, _) => return Ok(()),
            (RunStatus::Complete, Tone::Clean | Tone::Neutral) => NoticeKind::NoFindings,
            _ => NoticeKind::NotChecked,
        };
        let readers = match run.request {
            RunRequest::OwnKey { user } => vec![user],
            RunRequest::RepositoryKey { user } => [vec![user], self.authors(&pull).await?].concat(),
            RunRequest::Automatic | RunRequest::Command => self.authors(&pull).await?,
        };
        let cause = run.cause.as_ref().map(|cause| format!(" {}", cause.for_outsiders())).unwrap_or_default();
        self.notify(
            run.repo_id,
            kind,
            format!("{}: {}.{cause}", about(&pull), verdict.text),
            run.url(),
            readers,
        )
        .await
    }

    pub(crate) async fn notify_of_fix(&mut self, id: FixId) -> Result<()> {
        let fix = self.lock_fix(id).await?;
        let Some(pull) = self.pull(fix.pull_id).await? else { return Ok(()) };
        let mut readers = Vec::from_iter(fix.started_by.id);
        match fix.request {
            RunRequest::OwnKey { user } | RunRequest::RepositoryKey { user } => readers.push(user),
            // Whoever asked on the forge may have no account, and someone must confirm.
            _ if readers.is_empty() => readers = self.maintainers(fix.repo_id).await?,
            _ => {}
        }
        let text = format!("{}: the fix for F{}: {}.", about(&pull), fix.finding_id, fix.verdict(&pull).text);
        self.notify(fix.repo_id, NoticeKind::Fix, text, fix.url(), readers).await
    }

    /// On the forge if it was asked there, and else here.
    pub(crate) async fn tell_of_answer(&mut self, id: QuestionId) -> Result<()> {
        let Some(question) = self.question(id).await? else { return Ok(()) };
        let Some(finding) = self.finding(question.finding_id).await? else { return Ok(()) };
        if question.request == RunRequest::Command {
            return self.republish(finding.pull_id).await;
        }
        let outcome = if question.status == QuestionStatus::Answered { "is answered" } else { "failed" };
        let (text, readers) =
            (format!("A question on F{} {outcome}.", finding.id), Vec::from_iter(question.asked_by.id));
        self.notify(question.repo_id, NoticeKind::Answer, text, finding.url(), readers).await
    }
}
