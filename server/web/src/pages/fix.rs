//! A Fix Session's page, and its buttons.

use askama::Template;
use axum::Form;
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::handler::Handler;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;
use tracegate_domain::{Attempt, FixAction, FixMode, FixStatus, Role, TraceEvent};
use tracegate_store::{Fix, Slot};

use super::Page;
use super::chrome::Chrome;
use crate::actions::fixes::{self, Command, Consent, FixRecord, FixRequest, MAX_BODY_BYTES};
use crate::actions::reviews::offers_repository_key;
use crate::auth::{Access, FindingAccess, FixAccess, Member};
use crate::error::Result;
use crate::routes::Routes;
use crate::view::fix::{Course, diff_rows, ending_class, outcome_parts, role_tone};
use crate::view::markdown::to_html;
use crate::view::{Linked, When, duration, words};
use crate::{App, follow};

pub fn routes(routes: Routes) -> Routes {
    let roomy = DefaultBodyLimit::max(MAX_BODY_BYTES);
    routes
        .post("/repos/{repo}/findings/{finding}/fix", start.layer(roomy))
        .get("/repos/{repo}/fixes/{fix}", show)
        .get("/repos/{repo}/fixes/{fix}/live", live)
        .post("/repos/{repo}/fixes/{fix}/confirm", confirm)
        .post("/repos/{repo}/fixes/{fix}/patch", replace_patch.layer(roomy))
        .post("/repos/{repo}/fixes/{fix}/propose", propose_again)
        .post("/repos/{repo}/fixes/{fix}/cancel", cancel)
        .post("/repos/{repo}/fixes/{fix}/roll-back", roll_back)
}

#[derive(Template)]
#[template(path = "fix/page.html")]
struct FixPage {
    chrome: Chrome,
    body: Body,
}

/// The part that changes while a worker has the session.
#[derive(Template)]
#[template(path = "fix/body.html")]
struct Body {
    access: Access,
    record: FixRecord,
    course: Course,
    /// What the form for a patch holds.
    draft: String,
    can_ask_model: bool,
}

impl Body {
    async fn load(app: &App, access: Access, fix: Fix) -> Result<Self> {
        let (mut db, record) = (app.store.db(), FixRecord::load(app, &access, fix).await?);
        let last = record.attempts.last().filter(|_| record.allows(FixAction::ReplacePatch));
        let patch = match last {
            Some(attempt) => db.patch(&app.vault, record.fix.id, attempt.number).await?,
            None => None,
        };
        Ok(Self {
            course: Course::of(db.fix_events(record.fix.id, 0).await?, record.fix.status),
            // A browser cannot give back bytes that are not UTF-8.
            draft: patch.and_then(|patch| String::from_utf8(patch.bytes).ok()).unwrap_or_default(),
            can_ask_model: db.credential(&Slot::Model(access.user().id)).await?.is_some()
                || offers_repository_key(&access.repository, access.role, access.user()),
            access,
            record,
        })
    }

    fn earlier(&self) -> impl Iterator<Item = &Attempt> {
        self.record.attempts.iter().rev().skip(1)
    }

    fn offers_patch(&self, attempt: &Attempt) -> bool {
        self.access.role >= Role::Member
            && attempt.patch_sha256.is_some()
            && self.record.fix.status != FixStatus::RolledBack
    }
}

async fn show(State(app): State<App>, chrome: Chrome, target: FixAccess) -> Page {
    respond!(FixPage { chrome, body: Body::load(&app, target.access, target.fix).await? })
}

#[derive(Deserialize)]
struct After {
    after: Option<i64>,
}

async fn live(
    State(app): State<App>,
    FixAccess { access, fix }: FixAccess,
    headers: HeaderMap,
    Query(query): Query<After>,
) -> Page {
    let seen = follow::last_seen(&headers, query.after);
    Ok(follow::stream(app.clone(), access.clone(), fix, seen, move |fix, _| {
        let (app, access) = (app.clone(), access.clone());
        async move {
            follow::picture(&fix, async { Ok(Body::load(&app, access, fix.clone()).await?.render()?) }).await
        }
    }))
}

async fn start(
    State(app): State<App>,
    chrome: Chrome,
    target: FindingAccess<Member>,
    viewed: FindingAccess,
    Form(request): Form<FixRequest>,
) -> Page {
    match fixes::start(&app, &target, (&request, true), None).await {
        Ok(id) => Ok(Redirect::to(&format!("/repos/{}/fixes/{id}", target.finding.repo_id)).into_response()),
        Err(error) => {
            let drafts =
                super::finding::Drafts { patch: request.patch.unwrap_or_default(), ..Default::default() };
            super::finding::page(&app, chrome.failing(error), viewed, drafts).await
        }
    }
}

async fn act(app: App, chrome: Chrome, target: FixAccess<Member>, command: Command) -> Page {
    match fixes::act(&app, &target, command, None).await {
        Ok(_) => Ok(Redirect::to(&target.fix.url()).into_response()),
        Err(error) => chrome.report(&target.fix.url(), Err::<&str, _>(error)).await,
    }
}

async fn confirm(
    State(app): State<App>,
    chrome: Chrome,
    target: FixAccess<Member>,
    Form(consent): Form<Consent>,
) -> Page {
    act(app, chrome, target, Command::Confirm(consent)).await
}

#[derive(Deserialize)]
struct Chosen {
    version: i64,
    #[serde(default)]
    patch: String,
}

async fn replace_patch(
    State(app): State<App>,
    chrome: Chrome,
    target: FixAccess<Member>,
    viewed: FixAccess,
    Form(Chosen { version, patch }): Form<Chosen>,
) -> Page {
    let command = Command::ReplacePatch { version, bytes: patch.clone().into(), is_hand_edited: true };
    match fixes::act(&app, &target, command, None).await {
        Ok(_) => Ok(Redirect::to(&target.fix.url()).into_response()),
        Err(error) => {
            let body = Body { draft: patch, ..Body::load(&app, viewed.access, viewed.fix).await? };
            respond!(FixPage { chrome: chrome.failing(error), body })
        }
    }
}

async fn propose_again(
    State(app): State<App>,
    chrome: Chrome,
    target: FixAccess<Member>,
    Form(chosen): Form<Chosen>,
) -> Page {
    act(app, chrome, target, Command::ProposeAgain { version: chosen.version }).await
}

async fn cancel(State(app): State<App>, chrome: Chrome, target: FixAccess<Member>) -> Page {
    act(app, chrome, target, Command::Cancel).await
}

async fn roll_back(
    State(app): State<App>,
    chrome: Chrome,
    target: FixAccess<Member>,
    Form(chosen): Form<Chosen>,
) -> Page {
    act(app, chrome, target, Command::RollBack { version: chosen.version }).await
}
