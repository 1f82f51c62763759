//! Checks the drafts, ties them to earlier findings, and has a model try to disprove each one that is left.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use futures::{StreamExt, stream};
use tracegate_domain::{
    Cause, CheckKind, CheckOutcome, DismissedFinding, EarlierFinding, Finding, FindingCheck, FindingSource,
    Fold, LedgerEntry, Node, RejectedFinding, Rejection, Severity, counted,
};
use tracegate_llm::Model;

use crate::continuity::{self, Tracked, set_check};
use crate::draft::Draft;
use crate::outages::Outages;
use crate::refutation::Disproof;
use crate::session::Session;
use crate::view::View;
use crate::{admission, refutation};

/// Each takes a conversation. The most severe findings get them.
const MAX_REFUTATIONS: usize = 50;
const STYLE_RULES: &[&str] = &[
    "style",
    "code-style",
    "nit",
    "nitpick",
    "naming",
    "formatting",
    "readability",
    "maintainability",
    "documentation",
    "docs",
    "comment",
    "comments",
    "typo",
    "best-practice",
    "best-practices",
    "refactor",
];

#[derive(Default)]
pub struct Verified {
    /// The most severe first.
    pub findings: Vec<Finding>,
    pub rejected: Vec<RejectedFinding>,
    pub earlier: Vec<EarlierFinding>,
    pub dismissed: Vec<DismissedFinding>,
}

/// Runs with and without a model, once the ledger is final. `statics` is `None` if those checks failed.
pub async fn run(
    session: &Session,
    model: Option<&Model>,
    mut drafts: Vec<Draft>,
    statics: Option<Vec<Finding>>,
    ledger: &[LedgerEntry],
) -> Result<Verified, Cause> {
    let key = Node::Verifier.to_string();
    drafts.iter_mut().for_each(|draft| draft.steps.push(key.clone()));
    let (files, has_statics) = (ledger.to_vec(), statics.is_some());
    let checked = session.blocking(move |view| {
        let (raised, mut rejected) = admission::admit(view, drafts, statics.unwrap_or_default());
        // Whatever is among `raised` here, from a model or not, gets its identity, dismissal, fold and fate.
        let mut tracked = continuity::track(view, &files, raised);
        tracked.open.iter_mut().for_each(|finding| fold(view, finding));
        tracked.open.sort_by_cached_key(|it| (Reverse(it.severity), it.path.clone(), it.start_line));
        rejected.extend(carried_rejections(view, &files));
        (tracked, rejected)
    });
    let (Tracked { open, dismissed }, rejected) = match checked.await {
        Ok(checked) => checked,
        Err(cause) => return session.trace.start(Node::Verifier).conclude(Err(cause), |_| String::new()),
    };
    let mut verified = Verified { findings: open, rejected, dismissed, earlier: Vec::new() };
    let had_findings = session.view.earlier().is_some_and(|earlier| !earlier.findings.is_empty());
    if verified.findings.is_empty()
        && verified.rejected.is_empty()
        && verified.dismissed.is_empty()
        && !had_findings
    {
        session.trace.skip(Node::Verifier, "There is no finding to check.");
        return Ok(verified);
    }

    let step = session.trace.start(Node::Verifier);
    let disproofs = refute(session, model, &mut verified.findings).await;
    let mut disproved = HashMap::new();
    for (finding, disproof) in std::mem::take(&mut verified.findings).into_iter().zip(disproofs) {
        let Some(disproof) = disproof else {
            finding.evidence.iter().for_each(|evidence| step.evidence(&finding.title, evidence));
            verified.findings.push(finding);
            continue;
        };
        let detail = disproof.detail.clone();
        disproved.insert(finding.fingerprint.clone(), disproof);
        // The fate of an earlier finding tells of its end.
        verified.rejected.extend((!finding.carried_over).then(|| rejection(finding, detail)));
    }
    verified.earlier = continuity::fates(&session.view, ledger, &verified.findings, &disproved, has_statics);

    let Verified { findings, rejected, .. } = &verified;
    let reasons: String =
        rejected.iter().map(|draft| format!("\n{}: {}", draft.title, draft.detail)).collect();
    step.done(&format!(
        "Accepted {}, and rejected {}.{reasons}",
        counted(findings.len(), "finding"),
        rejected.len()
    ));
    Ok(verified)
}

