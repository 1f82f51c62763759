use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{CommitSha, Timestamp};

keywords! {
    pub enum PullState { Open, Closed, Merged }
}

/// A pull request as its forge describes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PullRequest {
    pub number: i64,
    pub title: String,
    pub description: String,
    pub author: String,
    pub author_is_bot: bool,
    /// From a fork, by someone who is no owner, member or collaborator.
    pub from_outsider: bool,
    pub state: PullState,
    pub draft: bool,
    pub labels: Vec<String>,
    pub base_ref: String,
    /// Some commit of the base branch, not the merge base.
    pub base_sha: CommitSha,
    pub head_ref: String,
    pub head_sha: CommitSha,
    pub url: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

keywords! {
    /// From the best to the worst, so that the greatest sums up a list.
    pub enum CheckState { Neutral, Success, Unknown, Pending, Failure }
}

/// A check run or commit status of the repository's own CI.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    pub url: Option<String>,
    /// Why its state is unknown.
    pub problem: Option<String>,
}

impl Check {
    /// Stands for checks that could not be read, so that the others alone do not look green.
    pub fn unknown(name: &str, problem: impl ToString) -> Self {
        Self {
            name: name.to_owned(),
            state: CheckState::Unknown,
            url: None,
            problem: Some(problem.to_string()),
        }
    }
}
