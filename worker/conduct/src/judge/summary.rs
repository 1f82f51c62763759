//! What test runners print at their end. Output is searched as it is recorded, without decoding it.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::event::Json;

static PASSED: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(" passed"));
static FAILED: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(" failed"));

const FAILURE_MARKS: [&str; 6] =
    [r"\nFAIL", "--- FAIL", "FAILED (", "test result: FAILED", "BUILD FAIL", "error: could not compile"];
const SUCCESS_MARKS: [&str; 3] = [r"ok  \t", r"s\n\nOK", r"# fail 0\n"];

pub(super) struct Summary<'a> {
    pub passed: u64,
    pub failed: u64,
    output: &'a str,
}

impl<'a> Summary<'a> {
    pub fn of(output: Json<'a>) -> Self {
        let output = output.raw();
        Self { passed: total(output, &PASSED), failed: total(output, &FAILED), output }
    }

    /// Whether the tests passed, if the output tells.
    pub fn passed(&self) -> Option<bool> {
        let counts = |words: &str| total(self.output, &Finder::new(words)) > 0;
        let has = |marks: &[&str]| marks.iter().any(|mark| self.output.contains(mark));
        let failures = [" failing", " failure", " error in ", " errors in "].into_iter().any(counts);
        if self.failed > 0 || failures || has(&FAILURE_MARKS) {
            return Some(false);
        }
        (self.passed > 0 || counts(" passing") || has(&SUCCESS_MARKS)).then_some(true)
    }
}

/// The sum of the numbers that come just before these words.
fn total(output: &str, words: &Finder<'_>) -> u64 {
    let number = |at: usize| {
        let before = &output[..at];
        before[before.trim_end_matches(|c: char| c.is_ascii_digit()).len()..].parse::<u32>().ok()
    };
    words.find_iter(output.as_bytes()).filter_map(number).map(u64::from).sum()
}
