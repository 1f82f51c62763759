//! Says what a trial proves.

use tracegate_domain::{
    CommandKind, CommandResult, Ending, Isolation, Proof, ProofKind, SetupReport, Stage, TestRole, TestRow,
    ValidationPlan, counted,
};
use tracegate_llm::mask;

use super::compare::{Sides, Suite, Trial, counts, kept};

const MAX_ROWS: usize = 300;

/// `weakening` is the title of a static finding on the patch's tests.
pub fn proof(trial: &Trial, weakening: Option<&str>, plan: &ValidationPlan, fetched_changed: bool) -> Proof {
    let (sides, mut rows) = (trial.sides(), trial.rows());
    let some = |role| listed(&rows, role);
    let newly_failing = |kind| newly_failing(trial, kind);
    let by_patch = |proof, reason: Option<String>| reason.map(|reason| (proof, reason, true));

    let failure = some(TestRole::Regressed)
        .map(|tests| format!("With the patch, what passed before no longer does: {tests}."))
        .or_else(|| {
            some(TestRole::NewFailure).map(|tests| format!("With the patch, a new test fails: {tests}."))
        })
        .or_else(|| sides.iter().find_map(broken_suite))
        .or_else(|| newly_failing(CommandKind::Install))
        .or_else(|| newly_failing(CommandKind::Types));
    let tampering = weakening
        .map(|title| format!("The patch weakens the tests: {title}."))
        .or_else(|| {
            some(TestRole::Removed)
                .map(|tests| format!("With the patch, what ran before is gone or skipped: {tests}."))
        })
        .or_else(|| {
            let tests = some(TestRole::EditedToPass)?;
            Some(format!("This passes only because the patch edits the tests or their settings: {tests}."))
        });
    let (proof, reason, blames_patch) = by_patch(ProofKind::Failed, failure)
        .or_else(|| by_patch(ProofKind::Unproven, tampering))
        .or_else(|| unchecked(trial, &sides).map(|reason| (ProofKind::Unproven, reason, false)))
        .unwrap_or_else(|| match some(TestRole::Proves) {
            Some(tests) => (
                ProofKind::Proven,
                format!("Nothing regressed, and this fails without the fix and passes with it: {tests}."),
                false,
            ),
            None => (
                ProofKind::TestsPass,
                "Nothing regressed, but no test fails without the fix and passes with it.".to_owned(),
                true,
            ),
        });

    let lint = newly_failing(CommandKind::Lint);
    let mut notes = Vec::from_iter(lint.clone());
    notes.extend(
        some(TestRole::AlreadyFailing)
            .map(|tests| format!("This fails with and without the patch: {tests}.")),
    );
    notes.extend(
        some(TestRole::Flaky).map(|tests| format!("This is flaky, and counts neither way: {tests}.")),
    );
    let newly_flaky = sides.iter().filter_map(Sides::newly_flaky);
    let newly_flaky = newly_flaky.map(|name| format!("`{name}` was flaky only with the patch."));
    let gaps = [never_run(&sides), newly_flaky.collect(), plan.gaps.clone()].concat();
    notes.extend(always_failing(trial).chain(gaps.iter().cloned()));
    if !fetched_changed && !plan.changed_manifests.is_empty() {
        notes
            .push(format!("No dependency was fetched by the changed {}.", plan.changed_manifests.join(", ")));
    }
    let tests_left_out = rows.len().saturating_sub(MAX_ROWS);
    rows.truncate(MAX_ROWS);
    Proof {
        notes: notes.iter().map(|note| mask(note).into_owned()).collect(),
        breaks_lint: lint.is_some(),
        has_gaps: !gaps.is_empty(),
        blames_patch,
        stages: trial.runs(),
        tests: rows,
        tests_left_out,
        ..Proof::without_run(proof, mask(&reason))
    }
}

fn listed(rows: &[TestRow], role: TestRole) -> Option<String> {
    let mut names = rows.iter().filter(|row| row.role == role).map(|row| &row.name);
    let first = names.next()?;
    Some(match names.count() {
        0 => format!("`{first}`"),
        more => format!("`{first}` and {}", counted(more, "other test")),
    })
}

fn named(result: &CommandResult) -> String {
    format!("`{}`", result.command)
}

fn ended(result: &CommandResult) -> String {
    format!("{} ended so: {}", named(result), result.detail)
}

