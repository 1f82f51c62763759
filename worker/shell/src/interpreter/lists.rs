//! Sequences, `&&` and `||`, and pipelines.

use std::rc::Rc;
use std::sync::Arc;

use brush_parser::ast::{AndOr, AndOrList, CompoundList, CompoundListItem, Pipeline, SeparatorOperator};

use super::{Outcome, Shell, Status};
use crate::state::State;
use crate::syntax::Script;
use crate::value::Stream;
use crate::{Certainty, Exit};

impl Shell<'_> {
    pub(super) fn script(&mut self, script: &Arc<Script>) -> Outcome {
        self.sequence(script, script.program.complete_commands.iter().flat_map(|list| &list.0))
    }

    pub(super) fn list(&mut self, script: &Arc<Script>, list: &CompoundList) -> Outcome {
        self.sequence(script, list.0.iter())
    }

    fn sequence<'s>(
        &mut self,
        script: &Arc<Script>,
        items: impl Iterator<Item = &'s CompoundListItem>,
    ) -> Outcome {
        let mut items = items.peekable();
        let mut total = Outcome::silent();
        while let Some(CompoundListItem(list, separator)) = items.next() {
            self.settle(&mut total);
            let stops_on_failure = self.state.carried.exits_on_error;
            let is_last = items.peek().is_none();
            let next = if matches!(separator, SeparatorOperator::Async) {
                let started = self
                    .showing(Exit::Hidden, |shell| shell.subshell(|shell| shell.and_or(script, list, true)));
                Outcome::new(Status::Success, started.output)
            } else {
                // `set -e` is ignored wherever the status is being tested.
                let exit = match (is_last, stops_on_failure && self.exit == Exit::Own) {
                    (true, _) => Exit::Own,
                    (false, true) => Exit::ZeroMeansSuccess,
                    (false, false) => Exit::Hidden,
                };
                self.showing(exit, |shell| shell.and_or(script, list, is_last))
            };
            if stops_on_failure && !matches!(next.status, Status::Success | Status::Assumed) {
                let rest = if next.status == Status::Failure {
                    Certainty::Possible
                } else {
                    Certainty::UnlessFailed
                };
                self.jumps.exit = self.jumps.exit.max(rest);
            }
            if total.status != Status::Left {
                total.status = next.status;
            }
            total.output.append(next.output);
            total.if_failed = next.if_failed;
        }
        total
    }

    /// Goes on whether the command failed or not.
    pub fn settle(&mut self, outcome: &mut Outcome) {
        if let Some(failed) = outcome.if_failed.take().filter(|_| outcome.status != Status::Assumed) {
            self.join(&failed);
        }
    }

    pub(super) fn failure_state(&self, outcome: &mut Outcome) -> Rc<State> {
        outcome.if_failed.take().unwrap_or_else(|| self.state.clone())
    }

    /// `is_last` is whether the list ends its sequence, where its status counts even if it stops early.
    fn and_or(&mut self, script: &Arc<Script>, list: &AndOrList, is_last: bool) -> Outcome {
        let last_or = list
            .additional
            .iter()
            .rposition(|next| matches!(next, AndOr::Or(next) if !exits_failing(script, next)));
        let exit_of = |index: usize| match last_or {
            Some(or) if index <= or => Exit::Hidden,
            _ if index == list.additional.len() => Exit::Own,
            _ if is_last => Exit::ZeroMeansSuccess,
            _ => Exit::Hidden,
        };
        let mut total = self.showing(exit_of(0), |shell| shell.pipeline(script, &list.first));
        let mut certainty = Certainty::Certain;
        for (index, next) in list.additional.iter().enumerate() {
            let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = next;
            let is_and = matches!(next, AndOr::And(_));
            let failure_shows = self.exit.max(exit_of(index)) != Exit::Hidden;
            certainty = match (is_and, total.status) {
                (true, Status::Success | Status::Assumed) | (false, Status::Failure) => Certainty::Certain,
                (true, Status::Likely) => certainty.max(Certainty::UnlessFailed),
                (true, Status::Unknown) if failure_shows => Certainty::UnlessFailed,
                _ => Certainty::Possible,
            };
            let failed = self.failure_state(&mut total);
            let run = |shell: &mut Self| {
                shell.within(certainty, |shell| {
                    shell.showing(exit_of(index + 1), |shell| shell.pipeline(script, pipeline))
                })
            };
            let mut next = if is_and {
                let mut next = run(self);
                self.after_and(total.status, failed, &mut next);
                next
            } else {
                let succeeded = std::mem::replace(&mut self.state, failed);
                let mut next = run(self);
                self.after_or(total.status, succeeded, &mut next);
                next
            };
            if certainty == Certainty::Possible && next.output != Stream::EMPTY {
                next.output = Stream::Unknown;
            }
            total.output.append(next.output);
            total = Outcome { output: total.output, ..next };
        }
        total
    }

    /// Makes `right` the outcome of `left && right`.
    fn after_and(&mut self, left: Status, left_failed: Rc<State>, right: &mut Outcome) {
        use Status::{Assumed, Failure, Left, Likely, Success, Unknown};
        if left == Success {
            return;
        }
        if right.status == Left {
            self.state = left_failed;
            (right.status, right.if_failed) = (Unknown, None);
            return;
        }
        let right_failed = self.failure_state(right);
        let is_negligible = |status| matches!(status, Success | Assumed);
        right.if_failed = Some(match (is_negligible(left), is_negligible(right.status)) {
            (true, false) => right_failed,
            (false, true) => left_failed,
            _ => self.joined(Some(left_failed), right_failed),
        });
        right.status = match (left, right.status) {
            (Failure, _) | (_, Failure) => Failure,
            (Unknown | Left, _) | (_, Unknown) => Unknown,
            (Likely, _) | (_, Likely) => Likely,
            _ => Assumed,
        };
    }

    /// Makes `right` the outcome of `left || right`.
    fn after_or(&mut self, left: Status, left_succeeded: Rc<State>, right: &mut Outcome) {
        if right.status == Status::Left && left != Status::Failure {
            self.state = left_succeeded;
            (right.status, right.if_failed) = (Status::Success, None);
        } else if left != Status::Failure {
            if right.status != Status::Success {
                right.status = Status::Unknown;
            }
            self.settle(right);
            self.join(&left_succeeded);
        }
    }

    fn pipeline(&mut self, script: &Arc<Script>, pipeline: &Pipeline) -> Outcome {
        let exit = if pipeline.bang { Exit::Hidden } else { Exit::Own };
        let mut outcome = self.showing(exit, |shell| match pipeline.seq.as_slice() {
            [only] => shell.command(script, only),
            stages => {
                let pipes_fail = shell.state.carried.pipes_fail;
                let mut previous: Option<Outcome> = None;
                for (index, stage) in stages.iter().enumerate() {
                    let exit = match (index + 1 == stages.len(), pipes_fail) {
                        (_, true) => Exit::ZeroMeansSuccess,
                        (true, false) => Exit::Own,
                        (false, false) => Exit::Hidden,
                    };
                    let run = |shell: &mut Self| {
                        shell.showing(exit, |shell| shell.subshell(|shell| shell.command(script, stage)))
                    };
                    previous = Some(match previous {
                        Some(previous) => shell.fed(previous.output, run),
                        None => run(shell),
                    });
                }
                let last = previous.unwrap_or_default();
                if pipes_fail { Outcome::new(Status::Unknown, last.output) } else { last }
            }
        });
        if pipeline.bang && outcome.status != Status::Left {
            let failed = self.failure_state(&mut outcome);
            outcome.if_failed = Some(std::mem::replace(&mut self.state, failed));
            outcome.status = Status::Unknown;
        }
        outcome
    }
}

/// Whether this is `exit` with a status that is not zero, which passes a failure on.
fn exits_failing(script: &Script, pipeline: &Pipeline) -> bool {
    let [brush_parser::ast::Command::Simple(command)] = pipeline.seq.as_slice() else { return false };
    let words = command.word_or_name.as_ref().map_or(&[][..], |token| &script.folded(&token.value).words);
    let texts: Vec<_> = words.iter().take(3).map(|word| crate::syntax::bare(word)).collect();
    matches!(texts[..], [Some("exit")] | [Some("exit"), Some("1" | "2")])
}
