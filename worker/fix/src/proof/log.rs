//! Passes on what commands print: in whole lines, masked, and only so much.

use tracegate_domain::{CommandResult, FixEvent, Stage, ValidationCommand};
use tracegate_llm::mask;
use tracegate_validate::Observer;

use super::Progress;

/// For each command. Its result keeps the end as well.
const MAX_LIVE_BYTES: usize = 32 << 10;
const KEY_OPENING: &str = "-----BEGIN";

pub struct Log<'a> {
    progress: &'a dyn Progress,
    stage: Option<Stage>,
    printed: String,
    passed_on: usize,
}

impl<'a> Log<'a> {
    pub fn new(progress: &'a dyn Progress, stage: Option<Stage>) -> Self {
        Self { progress, stage, printed: String::new(), passed_on: 0 }
    }

    fn pass_on(&mut self, until: usize) {
        if until > self.passed_on {
            self.progress
                .record(FixEvent::Output { text: mask(&self.printed[self.passed_on..until]).into_owned() });
            self.passed_on = until;
        }
    }
}

impl Observer for Log<'_> {
    fn started(&mut self, command: &ValidationCommand) {
        (self.printed, self.passed_on) = (String::new(), 0);
        self.progress.record(FixEvent::CommandStarted { stage: self.stage, command: command.clone() });
    }

    fn output(&mut self, text: &str) {
        if self.printed.len() > MAX_LIVE_BYTES {
            return;
        }
        self.printed.push_str(text);
        // A private key is known by its first line, so its lines wait for each other.
        let waiting = &self.printed[self.passed_on..];
        let open_key = waiting.rfind(KEY_OPENING).filter(|at| !waiting[*at..].contains("-----END"));
        let whole_lines = waiting[..open_key.unwrap_or(waiting.len())].rfind('\n').map_or(0, |at| at + 1);
        self.pass_on(self.passed_on + whole_lines);
        if self.printed.len() > MAX_LIVE_BYTES {
            self.passed_on = self.printed.len();
            self.progress.record(FixEvent::Output { text: "(The rest is not shown live.)\n".to_owned() });
        }
    }

    fn ended(&mut self, result: &CommandResult) {
        self.pass_on(self.printed.len());
        self.progress.record(FixEvent::CommandEnded {
            ending: result.ending,
            detail: mask(&result.detail).into_owned(),
        });
    }

    fn is_cancelled(&self) -> bool {
        self.progress.is_cancelled()
    }
}
