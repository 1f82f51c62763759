//! The routes that write comments and reviews.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::access::Token;
use super::anchors::Diff;
use super::server::{Call, Refusal, created, invalid, not_found, refusal, unprocessable};
use super::state::{Repository, now};

const MAX_BODY: usize = 65_536;

/// The writes that the secondary rate limit counts.
pub(super) fn creates_content(call: &Call, path: &[&str]) -> bool {
    call.method == "POST" && matches!(path, ["issues" | "pulls", ..])
}

pub(super) fn write(
    repository: &mut Repository,
    call: &Call,
    token: &Token,
    path: &[&str],
) -> Result<Response, Refusal> {
    let (sent, login) = (call.json()?, token.login.as_str());
    match (call.method.as_str(), path) {
        ("POST", ["issues", number, "comments"]) => {
            repository.issue_json(number).ok_or_else(not_found)?;
            Ok(created(repository.add_comment(number, login, body(&sent)?)))
        }
        ("POST", ["pulls", number, "reviews"]) => {
            Ok(Json(review(repository, number, login, &sent)?).into_response())
        }
        ("POST", ["pulls", number, "comments", id, "replies"]) => {
            let comments = repository.posts_at(&["pulls", number, "comments"]);
            let parent = comments.iter().find(|comment| id.parse().is_ok_and(|id: i64| comment["id"] == id));
            let parent = parent.ok_or_else(|| refusal(404, "Parent comment not found"))?;
            if !parent["in_reply_to_id"].is_null() {
                return Err(invalid("in_reply_to", "in_reply_to must be a top-level review comment"));
            }
            none_pending(repository, number, login)?;
            Ok(created(repository.add_reply(number, login, parent, body(&sent)?)))
        }
        ("PATCH", [kind @ ("issues" | "pulls"), "comments", id]) => {
            let id = id.parse().map_err(|_| not_found())?;
            let (list, at) = repository
                .find_comment(id)
                .filter(|(list, _)| list.starts_with(kind))
                .ok_or_else(not_found)?;
            if repository.posts[&list][at]["user"]["login"] != login {
                return Err(refusal(403, "Must have admin rights to Repository."));
            }
            let (edited, delivery) = repository.edit_comment(&list, at, body(&sent)?, now());
            repository.outbox.push(delivery);
            Ok(Json(edited).into_response())
        }
        _ => Err(not_found()),
    }
}

fn body(sent: &Value) -> Result<&str, Refusal> {
    let body = sent["body"].as_str().filter(|body| !body.trim().is_empty());
    match body.ok_or_else(|| invalid("body", "Body cannot be blank"))? {
        long if long.chars().count() > MAX_BODY => {
            Err(invalid("body", "Body is too long (maximum is 65536 characters)"))
        }
        body => Ok(body),
    }
}

fn none_pending(repository: &Repository, number: &str, login: &str) -> Result<(), Refusal> {
    let reviews = repository.posts_at(&["pulls", number, "reviews"]);
    if reviews.iter().any(|review| review["state"] == "PENDING" && review["user"]["login"] == login) {
        return Err(unprocessable("User can only have one pending review per pull request"));
    }
    Ok(())
}

/// All of it is stored, or nothing.
fn review(repository: &mut Repository, number: &str, login: &str, sent: &Value) -> Result<Value, Refusal> {
    let pull = &repository.pulls[repository.pull_index(number)?];
    let state = match sent["event"].as_str() {
        None => "PENDING",
        Some("COMMENT") => "COMMENTED",
        Some("APPROVE") => "APPROVED",
        Some("REQUEST_CHANGES") => "CHANGES_REQUESTED",
        Some(_) => {
            return Err(unprocessable(
                "Variable $event of type PullRequestReviewEvent was provided invalid value",
            ));
        }
    };
    if matches!(state, "APPROVED" | "CHANGES_REQUESTED") && pull.details.author == login {
        return Err(unprocessable("Can not approve or request changes on your own pull request"));
    }
    let is_optional = matches!(state, "PENDING" | "APPROVED");
    let text = if is_optional && sent["body"].as_str().is_none_or(str::is_empty) { "" } else { body(sent)? };
    none_pending(repository, number, login)?;

    let (git, commit) = (&repository.git, sent["commit_id"].as_str().unwrap_or(&pull.head_sha).to_owned());
    let merge_base =
        git.has_commit(&commit).then(|| git.try_git(&["merge-base", &pull.base_sha, &commit])).flatten();
    let merge_base = merge_base.filter(|base| base.trim() != commit || commit == pull.head_sha);
    let merge_base =
        merge_base.ok_or_else(|| unprocessable("The commitOID is not part of the pull request"))?;
    let diff = Diff { git, merge_base: merge_base.trim(), commit: &commit };
    let comments = match &sent["comments"] {
        Value::Null => &[][..],
        Value::Array(comments) => comments,
        _ => return Err(invalid("comments", "comments is not an array")),
    };
    for comment in comments {
        body(comment)?;
        diff.check(comment).map_err(unprocessable)?;
    }

    let review = repository.add_review(number, login, state, text, &commit);
    // Nobody sees those of a pending review, and there is no route here that submits one.
    for comment in comments.iter().filter(|_| state != "PENDING") {
        let side = |name: &str| comment[name].as_str().unwrap_or("RIGHT");
        let anchor = json!({
            "path": comment["path"],
            "line": comment["line"],
            "side": side("side"),
            "start_line": comment["start_line"],
            "start_side": comment["start_line"].as_u64().map(|_| side("start_side")),
            "original_line": comment["line"],
            "original_start_line": comment["start_line"],
            "commit_id": commit,
            "original_commit_id": commit,
            "pull_request_review_id": review["id"],
        });
        repository.add_line_comment(number, login, body(comment)?, anchor);
    }
    Ok(review)
}
