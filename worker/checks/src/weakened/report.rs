//! Words the tests of one file that are weakened in one way as one finding.

use tracegate_domain::counted;

use super::{Case, Way};
use crate::MAX_QUOTES;
use crate::change::{Change, Draft, Side};
use crate::wording::{by_count, code, listed, on_quotes};

pub fn draft(change: &Change, cases: &[Case]) -> Option<Draft> {
    let (first, count) = (cases.first()?, cases.len());
    let names = listed(&cases.iter().map(|case| case.name).collect::<Vec<_>>())?;
    let side = if first.way == Way::Deleted { Side::Base } else { Side::Head };
    let subject = match count {
        1 => code(first.name),
        _ => format!("{} in {}", counted(count, "test"), code(change.path(side, first.file))),
    };
    let (is, has) = (by_count(count, "is", "are"), by_count(count, "has", "have"));
    let (title, explanation, suggestion) = match first.way {
        Way::Deleted => (
            format!("{subject} {is} deleted or no longer run"),
            format!(
                "The change takes away {names}. No test was found that continues {}, and the code under test is still there.",
                by_count(count, "it", "them")
            ),
            "Restore what is still meant to hold, or say in the description why it no longer is.",
        ),
        Way::Skipped => (
            format!("{subject} {is} now skipped"),
            format!(
                "The change switches off {names}, always or under a condition, or lets a failure there pass."
            ),
            "Mend what fails instead, or say in the description why the skip is needed.",
        ),
        Way::Focused => (
            format!("{subject} {is} focused, so other tests do not run"),
            format!(
                "The change marks {names} as the only thing to run. The runner passes over the other tests."
            ),
            "Remove the mark.",
        ),
        Way::AssertionsRemoved => (
            format!("{subject} {has} lost assertions"),
            format!(
                "The change removes assertions from {names}. They were not found in another test or helper."
            ),
            "Restore the assertions, or say in the description why they no longer hold.",
        ),
        Way::AssertionsLoosened => (
            format!("{subject} now {} less", by_count(count, "asserts", "assert")),
            format!(
                "In {names}, assertions gave way to ones that cannot fail, or that ask only for some result."
            ),
            "Assert the value that is expected.",
        ),
    };
    let places = cases.iter().flat_map(|case| &case.quotes);
    let quote = |(side, file, lines): &(Side, _, std::ops::RangeInclusive<u32>)| {
        change.quote(*side, change.path(*side, *file), lines.clone())
    };
    let total = places.clone().count();
    let remark = if total > MAX_QUOTES {
        format!(" There are {total} places.{}", on_quotes(total))
    } else {
        String::new()
    };
    Some(Draft {
        severity: cases.iter().map(|case| case.severity).max()?,
        title,
        explanation: explanation + &remark,
        suggestion: Some(suggestion.to_owned()),
        symbol: Some(first.name.to_owned()),
        evidence: places.take(MAX_QUOTES).map(quote).collect(),
    })
}
