//! Pieces of sentences.

use crate::MAX_QUOTES;

/// A sentence names no more than this, and counts the rest.
const MAX_LISTED: usize = 5;
const MAX_NAME_BYTES: usize = 120;

/// As Markdown's inline code, which nothing in a name can end.
pub fn code(name: &str) -> String {
    let name = name.split_whitespace().collect::<Vec<_>>().join(" ").replace('`', "'");
    let kept = name.floor_char_boundary(MAX_NAME_BYTES);
    format!("`{}{}`", &name[..kept], if kept < name.len() { "…" } else { "" })
}

pub fn listed(names: &[impl AsRef<str>]) -> Option<String> {
    let mut parts: Vec<_> = names.iter().take(MAX_LISTED).map(|name| code(name.as_ref())).collect();
    parts.extend((names.len() > MAX_LISTED).then(|| format!("{} more", names.len() - MAX_LISTED)));
    joined(parts)
}

pub fn joined(mut parts: Vec<String>) -> Option<String> {
    let last = parts.pop()?;
    Some(if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) })
}

/// To follow a sentence that counts `places`.
pub fn on_quotes(places: usize) -> String {
    if places > MAX_QUOTES { format!(" The first {MAX_QUOTES} are quoted.") } else { String::new() }
}

pub fn by_count<'a>(count: usize, one: &'a str, many: &'a str) -> &'a str {
    if count == 1 { one } else { many }
}
