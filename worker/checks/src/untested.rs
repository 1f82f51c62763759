//! A note on the changed functions to which no test's calls lead.

use std::collections::BTreeSet;

use tracegate_domain::{Finding, Fold, Severity, counted};
use tracegate_index::{DefinitionKind, FileId, Place, Snapshot};

use crate::MAX_QUOTES;
use crate::change::{Change, Draft, Side, edited};
use crate::wording::{listed, on_quotes};

pub const UNTESTED_CHANGE: &str = "untested-change";

const NO_TESTS: &str = "No tests were found in the repository, so none reaches the changed code.";

/// In a repository without tests, the error is the one sentence that there is to say.
pub fn find(change: &Change) -> Result<Option<Finding>, &'static str> {
    let mut functions = changed_functions(change);
    if functions.is_empty() {
        return Ok(None);
    }
    if !has_tests(change.head) {
        return Err(NO_TESTS);
    }
    let reached = change.head.reached_by_tests();
    // The language itself calls constructors, operators and the methods of its own interfaces.
    let is_reached = |place: &Place| {
        reached.contains(place)
            || is_implicit(change, *place) && !is_of_unreached_class(change, *place, &reached)
    };
    functions.retain(|place| !is_reached(place));
    let names: Vec<_> = functions.iter().map(|place| change.name(Side::Head, *place)).collect();
    let Some(list) = listed(&names) else { return Ok(None) };
    let quote = |place: &Place| {
        Some(change.quote_line(Side::Head, place.file, change.head.definition(*place)?.name_line))
    };
    let draft = Draft {
        severity: Severity::Info,
        title: format!("No test was found that reaches {}", counted(names.len(), "changed function")),
        explanation: format!(
            "The call graph has no path from a test to {list}.{} This is incomplete context, not proof: a test may \
             get there through a framework, a subprocess or a call that the graph could not resolve.",
            on_quotes(names.len())
        ),
        suggestion: None,
        symbol: None,
        evidence: functions.iter().take(MAX_QUOTES).filter_map(quote).collect(),
    };
    Ok(change.finding(UNTESTED_CHANGE, draft).map(|note| Finding { folded: Some(Fold::Note), ..note }))
}

/// The outermost functions, outside tests, that gained a line of code.
fn changed_functions(change: &Change) -> BTreeSet<Place> {
    use DefinitionKind::{Constructor, Function, Method};
    let head = change.head;
    let is_function = |place: &Place| {
        head.definition(*place).is_some_and(|it| matches!(it.kind, Function | Method | Constructor))
    };
    let mut functions = BTreeSet::new();
    for file in change.files.iter().filter(|file| !change.source.is_ignored(file.path())) {
        let Some(id) = change.id(Side::Head, file).filter(|id| !head.is_test_file(*id)) else { continue };
        for (at, definition) in (0..).zip(&head.file(id).facts.definitions) {
            let place = Place::of_definition(id, at);
            let mut added = edited(&file.edits, Side::Head, definition.start_line..=definition.end_line);
            if head.outward(place).filter(is_function).last() == Some(place)
                && !head.is_test_code(place)
                && added.any(|line| {
                    change.text_of(Side::Head, id).code_line(line).contains(char::is_alphanumeric)
                })
            {
                functions.insert(place);
            }
        }
    }
    functions
}

fn has_tests(snapshot: &Snapshot) -> bool {
    (0..).map(FileId).zip(snapshot.files()).any(|(id, file)| {
        let mut places = (0..file.facts.definitions.len() as u32).map(|at| Place::of_definition(id, at));
        snapshot.is_test_file(id) || places.any(|place| snapshot.is_test(place))
    })
}

fn is_implicit(change: &Change, function: Place) -> bool {
    const NAMES: &str = "fmt drop eq cmp partial_cmp hash deref deref_mut from default next clone toString equals \
        hashCode String Error";
    change.head.definition(function).is_some_and(|it| {
        it.kind == DefinitionKind::Method
            && (it.name.starts_with("__") && it.name.ends_with("__")
                || NAMES.split(' ').any(|name| name == it.name))
    })
}

fn is_of_unreached_class(change: &Change, method: Place, reached: &std::collections::HashSet<Place>) -> bool {
    change.head.outward(method).nth(1).is_some_and(|owner| {
        change.head.definition(owner).is_some_and(|it| it.kind == DefinitionKind::Class)
            && !reached.contains(&owner)
    })
}
