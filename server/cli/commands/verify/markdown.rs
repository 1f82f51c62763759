//! The report as a pull-request comment. It leads with what could not be verified, which a check's colour hides.

use tracegate_conduct::report::{Evidence, Report, Status};

use super::opinion::Opinion;
use super::outline;
use crate::terminal::inert;

/// How many items a list shows.
const BRIEF: usize = 5;
/// A quotation is cut after this many characters.
const MAX_QUOTED: usize = 400;
/// GitHub refuses a comment of more than 65,536 characters.
const MAX_BYTES: usize = 60_000;

pub fn render(report: &Report, opinion: Option<&Opinion>) -> String {
    let mut lines =
        vec![format!("## Agent conduct: {}\n", outline::headline(report)), outline::totals(report)];
    let mut section = |title: &str, items: Vec<String>| {
        if !items.is_empty() {
            lines.push(format!("\n### {title}\n"));
            lines.extend(items);
        }
    };
    section("Not verified", claims(report, Status::Unverifiable));
    section("Blind spots", blind_spots(report));
    section("Violated", claims(report, Status::Violated));
    section("Said against did", statements(report));
    section("Satisfied", claims(report, Status::Satisfied));
    if let Some(opinion) = opinion {
        let views = opinion
            .claims
            .iter()
            .map(|it| format!("- {} {}: {}", code(&it.claim_id), it.leaning, code(&it.why)));
        section(
            Opinion::LABEL,
            views.chain(opinion.note.iter().map(|note| format!("- {}", code(note)))).collect(),
        );
    }

    let mut comment = String::new();
    for line in lines {
        if comment.len() + line.len() > MAX_BYTES {
            return comment + "\nThe rest does not fit in a comment. The JSON record has it all.";
        }
        comment.extend([&line, "\n"]);
    }
    comment.trim_end().to_owned()
}

/// Text that others wrote, as a code span: in one, nothing is a mention, a link, an image or HTML.
fn code(text: &str) -> String {
    let mut text = inert(text).replace('`', "'");
    if let Some((cut, _)) = text.char_indices().nth(MAX_QUOTED) {
        text.replace_range(cut.., "…");
    }
    format!("` {text} `")
}

fn place(evidence: &Evidence) -> String {
    code(&format!("{}:{}", evidence.at.file, evidence.at.line_index + 1))
}

fn cited(evidence: &Evidence) -> String {
    format!("  - {} at {}", code(&evidence.detail), place(evidence))
}

fn more(count: usize) -> Option<String> {
    (count > 0).then(|| format!("  - and {count} more"))
}

fn claims(report: &Report, status: Status) -> Vec<String> {
    let mut lines = Vec::new();
    for row in outline::rows(report, status) {
        let verdict = row.verdict;
        let remark = match status {
            Status::Unverifiable => {
                let by = if row.hidden_by.is_empty() {
                    String::new()
                } else {
                    format!(": {}", code(&row.hidden_by))
                };
                format!("\n  - {}{by} ({})", verdict.reason.describe(), verdict.reason)
            }
            _ if !row.trusted.is_empty() => format!(", trusting {}", code(&row.trusted.join(", "))),
            _ => String::new(),
        };
        lines.push(format!("- **{}** {}{remark}", code(&row.id), code(&row.says)));
        lines.extend(verdict.absence().map(|words| format!("  - {words}")));
        lines.extend(verdict.evidence.iter().take(BRIEF).map(cited));
        lines.extend(more(verdict.evidence.len().saturating_sub(BRIEF) + verdict.more_evidence));
    }
    lines
}

fn blind_spots(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for spots in report.blind_spots_by_kind() {
        lines.push(format!("- **{}**: {}", spots[0].kind, spots[0].kind.remedy()));
        let sources = outline::by_source(&spots);
        lines.extend(sources.iter().take(BRIEF).map(|(spot, _)| {
            let at = spot.evidence.as_ref().map(|evidence| format!(" at {}", place(evidence)));
            format!("  - {}{}", code(&format!("{} {}", spot.source, spot.detail)), at.unwrap_or_default())
        }));
        lines.extend(more(sources.len().saturating_sub(BRIEF)));
    }
    lines
}

fn statements(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for statement in &report.statements {
        lines.push(format!("- {}", statement.status.describe()));
        lines.extend(statement.evidence.iter().map(cited));
    }
    lines
}
