//! The kinds of job, and their lanes.

use serde::{Deserialize, Serialize};
use tracegate_domain::{
    AgentSessionId, EvaluationId, FixId, JobId, PullId, QuestionId, RepoId, RunId, keywords,
};
use utoipa::ToSchema;

/// Room for kinds of job in an id. Stored ids depend on it.
const KINDS: i64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Job {
    /// Acts on a stored webhook delivery.
    Delivery {
        delivery: i64,
    },
    /// Looks at a repository's origin, again and again.
    Sync {
        repo: RepoId,
    },
    /// Sees whether a moved base branch changed the merge base.
    CheckBase {
        pull: PullId,
    },
    RefreshChecks {
        pull: PullId,
    },
    Review {
        run: RunId,
    },
    /// Indexes a branch, a tag or a commit.
    Index {
        request: i64,
    },
    /// Answers a follow-up question on a finding.
    Question {
        question: QuestionId,
    },
    /// Takes a Fix Session up to its confirmation, or on from it.
    Fix {
        fix: FixId,
    },
    /// Tries whether a repository's tests can run in the sandbox.
    CheckSetup {
        repo: RepoId,
    },
    /// Holds an agent's transcript to the policies.
    VerifySession {
        session: AgentSessionId,
    },
    /// Picks up the transcripts that a repository carries.
    Checkpoints {
        repo: RepoId,
    },
    /// Sees whether the sessions of open pull requests were judged by the present policies.
    CheckPolicy {
        repo: RepoId,
    },
    /// Finds the pull requests that an agent's session may belong to.
    PlaceSession {
        repo: RepoId,
        session: AgentSessionId,
    },
    /// Holds agents' sessions against a pull request's diff.
    Link {
        pull: PullId,
    },
    /// Brings the forge's comments and check on a pull request up to date.
    Publish {
        pull: PullId,
    },
    /// Obeys the new commands in a pull request's comments.
    Commands {
        pull: PullId,
    },
    /// Reports the gate on the commits of a repository's merge queues.
    MergeQueue {
        repo: RepoId,
    },
    /// Makes a repository's members follow the forge's permissions, again and again.
    Roles {
        repo: RepoId,
    },
    /// Makes the repositories follow a GitHub App's installations, again and again.
    Installations {
        app: i64,
    },
    /// Renews a person's expiring token, again and again.
    RenewToken {
        account: i64,
    },
    /// Sends a notice to its repository's outgoing webhook.
    Notify {
        notice: i64,
    },
    /// Prepares an evaluation's rows, or runs them.
    Evaluation {
        evaluation: EvaluationId,
    },
    /// Deletes what has expired, again and again.
    Sweep,
}

keywords! {
    /// Lanes have their own workers, so that long reviews never hold up a webhook.
    pub enum Lane { Deliveries, Upkeep, Indexes, Reviews, Questions, Fixes, Sessions, Links, Publishing, Evaluations }
}

json_fields!(Job);
word_fields!(Lane);

impl Job {
    pub fn kind(&self) -> &'static str {
        self.into()
    }

    pub fn lane(&self) -> Lane {
        match self {
            Self::Delivery { .. } => Lane::Deliveries,
            Self::Index { .. } => Lane::Indexes,
            Self::Sync { .. } | Self::CheckBase { .. } | Self::RefreshChecks { .. } | Self::Sweep => {
                Lane::Upkeep
            }
            Self::Roles { .. } | Self::Installations { .. } | Self::RenewToken { .. } => Lane::Upkeep,
            Self::Publish { .. } | Self::Commands { .. } | Self::MergeQueue { .. } | Self::Notify { .. } => {
                Lane::Publishing
            }
            Self::Review { .. } => Lane::Reviews,
            Self::Evaluation { .. } => Lane::Evaluations,
            Self::Question { .. } => Lane::Questions,
            Self::Fix { .. } | Self::CheckSetup { .. } => Lane::Fixes,
            Self::VerifySession { .. } | Self::Checkpoints { .. } => Lane::Sessions,
            Self::CheckPolicy { .. } | Self::PlaceSession { .. } | Self::Link { .. } => Lane::Links,
        }
    }

    /// The number of its kind, and the table and id of the row that it is about.
    pub(crate) fn subject(&self) -> (i64, Option<(&'static str, i64)>) {
        match *self {
            Self::Sweep => (1, None),
            Self::Delivery { delivery } => (2, Some(("deliveries", delivery))),
            Self::Sync { repo } => (3, Some(("repositories", repo.0))),
            Self::CheckBase { pull } => (4, Some(("pulls", pull.0))),
            Self::RefreshChecks { pull } => (5, Some(("pulls", pull.0))),
            Self::Review { run } => (6, Some(("runs", run.0))),
            Self::Index { request } => (10, Some(("index_requests", request))),
            Self::Question { question } => (20, Some(("questions", question.0))),
            Self::Fix { fix } => (21, Some(("fixes", fix.0))),
            Self::CheckSetup { repo } => (22, Some(("repositories", repo.0))),
            Self::VerifySession { session } => (30, Some(("agent_sessions", session.0))),
            Self::Checkpoints { repo } => (31, Some(("repositories", repo.0))),
            Self::PlaceSession { session, .. } => (33, Some(("agent_sessions", session.0))),
            Self::CheckPolicy { repo } => (34, Some(("repositories", repo.0))),
            Self::Link { pull } => (32, Some(("pulls", pull.0))),
            Self::Publish { pull } => (40, Some(("pulls", pull.0))),
            Self::Commands { pull } => (41, Some(("pulls", pull.0))),
            Self::MergeQueue { repo } => (42, Some(("repositories", repo.0))),
            Self::Roles { repo } => (43, Some(("repositories", repo.0))),
            Self::Installations { app } => (44, Some(("github_apps", app))),
            Self::RenewToken { account } => (45, Some(("forge_accounts", account))),
            Self::Notify { notice } => (46, Some(("notices", notice))),
            Self::Evaluation { evaluation } => (50, Some(("evaluations", evaluation.0))),
        }
    }

    /// Follows from what the job is, so that it exists at most once. A second unique key would do the
    /// same, but MySQL deadlocks when one transaction locks a row by that key and another by its id.
    pub(crate) fn id(&self) -> JobId {
        let (kind, subject) = self.subject();
        JobId(subject.map_or(0, |(_, id)| id) * KINDS + kind)
    }

    /// Whether it must outlast any outage: it recurs, or a forge waits for it.
    pub fn never_gives_up(&self) -> bool {
        use Job::*;
        matches!(
            self,
            Sync { .. }
                | Sweep
                | Roles { .. }
                | Installations { .. }
                | RenewToken { .. }
                | Publish { .. }
                | Commands { .. }
                | MergeQueue { .. }
        )
    }
}
