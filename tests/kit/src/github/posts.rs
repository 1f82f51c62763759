//! How issues, comments and reviews are stored, and the events that tell of them.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Delivery;
use super::access::user;
use super::state::{Repository, next_id, now};

impl Repository {
    /// The list at a path such as `pulls/1/reviews`.
    pub(super) fn posts_at(&self, path: &[&str]) -> Vec<Value> {
        self.posts.get(&path.join("/")).cloned().unwrap_or_default()
    }

    /// A pull request is an issue too.
    pub(super) fn issue_json(&self, number: &str) -> Option<Value> {
        let mut issue = self.posts_at(&["issues", number]).pop().or_else(|| {
            let mut pull = self.pull_json(&self.pulls[self.pull_index(number).ok()?]);
            pull["pull_request"] = json!({"html_url": pull["html_url"], "merged_at": pull["merged_at"]});
            pull.as_object_mut()?.retain(|key, _| !["base", "head", "merged_at"].contains(&key.as_str()));
            Some(pull)
        })?;
        issue["comments"] = self.posts_at(&["issues", number, "comments"]).len().into();
        Some(issue)
    }

    pub(super) fn add_issue(&mut self, number: i64, author: &str, title: &str, body: &str) {
        let fields = json!({"number": number, "title": title, "state": "open"});
        let mut issue = self.post(author, body, fields);
        issue["html_url"] = format!("{}/issues/{number}", self.html_url()).into();
        self.posts.insert(format!("issues/{number}"), vec![issue]);
    }

    pub(super) fn add_comment(&mut self, number: &str, author: &str, body: &str) -> Value {
        let comment = self.post(author, body, json!({}));
        self.store(["issues", number, "comments"], "issuecomment-", comment)
    }

    pub(super) fn add_line_comment(
        &mut self,
        number: &str,
        author: &str,
        body: &str,
        anchor: Value,
    ) -> Value {
        let comment = self.post(author, body, anchor);
        self.store(["pulls", number, "comments"], "discussion_r", comment)
    }

    /// GitHub wraps each reply in a review with no body.
    pub(super) fn add_reply(&mut self, number: &str, author: &str, parent: &Value, body: &str) -> Value {
        let review =
            self.add_review(number, author, "COMMENTED", "", parent["commit_id"].as_str().expect("a commit"));
        let mut anchor = parent.clone();
        anchor["in_reply_to_id"] = parent.get("in_reply_to_id").unwrap_or(&parent["id"]).clone();
        anchor["pull_request_review_id"] = review["id"].clone();
        self.add_line_comment(number, author, body, anchor)
    }

    pub(super) fn add_review(
        &mut self,
        number: &str,
        author: &str,
        state: &str,
        body: &str,
        commit: &str,
    ) -> Value {
        let mut review = self.post(author, body, json!({"state": state, "commit_id": commit}));
        review.as_object_mut().expect("an object").retain(|key, _| !key.ends_with("_at"));
        if state != "PENDING" {
            review["submitted_at"] = now().into();
        }
        self.store(["pulls", number, "reviews"], "pullrequestreview-", review)
    }

    /// The path of its list, and its position there.
    pub(super) fn find_comment(&self, id: i64) -> Option<(String, usize)> {
        let mut lists = self.posts.iter().filter(|(list, _)| list.ends_with("/comments"));
        lists.find_map(|(list, posts)| Some((list.clone(), posts.iter().position(|post| post["id"] == id)?)))
    }

    pub(super) fn edit_comment(
        &mut self,
        list: &str,
        at: usize,
        body: &str,
        time: String,
    ) -> (Value, Delivery) {
        let comment = &mut self.posts.get_mut(list).expect("a list")[at];
        let from = std::mem::replace(&mut comment["body"], body.into());
        comment["updated_at"] = time.into();
        let comment = comment.clone();
        let mut delivery = self.event_about(list, "edited", comment.clone());
        delivery.payload["changes"] = json!({"body": {"from": from}});
        (comment, delivery)
    }

    fn post(&self, author: &str, body: &str, mut fields: Value) -> Value {
        let association = match author {
            "maintainer" => "MEMBER",
            _ if self.roles.contains_key(author) => "COLLABORATOR",
            _ => "NONE",
        };
        (fields["id"], fields["user"], fields["body"]) = (next_id().into(), user(author), body.into());
        fields["author_association"] = association.into();
        let time = Value::from(now());
        (fields["created_at"], fields["updated_at"]) = (time.clone(), time);
        fields
    }

    fn store(&mut self, path: [&str; 3], fragment: &str, mut post: Value) -> Value {
        let (list, number) = (path.join("/"), path[1]);
        let pull = self.pull_index(number).ok();
        let page = if pull.is_some() { "pull" } else { "issues" };
        post["html_url"] = format!("{}/{page}/{number}#{fragment}{}", self.html_url(), post["id"]).into();
        self.posts.entry(list.clone()).or_default().push(post.clone());
        if post["state"] != "PENDING" {
            if let Some(index) = pull {
                self.pulls[index].updated_at = Timestamp::now();
            }
            let action = if path[2] == "reviews" { "submitted" } else { "created" };
            self.outbox.push(self.event_about(&list, action, post.clone()));
        }
        post
    }

    fn event_about(&self, list: &str, action: &str, mut post: Value) -> Delivery {
        let number = list.split('/').nth(1).expect("a number");
        let pull = || self.pull_index(number).ok().map(|index| self.pull_json(&self.pulls[index]));
        let sender = post["user"].clone();
        let (event, mut payload) = if list.starts_with("issues") {
            ("issue_comment", json!({"issue": self.issue_json(number), "comment": post}))
        } else if list.ends_with("comments") {
            ("pull_request_review_comment", json!({"pull_request": pull(), "comment": post}))
        } else {
            // Only the REST API spells it in capitals.
            post["state"] = post["state"].as_str().map(str::to_lowercase).into();
            ("pull_request_review", json!({"pull_request": pull(), "review": post}))
        };
        (payload["action"], payload["sender"]) = (action.into(), sender);
        Delivery::new(self, event, payload)
    }
}
