use std::borrow::Cow;

use opentelemetry::context::{FutureExt, WithContext};
use opentelemetry::trace::{
    SpanBuilder, SpanContext, SpanId, SpanKind, Status, TraceContextExt, TraceFlags, TraceId, TraceState,
};
use opentelemetry::{Context, KeyValue, global};

use crate::SCOPE;

/// Ends when it is dropped.
pub struct Span(Context);

impl Span {
    /// A child of the span that the caller runs [within](Self::around), or else the start of a trace.
    pub fn start(name: impl Into<Cow<'static, str>>, kind: SpanKind, attributes: Vec<KeyValue>) -> Self {
        Self::under(&Context::current(), name.into(), kind, attributes)
    }

    /// Continues, in any process, the trace that [`traceparent`] named.
    pub fn resume(parent: Option<&str>, name: String, attributes: Vec<KeyValue>) -> Self {
        let parent = parent.and_then(parse).map(|parent| Context::new().with_remote_span_context(parent));
        Self::under(&parent.unwrap_or_default(), name.into(), SpanKind::Consumer, attributes)
    }

    /// One node of a review or of a Fix Session.
    pub fn node(node: &'static str) -> Self {
        Self::start(format!("node {node}"), SpanKind::Internal, vec![KeyValue::new("tracegate.node", node)])
    }

    fn under(parent: &Context, name: Cow<'static, str>, kind: SpanKind, attributes: Vec<KeyValue>) -> Self {
        let span = SpanBuilder::from_name(name).with_kind(kind).with_attributes(attributes);
        Self(parent.with_span(span.start_with_context(&global::tracer(SCOPE), parent)))
    }

    /// The spans that `work` starts, the jobs that it queues and the lines that it logs belong to this one.
    pub fn around<Work: Future>(&self, work: Work) -> WithContext<Work> {
        work.with_context(self.0.clone())
    }

    pub fn set(&self, attributes: impl IntoIterator<Item = KeyValue>) {
        self.0.span().set_attributes(attributes);
    }

    /// Takes a word and no message, since a message may quote code or a provider.
    pub fn fail(&self, kind: &'static str) {
        self.set([KeyValue::new("error.type", kind)]);
        self.0.span().set_status(Status::error(""));
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        self.0.span().end();
    }
}

/// For work that moves to a task of its own.
pub fn in_current_span<Work: Future>(work: Work) -> WithContext<Work> {
    work.with_current_context()
}

fn current() -> Option<SpanContext> {
    Some(Context::map_current(|context| context.span().span_context().clone())).filter(SpanContext::is_valid)
}

/// Of the trace and the span that the caller runs within.
pub fn current_ids() -> Option<(TraceId, SpanId)> {
    current().map(|span| (span.trace_id(), span.span_id()))
}

/// The span that the caller runs within, as W3C Trace Context writes it.
pub fn traceparent() -> Option<String> {
    current().map(|span| format!("00-{}-{}-{:02x}", span.trace_id(), span.span_id(), span.trace_flags()))
}

fn parse(traceparent: &str) -> Option<SpanContext> {
    let ["00", trace, span, flags] = traceparent.split('-').collect::<Vec<_>>()[..] else { return None };
    let (trace, span) = (TraceId::from_hex(trace).ok()?, SpanId::from_hex(span).ok()?);
    let flags = TraceFlags::new(u8::from_str_radix(flags, 16).ok()?);
    Some(SpanContext::new(trace, span, flags, true, TraceState::NONE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_traceparent_keeps_its_ids_and_whether_it_is_sampled() {
        for flags in ["00", "01"] {
            let written = format!("00-000a7651916cd43dd8448eb211c80319-00ad6b7169203331-{flags}");
            let _within = Context::new().with_remote_span_context(parse(&written).unwrap()).attach();
            assert_eq!(traceparent(), Some(written));
        }
        assert_eq!((traceparent(), parse("00-1-2"), parse("00-x-2-01")), (None, None, None));
    }
}
