//! An advisory, for a page and as Markdown.

use askama::Template;
use askama::filters::{Html, Safe, escape};
use tracegate_domain::{Advisory, Bearing, Claim, EvidenceItem, EvidenceState, Reason};

use super::markdown::{fenced, literal};

#[derive(Template)]
#[template(path = "advisory.md", escape = "none")]
pub struct MarkdownAdvisory<'a> {
    advisory: &'a Advisory,
    /// The marks of its first heading, such as `##`.
    level: &'a str,
}

impl<'a> MarkdownAdvisory<'a> {
    pub fn section(advisory: &'a Advisory) -> Self {
        Self { advisory, level: "##" }
    }
}

/// A document of its own.
pub fn advisory_markdown(advisory: &Advisory) -> String {
    MarkdownAdvisory { advisory, level: "#" }.to_string() + "\n"
}

/// Green is for what was checked and found in order, which a claim that has lapsed does not show of the change.
pub fn tone(claim: &Claim) -> &'static str {
    match claim.state {
        EvidenceState::Stale => "neutral",
        EvidenceState::Unknown => "incomplete",
        EvidenceState::Active => "findings",
        EvidenceState::Conflicting => "failed",
    }
}

pub fn bearing(reason: &Reason) -> &'static str {
    match reason.bearing {
        Bearing::Supports => "Still holds",
        Bearing::Undermines => "Has lapsed",
        Bearing::Context => "Context",
    }
}

/// Such as "removes `legacy_token`".
pub fn effect(Claim { site, .. }: &Claim) -> String {
    let code = site.names.first().map_or_else(|| "this code".to_owned(), |name| format!("`{name}`"));
    format!("The change {} {code}", if site.removed { "removes" } else { "alters" })
}

pub fn lines(Claim { site, .. }: &Claim) -> String {
    if site.start_line == site.end_line {
        format!("{}:{}", site.path, site.start_line)
    } else {
        format!("{}:{}-{}", site.path, site.start_line, site.end_line)
    }
}

/// Who wrote it and when, as far as that is known, to follow its place.
pub fn byline(item: &EvidenceItem) -> String {
    item.author.iter().cloned().chain(item.day()).flat_map(|part| [", ".to_owned(), part]).collect()
}

/// The parts of a sentence, each with whether it stands between backticks.
fn parts(text: &str) -> Vec<(&str, bool)> {
    let parts: Vec<_> = text.split('`').zip([false, true].into_iter().cycle()).collect();
    if parts.len() % 2 == 1 && !text.contains("``") { parts } else { vec![(text, false)] }
}

pub fn sentence_html(text: &str) -> Safe<String> {
    let part = |(part, is_code): (&str, bool)| {
        let Ok(text) = escape(part, Html);
        if is_code { format!("<code>{text}</code>") } else { text.to_string() }
    };
    Safe(parts(text).into_iter().map(part).collect())
}

fn sentence(text: &str) -> String {
    parts(text).into_iter().map(|(part, is_code)| if is_code { code(part) } else { literal(part) }).collect()
}

/// A code span that `text` cannot close.
fn code(text: &str) -> String {
    if text.contains('`') || text.contains(char::is_control) { literal(text) } else { format!("`{text}`") }
}

fn source(item: &EvidenceItem) -> String {
    let place = item
        .url
        .as_deref()
        .map_or_else(|| if item.path.is_some() { code(&item.place()) } else { item.place() }, code);
    place + &literal(&byline(item))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Parser, Tag};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn a_sentence_shows_code_and_nothing_else_that_is_active(text in r"(<img src=x>|\[a\]\(b\)|`|`|\\|a| |\n\n){0,10}") {
            prop_assert!(!sentence_html(&text).0.contains("<img"));
            let markdown = format!("So {}", sentence(&text));
            let active = |event: Event| matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }));
            prop_assert!(!Parser::new(&markdown).any(active), "{markdown}");
        }
    }
}