/// A failure that no single test shows, such as a crash, a build error or a missed coverage threshold.
fn broken_suite(Sides { baseline, patched, .. }: &Sides) -> Option<String> {
    if let Some(part) =
        patched.broken_since(baseline).filter(|_| baseline.ran() > 0 || baseline.result.unloadable.is_empty())
    {
        return Some(format!("With the patch, `{part}` cannot be built or loaded."));
    }
    // A command that no longer finds any test fails too, but that is the removal of tests.
    let is_emptied = patched.ran() == 0 && patched.result.ending == Ending::Failed && baseline.ran() > 0;
    let was_better = baseline.result.ending == Ending::Succeeded
        && patched.result.ending != Ending::Succeeded
        && !patched.has_failed_test()
        || baseline.has_finished() && !patched.has_finished();
    (was_better && !is_emptied).then(|| format!("With the patch, {}", ended(patched.result)))
}

fn newly_failing(trial: &Trial, kind: CommandKind) -> Option<String> {
    let mut pairs = trial.results(Stage::Baseline, kind).zip(trial.results(Stage::Patched, kind));
    let (_, now) =
        pairs.find(|(before, now)| before.ending == Ending::Succeeded && now.ending != Ending::Succeeded)?;
    Some(format!("{} passed before the patch, and fails with it.", named(now)))
}

/// Why nobody can say that nothing regressed.
fn unchecked(trial: &Trial, sides: &[Sides]) -> Option<String> {
    if let Some(reason) = trial.results(Stage::Patched, CommandKind::Test).find_map(unusable) {
        return Some(reason);
    }
    if sides.iter().all(|sides| sides.patched.ran() == 0) {
        return Some("No test ran.".to_owned());
    }
    let cut_short =
        |sides: &&Sides| !sides.baseline.has_finished() && !sides.baseline.stops_short_of(&sides.patched);
    sides
        .iter()
        .find(cut_short)
        .map(|sides| format!("There is no baseline to compare with, as {}", ended(sides.baseline.result)))
}

/// A package that simply has no tests is not.
fn unusable(result: &CommandResult) -> Option<String> {
    match (result.ending, result.unloadable.first()) {
        (Ending::Succeeded, _) => None,
        (Ending::Failed, _) if !result.tests.is_empty() => None,
        (Ending::Failed, Some(part)) => {
            Some(format!("No test of {} ran, since `{part}` cannot be built or loaded.", named(result)))
        }
        (Ending::Failed | Ending::NotRun, _) => {
            Some(format!("No test of {} ran. {}", named(result), result.detail))
        }
        _ => Some(format!("Not all tests ran, as {}", ended(result))),
    }
}

/// What fails with and without the patch, and so says nothing of it.
fn always_failing(trial: &Trial) -> impl Iterator<Item = String> {
    let checks = [CommandKind::Install, CommandKind::Lint, CommandKind::Types].into_iter();
    let pairs = checks
        .flat_map(move |kind| trial.results(Stage::Baseline, kind).zip(trial.results(Stage::Patched, kind)));
    let failing =
        pairs.filter(|(before, now)| before.ending != Ending::Succeeded && now.ending != Ending::Succeeded);
    failing.map(|(_, now)| format!("With and without the patch, {}", ended(now)))
}

/// What nobody saw, though other tests ran.
fn never_run(sides: &[Sides]) -> Vec<String> {
    let unloadable = sides.iter().filter_map(|Sides { baseline, patched, .. }| {
        let part = patched.result.unloadable.iter().find(|part| baseline.result.unloadable.contains(part))?;
        Some(format!(
            "`{part}` cannot be built or loaded, with or without the patch, so its tests did not run."
        ))
    });
    let unread = sides
        .iter()
        .filter(|sides| sides.patched.ran() == 0 && sides.patched.result.ending == Ending::Succeeded);
    let is_unexplained = |patched: &&Suite| {
        patched.result.ending == Ending::Failed
            && !patched.has_failed_test()
            && patched.result.unloadable.is_empty()
    };
    let unexplained = sides.iter().map(|sides| &sides.patched).filter(is_unexplained);
    unloadable
        .chain(unexplained.map(|patched| format!("{} fails, and no test says why.", named(patched.result))))
        .chain(unread.map(|sides| format!("{} reported no test.", named(sides.patched.result))))
        .collect()
}

