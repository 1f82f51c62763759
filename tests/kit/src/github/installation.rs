//! Where an App is installed, and the tokens that it gets there.

use axum::response::Response;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::access::{Grant, Kind, Permissions, Token, allows, organization};
use super::api::{Pager, document};
use super::keys::random;
use super::manifest::App;
use super::server::{Call, Refusal, created, not_found, refusal};
use super::state::{Shared, World, now};
use super::{Delivery, FakeGitHub, Hook, HostedRepo};

const FIRST_ID: usize = 7001;
pub(super) const SUSPENDED: &str = "This installation has been suspended";

pub(super) struct Installed {
    id: usize,
    /// A position, as the repositories are.
    app: usize,
    account: String,
    repositories: Vec<usize>,
    pub suspended_at: Option<String>,
    pub removed: bool,
    refuses_tokens: bool,
}

impl World {
    /// The routes under `/app`, which take a JWT.
    pub(super) fn answer_app(&mut self, call: &Call, path: &[&str]) -> Result<Response, Refusal> {
        let app = self.signer(call)?;
        let own = self.installations.iter().enumerate().filter(|(_, it)| it.app == app && !it.removed);
        let own: Vec<_> = own.map(|(index, _)| index).collect();
        let find = |id: &str| {
            own.iter()
                .copied()
                .find(|&index| self.installations[index].id.to_string() == id)
                .ok_or_else(not_found)
        };
        match (call.method.as_str(), path) {
            ("GET", []) => Ok(document(call, self.apps[app].json(&self.origin))),
            ("GET", ["installations"]) => Ok(Pager::new(self, call)
                .page(None, own.iter().map(|&index| self.installation_json(index)).collect())),
            ("GET", ["installations", id]) => Ok(document(call, self.installation_json(find(id)?))),
            ("POST", ["installations", id, "access_tokens"]) => {
                let index = find(id)?;
                self.issue_token(index, &if call.body.is_empty() { json!({}) } else { call.json()? })
            }
            _ => Err(not_found()),
        }
    }

    /// Whether the token reaches the repository at this position.
    pub(super) fn reaches(&self, grant: &Grant, index: usize) -> bool {
        self.installations[grant.installation].repositories.contains(&index)
            && grant.repositories.as_ref().is_none_or(|chosen| chosen.contains(&index))
            && !self.repositories[index].deleted
    }

    /// What Apps get of an event, about the repository at a position or else about an installation.
    pub(super) fn app_deliveries(
        &self,
        delivery: &Delivery,
        subject: Option<usize>,
    ) -> Vec<(Hook, Delivery)> {
        let payload = &delivery.payload;
        let copy_for = |installed: &Installed| {
            let app = &self.apps[installed.app];
            let (hook, mut copy) = (app.hook.clone().filter(|hook| hook.active)?, delivery.clone());
            let Some(subject) = subject else {
                return (payload["installation"]["id"] == installed.id).then_some((hook, copy));
            };
            let is_live = !installed.removed && installed.suspended_at.is_none();
            let owner = &payload["check_run"]["app"]["id"];
            let is_for_another = payload["action"] == "rerequested" && !owner.is_null() && *owner != app.id;
            let is_wanted = hook.events.contains(&delivery.event) && !is_for_another;
            copy.payload["installation"] = json!({"id": installed.id});
            (is_live && is_wanted && installed.repositories.contains(&subject)).then_some((hook, copy))
        };
        self.installations.iter().filter_map(copy_for).collect()
    }

