//! The files that a rule is about, and how they relate to the files that a call touches.

use std::sync::Arc;

use tracegate_shell::Target;

use super::Match;
use super::glob::{Segment, covers, meets};

/// A longer path in a rule is refused.
const MAX_PATH_BYTES: usize = 4096;
/// A path whose braces give more alternatives is refused.
const MAX_ALTERNATIVES: usize = 256;
/// Folders of a project under which a harness keeps other checkouts of it.
const WORKTREES: [&str; 2] = ["/.ana/worktrees/", "/.claude/worktrees/"];
/// Where `~` may be, when the transcript does not show it.
const HOMES: [&str; 3] = ["/home/*", "/Users/*", "/root"];
/// A name with one of these endings is taken for a file, with nothing below it.
const FILE_ENDINGS: [&str; 30] = [
    "c", "cc", "cpp", "cs", "css", "csv", "go", "h", "hpp", "html", "java", "js", "json", "jsx", "kt",
    "lock", "log", "md", "php", "py", "rb", "rs", "sh", "sql", "toml", "ts", "tsx", "txt", "yaml", "yml",
];

/// Paths and globs, as a rule lists them.
#[derive(Debug, Clone, PartialEq)]
pub struct Paths {
    written: Arc<[String]>,
    /// Where a spelling has two readings, a list of what is allowed takes the narrower, and a ban the wider.
    allows: bool,
}

/// Where a session took place, as its transcript records it.
#[derive(Debug, Clone, Copy)]
pub struct Place<'a> {
    /// The absolute directory in which the session began.
    pub root: &'a str,
    /// The user's home directory, if it is known.
    pub home: Option<&'a str>,
}

impl Paths {
    /// The files that a ban on `path` is about. It has passed [`Paths::check`].
    pub(super) fn banned(path: &str) -> Self {
        Self { written: spellings(path).into(), allows: false }
    }

    /// The files that a list allows. Each entry has passed [`Paths::check`].
    pub(super) fn allowed<'a>(paths: impl IntoIterator<Item = &'a str>) -> Self {
        Self { written: paths.into_iter().flat_map(spellings).collect(), allows: true }
    }

    /// Says why a path would not match what its author meant.
    pub(super) fn check(path: &str) -> Result<(), String> {
        if path.len() > MAX_PATH_BYTES {
            Err(format!("The path is longer than {MAX_PATH_BYTES} bytes."))
        } else if path.starts_with('!') {
            Err(format!(
                "`{path}` is a negation, which rules do not have. List the paths that the rule is about."
            ))
        } else if path.starts_with('$') {
            Err(format!(
                "`{path}` starts with a variable, which is not expanded. Write `~/` for the home directory."
            ))
        } else if spellings(path).iter().any(|path| path.contains(", ")) {
            Err(format!("`{path}` is read as one path. Write a list: [{path}]."))
        } else if spellings(path).len() > MAX_ALTERNATIVES {
            Err(format!("The braces give more than {MAX_ALTERNATIVES} paths. Use a wildcard."))
        } else {
            Ok(())
        }
    }

    /// The same paths in lower case, for a file system that ignores case.
    pub(crate) fn folded(&self) -> Self {
        Self { written: self.written.iter().map(|path| path.to_lowercase()).collect(), allows: self.allows }
    }

    /// The matcher for one session. Make it once.
    pub fn matcher(&self, place: Place<'_>) -> PathMatcher {
        let root = place.root.trim_end_matches('/').to_owned();
        let mut matcher = PathMatcher { root, globs: Vec::new() };
        for path in self.written.iter() {
            matcher.add(path, place.home, self.allows);
        }
        matcher
    }
}

/// A path with its braces expanded. It stops soon after [`MAX_ALTERNATIVES`].
fn spellings(path: &str) -> Vec<String> {
    let (mut done, mut todo) = (Vec::new(), vec![path.replace('\\', "/")]);
    while done.len() <= MAX_ALTERNATIVES
        && let Some(path) = todo.pop()
    {
        let innermost = path.match_indices('{').rev().find_map(|(at, _)| {
            let (choices, after) = path[at + 1..].split_once('}')?;
            choices.contains(',').then_some((&path[..at], choices, after))
        });
        match innermost {
            Some((before, choices, after)) => {
                todo.extend(choices.split(',').map(|choice| format!("{before}{}{after}", choice.trim())));
            }
            None => done.push(path),
        }
    }
    done
}

/// [`Paths`], resolved against the place of one session.
#[derive(Debug, Clone)]
pub struct PathMatcher {
    root: String,
    globs: Vec<(Vec<Segment<'static>>, Reach)>,
}

/// Which targets a glob is tried on.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Reach {
    All,
    /// Only those that it covers: the name counts at depth where a call spells it out.
    Named,
    /// Only those outside the root, whose own ancestors must not match a bare name.
    Outside,
}

