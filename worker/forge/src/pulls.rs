use std::collections::HashSet;

use http::StatusCode;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use tracegate_domain::{CommitSha, ForgeKind, PullRequest, PullState, Timestamp};

use crate::api::{Resource, etag_of};
use crate::forge::User;
use crate::{Forge, ForgeError};

pub const PERMISSION: &str = "\"Pull requests: read\"";
const TEAM_ASSOCIATIONS: &[&str] = &["OWNER", "MEMBER", "COLLABORATOR"];
/// GitHub's own name for a deleted account.
pub const GHOST: &str = "ghost";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Poll {
    Unchanged,
    Changed { pulls: Vec<PullRequest>, etag: Option<String> },
}

impl dyn Forge + '_ {
    pub async fn pull(&self, full_name: &str, number: i64) -> Result<PullRequest, ForgeError> {
        let (path, what) = (format!("/pulls/{number}"), format!("pull request #{number} of"));
        let pull = self.api().get(&Resource::in_repository(full_name, &path, &what, PERMISSION)?).await?;
        self.described(full_name, vec![pull]).await?.pop().ok_or_else(|| ForgeError::Malformed {
            what: format!("{what} {full_name}"),
            detail: "it names no commit for its head or its base".to_owned(),
        })
    }

    /// Newest first.
    pub async fn open_pulls(&self, full_name: &str) -> Result<Vec<PullRequest>, ForgeError> {
        let listed = self.api().list(&listing(full_name, "state=open")?, |page: Vec<Pull>| page).await;
        self.described(full_name, self.unless_empty(full_name, listed).await?).await
    }

    /// Gitea has no list of pull requests until a repository has a commit.
    async fn unless_empty<T: Default>(
        &self,
        full_name: &str,
        listed: Result<T, ForgeError>,
    ) -> Result<T, ForgeError> {
        match listed {
            Err(ForgeError::NotFound { .. }) if self.api().forge == ForgeKind::Gitea => {
                self.repository(full_name).await.map(|_| T::default())
            }
            listed => listed,
        }
    }

    /// Pull requests in any state that changed at `since` or later, the latest change first.
    ///
    /// With the `etag` of the last poll, an answer of [`Poll::Unchanged`] costs none of the rate limit.
    pub async fn pulls_updated_since(
        &self,
        full_name: &str,
        since: Timestamp,
        etag: Option<&str>,
    ) -> Result<Poll, ForgeError> {
        let order =
            if self.api().forge == ForgeKind::Gitea { "recentupdate" } else { "updated&direction=desc" };
        let resource = listing(full_name, &format!("state=all&sort={order}"))?;
        // A forge's times are whole seconds.
        let since = Timestamp(since.0 - since.0.rem_euclid(1000));
        let (mut pulls, mut first_etag) = (Vec::new(), None);
        let listed = self
            .api()
            .pages(&resource, etag, |answer| {
                if answer.status() == StatusCode::NOT_MODIFIED {
                    return Ok(false);
                }
                first_etag.get_or_insert(etag_of(answer));
                let page: Vec<Pull> = resource.parse(answer)?;
                let all_recent = page.iter().all(|pull| pull.updated_at >= since);
                pulls.extend(page.into_iter().filter(|pull| pull.updated_at >= since));
                Ok(all_recent)
            })
            .await;
        self.unless_empty(full_name, listed).await?;
        let Some(etag) = first_etag else { return Ok(Poll::Unchanged) };
        Ok(Poll::Changed { pulls: self.described(full_name, pulls).await?, etag })
    }

    /// Each once: a list that grows while it is read shows an entry on two pages.
    async fn described(&self, full_name: &str, pulls: Vec<Pull>) -> Result<Vec<PullRequest>, ForgeError> {
        let mut seen = HashSet::new();
        let mut pulls: Vec<_> = pulls
            .into_iter()
            .filter(|pull| seen.insert(pull.number))
            .filter_map(Pull::into_request)
            .collect();
        if pulls.iter().any(|pull| pull.from_outsider) {
            let team = self.team(full_name).await?;
            for pull in &mut pulls {
                pull.from_outsider &= team.iter().all(|member| member.login != pull.author);
            }
        }
        Ok(pulls)
    }
}

