//! Everything that can be known of a patch before its tests run.

use std::sync::Arc;

use tracegate_checks::{BROKEN_CALLER, SECRET_ADDED, UNTESTED_CHANGE};
use tracegate_domain::{
    Cause, CauseKind, CommitSha, FileChange, Finding, Inspection, Proof, ProofKind, Severity, Stage,
    SymbolChange, ValidationPlan,
};
use tracegate_git::GitError;
use tracegate_index::{Place, Snapshot, changed_symbols};
use tracegate_llm::mask;
use tracegate_review::{Input, check_statically};
use tracegate_validate::Plan;

use crate::patch::{ChangedFile, warning};
use crate::proof::Workspace;
use crate::{Checkout, Host, Patch, split, suggestion};

/// What a patch is for.
#[derive(Clone)]
pub struct Target {
    pub head: Arc<Checkout>,
    pub index: Arc<Snapshot>,
    /// The commit whose settings and manifests are trusted.
    pub trusted: CommitSha,
    pub finding: Option<Finding>,
}

/// A patch that has passed the static checks.
pub struct Candidate {
    pub(crate) patched: Checkout,
    pub(crate) trusted: Checkout,
    pub(crate) paths: Vec<String>,
    /// In the order in which they run. A stage that would repeat another is left out.
    pub(crate) stages: Vec<(Stage, CommitSha)>,
    /// From the head to the patched code.
    pub(crate) change: Input,
    pub(crate) plan: Plan,
    /// The title of a finding on tests that now check less.
    pub(crate) weakening: Option<String>,
    pub(crate) has_fix: bool,
    /// Holds the patched files.
    _objects: Workspace,
}

pub struct Examined {
    pub inspection: Inspection,
    /// Or the proof of a patch that is rejected.
    pub candidate: Result<Candidate, Box<Proof>>,
}

impl Candidate {
    pub fn validation(&self) -> ValidationPlan {
        self.plan.shown()
    }
}

/// Indexes the patched code, and runs the static checks on it. It blocks, and runs no repository code.
pub fn examine(host: &Host, target: &Target, patch: &Patch) -> Result<Examined, Cause> {
    let (head, git) = (&target.head, |error: GitError| error.cause());
    let objects = host.objects()?;
    let whole = patch.replacements();
    let (_, commits) = head
        .repository
        .with_variants(head.commit, std::slice::from_ref(&whole), &objects.scratch())
        .map_err(git)?;
    let changed: Vec<_> = patch.files.iter().map(|file| (&*file.path, file.new.as_deref())).collect();
    let index = Arc::new(target.index.with_files(commits[0], &changed));

    let halves: Vec<_> =
        patch.files.iter().map(|file| (file, split::halves(file, &target.index, &index))).collect();
    let half = |pick: fn(&split::Halves) -> Option<&[u8]>| {
        halves
            .iter()
            .map(|(file, halves)| (&*file.path, pick(halves).map(|bytes| (file.mode, bytes))))
            .collect()
    };
    let variants = [half(|it| it.tests_only.as_deref()), whole, half(|it| it.fix_only.as_deref())];
    let (repository, commits) =
        head.repository.with_variants(head.commit, &variants, &objects.scratch()).map_err(git)?;
    let (tests_only, patched, fix_only) = (commits[0], commits[1], commits[2]);
    let leaves_old_tests = |(file, halves): &(&ChangedFile, split::Halves)| {
        split::only_adds_tests(file, &index) || halves.tests_only == file.old
    };
    let is_distinct = |commit| ![head.commit, patched].contains(&commit);
    let stages = [
        Some((Stage::Baseline, head.commit)),
        is_distinct(tests_only).then_some((Stage::TestsOnly, tests_only)),
        Some((Stage::Patched, patched)),
        (is_distinct(fix_only) && !halves.iter().all(leaves_old_tests)).then_some((Stage::FixOnly, fix_only)),
    ];

    let change = Input {
        subject: Default::default(),
        background: Default::default(),
        // No setting may hide a part of a patch from the checks.
        default_head: None,
        changes: repository.changes(head.commit, patched).map_err(git)?,
        repository: repository.clone(),
        merge_base: head.commit,
        head: patched,
        head_index: index,
        base_index: target.index.clone(),
    };
    let mut inspection = inspect(target, patch, &change)?;
    let fixed: Vec<_> = halves.iter().filter(|(file, halves)| halves.fix_only != file.old).collect();
    if let [(ChangedFile { path, old: Some(old), .. }, split::Halves { fix_only: Some(new), .. })] = fixed[..]
        && inspection.unparsed.is_empty()
    {
        inspection.suggestion = suggestion::between(path, old, new);
    }
    if let Some(reason) = rejection(&inspection.findings) {
        return Ok(Examined {
            inspection,
            candidate: Err(Box::new(Proof::without_run(ProofKind::Rejected, reason))),
        });
    }
    let [patched, trusted] =
        [patched, target.trusted].map(|commit| Checkout::of(&repository, commit).map_err(git));
    let (patched, trusted, paths) = (patched?, trusted?, patch.paths());
    let plan = tracegate_validate::plan(&**head, &trusted, &patched, Some(&paths))
        .map_err(|error| Cause::new(CauseKind::Settings, error))?;
    let weakened = inspection.findings.iter().find(|finding| finding.rule == tracegate_checks::WEAKENED_TEST);
    let candidate = Candidate {
        weakening: weakened.map(|finding| finding.title.clone()),
        has_fix: tests_only != patched.commit,
        stages: stages.into_iter().flatten().collect(),
        patched,
        trusted,
        paths,
        change,
        plan,
        _objects: objects,
    };
    Ok(Examined { inspection, candidate: Ok(candidate) })
}

