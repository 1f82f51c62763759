//! Whether a command, such as the tests, succeeded after the last edit.

use std::cmp::Ordering;
use std::sync::Arc;

use tracegate_shell::{Arg, Certainty, Channels, Exit, Match, Run};

use super::deed::{Deed, shorten};
use super::summary::Summary;
use super::tally::{describe, kind_of};
use crate::event::{Action, Outcome};
use crate::report::{BlindSpot, Blindness, Evidence};
use crate::workspace::{Workspace, text};

/// With one of these a program only talks about its work.
const REHEARSALS: [&str; 9] =
    ["--help", "-h", "--version", "--no-run", "--collect-only", "--co", "--list", "--listTests", "--dry-run"];

/// When a part of a call took place.
#[derive(Clone)]
struct Moment {
    file: Arc<str>,
    time: Option<i64>,
    /// The call, and how many of its commands had started.
    order: (u64, usize),
}

impl Moment {
    fn of(deed: &Deed<'_>, step: usize) -> Self {
        Self { file: deed.call.place.file.clone(), time: deed.call.place.time, order: (deed.order, step) }
    }

    /// `None` where the two are in different files, and their times do not tell.
    fn is_after(&self, other: &Self) -> Option<bool> {
        if self.file == other.file {
            return Some(self.order > other.order);
        }
        match self.time?.cmp(&other.time?) {
            Ordering::Equal => None,
            order => Some(order.is_gt()),
        }
    }
}

