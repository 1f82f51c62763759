//! The REST routes.

use std::time::{Duration, Instant};

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::access::{NOT_FOR_APPS, Token, signed_in, user};
use super::faults::{SECONDARY_LIMIT, WriteFault};
use super::server::{Call, Refusal, created, not_found, refusal};
use super::state::{Repository, World};
use super::{Hook, checks, writing};

const DEFAULT_PAGE_SIZE: usize = 30;
const MAX_PAGE_SIZE: usize = 100;
/// GitHub asks for a second. The rest allows for requests that take unequal times to arrive.
const WRITE_GAP: Duration = Duration::from_millis(900);

pub(super) fn answer(world: &mut World, call: &Call, path: &str) -> Result<Response, Refusal> {
    world.admit(call, true)?;
    if let Some(WriteFault::Refuse(outage)) = world.take_fault(call, false) {
        return Err(Box::new(outage.response()));
    }
    let segments: Vec<_> =
        path.split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
    let segments: Vec<&str> = segments.iter().map(AsRef::as_ref).collect();
    if let ["app", rest @ ..] = segments.as_slice() {
        return world.answer_app(call, rest);
    }
    let token = world.caller(call)?;
    let token = token.as_ref();
    match (call.method.as_str(), segments.as_slice()) {
        ("GET", ["user"]) if signed_in(token)?.grant().is_some() => Err(refusal(403, NOT_FOR_APPS)),
        ("GET", ["user"]) => Ok(document(call, user(&signed_in(token)?.login))),
        ("GET", ["user", "memberships", "orgs"]) => {
            let all = world.organizations_of(&signed_in(token)?.login, call.parameter("state"));
            Ok(Pager::new(world, call).page(None, all))
        }
        ("GET", ["user", "teams"]) => {
            Ok(Pager::new(world, call).page(None, world.teams_of(&signed_in(token)?.login)))
        }
        ("POST", ["app-manifests", code, "conversions"]) => world.convert_manifest(code),
        ("GET", ["installation", "repositories"]) => {
            let not_an_app = || refusal(403, "You must authenticate with an installation access token");
            let grant = signed_in(token)?.grant().ok_or_else(not_an_app)?;
            let reached =
                world.repositories.iter().enumerate().filter(|(index, _)| world.reaches(grant, *index));
            let repositories = reached.map(|(_, repository)| repository.json_for(token)).collect();
            Ok(Pager::new(world, call).page(Some("repositories"), repositories))
        }
        (method, ["repos", owner, name, rest @ ..]) => {
            let index = world.find(call, token, &format!("{owner}/{name}"))?;
            let pager = Pager::new(world, call);
            let repository = &mut world.repositories[index];
            repository.authorize(call, token, rest)?;
            match rest {
                ["hooks", rest @ ..] => hooks(repository, &pager, rest),
                _ if method == "GET" => read(repository, &pager, token, rest),
                ["statuses" | "check-runs", ..] => checks::write(repository, call, signed_in(token)?, rest),
                _ => paced_write(world, index, call, signed_in(token)?, rest),
            }
        }
        _ => Err(not_found()),
    }
}

fn paced_write(
    world: &mut World,
    index: usize,
    call: &Call,
    token: &Token,
    path: &[&str],
) -> Result<Response, Refusal> {
    let writer = call.token.clone().filter(|_| writing::creates_content(call, path));
    let last = writer.as_ref().and_then(|writer| world.last_created.get(writer));
    if last.is_some_and(|last| last.elapsed() < WRITE_GAP) {
        return Err(Box::new(([(header::RETRY_AFTER, "1")], *refusal(403, SECONDARY_LIMIT)).into_response()));
    }
    let arrived = Instant::now();
    let response = writing::write(&mut world.repositories[index], call, token, path)?;
    world.last_created.extend(writer.map(|writer| (writer, arrived)));
    Ok(response)
}

/// The position in a list that an id from 1 names.
pub(super) fn position(id: &str, length: usize) -> Result<usize, Refusal> {
    id.parse::<usize>().ok().filter(|id| (1..=length).contains(id)).map(|id| id - 1).ok_or_else(not_found)
}

