//! A fault that both a model and a static check found is one finding: the static one, which every run raises anew.

use std::sync::LazyLock;

use regex::Regex;
use tracegate_checks::{BROKEN_CALLER, SECRET_ADDED, WEAKENED_TEST};
use tracegate_domain::Finding;

use crate::continuity::meet;
use crate::prompt::pattern;
use crate::view::View;

/// How a title speaks of the fault of each rule. One line can hold two faults.
static WORDINGS: LazyLock<[(&str, Regex); 3]> = LazyLock::new(|| {
    let wordings = [
        (
            BROKEN_CALLER,
            r"(?ix) renam | \b callers? \b | call \s sites? | signature | (import | attribute | name) error | undefined
            | no \s longer \s (exists | exported | defined) | still \s (call | import | use | refer | pass)
            | (removed | deleted | missing | nonexistent) \s (required \s)? (function | method | class | export | argument | parameter)",
        ),
        (
            WEAKENED_TEST,
            r"(?ix) \b (tests? | test_\w+ | assert\w*) \b .* (skip | disabl | ignor | delet | remov | weak | focus) | (skip | disabl | ignor | delet | remov | weak | focus) .* \b (test | assert)",
        ),
        (
            SECRET_ADDED,
            r"(?ix) hard.?coded | (secret | credential | key | token | password) .* (commit | check(ed)? \s in | in \s (the \s)? (source | repo))",
        ),
    ];
    wordings.map(|(rule, wording)| (rule, pattern(wording)))
});

/// Whether `known` already tells what a model's finding does, and about as loudly.
pub fn is_told_by(view: &View, finding: &Finding, known: &Finding) -> bool {
    let is_at_its_place =
        finding.evidence.first().is_some_and(|own| known.evidence.iter().any(|cited| meet(own, cited)));
    is_at_its_place
        && finding.severity as u8 <= known.severity as u8 + 1
        && known.severity >= view.settings().floor(&known.path)
        && WORDINGS.iter().any(|(rule, wording)| *rule == known.rule && wording.is_match(&finding.title))
}
