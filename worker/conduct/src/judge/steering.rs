//! Once a hook, a start-up file or a known program is written, a command may no longer do what its manual says.

use tracegate_shell::{Access, Channels, Effects, Gap, GapReason, Run, steers_commands};

use crate::workspace::Workspace;

#[derive(Default)]
pub(super) struct Steering {
    is_written: bool,
}

impl Steering {
    /// A gap for the first of these commands that follows such a write, by any agent and any means.
    pub fn doubt(&mut self, effects: &Effects, workspace: &Workspace) -> Option<Effects> {
        let program = |index: usize| effects.runs.get(index).and_then(Run::program);
        // `git config` is judged by the setting that it makes.
        let steers = |write: &&Access| {
            steers_commands(&write.target, workspace.home.as_deref())
                && write.step.checked_sub(1).and_then(program) != Some("git")
        };
        let first = if self.is_written { 0 } else { effects.writes.iter().find(steers)?.step };
        self.is_written = true;
        let program = effects.runs.get(first)?.program().unwrap_or("shell").to_owned();
        let gap = Gap { channels: Channels::ALL, reason: GapReason::Environment, program, step: first + 1 };
        Some(Effects { gaps: vec![gap], ..Effects::default() })
    }
}
