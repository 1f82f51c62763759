use std::collections::HashMap;

use askama::Template;
use axum::extract::{Query, State};
use axum_extra::extract::Form;
use serde::Deserialize;
use tracegate_domain::{CheckState, RepoId, Role, Severity, SkipCause, keywords};
use tracegate_store::{ReviewFilter, Slot, User};

use super::chrome::Chrome;
use super::{Page, forms};
use crate::App;
use crate::actions::directory::Choices;
use crate::actions::reviews::{self, KeyChoice};
use crate::api::{InboxQuery, PullPage, StateFilter};
use crate::auth::{Access, Caller, Member, Standing};
use crate::error::{AppError, Found, Result};
use crate::routes::Routes;
use crate::view::{Linked, When, counted, words};

const MAX_SELECTED: usize = 200;
/// Of repositories. The next ones show as these are mended.
const MAX_ALERTS: u64 = 20;

pub fn routes(routes: Routes) -> Routes {
    routes.get("/", inbox).post("/pulls/bulk", bulk)
}

struct Task {
    title: &'static str,
    hint: &'static str,
    url: &'static str,
    done: bool,
}

/// Something that keeps a repository's reviews from running.
struct Alert {
    repo: RepoId,
    name: String,
    text: String,
}

#[derive(Template)]
#[template(path = "inbox.html")]
struct Inbox {
    chrome: Chrome,
    query: InboxQuery,
    page: PullPage,
    choices: Choices,
    highest_role: Option<Role>,
    names: HashMap<RepoId, String>,
    checklist: Vec<Task>,
    alerts: Vec<Alert>,
}

impl Inbox {
    fn url_of_page(&self, page: u32) -> String {
        let query = serde_urlencoded::to_string(InboxQuery { page: Some(page), ..self.query.clone() });
        format!("/?{}", query.unwrap_or_default())
    }

    fn name(&self, repo: &RepoId) -> &str {
        self.names.get(repo).map_or("", String::as_str)
    }

    fn anywhere(&self, least: Role) -> bool {
        self.highest_role >= Some(least)
    }
}

async fn inbox(State(app): State<App>, chrome: Chrome, Query(query): Query<InboxQuery>) -> Page {
    let (mut db, user) = (app.store.db(), &chrome.user);
    let (page, choices) =
        (query.run(&app, user).await?, Choices::load(&app, user, query.repository.map(RepoId)).await?);
    respond!(Inbox {
        checklist: checklist(&app, user, !choices.listed.is_empty()).await?,
        alerts: alerts(&app, user).await?,
        names: db.names_of(user, page.items.iter().map(|row| &row.pull.repo_id)).await?,
        highest_role: db.highest_role(user).await?,
        page,
        choices,
        query,
        chrome,
    })
}

/// Empty once nothing is left to do. Someone who was invited into a repository needs none.
async fn checklist(app: &App, user: &User, has_repository: bool) -> Result<Vec<Task>> {
    if has_repository && !user.is_admin {
        return Ok(Vec::new());
    }
    let mut db = app.store.db();
    let has_model = db.credential(&Slot::Model(user.id)).await?.is_some()
        || db.credential(&Slot::SharedModel).await?.is_some();
    let has_token = !db.forge_credentials(user.id).await?.is_empty() || !db.github_apps().await?.is_empty();
    let has_colleague = db.has_several_users().await? || !db.open_invitations().await?.is_empty();
    let where_from = match user.is_admin {
        true => "From GitHub, Gitea, any git URL, or a path on the server.",
        false => {
            "From GitHub, Gitea, or any git URL. If your team's is here already, ask its maintainer to add you."
        }
    };
    let task = |title, hint, url, done| Task { title, hint, url, done };
    let mut tasks = vec![
        task(
            "Add a model key",
            "Anthropic, any OpenAI-compatible provider, or a model on your own machine. It can wait: static findings, maps and verdicts on sessions need none.",
            "/settings#model",
            has_model,
        ),
        task(
            "Connect GitHub or Gitea",
            "For private repositories and webhooks. Public ones need none.",
            "/settings#forges",
            has_token,
        ),
        task("Enrol a repository", where_from, "/repos/new", has_repository),
    ];
    if user.is_admin {
        tasks.push(task("Invite a colleague", "You get a link to pass on.", "/admin#invite", has_colleague));
    }
    Ok(if has_model && has_repository && has_colleague { Vec::new() } else { tasks })
}

