use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use serde::Deserialize;
use tracegate_domain::{Budget, RepoId, ReviewPolicy, Role, UserId};
use tracegate_store::{Funding, Origin, Payer, Repository, RunRequest};

use super::Page;
use super::chrome::Chrome;
use super::enrol::Payers;
use super::forms::{list, whole_number};
use crate::App;
use crate::actions::repositories::{self, Membership, PayerChange, PayerChoice, Rules};
use crate::actions::teams::{self, TeamStanding};
use crate::auth::{Access, Maintainer};
use crate::error::Result;
use crate::routes::Routes;
use crate::view::grouped;

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/repos/{repo}/settings", show)
        .post("/repos/{repo}/settings/rules", save_rules)
        .post("/repos/{repo}/settings/payer", choose_payer)
        .post("/repos/{repo}/settings/members", set_member)
        .post("/repos/{repo}/settings/members/{id}/remove", remove_member)
        .post("/repos/{repo}/settings/remove", remove)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RulesForm {
    automatic: bool,
    drafts: bool,
    bots: bool,
    outsiders: bool,
    only_labels: String,
    skip_labels: String,
    only_authors: String,
    skip_authors: String,
    only_branches: String,
    only_paths: String,
    skip_paths: String,
    run_tokens: String,
    daily_tokens: String,
}

impl RulesForm {
    fn of(Repository { policy, budget, .. }: &Repository) -> Self {
        Self {
            automatic: policy.automatic,
            drafts: policy.drafts,
            bots: policy.bots,
            outsiders: policy.outsiders,
            only_labels: policy.only_labels.join(", "),
            skip_labels: policy.skip_labels.join(", "),
            only_authors: policy.only_authors.join(", "),
            skip_authors: policy.skip_authors.join(", "),
            only_branches: policy.only_branches.join(", "),
            only_paths: policy.only_paths.join(", "),
            skip_paths: policy.skip_paths.join(", "),
            run_tokens: grouped(budget.run_tokens),
            daily_tokens: grouped(budget.daily_tokens),
        }
    }

    fn rules(&self) -> Result<Rules> {
        let policy = ReviewPolicy {
            automatic: self.automatic,
            drafts: self.drafts,
            bots: self.bots,
            outsiders: self.outsiders,
            only_labels: list(&self.only_labels),
            skip_labels: list(&self.skip_labels),
            only_authors: list(&self.only_authors),
            skip_authors: list(&self.skip_authors),
            only_branches: list(&self.only_branches),
            only_paths: list(&self.only_paths),
            skip_paths: list(&self.skip_paths),
        };
        let budget = Budget {
            run_tokens: whole_number("The budget of a review", &self.run_tokens)?,
            daily_tokens: whole_number("The daily budget", &self.daily_tokens)?,
        };
        Ok(Rules { policy, budget })
    }
}

#[derive(Template)]
#[template(path = "repository_settings.html")]
struct Settings {
    chrome: Chrome,
    repository: Repository,
    rules: RulesForm,
    payers: Payers,
    /// `None` while someone else sponsors the repository.
    chosen: Option<PayerChoice>,
    sponsor: Option<String>,
    /// Why automatic reviews cannot run now.
    blocked: Option<String>,
    spent_today: u64,
    members: Vec<tracegate_store::Member>,
    teams: Vec<TeamStanding>,
}

async fn settings(app: &App, chrome: Chrome, access: Access<Maintainer>, rules: RulesForm) -> Page {
    let (mut db, teams) = (app.store.db(), teams::standings(app, &access).await?);
    let repository = access.repository;
    let (chosen, sponsor) = match repository.payer {
        Payer::Nobody => (Some(PayerChoice::Nobody), None),
        Payer::Shared => (Some(PayerChoice::Shared), None),
        Payer::Sponsor { user } if user == chrome.user.id => (Some(PayerChoice::Mine), None),
        Payer::Sponsor { user } => (None, db.user(user).await?.map(|user| user.login)),
    };
    let blocked = match db.funding(&app.vault, &repository, RunRequest::Automatic).await? {
        Funding::Blocked(cause) => Some(cause.message),
        Funding::Ready { .. } | Funding::NoModel => None,
    };
    respond!(Settings {
        payers: Payers::load(app, &chrome).await?,
        spent_today: db.spent_today(repository.id).await?,
        members: db.members(repository.id).await?,
        teams,
        chosen,
        sponsor,
        blocked,
        rules,
        repository,
        chrome,
    })
}

async fn back(chrome: &Chrome, repo: RepoId, outcome: Result<()>, notice: &str) -> Page {
    chrome.report(&format!("/repos/{repo}/settings"), outcome.map(|()| notice)).await
}

async fn show(State(app): State<App>, chrome: Chrome, access: Access<Maintainer>) -> Page {
    let rules = RulesForm::of(&access.repository);
    settings(&app, chrome, access, rules).await
}

async fn save_rules(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    Form(form): Form<RulesForm>,
) -> Page {
    match async { repositories::save_rules(&app, &access, form.rules()?).await }.await {
        Ok(()) => {
            let saved = match access.repository.origin {
                Origin::Forge(_) => "Saved. The filters apply from each pull request's next change.",
                _ => "Saved.",
            };
            back(&chrome, access.repository.id, Ok(()), saved).await
        }
        Err(error) => settings(&app, chrome.failing(error), access, form).await,
    }
}

async fn choose_payer(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    Form(change): Form<PayerChange>,
) -> Page {
    back(&chrome, access.repository.id, repositories::choose_payer(&app, &access, change).await, "Saved.")
        .await
}

async fn set_member(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    Form(member): Form<Membership>,
) -> Page {
    back(&chrome, access.repository.id, repositories::set_member(&app, &access, &member).await, "Saved.")
        .await
}

async fn remove_member(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    Path((repo, id)): Path<(RepoId, UserId)>,
) -> Page {
    let removed = repositories::remove_member(&app, &access, id).await;
    if id == access.user().id {
        return chrome.report("/repos", removed.map(|()| "You left the repository.")).await;
    }
    back(&chrome, repo, removed, "Removed.").await
}

async fn remove(State(app): State<App>, chrome: Chrome, access: Access<Maintainer>) -> Page {
    let removed = repositories::remove(&app, &access).await;
    chrome.report("/repos", removed.map(|()| format!("Removed {}.", access.repository.name))).await
}
