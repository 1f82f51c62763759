//! A span and a measurement for each request, and the metrics for Prometheus.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Router, routing};
use tracegate_store::Store;
use tracegate_telemetry::{KeyValue, Span, SpanKind, metrics};

use crate::auth::Caller;
use crate::error::{AppError, Result};
use crate::{App, health};

/// Probes and files, which would bury the traces that matter and are too cheap to ration.
pub fn is_routine(route: &str) -> bool {
    ["/healthz", "/readyz", "/metrics", "/static/{*file}"].contains(&route)
}

/// Names the route and never the path, which may be a one-time link.
pub async fn observe(route: Option<MatchedPath>, request: Request, next: Next) -> Response {
    let known = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
    let method = known.iter().find(|method| *method == request.method()).map_or("_OTHER", Method::as_str);
    let (route, started) = (route.as_ref().map(MatchedPath::as_str), Instant::now());
    let mut attributes = vec![KeyValue::new("http.request.method", method.to_owned())];
    attributes.extend(route.map(|route| KeyValue::new("http.route", route.to_owned())));

    let traced = route.filter(|route| !is_routine(route));
    let span =
        traced.map(|route| Span::start(format!("{method} {route}"), SpanKind::Server, attributes.clone()));
    let response = match &span {
        Some(span) => span.around(next.run(request)).await,
        None => next.run(request).await,
    };
    let status = KeyValue::new("http.response.status_code", i64::from(response.status().as_u16()));
    if let Some(span) = span {
        span.set([status.clone()]);
        if response.status().is_server_error() {
            span.fail("server_error");
        }
    }
    attributes.push(status);
    metrics::REQUEST_DURATION.record(started.elapsed().as_secs_f64(), &attributes);
    response
}

/// This process's metrics in Prometheus' text format. It takes an administrator.
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String, content_type = "text/plain")))]
pub async fn prometheus_metrics(State(app): State<App>, caller: Caller) -> Result<Response> {
    if !caller.user.is_admin {
        return Err(AppError::forbidden("This takes an administrator."));
    }
    scrape(State(app.store)).await
}

async fn scrape(State(store): State<Store>) -> Result<Response> {
    store.measure().await;
    let text = metrics::text().map_err(AppError::internal)?;
    Ok(([(header::CONTENT_TYPE, metrics::PROMETHEUS_TYPE)], text).into_response())
}

/// Metrics and probes with no sign-in, for a port of their own. It is all that a worker serves.
pub fn monitoring_router(store: Store) -> Router {
    Router::new()
        .route("/metrics", routing::get(scrape))
        .route("/healthz", routing::get(health::alive))
        .route("/readyz", routing::get(async |State(store): State<Store>| health::readiness(&store).await))
        .with_state(store)
}