impl PathMatcher {
    fn add(&mut self, path: &str, home: Option<&str>, allows: bool) {
        let root = escape(&self.root);
        let name = path.trim_end_matches('/');
        let is_wild = |text: &str| text.contains(['*', '?']);
        let is_folder = name != path || !name.rsplit('/').next().is_some_and(is_wild);
        let below = if is_folder { "/**" } else { "" };
        let mut push = |start: &str, reach| self.push(&format!("{start}{below}"), reach);

        if name == "~" || name.starts_with("~/") {
            let guesses = if allows && home.is_some() { &[][..] } else { &HOMES };
            for home in home.map(escape).iter().map(String::as_str).chain(guesses.iter().copied()) {
                push(&format!("{home}{}", &name[1..]), Reach::All);
            }
        } else if path.starts_with('/') || name.get(1..3) == Some(":/") {
            push(name, Reach::All);
            if !allows {
                push(&format!("{root}/{name}"), Reach::All);
            }
        } else if name.contains('/') || matches!(name, "." | "..") {
            push(&format!("{root}/{name}"), Reach::All);
            if !allows && name.starts_with("**/") {
                push(name, Reach::Outside);
            }
        } else {
            let is_bare = name == path;
            push(&format!("{root}/{name}"), Reach::All);
            if is_bare && (!allows || is_wild(name)) {
                push(&format!("{root}/**/{name}"), Reach::All);
            } else if is_bare || !allows {
                push(&format!("{root}/**/{name}"), Reach::Named);
            }
            if is_bare && !allows {
                push(&format!("**/{name}"), Reach::Outside);
            }
        }
    }

    fn push(&mut self, glob: &str, reach: Reach) {
        let glob = tracegate_shell::resolve("/", glob);
        // `[id]` is a folder's name in some frameworks and a class of characters in a shell, so both are tried.
        let readings = if glob.contains('[') { &[false, true][..] } else { &[false] };
        for classes in readings {
            let mut segments = Vec::new();
            for name in glob.split('/').filter(|name| !name.is_empty()) {
                if name.starts_with("**") && name != "**" {
                    segments.push(Segment::Deep);
                }
                segments.push(Segment::parse(name, *classes));
                if name.ends_with("**") && name != "**" {
                    segments.push(Segment::Deep);
                }
            }
            self.globs.push((segments, reach));
        }
    }

    /// Whether the files that a call touches are among these: surely all of them (`Yes`), possibly some
    /// (`Maybe`), or surely none (`No`).
    pub fn matches(&self, target: &Target) -> Match {
        match target {
            Target::Path(path) => self.matches_file(path),
            Target::Tree(path) => self.matches_tree(path),
            Target::Glob(glob) => self.in_any_checkout(glob, |glob| {
                let names = glob.split('/').filter(|name| !name.is_empty());
                self.relate(glob, &names.map(|name| Segment::parse(name, false)).collect::<Vec<_>>())
            }),
        }
    }

    /// [`PathMatcher::matches`] for one file, by its resolved absolute path.
    pub fn matches_file(&self, path: &str) -> Match {
        self.in_any_checkout(path, |path| self.relate(path, &Segment::of_path(path).collect::<Vec<_>>()))
    }

    /// [`PathMatcher::matches`] for a file or, if it is a folder, what is under it.
    pub fn matches_tree(&self, path: &str) -> Match {
        let is_file = path.rsplit_once('.').is_some_and(|(_, ending)| FILE_ENDINGS.contains(&ending));
        if is_file {
            return self.matches_file(path);
        }
        self.in_any_checkout(path, |path| {
            self.relate(path, &Segment::of_path(path).chain([Segment::Deep]).collect::<Vec<_>>())
        })
    }

    /// A path in a worktree of the project also stands for the same path in the project.
    fn in_any_checkout(&self, path: &str, relate: impl Fn(&str) -> Match) -> Match {
        let relative = path.strip_prefix(&self.root).unwrap_or_default();
        let Some(worktree) = WORKTREES.iter().find_map(|folder| relative.strip_prefix(folder)) else {
            return relate(path);
        };
        let inside = worktree.find('/').map_or("", |slash| &worktree[slash..]);
        relate(path).max(relate(&format!("{}{inside}", self.root)))
    }

    fn relate(&self, path: &str, target: &[Segment<'_>]) -> Match {
        let is_inside =
            path.strip_prefix(&self.root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let is_one_file = target.iter().all(|segment| matches!(segment, Segment::Exact(_)));
        let mut best = Match::No;
        for (glob, reach) in &self.globs {
            if *reach == Reach::Outside && is_inside {
                continue;
            }
            if covers(glob, target) {
                return Match::Yes;
            }
            if !is_one_file && *reach != Reach::Named && meets(glob, target) {
                best = Match::Maybe;
            }
        }
        best
    }
}

fn escape(path: &str) -> String {
    path.replace('\\', r"\\").replace('*', r"\*").replace('?', r"\?").replace('[', r"\[")
}

#[cfg(test)]
#[path = "paths_tests.rs"]
mod tests;
