//! What the static checks and the sandboxed tests made of a patch.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ChangeKind, CommandResult, Finding, Isolation, Suggestion, TestOutcome, Tone};

keywords! {
    /// A patch gets the first that fits.
    pub enum ProofKind {
        /// It breaks a static rule or a confirmed caller.
        Rejected,
        /// A test that passed before fails, or a new one does.
        Failed,
        /// No test ran, or tests were removed, weakened or edited to pass.
        Unproven,
        /// A test fails without the fix and passes with it.
        Proven,
        /// Nothing regressed, but no test shows the fix.
        TestsPass,
    }
}

impl ProofKind {
    pub fn tone(self) -> Tone {
        match self {
            Self::Rejected | Self::Failed => Tone::Failed,
            Self::Unproven | Self::TestsPass => Tone::Incomplete,
            Self::Proven => Tone::Clean,
        }
    }
}

keywords! {
    /// A state of the code in which the tests run.
    pub enum Stage {
        Baseline,
        /// The patch's tests, without its fix.
        TestsOnly,
        Patched,
        /// The fix under the tests as they were, which shows whether one was edited to pass.
        FixOnly,
    }
}

impl Stage {
    pub fn label(self) -> &'static str {
        match self {
            Self::Baseline => "Before the patch",
            Self::TestsOnly => "New tests, no fix",
            Self::Patched => "Whole patch",
            Self::FixOnly => "Fix, old tests",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TestCounts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl std::fmt::Display for TestCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct StageRun {
    pub stage: Stage,
    /// How often it ran. The counts and commands are those of the first time.
    pub runs: usize,
    pub counts: TestCounts,
    /// Of their tests, only some that failed are kept.
    pub commands: Vec<CommandResult>,
}

keywords! {
    /// Why a test is worth showing.
    pub enum TestRole {
        /// It passed before, and does not now.
        Regressed,
        /// It is new, or did not run before, and it fails.
        NewFailure,
        /// It ran before, and is now gone or skipped.
        Removed,
        /// As it was, it does not pass with the fix.
        EditedToPass,
        /// It fails without the fix, and passes with it.
        Proves,
        /// It is new and passes, but was not seen to fail without the fix.
        Added,
        /// It both passed and failed on the same code, so it shows nothing.
        Flaky,
        /// It fails with and without the patch.
        AlreadyFailing,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TestRow {
    pub role: TestRole,
    /// That of its command.
    pub directory: String,
    pub name: String,
    /// One for each of the proof's stages, and null where the test did not run.
    pub outcomes: Vec<Option<TestOutcome>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Proof {
    pub proof: ProofKind,
    pub reason: String,
    /// Sentences on what else was seen, or not checked.
    pub notes: Vec<String>,
    /// Whether a lint command passed before the patch, and fails with it.
    pub breaks_lint: bool,
    /// Whether some tests never ran, or no test command covers some code that the patch changes.
    pub has_gaps: bool,
    /// Whether another patch could get further. Not so if the host or the repository cannot run its tests.
    pub blames_patch: bool,
    /// Absent if nothing ran.
    pub isolation: Option<Isolation>,
    pub fetches: Vec<CommandResult>,
    pub stages: Vec<StageRun>,
    /// In the order of their roles.
    pub tests: Vec<TestRow>,
    pub tests_left_out: usize,
}

impl Proof {
    /// One for which nothing ran.
    pub fn without_run(proof: ProofKind, reason: impl ToString) -> Self {
        let (notes, fetches, stages, tests) = Default::default();
        Self {
            proof,
            reason: reason.to_string(),
            notes,
            breaks_lint: false,
            has_gaps: false,
            blames_patch: proof == ProofKind::Rejected,
            isolation: None,
            fetches,
            stages,
            tests,
            tests_left_out: 0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PatchedFile {
    pub path: String,
    pub change: ChangeKind,
    pub additions: u32,
    pub deletions: u32,
}

/// What a patch does, as its text and an index of the patched code show it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Inspection {
    pub files: Vec<PatchedFile>,
    /// Sentences on files that deserve a closer look.
    pub warnings: Vec<String>,
    /// What the patch itself brings: broken callers, weakened tests and added secrets.
    pub findings: Vec<Finding>,
    /// The definitions that it removes although the finding is not about them, as `path: name`.
    pub lost_definitions: Vec<String>,
    /// Its source files that do not parse, and whose callers and tests are therefore not checked.
    pub unparsed: Vec<String>,
    /// Whether it changes none of the files that the finding cites.
    pub misses_finding: bool,
    /// The patch without its tests, if that replaces one run of lines.
    pub suggestion: Option<Suggestion>,
}

/// The baseline alone, to see whether a repository's tests can run here.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SetupReport {
    /// Whether a patch could be proven. Tests that fail do not prevent that.
    pub works: bool,
    pub reason: String,
    pub gaps: Vec<String>,
    /// Absent if nothing ran.
    pub isolation: Option<Isolation>,
    pub counts: TestCounts,
    /// Of their tests, only some that failed are kept.
    pub commands: Vec<CommandResult>,
}

/// As a person would type it. No shell ever reads this.
impl std::fmt::Display for crate::ValidationCommand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let is_plain = |word: &str| {
            !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "-_./=:,@+%".contains(it))
        };
        let quoted = |word: &String| {
            if is_plain(word) { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) }
        };
        f.write_str(&crate::inert(&self.argv.iter().map(quoted).collect::<Vec<_>>().join(" ")))
    }
}
