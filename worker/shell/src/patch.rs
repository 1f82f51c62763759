//! The files that a patch names.

/// The paths, as written, that a patch in Codex's `*** Begin Patch` format adds, updates, deletes or moves to.
pub fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    const HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    patch
        .lines()
        .filter_map(|line| HEADERS.iter().find_map(|header| line.trim_start().strip_prefix(header)))
        .map(str::trim)
}
