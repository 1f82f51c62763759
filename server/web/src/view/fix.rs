//! Folds a Fix Session's log into its nodes and commands, and lays a patch out for reading.

use askama::Template;
use tracegate_domain::{
    Ending, FixEvent, FixNode, FixStatus, Stage, TestOutcome, TestRole, TraceEvent, ValidationCommand,
};
use tracegate_store::FixLogEntry;

use super::markdown::{fenced, literal, quoted};
use super::words;
use crate::actions::fixes::FixRecord;

pub struct NodeView {
    pub node: FixNode,
    /// `pending`, `running`, `stopped`, or its outcome.
    pub state: &'static str,
    pub summary: String,
    pub calls: Vec<TraceEvent>,
}

pub struct LiveCommand {
    pub stage: Option<Stage>,
    pub command: ValidationCommand,
    pub output: String,
    pub ending: Option<Ending>,
}

/// Where the session's last patch stands.
pub struct Course {
    pub nodes: Vec<NodeView>,
    pub commands: Vec<LiveCommand>,
}

impl NodeView {
    fn pending(node: FixNode) -> Self {
        Self { node, state: "pending", summary: String::new(), calls: Vec::new() }
    }
}

impl Course {
    pub fn of(log: Vec<FixLogEntry>, status: FixStatus) -> Self {
        let (mut nodes, mut commands) =
            (Vec::from_iter(FixNode::ALL.iter().copied().map(NodeView::pending)), Vec::new());
        let (mut current, unended) =
            (0, if FixStatus::OPEN.contains(&status) { "running" } else { "stopped" });
        for FixLogEntry { event, .. } in log {
            match (event, commands.last_mut()) {
                (FixEvent::NodeStarted { node }, _) => {
                    current = node as usize;
                    nodes[current..].iter_mut().for_each(|later| *later = NodeView::pending(later.node));
                    nodes[current].state = unended;
                    if node <= FixNode::RunValidation {
                        commands.clear();
                    }
                }
                (FixEvent::NodeEnded { node, outcome, summary }, _) => {
                    (nodes[node as usize].state, nodes[node as usize].summary) = (outcome.as_str(), summary);
                }
                (FixEvent::Call { call }, _) => nodes[current].calls.push(call),
                (FixEvent::CommandStarted { stage, command }, _) => {
                    commands.push(LiveCommand { stage, command, output: String::new(), ending: None })
                }
                (FixEvent::Output { text }, Some(LiveCommand { output, .. })) => output.push_str(&text),
                (FixEvent::CommandEnded { ending, .. }, Some(command)) => command.ending = Some(ending),
                _ => {}
            }
        }
        Self { nodes, commands }
    }
}

/// Each line of a diff, with its class.
pub fn diff_rows(diff: &str) -> Vec<(&'static str, String)> {
    let mut is_header = true;
    let row = |line: &str| {
        is_header = line.starts_with("diff ") || is_header && !line.starts_with("@@");
        let class = match line.bytes().next() {
            _ if line.starts_with("diff ") => "file",
            _ if is_header => "meta",
            Some(b'@' | b'\\') => "meta",
            Some(b'+') => "plus",
            Some(b'-') => "minus",
            _ => "same",
        };
        // What a person confirms must not hide or reorder any of its text.
        (class, tracegate_domain::inert(line))
    };
    diff.lines().map(row).collect()
}

pub fn ending_class(ending: &Ending) -> &'static str {
    match ending {
        Ending::Succeeded => "done",
        Ending::Failed | Ending::TimedOut | Ending::OverLimit => "failed",
        Ending::Cancelled | Ending::NotRun => "stopped",
    }
}

/// Its class, and its word.
pub fn outcome_parts(outcome: &Option<TestOutcome>) -> (&'static str, &'static str) {
    match outcome {
        Some(TestOutcome::Passed) => ("done", "passed"),
        Some(TestOutcome::Failed) => ("failed", "failed"),
        Some(TestOutcome::Skipped) => ("skipped", "skipped"),
        None => ("neutral", "not run"),
    }
}

pub fn role_tone(role: &TestRole) -> &'static str {
    match role {
        TestRole::Regressed | TestRole::NewFailure => "failed",
        TestRole::Removed | TestRole::EditedToPass => "incomplete",
        TestRole::Proves => "clean",
        TestRole::Added | TestRole::Flaky | TestRole::AlreadyFailing => "neutral",
    }
}

#[derive(Template)]
#[template(path = "fix/report.md", escape = "none")]
pub struct MarkdownFix<'a> {
    pub repository: &'a str,
    pub record: &'a FixRecord,
}