fn listing(full_name: &str, query: &str) -> Result<Resource, ForgeError> {
    Resource::in_repository(full_name, &format!("/pulls?{query}"), "the pull requests of", PERMISSION)
}

#[derive(Deserialize)]
struct Pull {
    number: i64,
    title: String,
    body: Option<String>,
    user: Option<User>,
    author_association: Option<String>,
    state: String,
    merged_at: Option<String>,
    draft: Option<bool>,
    labels: Option<Vec<Label>>,
    base: Side,
    head: Side,
    /// Gitea's alone.
    merge_base: Option<String>,
    html_url: String,
    #[serde(deserialize_with = "timestamp")]
    created_at: Timestamp,
    #[serde(deserialize_with = "timestamp")]
    updated_at: Timestamp,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    /// On Gitea, empty once the branch is deleted.
    sha: String,
    /// Null once a fork is deleted.
    repo: Option<RepositoryId>,
}

#[derive(Deserialize, PartialEq)]
struct RepositoryId {
    id: i64,
}

pub fn is_in_team(association: Option<&str>) -> bool {
    association.is_some_and(|role| TEAM_ASSOCIATIONS.contains(&role))
}

pub fn timestamp<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
    let time: jiff::Timestamp = String::deserialize(deserializer)?.parse().map_err(D::Error::custom)?;
    Ok(Timestamp(time.as_millisecond()))
}

impl Pull {
    /// `None` if the forge has lost its commits.
    fn into_request(self) -> Option<PullRequest> {
        let from_fork = self.head.repo.is_none() || self.head.repo != self.base.repo;
        let in_team = is_in_team(self.author_association.as_deref());
        let state = match (self.state.as_str(), self.merged_at) {
            ("open", _) => PullState::Open,
            (_, Some(_)) => PullState::Merged,
            (_, None) => PullState::Closed,
        };
        let base: Option<CommitSha> = self.base.sha.parse().ok();
        let merge_base = self.merge_base.and_then(|sha| sha.parse().ok());
        Some(PullRequest {
            number: self.number,
            title: self.title,
            description: self.body.unwrap_or_default(),
            author_is_bot: self.user.as_ref().is_some_and(User::is_bot),
            author: self.user.map_or_else(|| GHOST.to_owned(), |user| user.login),
            from_outsider: from_fork && !in_team,
            state,
            draft: self.draft.unwrap_or_default(),
            labels: self.labels.into_iter().flatten().map(|label| label.name).collect(),
            base_ref: self.base.branch,
            // Gitea's base is the branch's tip for ever, which after a merge holds the change.
            base_sha: if state == PullState::Open { base.or(merge_base) } else { merge_base.or(base) }?,
            head_ref: self.head.branch,
            head_sha: self.head.sha.parse().ok()?,
            url: self.html_url,
            created_at: self.created_at,
            updated_at: self.updated_at,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_base_is_the_branch_while_open_and_else_the_merge_base() {
        let (tip, merge_base) = ("a".repeat(40), "b".repeat(40));
        for (state, sha, expected) in
            [("open", &*tip, &tip), ("open", "", &merge_base), ("closed", &tip, &merge_base)]
        {
            let pull = json!({
                "number": 1, "title": "", "state": state, "html_url": "", "merge_base": merge_base,
                "base": {"ref": "main", "sha": sha}, "head": {"ref": "work", "sha": "c".repeat(40)},
                "created_at": "2026-01-01T00:00:00Z", "updated_at": "2026-01-01T00:00:00Z",
            });
            let request = serde_json::from_value::<Pull>(pull).unwrap().into_request().unwrap();
            assert_eq!(&request.base_sha.to_string(), expected, "{state} {sha}");
        }
    }
}
