use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use serde::Deserialize;
use tracegate_domain::{RepoId, Role};
use tracegate_store::Team;

use super::Page;
use super::chrome::Chrome;
use super::forms::{lines, list};
use crate::App;
use crate::actions::teams::{self, TeamGrant, TeamRecord, TeamSettings};
use crate::auth::{Access, Admin, Maintainer};
use crate::routes::Routes;

const HERE: &str = "/admin/teams";

pub fn routes(routes: Routes) -> Routes {
    routes
        .get(HERE, show_all)
        .post(HERE, create)
        .get("/admin/teams/{id}", show)
        .post("/admin/teams/{id}", save)
        .post("/admin/teams/{id}/remove", remove)
        .post("/repos/{repo}/settings/teams", grant)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TeamForm {
    name: String,
    groups: String,
    members: String,
    role_everywhere: String,
}

impl TeamForm {
    fn of(TeamRecord { team, members, .. }: &TeamRecord) -> Self {
        Self {
            name: team.name.clone(),
            groups: team.group_names.join("\n"),
            members: members.join("\n"),
            role_everywhere: team.role_everywhere.map(|role| role.to_string()).unwrap_or_default(),
        }
    }

    fn settings(&self) -> TeamSettings {
        TeamSettings {
            name: self.name.clone(),
            // A directory's name for a group has commas of its own.
            groups: lines(&self.groups),
            members: list(&self.members),
            role_everywhere: self.role_everywhere.parse().ok(),
        }
    }
}

#[derive(Template)]
#[template(path = "people/teams.html")]
struct Teams {
    chrome: Chrome,
    teams: Vec<Team>,
    form: TeamForm,
}

#[derive(Template)]
#[template(path = "people/team.html")]
struct OneTeam {
    chrome: Chrome,
    record: TeamRecord,
    roles: Vec<(String, RepoId, Role)>,
    form: TeamForm,
}

async fn all(app: &App, chrome: Chrome, form: TeamForm) -> Page {
    respond!(Teams { teams: app.store.db().teams().await?, form, chrome })
}

async fn one(app: &App, chrome: Chrome, id: i64, typed: Option<TeamForm>) -> Page {
    let mut db = app.store.db();
    let record = TeamRecord::load(&mut db, id).await?;
    let ids: Vec<_> = record.roles.iter().map(|it| it.repo_id).collect();
    let mut names = db.names_of(&chrome.user, &ids).await?;
    let mut roles: Vec<_> = record
        .roles
        .iter()
        .filter_map(|it| Some((names.remove(&it.repo_id)?, it.repo_id, it.role)))
        .collect();
    roles.sort_by_cached_key(|(name, ..)| name.to_lowercase());
    respond!(OneTeam { form: typed.unwrap_or_else(|| TeamForm::of(&record)), roles, record, chrome })
}

async fn show_all(State(app): State<App>, _: Admin, chrome: Chrome) -> Page {
    all(&app, chrome, TeamForm::default()).await
}

async fn create(State(app): State<App>, admin: Admin, chrome: Chrome, Form(form): Form<TeamForm>) -> Page {
    match teams::save(&app, &admin, None, &form.settings()).await {
        Ok(id) => chrome.report(&format!("{HERE}/{id}"), Ok("The team is made.")).await,
        Err(error) => all(&app, chrome.failing(error), form).await,
    }
}

async fn show(State(app): State<App>, _: Admin, chrome: Chrome, Path(id): Path<i64>) -> Page {
    one(&app, chrome, id, None).await
}

async fn save(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Path(id): Path<i64>,
    Form(form): Form<TeamForm>,
) -> Page {
    match teams::save(&app, &admin, Some(id), &form.settings()).await {
        Ok(id) => chrome.report(&format!("{HERE}/{id}"), Ok("Saved.")).await,
        Err(error) => one(&app, chrome.failing(error), id, Some(form)).await,
    }
}

async fn remove(State(app): State<App>, admin: Admin, chrome: Chrome, Path(id): Path<i64>) -> Page {
    chrome.report(HERE, teams::remove(&app, &admin, id).await.map(|()| "The team is removed.")).await
}

async fn grant(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    Form(grant): Form<TeamGrant>,
) -> Page {
    let (saved, repo) = (teams::grant(&app, &access, grant).await, access.repository.id);
    let still_maintains = app.store.db().role(repo, access.user()).await? == Some(Role::Maintainer);
    let next = if still_maintains { format!("/repos/{repo}/settings#teams") } else { "/repos".to_owned() };
    chrome.report(&next, saved.map(|()| "Saved.")).await
}
