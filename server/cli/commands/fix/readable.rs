//! A proof for people: its progress on standard error, and its result.

use std::fmt::Write;

use tokio_util::sync::CancellationToken;
use tracegate_domain::{CommandResult, Ending, FixEvent, Isolation, ProofKind, SetupReport, Stage, Tone};
use tracegate_fix::Progress;

use super::Checked;
use crate::terminal::{self, DIM, GREEN, RED, YELLOW, inert, paint};

const MAX_TESTS_SHOWN: usize = 20;
const MAX_OUTPUT_LINES: usize = 30;

pub struct Console {
    verbose: bool,
    pub cancelled: CancellationToken,
}

impl Console {
    pub fn new(verbose: bool) -> Self {
        Self { verbose, cancelled: CancellationToken::new() }
    }
}

impl Progress for Console {
    fn record(&self, event: FixEvent) {
        match event {
            FixEvent::CommandStarted { stage, command } => {
                let place = if command.directory.is_empty() {
                    String::new()
                } else {
                    format!(" in {}", inert(&command.directory))
                };
                terminal::note(paint(
                    DIM,
                    format!("{}{place}: {command}", stage.map_or("Dependencies", Stage::label)),
                ));
            }
            FixEvent::Output { text } if self.verbose => {
                text.lines().for_each(|line| terminal::note(inert(line)))
            }
            _ => {}
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.is_cancelled()
    }
}

pub fn checked(Checked { proof, inspection, .. }: &Checked) -> String {
    let mut text = String::new();
    let patched = proof.stages.iter().filter(|run| run.stage == Stage::Patched).flat_map(|run| &run.commands);
    if matches!(proof.proof, ProofKind::Failed | ProofKind::Unproven) {
        text += &first_failure(proof.fetches.iter().chain(patched));
    }
    for run in &proof.stages {
        let again = if run.runs > 1 { format!(" (first of {} runs)", run.runs) } else { String::new() };
        writeln!(text, "{:<18} {}{again}", run.stage.label(), run.counts).ok();
    }
    for row in proof.tests.iter().take(MAX_TESTS_SHOWN) {
        writeln!(text, "  {:<16} {}", row.role.as_str().replace('_', " "), inert(&row.name)).ok();
    }
    let unshown = proof.tests.len().saturating_sub(MAX_TESTS_SHOWN) + proof.tests_left_out;
    if unshown > 0 {
        writeln!(text, "  and {unshown} more").ok();
    }
    let findings =
        inspection.findings.iter().map(|it| format!("{}:{}: {}", it.path, it.start_line, it.explanation));
    let lost = inspection.lost_definitions.iter().map(|name| format!("The patch removes {name}."));
    let unparsed = inspection
        .unparsed
        .iter()
        .map(|path| format!("{path} does not parse, so its callers are not checked."));
    text += &notes(
        proof.notes.iter().chain(&inspection.warnings).cloned().chain(findings).chain(lost).chain(unparsed),
    );
    text += &isolation(proof.isolation.as_ref());
    text + &verdict(proof.proof.tone(), proof.proof.as_str(), &proof.reason)
}

pub fn setup(report: &SetupReport) -> String {
    let failures = report.commands.iter().filter(|result| result.ending != Ending::Succeeded);
    let failures = failures.map(|result| format!("`{}`: {}", result.command, result.detail));
    let (tone, word) = if report.works { (Tone::Neutral, "works") } else { (Tone::Failed, "does not work") };
    [
        first_failure(report.commands.iter()),
        notes(report.gaps.iter().cloned().chain(failures)),
        isolation(report.isolation.as_ref()),
        verdict(tone, word, &report.reason),
    ]
    .concat()
}

/// The end of what it printed.
fn first_failure<'a>(mut results: impl Iterator<Item = &'a CommandResult>) -> String {
    let Some(failed) = results.find(|it| it.ending != Ending::Succeeded && !it.output.is_empty()) else {
        return String::new();
    };
    let lines: Vec<_> = failed.output.lines().map(|line| format!("  {}\n", inert(line))).collect();
    format!("$ {}\n{}\n", failed.command, lines[lines.len().saturating_sub(MAX_OUTPUT_LINES)..].concat())
}

fn notes(sentences: impl Iterator<Item = String>) -> String {
    sentences.map(|sentence| format!("{} {}\n", paint(YELLOW, "note:"), inert(&sentence))).collect()
}

fn isolation(isolation: Option<&Isolation>) -> String {
    let line = |label, phrases: &[String]| match phrases {
        [] => String::new(),
        _ => paint(DIM, format!("{label}: {}.", phrases.join("; "))) + "\n",
    };
    isolation.map(|it| line("Sandbox", &it.enforced) + &line("Not enforced", &it.lacking)).unwrap_or_default()
}

fn verdict(tone: Tone, word: &str, reason: &str) -> String {
    let style = match tone {
        Tone::Clean => GREEN,
        Tone::Failed => RED,
        Tone::Neutral => terminal::BOLD,
        _ => YELLOW,
    };
    format!("{}: {}", paint(style, word), inert(reason))
}
