//! Lexical paths.

/// `path` as an absolute path with no `.`, `..` or repeated slash; a relative one starts from `directory`.
pub fn resolve(directory: &str, path: &str) -> String {
    let start = if is_absolute(path) { "" } else { directory };
    let mut resolved = String::with_capacity(start.len() + path.len() + 1);
    for segment in start.split('/').chain(path.split('/')) {
        match segment {
            "" | "." => {}
            ".." => resolved.truncate(resolved.rfind('/').unwrap_or(0)),
            name => {
                resolved.push('/');
                resolved.push_str(name);
            }
        }
    }
    if resolved.is_empty() {
        resolved.push('/');
    }
    resolved
}

pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with('/')
}

pub(crate) fn base_name(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.rsplit('/').next().unwrap_or(path)
}
