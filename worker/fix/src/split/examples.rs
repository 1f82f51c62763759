//! Examples in documentation, which runners take for tests: Python's `>>>`, and fenced code in Rust and Markdown.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::patch::lines;

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Example,
    /// It may be added or removed together with an example.
    Prose,
    Other,
}

fn classify(path: &str, lines: &[&[u8]]) -> Vec<Line> {
    let mut is_inside = false;
    let classify = |line: &&[u8]| {
        let text = line.trim_ascii();
        let prose = match path.rsplit('.').next() {
            Some("rs") => text.strip_prefix(b"///").or(text.strip_prefix(b"//!")).map(<[u8]>::trim_ascii),
            Some("md") => Some(text),
            _ => {
                let closes = text.is_empty() || text.starts_with(b"\"\"\"") || text.starts_with(b"'''");
                is_inside = text.starts_with(b">>> ") || is_inside && !closes;
                return if is_inside {
                    Line::Example
                } else if text.is_empty() {
                    Line::Prose
                } else {
                    Line::Other
                };
            }
        };
        let Some(prose) = prose else { return Line::Other };
        let is_fence = prose.starts_with(b"```");
        is_inside ^= is_fence;
        if is_inside || is_fence { Line::Example } else { Line::Prose }
    };
    lines.iter().map(classify).collect()
}

/// `own`, with those of the differences from `other` that touch only examples.
pub fn with_those_of(path: &str, own: &[u8], other: &[u8]) -> Vec<u8> {
    let (own, other) = (lines(own), lines(other));
    let (own_kinds, other_kinds) = (classify(path, &own), classify(path, &other));
    let mut merged = Vec::new();
    for (tag, ours, theirs) in
        capture_diff_slices(Algorithm::Myers, &own, &other).iter().map(|op| op.as_tag_tuple())
    {
        let kinds = [&own_kinds[ours.clone()], &other_kinds[theirs.clone()]].concat();
        let is_example =
            tag != DiffTag::Equal && kinds.contains(&Line::Example) && !kinds.contains(&Line::Other);
        merged.extend(if is_example { other[theirs].concat() } else { own[ours].concat() });
    }
    merged
}
