use std::fmt::Display;
use std::str::FromStr;

use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use serde::{Deserialize, Deserializer, Serialize};
use tracegate_domain::{CheckState, PullState, RepoId, RunId, Severity, keywords};
use tracegate_store::{InboxFilter, InboxRow, Pull, ReviewFilter, Run, User};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::reviews::{self, Comparison, ReviewRequest};
use crate::auth::{Access, Caller, Member, PullAccess};
use crate::error::{AppError, Found, Result};

const PAGE_SIZE: usize = 50;

type Started = Result<(StatusCode, Json<Run>)>;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_pulls))
        .routes(routes!(show_pull))
        .routes(routes!(start_review))
        .routes(routes!(cancel_review))
        .routes(routes!(allow_pull))
        .routes(routes!(refresh_pull))
        .routes(routes!(compare))
        .routes(routes!(close_comparison))
}

keywords! {
    pub enum StateFilter { Open, Closed, Merged, All }
}

/// A form sends an empty value for a filter that is not set.
fn unless_empty<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    let text = String::deserialize(input)?;
    let parsed = (!text.is_empty()).then(|| text.parse()).transpose();
    parsed.map_err(|_| serde::de::Error::custom(format!("`{text}` is not one of its values")))
}

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct InboxQuery {
    /// Words to find in the number, title, author, branch or labels.
    #[serde(deserialize_with = "unless_empty")]
    pub q: Option<String>,
    #[serde(deserialize_with = "unless_empty")]
    pub repository: Option<i64>,
    /// `open`, if absent.
    #[serde(deserialize_with = "unless_empty")]
    pub state: Option<StateFilter>,
    #[serde(deserialize_with = "unless_empty")]
    pub review: Option<ReviewFilter>,
    /// At least one finding this severe.
    #[serde(deserialize_with = "unless_empty")]
    pub severity: Option<Severity>,
    #[serde(deserialize_with = "unless_empty")]
    pub checks: Option<CheckState>,
    /// From 1, with 50 on each.
    #[serde(deserialize_with = "unless_empty")]
    pub page: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct PullPage {
    pub items: Vec<InboxRow>,
    pub next_page: Option<u32>,
}

impl InboxQuery {
    pub fn page(&self) -> u32 {
        self.page.unwrap_or(1).max(1)
    }

    pub async fn run(&self, app: &App, user: &User) -> Result<PullPage> {
        let filter = InboxFilter {
            repository: self.repository.map(RepoId),
            state: match self.state.unwrap_or(StateFilter::Open) {
                StateFilter::Open => Some(PullState::Open),
                StateFilter::Closed => Some(PullState::Closed),
                StateFilter::Merged => Some(PullState::Merged),
                StateFilter::All => None,
            },
            review: self.review,
            severity: self.severity,
            checks: self.checks,
            text: self.q.clone().unwrap_or_default(),
        };
        let offset = u64::from(self.page() - 1) * PAGE_SIZE as u64;
        let mut items = app.store.db().inbox(user, &filter, offset, PAGE_SIZE as u64 + 1).await?;
        let next_page = (items.len() > PAGE_SIZE).then(|| self.page() + 1);
        items.truncate(PAGE_SIZE);
        Ok(PullPage { items, next_page })
    }
}

/// The inbox: pull requests and comparisons, the most recently changed first.
#[utoipa::path(get, path = "/pulls", params(InboxQuery), responses((status = OK, body = PullPage)))]
async fn list_pulls(
    State(app): State<App>,
    caller: Caller,
    Query(query): Query<InboxQuery>,
) -> Result<Json<PullPage>> {
    query.run(&app, &caller.user).await.map(Json)
}

#[derive(Serialize, ToSchema)]
struct PullWithRuns {
    pull: Pull,
    /// The newest first.
    runs: Vec<Run>,
}

/// One pull request by its number, or a comparison by its slug.
#[utoipa::path(get, path = "/repositories/{repo}/pulls/{pull}", responses((status = OK, body = PullWithRuns)))]
async fn show_pull(
    State(app): State<App>,
    PullAccess { pull, .. }: PullAccess,
) -> Result<Json<PullWithRuns>> {
    Ok(Json(PullWithRuns { runs: app.store.db().runs_of(pull.id).await?, pull }))
}

async fn started(app: &App, run: RunId) -> Started {
    Ok((StatusCode::ACCEPTED, Json(app.store.db().run(run).await?.found()?)))
}

/// Starts a review, in place of any that is under way.
#[utoipa::path(post, path = "/repositories/{repo}/pulls/{pull}/runs", request_body = Option<ReviewRequest>, responses((status = ACCEPTED, body = Run)))]
async fn start_review(
    State(app): State<App>,
    target: PullAccess<Member>,
    request: Option<Json<ReviewRequest>>,
) -> Started {
    started(&app, reviews::start(&app, &target.access, &target.pull, request.unwrap_or_default().key).await?)
        .await
}

/// Cancels the review that is under way. 409 if there is none.
#[utoipa::path(post, path = "/repositories/{repo}/pulls/{pull}/cancel", responses((status = NO_CONTENT)))]
async fn cancel_review(State(app): State<App>, target: PullAccess<Member>) -> Done {
    let cancelled = reviews::cancel(&app, &target.access, &target.pull).await?;
    cancelled.then_some(StatusCode::NO_CONTENT).ok_or_else(|| AppError::conflict("No review is under way."))
}

/// Allows automatic reviews of an outsider's pull request.
#[utoipa::path(post, path = "/repositories/{repo}/pulls/{pull}/allow", responses((status = NO_CONTENT)))]
async fn allow_pull(State(app): State<App>, target: PullAccess<Member>) -> Done {
    reviews::allow(&app, &target.access, &target.pull).await.map(done)
}

/// Has a worker read the pull request and its CI checks again.
#[utoipa::path(post, path = "/repositories/{repo}/pulls/{pull}/refresh", responses((status = NO_CONTENT)))]
async fn refresh_pull(State(app): State<App>, target: PullAccess<Member>) -> Done {
    reviews::refresh(&app, &target.access, &target.pull).await.map(done)
}

/// Reviews what `head` adds to its merge base with `base`.
#[utoipa::path(post, path = "/repositories/{repo}/comparisons", request_body = Comparison, responses((status = ACCEPTED, body = Run)))]
async fn compare(
    State(app): State<App>,
    access: Access<Member>,
    Json(comparison): Json<Comparison>,
) -> Started {
    started(&app, reviews::compare(&app, &access, &comparison).await?).await
}

/// Takes a comparison off the open list, until it is reviewed again.
#[utoipa::path(post, path = "/repositories/{repo}/pulls/{pull}/close", responses((status = NO_CONTENT)))]
async fn close_comparison(State(app): State<App>, target: PullAccess<Member>) -> Done {
    reviews::close(&app, &target.access, &target.pull).await.map(done)
}
