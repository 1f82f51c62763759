//! Records steps. Text is masked and bounded here, whoever wrote it.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tracegate_domain::{Cause, Evidence, Node, StepOutcome, TraceEvent};
use tracegate_llm::PaidReply;
use tracegate_telemetry::{KeyValue, Span};

use crate::Recorder;
use crate::text::{clip, masked};

const MAX_BODY_BYTES: usize = 4_000;
const MAX_LABEL_BYTES: usize = 300;

/// Keeps a trace in memory.
#[derive(Default)]
pub struct Collector(Mutex<Vec<TraceEvent>>);

impl Collector {
    pub fn take(&self) -> Vec<TraceEvent> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Recorder for Collector {
    fn record(&self, event: TraceEvent) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(event);
    }
}

#[derive(Clone)]
pub struct Trace(pub Arc<dyn Recorder>);

impl Trace {
    pub fn record(&self, event: TraceEvent) {
        self.0.record(event);
    }

    /// The only step of its node.
    pub fn start(&self, node: Node) -> Step {
        self.start_keyed(node.to_string(), node, node.label())
    }

    /// One of several steps of a node. `number` is such as `3` or `3-1`.
    pub fn start_part(&self, node: Node, number: &str, title: &str) -> Step {
        self.start_keyed(format!("{node}-{number}"), node, title)
    }

    pub fn skip(&self, node: Node, why: &str) {
        self.start(node).end(StepOutcome::Skipped, why);
    }

    fn start_keyed(&self, key: String, node: Node, title: &str) -> Step {
        self.record(TraceEvent::StepStarted {
            step: key.clone(),
            node,
            title: masked(title, MAX_LABEL_BYTES),
        });
        Step { key, span: Span::node(node.as_str()), trace: self.clone() }
    }
}

#[must_use]
pub struct Step {
    pub key: String,
    pub span: Span,
    trace: Trace,
}

impl Step {
    pub fn model_call(&self, reply: &PaidReply) {
        let said: String = match &reply.turn {
            Ok(turn) => {
                let calls = turn.tool_calls.iter().map(|call| format!("\n{}({})", call.name, call.arguments));
                std::iter::once(turn.text.clone()).chain(calls).collect()
            }
            Err(unusable) => format!("({unusable})"),
        };
        self.trace.record(TraceEvent::ModelCall {
            step: self.key.clone(),
            usage: reply.usage,
            duration_ms: reply.duration.as_millis() as u64,
            replayed: reply.replayed,
            reply: masked(said.trim(), MAX_BODY_BYTES),
        });
    }

    pub fn tool_call(&self, tool: &str, arguments: &str, ok: bool, output: &str, duration: Duration) {
        self.trace.record(TraceEvent::ToolCall {
            step: self.key.clone(),
            tool: masked(tool, MAX_LABEL_BYTES),
            arguments: masked(arguments, MAX_BODY_BYTES),
            ok,
            output: masked(output, MAX_BODY_BYTES),
            duration_ms: duration.as_millis() as u64,
        });
    }

    pub fn evidence(&self, why: &str, evidence: &Evidence) {
        self.trace.record(TraceEvent::Evidence {
            step: self.key.clone(),
            why: masked(why, MAX_LABEL_BYTES),
            evidence: Evidence { quote: clip(&evidence.quote, MAX_BODY_BYTES), ..evidence.clone() },
        });
    }

    pub fn done(self, summary: &str) {
        self.end(StepOutcome::Done, summary);
    }

    /// Ends the step as `result` says, and passes that on.
    pub fn conclude<T>(self, result: Result<T, Cause>, summary: impl Fn(&T) -> String) -> Result<T, Cause> {
        match &result {
            Ok(value) => self.done(&summary(value)),
            Err(cause) => self.end(StepOutcome::Failed, &cause.message),
        }
        result
    }

    pub fn end(self, outcome: StepOutcome, summary: &str) {
        self.span.set([KeyValue::new("tracegate.outcome", outcome.as_str())]);
        if outcome == StepOutcome::Failed {
            self.span.fail("node_failed");
        }
        let summary = masked(summary, MAX_BODY_BYTES);
        self.trace.record(TraceEvent::StepEnded { step: self.key, outcome, summary });
    }
}
