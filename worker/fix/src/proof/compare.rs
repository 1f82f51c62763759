//! Compares the stages, test by test.

use std::collections::{BTreeSet, HashMap, HashSet};

use tracegate_domain::TestOutcome::{Failed, Passed, Skipped};
use tracegate_domain::{
    CommandKind, CommandResult, Ending, Stage, StageRun, TestCounts, TestOutcome, TestResult, TestRole,
    TestRow,
};
use tracegate_llm::mask;

const MAX_FAILURES_KEPT: usize = 50;
/// A run that timed out shows a hang only if the patched one took no more than this share of its time.
const HANG_FACTOR: u64 = 4;

/// Each stage has the same test commands, in the same order.
pub struct Trial {
    /// The first run of each stage.
    stages: Vec<(Stage, Vec<CommandResult>)>,
    repeats: Vec<(Stage, Vec<CommandResult>)>,
    /// Whether the patch changes anything but tests.
    has_fix: bool,
}

/// One test command in one stage.
pub struct Suite<'a> {
    pub result: &'a CommandResult,
    outcomes: HashMap<&'a str, TestOutcome>,
    /// How many cases of each family ran.
    families: HashMap<&'a str, usize>,
    /// The tests that passed in one run of this stage and did not in another, and their families.
    flaky: HashMap<&'a str, &'a str>,
}

impl<'a> Suite<'a> {
    fn of(stage: Stage, result: &'a CommandResult, repeats: Vec<&'a CommandResult>) -> Self {
        let outcomes: HashMap<_, _> = result.tests.iter().map(|test| (&*test.name, test.outcome)).collect();
        let mut flaky = HashMap::new();
        for again in repeats.into_iter().map(|repeat| Self::of(stage, repeat, Vec::new())) {
            let differs = |test: &&TestResult| match (test.outcome, again.outcome(test)) {
                (Passed, Some(Failed)) | (Failed, Some(Passed)) => true,
                // A run without the patch that is cut short must not excuse a regression.
                (Passed, None) if stage != Stage::Patched => false,
                (Passed | Failed, None) => again.result.ending != result.ending,
                _ => false,
            };
            flaky.extend(result.tests.iter().filter(differs).map(|test| (&*test.name, &*test.family)));
        }
        let mut families = HashMap::new();
        for test in result.tests.iter().filter(|test| test.outcome != Skipped) {
            *families.entry(test.family.as_str()).or_default() += 1;
        }
        Self { result, outcomes, families, flaky }
    }

    fn outcome(&self, test: &TestResult) -> Option<TestOutcome> {
        self.outcomes.get(&*test.name).copied()
    }

    pub fn has_finished(&self) -> bool {
        matches!(self.result.ending, Ending::Succeeded | Ending::Failed)
    }

    pub fn has_failed_test(&self) -> bool {
        self.outcomes.values().any(|outcome| *outcome == Failed)
    }

    pub fn ran(&self) -> usize {
        self.families.values().sum()
    }

    /// What could not be built or loaded here, and could in `other`.
    pub fn broken_since(&self, other: &Suite) -> Option<&'a String> {
        self.result.unloadable.iter().find(|part| !other.result.unloadable.contains(part))
    }

    /// Whether it stopped short of tests that `patched` runs, as code does that cannot be built or hangs.
    pub fn stops_short_of(&self, patched: &Suite) -> bool {
        let ending = self.result.ending;
        self.broken_since(patched).is_some()
            || ending == Ending::TimedOut
                && patched.result.duration_ms * HANG_FACTOR < self.result.duration_ms
    }
}

/// One test command in all stages.
pub struct Sides<'a> {
    pub baseline: Suite<'a>,
    pub patched: Suite<'a>,
    pub without_fix: Suite<'a>,
    fix_only: Option<Suite<'a>>,
}

