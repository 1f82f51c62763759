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

pub(crate) fn parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None if is_absolute(path) => "/",
        None => ".",
    }
}

/// Whether the name ends as files' names do, and as those of versions, branches and most folders do not.
pub(crate) fn has_extension(path: &str) -> bool {
    !path.ends_with('/')
        && base_name(path).rsplit_once('.').is_some_and(|(stem, extension)| {
            !stem.is_empty()
                && extension.starts_with(|c: char| c.is_ascii_alphabetic())
                && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && !matches!(extension, "d" | "x")
        })
}

pub(crate) fn is_under(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder.trim_end_matches('/'))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
