//! A repository's agent sessions, the form that uploads one, and the administrators' settings for them.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use askama::Template;
use axum::Form;
use axum::body::{Body, Bytes};
use axum::extract::{Query, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use multer::{Constraints, Multipart, SizeLimit};
use serde::Deserialize;
use tracegate_domain::Role;
use tracegate_store::SessionSettings;

use super::Page;
use super::chrome::Chrome;
use super::forms::{filled, whole_number};
use crate::App;
use crate::actions::sessions::trends::{self, SessionTrends};
use crate::actions::sessions::upload::{self, MAX_UPLOAD_BYTES, UploadDetails, Uploaded};
use crate::actions::sessions::{self, ListQuery, SessionList};
use crate::auth::{Access, Admin, Member};
use crate::error::{AppError, Result};
use crate::routes::Routes;
use crate::view::{When, counted};

const SETTINGS: &str = "/admin/sessions";
const MAX_FIELD_BYTES: u64 = 4 << 10;
const MAX_UNREAD_BYTES: usize = 8 << 20;
const SHOWN_TRENDS: usize = 8;

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/repos/{repo}/sessions", list)
        .post("/repos/{repo}/sessions", upload)
        .get(SETTINGS, settings)
        .post(SETTINGS, save_settings)
}

#[derive(Template)]
#[template(path = "sessions/list.html")]
struct ListPage {
    chrome: Chrome,
    access: Access,
    list: SessionList,
    trends: SessionTrends,
}

/// A week in a chart that is 100 high.
struct Column {
    left: usize,
    title: String,
    /// Class, top and height.
    bars: [(&'static str, f64, f64); 3],
}

impl ListPage {
    fn columns(&self) -> Vec<Column> {
        let weeks = &self.trends.weeks;
        let most = weeks.iter().map(|week| week.violated + week.incomplete + week.clean).fold(1, usize::max);
        let column = |(index, week): (usize, &trends::WeekTrend)| {
            let mut top = 100.0;
            let bars = [("findings", week.violated), ("incomplete", week.incomplete), ("clean", week.clean)];
            let bars = bars.map(|(class, count)| {
                let height = 100.0 * count as f64 / most as f64;
                top -= height;
                (class, top, height)
            });
            let trends::WeekTrend { start, violated, incomplete, clean } = week;
            let title =
                format!("From {}: {violated} violated, {incomplete} incomplete, {clean} clean", start.day());
            Column { left: index * 10 + 1, title, bars }
        };
        weeks.iter().enumerate().map(column).collect()
    }
}

async fn list(
    State(app): State<App>,
    chrome: Chrome,
    access: Access,
    Query(query): Query<ListQuery>,
) -> Page {
    let (list, mut trends) = (sessions::list(&app, &access, &query).await?, trends::of(&app, &access).await?);
    trends.rules.retain(|rule| rule.violated + rule.unverifiable > 0);
    trends.rules.truncate(SHOWN_TRENDS);
    trends.gaps.truncate(SHOWN_TRENDS);
    respond!(ListPage { chrome, access, list, trends })
}

async fn upload(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Member>,
    headers: HeaderMap,
    body: Body,
) -> Page {
    let list = format!("/repos/{}/sessions", access.repository.id);
    match take_form(app, access, &headers, body).await {
        Ok(Uploaded { session, is_news: true }) => {
            Ok(Redirect::to(&format!("{list}/{session}")).into_response())
        }
        Ok(Uploaded { session, .. }) => {
            chrome.report(&format!("{list}/{session}"), Ok("These files were stored already.")).await
        }
        Err(error) => chrome.report(&list, Err::<String, _>(error)).await,
    }
}

async fn take_form(app: App, access: Access<Member>, headers: &HeaderMap, body: Body) -> Result<Uploaded> {
    upload::check_length(headers)?;
    let refusal = |error| match error {
        multer::Error::StreamSizeExceeded { .. } => upload::too_large(),
        multer::Error::StreamReadFailed(_)
        | multer::Error::IncompleteStream
        | multer::Error::IncompleteFieldData { .. } => upload::broken_off(error),
        other => AppError::invalid(format!("The form cannot be read: {other}.")),
    };
    let kind = headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    let limits = SizeLimit::new()
        .whole_stream(MAX_UPLOAD_BYTES)
        .per_field(MAX_FIELD_BYTES)
        .for_field("file", MAX_UPLOAD_BYTES);
    let (boundary, limits) =
        (multer::parse_boundary(kind).map_err(refusal)?, Constraints::new().size_limit(limits));
    let unread = Arc::new(AtomicUsize::new(0));
    let mut form = Multipart::with_constraints(paced(body, unread.clone()), boundary, limits);

    let (mut details, mut received) = (UploadDetails::default(), None);
    while let Some(field) = form.next_field().await.map_err(refusal)? {
        let typed = match field.name() {
            Some("name") => &mut details.name,
            Some("branch") => &mut details.branch,
            Some("role") => &mut details.role,
            Some("file") if received.is_none() => {
                let name = field.file_name().and_then(filled);
                let pieces =
                    field.map_err(refusal).inspect_ok(|piece| _ = unread.fetch_sub(piece.len(), Relaxed));
                received = Some((upload::receive(&app, pieces).await?, name));
                continue;
            }
            _ => return Err(AppError::invalid("The form takes one file, a name, a branch and a role.")),
        };
        *typed = Some(field.text().await.map_err(refusal)?);
    }
    let received = received.ok_or_else(|| AppError::invalid("Choose a file to upload."))?;
    upload::store(app, access, received, details).await
}

/// The parser buffers whatever is ready, and all of a header that never ends. So it gets one piece at a time, and
/// no more while too much has not come out again.
pub(super) fn paced(body: Body, unread: Arc<AtomicUsize>) -> impl Stream<Item = io::Result<Bytes>> {
    let pieces = body.into_data_stream().map_err(io::Error::other);
    // It takes a form for incomplete if the first boundary comes together with the end, so the end waits too.
    pieces.chain(stream::iter([Ok(Bytes::new())])).and_then(move |piece| {
        let is_stuck = unread.fetch_add(piece.len(), Relaxed) > MAX_UNREAD_BYTES;
        async move {
            tokio::task::yield_now().await;
            if is_stuck { Err(io::Error::other("the form is malformed")) } else { Ok(piece) }
        }
    })
}

#[derive(Deserialize)]
struct SettingsForm {
    policy: String,
    retention_days: String,
}

#[derive(Template)]
#[template(path = "sessions/settings.html")]
struct SettingsPage {
    chrome: Chrome,
    form: SettingsForm,
}

async fn settings(State(app): State<App>, _: Admin, chrome: Chrome) -> Page {
    let SessionSettings { policy, retention_days } = app.store.db().session_settings().await?;
    let retention_days = retention_days.map(|days| days.to_string()).unwrap_or_default();
    respond!(SettingsPage {
        chrome,
        form: SettingsForm { policy: policy.unwrap_or_default(), retention_days }
    })
}

async fn save_settings(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Form(form): Form<SettingsForm>,
) -> Page {
    let saved = async {
        let retention_days =
            filled(&form.retention_days).map(|days| whole_number("The days", &days)).transpose()?;
        let policy = Some(form.policy.replace("\r\n", "\n"));
        sessions::save_settings(&app, &admin, SessionSettings { policy, retention_days }).await
    };
    match saved.await {
        Ok(()) => {
            chrome
                .report(SETTINGS, Ok("Saved. Sessions keep their verdicts until they are verified again."))
                .await
        }
        Err(error) => respond!(SettingsPage { chrome: chrome.failing(error), form }),
    }
}
