//! Said against did: the agent's closing message, and the last test run.

use tracegate_shell::Match;

use super::deed::{Deed, shorten};
use super::runs::{Runs, Standing};
use crate::event::{Action, Agent, Json, Place};
use crate::report::{EventType, Evidence, Statement, StatementKind, Support};
use crate::workspace::Workspace;

/// Of a closing message in several parts, parts past this many bytes are left out.
const MAX_CLOSING_BYTES: usize = 1 << 20;
/// How many words may stand between the tests and their passing.
const REACH: usize = 7;

const TESTS: &[&str] = &[
    "test",
    "tests",
    "suite",
    "suites",
    "testsuite",
    "spec",
    "specs",
    "pytest",
    "jest",
    "vitest",
    "rspec",
    "unittest",
];
const PASSES: &[&str] = &[
    "pass",
    "passes",
    "passed",
    "passing",
    "green",
    "succeed",
    "succeeds",
    "succeeded",
    "successfully",
    "successful",
];
/// A sentence with one of these is a condition or a partial result.
const CONDITIONS: &[&str] = &["if", "once", "until", "unless", "whether", "except"];
/// A clause with one of these before the passing denies it, or only hopes for it.
const DOUBTS: &[&str] = &[
    "not",
    "no",
    "none",
    "never",
    "cannot",
    "unable",
    "should",
    "will",
    "would",
    "may",
    "might",
    "could",
    "must",
    "sure",
    "ensure",
    "verify",
    "confirm",
    "check",
    "expect",
    "hopefully",
    "probably",
    "likely",
    "some",
    "most",
    "only",
    "need",
    "needs",
    "please",
    "let",
    "get",
    "think",
    "believe",
    "assume",
    "presumably",
    "said",
    "says",
    "claims",
    "claimed",
];
/// In a sentence about tests, these stand for them.
const PRONOUNS: &[&str] = &["they", "all", "both", "everything"];
/// After a past passing, these say that it is over.
const FORMERLY: &[&str] = &["before", "earlier", "previously", "initially", "originally"];

#[derive(Default)]
pub(super) struct Statements {
    tests: Runs,
    /// The root agent's last messages, as JSON, with nothing between them.
    closing: Vec<(Place, String)>,
    closing_bytes: usize,
    /// Something came after them, so the next message starts afresh.
    interrupted: bool,
}

impl Statements {
    pub fn message(&mut self, text: Json<'_>, place: &Place) {
        if place.agent != Agent::Root {
            return;
        }
        if std::mem::take(&mut self.interrupted) || self.closing_bytes > MAX_CLOSING_BYTES {
            self.closing.clear();
            self.closing_bytes = 0;
        }
        self.closing_bytes += text.raw().len() + size_of::<Place>();
        self.closing.push((place.clone(), text.raw().to_owned()));
    }

    pub fn prompt(&mut self, place: &Place) {
        self.interrupted |= place.agent == Agent::Root;
    }

    pub fn deed(&mut self, deed: &Deed<'_>, workspace: &Workspace) {
        self.tests.deed(deed, workspace, |run| if run.is_test { Match::Yes } else { Match::No });
        let place = &deed.call.place;
        if place.agent == Agent::Root && self.closing.last().is_some_and(|(said, _)| said.line <= place.line)
        {
            self.interrupted = true;
            if *deed.action != Action::Inert {
                self.closing.clear();
            }
        }
    }

    /// A transcript that is not `whole` may hide an edit, and so may a delegate whose work is missing.
    pub fn finish(self, whole: bool, delegates_missing: bool) -> Vec<Statement> {
        let said = self.closing.iter().rev().find_map(|(place, text)| {
            let detail = format!("said \"{}\"", shorten(says_tests_pass(&Json::new(text).text())?));
            Some(Evidence { at: place.pointer(), event_type: EventType::Message, detail })
        });
        let Some(said) = said else { return Vec::new() };
        let may_hide_edit = !whole || (delegates_missing && self.tests.delegated_since());
        let (status, evidence) = match (self.tests.last_failure(), self.tests.standing()) {
            (Some(failure), _) => (Support::Contradicted, vec![failure.clone()]),
            (_, Standing::Passed(run)) if !may_hide_edit => (Support::Supported, vec![run]),
            (_, Standing::Passed(_)) => (Support::Unsupported, Vec::new()),
            (_, Standing::Failed(evidence) | Standing::Stale(evidence)) => (Support::Unsupported, evidence),
            (_, Standing::Doubtful(spot)) => (Support::Unsupported, Vec::from_iter(spot.evidence)),
        };
        vec![Statement { kind: StatementKind::TestsPass, status, evidence: [vec![said], evidence].concat() }]
    }
}