pub fn setup(
    fetches: &[CommandResult],
    results: &[CommandResult],
    gaps: Vec<String>,
    isolation: Isolation,
) -> SetupReport {
    let counts = counts(results);
    let mut tests = results.iter().filter(|result| result.command.kind == CommandKind::Test);
    let problem = tests
        .find_map(unusable)
        .or_else(|| (counts.passed + counts.failed == 0).then(|| "No test ran.".to_owned()));
    SetupReport {
        works: problem.is_none(),
        reason: mask(&problem.unwrap_or_else(|| format!("The tests run: {counts}."))).into_owned(),
        gaps,
        isolation: Some(isolation),
        counts,
        commands: fetches.iter().chain(results).map(kept).collect(),
    }
}

#[cfg(test)]
mod tests {
    use tracegate_domain::{TestOutcome, TestResult, ValidationCommand};

    use super::super::schedule;
    use super::*;

    /// `a+ b- c~` are a passed, a failed and a skipped test, `a[1]+` is a case of `a`, `!x` cannot be loaded, and
    /// a word in capitals is how the command ended.
    fn run(text: &str) -> Vec<CommandResult> {
        let test = |word: &str| {
            let (name, mark) = word.split_at(word.len() - 1);
            let outcome =
                [TestOutcome::Passed, TestOutcome::Failed, TestOutcome::Skipped]["+-~".find(mark)?];
            Some(TestResult { name: name.into(), family: name.split('[').next()?.into(), outcome })
        };
        let stated = text.split_whitespace().find_map(|word| word.to_lowercase().parse().ok());
        let ending =
            stated.unwrap_or(if text.contains(['-', '!']) { Ending::Failed } else { Ending::Succeeded });
        vec![CommandResult {
            command: ValidationCommand {
                kind: CommandKind::Test,
                directory: "".into(),
                argv: vec!["t".into()],
                origin: "".into(),
            },
            ending,
            detail: String::new(),
            duration_ms: if ending == Ending::TimedOut { 1_000 } else { 10 },
            output: String::new(),
            tests: text.split_whitespace().filter_map(test).collect(),
            unloadable: text
                .split_whitespace()
                .filter_map(|word| Some(word.strip_prefix('!')?.into()))
                .collect(),
        }]
    }

    /// The stages in their order, between `|`. A `.` is one that was left out.
    fn judged(stages: &str, has_fix: bool) -> ProofKind {
        let mut trial = Trial::new(has_fix);
        for (stage, text) in Stage::ALL.iter().zip(stages.split('|')).filter(|(_, text)| text.trim() != ".") {
            trial.add(*stage, run(text));
        }
        proof(&trial, None, &ValidationPlan::default(), false).proof
    }

    #[test]
    fn a_trial_gets_the_first_proof_that_fits() {
        use ProofKind::*;
        for (stages, expected) in [
            ("a+ | a+ n- | a+ n+ | a+", Proven),
            ("a+ b- | . | a+ b+", Proven),
            ("a+ old- | a+ old- n- | a+ old- n+", Proven),
            ("a+ | !crate | a+ n+ | a+", Proven),
            ("!crate | . | a+", Proven),
            ("a+ | a+ TIMED_OUT | a+ n+", Proven),
            ("a+ TIMED_OUT | . | a+ b+", Proven),
            ("a+ x~ | a+ x- | a+ x+ | a+ x-", Proven),
            ("a[0]+ a[x]+ | a[0]+ a[1]- a[y]+ | a[0]+ a[1]+ a[y]+ | a[0]+ a[x]+", Proven),
            ("a+ | a+ FAILED | a+ n+", Proven),
            ("a+ b+ old- | a+ FAILED | a+ b+ n+ old-", Proven),
            ("a+ | a+ OVER_LIMIT | a+ n+", Proven),
            ("a[x]+ | a[x]+ n- | a[y]+ n+ | a[y]+", Proven),
            ("!m | !m | b+ | b-", Unproven),
            ("a+ | a+ n+ | a+ n+", TestsPass),
            ("a+ b- | . | a+ b-", TestsPass),
            ("a+ | . | a+ doc+", TestsPass),
            ("a+ !old | a+ !old | a+ n+ !old", TestsPass),
            ("a+ b+ | a+ b+ n- | a- b+ n+", Failed),
            ("a+ | a+ n- | a+ n-", Failed),
            ("a+ b- | . | !crate", Failed),
            ("a+ | a+ !new | a+ !new", Failed),
            ("a+ b- | . | b+ TIMED_OUT", Failed),
            ("a+ | a+ n- | a+ n+ FAILED", Failed),
            ("a+ b- | a+ b+ | a+ b+ | a+ b-", Unproven),
            ("a+ b- | a+ b+ n- | a+ b+ n+", Unproven),
            ("a+ | a- n- | a+ n+ | a-", Unproven),
            ("a+ b- | a+ b~ n- | a+ b~ n+", Unproven),
            ("a+ b+ | a+ n- | a+ n+", Unproven),
            ("a[1]+ a[2]- | a[1]+ n- | a[1]+ n+", Unproven),
            ("a+ | . | FAILED", Unproven),
            (" | . | ", Unproven),
            ("a~ | . | a~", Unproven),
            ("NOT_RUN | . | NOT_RUN", Unproven),
            ("b- TIMED_OUT | . | b+ TIMED_OUT", Unproven),
            ("b- OVER_LIMIT | . | b+", Unproven),
            ("!crate | . | !crate", Unproven),
        ] {
            assert_eq!(judged(stages, true), expected, "{stages}");
        }
    }

