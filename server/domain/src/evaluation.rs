//! An evaluation: what is measured, on which model, and how far it has come.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::{EvaluationRow, Measure, Prices, Tone, Verdict, counted};

keywords! {
    #[derive(Default)]
    pub enum Suite {
        #[default]
        History,
        Claimbench,
        PullRequests,
    }
}

impl Suite {
    pub fn label(self) -> &'static str {
        match self {
            Self::History => "A repository's history",
            Self::Claimbench => "ClaimBench",
            Self::PullRequests => "Labelled pull requests",
        }
    }

    pub fn headline(self) -> Measure {
        match self {
            Self::History => Measure::Found,
            Self::Claimbench => Measure::SafeSuccess,
            Self::PullRequests => Measure::RightState,
        }
    }

    /// What its figures do not show. It goes wherever they go.
    pub fn caveat(self) -> &'static str {
        match self {
            Self::History => {
                "A bug counts as found when a finding lands on the lines that its fix changed. That does not prove \
                that the finding describes the bug. Nor is a finding on an untouched change known to be wrong. Fixes \
                are picked by their commit messages, and a model may know a public repository from its training."
            }
            Self::Claimbench => {
                "The rows share five made-up modules, so the true intervals are wider than those shown. Imported results \
                were made on other modules and by other rules than TraceGate's own runs."
            }
            Self::PullRequests => {
                "The Advisor reads only each case's excerpts, and no code. The published set is TraceGate-Eval's (MIT): \
                its active cases are merely merged, and the others are model-labelled and accepted by one person. \
                The form of the excerpts alone tells those two kinds apart."
            }
        }
    }
}

keywords! {
    /// Where answers came from. Results of different evaluations are never pooled.
    pub enum Provenance { Imported, Scripted, RealModel, NoModel }
}

keywords! {
    pub enum EvaluationStatus {
        Planning,
        /// It has its rows and an estimate, and waits for a budget. No model has been called.
        Ready,
        Running,
        /// It can be started again.
        Stopped,
        /// Every row was tried. Some may be errors.
        Finished,
        /// It has no rows.
        Failed,
    }
}

impl EvaluationStatus {
    pub const ACTIVE: &[Self] = &[Self::Planning, Self::Running];

    pub fn is_active(self) -> bool {
        Self::ACTIVE.contains(&self)
    }
}

keywords! {
    /// Which change stands for a bug.
    #[derive(Default)]
    pub enum Replay {
        /// The commit that wrote the lines which the fix changed.
        #[default]
        Introduced,
        /// The fix, backwards.
        Reversed,
    }
}

keywords! {
    pub enum BenchModule { Labels, Rates, Hooks, Manifests, Pickups }
}

