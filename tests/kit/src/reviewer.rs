//! A script for the scripted provider that plays every model node of a review, and finds planted faults.

use serde_json::{Value, json};

use crate::provider::{Answer, ProviderRequest};

/// The nodes of a review or a fix that ask a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelNode {
    Planner,
    CodeAnalyst,
    RiskReviewer,
    Verifier,
    ReportComposer,
    /// A question on a finding.
    FollowUp,
    FixPlanner,
    FixAuthor,
    ReReviewer,
}

impl ModelNode {
    /// `None` for a request that is no part of a review, such as the test of a key.
    pub fn of(request: &ProviderRequest) -> Option<Self> {
        let system = request.system_text();
        let nodes = [
            ("You are the Planner", Self::Planner),
            ("You are the Code Analyst", Self::CodeAnalyst),
            ("You are the Risk Reviewer", Self::RiskReviewer),
            ("You are the Verifier", Self::Verifier),
            ("You answer a developer's question", Self::FollowUp),
            ("You plan the fix", Self::FixPlanner),
            ("You write the patch", Self::FixAuthor),
            ("You check a patch", Self::ReReviewer),
            ("You are the Report Composer", Self::ReportComposer),
        ];
        nodes.into_iter().find_map(|(opening, node)| system.starts_with(opening).then_some(node))
    }
}

#[derive(Clone, Debug)]
pub struct Fault {
    path: String,
    quote: String,
    title: String,
    severity: String,
    invented: bool,
}

impl Fault {
    /// Reported by each analyst whose diff of `path` shows the first line of `quote`.
    pub fn new(path: &str, quote: &str, title: &str, severity: &str) -> Self {
        Self {
            path: path.into(),
            quote: quote.into(),
            title: title.into(),
            severity: severity.into(),
            invented: false,
        }
    }

    /// Reported whenever its file is in the batch, though the code that it quotes is not there.
    pub fn invented(self) -> Self {
        Self { invented: true, ..self }
    }

    fn is_in(&self, file: &ShownFile) -> bool {
        let first_line = self.quote.trim().lines().next().unwrap_or_default();
        file.path == self.path && (self.invented || file.diff.contains(first_line))
    }

    fn claim(&self) -> Value {
        json!({
            "path": self.path,
            "quote": self.quote,
            "title": self.title,
            "explanation": format!("{}. The first ordinary call runs into it.", self.title),
            "severity": self.severity,
            "rule": "correctness",
            "suggestion": "Restore the earlier behaviour.",
        })
    }
}

/// One file of an analyst's batch.
#[derive(Clone, Debug)]
pub struct ShownFile {
    pub path: String,
    pub diff: String,
}

/// What an analyst's request asks it to review.
pub fn batch(request: &ProviderRequest) -> Vec<ShownFile> {
    let text = request.user_text();
    let Some((_, diff)) = text.split_once("\n## The diff to review\n<untrusted>") else { return Vec::new() };
    let diff = diff.split("\n</untrusted>").next().unwrap_or_default();
    let kinds =
        [" (added)", " (modified)", " (deleted)", " (renamed from ", " (mode_changed)", " (type_changed)"];
    let file = |diff: &str| {
        let end = kinds.iter().filter_map(|kind| diff.find(kind)).min().expect("a header names its kind");
        ShownFile { path: diff[..end].to_owned(), diff: diff.to_owned() }
    };
    diff.split("\nFILE ").skip(1).map(file).collect()
}

/// Works in both tool modes. Each analyst reads one file with a tool, and then reports the faults it sees.
#[derive(Clone, Debug, Default)]
pub struct Reviewer {
    faults: Vec<Fault>,
}

impl Reviewer {
    /// What the Report Composer says.
    pub const OVERVIEW: &str = "The change reworks the files in the ledger.";

    /// What a question on a finding gets, with the fault's quote as its citation.
    pub const ANSWER: &str = "Every call runs the quoted line.";

