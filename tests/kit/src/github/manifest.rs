//! Registering an App from a manifest.

use std::sync::Arc;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use url::Url;

use super::access::{Permissions, organization};
use super::delivery::client;
use super::keys::{Key, random};
use super::server::{Call, Refusal, created, not_found, refusal};
use super::state::World;
use super::{FakeGitHub, Hook};

const FIRST_ID: usize = 4001;
const MAX_NAME: usize = 34;

/// Some of GitHub's permissions, each with the events that it lets an App subscribe to.
const PERMISSIONS: [(&str, &[&str]); 16] = [
    ("actions", &["workflow_job", "workflow_run"]),
    ("administration", &["branch_protection_rule", "repository_ruleset"]),
    ("checks", &["check_run", "check_suite"]),
    ("contents", &["commit_comment", "create", "delete", "fork", "push", "release"]),
    ("deployments", &["deployment", "deployment_status"]),
    ("discussions", &["discussion", "discussion_comment"]),
    ("emails", &[]),
    ("issues", &["issue_comment", "issues", "milestone"]),
    ("members", &["member", "membership", "organization", "team", "team_add"]),
    ("merge_queues", &["merge_group"]),
    ("metadata", &["label", "meta", "public", "repository", "star", "watch"]),
    (
        "pull_requests",
        &["pull_request", "pull_request_review", "pull_request_review_comment", "pull_request_review_thread"],
    ),
    ("repository_hooks", &[]),
    ("security_events", &["code_scanning_alert"]),
    ("statuses", &["status"]),
    ("workflows", &[]),
];

pub(super) struct App {
    pub id: usize,
    pub slug: String,
    name: String,
    owner: String,
    pub client_id: String,
    pub client_secret: String,
    pub callback_urls: Vec<String>,
    pub key: Arc<Key>,
    pub permissions: Permissions,
    pub hook: Option<Hook>,
    /// Until it is traded for the credentials.
    code: Option<String>,
}

impl App {
    pub fn json(&self, origin: &str) -> Value {
        json!({
            "id": self.id,
            "slug": self.slug,
            "name": self.name,
            "owner": organization(&self.owner),
            "client_id": self.client_id,
            "html_url": format!("{origin}/github-apps/{}", self.slug),
            "permissions": self.permissions,
            "events": self.hook.as_ref().map_or(&[][..], |hook| &hook.events),
        })
    }
}

fn rejected(problem: &str) -> Refusal {
    refusal(422, &format!("Invalid GitHub App configuration: {problem}"))
}

fn link(value: &Value, name: &str) -> Result<Url, Refusal> {
    let url = value.as_str().and_then(|url| Url::parse(url).ok());
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| rejected(&format!("{name} must be a URL")))
}

fn permissions(manifest: &Value) -> Result<Permissions, Refusal> {
    let listed = serde_json::from_value::<Option<Permissions>>(manifest["default_permissions"].clone());
    let mut permissions =
        listed.map_err(|_| rejected("default_permissions is malformed"))?.unwrap_or_default();
    for (name, level) in &permissions {
        let is_level = match name.as_str() {
            "metadata" => level == "read",
            "workflows" => level == "write",
            _ => level == "read" || level == "write",
        };
        if !is_level || !PERMISSIONS.iter().any(|(known, _)| known == name) {
            return Err(rejected(&format!("there is no permission {name}: {level}")));
        }
    }
    permissions.insert("metadata".into(), "read".into());
    Ok(permissions)
}

fn hook(manifest: &Value, permissions: &Permissions) -> Result<Option<Hook>, Refusal> {
    let listed = serde_json::from_value::<Option<Vec<String>>>(manifest["default_events"].clone());
    let events = listed.map_err(|_| rejected("default_events is malformed"))?.unwrap_or_default();
    for event in &events {
        // Every App gets the `installation` events, and none may ask for them.
        let needed = PERMISSIONS.iter().find(|(_, events)| events.contains(&event.as_str()));
        let (needed, _) = needed.ok_or_else(|| rejected(&format!("Default events unsupported: {event}")))?;
        if !permissions.contains_key(*needed) {
            return Err(rejected(&format!("Default events are not supported by permissions: {event}")));
        }
    }
    let attributes = &manifest["hook_attributes"];
    if attributes.is_null() && events.is_empty() {
        return Ok(None);
    }
    let url = link(&attributes["url"], "hook_attributes.url")?;
    Ok(Some(Hook { events, active: attributes["active"] != false, ..Hook::new(url.as_str(), &random(40)) }))
}

