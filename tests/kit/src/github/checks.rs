//! Commit statuses and check runs.

use std::collections::BTreeMap;

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use url::Url;

use super::access::{NOT_FOR_APPS, Token, user};
use super::server::{Call, Refusal, created, invalid, not_found, refusal};
use super::state::{Repository, next_id, now};
use super::{Delivery, HostedRepo};

const STATES: [&str; 4] = ["pending", "success", "failure", "error"];
const PROGRESS: [&str; 3] = ["queued", "in_progress", "completed"];
const CONCLUSIONS: [&str; 7] =
    ["success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"];
const MAX_DESCRIPTION: usize = 140;
const MAX_OUTPUT: usize = 65_535;
const MAX_ANNOTATIONS: usize = 50;

pub(super) fn write(
    repository: &mut Repository,
    call: &Call,
    token: &Token,
    path: &[&str],
) -> Result<Response, Refusal> {
    let sent = call.json()?;
    let app =
        token.grant().map(|grant| json!({"id": grant.app, "slug": token.login.trim_end_matches("[bot]")}));
    match (call.method.as_str(), path, app) {
        ("POST", ["statuses", sha], _) => Ok(created(repository.add_status(sha, &token.login, &sent)?)),
        ("POST", ["check-runs"], Some(app)) => {
            let sha = sent["head_sha"].as_str().unwrap_or_default();
            repository.known_commit(sha)?;
            let mut run = amended(repository.new_check_run(sha), &sent)?;
            run["app"] = app;
            repository.check_runs.push(run.clone());
            repository.tell_of(&run, "created", token);
            if run["status"] == "completed" {
                repository.tell_of(&run, "completed", token);
            }
            Ok(created(run))
        }
        ("PATCH", ["check-runs", id], Some(app)) => {
            let id: i64 = id.parse().map_err(|_| not_found())?;
            let stored =
                repository.check_runs.iter_mut().find(|run| run["id"] == id).ok_or_else(not_found)?;
            if stored["app"] != app {
                return Err(refusal(403, NOT_FOR_APPS));
            }
            let run = amended(stored.clone(), &sent)?;
            *stored = run.clone();
            if !sent["conclusion"].is_null() {
                repository.tell_of(&run, "completed", token);
            }
            Ok(Json(run).into_response())
        }
        _ => Err(not_found()),
    }
}

fn require(holds: bool, field: &str, problem: &str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(invalid(field, &format!("{field} {problem}"))) }
}

fn is_one_of(value: &Value, names: &[&str]) -> bool {
    names.iter().any(|name| value == name)
}

fn fits(text: &Value, most: usize) -> bool {
    text.is_null() || text.as_str().is_some_and(|text| text.chars().count() <= most)
}

fn is_link(url: &Value) -> bool {
    let parsed = url.as_str().and_then(|url| Url::parse(url).ok());
    parsed.is_some_and(|url| matches!(url.scheme(), "http" | "https"))
}

/// The run with the fields that were sent. None of them may be null.
fn amended(mut run: Value, sent: &Value) -> Result<Value, Refusal> {
    for field in ["name", "status", "conclusion", "details_url", "external_id", "started_at", "completed_at"]
    {
        if let Some(value) = sent.get(field) {
            require(value.is_string(), field, "is not a string")?;
            run[field] = value.clone();
        }
    }
    require(run["name"].as_str().is_some_and(|name| !name.is_empty()), "name", "wasn't supplied")?;
    require(is_one_of(&run["status"], &PROGRESS), "status", "is not included in the list")?;
    require(run["details_url"].is_null() || is_link(&run["details_url"]), "details_url", "must use http(s)")?;
    if let Some(conclusion) = sent.get("conclusion") {
        require(is_one_of(conclusion, &CONCLUSIONS), "conclusion", "is not included in the list")?;
        require(
            conclusion != "action_required" || is_link(&run["details_url"]),
            "details_url",
            "wasn't supplied",
        )?;
        run["status"] = "completed".into();
        run["completed_at"] = sent.get("completed_at").cloned().unwrap_or_else(|| now().into());
    } else {
        require(
            sent["status"] != "completed" && sent["completed_at"].is_null(),
            "conclusion",
            "wasn't supplied",
        )?;
        if run["status"] != "completed" {
            (run["conclusion"], run["completed_at"]) = (Value::Null, Value::Null);
        }
    }
    if let Some(output) = sent.get("output") {
        for field in ["title", "summary"] {
            require(output[field].is_string(), field, "wasn't supplied")?;
        }
        for field in ["title", "summary", "text"] {
            require(fits(&output[field], MAX_OUTPUT), field, "is too long (maximum is 65535 characters)")?;
            run["output"][field] = output[field].clone();
        }
        let added = output["annotations"].as_array().map_or(0, Vec::len);
        require(added <= MAX_ANNOTATIONS, "annotations", "has more than 50 items")?;
        let count = &mut run["output"]["annotations_count"];
        *count = (count.as_u64().unwrap_or(0) + added as u64).into();
    }
    Ok(run)
}

