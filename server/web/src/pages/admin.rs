use askama::Template;
use axum::Form;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use tracegate_domain::{EgressPolicy, Preset, RepoId, Role, ToolMode, UserId};
use tracegate_store::{Invitation, Job, Settings, Slot, User};

use super::Page;
use super::chrome::Chrome;
use super::forms::{lines, whole_number};
use super::model_form::{self, ModelForm, ModelPanel};
use crate::App;
use crate::actions::admin::{self, OneTimeLink, OpenInvitation, UserStanding};
use crate::actions::directory::Choices;
use crate::actions::keys::KeyState;
use crate::actions::listing::{Listing, NameQuery};
use crate::actions::queue::{self, Queue};
use crate::auth::Admin;
use crate::error::{AppError, Result};
use crate::routes::Routes;
use crate::view::{When, grouped};

const HERE: &str = "/admin";

pub fn routes(routes: Routes) -> Routes {
    routes
        .get(HERE, show)
        .post("/admin/invitations", invite)
        .post("/admin/invitations/{id}/revoke", revoke_invitation)
        .post("/admin/users/{id}", set_standing)
        .post("/admin/users/{id}/reset", reset_password)
        .post("/admin/settings", save_settings)
        .post("/admin/model", save_model)
        .post("/admin/model/test", test_model)
        .post("/admin/model/remove", remove_model)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SettingsForm {
    listed: String,
    listed_only: bool,
    shared_daily_tokens: String,
}

impl SettingsForm {
    fn of(Settings { egress, shared_daily_tokens }: Settings) -> Self {
        let listed = egress.listed.iter().map(|endpoint| format!("{endpoint}\n")).collect();
        Self { listed, listed_only: egress.listed_only, shared_daily_tokens: grouped(shared_daily_tokens) }
    }

    fn settings(&self) -> Result<Settings> {
        let listed = lines(&self.listed)
            .iter()
            .map(|line| line.parse())
            .collect::<Result<_, _>>()
            .map_err(AppError::invalid)?;
        Ok(Settings {
            egress: EgressPolicy { listed, listed_only: self.listed_only },
            shared_daily_tokens: whole_number("The daily budget", &self.shared_daily_tokens)?,
        })
    }
}

/// What a request adds to the stored state.
#[derive(Default)]
struct Fresh {
    people: NameQuery,
    model: Option<ModelForm>,
    settings: Option<SettingsForm>,
    link: Option<OneTimeLink>,
}

#[derive(Template)]
#[template(path = "admin.html")]
struct Administration {
    chrome: Chrome,
    users: Listing<User>,
    invitations: Vec<OpenInvitation>,
    choices: Choices,
    model: ModelPanel,
    settings: SettingsForm,
    shared_spent_today: u64,
    queue: Queue,
    link: Option<OneTimeLink>,
}

pub fn job_title(job: &Job) -> String {
    match job {
        Job::Delivery { delivery } => format!("Webhook delivery {delivery}"),
        Job::Evaluation { evaluation } => format!("Evaluation {evaluation}"),
        Job::Sync { repo } => format!("Polling repository {repo}"),
        Job::CheckBase { .. } => "Checking a moved base branch".to_owned(),
        Job::RefreshChecks { .. } => "Reading CI checks".to_owned(),
        Job::Review { run } => format!("Review {run}"),
        Job::Index { .. } => "Indexing a commit".to_owned(),
        Job::Question { question } => format!("Follow-up question {question}"),
        Job::Fix { fix } => format!("Fix {fix}"),
        Job::CheckSetup { repo } => format!("Test of the set-up of repository {repo}"),
        Job::VerifySession { session } => format!("Verifying agent session {session}"),
        Job::Checkpoints { repo } => format!("Picking up the checkpoints of repository {repo}"),
        Job::PlaceSession { session, .. } => format!("Finding the pull requests of agent session {session}"),
        Job::CheckPolicy { repo } => format!("Checking the conduct policy of repository {repo}"),
        Job::Link { pull } => format!("Linking agent sessions to pull request {pull}"),
        Job::Publish { .. } => "Publishing on a pull request".to_owned(),
        Job::Commands { .. } => "Reading the commands on a pull request".to_owned(),
        Job::MergeQueue { repo } => format!("Reporting on the merge queue of repository {repo}"),
        Job::Roles { repo } => format!("Reading the permissions of repository {repo}"),
        Job::Installations { .. } => "Following the GitHub App's installations".to_owned(),
        Job::RenewToken { .. } => "Renewing a person's token".to_owned(),
        Job::Notify { .. } => "Sending a notice to an outgoing webhook".to_owned(),
        Job::Sweep => "Deleting what has expired".to_owned(),
    }
}

async fn administration(app: &App, admin: &Admin, chrome: Chrome, fresh: Fresh) -> Page {
    let mut db = app.store.db();
    respond!(Administration {
        users: admin::users(app, admin, fresh.people).await?,
        invitations: admin::open_invitations(app, admin).await?,
        choices: Choices::load(app, &chrome.user, None).await?,
        model: ModelPanel::load(app, &Slot::SharedModel, fresh.model).await?,
        settings: fresh.settings.unwrap_or(SettingsForm::of(db.settings().await?)),
        shared_spent_today: db.shared_key_spent_today().await?,
        queue: queue::state(app, admin).await?,
        link: fresh.link,
        chrome,
    })
}

async fn show(State(app): State<App>, admin: Admin, chrome: Chrome, Query(people): Query<NameQuery>) -> Page {
    administration(&app, &admin, chrome, Fresh { people, ..Fresh::default() }).await
}

async fn show_link(app: &App, admin: &Admin, chrome: Chrome, link: Result<OneTimeLink>) -> Page {
    match link {
        Ok(link) => administration(app, admin, chrome, Fresh { link: Some(link), ..Fresh::default() }).await,
        Err(error) => administration(app, admin, chrome.failing(error), Fresh::default()).await,
    }
}

#[derive(Deserialize)]
struct InvitationForm {
    note: String,
    #[serde(default)]
    is_admin: bool,
    #[serde(default)]
    repository: String,
    role: Option<Role>,
}

async fn invite(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Form(form): Form<InvitationForm>,
) -> Page {
    let (repository, role) = (form.repository.parse().ok().map(RepoId), form.role.unwrap_or(Role::Member));
    let link = admin::invite(
        &app,
        &admin,
        Invitation { note: form.note, is_admin: form.is_admin, repository, role },
    )
    .await;
    show_link(&app, &admin, chrome, link).await
}

async fn reset_password(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Path(id): Path<UserId>,
) -> Page {
    show_link(&app, &admin, chrome, admin::reset_link(&app, &admin, id).await).await
}

async fn revoke_invitation(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Path(id): Path<i64>,
) -> Page {
    chrome
        .report(HERE, admin::revoke_invitation(&app, &admin, id).await.map(|()| "The invitation is revoked."))
        .await
}

async fn set_standing(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Path(id): Path<UserId>,
    Form(standing): Form<UserStanding>,
) -> Page {
    let saved = admin::set_standing(&app, &admin, id, standing).await;
    let gave_up_rights = saved.is_ok() && id == chrome.user.id;
    chrome.report(if gave_up_rights { "/" } else { HERE }, saved.map(|()| "Saved.")).await
}

async fn save_settings(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Form(form): Form<SettingsForm>,
) -> Page {
    match async { admin::save_settings(&app, &admin, &form.settings()?).await }.await {
        Ok(()) => chrome.report(HERE, Ok("Saved.")).await,
        Err(error) => {
            administration(
                &app,
                &admin,
                chrome.failing(error),
                Fresh { settings: Some(form), ..Fresh::default() },
            )
            .await
        }
    }
}

async fn save_model(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Form(form): Form<ModelForm>,
) -> Page {
    match form.save(&app, &chrome.caller, &Slot::SharedModel).await {
        Err(error) => {
            administration(
                &app,
                &admin,
                chrome.failing(error),
                Fresh { model: Some(form), ..Fresh::default() },
            )
            .await
        }
        saved => chrome.report(HERE, saved).await,
    }
}

async fn test_model(State(app): State<App>, _: Admin, chrome: Chrome) -> Page {
    chrome.report(HERE, model_form::test(&app, &Slot::SharedModel).await).await
}

async fn remove_model(State(app): State<App>, _: Admin, chrome: Chrome) -> Page {
    chrome.report(HERE, model_form::remove(&app, &chrome.caller, &Slot::SharedModel).await).await
}
