//! The gate as a check on a commit.

use tracegate_domain::{CHECK_PREFIX, CheckResult, CommitSha, Gate, GateCheck, GateStatus};

use crate::summary::reasons;
use crate::text::{clipped, code};

/// A commit status takes a description of 140 characters.
const MAX_TITLE_CHARACTERS: usize = 130;
/// And a context of 255.
const MAX_BASE_CHARACTERS: usize = 240;

fn name(base: &str) -> String {
    format!("{CHECK_PREFIX}{}", clipped(base, MAX_BASE_CHARACTERS))
}

/// `url` is the gate's page. Reasons may quote a model, so they are given only `with_reasons`.
pub fn check(
    gate: &Gate,
    (base, head): (&str, CommitSha),
    (service, url): (&str, &str),
    with_reasons: bool,
) -> GateCheck {
    let result = match gate.status {
        _ if gate.pending => CheckResult::Pending,
        GateStatus::Fail => CheckResult::Failed,
        GateStatus::Incomplete => CheckResult::Incomplete,
        GateStatus::Pass => CheckResult::Passed,
    };
    let (title, summary) = if result == CheckResult::Pending {
        // Constant, so that each step of the work does not cost a write.
        ("Checking".to_owned(), "TraceGate is at work on this commit.".to_owned())
    } else {
        let merge_base = gate.merge_base.map(|base| format!(", from the merge base `{}`", base.short()));
        let scope = format!("For `{}` into {}{}.", head.short(), code(base), merge_base.unwrap_or_default());
        let told: Vec<_> = gate.reasons.iter().filter(|_| with_reasons).collect();
        let why = told.first().filter(|it| it.effect.can_be_overridden()).map(|it| format!(". {}", it.text));
        let title = gate.verdict.text.clone() + &why.unwrap_or_default();
        // GitHub refuses characters of four bytes in a status.
        let title = title.replace(|character: char| character.is_control() || character > '\u{ffff}', " ");
        (clipped(&title, MAX_TITLE_CHARACTERS), format!("{scope}\n\n{}", reasons(service, &told).join("\n")))
    };
    GateCheck {
        name: name(base),
        commit: head,
        result,
        report_only: gate.report_only,
        title,
        summary,
        url: format!("{service}{url}"),
    }
}

/// For a merge queue's commit, from the check of the worst pull request in it. One that is unknown has none.
pub fn queue_check(
    (base, commit): (&str, CommitSha),
    number: i64,
    own: Option<GateCheck>,
    url: String,
) -> GateCheck {
    let (result, report_only, title, url) = match own {
        Some(own) => (own.result, own.report_only, own.title, own.url),
        None => (CheckResult::Incomplete, false, "Not known to TraceGate".to_owned(), url),
    };
    GateCheck {
        name: name(base),
        commit,
        result,
        report_only,
        title: clipped(&format!("At the head of pull request {number}: {title}"), MAX_TITLE_CHARACTERS),
        summary: "This repeats the gates of the queued pull requests. Their combination was not reviewed."
            .into(),
        url,
    }
}

/// Ends a check that was pending when its commit stopped being the head.
pub fn superseded_check(pending: GateCheck) -> GateCheck {
    GateCheck {
        result: CheckResult::Incomplete,
        title: "Not checked: the pull request moved on".into(),
        summary: "Another head or base took its place before the work ended.".into(),
        ..pending
    }
}

/// Ends a check that was pending when reporting was switched off.
pub fn abandoned_check(pending: GateCheck) -> GateCheck {
    GateCheck {
        result: CheckResult::Incomplete,
        title: "Not checked: TraceGate no longer reports here".into(),
        summary: "A maintainer switched the check off before the work ended.".into(),
        ..pending
    }
}
