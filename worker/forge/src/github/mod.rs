//! GitHub, on github.com and on GitHub Enterprise.

mod app;
mod device;
mod queue;
mod sign_in;

use async_trait::async_trait;
use http::Method;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use tracegate_domain::{CheckResult, CommitSha, ForgeKind, ForgeUser, GateCheck, Role};
use tracegate_net::Client;
use url::Url;

pub use self::app::{AppClient, Installation, InstallationToken, convert_manifest};
pub use self::device::DeviceClient;
pub use self::queue::QueuedCommit;
pub use self::sign_in::{sign_in, sign_in_url};
use crate::api::{Api, Resource};
use crate::comments::{self, Created, OnLine, writable};
use crate::forge::{Permissions, Result};
use crate::{Forge, ForgeError, NewComment, RolePage, Tagged, checks, hooks, host, people, pulls};

const EVENTS: &[&str] = &[
    "pull_request",
    "push",
    "check_run",
    "check_suite",
    "status",
    "issue_comment",
    "pull_request_review_comment",
    "member",
    "team_add",
    "repository",
];
const INSTALLATION_TOKEN: &str = "ghs_";
const PAGE_SIZE: usize = 100;
const MAX_ROLE_PAGES: usize = 200;

pub struct GitHub {
    api: Api,
    /// Only an App may write check runs.
    is_app: bool,
}

#[derive(Deserialize)]
struct Collaborator {
    id: i64,
    permissions: Permissions,
}

fn api(client: Client, host: &Url, token: Option<SecretString>) -> Result<Api> {
    Api::new(client, ForgeKind::Github, host::api_url(ForgeKind::Github, host), token)
}

impl GitHub {
    pub fn new(client: Client, host: &Url, token: Option<SecretString>) -> Result<Self> {
        let is_app =
            token.as_ref().is_some_and(|token| token.expose_secret().starts_with(INSTALLATION_TOKEN));
        Ok(Self { api: api(client, host, token)?, is_app })
    }

    async fn save_webhook(&self, full_name: &str, url: &str, secret: &SecretString) -> Result<()> {
        let id = hooks::existing(&self.api, full_name, url).await?;
        let method = if id.is_some() { Method::PATCH } else { Method::POST };
        self.api
            .write(method, &hooks::resource(full_name, id)?, &hooks::settings(url, secret, EVENTS))
            .await
            .map(drop)
    }
}

#[async_trait]
impl Forge for GitHub {
    fn api(&self) -> &Api {
        &self.api
    }

    async fn team(&self, _: &str) -> Result<Vec<ForgeUser>> {
        Ok(Vec::new())
    }

    /// Each page is asked for by its own ETag: a removal far down changes no earlier one.
    async fn roles(&self, full_name: &str, _: &[ForgeUser], known: &[RolePage]) -> Result<Vec<RolePage>> {
        let role = |it: Collaborator| match it.permissions {
            Permissions { admin: true, .. } | Permissions { maintain: true, .. } => (it.id, Role::Maintainer),
            Permissions { push: true, .. } => (it.id, Role::Member),
            _ => (it.id, Role::Viewer),
        };
        let mut pages = Vec::new();
        for number in 0..MAX_ROLE_PAGES {
            let path = format!("/collaborators?per_page={PAGE_SIZE}&page={}", number + 1);
            let resource =
                Resource::in_repository(full_name, &path, "the collaborators of", people::PERMISSION)?;
            let before = known.get(number);
            let fresh = self
                .api
                .get_if_changed::<Vec<_>>(&resource, before.and_then(|it| it.etag.as_deref()))
                .await?;
            let fresh = fresh.map(|Tagged { value, etag }| RolePage {
                etag,
                roles: value.into_iter().map(role).collect(),
            });
            pages.extend(fresh.or(before.cloned()));
            if pages.last().is_none_or(|page| page.roles.len() < PAGE_SIZE) {
                return Ok(pages);
            }
        }
        Err(ForgeError::TooManyPages {
            what: format!("the collaborators of {full_name}"),
            limit: MAX_ROLE_PAGES,
        })
    }

