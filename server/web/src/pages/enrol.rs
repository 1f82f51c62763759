use askama::Template;
use axum::Form;
use axum::extract::State;
use tracegate_domain::RepoId;
use tracegate_store::Slot;

use super::Page;
use super::chrome::Chrome;
use crate::App;
use crate::actions::connections::{ByHand, Webhook};
use crate::actions::enrol::{self, Enrolment, HostKind};
use crate::actions::repositories::PayerChoice;
use crate::error::Result;
use crate::routes::Routes;

pub fn routes(routes: Routes) -> Routes {
    routes.get("/repos/new", form).post("/repos/new", submit)
}

/// The names of the models that could pay for a repository.
pub struct Payers {
    pub own: Option<String>,
    pub shared: Option<String>,
}

impl Payers {
    pub async fn load(app: &App, chrome: &Chrome) -> Result<Self> {
        let name =
            async |slot| app.store.db().credential(&slot).await.map(|stored| Some(stored?.profile?.model));
        Ok(Self { own: name(Slot::Model(chrome.user.id)).await?, shared: name(Slot::SharedModel).await? })
    }
}

#[derive(Template)]
#[template(path = "enrol.html")]
struct Enrol {
    chrome: Chrome,
    draft: Enrolment,
    payers: Payers,
}

#[derive(Template)]
#[template(path = "webhook.html")]
struct WebhookByHand {
    chrome: Chrome,
    repo: RepoId,
    url: String,
    by_hand: ByHand,
}

async fn form(State(app): State<App>, chrome: Chrome) -> Page {
    let payers = Payers::load(&app, &chrome).await?;
    let payer = match payers {
        Payers { shared: Some(_), .. } => PayerChoice::Shared,
        Payers { own: Some(_), .. } => PayerChoice::Mine,
        _ => PayerChoice::Nobody,
    };
    respond!(Enrol { chrome, draft: Enrolment { payer, ..Enrolment::default() }, payers })
}

async fn submit(State(app): State<App>, chrome: Chrome, Form(draft): Form<Enrolment>) -> Page {
    match enrol::enrol(&app, &chrome.caller, &draft).await {
        Ok(enrolled) => match enrolled.webhook {
            Some(webhook) => show_webhook(chrome, enrolled.id, webhook).await,
            None => chrome.report(&format!("/repos/{}", enrolled.id), Ok("Enrolled.")).await,
        },
        Err(error) => respond!(Enrol {
            payers: Payers::load(&app, &chrome).await?,
            chrome: chrome.failing(error),
            draft
        }),
    }
}

pub async fn show_webhook(chrome: Chrome, repo: RepoId, Webhook { url, by_hand }: Webhook) -> Page {
    match by_hand {
        Some(by_hand) => respond!(WebhookByHand { chrome, repo, url, by_hand }),
        None => chrome.report(&format!("/repos/{repo}"), Ok("The webhook is set up.")).await,
    }
}
