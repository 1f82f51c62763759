//! What a repository's people want its reviews to know. Only a maintainer's word lets one reach a review.

use sea_query::{Expr, ExprTrait, Order};
use serde::Serialize;
use tracegate_domain::{Actor, FindingId, MemoryId, RepoId, Timestamp, keywords};
use utoipa::ToSchema;

use crate::sql::{Hold, is, select};
use crate::{Db, Result, TrackedFinding, Tx, now};

const TABLE: &str = "memories";
/// Each is sent with every review.
pub const MAX_ACCEPTED_MEMORIES: usize = 100;
/// Past this many, a dismissal still holds but proposes nothing.
const MAX_PROPOSED_MEMORIES: usize = 200;

keywords! {
    /// A rejected one is kept, so that the same words are not proposed again.
    pub enum MemoryState { Proposed, Accepted, Rejected }
}

word_fields!(MemoryState);

record!(
    "memories",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct Memory {
        pub id: MemoryId,
        pub text: String,
        pub state: MemoryState,
        /// The finding whose dismissal proposed it.
        pub finding_id: Option<FindingId>,
        pub proposed_by: Actor,
        pub decided_by: Option<Actor>,
        pub updated_at: Timestamp,
    }
);

fn named(repo: RepoId, id: MemoryId) -> Expr {
    is("repo_id", &repo).and(is("id", &id))
}

impl Db {
    /// In every state, the newest first.
    pub async fn memories(&mut self, repo: RepoId) -> Result<Vec<Memory>> {
        self.all(select::<Memory>().and_where(is("repo_id", &repo)).order_by("id", Order::Desc)).await
    }

    pub async fn delete_memory(&mut self, repo: RepoId, id: MemoryId) -> Result<bool> {
        self.delete(TABLE, named(repo, id)).await
    }
}

impl Tx {
    /// Holds the repository, so that what is returned stays true until the commit.
    pub async fn lock_memories(&mut self, repo: RepoId) -> Result<Vec<Memory>> {
        self.hold("repositories", is("id", &repo), Hold::Exclusive).await?;
        self.memories(repo).await
    }

    pub async fn propose_memory(
        &mut self,
        repo: RepoId,
        text: &str,
        finding: Option<FindingId>,
        by: &Actor,
    ) -> Result<MemoryId> {
        let memory = values![
            "repo_id" => repo,
            "text" => text.to_owned(),
            "state" => MemoryState::Proposed,
            "finding_id" => finding,
            "proposed_by" => *by,
            "updated_at" => now(),
        ];
        self.insert(TABLE, memory).await
    }

    pub async fn decide_memory(
        &mut self,
        repo: RepoId,
        id: MemoryId,
        state: MemoryState,
        text: String,
        by: &Actor,
    ) -> Result<Option<Memory>> {
        let decided = values!["state" => state, "text" => text, "decided_by" => *by, "updated_at" => now()];
        self.update(TABLE, named(repo, id), decided).await?;
        self.find(named(repo, id)).await
    }

    /// Withdraws what the finding's last dismissal proposed, and proposes the reason of the one that stands.
    pub(crate) async fn follow_dismissal(&mut self, finding: &TrackedFinding) -> Result<()> {
        let (withdrawn, others): (Vec<_>, Vec<_>) =
            self.memories(finding.repo_id).await?.into_iter().partition(|memory| {
                memory.finding_id == Some(finding.id) && memory.state == MemoryState::Proposed
            });
        for memory in withdrawn {
            self.delete_memory(finding.repo_id, memory.id).await?;
        }
        let waiting = others.iter().filter(|memory| memory.state == MemoryState::Proposed).count();
        if let (Some(reason), Some(decision)) = (finding.dismissal(), &finding.decision)
            && waiting < MAX_PROPOSED_MEMORIES
            && others.iter().all(|memory| memory.text != reason)
        {
            self.propose_memory(finding.repo_id, reason, Some(finding.id), &decision.by).await?;
        }
        Ok(())
    }
}