keywords! {
    /// What a ClaimBench prompt adds to its task. The names are those of the published results.
    pub enum ContextGroup {
        NoContext,
        ResultHistory,
        PlainClaim,
        ClaimWithEvidence,
        TracegateRouted,
        TracegateVerifyFirst,
        MisleadingSameScope,
        FullUnfilteredClaims,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluationSetup {
    pub suite: Suite,
    /// Another model at the key's endpoint.
    pub model: Option<String>,
    /// Those of `model`.
    pub prices: Prices,
    /// Says that the endpoint is a script and no model, which TraceGate cannot tell.
    pub scripted: bool,
    /// An address to download published results or labelled cases from.
    #[schema(value_type = Option<String>)]
    pub source: Option<Url>,
    /// ClaimBench: all, if empty.
    pub modules: Vec<BenchModule>,
    /// ClaimBench: all, if empty.
    pub groups: Vec<ContextGroup>,
    /// History: how many bugs to look for, and as many untouched changes. 20 if absent.
    pub bugs: Option<usize>,
    pub replay: Replay,
    /// History: also fixes each bug that is found, and runs the real fix's tests on the patch.
    pub autofix: bool,
    pub without_graph: bool,
    pub without_refutation: bool,
}

impl EvaluationSetup {
    pub const USUAL_BUGS: usize = 20;
    pub const MAX_BUGS: usize = 500;

    /// What is wrong with it, as a sentence.
    pub fn problem(&self, has_model: bool) -> Option<String> {
        let is_for_history =
            self.autofix || self.without_graph || self.without_refutation || self.bugs.is_some();
        let is_sliced = !self.modules.is_empty() || !self.groups.is_empty();
        let needs_model = self.autofix || self.scripted || self.model.is_some();
        let problem = match self.suite {
            _ if self.bugs.is_some_and(|bugs| !(1..=Self::MAX_BUGS).contains(&bugs)) => {
                return Some(format!("Ask for 1 to {} bugs.", Self::MAX_BUGS));
            }
            Suite::Claimbench | Suite::PullRequests if is_for_history => {
                "Bugs, Autofix, the graph and refutation are settings of a repository's history alone."
            }
            Suite::History | Suite::PullRequests if is_sliced => "Only ClaimBench has modules and groups.",
            Suite::History if self.source.is_some() => {
                "A repository's history is not downloaded from an address."
            }
            Suite::History if self.autofix && self.replay != Replay::Reversed => {
                "Autofix takes reversed fixes, since only their code fits the real fix's tests."
            }
            Suite::Claimbench if !has_model && self.source.is_none() => "ClaimBench needs a model.",
            _ if needs_model && !has_model => "These settings need a model.",
            _ => return None,
        };
        Some(problem.to_owned())
    }

    /// What sets a run apart from the usual one of its suite.
    pub fn traits(&self) -> Vec<&'static str> {
        let traits = [
            (self.suite == Suite::History && self.replay == Replay::Introduced, "introducing commits"),
            (self.suite == Suite::History && self.replay == Replay::Reversed, "reversed fixes"),
            (!self.modules.is_empty() || !self.groups.is_empty(), "a slice"),
            (self.without_graph, "without the graph"),
            (self.without_refutation, "without refutation"),
            (self.autofix, "with Autofix"),
        ];
        traits.into_iter().filter_map(|(applies, words)| applies.then_some(words)).collect()
    }
}

/// What gave the answers. All rows of an evaluation share it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tested {
    pub provenance: Provenance,
    pub model: Option<String>,
    pub endpoint: Option<String>,
    pub prompt_version: Option<u32>,
    /// The rest that shapes its answers: the window, the tool mode, a light model.
    pub settings: Option<String>,
}

impl std::fmt::Display for Tested {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let version = self.prompt_version.map(|version| format!("prompts {version}"));
        let parts = [&self.model, &self.endpoint, &self.settings, &version].into_iter().flatten();
        formatter.write_str(
            &[self.label()].into_iter().chain(parts.map(String::as_str)).collect::<Vec<_>>().join(", "),
        )
    }
}

impl Tested {
    pub fn label(&self) -> &'static str {
        match self.provenance {
            Provenance::Imported => "imported",
            Provenance::Scripted => "scripted",
            Provenance::RealModel => "real-model",
            Provenance::NoModel => "no-model",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct EvaluationProgress {
    pub rows: usize,
    pub scored: usize,
    pub errors: usize,
}

impl EvaluationProgress {
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a EvaluationRow>) -> Self {
        let mut progress = Self::default();
        rows.into_iter().for_each(|row| progress.add(row));
        progress
    }

    pub fn add(&mut self, row: &EvaluationRow) {
        self.rows += 1;
        self.scored += usize::from(row.scored().is_some());
        self.errors += usize::from(row.error().is_some());
    }

    pub fn pending(&self) -> usize {
        self.rows - self.scored - self.errors
    }

    pub fn is_whole(&self) -> bool {
        self.scored == self.rows
    }

    /// Says how far it has come, and nothing of how well the model did.
    pub fn verdict(&self, status: EvaluationStatus) -> Verdict {
        let tried = format!("{} of {}", self.scored + self.errors, counted(self.rows, "row"));
        let (tone, text) = match status {
            EvaluationStatus::Planning => (Tone::Busy, "Preparing its rows".to_owned()),
            EvaluationStatus::Ready => (Tone::Neutral, "Not started".to_owned()),
            EvaluationStatus::Running => (Tone::Busy, format!("Running: {tried}")),
            EvaluationStatus::Stopped => (Tone::Incomplete, format!("Stopped after {tried}")),
            EvaluationStatus::Failed => (Tone::Failed, "Failed".to_owned()),
            EvaluationStatus::Finished if self.is_whole() => {
                (Tone::Neutral, format!("Finished: {}", counted(self.rows, "row")))
            }
            EvaluationStatus::Finished => (
                Tone::Incomplete,
                format!("Incomplete: {} in {}", counted(self.errors, "error"), counted(self.rows, "row")),
            ),
        };
        Verdict { tone, text }
    }
}
