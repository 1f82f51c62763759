//! A model provider on loopback that answers as a test tells it to.

mod answer;
mod anthropic;
mod request;

use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use answer::{Answer, Hold};
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::Response;
use axum::{Router, routing};
pub use request::ProviderRequest;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use url::Url;

/// Only a test that has already failed waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

type Script = Box<dyn FnMut(&ProviderRequest) -> Answer + Send>;

/// Speaks the APIs of OpenAI, Azure and Anthropic, each at its own path, and refuses what they refuse.
pub struct ScriptedProvider {
    base_url: Url,
    shared: Arc<Shared>,
    server: JoinHandle<()>,
}

struct Shared {
    script: Mutex<Script>,
    key: Mutex<Option<String>>,
    cache: Mutex<anthropic::Cache>,
    log: watch::Sender<Vec<ProviderRequest>>,
}

impl ScriptedProvider {
    pub async fn start(script: impl FnMut(&ProviderRequest) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let address = listener.local_addr().expect("a bound port");
        let shared = Arc::new(Shared {
            script: Mutex::new(Box::new(script)),
            key: Mutex::default(),
            cache: Mutex::default(),
            log: watch::Sender::default(),
        });
        let routes = Router::new()
            .route("/v1/chat/completions", routing::post(complete))
            .route("/v1/messages", routing::post(complete))
            .route("/openai/v1/chat/completions", routing::post(complete))
            .route("/openai/deployments/{name}/chat/completions", routing::post(complete))
            .fallback((StatusCode::NOT_FOUND, "404 page not found"))
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        let server = tokio::spawn(async { axum::serve(listener, routes).await.expect("a running server") });
        Self { base_url: format!("http://{address}/v1").parse().expect("a valid URL"), shared, server }
    }

    /// Ends in `/v1`.
    pub fn base_url(&self) -> Url {
        self.base_url.clone()
    }

    /// Without a path, as Azure names a resource.
    pub fn origin(&self) -> Url {
        self.base_url.join("/").expect("a valid URL")
    }

    pub fn set_script(&self, script: impl FnMut(&ProviderRequest) -> Answer + Send + 'static) {
        *self.shared.script.lock().expect("no script panicked") = Box::new(script);
    }

    /// From now on any other key gets a 401 that echoes it, as some providers do.
    pub fn require_key(&self, key: &str) {
        *self.shared.key.lock().expect("no holder panicked") = Some(key.to_owned());
    }

    /// In the order of arrival, refused ones included.
    pub fn requests(&self) -> Vec<ProviderRequest> {
        self.shared.log.borrow().clone()
    }

    /// Returns once `count` requests have arrived and the script has seen them, answered or not.
    pub async fn wait_for_requests(&self, count: usize) {
        let mut log = self.shared.log.subscribe();
        let arrived = tokio::time::timeout(PATIENCE, log.wait_for(|log| log.len() >= count)).await.is_ok();
        assert!(arrived, "the provider got {} of {count} requests", self.requests().len());
    }
}

impl Drop for ScriptedProvider {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Shared {
    fn answer(&self, request: &ProviderRequest) -> Answer {
        let is_versioned = request.uri.query().is_some_and(|query| query.contains("api-version="));
        if request.uri.path().contains("/deployments/") && !is_versioned {
            return Answer::error(404, "Resource not found");
        }
        let required = self.key.lock().expect("no holder panicked").clone();
        if required.is_some() && required != request.key {
            let given = request.key.as_deref().unwrap_or_default();
            return Answer::error(401, &format!("Incorrect API key provided: {given}."));
        }
        match request.flaw() {
            Some(flaw) => Answer::error(400, flaw),
            None => self.script.lock().expect("no script panicked")(request),
        }
    }
}

async fn complete(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let request = ProviderRequest::new(uri, headers, serde_json::from_slice(&body).unwrap_or_default());
    let answer = shared.answer(&request);
    shared.log.send_modify(|log| log.push(request.clone()));
    answer.respond(&request, &shared.cache).await
}
