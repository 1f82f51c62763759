//! Labelled pull requests, one JSON object a line: which of them can be scored, and what may be kept of those.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use tracegate_domain::{EvaluationRow, EvidenceState, LabelledPull, RowCase, SourceKind, Suite, counted};

use crate::import::{Import, ImportError, Problem, quoted, text};

const MAX_CASES: usize = 5_000;
const LEAST_CONFIDENCE: f64 = 0.7;
/// Label sources, as the published set names them.
const BY_A_PERSON: [&str; 2] = ["manual_verified", "human_accepted_codex_audit"];
const BY_A_MODEL: &str = "codex_evidence_audit";

/// The claim, the summaries, the files, the ids and each item's stance give the label away, so they are not read.
#[derive(Deserialize)]
struct Case {
    case_id: String,
    repo: String,
    evidence_status: Label,
    label_source: String,
    label_confidence: f64,
    is_real: bool,
    #[serde(default)]
    is_synthetic: bool,
    #[serde(default)]
    excluded_from_real_metrics: bool,
    rationale: Option<String>,
    pr_url: Option<String>,
    source_url: Option<String>,
    issue_url: Option<String>,
    evidence_items: Vec<Item>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Label {
    Active,
    Stale,
    Unknown,
    Conflicting,
    NeedsManualReview,
}

#[derive(Deserialize)]
struct Item {
    evidence_type: String,
    evidence_text_excerpt: String,
    evidence_url: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Strictness {
    /// Also fails a real case that is neither excluded nor fit to be scored.
    pub strict: bool,
    pub min_cases: usize,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct CaseCheck {
    pub valid: bool,
    pub cases: usize,
    /// Those that are fit to be scored, and have no problem.
    pub scored: usize,
    pub states: BTreeMap<EvidenceState, usize>,
    pub label_sources: BTreeMap<String, usize>,
    pub problems: Vec<Problem>,
}

type Fault = (&'static str, String);

impl Case {
    /// Its label, or why it is not scored.
    fn state(&self) -> Result<EvidenceState, Fault> {
        let (field, why) = match self.evidence_status {
            _ if !self.is_real || self.is_synthetic => ("is_real", "it is not real".to_owned()),
            _ if self.excluded_from_real_metrics => {
                ("excluded_from_real_metrics", "it is excluded".to_owned())
            }
            _ if ["", "unknown"].contains(&self.label_source.trim()) => {
                ("label_source", "it is unknown".to_owned())
            }
            _ if self.label_confidence < LEAST_CONFIDENCE => {
                ("label_confidence", format!("it is under {LEAST_CONFIDENCE}"))
            }
            Label::NeedsManualReview => ("evidence_status", "it awaits a person's review".to_owned()),
            Label::Active => return Ok(EvidenceState::Active),
            Label::Stale => return Ok(EvidenceState::Stale),
            Label::Unknown => return Ok(EvidenceState::Unknown),
            Label::Conflicting => return Ok(EvidenceState::Conflicting),
        };
        Err((field, why + ", so the case cannot be scored. Mend it, or exclude it"))
    }

    /// The first that names a pull request, an issue or a commit.
    fn url(&self) -> Option<&String> {
        let items = self.evidence_items.iter().map(|item| &item.evidence_url);
        [&self.pr_url, &self.source_url, &self.issue_url].into_iter().chain(items).flatten().find(|url| {
            let parts: Vec<_> =
                url.strip_prefix("https://github.com/").unwrap_or_default().split('/').collect();
            matches!(parts[..], [_, _, "pull" | "issues" | "commit", id, ..] if !id.is_empty())
        })
    }

    fn faults(&self, strict: bool) -> Vec<Fault> {
        let state = self.state();
        let (is_scored, source) = (state.is_ok(), self.label_source.as_str());
        let is_disputed = matches!(state, Ok(EvidenceState::Stale | EvidenceState::Conflicting));
        let needs_person = is_scored && state != Ok(EvidenceState::Active);
        let rules = [
            (self.case_id.trim().is_empty(), "case_id", "it is empty"),
            (
                !(0.0..=1.0).contains(&self.label_confidence),
                "label_confidence",
                "it must lie between 0 and 1",
            ),
            (self.is_real && self.is_synthetic, "is_synthetic", "a case cannot be both real and synthetic"),
            (
                self.is_synthetic && !self.excluded_from_real_metrics,
                "excluded_from_real_metrics",
                "a synthetic case must be excluded",
            ),
            (
                is_scored && self.url().is_none(),
                "pr_url",
                "no address of the case is a pull request, issue or commit on GitHub",
            ),
            (
                is_scored && self.rationale.as_ref().is_none_or(|it| it.trim().is_empty()),
                "rationale",
                "a scored case needs one",
            ),
            (is_scored && self.evidence_items.is_empty(), "evidence_items", "a scored case needs evidence"),
            (
                is_disputed && self.evidence_items.len() == 1,
                "evidence_items",
                "a stale or conflicting case needs two",
            ),
            (
                is_scored && source.starts_with(BY_A_MODEL),
                "label_source",
                "a model's label needs a person's acceptance",
            ),
            (
                needs_person && !BY_A_PERSON.contains(&source),
                "label_source",
                "a label other than active must be `manual_verified` or `human_accepted_codex_audit`",
            ),
        ];
        let broken = rules
            .into_iter()
            .filter(|(is_broken, ..)| *is_broken)
            .map(|(_, field, why)| (field, why.to_owned()));
        let unfit = state
            .err()
            .filter(|_| strict && self.is_real && !self.is_synthetic && !self.excluded_from_real_metrics);
        broken.chain(unfit).collect()
    }

    fn row(self, state: EvidenceState) -> EvaluationRow {
        let url = self.url().cloned();
        let excerpt = |item: Item| {
            let kind = match item.evidence_type.as_str() {
                "commit" => SourceKind::Commit,
                "issue" => SourceKind::Issue,
                _ => SourceKind::Discussion,
            };
            (kind, item.evidence_text_excerpt)
        };
        let excerpts = self.evidence_items.into_iter().map(excerpt).collect();
        let pull = LabelledPull { excerpts, url, labelled_by: self.label_source };
        let case = Some(Box::new(RowCase::Pull(pull)));
        EvaluationRow { name: self.case_id, group: self.repo, state: Some(state), case, result: None }
    }
}

fn parse(number: usize, line: &str) -> Result<Case, Problem> {
    if !line.trim_start().starts_with('{') {
        return Err(Problem::at(number, "", "each line must be one whole JSON object"));
    }
    let problem = |path: String, error: &serde_json::Error| {
        let said = error.to_string();
        let said = said.rsplit_once(" at line ").map_or(&*said, |(said, _)| said);
        let lacking = said.strip_prefix("missing field `").map(|name| name.trim_end_matches('`'));
        let field = [Some(path.trim_matches(['.', '?'])).filter(|path| !path.is_empty()), lacking];
        let message = match lacking {
            Some(_) => "it is missing".to_owned(),
            None if error.is_eof() => "the line ends before its JSON object does".to_owned(),
            None => format!("{said:.200}, at column {}", error.column()),
        };
        Problem::at(number, &field.into_iter().flatten().collect::<Vec<_>>().join("."), message)
    };
    let mut json = serde_json::Deserializer::from_str(line);
    let case = serde_path_to_error::deserialize(&mut json)
        .map_err(|error| problem(error.path().to_string(), error.inner()))?;
    json.end().map(|()| case).map_err(|error| problem(String::new(), &error))
}

fn read(text: &str, Strictness { strict, min_cases }: Strictness) -> (CaseCheck, Vec<EvaluationRow>) {
    let (mut check, mut rows, mut seen) = (CaseCheck::default(), Vec::new(), HashMap::new());
    let lines = text.lines().flat_map(|line| line.split('\r'));
    for (number, line) in (1..).zip(lines).filter(|(_, line)| !line.trim().is_empty()) {
        if check.cases == MAX_CASES {
            check.problems.push(Problem::at(number, "", format!("the limit is {MAX_CASES} cases")));
            break;
        }
        check.cases += 1;
        let Ok(case) = parse(number, line).map_err(|problem| check.problems.push(problem)) else { continue };
        let mut faults = case.faults(strict);
        faults.extend(
            seen.insert(case.case_id.clone(), number)
                .map(|earlier| ("case_id", format!("line {earlier} has it too"))),
        );
        match case.state() {
            Ok(state) if faults.is_empty() => {
                *check.states.entry(state).or_default() += 1;
                *check.label_sources.entry(case.label_source.clone()).or_default() += 1;
                rows.push(case.row(state));
            }
            _ => {
                let problem = |(field, why)| Problem {
                    case: Some(case.case_id.clone()),
                    ..Problem::at(number, field, why)
                };
                check.problems.extend(faults.into_iter().map(problem));
            }
        }
    }
    check.scored = rows.len();
    if check.scored < min_cases {
        let message =
            format!("{} can be scored, and it takes at least {min_cases}", counted(check.scored, "case"));
        check.problems.push(Problem::of_file(message));
    }
    (CaseCheck { valid: check.problems.is_empty(), ..check }, rows)
}

/// Lists every problem, and not only the first.
pub fn validate(bytes: &[u8], strictness: Strictness) -> CaseCheck {
    match text(bytes) {
        Ok(text) => read(&text, strictness).0,
        Err(problem) => CaseCheck { problems: vec![problem], ..CaseCheck::default() },
    }
}

pub fn import(text: &str) -> Result<Import, ImportError> {
    let (check, rows) = read(text, Strictness { strict: false, min_cases: 1 });
    if !check.valid {
        return Err(ImportError(check.problems));
    }
    let sources: Vec<_> =
        check.label_sources.iter().map(|(name, count)| format!("{count} by {}", quoted(name))).collect();
    let mut notes = vec![format!("The labels are the file's own: {}.", sources.join(", "))];
    let commonest = check.states.iter().max_by_key(|(_, count)| **count);
    notes.extend(commonest.map(|(state, count)| {
        format!("Always answering {state} would be right in {count} of {}.", check.scored)
    }));
    let unfit = check.cases - check.scored;
    notes.extend(
        (unfit > 0)
            .then(|| format!("Left out as excluded or not fit to be scored: {}.", counted(unfit, "case"))),
    );
    Ok(Import { suite: Suite::PullRequests, model: None, rows, notes })
}