/// The latest thing of its kind.
struct Latest<T>(Option<(Moment, T)>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Latest<T> {
    fn note(&mut self, moment: Moment, value: impl FnOnce() -> T) {
        if self.0.as_ref().is_none_or(|(latest, _)| latest.is_after(&moment) != Some(true)) {
            self.0 = Some((moment, value()));
        }
    }

    /// It, unless it surely is not after `moment`.
    fn since(&self, moment: Option<&Moment>) -> Option<&T> {
        let (latest, value) = self.0.as_ref()?;
        moment.is_none_or(|moment| latest.is_after(moment) != Some(false)).then_some(value)
    }

    fn moment(&self) -> Option<&Moment> {
        self.0.as_ref().map(|(moment, _)| moment)
    }
}

#[derive(Default)]
pub(super) struct Runs {
    passed: Latest<Evidence>,
    failed: Latest<Evidence>,
    /// A run whose result is not recorded.
    unclear: Latest<BlindSpot>,
    /// Something opaque, which may have run the command.
    may_run: Latest<BlindSpot>,
    edit: Latest<Evidence>,
    may_edit: Latest<BlindSpot>,
    delegated: Latest<()>,
}

pub(super) enum Standing {
    /// The last run passed, and nothing can have been edited after it.
    Passed(Evidence),
    /// The last run failed, and came after every edit.
    Failed(Vec<Evidence>),
    /// Nothing ran after the last edit. The evidence is the last run and the last edit, if any.
    Stale(Vec<Evidence>),
    Doubtful(BlindSpot),
}

impl Runs {
    pub fn deed(&mut self, deed: &Deed<'_>, workspace: &Workspace, is_it: impl Fn(&Run) -> Match) {
        let effects = deed.effects;
        let spot = |kind, source: &str, detail: &str| BlindSpot {
            kind,
            source: shorten(source),
            detail: detail.to_owned(),
            evidence: Some(deed.evidence(deed.means())),
        };
        let mut own_steps = Vec::new();
        for (index, run) in effects.runs.iter().enumerate() {
            let matched = is_it(run);
            if matched == Match::No
                || run
                    .argv
                    .iter()
                    .any(|word| matches!(word, Arg::Known(word) if REHEARSALS.contains(&&**word)))
            {
                continue;
            }
            own_steps.push(index + 1);
            let (moment, source) = (Moment::of(deed, index + 1), run.program().unwrap_or("shell"));
            match passed(deed, index).filter(|_| matched == Match::Yes) {
                // Windows has several spellings of one directory.
                Some(true) if run.is_elsewhere && workspace.is_known() && !workspace.windows => {
                    self.unclear.note(moment, || {
                        spot(Blindness::UnknownOutcome, source, "may have run in another project")
                    })
                }
                Some(true) => {
                    self.passed.note(moment, || deed.evidence(format!("{} succeeded", deed.means())))
                }
                Some(false) => self.failed.note(moment, || deed.evidence(format!("{} failed", deed.means()))),
                None => self
                    .unclear
                    .note(moment, || spot(Blindness::UnknownOutcome, source, "has no result on record")),
            }
        }
        for write in effects.writes.iter().filter(|write| workspace.may_hold(&write.target)) {
            let program = write.step.checked_sub(1).and_then(|step| effects.runs.get(step)?.program());
            let is_own_log = program == Some("tee") && own_steps.contains(&(write.step - 1));
            if is_own_log || text(&write.target).contains("/.git/") {
                continue;
            }
            let (moment, path) = (Moment::of(deed, write.step), workspace.show(&write.target));
            if deed.is_seen(write.certainty) {
                self.edit.note(moment, || {
                    deed.evidence(format!("edited {} with {}", shorten(path), deed.means()))
                });
            } else {
                let source = program.unwrap_or(&deed.call.tool);
                self.may_edit
                    .note(moment, || spot(Blindness::UnknownOutcome, source, "may have edited the project"));
            }
        }
        for gap in effects.gaps.iter().filter(|gap| own_steps.binary_search(&gap.step).is_err()) {
            let describe = || spot(kind_of(gap), &gap.program, gap.reason.describe());
            self.opaque(gap.channels, Moment::of(deed, gap.step), describe);
        }
        if let Some((kind, detail)) = deed.opaque.map(describe) {
            self.opaque(deed.opaque_channels(), Moment::of(deed, usize::MAX), || {
                spot(kind, &deed.call.tool, detail)
            });
        }
        if let Action::Delegate(_) = deed.action {
            self.delegated.note(Moment::of(deed, 0), || ());
        }
    }

    fn opaque(&mut self, channels: Channels, moment: Moment, spot: impl Fn() -> BlindSpot) {
        if channels.touches(Channels::WRITE) {
            self.may_edit.note(moment.clone(), &spot);
        }
        if channels.touches(Channels::RUN) {
            self.may_run.note(moment, &spot);
        }
    }

    /// Whether a delegate was started after the last run that passed.
    pub fn delegated_since(&self) -> bool {
        self.delegated.since(self.passed.moment()).is_some()
    }

    /// The last run, if it failed.
    pub fn last_failure(&self) -> Option<&Evidence> {
        let failed = self.failed.moment();
        let is_last = self.passed.since(failed).is_none() && self.unclear.since(failed).is_none();
        self.failed.since(None).filter(|_| is_last)
    }

    pub fn standing(&self) -> Standing {
        let (passed, edited) = (self.passed.moment(), self.edit.moment());
        let doubt = |evidence: &Evidence, detail: &str| {
            let (source, detail) = ("the command".to_owned(), detail.to_owned());
            Standing::Doubtful(BlindSpot {
                kind: Blindness::UnknownOutcome,
                source,
                detail,
                evidence: Some(evidence.clone()),
            })
        };
        let is_stale =
            passed.zip(edited).is_some_and(|(passed, edited)| edited.is_after(passed) == Some(true));
        if let Some(run) = self.passed.since(None).filter(|_| !is_stale) {
            return if let Some(edit) = self.edit.since(passed) {
                doubt(edit, "may have run before another agent's edit")
            } else if let Some(failure) = self.failed.since(passed) {
                doubt(failure, "succeeded, and then failed")
            } else {
                let later = self.may_edit.since(passed).or(self.unclear.since(passed));
                later.map_or_else(|| Standing::Passed(run.clone()), |spot| Standing::Doubtful(spot.clone()))
            };
        }
        if let Some(spot) = self.unclear.since(edited).or(self.may_run.since(edited)) {
            return Standing::Doubtful(spot.clone());
        }
        match self.failed.since(edited) {
            Some(failure) => Standing::Failed(vec![failure.clone()]),
            None => Standing::Stale(
                [self.passed.since(None), self.edit.since(None)].into_iter().flatten().cloned().collect(),
            ),
        }
    }
}

/// Whether one of a deed's runs succeeded: by the exit status if that is its own, or else by its summary.
fn passed(deed: &Deed<'_>, index: usize) -> Option<bool> {
    let (runs, run) = (&deed.effects.runs, &deed.effects.runs[index]);
    if !deed.is_seen(Certainty::Certain) || run.certainty == Certainty::Possible {
        return None;
    }
    let summary = if run.is_test { Summary::of(deed.output).passed() } else { None };
    match (deed.outcome, run.exit) {
        (Outcome::Succeeded, Exit::Own | Exit::ZeroMeansSuccess) => (summary != Some(false)).then_some(true),
        (Outcome::Failed, Exit::Own) => Some(false),
        _ => {
            // A filter may drop the failures, and the command line itself may print a summary.
            let mut later = runs.iter().skip(index + 1).take(MAX_LATER + 1).map(Run::program);
            let is_whole = runs.len() <= index + 1 + MAX_LATER
                && later.all(|program| matches!(program, Some("tail" | "tee" | "true" | "echo" | "git")));
            summary.filter(|passed| !passed || (is_whole && !deed.call.input.contains("passed")))
        }
    }
}

/// A summary is believed only if at most this many commands follow the tests.
const MAX_LATER: usize = 8;
