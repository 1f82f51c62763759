//! Every metric. One that is used before the SDK is installed stays silent for good.

use std::sync::LazyLock;

use opentelemetry::global;
use opentelemetry::metrics::{Counter, Gauge, Histogram};
use prometheus::{Registry, TextEncoder};

use crate::SCOPE;

pub const PROMETHEUS_TYPE: &str = prometheus::TEXT_FORMAT;

const REQUEST_SECONDS: &[f64] = &[0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];
const WORK_SECONDS: &[f64] = &[0.01, 0.1, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0];
const TOKENS: &[f64] = &[16.0, 64.0, 256.0, 1024.0, 4096.0, 16384.0, 65536.0, 262144.0, 1048576.0];

macro_rules! metrics {
    ($($constant:ident: $type:ty = $make:ident($name:literal, $unit:literal $(, $buckets:ident)?), $help:literal;)+) => {
        $(#[doc = $help]
        pub static $constant: LazyLock<$type> = LazyLock::new(|| {
            let meter = global::meter(SCOPE);
            meter.$make($name).with_unit($unit).with_description($help)$(.with_boundaries($buckets.to_vec()))?.build()
        });)+

        #[cfg(test)]
        const NAMES: &[&str] = &[$($name),+];
    };
}

metrics! {
    REQUEST_DURATION: Histogram<f64> = f64_histogram("http.server.request.duration", "s", REQUEST_SECONDS),
        "The time until a response began.";
    STREAMS: Gauge<u64> = u64_gauge("tracegate.streams.open", "{stream}"),
        "Event streams that are open on this server.";
    JOB_WAIT: Histogram<f64> = f64_histogram("tracegate.job.wait", "s", WORK_SECONDS),
        "The time from when a job was due until a worker took it.";
    JOB_DURATION: Histogram<f64> = f64_histogram("tracegate.job.duration", "s", WORK_SECONDS),
        "The time that one try at a job took.";
    REVIEWS: Counter<u64> = u64_counter("tracegate.reviews", "{review}"),
        "Reviews that ended with a report.";
    MODEL_DURATION: Histogram<f64> = f64_histogram("gen_ai.client.operation.duration", "s", WORK_SECONDS),
        "The time that a call to a model took, with its retries.";
    MODEL_TOKENS: Histogram<u64> = u64_histogram("gen_ai.client.token.usage", "{token}", TOKENS),
        "The tokens of a prompt or of an answer.";
    QUEUE_JOBS: Gauge<i64> = i64_gauge("tracegate.queue.jobs", "{job}"),
        "Jobs in the whole installation's queue.";
    QUEUE_DELAY: Gauge<f64> = f64_gauge("tracegate.queue.delay", "s"),
        "How long the job that has waited longest has been due.";
    WORKERS: Gauge<u64> = u64_gauge("tracegate.workers", "{worker}"),
        "Workers of the whole installation that are alive.";
    DATABASE_UP: Gauge<u64> = u64_gauge("tracegate.database.up", ""),
        "1 if the database answered. At 0, the figures of queue and workers are old.";
    STATEMENTS: Counter<u64> = u64_counter("tracegate.database.statements", "{statement}"),
        "Statements that this process sent to the database.";
}

pub fn registry() -> Registry {
    prometheus::default_registry().clone()
}

/// In Prometheus' text format.
pub fn text() -> Result<String, prometheus::Error> {
    TextEncoder::new().encode_to_string(&registry().gather())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_metric_is_in_the_manual() {
        for name in super::NAMES {
            assert!(include_str!("../../../docs/telemetry.md").contains(&format!("| `{name}` |")), "{name}");
        }
    }
}