impl World {
    /// As if the owner had pressed the button on the page that GitHub shows first.
    pub(super) fn register_app(&mut self, call: &Call, owner: &str) -> Result<Response, Refusal> {
        let manifest = call.form().get("manifest").and_then(|json| serde_json::from_str::<Value>(json).ok());
        let manifest = manifest.ok_or_else(|| rejected("the field manifest must hold JSON"))?;
        link(&manifest["url"], "url")?;
        let mut back = link(&manifest["redirect_url"], "redirect_url")?;
        let permissions = permissions(&manifest)?;
        let hook = hook(&manifest, &permissions)?;
        let name = manifest["name"].as_str().unwrap_or("App").to_owned();
        if name.chars().count() > MAX_NAME {
            return Err(rejected("Name cannot be longer than 34 characters"));
        }

        let (index, code) = (self.apps.len(), random(40));
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut slug = words.collect::<Vec<_>>().join("-").to_lowercase();
        // GitHub has the person choose another name.
        if self.apps.iter().any(|app| app.slug == slug) {
            slug = format!("{slug}-{}", index + 1);
        }
        back.query_pairs_mut()
            .append_pair("code", &code)
            .extend_pairs(call.parameter("state").map(|state| ("state", state)));
        self.apps.push(App {
            id: FIRST_ID + index,
            slug,
            name,
            owner: owner.into(),
            client_id: format!("Iv23{}", random(16)),
            client_secret: random(40),
            callback_urls: serde_json::from_value(manifest["callback_urls"].clone()).unwrap_or_default(),
            key: Key::nth(index),
            permissions,
            hook,
            code: Some(code),
        });
        Ok((StatusCode::FOUND, [(header::LOCATION, back.as_str())]).into_response())
    }

    pub(super) fn convert_manifest(&mut self, code: &str) -> Result<Response, Refusal> {
        let app = self.apps.iter_mut().find(|app| app.code.as_deref() == Some(code)).ok_or_else(not_found)?;
        app.code = None;
        let mut json = app.json(&self.origin);
        (json["pem"], json["client_secret"]) =
            (app.key.pem.as_str().into(), app.client_secret.as_str().into());
        json["webhook_secret"] = app.hook.as_ref().and_then(|hook| hook.secret.clone()).into();
        Ok(created(json))
    }
}

impl FakeGitHub {
    /// An App that `acme` made by hand, with its `id`, `pem`, `client_secret` and `webhook_secret`.
    pub async fn register_app(&self, manifest: impl ToString) -> Value {
        self.submit_manifest(format!("{}settings/apps/new", self.url()), manifest).await;
        let answer = {
            let mut world = self.shared.lock();
            let code = world.apps.last().and_then(|app| app.code.clone()).expect("a new App");
            world.convert_manifest(&code).unwrap_or_else(|_| panic!("its credentials"))
        };
        let body = axum::body::to_bytes(answer.into_body(), usize::MAX).await.expect("a body");
        serde_json::from_slice(&body).expect("JSON")
    }

    /// Posts the form as a browser does, and returns where GitHub sends the browser next. The App belongs
    /// to the organisation in `action_url`, or else to `acme`.
    pub async fn submit_manifest(&self, action_url: impl AsRef<str>, manifest: impl ToString) -> String {
        let url = Url::parse(action_url.as_ref()).expect("a URL");
        assert_eq!(url.origin(), self.url().origin(), "the form is for another host");
        let request = client().post(url).form(&[("manifest", manifest.to_string())]);
        let answer = request.send().await.expect("the fake answers");
        match answer.headers().get(header::LOCATION) {
            Some(location) => location.to_str().expect("a URL").into(),
            None => panic!("the manifest was refused: {}", answer.text().await.expect("a body")),
        }
    }
}