    fn signer(&self, call: &Call) -> Result<usize, Refusal> {
        let undecodable = || refusal(401, "A JSON web token could not be decoded");
        let jwt =
            call.header(axum::http::header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
        let jwt = jwt.ok_or_else(undecodable)?;
        let signed = |(index, app): (usize, &App)| Some((index, app.key.issuer_of(jwt)?));
        let (index, issuer) = self.apps.iter().enumerate().find_map(signed).ok_or_else(undecodable)?;
        let (app, issuer) = (&self.apps[index], issuer.map_err(|problem| refusal(401, problem))?);
        if issuer == app.id.to_string() || issuer == app.client_id { Ok(index) } else { Err(undecodable()) }
    }

    fn installation_json(&self, index: usize) -> Value {
        let installed = &self.installations[index];
        let app = &self.apps[installed.app];
        json!({
            "id": installed.id,
            "app_id": app.id,
            "app_slug": app.slug,
            "account": organization(&installed.account),
            "repository_selection": "selected",
            "permissions": app.permissions,
            "suspended_at": installed.suspended_at,
        })
    }

    fn issue_token(&mut self, installation: usize, sent: &Value) -> Result<Response, Refusal> {
        let installed = &self.installations[installation];
        let app = &self.apps[installed.app];
        if installed.suspended_at.is_some() {
            return Err(refusal(403, SUSPENDED));
        }
        if installed.refuses_tokens {
            return Err(refusal(403, "Your IP address is not permitted to access this resource."));
        }
        let excessive = || refusal(422, "The permissions requested are not granted to this installation.");
        let asked = serde_json::from_value::<Option<Permissions>>(sent["permissions"].clone());
        let mut permissions = asked.map_err(|_| excessive())?.unwrap_or_else(|| app.permissions.clone());
        if !permissions.iter().all(|(name, level)| allows(&app.permissions, name, level != "read")) {
            return Err(excessive());
        }
        permissions.insert("metadata".into(), "read".into());

        let mut repositories: Option<Vec<usize>> = None;
        for (list, key) in [("repository_ids", "id"), ("repositories", "name")] {
            for wanted in sent[list].as_array().into_iter().flatten() {
                let found = installed
                    .repositories
                    .iter()
                    .find(|&&index| self.repositories[index].json()[key] == *wanted);
                let missing = || {
                    refusal(422, "There is at least one repository that does not exist or is not accessible")
                };
                repositories.get_or_insert_default().push(*found.ok_or_else(missing)?);
            }
        }

        let token = format!("ghs_{}_eyJ{}.eyJ{}.{}-_", app.id, random(32), random(240), random(84));
        let expires_at = Timestamp::now() + SignedDuration::from_hours(1);
        let answer =
            json!({"token": token, "expires_at": format!("{expires_at:.0}"), "permissions": permissions});
        let kind = Kind::Installation(Grant { app: app.id, installation, permissions, repositories });
        self.tokens
            .insert(token, Token { login: format!("{}[bot]", app.slug), kind, expires_at: Some(expires_at) });
        Ok(created(answer))
    }

    /// These events say less about a repository than others do.
    fn briefly(&self, repositories: &[usize]) -> Value {
        let brief = |&index: &usize| {
            let json = self.repositories[index].json();
            Value::from_iter(["id", "name", "full_name", "private"].map(|key| (key, json[key].clone())))
        };
        repositories.iter().map(brief).collect()
    }
}

impl FakeGitHub {
    /// Installs the newest App.
    pub async fn install(&self, account: &str, repositories: &[&HostedRepo]) -> Installation {
        let index = {
            let mut world = self.shared.lock();
            let (index, app) = (world.installations.len(), world.apps.len().checked_sub(1).expect("an App"));
            world.installations.push(Installed {
                id: FIRST_ID + index,
                app,
                account: account.into(),
                repositories: repositories.iter().map(|hosted| hosted.index).collect(),
                suspended_at: None,
                removed: false,
                refuses_tokens: false,
            });
            index
        };
        let installation = Installation { shared: self.shared.clone(), index };
        installation.change("created", |_| ()).await;
        installation
    }

    /// As if their hour had passed.
    pub fn expire_installation_tokens(&self) {
        self.shared.lock().tokens.retain(|_, token| token.grant().is_none());
    }
}

/// An App on one account. Each change returns the delivery that announced it.
#[derive(Clone)]
pub struct Installation {
    shared: Shared,
    index: usize,
}

impl Installation {
    pub fn id(&self) -> i64 {
        (FIRST_ID + self.index) as i64
    }

    pub async fn add(&self, repository: &HostedRepo) -> Delivery {
        self.select("added", &[repository.index], &[]).await
    }

    pub async fn remove(&self, repository: &HostedRepo) -> Delivery {
        self.select("removed", &[], &[repository.index]).await
    }

    pub async fn suspend(&self) -> Delivery {
        self.change("suspend", |installed| installed.suspended_at = Some(now())).await
    }

    pub async fn unsuspend(&self) -> Delivery {
        self.change("unsuspend", |installed| installed.suspended_at = None).await
    }

    /// As when its organisation allows only other addresses. No event tells of it.
    pub fn refuse_tokens(&self) {
        let mut world = self.shared.lock();
        world.installations[self.index].refuses_tokens = true;
        world.tokens.retain(|_, token| token.grant().is_none_or(|grant| grant.installation != self.index));
    }

    pub async fn uninstall(&self) -> Delivery {
        self.change("deleted", |installed| installed.removed = true).await
    }

    async fn select(&self, action: &str, added: &[usize], removed: &[usize]) -> Delivery {
        let payload = {
            let mut world = self.shared.lock();
            let selected = &mut world.installations[self.index].repositories;
            selected.retain(|index| !added.contains(index) && !removed.contains(index));
            selected.extend(added);
            json!({
                "action": action,
                "installation": world.installation_json(self.index),
                "repository_selection": "selected",
                "repositories_added": world.briefly(added),
                "repositories_removed": world.briefly(removed),
            })
        };
        self.shared.announce(Delivery::bare("installation_repositories", payload)).await
    }

    async fn change(&self, action: &str, edit: impl FnOnce(&mut Installed)) -> Delivery {
        let payload = {
            let mut world = self.shared.lock();
            edit(&mut world.installations[self.index]);
            let mut payload = json!({"action": action, "installation": world.installation_json(self.index)});
            if matches!(action, "created" | "deleted") {
                payload["repositories"] = world.briefly(&world.installations[self.index].repositories);
            }
            payload
        };
        self.shared.announce(Delivery::bare("installation", payload)).await
    }
}
