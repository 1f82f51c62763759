//! The files that a patch names.

/// The paths, as written, that a patch in Codex's `*** Begin Patch` format adds, updates, deletes or moves to.
pub fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    const HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    patch
        .lines()
        .filter_map(|line| HEADERS.iter().find_map(|header| line.trim_start().strip_prefix(header)))
        .map(str::trim)
}

/// The paths in the headers of a unified diff, less `strip` leading folders; `None` if a name is quoted or the
/// text has no header.
pub(crate) fn diffed_files(diff: &str, strip: usize) -> Option<Vec<&str>> {
    let mut paths = Vec::new();
    let mut lines = diff.lines().peekable();
    while let Some(line) = lines.next() {
        let new = lines.peek().and_then(|next| next.strip_prefix("+++ "));
        let pair = match (line.strip_prefix("--- "), new, line.strip_prefix("diff --git ")) {
            (Some(old), Some(new), _) => [old, new],
            (_, _, Some(both)) => both.split(' ').collect::<Vec<_>>().try_into().ok()?,
            _ if ["*** ", "Index: ", "rename ", "copy "].iter().any(|header| line.starts_with(header)) => {
                let moved = ["rename from ", "rename to ", "copy from ", "copy to "];
                paths.push(moved.iter().find_map(|header| line.strip_prefix(header))?);
                continue;
            }
            _ => continue,
        };
        for path in pair.map(|name| name.split('\t').next().unwrap_or(name)) {
            if path != "/dev/null" {
                paths.push(path.splitn(strip.saturating_add(1), '/').last()?);
            }
        }
    }
    (!paths.is_empty() && !paths.iter().any(|path| path.contains(['"', ' ']))).then_some(paths)
}
