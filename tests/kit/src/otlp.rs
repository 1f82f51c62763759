//! An OpenTelemetry receiver on loopback: OTLP over HTTP, in protobuf.
//!
//! ```text
//! let receiver = OtlpReceiver::start().await;
//! let service = receiver.hear(Setup::new(binary).await).up().await;
//! let review = receiver.span("job review").await;
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::{Router, routing};
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode as SpanStatus;
use prost::Message;
use url::Url;

use crate::proxy::LoopbackServer;
use crate::service::{Setup, eventually};

/// A collector's own key, which every export must carry.
pub const RECEIVER_KEY: &str = "canary-of-the-collector";

/// Ids are hexadecimal, and values are text.
#[derive(Clone, Debug)]
pub struct Span {
    pub name: String,
    pub trace: String,
    pub id: String,
    /// Empty at the root.
    pub parent: String,
    pub failed: bool,
    /// With those of the process that sent it.
    pub attributes: BTreeMap<String, String>,
}

#[derive(Default)]
struct Received {
    spans: Vec<Span>,
    metrics: BTreeSet<String>,
    bytes: Vec<u8>,
}

pub struct OtlpReceiver {
    received: Arc<Mutex<Received>>,
    server: LoopbackServer,
}

impl OtlpReceiver {
    pub async fn start() -> Self {
        let received = Arc::<Mutex<Received>>::default();
        let routes =
            Router::new().route("/v1/traces", routing::post(take)).route("/v1/metrics", routing::post(take));
        Self { server: LoopbackServer::start(routes.with_state(received.clone())).await, received }
    }

    pub fn url(&self) -> Url {
        self.server.url()
    }

    /// Has the processes of `setup` export to this receiver, with little delay.
    pub fn hear(&self, setup: Setup) -> Setup {
        setup
            .with("OTEL_EXPORTER_OTLP_ENDPOINT", self.url().as_str())
            .with("OTEL_EXPORTER_OTLP_HEADERS", format!("authorization=Bearer%20{RECEIVER_KEY}"))
            .with("OTEL_BSP_SCHEDULE_DELAY", "100")
            .with("OTEL_METRIC_EXPORT_INTERVAL", "500")
    }

    pub fn spans(&self) -> Vec<Span> {
        lock(&self.received).spans.clone()
    }

    /// The first of that name, once it has arrived.
    pub async fn span(&self, name: &str) -> Span {
        let find = || self.spans().into_iter().find(|span| span.name == name);
        eventually(async || find().ok_or_else(|| format!("no span `{name}`"))).await
    }

    pub fn metric_names(&self) -> BTreeSet<String> {
        lock(&self.received).metrics.clone()
    }

    /// Every byte of every export, uncompressed, to search for what must not be there.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&lock(&self.received).bytes).into_owned()
    }
}

fn lock(received: &Mutex<Received>) -> MutexGuard<'_, Received> {
    received.lock().expect("the receiver has not panicked")
}

fn texts(attributes: &[KeyValue]) -> impl Iterator<Item = (String, String)> {
    attributes.iter().map(|pair| {
        let text = match pair.value.as_ref().and_then(|any| any.value.as_ref()) {
            Some(Value::StringValue(text)) => text.clone(),
            Some(Value::IntValue(number)) => number.to_string(),
            other => format!("{other:?}"),
        };
        (pair.key.clone(), text)
    })
}

async fn take(
    State(received): State<Arc<Mutex<Received>>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> StatusCode {
    let says = |name: &str, value: &str| headers.get(name).is_some_and(|given| given == value);
    if !says("authorization", &format!("Bearer {RECEIVER_KEY}")) {
        return StatusCode::UNAUTHORIZED;
    }
    if !says("content-type", "application/x-protobuf") {
        return StatusCode::UNSUPPORTED_MEDIA_TYPE;
    }
    let mut bytes = body.to_vec();
    if says("content-encoding", "gzip") {
        bytes.clear();
        flate2::read::GzDecoder::new(&body[..]).read_to_end(&mut bytes).expect("gzip");
    }
    let mut received = lock(&received);
    if uri.path() == "/v1/metrics" {
        let processes = ExportMetricsServiceRequest::decode(&bytes[..]).expect("metrics").resource_metrics;
        let metrics = processes.into_iter().flat_map(|it| it.scope_metrics).flat_map(|it| it.metrics);
        received.metrics.extend(metrics.map(|metric| metric.name));
    } else {
        for process in ExportTraceServiceRequest::decode(&bytes[..]).expect("traces").resource_spans {
            let of_process = process.resource.unwrap_or_default().attributes;
            received.spans.extend(process.scope_spans.into_iter().flat_map(|it| it.spans).map(|span| Span {
                trace: hex::encode(&span.trace_id),
                id: hex::encode(&span.span_id),
                parent: hex::encode(&span.parent_span_id),
                failed: span.status.is_some_and(|status| status.code() == SpanStatus::Error),
                attributes: texts(&of_process).chain(texts(&span.attributes)).collect(),
                name: span.name,
            }));
        }
    }
    received.bytes.extend(bytes);
    StatusCode::OK
}