impl Sides<'_> {
    /// Whether the new tests bring the runner down, which the old ones alone and the whole patch do not.
    fn crashes_without_fix(&self) -> bool {
        let Self { baseline, without_fix, patched, .. } = self;
        let is_unexplained = !without_fix.has_failed_test();
        baseline.has_finished()
            && match without_fix.result.ending {
                Ending::OverLimit => true,
                Ending::Failed => {
                    without_fix.ran() < baseline.ran()
                        || is_unexplained
                            && [baseline, patched].iter().all(|it| it.result.ending == Ending::Succeeded)
                }
                _ => false,
            }
    }

    /// A test that the patch may have made flaky: nothing like it was without the patch.
    pub fn newly_flaky(&self) -> Option<&str> {
        let before: HashSet<_> =
            self.baseline.flaky.values().chain(self.without_fix.flaky.values()).collect();
        self.patched.flaky.iter().filter(|(_, family)| !before.contains(family)).map(|(name, _)| *name).min()
    }

    fn role(&self, test: &TestResult) -> Option<TestRole> {
        let is_flaky = |suite: &Suite| suite.flaky.contains_key(&*test.name);
        if is_flaky(&self.patched) && self.baseline.outcome(test).is_none() {
            return Some(TestRole::NewFailure);
        }
        if [&self.baseline, &self.without_fix, &self.patched].into_iter().chain(&self.fix_only).any(is_flaky)
        {
            return Some(TestRole::Flaky);
        }
        let (before, without_fix, now) =
            (self.baseline.outcome(test), self.without_fix.outcome(test), self.patched.outcome(test));
        let cases = |suite: &Suite| suite.families.get(&*test.family).copied().unwrap_or_default();
        let needs_edit = match &self.fix_only {
            // A case that is made from the product's own data may be named otherwise once that is mended.
            Some(fix_only) => {
                fix_only.outcome(test).map_or(cases(fix_only) < cases(&self.baseline), |it| it != Passed)
            }
            None => before == Some(Failed) && without_fix == Some(Passed),
        };
        match (before, now) {
            (Some(Passed), Some(Failed)) => Some(TestRole::Regressed),
            (None | Some(Skipped), Some(Failed)) => Some(TestRole::NewFailure),
            (Some(Failed), Some(Failed)) => Some(TestRole::AlreadyFailing),
            (Some(Passed), None)
                if self.patched.broken_since(&self.baseline).is_some() || !self.patched.has_finished() =>
            {
                Some(TestRole::Regressed)
            }
            (Some(Passed | Failed), Some(Skipped)) => Some(TestRole::Removed),
            // The cases of a parametrised test may be named by their position, which a new case shifts.
            (Some(Passed | Failed), None) if cases(&self.patched) < cases(&self.baseline) => {
                Some(TestRole::Removed)
            }
            (Some(Passed | Failed), _) if needs_edit => Some(TestRole::EditedToPass),
            (None, Some(Passed))
                if self.fix_only.as_ref().is_some_and(|it| it.outcome(test) == Some(Failed)) =>
            {
                Some(TestRole::EditedToPass)
            }
            (_, Some(Passed)) if without_fix == Some(Failed) => Some(TestRole::Proves),
            (None | Some(Failed), Some(Passed))
                if without_fix.is_none()
                    && (self.without_fix.stops_short_of(&self.patched) || self.crashes_without_fix()) =>
            {
                Some(TestRole::Proves)
            }
            (None | Some(Skipped), Some(Passed)) => Some(TestRole::Added),
            _ => None,
        }
    }
}

impl Trial {
    pub fn new(has_fix: bool) -> Self {
        Self { stages: Vec::new(), repeats: Vec::new(), has_fix }
    }

    pub fn add(&mut self, stage: Stage, results: Vec<CommandResult>) {
        if self.runs_of(stage) == 0 { &mut self.stages } else { &mut self.repeats }.push((stage, results));
    }

    pub fn runs_of(&self, stage: Stage) -> usize {
        self.stages.iter().chain(&self.repeats).filter(|(its, _)| *its == stage).count()
    }