    async fn ensure_webhook(&self, full_name: &str, url: &str, secret: &SecretString) -> Result<()> {
        match self.save_webhook(full_name, url, secret).await {
            // GitHub hides the hooks of a repository from those who may only see it.
            Err(ForgeError::NotFound { forge, what }) => {
                (self as &dyn Forge).repository(full_name).await?;
                Err(ForgeError::MissingPermission { forge, what, permission: hooks::PERMISSION.to_owned() })
            }
            outcome => outcome,
        }
    }

    async fn line_comments(&self, full_name: &str, number: i64, limit: usize) -> Result<Vec<OnLine>> {
        let (path, what) =
            (format!("/pulls/{number}/comments"), format!("the line comments of #{number} in"));
        let (resource, mut all) =
            (Resource::in_repository(full_name, &path, &what, pulls::PERMISSION)?, Vec::new());
        self.api.gather(&resource, limit, &mut all, |page: Vec<OnLine>| page).await.map(|()| all)
    }

    async fn review(
        &self,
        full_name: &str,
        (number, commit): (i64, CommitSha),
        body: &str,
        comments: &[NewComment<'_>],
    ) -> Result<()> {
        let comment = |NewComment { anchor, body }: &NewComment| {
            let side = if anchor.on_removed { "LEFT" } else { "RIGHT" };
            let mut comment =
                json!({"path": anchor.path, "body": body, "line": anchor.end_line, "side": side});
            if anchor.start_line < anchor.end_line {
                (comment["start_line"], comment["start_side"]) = (anchor.start_line.into(), side.into());
            }
            comment
        };
        let comments: Vec<_> = comments.iter().map(comment).collect();
        let review = json!({"event": "COMMENT", "commit_id": commit, "body": body, "comments": comments});
        self.api
            .write(Method::POST, &writable(full_name, &format!("/pulls/{number}/reviews"))?, &review)
            .await
            .map(drop)
    }

    async fn edit_line_comment(&self, full_name: &str, id: i64, body: &str) -> Result<()> {
        comments::write(&self.api, Method::PATCH, full_name, &format!("/pulls/comments/{id}"), body)
            .await
            .map(drop)
    }

    async fn reply(&self, full_name: &str, number: i64, thread: i64, body: &str) -> Result<i64> {
        let path = format!("/pulls/{number}/comments/{thread}/replies");
        comments::write(&self.api, Method::POST, full_name, &path, body).await
    }

    async fn report(&self, full_name: &str, check: &GateCheck, running: Option<i64>) -> Result<Option<i64>> {
        if !self.is_app {
            return checks::set_status(&self.api, full_name, check).await.map(|()| None);
        }
        let output = json!({"title": check.title, "summary": check.summary});
        let mut run =
            json!({"name": check.name, "details_url": check.url, "output": output, "status": "in_progress"});
        // Branch protection takes `neutral` for a pass, so only a gate that merely reports may say it.
        let conclusion = match check.result {
            CheckResult::Pending => None,
            CheckResult::Passed => Some("success"),
            _ if check.report_only => Some("neutral"),
            CheckResult::Incomplete => Some("action_required"),
            CheckResult::Failed => Some("failure"),
        };
        if let Some(conclusion) = conclusion {
            (run["status"], run["conclusion"]) = ("completed".into(), conclusion.into());
        }
        let (method, path) = match running {
            Some(id) => (Method::PATCH, format!("/check-runs/{id}")),
            None => {
                run["head_sha"] = json!(check.commit);
                (Method::POST, "/check-runs".to_owned())
            }
        };
        let resource = Resource::in_repository(
            full_name,
            &path,
            "writing a check run in",
            "\"Checks: read and write\"",
        )?;
        let Created { id } = resource.parse(&self.api.write(method, &resource, &run).await?)?;
        Ok(conclusion.is_none().then_some(id))
    }

    async fn merge_queue(
        &self,
        full_name: &str,
        etag: Option<&str>,
    ) -> Result<Option<Tagged<Vec<QueuedCommit>>>> {
        queue::read(&self.api, full_name, etag).await
    }
}
