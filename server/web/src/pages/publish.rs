//! Previews of what goes to the forge: a review, or a fix as a suggestion.

use askama::Template;
use axum::Form;
use axum::extract::State;
use tracegate_domain::Role;
use tracegate_store::{CommandOutcome, Fix, Pull};

use super::Page;
use super::chrome::Chrome;
use crate::App;
use crate::actions::publishing::{self, Preview, PublishState, Seen};
use crate::auth::{Access, FixAccess, Member, PullAccess};
use crate::routes::Routes;
use crate::view::markdown::published_to_html;
use crate::view::{Linked, When, web_link};

const SENT: &str = "It is on its way.";

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/repos/{repo}/pulls/{pull}/publish", show)
        .post("/repos/{repo}/pulls/{pull}/publish", publish)
        .post("/repos/{repo}/pulls/{pull}/publish/retry", retry)
        .get("/repos/{repo}/fixes/{fix}/suggestion", show_suggestion)
        .post("/repos/{repo}/fixes/{fix}/suggestion", suggest)
}

#[derive(Template)]
#[template(path = "forge/publish.html")]
struct PublishPage {
    chrome: Chrome,
    access: Access,
    pull: Pull,
    state: PublishState,
}

#[derive(Template)]
#[template(path = "forge/suggestion.html")]
struct SuggestionPage {
    chrome: Chrome,
    access: Access,
    pull: Pull,
    fix: Fix,
    preview: Preview,
}

async fn show(State(app): State<App>, chrome: Chrome, PullAccess { access, pull }: PullAccess) -> Page {
    respond!(PublishPage {
        state: publishing::state(&app, &access.repository, &pull).await?,
        chrome,
        access,
        pull
    })
}

async fn publish(
    State(app): State<App>,
    chrome: Chrome,
    target: PullAccess<Member>,
    Form(seen): Form<Seen>,
) -> Page {
    chrome
        .report(
            &format!("{}/publish", target.pull.url()),
            publishing::publish(&app, &target, seen).await.map(|()| SENT),
        )
        .await
}

async fn retry(State(app): State<App>, chrome: Chrome, target: PullAccess<Member>) -> Page {
    chrome
        .report(
            &format!("{}/publish", target.pull.url()),
            publishing::retry(&app, &target).await.map(|()| "Trying again."),
        )
        .await
}

async fn show_suggestion(
    State(app): State<App>,
    chrome: Chrome,
    FixAccess { access, fix }: FixAccess,
) -> Page {
    match publishing::suggestion(&app, &access.repository, &fix).await {
        Ok((pull, preview)) => respond!(SuggestionPage { chrome, access, pull, fix, preview }),
        Err(error) => chrome.report(&fix.url(), Err::<&str, _>(error)).await,
    }
}

async fn suggest(
    State(app): State<App>,
    chrome: Chrome,
    target: FixAccess<Member>,
    Form(seen): Form<Seen>,
) -> Page {
    let sent = publishing::suggest(&app, &target, seen).await;
    let pull = app.store.db().pull(target.fix.pull_id).await?.filter(|_| sent.is_ok());
    chrome.report(&pull.map_or(target.fix.url(), |pull| pull.url() + "/publish"), sent.map(|()| SENT)).await
}
