//! Spans and metrics, for every other crate. They do nothing until the service installs OpenTelemetry's SDK.
//!
//! Invariants:
//! - A span holds only the attributes that its maker names: ids, counts and words of ours. Log lines, error
//!   messages, addresses of pages and what a model reads or writes never become part of one.
//! - Every metric is declared in [`metrics`].

pub mod metrics;
mod span;

pub use opentelemetry::KeyValue;
pub use opentelemetry::trace::SpanKind;
pub use span::{Span, current_ids, in_current_span, traceparent};

const SCOPE: &str = "tracegate";
