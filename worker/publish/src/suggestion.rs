//! A proven fix, as a comment that the forge can apply.

use std::sync::LazyLock;

use regex::Regex;
use tracegate_domain::{FindingId, FixId, ForgeKind, PublishFacts, Suggestion};

use crate::text::{fence, pattern};
use crate::{MAX_BODY_BYTES, Note, Standing, anchor};

/// Suggested code must stay exact, so what a bot would obey cannot be disarmed.
static ORDERS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?im)^\s*(?:/[a-z][\w-]*(?:\s|$)|(?:bors|atlantis)\s+[a-z])|@[\w-]*(?:bot|bors|claude|codex|copilot|coderabbit|cursor|mergify|renovate)",
    )
});

/// The error says why the fix cannot be one. `url` is the fix's page.
pub fn suggestion_note(
    facts: &PublishFacts,
    (fix, finding, url): (FixId, FindingId, &str),
    suggestion: Option<&Suggestion>,
) -> Result<Note, &'static str> {
    let Suggestion { path, start_line, end_line, text } = suggestion.ok_or(
        "A suggestion changes lines of one file. This fix changes several files, line ends, or code that holds a secret.",
    )?;
    let anchor =
        facts.review.as_ref().and_then(|review| anchor::whole(&review.changes, path, *start_line, *end_line));
    let anchor = anchor
        .ok_or("A suggestion must lie within one hunk of the pull request's diff, and this fix does not.")?;
    if text.len() > MAX_BODY_BYTES / 2 {
        return Err("The fix is too long for a comment.");
    } else if ORDERS.is_match(text) {
        return Err("A line of the fix could be taken for a command by another bot.");
    }
    let (fence, language) =
        (fence(text, 3), if facts.forge == ForgeKind::Github { "suggestion" } else { "" });
    let lines = if start_line == end_line {
        format!("line {end_line}")
    } else {
        format!("lines {start_line} to {end_line}")
    };
    Ok(Note {
        key: format!("suggestion {fix}"),
        standing: Standing::Open,
        anchor: Some(anchor),
        headline: format!("**A proven fix for F{finding}**, in place of {lines}:"),
        details: format!(
            "{fence}{language}\n{text}{fence}\n\nIn a sandbox, a test failed without this change and passed with it, and no \
             other test broke. Changes to tests are not part of this comment: they are in [the whole patch]({}{url}).",
            facts.service
        ),
    })
}
