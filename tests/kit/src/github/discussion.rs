//! Comments, reviews and issues. A login of `maintainer` is a member's, and one that ends in `[bot]` a bot's.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::state::Repository;
use super::{FakePull, HostedRepo};

impl Repository {
    /// The list at a path such as `pulls/1/reviews`.
    pub(super) fn posts_at(&self, path: &[&str]) -> Vec<Value> {
        self.posts.get(&path.join("/")).cloned().unwrap_or_default()
    }

    pub(super) fn issue_json(&self, number: &str) -> Option<Value> {
        let mut issue = self.posts_at(&["issues", number]).pop()?;
        issue["comments"] = self.posts_at(&["issues", number, "comments"]).len().into();
        Some(issue)
    }

    pub(super) fn commits_json(&self, index: usize) -> Vec<Value> {
        let pull = &self.pulls[index];
        let range = format!("{}..{}", pull.base_sha, pull.head_sha);
        let log = self.git.git(&["log", "--reverse", "--format=%H%x1f%an%x1f%aI%x1f%B%x1e", &range]);
        let commit = |entry: &str| {
            let [sha, name, date, message] = entry.trim().splitn(4, '\x1f').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(json!({
                "sha": sha,
                "html_url": format!("{}/commit/{sha}", self.html_url()),
                "author": {"login": name},
                "commit": {"message": message, "author": {"name": name, "date": date}},
            }))
        };
        log.split('\x1e').filter_map(commit).collect()
    }
}

fn now() -> String {
    format!("{:.0}", Timestamp::now())
}

impl HostedRepo {
    /// `number` is above those of the pull requests.
    pub fn open_issue(&self, number: i64, author: &str, title: &str, body: &str) {
        self.post(
            format!("issues/{number}"),
            author,
            body,
            json!({"title": title, "state": "open", "created_at": now()}),
        );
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
        self.post(format!("issues/{number}/comments"), author, body, json!({"created_at": now()}));
    }

    /// With a `state` such as `APPROVED` or `PENDING`.
    pub fn review(&self, pull: &FakePull, author: &str, state: &str, body: &str) {
        let fields = if state == "PENDING" {
            json!({"state": state})
        } else {
            json!({"state": state, "submitted_at": now()})
        };
        self.post(format!("pulls/{}/reviews", pull.number()), author, body, fields);
    }

    pub fn comment_on_line(&self, pull: &FakePull, author: &str, (path, line): (&str, u32), body: &str) {
        let fields = json!({"path": path, "line": line, "created_at": now()});
        self.post(format!("pulls/{}/comments", pull.number()), author, body, fields);
    }

    fn post(&self, path: String, author: &str, body: &str, mut fields: Value) {
        self.with(|repository| {
            fields["html_url"] = format!(
                "{}/{path}#{}",
                repository.html_url(),
                repository.posts.get(&path).map_or(0, Vec::len)
            )
            .into();
            fields["user"] =
                json!({"login": author, "type": if author.ends_with("[bot]") { "Bot" } else { "User" }});
            fields["author_association"] = if author == "maintainer" { "MEMBER" } else { "NONE" }.into();
            fields["body"] = body.into();
            repository.posts.entry(path).or_default().push(fields);
        });
    }
}
