//! Installs OpenTelemetry's SDK, for the service's processes alone.

mod log;
pub mod otlp;

use std::time::Duration;

use anyhow::{Context, Result};
use opentelemetry::{KeyValue, global};
use opentelemetry_otlp::{MetricExporter, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tokio::net::TcpListener;
use tokio::task::{JoinSet, spawn_blocking};
use tracegate_store::Store;

pub use self::log::{LogFormat, start_log};
use self::otlp::{Destination, Signal};
use crate::settings::Settings;
use crate::{platform, terminal};

/// With the service's own grace, still less than the ten seconds after which Docker kills.
const FLUSH_PATIENCE: Duration = Duration::from_millis(1_500);
const SAMPLE_INTERVAL: Duration = Duration::from_secs(15);

pub struct Telemetry {
    traces: Option<SdkTracerProvider>,
    metrics: SdkMeterProvider,
}

impl Telemetry {
    pub fn start(settings: &Settings) -> Result<Self> {
        let (traces, metrics) = (tracer_provider(settings)?, meter_provider(settings)?);
        traces.iter().cloned().for_each(global::set_tracer_provider);
        global::set_meter_provider(metrics.clone());
        Ok(Self { traces, metrics })
    }

    /// Sends what is left, unless the receiver keeps it waiting.
    pub async fn stop(self) {
        let Self { traces, metrics } = self;
        let traces = spawn_blocking(move || traces.map(|traces| traces.shutdown()));
        let metrics = spawn_blocking(move || metrics.shutdown());
        if tokio::time::timeout(FLUSH_PATIENCE, async { tokio::join!(traces, metrics) }).await.is_err() {
            tracing::warn!("stopped before the last telemetry was exported");
        }
    }
}

/// Without an exporter, spans still give a JSON log its ids.
fn tracer_provider(settings: &Settings) -> Result<Option<SdkTracerProvider>> {
    let provider = SdkTracerProvider::builder().with_resource(resource());
    let Some(destination) = Destination::of(Signal::Traces)? else {
        return Ok((settings.log_format == LogFormat::Json).then(|| provider.build()));
    };
    let exporter = SpanExporter::builder().with_http().with_http_client(destination.courier(settings)?);
    let exporter = exporter.with_endpoint(destination.url).build().context("Traces cannot be exported")?;
    Ok(Some(provider.with_batch_exporter(exporter).build()))
}

fn meter_provider(settings: &Settings) -> Result<SdkMeterProvider> {
    let scraped =
        opentelemetry_prometheus::exporter().with_registry(tracegate_telemetry::metrics::registry());
    let provider = SdkMeterProvider::builder()
        .with_resource(resource())
        .with_reader(scraped.scope_info_enabled(false).build()?);
    let Some(destination) = Destination::of(Signal::Metrics)? else { return Ok(provider.build()) };
    let exporter = MetricExporter::builder().with_http().with_http_client(destination.courier(settings)?);
    let exporter = exporter.with_endpoint(destination.url).build().context("Metrics cannot be exported")?;
    Ok(provider.with_periodic_exporter(exporter).build())
}

/// What the variables say of this process, and ours for what they leave out.
fn resource() -> Resource {
    let given = Resource::builder().build();
    let ours = [
        KeyValue::new("service.name", "tracegate"),
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        KeyValue::new("service.instance.id", platform::process_name()),
    ];
    let is_missing = |pair: &KeyValue| {
        given.get(&pair.key).is_none_or(|value| value.as_str().starts_with("unknown_service"))
    };
    Resource::builder().with_attributes(ours.into_iter().filter(is_missing)).build()
}

/// Serves the metrics' own port, and keeps the queue's figures fresh for an exporter, until it is dropped.
pub async fn report_on(store: &Store, settings: &Settings) -> Result<JoinSet<()>> {
    let mut tasks = JoinSet::new();
    if let Some(address) = settings.metrics_listen {
        let failed =
            || format!("TraceGate cannot listen on {address} (--metrics-listen chooses another address)");
        let listener = TcpListener::bind(address).await.with_context(failed)?;
        terminal::print(format!("Metrics are at http://{}/metrics", listener.local_addr()?))?;
        let router = tracegate_web::monitoring_router(store.clone());
        tasks.spawn(async { drop(axum::serve(listener, router).await) });
    }
    if Destination::of(Signal::Metrics)?.is_some() {
        let store = store.clone();
        tasks.spawn(async move {
            loop {
                store.measure().await;
                tokio::time::sleep(SAMPLE_INTERVAL).await;
            }
        });
    }
    Ok(tasks)
}
