//! Maintainers' words for a model: `AGENTS.md` and `CLAUDE.md`, rules for paths, and memories.

use std::collections::BTreeSet;
use std::sync::Arc;

use globset::GlobSet;
use tracegate_domain::{FileChange, FileMode};

use super::unusable;
use crate::prompt::{prose, shown};
use crate::text::{Text, digest};
use crate::view::{Tree, View};

const DOCUMENTS: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MAX_IMPORTS: usize = 10;

pub enum Scope {
    Everywhere,
    /// With its closing `/`.
    Folder(String),
    Paths(GlobSet),
}

impl Scope {
    pub fn singles_out(&self, path: &str) -> bool {
        match self {
            Self::Everywhere => false,
            Self::Folder(folder) => path.starts_with(folder),
            Self::Paths(globs) => globs.is_match(path),
        }
    }
}

pub struct Guidance {
    pub rows: Vec<String>,
    pub digest: String,
    pub(super) scope: Scope,
}

impl Guidance {
    pub(super) fn new(source: &str, text: &str, scope: Scope) -> Self {
        let rows = std::iter::once(format!("FROM {}", shown(source))).chain(prose(text)).collect();
        Self { rows, digest: digest([source, text]), scope }
    }
}

/// Adds the documents of the root and of each folder above a changed file, the deepest first.
pub fn read_documents(view: &View, tree: &Tree, guidance: &mut Vec<Guidance>) -> Result<(), String> {
    let paths = view.input.changes.iter().flat_map(FileChange::versions).map(|version| version.path.as_str());
    let folders = paths.flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..=at]));
    let mut outcome = Ok(());
    for folder in folders.chain([""]).collect::<BTreeSet<_>>().into_iter().rev() {
        let scope = || if folder.is_empty() { Scope::Everywhere } else { Scope::Folder(folder.to_owned()) };
        let mut paths: Vec<String> = DOCUMENTS.iter().map(|name| format!("{folder}{name}")).collect();
        // One document is often a link to the other, or a copy of it.
        let mut seen = BTreeSet::new();
        let mut next = 0;
        while let Some(path) = paths.get(next).cloned() {
            next += 1;
            match read_file(view, tree, &path) {
                Ok(Some((path, text))) if seen.insert(digest([text.as_str()])) => {
                    let imports = text.as_str().lines().filter_map(|line| line.trim().strip_prefix('@'));
                    let imports = imports.filter_map(|import| beside(&path, import));
                    paths.extend(imports.filter(|import| import.ends_with(".md")));
                    paths.truncate(DOCUMENTS.len() + MAX_IMPORTS);
                    guidance.push(Guidance::new(&path, text.as_str(), scope()));
                }
                Ok(_) => {}
                Err(problem) => outcome = outcome.and(Err(unusable(&path, &problem))),
            }
        }
    }
    outcome
}

/// The real path and the text. A link is followed once, within the commit.
pub fn read_file(view: &View, tree: &Tree, path: &str) -> Result<Option<(String, Arc<Text>)>, String> {
    let Some(mut file) = tree.get(path) else { return Ok(None) };
    let text = |file| view.text(file).map_err(|error| error.to_string());
    if file.mode == FileMode::Symlink {
        let target = beside(path, text(file)?.as_str()).and_then(|target| tree.get(&target));
        let target = target.filter(|target| target.mode != FileMode::Symlink);
        file = target.ok_or("It is a link, and its target is no file of the repository.")?;
    }
    Ok(Some((file.path.clone(), text(file)?)))
}

/// Where `relative` leads from the folder of `path`, unless that is out of the repository.
fn beside(path: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<&str> = path.split('/').collect();
    parts.pop();
    for part in relative.split('/') {
        match part {
            "" => return None,
            "." => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
