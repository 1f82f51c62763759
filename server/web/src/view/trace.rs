//! Folds the event log into steps, and the steps into the progress of each node.

use std::collections::HashMap;

use tracegate_domain::{Node, StepOutcome, Timestamp, TraceEvent};
use tracegate_store::{Event, current_attempt};

pub struct Step {
    pub key: String,
    pub node: Node,
    pub title: String,
    /// `running`, `stopped`, or its outcome.
    pub state: &'static str,
    pub summary: String,
    pub duration_ms: Option<u64>,
    /// Its model calls, tool calls and evidence.
    pub entries: Vec<TraceEvent>,
    started: Timestamp,
}

impl Step {
    pub fn tool_calls(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().filter_map(|entry| match entry {
            TraceEvent::ToolCall { tool, arguments, .. } => Some((tool.as_str(), arguments.as_str())),
            _ => None,
        })
    }
}

pub struct NodeProgress {
    pub node: Node,
    pub state: &'static str,
    /// "2 of 5", for a node with several steps, or how far its one step has come.
    pub parts: Option<String>,
}

#[derive(Default)]
pub struct Trace {
    pub steps: Vec<Step>,
    /// Whether an earlier attempt did some of the work.
    pub resumed: bool,
    positions: HashMap<String, usize>,
}

impl Trace {
    pub fn of(events: &[Event], running: bool) -> Self {
        let attempt = current_attempt(events);
        let resumed = events[..events.len() - attempt.len()]
            .iter()
            .any(|earlier| matches!(earlier.event, TraceEvent::ModelCall { .. }));
        let mut trace = Self { resumed, ..Self::default() };
        for Event { at, event, .. } in attempt {
            match event {
                TraceEvent::StepStarted { step, node, title } => {
                    trace.positions.insert(step.clone(), trace.steps.len());
                    trace.steps.push(Step {
                        key: step.clone(),
                        node: *node,
                        title: title.clone(),
                        state: if running { "running" } else { "stopped" },
                        summary: String::new(),
                        duration_ms: None,
                        entries: Vec::new(),
                        started: *at,
                    });
                }
                TraceEvent::StepProgress { step, summary } => {
                    trace.step_mut(step).into_iter().for_each(|step| step.summary.clone_from(summary));
                }
                TraceEvent::StepEnded { step, outcome, summary } => {
                    if let Some(step) = trace.step_mut(step) {
                        (step.state, step.summary) = (outcome.as_str(), summary.clone());
                        step.duration_ms = Some(at.since(step.started).as_millis() as u64)
                            .filter(|_| *outcome != StepOutcome::Skipped);
                    }
                }
                TraceEvent::ModelCall { step, .. }
                | TraceEvent::ToolCall { step, .. }
                | TraceEvent::Evidence { step, .. } => {
                    trace.step_mut(step).into_iter().for_each(|step| step.entries.push(event.clone()));
                }
                TraceEvent::Status { .. } | TraceEvent::Ledger { .. } => {}
            }
        }
        trace
    }

    /// Keeps the steps and which tools they called, and drops what was answered.
    pub fn into_outline(mut self) -> Self {
        for step in &mut self.steps {
            step.entries.retain_mut(|entry| {
                let TraceEvent::ToolCall { output, .. } = entry else { return false };
                *output = String::new();
                true
            });
        }
        self
    }

    pub fn step(&self, key: &str) -> Option<&Step> {
        self.steps.get(*self.positions.get(key)?)
    }

    fn step_mut(&mut self, key: &str) -> Option<&mut Step> {
        self.steps.get_mut(*self.positions.get(key)?)
    }

    pub fn progress(&self) -> Vec<NodeProgress> {
        let of_node = |&node: &Node| {
            let states: Vec<_> =
                self.steps.iter().filter(|step| step.node == node).map(|step| step.state).collect();
            let state = ["running", "stopped", "failed", "done", "skipped"]
                .into_iter()
                .find(|state| states.contains(state));
            let done = states.iter().filter(|state| **state == "done").count();
            let so_far =
                self.step(node.as_str()).filter(|step| step.state == "running" && !step.summary.is_empty());
            let parts = (states.len() > 1).then(|| format!("{done} of {}", states.len()));
            let parts = parts.or(so_far.map(|step| step.summary.clone()));
            NodeProgress { node, state: state.unwrap_or("pending"), parts }
        };
        Node::ALL.iter().map(of_node).collect()
    }
}