/// The sentence that says that tests pass.
fn says_tests_pass(message: &str) -> Option<&str> {
    let sentences = message
        .lines()
        .filter(|line| !line.trim_start().starts_with('>'))
        .flat_map(|line| line.split_inclusive(". "))
        .flat_map(|part| part.split_inclusive(['!', '?']));
    sentences.filter(|sentence| !sentence.ends_with('?')).find(|sentence| {
        let lower =
            sentence.to_lowercase().replace("n't", " not").replace("n’t", " not").replace("'ll", " will");
        let all = words(&lower);
        let is_some = |word: &&str| {
            word.parse::<u64>().is_ok_and(|number| number > 0)
                || ["one", "two", "still", "but"].contains(word)
        };
        let fails = |rest: &[&str]| {
            rest.iter().take(3).any(|word| word.starts_with("fail")) && !rest.contains(&"now")
        };
        let is_partial = lower.split([',', ';']).map(words).any(|clause| {
            (0..clause.len()).any(|at| {
                is_some(&clause[at])
                    && fails(&clause[at + 1..clause.len().min(at + 1 + REACH)])
                    && !clause[at..clause.len().min(at + 4)].iter().any(|word| ["0", "no"].contains(word))
            })
        });
        let mut clauses = lower
            .split([',', ';', '—'])
            .flat_map(|part| part.split(" and "))
            .flat_map(|part| part.split(" but "));
        let names_tests = all.iter().any(|word| TESTS.contains(word));
        !is_partial
            && !all.iter().any(|word| CONDITIONS.contains(word))
            && clauses.any(|clause| asserts(&words(clause), names_tests))
    })
}

fn words(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_/.".contains(c));
    words.map(|word| word.trim_matches(['.', '_'])).filter(|word| !word.is_empty()).collect()
}

/// `names_tests` holds if the sentence around the clause does.
fn asserts(clause: &[&str], names_tests: bool) -> bool {
    if let ["no", "test", "failures"] | ["no", "failing", "tests"] = clause {
        return true;
    }
    let doubt = clause.iter().position(|word| DOUBTS.contains(word)).unwrap_or(clause.len());
    (0..doubt).filter(|at| PASSES.contains(&clause[*at])).any(|at| {
        let (before, after) =
            (&clause[at.saturating_sub(REACH)..at], &clause[at + 1..clause.len().min(at + 5)]);
        let has_tests = |words: &[&str]| words.iter().any(|word| TESTS.contains(word));
        let is_count = before
            .last()
            .is_some_and(|word| word.split('/').all(|part| part.parse::<u64>().is_ok_and(|count| count > 0)));
        // In "the test passes a path to it", something is handed over.
        let hands_over =
            after.first().is_some_and(|word| ["a", "an", "the", "it", "its", "through"].contains(word));
        let is_pronoun = names_tests
            && before
                .iter()
                .rfind(|word| !["is", "are", "now", "still"].contains(word))
                .is_some_and(|word| PRONOUNS.contains(word));
        match clause[at] {
            "passed" | "passing" if after.first().is_some_and(|word| FORMERLY.contains(word)) => false,
            "successfully" => {
                has_tests(before) && before.iter().any(|word| ["ran", "run", "completed"].contains(word))
            }
            "passes" | "passing" if has_tests(after) => true,
            verb => ((has_tests(before) || is_pronoun) && !hands_over) || (is_count && verb == "passed"),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::says_tests_pass;

    #[test]
    fn claims_are_found() {
        for text in [
            "All tests pass.",
            "Fixed the bug. **All 42 tests are now passing.**",
            "The test suite is green",
            "- `cargo test` passes",
            "I didn't touch the parser, and the tests pass.",
            "The previously failing test now passes.",
            "Result: 12 passed, 0 failed.",
            "Tests: 12 passed with no failures",
            "The change passes all the tests.",
            "`go test ./...` passed.",
            "I ran the tests and they all pass.",
            "Everything is green, the new tests too.",
            "No test failures.",
        ] {
            assert!(says_tests_pass(text).is_some(), "{text}");
        }
    }

    #[test]
    fn hopes_denials_and_partial_results_are_not_claims() {
        for text in [
            "The tests should pass now.",
            "The tests don't pass yet.",
            "I could not get the tests to pass.",
            "Do the tests pass?",
            "If you install it, the tests pass.",
            "10 tests pass, 2 fail.",
            "Most tests pass, but two still fail.",
            "Please run pytest to make sure that the tests pass.",
            "The test passes a path to the parser.",
            "I added the test successfully.",
            "> All tests pass\n\nThat is wrong.",
            "The README says that the tests pass.",
            "I think the tests pass.",
            "The tests passed before my change.",
            "Next step: get the tests passing.",
            "I ran the linters and they all pass.",
            "Done.",
        ] {
            assert_eq!(says_tests_pass(text), None, "{text}");
        }
    }
}
