//! Which commit messages tell of a bug that was fixed. English only.

use std::sync::LazyLock;

use regex::Regex;

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?ix){source}")).expect("the pattern is a constant")
}

/// Loosely, so that no fix passes for an untouched change.
pub fn may_fix(message: &str) -> bool {
    static MENDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\b((bug|hot)?fix(e[sd]|ing)?|bugs?|regression|revert(s|ed)?|crash\w*|correct(s|ed)?)\b | \b(close|resolve)[sd]?\W+\d",
        )
    });
    MENDS.is_match(message)
}

pub fn fixes_a_bug(message: &str) -> bool {
    static FIXES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(bug|hot)?fix(e[sd]|ing)?\b"));
    static CHORE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\b(typos?|spelling|grammar|docs?|docstrings?|documentation|readme|changelog|comments?|lint\w*|clippy|flake8
            |ruff|mypy|pyright|eslint|rustfmt|formatting|whitespace|style|warnings?|tests?|ci|build|typing|annotations?
            |type\ (hints?|errors?|check\w*)|deps|dependenc\w+|bump\w*|revert\w*|refactor\w*|examples?|coverage|markup|stubs?|compil\w+)\b
            | ^\W*(feat|chore|perf)\b
            | ^fix\w*\ \#\d+\W+(add|allow|deprecat|implement|improv|optimi[sz]|support|drop|document)",
        )
    });
    let subject = message.lines().next().unwrap_or_default();
    FIXES.is_match(subject) && !CHORE.is_match(subject)
}

/// Such a commit is the last to write many lines, and the first to write none.
pub fn only_tidies(message: &str) -> bool {
    static TIDIES: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^\W*(\w+:\ )?(style|lint|docs?|re-?format\w*|move[sd]?|rename[sd]?)\b | \b(rustfmt|prettier|black|whitespace)\b",
        )
    });
    TIDIES.is_match(message.lines().next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fix_is_told_from_a_chore_and_from_a_feature_with_a_ticket() {
        for (message, expected) in [
            ("Fix off-by-one in total", true),
            ("fix(parser): keep empty lines\n\nAlso adds tests.", true),
            ("Fixed #312 -- Prevented a crash on empty input.", true),
            ("Hotfix: refund twice", true),
            ("Fixed #313 -- Added support for coupons.", false),
            ("Fix typo in error message", false),
            ("fix flaky tests", false),
            ("Add a prefix to fixtures", false),
            ("feat: fixed-width columns", false),
            ("Speed up parsing\n\nFixes #4.", false),
        ] {
            assert_eq!(fixes_a_bug(message), expected, "{message}");
        }
        assert!(
            may_fix("Speed up parsing\n\nFixes #4.")
                && may_fix("Keep line ends\n\nCloses #31")
                && !may_fix("Add a prefix")
        );
    }
}
