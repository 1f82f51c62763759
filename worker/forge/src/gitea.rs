//! Gitea and Forgejo.

use std::collections::HashMap;

use async_trait::async_trait;
use http::Method;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;
use tracegate_domain::{CommitSha, ForgeKind, ForgeUser, GateCheck, Role};

use crate::api::{Api, Resource};
use crate::comments::{Comment, OnLine, writable};
use crate::forge::{Result, User};
use crate::people::{Permission, permission_of};
use crate::{Forge, ForgeError, NewComment, QueuedCommit, RolePage, Tagged, checks, hooks};

/// `pull_request` brings its labels, pushes, comments and reviews along.
const EVENTS: &[&str] = &["pull_request", "push", "status"];

pub struct Gitea(pub Api);

#[derive(Deserialize)]
struct Review {
    id: i64,
    user: Option<User>,
    state: String,
    comments_count: usize,
}

#[derive(Deserialize)]
struct Positioned {
    #[serde(flatten)]
    comment: Comment,
    path: String,
    /// Zero on a removed line.
    position: u32,
    original_position: u32,
    /// The one that last changed the line.
    commit_id: String,
}

fn resource(full_name: &str, path: &str, what: &str) -> Result<Resource> {
    Resource::in_repository(full_name, path, what, "")
}

impl Gitea {
    fn shared(&self) -> &dyn Forge {
        self
    }

    async fn comments_of(&self, full_name: &str, number: i64, review: i64) -> Result<Vec<Positioned>> {
        let path = format!("/pulls/{number}/reviews/{review}/comments");
        self.0.get(&resource(full_name, &path, "the line comments in")?).await
    }

    async fn reviews(&self, full_name: &str, number: i64) -> Result<Vec<Review>> {
        let reviews = resource(full_name, &format!("/pulls/{number}/reviews"), "the reviews in")?;
        self.0.list(&Resource { is_unlinked: true, ..reviews }, |page: Vec<Review>| page).await
    }
}

#[async_trait]
impl Forge for Gitea {
    fn api(&self) -> &Api {
        &self.0
    }

    /// Those who can be assigned: only an administrator may ask for permissions.
    async fn team(&self, full_name: &str) -> Result<Vec<ForgeUser>> {
        if !self.0.has_token() {
            return Ok(Vec::new());
        }
        self.0.list(&resource(full_name, "/assignees", "the team of")?, |page: Vec<ForgeUser>| page).await
    }

    async fn roles(&self, full_name: &str, users: &[ForgeUser], _: &[RolePage]) -> Result<Vec<RolePage>> {
        let (is_private, mut roles) = (self.shared().repository(full_name).await?.private, Vec::new());
        for user in users {
            let Some(Permission { permission, user }) = permission_of(&self.0, full_name, user).await? else {
                continue;
            };
            let role = match permission.as_str() {
                "owner" | "admin" => Some(Role::Maintainer),
                "write" => Some(Role::Member),
                // Everyone reads a public one.
                "read" if is_private => Some(Role::Viewer),
                _ => None,
            };
            roles.extend(role.map(|role| (user.id, role)));
        }
        Ok(vec![RolePage { etag: None, roles }])
    }

    async fn ensure_webhook(&self, full_name: &str, url: &str, secret: &SecretString) -> Result<()> {
        // An edit leaves the secret as it was.
        if let Some(id) = hooks::existing(&self.0, full_name, url).await? {
            self.0.write(Method::DELETE, &hooks::resource(full_name, Some(id))?, &json!({})).await?;
        }
        let mut settings = hooks::settings(url, secret, EVENTS);
        settings["type"] = "gitea".into();
        self.0.write(Method::POST, &hooks::resource(full_name, None)?, &settings).await.map(drop)
    }

    /// Gitea has no replies: comments on one line are shown as a thread.
    async fn line_comments(&self, full_name: &str, number: i64, limit: usize) -> Result<Vec<OnLine>> {
        let (mut all, mut threads) = (Vec::new(), HashMap::new());
        let reviews = self.reviews(full_name, number).await?;
        for review in reviews.iter().filter(|it| it.comments_count > 0 && it.state != "PENDING") {
            all.extend(self.comments_of(full_name, number, review.id).await?);
            if all.len() >= limit {
                break;
            }
        }
        all.sort_by_key(|it| it.comment.id);
        let threaded = |Positioned { comment, path, position, original_position, commit_id }| {
            let first =
                threads.entry((path.clone(), position, original_position, commit_id)).or_insert(comment.id);
            let in_reply_to_id = Some(*first).filter(|first| *first != comment.id);
            OnLine { comment, path, line: Some(position).filter(|line| *line > 0), in_reply_to_id }
        };
        Ok(all.into_iter().map(threaded).collect())
    }

    async fn review(
        &self,
        full_name: &str,
        (number, commit): (i64, CommitSha),
        body: &str,
        comments: &[NewComment<'_>],
    ) -> Result<()> {
        let resource = writable(full_name, &format!("/pulls/{number}/reviews"))?;
        // Gitea would send the owner's own unfinished review along.
        let (reviews, viewer) = tokio::try_join!(self.reviews(full_name, number), self.shared().viewer())?;
        let is_own =
            |it: &&Review| it.state == "PENDING" && it.user.as_ref().is_some_and(|user| user.id == viewer.id);
        if let Some(pending) = reviews.iter().find(is_own) {
            let left = self.comments_of(full_name, number, pending.id).await?;
            if !left.iter().all(|it| it.comment.is_marked()) {
                let message = format!("{} has an unfinished review there.", viewer.login);
                return Err(ForgeError::Rejected {
                    forge: ForgeKind::Gitea,
                    what: resource.what,
                    status: 422,
                    message,
                });
            }
            // It is what a write of ours left behind when it was cut off.
            let path = format!("/pulls/{number}/reviews/{}", pending.id);
            self.0.write(Method::DELETE, &writable(full_name, &path)?, &json!({})).await?;
        }
        let comment = |NewComment { anchor, body }: &NewComment| {
            let side = if anchor.on_removed { "old_position" } else { "new_position" };
            json!({"path": anchor.path, "body": body, side: anchor.end_line})
        };
        let comments: Vec<_> = comments.iter().map(comment).collect();
        let review = json!({"event": "COMMENT", "commit_id": commit, "body": body, "comments": comments});
        self.0.write(Method::POST, &resource, &review).await.map(drop)
    }

    async fn edit_line_comment(&self, full_name: &str, id: i64, body: &str) -> Result<()> {
        self.shared().edit_comment(full_name, id, body).await
    }

    async fn reply(&self, full_name: &str, number: i64, _: i64, body: &str) -> Result<i64> {
        self.shared().comment(full_name, number, body).await
    }

    async fn report(&self, full_name: &str, check: &GateCheck, _: Option<i64>) -> Result<Option<i64>> {
        checks::set_status(&self.0, full_name, check).await.map(|()| None)
    }

    async fn merge_queue(&self, _: &str, _: Option<&str>) -> Result<Option<Tagged<Vec<QueuedCommit>>>> {
        Ok(None)
    }
}
