//! What people write in a test. A login of `maintainer` is a member's, and one that ends in `[bot]` a bot's.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::state::{Repository, now};
use super::{FakePull, HostedRepo};

impl HostedRepo {
    /// `number` is above those of the pull requests.
    pub fn open_issue(&self, number: i64, author: &str, title: &str, body: &str) {
        self.with(|repository| repository.add_issue(number, author, title, body));
    }

    /// As `completed` or `not_planned`.
    pub fn close_issue(&self, number: i64, reason: &str) {
        self.with(|repository| {
            let issue = &mut repository.posts.get_mut(&format!("issues/{number}")).expect("an issue")[0];
            (issue["state"], issue["state_reason"], issue["closed_at"]) =
                ("closed".into(), reason.into(), now().into());
        });
    }

    /// On an issue or a pull request. Nothing is announced.
    pub fn comment(&self, number: i64, author: &str, body: &str) {
        self.quietly(|repository| repository.add_comment(&number.to_string(), author, body));
    }

    /// With a `state` such as `APPROVED` or `PENDING`. Nothing is announced.
    pub fn review(&self, pull: &FakePull, author: &str, state: &str, body: &str) {
        let (number, head) = (pull.number().to_string(), pull.head());
        self.quietly(|repository| repository.add_review(&number, author, state, body, &head));
    }

    /// On any line, in the diff or not. Nothing is announced.
    pub fn comment_on_line(&self, pull: &FakePull, author: &str, (path, line): (&str, u32), body: &str) {
        let anchor = json!({"path": path, "line": line, "side": "RIGHT", "commit_id": pull.head()});
        self.quietly(|repository| {
            repository.add_line_comment(&pull.number().to_string(), author, body, anchor)
        });
    }

    fn quietly(&self, post: impl FnOnce(&mut Repository) -> Value) {
        self.with(|repository| {
            post(repository);
            repository.outbox.clear();
        });
    }

    async fn aloud(&self, post: impl FnOnce(&mut Repository) -> Value) -> i64 {
        let (post, deliveries) =
            self.with(|repository| (post(repository), std::mem::take(&mut repository.outbox)));
        self.shared.announce_all(deliveries).await;
        post["id"].as_i64().expect("an id")
    }
}

impl FakePull {
    /// Comments in the conversation, and returns the comment's id.
    pub async fn say(&self, login: &str, body: &str) -> i64 {
        self.repository
            .aloud(|repository| repository.add_comment(&self.number().to_string(), login, body))
            .await
    }

    /// Answers in the thread of a line comment, and returns the reply's id.
    pub async fn reply(&self, login: &str, comment_id: i64, body: &str) -> i64 {
        let parent = self.line_comments().into_iter().find(|comment| comment["id"] == comment_id);
        let (number, parent) = (self.number().to_string(), parent.expect("a line comment"));
        self.repository.aloud(|repository| repository.add_reply(&number, login, &parent, body)).await
    }

    /// Of either kind. `updated_at` moves by 10 s, since it counts whole seconds. Nothing is announced.
    pub fn edit_comment(&self, id: i64, body: &str) {
        self.repository.with(|repository| {
            let (list, at) = repository.find_comment(id).expect("a comment");
            let before =
                repository.posts[&list][at]["updated_at"].as_str().and_then(|time| time.parse().ok());
            let before: Timestamp = before.expect("a time");
            repository.edit_comment(&list, at, body, (before + SignedDuration::from_secs(10)).to_string());
        });
    }

    /// Of either kind. Nothing is announced.
    pub fn delete_comment(&self, id: i64) {
        self.repository.with(|repository| {
            let (list, at) = repository.find_comment(id).expect("a comment");
            repository.posts.get_mut(&list).expect("a list").remove(at);
        });
    }

    /// Those of the conversation, oldest first.
    pub fn comments(&self) -> Vec<Value> {
        self.posts("issues", "comments")
    }

    /// With their replies, oldest first.
    pub fn line_comments(&self) -> Vec<Value> {
        self.posts("pulls", "comments")
    }

    /// Without the empty ones around replies, which the API does list.
    pub fn reviews(&self) -> Vec<Value> {
        let mut reviews = self.posts("pulls", "reviews");
        reviews.retain(|review| review["state"] != "COMMENTED" || review["body"] != "");
        reviews
    }

    fn posts(&self, kind: &str, list: &str) -> Vec<Value> {
        self.repository.with(|repository| repository.posts_at(&[kind, &self.number().to_string(), list]))
    }
}