fn read(
    repository: &Repository,
    pager: &Pager<'_>,
    token: Option<&Token>,
    path: &[&str],
) -> Result<Response, Refusal> {
    let call = pager.call;
    Ok(match path {
        [] => document(call, repository.json_for(token)),
        ["collaborators"] => pager
            .page(None, repository.roles.keys().map(|login| repository.collaborator_json(login)).collect()),
        ["collaborators", login, "permission"] => document(call, repository.permission_json(login)?),
        ["git", "matching-refs", prefix @ ..] => document(call, repository.matching_refs(&prefix.join("/"))),
        ["pulls"] => pager.page(None, pulls(repository, call)),
        ["pulls", number] => {
            document(call, repository.full_pull_json(&repository.pulls[repository.pull_index(number)?]))
        }
        ["pulls", number, "commits"] => {
            pager.page(None, repository.commits_json(repository.pull_index(number)?))
        }
        ["pulls", _, "reviews"] => {
            let is_own = |review: &Value| token.is_some_and(|token| review["user"]["login"] == token.login);
            let mut reviews = repository.posts_at(path);
            reviews.retain(|review| review["state"] != "PENDING" || is_own(review));
            pager.page(None, reviews)
        }
        ["pulls" | "issues", _, "comments"] => pager.page(None, since(repository.posts_at(path), call)?),
        ["issues", number] => document(call, repository.issue_json(number).ok_or_else(not_found)?),
        ["commits", sha, "check-runs"] => {
            let mut runs = repository.check_runs_of(sha);
            runs.retain(|run| call.parameter("check_name").is_none_or(|name| run["name"] == name));
            pager.page(Some("check_runs"), runs)
        }
        ["commits", sha, "status"] => pager.page(Some("statuses"), repository.statuses_of(sha)),
        _ => return Err(not_found()),
    })
}

fn since(mut comments: Vec<Value>, call: &Call) -> Result<Vec<Value>, Refusal> {
    if let Some(since) = call.parameter("since") {
        let since: jiff::Timestamp = since.parse().map_err(|_| refusal(422, "Validation Failed"))?;
        let since = format!("{since:.0}");
        comments.retain(|comment| comment["updated_at"].as_str() >= Some(&since));
    }
    Ok(comments)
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

fn hooks(repository: &mut Repository, pager: &Pager<'_>, path: &[&str]) -> Result<Response, Refusal> {
    let (call, hooks) = (pager.call, &mut repository.hooks);
    let sent = || Hook::parse(&call.body).ok_or_else(|| refusal(422, "Validation Failed"));
    match (call.method.as_str(), path) {
        ("GET", []) => Ok(pager.page(None, hooks.iter().zip(1..).map(|(hook, id)| hook.json(id)).collect())),
        ("POST", []) => {
            let hook = sent()?;
            if hooks.iter().any(|other| other.url == hook.url) {
                return Err(refusal(422, "Hook already exists on this repository"));
            }
            let json = hook.json(hooks.len() + 1);
            hooks.push(hook);
            Ok(created(json))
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
pub(super) fn document(call: &Call, body: Value) -> Response {
    let etag = format!("W/\"{}\"", hex::encode(Sha256::digest(body.to_string())));
    if call.header(header::IF_NONE_MATCH) == Some(&etag) {
        return (StatusCode::NOT_MODIFIED, [(header::ETAG, etag)]).into_response();
    }
    ([(header::ETAG, etag)], Json(body)).into_response()
}

pub(super) struct Pager<'a> {
    call: &'a Call,
    origin: String,
    max_size: usize,
}

impl<'a> Pager<'a> {
    pub fn new(world: &World, call: &'a Call) -> Self {
        Self { call, origin: world.origin.clone(), max_size: world.max_page_size.unwrap_or(MAX_PAGE_SIZE) }
    }

    /// The page that was asked for: a bare array, or one under the key `wrapper`.
    pub fn page(&self, wrapper: Option<&str>, items: Vec<Value>) -> Response {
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
