//! The span and the metrics of one call, by OpenTelemetry's conventions for generative AI. No text is in them.

use std::time::Duration;

use tracegate_domain::{ModelProfile, Preset, Usage};
use tracegate_telemetry::metrics::{MODEL_DURATION, MODEL_TOKENS};
use tracegate_telemetry::{KeyValue, Span, SpanKind};

use crate::LlmError;

pub(crate) struct Observation {
    pub span: Span,
    attributes: Vec<KeyValue>,
}

impl Observation {
    pub fn start(profile: &ModelProfile) -> Self {
        let provider =
            if profile.preset == Preset::Azure { "azure.ai.openai" } else { profile.preset.as_str() };
        let attributes = vec![
            KeyValue::new("gen_ai.operation.name", "chat"),
            KeyValue::new("gen_ai.provider.name", provider),
            KeyValue::new("gen_ai.request.model", profile.model.clone()),
            KeyValue::new("server.address", profile.base_url.host_str().unwrap_or_default().to_owned()),
            KeyValue::new("server.port", profile.base_url.port_or_known_default().map_or(0, i64::from)),
        ];
        let span = Span::start(format!("chat {}", profile.model), SpanKind::Client, attributes.clone());
        span.set([KeyValue::new("gen_ai.request.max_tokens", i64::from(profile.max_output_tokens()))]);
        Self { span, attributes }
    }

    pub fn paid(&self, usage: Usage) {
        let counts = [
            ("gen_ai.usage.input_tokens", usage.input_tokens),
            ("gen_ai.usage.output_tokens", usage.output_tokens),
            ("gen_ai.usage.cache_read.input_tokens", usage.cache_read_tokens),
            ("gen_ai.usage.cache_creation.input_tokens", usage.cache_write_tokens),
        ];
        self.span.set(counts.map(|(name, count)| KeyValue::new(name, count.cast_signed())));
        for (kind, count) in [("input", usage.input_tokens), ("output", usage.output_tokens)] {
            MODEL_TOKENS
                .record(count, &[&self.attributes[..], &[KeyValue::new("gen_ai.token.type", kind)]].concat());
        }
    }

    pub fn end(mut self, duration: Duration, error: Option<&LlmError>) {
        if let Some(kind) = error.map(|error| error.cause().kind.as_str()) {
            self.span.fail(kind);
            self.attributes.push(KeyValue::new("error.type", kind));
        }
        MODEL_DURATION.record(duration.as_secs_f64(), &self.attributes);
    }
}
