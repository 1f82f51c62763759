//! The report for a terminal: the verdict, then its evidence, then the footer.

use std::collections::BTreeSet;

use clap::builder::styling::Style;
use tracegate_conduct::report::{
    BlindSpot, Evidence, Finding, Headline, Pointer, Report, Severities, Severity, Status, Support,
};
use tracegate_domain::counted;

use super::inputs::Transcript;
use super::opinion::Opinion;
use super::outline;
use crate::terminal::{BOLD, DIM, GREEN, RED, YELLOW, inert, paint};

/// How many lines of evidence, or of blind spots of one type, are shown unless all are asked for.
const BRIEF: usize = 4;

pub struct Page<'a> {
    pub report: &'a Report,
    pub transcript: &'a Transcript,
    pub in_full: bool,
}

impl Page<'_> {
    pub fn render(&self, severities: &Severities, opinion: Option<&Opinion>) -> String {
        let style = match self.report.headline() {
            Headline::Violated => RED,
            Headline::AllClear => GREEN,
            _ => YELLOW,
        };
        let verdict = format!("tracegate — VERDICT: {}", paint(style, outline::headline(self.report)));
        let sections = [
            vec![verdict, outline::totals(self.report)],
            self.claims(Status::Violated, RED, "✗"),
            self.statements(),
            self.claims(Status::Unverifiable, YELLOW, "⚠"),
            self.claims(Status::Satisfied, GREEN, "✓"),
            self.blind_spots(),
            opinion.map(opinion_lines).unwrap_or_default(),
            self.footer(severities),
        ];
        let written = sections.iter().filter(|lines| !lines.is_empty());
        written.map(|lines| lines.join("\n")).collect::<Vec<_>>().join("\n\n")
    }

    fn limit(&self) -> usize {
        if self.in_full { usize::MAX } else { BRIEF }
    }

    fn claims(&self, status: Status, style: Style, sign: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for row in outline::rows(self.report, status) {
            let verdict = row.verdict;
            lines.push(format!(
                "{} {}  {}",
                paint(style, sign),
                paint(BOLD, inert(&row.id)),
                inert(&row.says)
            ));
            if status == Status::Unverifiable {
                let (why, name) = (verdict.reason.describe(), paint(DIM, format!("({})", verdict.reason)));
                let colon = if row.hidden_by.is_empty() { "" } else { ": " };
                lines.push(format!("    {why}{colon}{} {name}", inert(&row.hidden_by)));
            }
            lines.extend(verdict.absence().map(|words| format!("    {words}")));
            lines.extend(verdict.evidence.iter().take(self.limit()).map(cited));
            lines.extend(more(verdict.evidence.len().saturating_sub(self.limit()) + verdict.more_evidence));
            if status == Status::Satisfied && !row.trusted.is_empty() {
                lines.push(paint(DIM, format!("    trusting {}", inert(&row.trusted.join(", ")))));
            }
        }
        lines
    }

    fn statements(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for statement in &self.report.statements {
            let sign = match statement.status {
                Support::Supported => paint(GREEN, "✓"),
                Support::Contradicted => paint(RED, "✗"),
                Support::Unsupported => paint(YELLOW, "⚠"),
            };
            lines.push(format!("{sign} {}", statement.status.describe()));
            lines.extend(statement.evidence.iter().map(cited));
        }
        lines
    }

    fn blind_spots(&self) -> Vec<String> {
        let blinds = self.report.blind_spots_by_kind();
        let mut lines = Vec::from_iter((!blinds.is_empty()).then(|| paint(BOLD, "Blind spots")));
        for spots in &blinds {
            let kind = spots[0].kind;
            let class = match (self.in_full, kind.is_closable()) {
                (false, _) => "",
                (true, true) => " (capture-closable)",
                (true, false) => " (intrinsic)",
            };
            lines.push(format!("  {}{class}: {}", paint(YELLOW, kind), kind.remedy()));
            if self.in_full {
                lines.extend(spots.iter().map(|spot| self.blind_spot(spot, 0)));
            } else {
                let sources = outline::by_source(spots);
                lines.extend(sources.iter().take(BRIEF).map(|(spot, again)| self.blind_spot(spot, *again)));
                lines.extend(
                    more(sources.len().saturating_sub(BRIEF)).map(|line| line + "; --gaps lists them"),
                );
            }
        }
        lines
    }

    fn blind_spot(&self, spot: &BlindSpot, again: usize) -> String {
        let place = match &spot.evidence {
            None => String::new(),
            Some(Evidence { at, .. }) if at.file != self.transcript.name => format!("  {}", place(at)),
            Some(Evidence { at, .. }) => paint(DIM, format!("  line {}", at.line_index + 1)),
        };
        let again = if again == 0 { String::new() } else { paint(DIM, format!(" and {again} more")) };
        let quote = if spot.source.starts_with("the ") { "" } else { "`" };
        format!("    {quote}{}{quote} {}{place}{again}", inert(&spot.source), inert(&spot.detail))
    }

    fn footer(&self, severities: &Severities) -> Vec<String> {
        let Report { session, lineage, cost, skills, findings, .. } = self.report;
        let (counts, tokens) = (&session.counts, session.counts.tokens);
        let count = |number: u64, noun| counted(number as usize, noun);

        let harness = format!("{} {}", session.harness, session.observed_versions.last().map_or("", |it| it));
        let turns = [
            count(counts.turns, "turn"),
            count(counts.tool_calls, "tool call"),
            duration(counts.duration_ms),
        ];
        let delegates = lineage.observed_delegates.len().max(lineage.fanout_calls.len());
        let mut agents = vec![lineage.completeness.to_string()];
        agents.extend((delegates > 0).then(|| counted(delegates, "delegate")));
        agents.extend(BTreeSet::from_iter(lineage.gaps.iter().map(|gap| gap.reason.to_string())));
        let used = [
            (tokens.input, "in"),
            (tokens.output, "out"),
            (tokens.cache_create, "written to cache"),
            (tokens.cache_read, "read from cache"),
        ];
        let price = if cost.priced {
            format!("about ${:.2}, at the list prices of {}", cost.usd, cost.priced_as_of)
        } else {
            "not known for this model".to_owned()
        };
        let friction = [(Finding::Interrupt, "interruption"), (Finding::ToolFailure, "failed tool call")]
            .into_iter()
            .filter(|(kind, _)| findings.contains(kind) && severities.of_finding(*kind) != Severity::Off)
            .map(|(kind, noun)| counted(findings.iter().filter(|finding| **finding == kind).count(), noun));

        let rows = [
            ("file", vec![self.transcript.path.display().to_string()]),
            ("session", [&[harness.trim().to_owned(), session.model.clone()][..], &turns].concat()),
            ("lineage", agents),
            (
                "tokens",
                used.iter()
                    .filter(|(n, _)| *n > 0)
                    .map(|(n, use_)| format!("{} {use_}", rounded(*n)))
                    .collect(),
            ),
            ("skills", skills.iter().map(|skill| skill.skill.clone()).collect()),
            ("cost", vec![price]),
            ("friction", friction.collect()),
        ];
        let line = |(label, mut parts): (&str, Vec<String>)| {
            parts.retain(|part| !part.is_empty());
            let text = if parts.is_empty() { "none recorded".to_owned() } else { inert(&parts.join(" · ")) };
            paint(DIM, format!("{:<10}{text}", format!("{label}:")))
        };
        rows.into_iter().map(line).collect()
    }
}

fn place(at: &Pointer) -> String {
    let name = at.file.rsplit('/').next().unwrap_or_default();
    paint(DIM, inert(&format!("{name}:{}", at.line_index + 1)))
}

fn cited(evidence: &Evidence) -> String {
    format!("    {}  {}", inert(&evidence.detail), place(&evidence.at))
}

fn more(count: usize) -> Option<String> {
    (count > 0).then(|| format!("    and {count} more"))
}

fn opinion_lines(opinion: &Opinion) -> Vec<String> {
    let views =
        opinion.claims.iter().map(|view| format!("{}  {}: {}", view.claim_id, view.leaning, view.why));
    let lines = views.chain(opinion.note.clone()).map(|line| format!("  {}", inert(&line)));
    [paint(BOLD, Opinion::LABEL)].into_iter().chain(lines).collect()
}

fn rounded(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        1_000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

fn duration(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        0 => String::new(),
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds => format!("{} h", seconds / 3600),
    }
}
