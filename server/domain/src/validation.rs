//! What runs a repository's tests, and what came of it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

keywords! {
    pub enum CommandKind {
        /// Downloads dependencies. It alone has a network, and it runs nothing from the change.
        Fetch,
        /// Installs or builds what was fetched, offline.
        Install,
        Test,
        Lint,
        Types,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ValidationCommand {
    pub kind: CommandKind,
    /// From the repository's root, which is the empty string.
    pub directory: String,
    pub argv: Vec<String>,
    /// What called for it, such as `the test script of web/package.json`.
    pub origin: String,
}

/// What a person is shown before anything runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ValidationPlan {
    pub commands: Vec<ValidationCommand>,
    /// Manifests and tool settings that differ from the trusted ones. They are fetched by only on a person's word.
    pub changed_manifests: Vec<String>,
    /// Sentences that name what no command covers, and why.
    pub gaps: Vec<String>,
}

keywords! {
    pub enum TestOutcome { Passed, Failed, Skipped }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TestResult {
    /// Unique in its command, and the same in every run: it holds no line number, time or scratch path.
    pub name: String,
    /// The name without its parameters, which the cases of one parametrised test share.
    pub family: String,
    pub outcome: TestOutcome,
}

keywords! {
    pub enum Ending {
        /// It exited with 0.
        Succeeded,
        /// It exited with another code, or died of a signal.
        Failed,
        TimedOut,
        /// It passed a limit on memory, processes, disk or output.
        OverLimit,
        Cancelled,
        /// Its program is missing, or a step that it needs has failed.
        NotRun,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CommandResult {
    pub command: ValidationCommand,
    pub ending: Ending,
    /// A sentence on how it ended, with the remedy if there is one.
    pub detail: String,
    pub duration_ms: u64,
    /// The start and the end of what it printed: untrusted.
    pub output: String,
    pub tests: Vec<TestResult>,
    /// The files, modules or packages whose tests could not be compiled or loaded.
    pub unloadable: Vec<String>,
}

/// What a sandbox held a command to, as short phrases for people.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Isolation {
    pub enforced: Vec<String>,
    /// What this host does not allow, and what stands in for it.
    pub lacking: Vec<String>,
}
