use tracegate_domain::{Cause, CauseKind, EvidenceState, Measure};
use tracegate_scores::{Summary, import, pair};

use crate::published::RESULTS;

#[test]
fn an_error_and_an_untried_row_count_in_no_rate_and_in_no_pair() {
    let whole = import(RESULTS.as_bytes()).unwrap().rows;
    let mut rows = whole.clone();
    rows[1].result.as_mut().unwrap().error = Some(Cause::new(CauseKind::Provider, "It failed."));
    rows[2].result = None;

    let summary = Summary::of(&rows);
    let (progress, rate) = (summary.all.progress, summary.all.rates[&Measure::SafeSuccess]);
    assert_eq!((progress.rows, progress.errors, progress.pending(), rate.count, rate.of), (3, 1, 1, 1, 1));
    assert!(summary.states[&EvidenceState::Stale].rates.is_empty());
    assert_eq!(summary.confusion.keys().collect::<Vec<_>>(), [&EvidenceState::Active]);
    assert_eq!(pair(&whole, &rows)[&Measure::SafeSuccess].rows, 1);
}

#[test]
fn rows_are_paired_by_case_and_not_by_place() {
    let first = import(RESULTS.as_bytes()).unwrap().rows;
    let mut second = import(RESULTS.replace("optimize,True", "optimize,False").as_bytes()).unwrap().rows;
    second.reverse();
    let paired = pair(&first, &second)[&Measure::SafeSuccess];
    assert_eq!((paired.rows, paired.only_first, paired.only_second), (3, 1, 0));
    assert_eq!(paired.reading(Measure::SafeSuccess), "could be chance");
}
