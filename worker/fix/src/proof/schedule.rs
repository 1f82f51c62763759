//! Chooses the stage to run next. What decides a proof has to happen again, or a flaky test could decide it.

use tracegate_domain::{Ending, Stage, TestOutcome, TestRole, TestRow};

use super::compare::Trial;

/// A new test was written to fail without the fix. An old one that changes its outcome is likelier to be chance.
const RUNS_OF_NEW_TEST: usize = 2;
const RUNS_OF_OLD_TEST: usize = 3;
const RUNS_IN_FLAKY_SUITE: usize = 5;
/// A coin would pass for a proof once in 64 tries of three runs, so a quick suite gets more, within this time.
const MOST_RUNS: usize = 8;
const SPARE_MS: u64 = 60_000;

/// Nothing, once no further run could change the proof.
pub fn next<'a, T>(trial: &Trial, stages: &'a [(Stage, T)]) -> Option<&'a (Stage, T)> {
    let find = |wanted| stages.iter().find(|(stage, _)| *stage == wanted);
    let first_time = |stage| find(stage).filter(|_| trial.runs_of(stage) == 0);
    if let Some(stage) = [Stage::Baseline, Stage::TestsOnly, Stage::Patched].into_iter().find_map(first_time)
    {
        return Some(stage);
    }
    let (sides, rows) = (trial.sides(), trial.rows());
    let with = |role| rows.iter().filter(move |row| row.role == role);
    let has = |role| with(role).next().is_some();
    let outcome = |row: &TestRow, stage| row.outcomes[trial.column(stage)?];
    let again = |stages: &[Stage], runs| {
        let runs = if has(TestRole::Flaky) { RUNS_IN_FLAKY_SUITE.max(runs) } else { runs };
        let stage = stages.iter().min_by_key(|stage| trial.runs_of(**stage))?;
        find(*stage).filter(|_| trial.runs_of(*stage) < runs)
    };

    let is_broken = |row| outcome(row, Stage::Patched) != Some(TestOutcome::Failed);
    if has(TestRole::NewFailure)
        || has(TestRole::Removed)
        || with(TestRole::Regressed).any(is_broken)
        || sides.iter().all(|sides| sides.patched.ran() == 0)
    {
        return None;
    }
    if has(TestRole::Regressed) {
        return again(&[Stage::Baseline, Stage::Patched], RUNS_OF_OLD_TEST);
    }
    if let Some(stage) = first_time(Stage::FixOnly) {
        return Some(stage);
    }
    if has(TestRole::EditedToPass) {
        let unedited = if trial.runs_of(Stage::FixOnly) > 0 { Stage::FixOnly } else { Stage::Baseline };
        return again(&[unedited, Stage::Patched], RUNS_OF_OLD_TEST);
    }
    let round: u64 =
        sides.iter().map(|it| it.without_fix.result.duration_ms + it.patched.result.duration_ms).sum();
    let affordable = ((SPARE_MS / round.max(1)) as usize).clamp(RUNS_OF_OLD_TEST, MOST_RUNS);
    let runs = |row| if outcome(row, Stage::Baseline).is_some() { affordable } else { RUNS_OF_NEW_TEST };
    let runs = with(TestRole::Proves).map(runs).min()?;
    // Nobody should wait for a hang twice.
    if sides.iter().any(|sides| sides.without_fix.result.ending == Ending::TimedOut) {
        return again(&[Stage::Patched], runs);
    }
    again(&[trial.stage_without_fix(), Stage::Patched], runs)
}
