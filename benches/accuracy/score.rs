//! Judges the edges of a call graph by what is known of each call site.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

/// A definition may be said to begin at a decorator or an attribute this far above its name.
const HEADER_LINES: u32 = 5;

/// One line of a truth file.
#[derive(Deserialize, Serialize)]
pub struct Site {
    pub path: String,
    pub line: u32,
    pub end_line: u32,
    pub name: String,
    /// The path and the line of each name that it reaches. None, if it calls code outside the project.
    pub targets: Vec<(String, u32)>,
}

/// One line of `tracegate index --edges`.
#[derive(Deserialize)]
pub struct Edge {
    kind: String,
    pub status: String,
    path: String,
    line: u32,
    name: String,
    target_path: Option<String>,
    target_line: Option<u32>,
}

#[derive(Debug, PartialEq)]
pub struct Score {
    /// Edges from a known site into the project, and those of them that reach one of its targets.
    pub judged: usize,
    pub right: usize,
    /// Sites with a target, and those of them that have a right edge.
    pub findable: usize,
    pub found: usize,
}

pub fn score<'a>(sites: &[Site], edges: impl Iterator<Item = &'a Edge>) -> Score {
    // An edge has no column, so calls of one name on the same lines are one site.
    let mut merged: HashMap<_, Vec<_>> = HashMap::new();
    let mut spans = HashMap::new();
    for site in sites {
        let span = (&site.path, &site.name, site.line, site.end_line);
        merged.entry(span).or_default().extend(&site.targets);
        spans.extend((site.line..=site.end_line).map(|line| ((&site.path, &site.name, line), span)));
    }

    let (mut judged, mut right, mut found) = (0, 0, BTreeSet::new());
    for edge in edges.filter(|edge| edge.kind == "call") {
        let Some(span) = spans.get(&(&edge.path, &edge.name, edge.line)) else { continue };
        let (Some(file), Some(start)) = (&edge.target_path, edge.target_line) else { continue };
        judged += 1;
        let header = start..=start + HEADER_LINES;
        if merged[span].iter().any(|(path, line)| path == file && header.contains(line)) {
            right += 1;
            found.insert(span);
        }
    }
    let findable = merged.values().filter(|targets| !targets.is_empty()).count();
    Score { judged, right, findable, found: found.len() }
}
