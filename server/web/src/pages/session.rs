//! One agent session: its verdict, the proof, and a page of its timeline.

use askama::Template;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect};
use tracegate_domain::{Role, SessionStatus};

use super::Page;
use super::chrome::Chrome;
use crate::App;
use crate::actions::sessions::{self, SessionRecord, Text, TimelineQuery};
use crate::auth::{Access, Member, SessionAccess};
use crate::routes::Routes;
use crate::view::session::{self as view, Proof};
use crate::view::{Linked, When, counted, duration, grouped, words};

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/repos/{repo}/sessions/{session}", show)
        .post("/repos/{repo}/sessions/{session}/verify", verify)
        .post("/repos/{repo}/sessions/{session}/delete", delete)
}

#[derive(Template)]
#[template(path = "sessions/session.html")]
struct SessionPage {
    chrome: Chrome,
    access: Access,
    url: String,
    api: String,
    record: SessionRecord,
    may_read: bool,
    proof: Proof,
}

async fn show(
    State(app): State<App>,
    chrome: Chrome,
    access: SessionAccess,
    Query(query): Query<TimelineQuery>,
) -> Page {
    let (record, may_read) =
        (sessions::record(&app, &access.session).await?, sessions::may_read_text(&access));
    let mut proof = Proof { evidence: None, events: Vec::new(), lane: query.lane, page: query.page() };
    if may_read && record.row.transcript_kept && record.row.status == SessionStatus::Verified {
        let mut text = Text::open(&app, &access).await?;
        proof.events = text.events(query).await?;
        proof.evidence = Some(text.into_evidence());
    }
    let api = format!("/api/v1/repositories/{}/sessions/{}", record.row.repo_id, record.row.id);
    respond!(SessionPage {
        url: access.session.url(),
        access: access.access,
        api,
        chrome,
        record,
        may_read,
        proof
    })
}

async fn verify(State(app): State<App>, access: SessionAccess<Member>) -> Page {
    sessions::verify_again(&app, &access).await?;
    Ok(Redirect::to(&access.session.url()).into_response())
}

async fn delete(State(app): State<App>, chrome: Chrome, access: SessionAccess) -> Page {
    sessions::delete_transcript(&app, &access).await?;
    chrome.report(&access.session.url(), Ok("The transcript is deleted. Its verdicts stay.")).await
}
