//! One finding, as a comment.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use tracegate_domain::{
    Anchor, CheckKind, CheckOutcome, Evidence, Finding, FindingSource, FindingState, ForgeKind, PublishFacts,
    PublishedFinding, keywords,
};
use utoipa::ToSchema;

use crate::draft::marked;
use crate::text::{clipped, code, code_block, prose, words};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const MAX_CITED: usize = 10;

keywords! {
    /// What a thread says of its finding. It is edited only when this changes.
    pub enum Standing { Open, Fixed, Outdated, Dismissed }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Note {
    /// The same through pushes and rewording, and in another database.
    pub key: String,
    pub standing: Standing,
    /// Absent if it gets no new thread.
    pub anchor: Option<Anchor>,
    /// One line of Markdown.
    pub headline: String,
    pub details: String,
}

impl Note {
    pub(crate) fn of(
        facts: &PublishFacts,
        row: &PublishedFinding,
        finding: &Finding,
        anchor: Option<Anchor>,
    ) -> Self {
        let dismissal = row.decision.as_ref().and_then(|it| Some((&it.by.login, it.dismissal()?)));
        let (standing, mark) = match (row.state, dismissal) {
            (FindingState::Fixed, _) => {
                (Standing::Fixed, format!("**Fixed** as of `{}`.", facts.request.head_sha.short()))
            }
            (FindingState::Outdated, _) => (
                Standing::Outdated,
                "**Outdated:** its code has left the change. No review says that it is fixed.".into(),
            ),
            (_, Some((by, why))) => {
                (Standing::Dismissed, format!("**Dismissed** by {}: {}", words(by, 100), words(why, 500)))
            }
            (FindingState::Open, None) => (Standing::Open, String::new()),
        };
        let title = words(&finding.title, 200);
        let (headline, details) =
            (format!("**F{}, {}:** {title}", row.id, finding.severity), details(facts, row, finding));
        let (headline, details) = match standing {
            Standing::Open => (
                format!(
                    "{headline} ({})",
                    finding.evidence.first().map(|it| place(facts, it)).unwrap_or_default()
                ),
                details,
            ),
            _ => (mark, folded("What was found", &format!("{headline}\n\n{details}"))),
        };
        Self { key: format!("finding {}", row.finding.fingerprint), standing, anchor, headline, details }
    }

    pub fn body(&self) -> String {
        marked(&self.key, &format!("{}\n\n{}", self.headline, self.details))
    }
}

/// Of the finding that a comment's key stands for.
pub fn fingerprint_of(key: &str) -> Option<&str> {
    key.strip_prefix("finding ")
}

pub fn folded(label: &str, markdown: &str) -> String {
    format!("<details><summary>{label}</summary>\n\n{markdown}\n\n</details>")
}

/// A link to the lines on the forge, which needs no account here.
pub fn place(facts: &PublishFacts, Evidence { path, commit, start_line, end_line, .. }: &Evidence) -> String {
    let view = if facts.forge == ForgeKind::Gitea { "src/commit" } else { "blob" };
    let range = if end_line > start_line { format!("-L{end_line}") } else { String::new() };
    let label = code(&format!("{}:{start_line}", clipped(path, 200)));
    let path = utf8_percent_encode(&clipped(path, 300), IN_PATH).to_string();
    format!("[{label}]({}/{view}/{commit}/{path}#L{start_line}{range})", facts.repository_url)
}

fn details(facts: &PublishFacts, row: &PublishedFinding, finding: &Finding) -> String {
    let mut parts = vec![prose(&finding.explanation, 1_500)];
    parts.extend(finding.suggestion.iter().map(|text| format!("To mend it:\n\n{}", prose(text, 1_000))));
    parts.extend(finding.evidence.first().map(|it| format!("The code:\n\n{}", code_block(&it.quote, 600))));
    let mut cited: Vec<_> =
        finding.evidence.iter().skip(1).take(MAX_CITED).map(|it| place(facts, it)).collect();
    if finding.evidence.len() > MAX_CITED + 1 {
        cited.push(format!("and {} more", finding.evidence.len() - MAX_CITED - 1));
    }
    parts.extend((!cited.is_empty()).then(|| format!("See also {}.", cited.join(", "))));
    let withstood = finding
        .checks
        .iter()
        .any(|it| (it.kind, it.outcome) == (CheckKind::Refutation, CheckOutcome::Passed));
    let source = match (finding.source, withstood) {
        (FindingSource::Static, _) => "Found by a static check, with no model.",
        (_, true) => {
            "Raised by a model. Its quote is in the commit, and a second look could not disprove it."
        }
        (_, false) => "Raised by a model. Its quote is in the commit, but no second look confirmed it.",
    };
    parts.push(format!("<sub>{source} [Evidence in TraceGate]({}{})</sub>", facts.service, row.url));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}
