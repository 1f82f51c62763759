//! Comments on a pull request: reading all of them, and writing one.

use std::time::Duration;

use http::Method;
use serde::Deserialize;
use serde_json::json;
use tracegate_domain::{Anchor, COMMENT_MARKER, ForgeComment, Post, Timestamp};

use crate::Forge;
use crate::api::{Api, Resource};
use crate::forge::{Result, User};
use crate::pulls::{GHOST, PERMISSION, is_in_team, timestamp};

pub const ISSUES_PERMISSION: &str = "\"Issues: read\"";
const WRITE_PERMISSION: &str = "\"Pull requests: read and write\"";
const MAX_TEXT_BYTES: usize = 16 << 10;
/// A forge may set a new comment's two times in different seconds.
const SAME_MOMENT: Duration = Duration::from_secs(1);

pub struct NewComment<'a> {
    pub anchor: &'a Anchor,
    pub body: String,
}

#[derive(Deserialize)]
pub struct Created {
    pub id: i64,
}

impl dyn Forge + '_ {
    /// In the conversation and on lines, the oldest first.
    pub async fn comments(&self, full_name: &str, number: i64) -> Result<Vec<ForgeComment>> {
        let (path, what) = (format!("/issues/{number}/comments"), format!("the comments of #{number} in"));
        let resource = Resource::in_repository(full_name, &path, &what, PERMISSION)?;
        let (said, on_lines) = tokio::try_join!(
            self.api().list(&resource, |page: Vec<Comment>| page),
            self.line_comments(full_name, number, usize::MAX)
        )?;
        let in_thread = |it: OnLine| {
            let thread = it.in_reply_to_id.unwrap_or(it.comment.id);
            it.comment.whole(Some(thread))
        };
        let mut all: Vec<_> =
            said.into_iter().map(|it| it.whole(None)).chain(on_lines.into_iter().map(in_thread)).collect();
        all.sort_by_key(|comment| (comment.created_at, comment.id));
        Ok(all)
    }

    /// Returns its id.
    pub async fn comment(&self, full_name: &str, number: i64, body: &str) -> Result<i64> {
        write(self.api(), Method::POST, full_name, &format!("/issues/{number}/comments"), body).await
    }

    pub async fn edit_comment(&self, full_name: &str, id: i64, body: &str) -> Result<()> {
        write(self.api(), Method::PATCH, full_name, &format!("/issues/comments/{id}"), body).await.map(drop)
    }
}

pub fn writable(full_name: &str, path: &str) -> Result<Resource> {
    Resource::in_repository(full_name, path, "commenting in", WRITE_PERMISSION)
}

/// Returns the comment's id.
pub async fn write(api: &Api, method: Method, full_name: &str, path: &str, body: &str) -> Result<i64> {
    let resource = writable(full_name, path)?;
    Ok(resource.parse::<Created>(&api.write(method, &resource, &json!({"body": body})).await?)?.id)
}

#[derive(Deserialize)]
pub struct Time(#[serde(deserialize_with = "timestamp")] pub Timestamp);

#[derive(Deserialize)]
pub struct Said {
    pub(crate) user: Option<User>,
    pub author_association: Option<String>,
    pub body: Option<String>,
    pub html_url: String,
}

impl Said {
    pub fn at(self, Time(at): Time) -> Post {
        let mut text = self.body.unwrap_or_default();
        if text.len() > MAX_TEXT_BYTES {
            // Between words, since half a key would no longer be masked.
            text.truncate(
                text[..text.floor_char_boundary(MAX_TEXT_BYTES)].rfind(char::is_whitespace).unwrap_or(0),
            );
            text.push_str(" […]");
        }
        Post {
            by_bot: self.user.as_ref().is_some_and(User::is_bot),
            by_maintainer: is_in_team(self.author_association.as_deref()),
            author: self.user.map_or_else(|| GHOST.to_owned(), |user| user.login),
            at,
            url: self.html_url,
            text,
        }
    }
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: i64,
    #[serde(flatten)]
    said: Said,
    created_at: Time,
    updated_at: Option<Time>,
}

impl From<Comment> for Post {
    fn from(comment: Comment) -> Self {
        comment.said.at(comment.created_at)
    }
}

#[derive(Deserialize)]
pub struct OnLine {
    #[serde(flatten)]
    pub comment: Comment,
    pub path: String,
    pub line: Option<u32>,
    /// The first comment of its thread, unless it is that one.
    pub in_reply_to_id: Option<i64>,
}

impl Comment {
    pub fn is_marked(&self) -> bool {
        self.said.body.as_ref().is_some_and(|body| body.starts_with(COMMENT_MARKER))
    }

    fn whole(self, thread: Option<i64>) -> ForgeComment {
        let Self { id, said, created_at: Time(created_at), updated_at } = self;
        ForgeComment {
            id,
            by_bot: said.user.as_ref().is_some_and(User::is_bot),
            author: said.user.map(Into::into),
            text: said.body.unwrap_or_default(),
            url: said.html_url,
            created_at,
            is_edited: updated_at.is_some_and(|Time(at)| at > created_at + SAME_MOMENT),
            thread,
        }
    }
}