impl Repository {
    pub(super) fn statuses_of(&self, sha: &str) -> Vec<Value> {
        self.statuses
            .iter()
            .filter(|((commit, _), _)| commit == sha)
            .map(|(_, status)| status.clone())
            .collect()
    }

    /// The latest of each name.
    pub(super) fn check_runs_of(&self, sha: &str) -> Vec<Value> {
        let mut latest = BTreeMap::new();
        for run in self.check_runs.iter().filter(|run| run["head_sha"] == sha) {
            latest.insert(run["name"].as_str(), run);
        }
        latest.into_values().cloned().collect()
    }

    pub(super) fn new_check_run(&self, sha: &str) -> Value {
        let pulls = self.pulls.iter().filter(|pull| pull.head_sha == sha && !pull.details.from_fork);
        json!({
            "id": next_id(),
            "head_sha": sha,
            "status": "queued",
            "conclusion": null,
            "details_url": null,
            "started_at": now(),
            "output": {"title": null, "summary": null, "text": null, "annotations_count": 0},
            "html_url": format!("{}/runs/{}", self.html_url(), self.check_runs.len() + 1),
            "pull_requests": pulls.map(|pull| json!({"number": pull.number})).collect::<Value>(),
        })
    }

    fn known_commit(&self, sha: &str) -> Result<(), Refusal> {
        if self.git.has_commit(sha) {
            Ok(())
        } else {
            Err(refusal(422, &format!("No commit found for SHA: {sha}")))
        }
    }

    fn add_status(&mut self, sha: &str, login: &str, sent: &Value) -> Result<Value, Refusal> {
        self.known_commit(sha)?;
        require(is_one_of(&sent["state"], &STATES), "state", "is not included in the list")?;
        require(
            fits(&sent["description"], MAX_DESCRIPTION),
            "description",
            "is too long (maximum is 140 characters)",
        )?;
        let is_narrow =
            sent["description"].as_str().is_none_or(|text| text.chars().all(|c| c.len_utf8() < 4));
        require(is_narrow, "description", "doesn't accept 4-byte Unicode")?;
        require(
            sent["target_url"].is_null() || is_link(&sent["target_url"]),
            "target_url",
            "must use http(s)",
        )?;
        let context = sent["context"].as_str().unwrap_or("default");
        let status = json!({
            "id": next_id(),
            "context": context,
            "state": sent["state"],
            "description": sent["description"],
            "target_url": sent["target_url"],
            "creator": user(login),
            "created_at": now(),
        });
        self.statuses.insert((sha.into(), context.into()), status.clone());
        let mut payload = status.clone();
        (payload["sha"], payload["sender"]) = (sha.into(), user(login));
        self.outbox.push(Delivery::new(self, "status", payload));
        Ok(status)
    }

    fn tell_of(&mut self, run: &Value, action: &str, token: &Token) {
        let payload = json!({"action": action, "check_run": run, "sender": user(&token.login)});
        self.outbox.push(Delivery::new(self, "check_run", payload));
    }
}

impl HostedRepo {
    /// The latest of each context.
    pub fn statuses(&self, sha: &str) -> Vec<Value> {
        self.with(|repository| repository.statuses_of(sha))
    }

    /// The latest of each name.
    pub fn check_runs(&self, sha: &str) -> Vec<Value> {
        self.with(|repository| repository.check_runs_of(sha))
    }

    /// `maintainer` presses "Re-run". Only the App that made the run hears of it.
    pub async fn rerequest(&self, sha: &str, name: &str) -> Delivery {
        let run = self.check_runs(sha).into_iter().find(|run| run["name"] == name).expect("a check run");
        let payload = json!({"action": "rerequested", "check_run": run, "sender": user("maintainer")});
        self.shared.announce(self.with(|repository| Delivery::new(repository, "check_run", payload))).await
    }
}