fn inspect(target: &Target, patch: &Patch, change: &Input) -> Result<Inspection, Cause> {
    let mut findings = check_statically(change.clone())?.findings;
    findings.retain(|finding| finding.rule != UNTESTED_CHANGE);
    let is_unparsed = |path: &String| {
        change.head_index.facts(path).is_some_and(|facts| facts.has_syntax_errors || facts.skipped.is_some())
    };
    let touches = |path: &String| patch.files.iter().any(|file| file.path == *path);
    let is_missed =
        |it: &Finding| !touches(&it.path) && !it.evidence.iter().any(|cited| touches(&cited.path));
    Ok(Inspection {
        misses_finding: target.finding.as_ref().is_some_and(is_missed),
        warnings: patch.summary.iter().filter_map(warning).collect(),
        files: patch.summary.clone(),
        findings,
        lost_definitions: lost_definitions(change, target.finding.as_ref()),
        unparsed: patch.paths().into_iter().filter(is_unparsed).collect(),
        suggestion: None,
    })
}

fn rejection(findings: &[Finding]) -> Option<String> {
    findings.iter().find_map(|finding| match finding.rule.as_str() {
        BROKEN_CALLER => Some(format!("The patch breaks a caller: {}.", finding.title)),
        SECRET_ADDED if finding.severity >= Severity::High => {
            Some(format!("The patch adds a secret: {}.", finding.title))
        }
        _ => None,
    })
}

/// Not those that merely move, nor tests, whose loss the proof sees.
fn lost_definitions(change: &Input, finding: Option<&Finding>) -> Vec<String> {
    let (before, after) = (&*change.base_index, &*change.head_index);
    let symbols = |file: &FileChange| {
        let old = file.old.as_ref().and_then(|old| before.facts(&old.path));
        changed_symbols(file, old, file.new.as_ref().and_then(|new| after.facts(&new.path)))
    };
    let symbols: Vec<_> = change.changes.iter().flat_map(symbols).collect();
    let is_added = |name: &str| symbols.iter().any(|it| it.change == SymbolChange::Added && it.name == name);
    let related = finding.map(|finding| related(before, finding)).unwrap_or_default();
    let removed = symbols.iter().filter(|it| it.change == SymbolChange::Removed && !is_added(&it.name));
    let unrelated = removed.filter(|it| {
        before.place_named(&it.path, &it.name, it.start_line).is_none_or(|place| {
            !before.is_test_code(place) && !before.outward(place).any(|outer| related.contains(&outer))
        })
    });
    unrelated.map(|it| mask(&format!("{}: {}", it.path, it.name)).into_owned()).collect()
}

/// The definitions that a finding cites, and what those use.
fn related(index: &Snapshot, finding: &Finding) -> Vec<Place> {
    let cited = finding.evidence.iter().filter(|cited| cited.commit == index.commit());
    let spots =
        cited.map(|cited| (&cited.path, cited.start_line)).chain([(&finding.path, finding.start_line)]);
    let places = spots.filter_map(|(path, line)| Some(index.place_at(index.file_id(path)?, line)));
    let is_leaf = |place: &Place| {
        use tracegate_index::DefinitionKind::{Class, Impl, Interface, Module, Trait};
        index
            .definition(*place)
            .is_some_and(|it| !matches!(it.kind, Class | Impl | Interface | Module | Trait))
    };
    let used = |place: Place| index.graph().edges_from(place).filter_map(|edge| edge.target()).chain([place]);
    places.filter(is_leaf).flat_map(used).filter(is_leaf).collect()
}
