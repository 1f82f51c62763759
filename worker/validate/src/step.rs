//! A command as it is planned. Its words and variables may name folders that exist only once it runs:
//! `{worktree}`, `{fetched}`, `{scratch}`, `{reports}` and `{shims}`.

use tracegate_domain::{CommandKind, ValidationCommand};

use crate::ecosystem::Ecosystem;
use crate::results::Format;

pub type Variables = Vec<(String, String)>;

pub fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

/// Words that hold no space.
pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

#[derive(Clone, Debug)]
pub struct Step {
    pub command: ValidationCommand,
    pub format: Format,
    pub env: Variables,
    pub path_first: Vec<String>,
    /// It runs outside the worktree and without its set-up's variables, as it makes what they point to.
    pub is_bare: bool,
    pub substitute: Option<Substitute>,
    /// Patterns for the result files that it writes in the worktree.
    pub reports: Vec<String>,
    /// The plan's set-ups whose dependencies it uses. `{fetched}` and `{scratch}` are those of the first.
    pub setups: Vec<usize>,
}

/// What runs in a command's place when its runner could not be had.
#[derive(Clone, Debug)]
pub struct Substitute {
    /// A file that an install step leaves to say so.
    pub marker: &'static str,
    pub argv: Vec<String>,
    pub note: &'static str,
}

impl Step {
    pub fn new(kind: CommandKind, directory: &str, argv: Vec<String>, origin: impl Into<String>) -> Self {
        Self {
            command: ValidationCommand { kind, directory: directory.to_owned(), argv, origin: origin.into() },
            format: Format::Reports,
            env: Vec::new(),
            path_first: Vec::new(),
            is_bare: false,
            substitute: None,
            reports: Vec::new(),
            setups: Vec::new(),
        }
    }
}

/// The dependencies of one project or workspace, and how commands find them.
#[derive(Clone, Debug)]
pub struct Setup {
    pub ecosystem: &'static dyn Ecosystem,
    pub root: String,
    /// None if there is nothing to download.
    pub fetch: Option<Step>,
    pub env: Variables,
    pub path_first: Vec<String>,
    /// Links that each run needs in the worktree, with the folders that they lead to.
    pub links: Vec<(String, String)>,
}

impl Setup {
    pub fn new(ecosystem: &'static dyn Ecosystem, root: &str) -> Self {
        let root = root.to_owned();
        Self { ecosystem, root, fetch: None, env: Vec::new(), path_first: Vec::new(), links: Vec::new() }
    }
}