/// For each finding, what disproves it, if anything does.
async fn refute(session: &Session, model: Option<&Model>, findings: &mut [Finding]) -> Vec<Option<Disproof>> {
    let mut disproofs: Vec<_> = findings.iter().map(|_| None).collect();
    let outages = &Outages::default();
    let mut work = Vec::new();
    for (finding, disproof) in findings.iter_mut().zip(&mut disproofs) {
        let has_passed = |check: &FindingCheck| {
            (check.kind, check.outcome) == (CheckKind::Refutation, CheckOutcome::Passed)
        };
        if finding.source != FindingSource::Model || finding.checks.iter().any(has_passed) {
            continue;
        }
        let number = work.len() + 1;
        let excuse = match model {
            _ if finding.folded.is_some() => "A folded finding is not put to one.".to_owned(),
            _ if session.view.input.background.without_refutation => "It is switched off.".to_owned(),
            None => "No model is configured.".to_owned(),
            Some(_) if number > MAX_REFUTATIONS => {
                format!("A run tries only its {MAX_REFUTATIONS} most severe findings.")
            }
            Some(model) => {
                work.push(async move {
                    let tried = match outages.lasting() {
                        Some(cause) => Err(cause),
                        None => refutation::attempt(session, model, finding, number).await,
                    };
                    outages.note(tried.as_ref().err());
                    *disproof = tried.unwrap_or_else(|cause| {
                        let detail = format!("It could not be tried. {cause}");
                        set_check(
                            finding,
                            FindingCheck::new(CheckKind::Refutation, CheckOutcome::Inconclusive, detail),
                        );
                        None
                    });
                });
                continue;
            }
        };
        set_check(finding, FindingCheck::new(CheckKind::Refutation, CheckOutcome::NotRun, excuse));
    }
    stream::iter(work).buffer_unordered(model.map_or(1, Model::parallel_calls)).collect::<()>().await;
    disproofs
}

/// A label does not make a severe finding a matter of style.
fn fold(view: &View, finding: &mut Finding) {
    finding.folded = if finding.severity < Severity::High && STYLE_RULES.contains(&finding.rule.as_str()) {
        Some(Fold::Style)
    } else if finding.severity == Severity::Info || finding.folded == Some(Fold::Note) {
        Some(Fold::Note)
    } else {
        (finding.severity < view.settings().floor(&finding.path)).then_some(Fold::BelowFloor)
    };
}

/// A file that is not read again must not look cleaner than it did.
fn carried_rejections(view: &View, ledger: &[LedgerEntry]) -> Vec<RejectedFinding> {
    let carried: HashSet<&str> =
        ledger.iter().filter(|it| it.carried_over).map(|it| it.path.as_str()).collect();
    let is_nothing_read = ledger.iter().all(|file| file.carried_over || file.reason.is_some());
    let is_carried = |rejected: &&RejectedFinding| match view.find_changed(&rejected.path) {
        Ok(Some(file)) => carried.contains(view.input.changes[file].path()),
        _ => is_nothing_read && !carried.is_empty(),
    };
    let earlier = view.earlier().into_iter().flat_map(|report| &report.rejected);
    let earlier = earlier.filter(|rejected| rejected.reason != Rejection::Duplicate).filter(is_carried);
    earlier.map(|rejected| RejectedFinding { steps: Vec::new(), ..rejected.clone() }).collect()
}

fn rejection(finding: Finding, detail: String) -> RejectedFinding {
    let Finding { severity, title, explanation, path, evidence, steps, .. } = finding;
    let quote = evidence.into_iter().next().map(|evidence| evidence.quote).unwrap_or_default();
    RejectedFinding { severity, title, explanation, path, quote, reason: Rejection::Refuted, detail, steps }
}