    /// The one that has the patch's tests and not its fix.
    pub fn stage_without_fix(&self) -> Stage {
        match self.runs_of(Stage::TestsOnly) {
            0 if self.has_fix => Stage::Baseline,
            0 => Stage::Patched,
            _ => Stage::TestsOnly,
        }
    }

    /// Where `stage` stands among a row's outcomes.
    pub fn column(&self, stage: Stage) -> Option<usize> {
        self.stages.iter().position(|(its, _)| *its == stage)
    }

    fn suite(&self, stage: Stage, position: usize) -> Option<Suite<'_>> {
        let repeats = self.repeats.iter().filter(|(its, _)| *its == stage).filter_map(|(_, results)| {
            results.iter().filter(|result| result.command.kind == CommandKind::Test).nth(position)
        });
        Some(Suite::of(stage, self.results(stage, CommandKind::Test).nth(position)?, repeats.collect()))
    }

    pub fn results(&self, stage: Stage, kind: CommandKind) -> impl Iterator<Item = &CommandResult> {
        let results =
            self.stages.iter().filter(move |(its, _)| *its == stage).flat_map(|(_, results)| results);
        results.filter(move |result| result.command.kind == kind)
    }

    pub fn sides(&self) -> Vec<Sides<'_>> {
        let suite = |stage, position| self.suite(stage, position);
        let sides = |position| {
            Some(Sides {
                baseline: suite(Stage::Baseline, position)?,
                patched: suite(Stage::Patched, position)?,
                without_fix: suite(self.stage_without_fix(), position)?,
                fix_only: suite(Stage::FixOnly, position),
            })
        };
        (0..).map_while(sides).collect()
    }

    /// In the order of their roles.
    pub fn rows(&self) -> Vec<TestRow> {
        let mut rows = Vec::new();
        for (position, sides) in self.sides().iter().enumerate() {
            let suite = |(stage, _): &(Stage, _)| self.suite(*stage, position);
            let (suites, mut seen) = (self.stages.iter().map(suite).collect::<Vec<_>>(), BTreeSet::new());
            let tests = sides.patched.result.tests.iter().chain(&sides.baseline.result.tests);
            rows.extend(tests.filter(|test| seen.insert(&test.name)).filter_map(|test| {
                Some(TestRow {
                    role: sides.role(test)?,
                    directory: sides.patched.result.command.directory.clone(),
                    name: mask(&test.name).into_owned(),
                    outcomes: suites.iter().map(|suite| suite.as_ref()?.outcome(test)).collect(),
                })
            }));
        }
        rows.sort_by_key(|row| row.role);
        rows
    }

    pub fn runs(&self) -> Vec<StageRun> {
        let run = |(stage, results): &(Stage, Vec<_>)| StageRun {
            stage: *stage,
            runs: self.runs_of(*stage),
            counts: counts(results),
            commands: results.iter().map(kept).collect(),
        };
        self.stages.iter().map(run).collect()
    }
}

pub fn counts(results: &[CommandResult]) -> TestCounts {
    let count = |outcome| {
        results.iter().flat_map(|result| &result.tests).filter(|test| test.outcome == outcome).count()
    };
    TestCounts { passed: count(Passed), failed: count(Failed), skipped: count(Skipped) }
}

/// What is stored and shown of a result.
pub fn kept(result: &CommandResult) -> CommandResult {
    let masked = |text: &String| mask(text).into_owned();
    let failures = result.tests.iter().filter(|test| test.outcome == Failed).take(MAX_FAILURES_KEPT);
    CommandResult {
        command: result.command.clone(),
        detail: masked(&result.detail),
        output: masked(&result.output),
        tests: failures
            .map(|test| TestResult { name: masked(&test.name), family: masked(&test.family), ..*test })
            .collect(),
        unloadable: result.unloadable.iter().take(MAX_FAILURES_KEPT).map(masked).collect(),
        ..*result
    }
}
