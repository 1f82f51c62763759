//! The REST routes.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Hook;
use super::server::{Call, Refusal, refusal};
use super::state::{Repository, Token, World};

const DEFAULT_PAGE_SIZE: usize = 30;
const MAX_PAGE_SIZE: usize = 100;

pub(super) fn answer(world: &mut World, call: &Call, path: &str) -> Result<Response, Refusal> {
    let token = world.admit(call, true)?;
    match path.split('/').collect::<Vec<_>>().as_slice() {
        ["user"] => Ok(document(call, json!({"login": signed_in(token.as_ref())?.login, "type": "User"}))),
        ["repos", owner, name, rest @ ..] => {
            let index = world.find(call, token.as_ref(), &format!("{owner}/{name}"))?;
            let max_size = world.max_page_size.unwrap_or(MAX_PAGE_SIZE);
            let pager = Pager { call, origin: &world.origin, max_size };
            match rest {
                ["hooks", rest @ ..] => hooks(&mut world.repositories[index], &pager, token.as_ref(), rest),
                ["commits", _, "check-runs"]
                    if token.as_ref().is_some_and(|token| !token.may_read_check_runs) =>
                {
                    Err(refusal(403, "Resource not accessible by personal access token"))
                }
                _ if call.method == "GET" => read(&world.repositories[index], &pager, rest),
                _ => Err(not_found()),
            }
        }
        _ => Err(not_found()),
    }
}

fn not_found() -> Refusal {
    refusal(404, "Not Found")
}

fn signed_in(token: Option<&Token>) -> Result<&Token, Refusal> {
    token.ok_or_else(|| refusal(401, "Requires authentication"))
}

/// The position in a list that an id from 1 names.
fn position(id: &str, length: usize) -> Result<usize, Refusal> {
    id.parse::<usize>().ok().filter(|id| (1..=length).contains(id)).map(|id| id - 1).ok_or_else(not_found)
}

fn read(repository: &Repository, pager: &Pager<'_>, path: &[&str]) -> Result<Response, Refusal> {
    let of_commit = |checks: &BTreeMap<(String, String), Value>, sha: &str| {
        checks.iter().filter(|((commit, _), _)| commit == sha).map(|(_, check)| check.clone()).collect()
    };
    Ok(match path {
        [] => document(pager.call, repository.json()),
        ["pulls"] => pager.page(None, pulls(repository, pager.call)),
        ["pulls", number] => {
            let pull = &repository.pulls[position(number, repository.pulls.len())?];
            document(pager.call, repository.full_pull_json(pull))
        }
        ["pulls", number, "commits"] => {
            pager.page(None, repository.commits_json(position(number, repository.pulls.len())?))
        }
        ["pulls", _, "reviews" | "comments"] | ["issues", _, "comments"] => {
            pager.page(None, repository.posts_at(path))
        }
        ["issues", number] => document(pager.call, repository.issue_json(number).ok_or_else(not_found)?),
        ["commits", sha, "check-runs"] => {
            pager.page(Some("check_runs"), of_commit(&repository.check_runs, sha))
        }
        ["commits", sha, "status"] => pager.page(Some("statuses"), of_commit(&repository.statuses, sha)),
        _ => return Err(not_found()),
    })
}

fn pulls(repository: &Repository, call: &Call) -> Vec<Value> {
    let state = call.parameter("state").unwrap_or("open");
    let mut pulls: Vec<_> =
        repository.pulls.iter().filter(|pull| state == "all" || pull.open == (state == "open")).collect();
    let by_update = call.parameter("sort") == Some("updated");
    pulls.sort_by_key(|pull| if by_update { pull.updated_at } else { pull.created_at });
    if call.parameter("direction").map_or(!by_update, |direction| direction == "desc") {
        pulls.reverse();
    }
    pulls.into_iter().map(|pull| repository.pull_json(pull)).collect()
}

fn hooks(
    repository: &mut Repository,
    pager: &Pager<'_>,
    token: Option<&Token>,
    path: &[&str],
) -> Result<Response, Refusal> {
    let (call, hooks) = (pager.call, &mut repository.hooks);
    if !signed_in(token)?.may_create_hooks {
        let fine_grained = call.token.as_ref().is_some_and(|token| token.starts_with("github_pat_"));
        return Err(if fine_grained {
            refusal(403, "Resource not accessible by personal access token")
        } else {
            not_found()
        });
    }
    let sent = || Hook::parse(&call.body).ok_or_else(|| refusal(422, "Validation Failed"));
    match (call.method.as_str(), path) {
        ("GET", []) => Ok(pager.page(None, hooks.iter().zip(1..).map(|(hook, id)| hook.json(id)).collect())),
        ("POST", []) => {
            let hook = sent()?;
            if hooks.iter().any(|other| other.url == hook.url) {
                return Err(refusal(422, "Hook already exists on this repository"));
            }
            let created = hook.json(hooks.len() + 1);
            hooks.push(hook);
            Ok((StatusCode::CREATED, Json(created)).into_response())
        }
        ("PATCH", [id]) => {
            let index = position(id, hooks.len())?;
            hooks[index] = sent()?;
            Ok(Json(hooks[index].json(index + 1)).into_response())
        }
        _ => Err(not_found()),
    }
}

/// JSON with an ETag, or 304 if the caller has it already.
fn document(call: &Call, body: Value) -> Response {
    let etag = format!("W/\"{}\"", hex::encode(Sha256::digest(body.to_string())));
    if call.header(header::IF_NONE_MATCH) == Some(&etag) {
        return (StatusCode::NOT_MODIFIED, [(header::ETAG, etag)]).into_response();
    }
    ([(header::ETAG, etag)], Json(body)).into_response()
}

struct Pager<'a> {
    call: &'a Call,
    origin: &'a str,
    max_size: usize,
}

impl Pager<'_> {
    /// The page that was asked for: a bare array, or one under the key `wrapper`.
    fn page(&self, wrapper: Option<&str>, items: Vec<Value>) -> Response {
        let number = |name| self.call.parameter(name)?.parse::<usize>().ok().filter(|number| *number > 0);
        let size = number("per_page").unwrap_or(DEFAULT_PAGE_SIZE).min(self.max_size);
        let (page, total) = (number("page").unwrap_or(1), items.len());
        let items: Value = items.into_iter().skip((page - 1) * size).take(size).collect();
        let body = match wrapper {
            Some(key) => json!({"total_count": total, key: items}),
            None => items,
        };
        let mut response = document(self.call, body);

        let last = total.div_ceil(size);
        let before = [("prev", page - 1), ("first", 1)].into_iter().filter(|_| page > 1);
        let after = [("next", page + 1), ("last", last)].into_iter().filter(|_| page < last);
        let links: Vec<_> = before.chain(after).map(|(relation, page)| self.link(relation, page)).collect();
        if !links.is_empty() {
            response.headers_mut().insert(header::LINK, links.join(", ").parse().expect("a header"));
        }
        response
    }

    fn link(&self, relation: &str, page: usize) -> String {
        let pairs = self.call.uri.query().unwrap_or_default().split_terminator('&');
        let kept: String =
            pairs.filter(|pair| !pair.starts_with("page=")).flat_map(|pair| [pair, "&"]).collect();
        format!("<{}{}?{kept}page={page}>; rel=\"{relation}\"", self.origin, self.call.uri.path())
    }
}
