//! Progress on standard error: a line for each step and, on a terminal, a live one below them.

use std::collections::HashSet;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tracegate_domain::{Coverage, StepOutcome, TraceEvent};

use crate::terminal::{self, DIM, RED, inert, paint};

const MAX_SUMMARY_CHARACTERS: usize = 160;
const TICK: Duration = Duration::from_millis(100);

pub struct Progress {
    bar: ProgressBar,
    /// Keys and titles, the oldest first.
    running: Vec<(String, String)>,
    files: HashSet<String>,
    settled: HashSet<String>,
    tokens: u64,
}

impl Progress {
    pub fn start() -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("the template is valid");
        let bar = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK);
        }
        Self { bar, running: Vec::new(), files: HashSet::new(), settled: HashSet::new(), tokens: 0 }
    }

    pub fn say(&self, text: &str) {
        self.bar.suspend(|| terminal::note(text));
    }

    pub fn show(&mut self, event: TraceEvent) {
        match event {
            TraceEvent::StepStarted { step, title, .. } => self.running.push((step, inert(&title))),
            TraceEvent::StepProgress { summary, .. } => return self.bar.set_message(inert(&summary)),
            TraceEvent::StepEnded { step, outcome, summary } => self.end(&step, outcome, &summary),
            TraceEvent::ModelCall { usage, .. } => self.tokens += usage.tokens(),
            TraceEvent::Ledger { entries } => {
                for entry in entries {
                    self.settled.extend((entry.coverage != Coverage::Pending).then(|| entry.path.clone()));
                    self.files.insert(entry.path);
                }
            }
            TraceEvent::Status { .. } | TraceEvent::ToolCall { .. } | TraceEvent::Evidence { .. } => return,
        }
        let (done, total) = (self.settled.len(), self.files.len());
        let counts = if total == 0 {
            String::new()
        } else {
            format!("{done}/{total} files, {} tokens: ", self.tokens)
        };
        self.bar.set_message(counts + self.running.first().map_or("", |(_, title)| title));
    }

    fn end(&mut self, step: &str, outcome: StepOutcome, summary: &str) {
        let Some(position) = self.running.iter().position(|(key, _)| key == step) else { return };
        let (_, title) = self.running.remove(position);
        let mut gist: String =
            summary.lines().next().unwrap_or_default().chars().take(MAX_SUMMARY_CHARACTERS).collect();
        if gist.len() < summary.trim_end().len() {
            gist += "…";
        }
        let style = if outcome == StepOutcome::Failed { RED } else { DIM };
        self.say(&format!("{} {title}: {}", paint(style, format!("{:<7}", outcome.as_str())), inert(&gist)));
    }
}