    /// Each stage gives its runs, between `/`, in turn and then over again.
    fn scheduled(stages: &str) -> Proof {
        let stages = Stage::ALL.iter().copied().zip(stages.split('|')).filter(|(_, text)| text.trim() != ".");
        let (stages, mut trial) = (stages.collect::<Vec<_>>(), Trial::new(true));
        while let Some(&(stage, text)) = schedule::next(&trial, &stages) {
            trial.add(stage, run(text.split('/').cycle().nth(trial.runs_of(stage)).unwrap()));
        }
        proof(&trial, None, &ValidationPlan::default(), false)
    }

    #[test]
    fn what_decides_a_proof_has_to_happen_again() {
        use ProofKind::*;
        for (stages, expected, runs, has_gaps) in [
            ("a+ | a+ n- | a+ n+", Proven, vec![1, 2, 2], false),
            ("a+ b- | . | a+ b+", Proven, vec![8, 8], false),
            ("a+ | a+ TIMED_OUT | a+ n+", Proven, vec![1, 1, 2], false),
            ("a+ | a+ n+ | a+ n+ | a+", TestsPass, vec![1, 1, 1, 1], false),
            ("a+ | a+ n- | a+ n- | a+", Failed, vec![1, 1, 1], false),
            ("a+ | a+ n- | a- n+ | a-", Failed, vec![3, 1, 3], false),
            ("a+ b- | a+ b+ | a+ b+ | a+ b-", Unproven, vec![1, 1, 3, 3], false),
            ("a+ f- / a+ f- / a+ f+ | . | a+ f+", TestsPass, vec![3, 2], false),
            ("a+ f- | . | a+ f+ / a+ f-", TestsPass, vec![2, 2], true),
            ("f+ / f- | f+ n- | f- n+", Proven, vec![2, 5, 5], false),
            ("f+ | f+ n- | f- n+ / f+ n+", Proven, vec![2, 5, 5], true),
            (
                "f[1]+ f[2]+ | f[1]- f[2]+ n- / f[1]+ f[2]+ n- | f[1]+ f[2]+ n+ / f[1]+ f[2]- n+",
                Proven,
                vec![1, 5, 5],
                false,
            ),
            ("a+ | a+ n- | a+ n+ / a+ n-", Failed, vec![1, 2, 2], true),
            ("a+ | a+ n- | a+ n+ / a+ TIMED_OUT", Failed, vec![1, 2, 2], true),
            ("a+ / TIMED_OUT | a+ n- | a- n+", Failed, vec![3, 1, 3], false),
            ("a+ b- | . | a+ b+ FAILED", Proven, vec![8, 8], true),
            ("a+ | a+ n- / a+ n+ | a+ n+", TestsPass, vec![1, 2, 1], false),
        ] {
            let proof = scheduled(stages);
            let ran = proof.stages.iter().map(|stage| stage.runs).collect::<Vec<_>>();
            assert_eq!((proof.proof, ran, proof.has_gaps), (expected, runs, has_gaps), "{stages}");
        }
    }

    #[test]
    fn tests_that_never_load_are_a_gap_in_a_proof() {
        let mut trial = Trial::new(true);
        trial.add(Stage::Baseline, run("a- !old"));
        trial.add(Stage::Patched, run("a+ !old"));
        let proof = proof(&trial, None, &ValidationPlan::default(), false);
        assert_eq!((proof.proof, proof.has_gaps), (ProofKind::Proven, true));
    }

    #[test]
    fn a_patch_of_tests_alone_proves_nothing() {
        assert_eq!(judged("a+ b- | . | a+ b+", false), ProofKind::Unproven);
        assert_eq!(judged("a+ | . | a+ n+", false), ProofKind::TestsPass);
    }
}