async fn alerts(app: &App, user: &User) -> Result<Vec<Alert>> {
    let mut db = app.store.db();
    let mut alerts = Vec::new();
    for (repository, role) in db.troubled_repositories(user, MAX_ALERTS).await? {
        if role == Role::Maintainer {
            let waiting = db.waiting_in(repository.id).await?;
            let held = waiting
                .map(|(count, cause)| format!("{} waiting. {}", counted(count, "review"), cause.message));
            let alert = |text| Alert { repo: repository.id, name: repository.name.clone(), text };
            alerts.extend(held.into_iter().chain(repository.problem.clone()).map(alert));
        }
    }
    Ok(alerts)
}

keywords! {
    enum BulkAction { Review, ReviewOnRepositoryKey, Allow, Cancel }
}

#[derive(Deserialize)]
struct Bulk {
    action: BulkAction,
    /// Each is a repository's id, a slash and a slug.
    #[serde(default)]
    pull: Vec<String>,
    #[serde(default)]
    back: String,
}

async fn bulk(State(app): State<App>, chrome: Chrome, caller: Caller, Form(form): Form<Bulk>) -> Page {
    let back = forms::local_path(&form.back);
    if !(1..=MAX_SELECTED).contains(&form.pull.len()) {
        return chrome
            .report(back, Err::<&str, _>(AppError::invalid("Select some pull requests first.")))
            .await;
    }
    let (mut changed, mut refusals) = (0, Vec::new());
    for target in &form.pull {
        match apply(&app, &caller, form.action, target).await {
            Ok(did) => changed += usize::from(did),
            Err(error) => refusals.push(error.message),
        }
    }
    let summary = match form.action {
        BulkAction::Review | BulkAction::ReviewOnRepositoryKey => {
            format!("Started {}.", counted(changed, "review"))
        }
        BulkAction::Allow => format!("Allowed {} from outsiders.", counted(changed, "pull request")),
        BulkAction::Cancel => format!("Cancelled {}.", counted(changed, "review")),
    };
    let outcome = match refusals.first() {
        Some(why) => Err(AppError::invalid(format!("{summary} {} refused: {why}", refusals.len()))),
        None => Ok(summary),
    };
    chrome.report(back, outcome).await
}

/// Returns whether there was anything to do.
async fn apply(app: &App, caller: &Caller, action: BulkAction, target: &str) -> Result<bool> {
    let (repo, slug) =
        target.split_once('/').and_then(|(repo, slug)| Some((RepoId(repo.parse().ok()?), slug))).found()?;
    let mut db = app.store.db();
    let access = Access::<Member>::check(caller.clone(), Standing::load(&mut db, repo, &caller.user).await?)?;
    let pull = db.pull_at(repo, slug).await?.found()?;
    match action {
        BulkAction::Review => reviews::start(app, &access, &pull, KeyChoice::Own).await.map(|_| true),
        BulkAction::ReviewOnRepositoryKey => {
            reviews::start(app, &access, &pull, KeyChoice::Repository).await.map(|_| true)
        }
        BulkAction::Allow if pull.skip_cause != Some(SkipCause::Outsider) => Ok(false),
        BulkAction::Allow => reviews::allow(app, &access, &pull).await.map(|()| true),
        BulkAction::Cancel => reviews::cancel(app, &access, &pull).await,
    }
}
