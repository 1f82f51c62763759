//! Which files a patch may touch, and how much of them.

use tracegate_domain::{ChangeKind, FileMode, PatchedFile, inert, is_binary};
use tracegate_git::MAX_TEXT_BYTES;
use tracegate_llm::is_secret_path;

use super::{ChangedFile, PatchError, refused};
use crate::Checkout;
use crate::checkout::is_regular;

const MAX_PATH_BYTES: usize = 1_000;
const MAX_NAME_BYTES: usize = 255;
const SENSITIVE_FOLDERS: &[&str] = &[".ssh", ".aws", ".azure", ".gnupg", ".kube", "gcloud"];
const SENSITIVE_NAMES: &[&str] = &[".gitconfig", ".gitmodules", "netrc", "authorized_keys", "known_hosts"];
const SENSITIVE_ENDINGS: &[&str] = &[".cer", ".crt", ".der", ".db", ".sqlite", ".sqlite3", ".log"];
const CI_PLACES: &[&str] =
    &[".github/", ".gitea/", ".forgejo/", ".circleci/", ".ci/", ".gitlab-ci", "jenkinsfile"];
const GUARD_WORDS: &[&str] = &["auth", "security", "permission", "credential"];

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub files: usize,
    /// Added and removed together. One file may have half of them.
    pub lines: u32,
}

/// The file at `path` as it stands, if a patch may change or add it.
pub fn open(head: &Checkout, path: &str) -> Result<ChangedFile, PatchError> {
    let refuse = |why: &str| refused(format!("A patch cannot touch `{}`: {why}.", inert(path)));
    if let Some(why) = flaw_of(path) {
        return refuse(why);
    }
    if path.match_indices('/').any(|(at, _)| head.entry(&path[..at]).is_some()) {
        return refuse("it would lie inside a link, a submodule or a file");
    }
    let (mode, old) = match head.entry(path) {
        None if head.is_folder(path) => return refuse("it is a folder"),
        None => (FileMode::Regular, None),
        Some(file) if !is_regular(file) => return refuse(&format!("it is a {}", file.mode)),
        Some(file) => match head.bytes(file)? {
            None => return refuse(&format!("it is larger than {} MiB", MAX_TEXT_BYTES >> 20)),
            Some(bytes) if is_binary(&bytes) => return refuse("it is binary"),
            bytes => (file.mode, bytes),
        },
    };
    Ok(ChangedFile { path: path.to_owned(), mode, new: old.clone(), old })
}

fn flaw_of(path: &str) -> Option<&'static str> {
    let lower = path.to_lowercase();
    let names: Vec<_> = lower.split('/').collect();
    // As Windows and macOS read a name.
    let is_git = |name: &&str| {
        let seen: String = name.chars().filter(char::is_ascii).collect();
        matches!(seen.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']), ".git" | "git~1")
    };
    if path.starts_with('/') || path.get(1..3) == Some(":/") || names.contains(&"..") {
        Some("the path leads out of the repository")
    } else if path.contains(['\\', '"', '\t'])
        || inert(path) != path
        || names.iter().any(|name| matches!(*name, "" | "."))
    {
        Some("the path is not a plain one")
    } else if path.len() > MAX_PATH_BYTES || names.iter().any(|name| name.len() > MAX_NAME_BYTES) {
        Some("the path is too long")
    } else if names.iter().any(is_git) {
        Some("it belongs to git itself")
    } else if is_secret_path(path)
        || names.iter().rev().skip(1).any(|folder| SENSITIVE_FOLDERS.contains(folder))
        || names.last().is_some_and(|name| SENSITIVE_NAMES.contains(name))
        || SENSITIVE_ENDINGS.iter().any(|ending| lower.ends_with(ending))
    {
        Some("it is a sensitive file, which may hold secrets")
    } else {
        None
    }
}

pub fn check(files: &[ChangedFile], summary: &[PatchedFile], limits: Limits) -> Result<(), PatchError> {
    let size = |file: &PatchedFile| file.additions + file.deletions;
    let total: u32 = summary.iter().map(size).sum();
    let holds_another =
        |file: &&ChangedFile| files.iter().any(|other| other.path.starts_with(&format!("{}/", file.path)));
    if files.is_empty() {
        refused("The patch changes nothing.")
    } else if let Some(file) = files.iter().find(|file| file.new.as_deref().is_some_and(is_binary)) {
        refused(format!("The patch makes `{}` binary.", file.path))
    } else if let Some(file) = files.iter().find(holds_another) {
        refused(format!("The patch makes `{}` both a file and a folder.", file.path))
    } else if total > limits.lines {
        refused(format!("The patch changes {total} lines; the limit is {}.", limits.lines))
    } else if let Some(file) = summary.iter().find(|file| size(file) > limits.lines / 2) {
        let (lines, limit) = (size(file), limits.lines / 2);
        refused(format!(
            "The patch changes {lines} lines of `{}`; the limit for one file is {limit}.",
            file.path
        ))
    } else {
        Ok(())
    }
}

/// Why a person should look twice at this file.
pub fn warning(file: &PatchedFile) -> Option<String> {
    let (path, lower) = (&file.path, file.path.to_lowercase());
    let what = if file.change == ChangeKind::Deleted {
        "is deleted"
    } else if CI_PLACES.iter().any(|place| lower.starts_with(place)) {
        "says what CI runs, and no test covers that"
    } else if matches!(lower.as_str(), ".tracegate.yaml" | ".anatrace.yaml") {
        "holds the rules that this repository is checked by"
    } else if GUARD_WORDS.iter().any(|word| lower.replace("authors", "").contains(word)) {
        "may decide who is allowed what"
    } else {
        return None;
    };
    Some(format!("`{path}` {what}."))
}
