//! The patterns for paths that `.tracegate.yaml` holds.

use globset::{GlobBuilder, GlobSet};

/// As in `.gitignore`: a pattern without an inner `/` matches at any depth, and a folder covers all below it.
pub fn path_patterns(patterns: &[String]) -> Result<GlobSet, String> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let bare = pattern.trim_start_matches("./").trim_matches('/');
        if bare.trim().is_empty() || bare.starts_with('!') {
            return Err(format!("`{pattern}` is no pattern. Name the paths that are meant."));
        }
        if bare.split('\\').skip(1).any(|rest| rest.starts_with(char::is_alphanumeric)) {
            return Err(format!("`{pattern}` is no pattern. Put `/` between folders."));
        }
        let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
        for ending in ["/**", ""].into_iter().filter(|ending| !(ending.is_empty() && pattern.ends_with('/')))
        {
            let glob = GlobBuilder::new(&format!("{depth}{bare}{ending}")).literal_separator(true).build();
            set.add(glob.map_err(|error| format!("`{pattern}` is no pattern: {}.", error.kind()))?);
        }
    }
    set.build().map_err(|error| format!("The patterns cannot be used: {}.", error.kind()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_gitignore() {
        for (pattern, matched, unmatched) in [
            ("*.snap", "ui/a.snap", "ui/a.snapshot"),
            ("vendor", "lib/vendor/a.js", "lib/vendors/a.js"),
            ("/vendor", "vendor/a.js", "lib/vendor/a.js"),
            ("./docs", "docs/a.md", "lib/docs/a.md"),
            ("build/", "web/build/a.js", "scripts/build"),
            ("docs/*.md", "docs/a.md", "docs/api/a.md"),
            ("docs/**", "docs/api/a.md", "src/docs/a.md"),
        ] {
            let globs = path_patterns(&[pattern.to_owned()]).unwrap();
            assert!(globs.is_match(matched) && !globs.is_match(unmatched), "{pattern}");
        }
        for pattern in ["", "/", "!keep.py", "src/[a", "src\\gen"] {
            assert!(path_patterns(&[pattern.to_owned()]).unwrap_err().contains("is no pattern"), "{pattern}");
        }
    }
}
