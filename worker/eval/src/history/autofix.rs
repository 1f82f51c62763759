//! Has Autofix mend a bug that the review found, and runs the real fix's tests on its patch.

use std::collections::BTreeSet;
use std::sync::Arc;

use tracegate_domain::{
    Cause, CommandKind, CommandResult, CommitSha, Finding, Measure, TestOutcome, counted,
};
use tracegate_fix::{Checkout, Host, Patch, Progress, RUN_TESTS};
use tracegate_git::GitError;
use tracegate_index::is_test_path;
use tracegate_llm::Model;
use tracegate_review::Input;

use super::{Contents, History};
use crate::lab::{Sheet, blocking};

const TITLE: &str = "Autofix";
const MAX_TESTS_NAMED: usize = 20;

/// The tests that passed, by command.
type Passed = BTreeSet<(usize, String)>;

fn passed(results: &[CommandResult]) -> Passed {
    let commands = results.iter().filter(|result| result.command.kind == CommandKind::Test).enumerate();
    let tests = commands.flat_map(|(command, result)| result.tests.iter().map(move |test| (command, test)));
    tests
        .filter(|(_, test)| test.outcome == TestOutcome::Passed)
        .map(|(command, test)| (command, test.name.clone()))
        .collect()
}

fn printed(results: &[CommandResult]) -> String {
    results
        .iter()
        .map(|it| format!("$ {}\n{}\n{}\n\n", it.command.argv.join(" "), it.output, it.detail))
        .collect()
}

/// A bug whose fix brings no test that tells is not attempted, and counts in no share of patches.
pub async fn attempt(
    history: &Arc<History>,
    host: &Host,
    (fix, input, finding): (CommitSha, Input, &Finding),
    model: &Model,
    sheet: &mut Sheet,
) -> Result<(), Cause> {
    let run = async |patch: Option<Patch>| {
        let (history, host) = (history.clone(), host.clone());
        blocking(move |watch| run_real_tests(&history, &host, fix, patch.as_ref(), watch)).await
    };
    sheet.mark(Measure::FixAttempted, false);
    let wanted = match run(None).await? {
        Ok(runs) if !passed(&runs[1]).is_subset(&passed(&runs[0])) => passed(&runs[1]),
        Ok(runs) => {
            let why = "Not attempted: no test fails without the real fix and passes with it here.";
            sheet.show(TITLE, format!("{why}\n\n{}", printed(&runs[1])));
            return Ok(());
        }
        Err(why) => {
            sheet.show(TITLE, format!("Not attempted. {why}"));
            return Ok(());
        }
    };

    sheet.mark(Measure::FixAttempted, true);
    let (repository, commit) = (input.repository.clone(), input.head);
    let head = blocking(move |_| Checkout::of(&repository, commit).map_err(|error| error.cause())).await?;
    let written = async {
        let plan =
            tracegate_fix::plan(input.clone(), &head, finding, host.limits, model, sheet.trace.clone())
                .await?;
        tracegate_fix::write(input, &head, (finding, &plan, &[]), host.limits, model, sheet.trace.clone())
            .await
    };
    let patch = match written.await {
        Ok(written) => written.patch,
        Err(cause) => {
            sheet.show(TITLE, format!("No patch was written. {cause}"));
            sheet.mark(Measure::FixPasses, false);
            return Ok(());
        }
    };
    sheet.show("Autofix's patch", patch.shown());
    let runs = run(Some(patch)).await?.map_err(crate::lab::internal)?;
    let got = passed(&runs[0]);
    let lacking: Vec<_> = wanted.difference(&got).map(|(_, name)| name.as_str()).collect();
    let named = lacking[..lacking.len().min(MAX_TESTS_NAMED)].join("\n");
    let count = format!(
        "Of {} that pass with the real fix, {} do not with this patch.",
        counted(wanted.len(), "test"),
        lacking.len()
    );
    sheet.show("The real fix's tests", format!("{count}\n{named}\n\n{}", printed(&runs[0])));
    sheet.mark(Measure::FixPasses, lacking.is_empty());
    Ok(())
}

/// On the broken code with `patch`, less the patch's own tests. Without a patch: on the broken code, and on the fix.
fn run_real_tests(
    history: &History,
    host: &Host,
    fix: CommitSha,
    patch: Option<&Patch>,
    progress: &dyn Progress,
) -> Result<Result<Vec<Vec<CommandResult>>, String>, Cause> {
    if history.disabled_tools.contains(RUN_TESTS) {
        return Ok(Err(format!("An administrator has switched `{RUN_TESTS}` off.")));
    }
    let (repository, folder) = (&history.repository, host.objects()?);
    let prepare = || {
        let parent = *repository.commit(fix)?.parents.first().ok_or(GitError::Shallow)?;
        let changes = repository.changes(parent, fix)?;
        let tests = changes.iter().filter(|change| is_test_path(change.path()));
        let tests = Contents::read(repository, tests.map(|it| (it.path(), &it.new)))?;
        if tests.0.is_empty() {
            return Ok(None);
        }
        let own = patch.iter().flat_map(|patch| patch.replacements()).filter(|(path, _)| !is_test_path(path));
        let (variants, commits) = repository.with_variants(
            parent,
            &[own.chain(tests.replacements()).collect()],
            &folder.scratch(),
        )?;
        let paths: Vec<_> = changes.iter().map(|change| change.path().to_owned()).collect();
        Ok::<_, GitError>(Some((Checkout::of(&variants, fix)?, paths, commits)))
    };
    let Some((trusted, paths, mut commits)) = prepare().map_err(|error| error.cause())? else {
        return Ok(Err("The real fix changes no test.".to_owned()));
    };
    commits.extend(patch.is_none().then_some(fix));
    host.run_tests(&history.key, (&trusted, &paths), &commits, progress)
}
