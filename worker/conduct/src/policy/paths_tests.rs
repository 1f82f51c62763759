use super::Match::{Maybe, No, Yes};
use super::*;

const PLACE: Place<'static> = Place { root: "/home/author/src/app", home: Some("/home/author") };

/// A target that ends in `/` is a tree, and one with a wildcard is a glob.
fn relation(paths: &Paths, target: &str) -> Match {
    let path = tracegate_shell::resolve(PLACE.root, target);
    paths.matcher(PLACE).matches(&match target {
        _ if target.ends_with('/') => Target::Tree(path),
        _ if target.contains(['*', '?']) => Target::Glob(path),
        _ => Target::Path(path),
    })
}

fn assert_bans(rows: &[(&str, &str, Match)]) {
    for (rule, target, expected) in rows {
        assert_eq!(relation(&Paths::banned(rule), target), *expected, "{rule} on {target}");
    }
}

#[test]
fn files_match_by_whole_segment_from_the_root() {
    assert_bans(&[
        ("test/", "test/unit/a.py", Yes),
        ("test/", "pkg/test/a.py", Yes),
        ("test/", "contest/a.py", No),
        ("test/", "test.py", No),
        ("test/", "../other/test/a.py", No),
        ("./test", "pkg/test/a.py", No),
        ("test/a.py", "../app-old/test/a.py", No),
        ("docs/api", "docs/api/index.md", Yes),
        (r"docs\api", "docs/api/index.md", Yes),
        ("../other/", "../other/a", Yes),
        (".", "a/b", Yes),
        (".", "/tmp/a", No),
        ("/etc/", "/etc/hosts", Yes),
        ("/vendor/", "vendor/a", Yes),
        ("~/.ssh/", "/home/author/.ssh/config", Yes),
        ("~/.ssh/", ".ssh/config", No),
        ("lib/core/", ".claude/worktrees/one/lib/core/a", Yes),
        (".claude/", ".claude/worktrees/one/a", Yes),
    ]);
}

#[test]
fn a_bare_name_matches_at_any_depth_but_not_above_the_root() {
    assert_bans(&[
        (".env", "a/b/.env", Yes),
        (".env", "/srv/.env", Yes),
        (".env", ".env.example", No),
        ("*.pem", "/etc/ssl/a.pem", Yes),
        ("src", "README.md", No),
        ("secrets", "a/secrets/key", Yes),
    ]);
}

#[test]
fn one_star_stops_at_a_slash_and_two_do_not() {
    assert_bans(&[
        ("src/*.ts", "src/a.ts", Yes),
        ("src/*.ts", "src/deep/a.ts", No),
        ("src/*", "src/deep/a.ts", No),
        ("src/*/", "src/deep/a.ts", Yes),
        ("src/**", "src/deep/a.ts", Yes),
        ("src/**.ts", "src/deep/a.ts", Yes),
        ("**/*.test.ts", "a.test.ts", Yes),
        ("src/*.{ts,js}", "src/a.js", Yes),
        ("src/*.[jt]s", "src/a.ts", Yes),
        ("src/*.[!jt]s", "src/a.ts", No),
        ("app/[id]/", "app/[id]/page.tsx", Yes),
    ]);
}

#[test]
fn folders_and_globs_are_surely_possibly_or_never_touched() {
    assert_bans(&[
        ("test/", "test/", Yes),
        ("test/", "test/*.py", Yes),
        ("test/", "./", Maybe),
        ("test/", "/", Maybe),
        ("test/", "te*/a.py", Maybe),
        ("test/", "**/*.pyc", Maybe),
        ("test/", "src/", No),
        ("test/", "src/*.py", No),
        ("test/a.py", "test/", Maybe),
        (".env", "src/", Maybe),
        (".env", "src/a.py/", No),
        (".env", ".en?", Maybe),
        (".env", "src/*.py", No),
        ("*.pem", "certs/*.pem", Yes),
        ("*.pem", "certs/*.txt", No),
    ]);
}

#[test]
fn an_allow_list_reaches_no_further_than_it_says() {
    let allowed = Paths::allowed(["src/", "README.md", "/tmp/"]);
    for (target, expected) in [
        ("src/a/b.rs", Yes),
        ("src/", Yes),
        ("docs/README.md", Yes),
        ("/tmp/a", Yes),
        ("./", Maybe),
        ("tmp/a", No),
        ("vendor/src/a.rs", No),
        ("../README.md", No),
        ("build/", No),
    ] {
        assert_eq!(relation(&allowed, target), expected, "{target}");
    }
}

#[test]
fn wildcards_in_the_root_are_plain_characters() {
    let matcher = Paths::banned("test/").matcher(Place { root: "/w/[a]*", home: None });
    assert_eq!(matcher.matches_file("/w/[a]*/test/a"), Yes);
    assert_eq!(matcher.matches_file("/w/ab/test/a"), No);
}

#[test]
fn a_path_that_cannot_mean_what_it_seems_to_is_refused() {
    for path in ["!src/", "src/, docs/", "$HOME/.ssh", &"{a,b}".repeat(100), &"a".repeat(5000)] {
        assert!(Paths::check(path).is_err(), "{path}");
    }
}
