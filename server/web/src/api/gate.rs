use axum::Json;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use tracegate_domain::GateRules;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::gate::{self, GateState, NewLink, NewOverride, attestation};
use crate::auth::{Access, Maintainer, Member, PullAccess};
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(show_gate))
        .routes(routes!(override_gate))
        .routes(routes!(link_session))
        .routes(routes!(attest_gate))
        .routes(routes!(attestation_key))
        .routes(routes!(show_gate_rules, set_gate_rules))
}

/// The gate at the pull request's present head, merge base and rules. Read it until it is not `pending`.
#[utoipa::path(get, path = "/repositories/{repo}/pulls/{pull}/gate", responses((status = OK, body = GateState)))]
async fn show_gate(State(app): State<App>, target: PullAccess) -> Result<Json<GateState>> {
    gate::load(&app, &target.pull).await.map(Json)
}

/// Lets the gate pass despite some of its reasons, at this head. It takes a maintainer who is not the author.
#[utoipa::path(post, path = "/repositories/{repo}/pulls/{pull}/gate/overrides", request_body = NewOverride, responses((status = NO_CONTENT)))]
async fn override_gate(
    State(app): State<App>,
    target: PullAccess<Member>,
    Json(asked): Json<NewOverride>,
) -> Done {
    gate::override_gate(&app, &target, asked).await.map(done)
}

/// Links an agent session by hand, or takes one off.
#[utoipa::path(post, path = "/repositories/{repo}/pulls/{pull}/gate/links", request_body = NewLink, responses((status = NO_CONTENT)))]
async fn link_session(
    State(app): State<App>,
    target: PullAccess<Member>,
    Json(asked): Json<NewLink>,
) -> Done {
    gate::link(&app, &target, asked).await.map(done)
}

/// The gate as it stands, as an in-toto statement in a signed DSSE envelope.
#[utoipa::path(get, path = "/repositories/{repo}/pulls/{pull}/gate/attestation", params(attestation::Expected), responses((status = OK, body = Object, content_type = "application/vnd.dsse.envelope.v1+json")))]
async fn attest_gate(
    State(app): State<App>,
    target: PullAccess,
    Query(expected): Query<attestation::Expected>,
) -> Result<Response> {
    let signed = attestation::sign(&app, &target, expected).await?;
    Ok(([(header::CONTENT_TYPE, "application/vnd.dsse.envelope.v1+json")], signed).into_response())
}

/// The public key that checks this service's attestations, in PEM form.
#[utoipa::path(get, path = "/attestation-key.pub", responses((status = OK, body = String, content_type = "text/plain")))]
async fn attestation_key(State(app): State<App>) -> Result<String> {
    Ok(attestation::key(&app).await?.public().to_pem())
}

/// What the repository's gates block on.
#[utoipa::path(get, path = "/repositories/{repo}/gate", responses((status = OK, body = GateRules)))]
async fn show_gate_rules(State(app): State<App>, access: Access) -> Result<Json<GateRules>> {
    Ok(Json(app.store.db().gate_rules(access.repository.id).await?))
}

/// Replaces those rules. What is left out takes its default.
#[utoipa::path(put, path = "/repositories/{repo}/gate", request_body = GateRules, responses((status = NO_CONTENT)))]
async fn set_gate_rules(
    State(app): State<App>,
    access: Access<Maintainer>,
    Json(rules): Json<GateRules>,
) -> Done {
    gate::save_rules(&app, &access, rules).await.map(done)
}
