//! One of Slack's incoming webhooks, on loopback.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use url::Url;

use crate::proxy::LoopbackServer;

/// The path is the only credential, so tests look for its end in logs and pages.
const PATH: &str = "/services/T0SHOP/B0REVIEWS/canary-Zq8xV3nK7pLw2Rt5Yc9d";

#[derive(Default)]
struct Channel {
    messages: Vec<Value>,
    failures: VecDeque<StatusCode>,
}

pub struct FakeSlack {
    channel: Arc<Mutex<Channel>>,
    server: LoopbackServer,
}

impl FakeSlack {
    pub async fn start() -> Self {
        let channel = Arc::<Mutex<Channel>>::default();
        let server = LoopbackServer::start(Router::new().fallback(answer).with_state(channel.clone())).await;
        Self { channel, server }
    }

    pub fn url(&self) -> Url {
        self.server.url().join(PATH).expect("a URL")
    }

    /// Those that were accepted.
    pub fn messages(&self) -> Vec<Value> {
        lock(&self.channel).messages.clone()
    }

    /// Each call refuses one more message.
    pub fn fail_next(&self, status: u16) {
        lock(&self.channel).failures.push_back(StatusCode::from_u16(status).expect("a status"));
    }
}

fn lock(channel: &Mutex<Channel>) -> MutexGuard<'_, Channel> {
    channel.lock().expect("the fake has not panicked")
}

async fn answer(
    State(channel): State<Arc<Mutex<Channel>>>,
    method: Method,
    uri: Uri,
    body: Bytes,
) -> Response {
    if uri.path() != PATH {
        return (StatusCode::NOT_FOUND, "no_service").into_response();
    }
    let mut channel = lock(&channel);
    if let Some(status) = channel.failures.pop_front() {
        return match status.as_u16() {
            429 => (status, [(header::RETRY_AFTER, "1")], "rate_limited").into_response(),
            400 => (status, "invalid_payload").into_response(),
            403 => (status, "action_prohibited").into_response(),
            404 => (status, "no_service").into_response(),
            410 => (status, "channel_is_archived").into_response(),
            _ => (status, "rollup_error").into_response(),
        };
    }
    let message = serde_json::from_slice::<Value>(&body).unwrap_or_default();
    if method != Method::POST || !message.is_object() {
        return (StatusCode::BAD_REQUEST, "invalid_payload").into_response();
    }
    if message["text"].as_str().is_none_or(str::is_empty) {
        return (StatusCode::BAD_REQUEST, "no_text").into_response();
    }
    channel.messages.push(message);
    "ok".into_response()
}