    pub fn new(faults: impl IntoIterator<Item = Fault>) -> Self {
        Self { faults: faults.into_iter().collect() }
    }

    pub fn script(self) -> impl FnMut(&ProviderRequest) -> Answer + Send + 'static {
        move |request| self.answer(request)
    }

    /// Like [`Self::script`], but `change` may hold or replace each answer of `node`.
    pub fn script_with(
        self,
        node: ModelNode,
        mut change: impl FnMut(Answer) -> Answer + Send + 'static,
    ) -> impl FnMut(&ProviderRequest) -> Answer + Send + 'static {
        move |request| {
            let answer = self.answer(request);
            if ModelNode::of(request) == Some(node) { change(answer) } else { answer }
        }
    }

    pub fn answer(&self, request: &ProviderRequest) -> Answer {
        match ModelNode::of(request) {
            None => call(request, "ping", json!({})),
            Some(ModelNode::FixPlanner) => Answer::json(json!({
                "cause": "The quoted line is wrong.",
                "steps": ["Mend the line.", "Add a test for it."],
                "files": [self.faults[0].path],
                "test": "It calls the code with the input that the finding names.",
                "risks": [],
            })),
            Some(ModelNode::FixAuthor) => Answer::error(400, "The script has no patch."),
            Some(ModelNode::ReReviewer) => {
                Answer::json(json!({"reason": "The line is mended.", "new_risks": [], "verdict": "fixed"}))
            }
            Some(ModelNode::Planner) => {
                Answer::json(json!({"focus": ["Do the callers still fit the changed code?"], "searches": []}))
            }
            Some(ModelNode::CodeAnalyst) => self.analyse(request),
            Some(ModelNode::RiskReviewer) => Answer::json(json!({"verdicts": verdicts(request)})),
            Some(ModelNode::Verifier) => Answer::json(
                json!({"reason": "Nothing guards against it.", "citations": [], "verdict": "stands"}),
            ),
            Some(ModelNode::FollowUp) => {
                let text = request.user_text();
                let asked = self.faults.iter().filter(|fault| text.contains(&fault.title));
                let citations: Value =
                    asked.map(|fault| json!({"path": fault.path, "quote": fault.quote})).collect();
                Answer::json(json!({"answer": Self::ANSWER, "citations": citations}))
            }
            Some(ModelNode::ReportComposer) => Answer::json(json!({"summary": Self::OVERVIEW})),
        }
    }

    fn analyse(&self, request: &ProviderRequest) -> Answer {
        let files = batch(request);
        let has_tools = request.offers_tools() || request.system_text().contains("\"tool_calls\"");
        if let Some(first) = files.first().filter(|_| has_tools && request.messages().len() == 2) {
            let version = if first.diff.contains(" (deleted)") { "base" } else { "head" };
            return call(
                request,
                "read_file",
                json!({"path": first.path, "end_line": 40, "version": version}),
            );
        }
        let seen = self.faults.iter().filter(|fault| files.iter().any(|file| fault.is_in(file)));
        let findings: Value = seen.map(Fault::claim).collect();
        Answer::json(json!({"summary": "These files were reworked.", "findings": findings}))
    }
}

fn call(request: &ProviderRequest, name: &str, arguments: Value) -> Answer {
    if request.offers_tools() {
        Answer::tool_call(name, arguments)
    } else {
        Answer::json(json!({"tool_calls": [{"name": name, "arguments": arguments}]}))
    }
}

/// Agrees with the severity of each draft.
fn verdicts(request: &ProviderRequest) -> Value {
    let text = request.user_text();
    let verdict = |(number, draft): (u32, &str)| {
        let title = draft.lines().nth(2).unwrap_or_default();
        let severity = title.rsplit('(').next().unwrap_or_default().trim_end_matches(')');
        json!({"draft": number, "reason": "The code fails as described.", "severity": severity, "doubted": false})
    };
    (1..).zip(text.split("\n## Draft ").skip(1)).map(verdict).collect()
}
