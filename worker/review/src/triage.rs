//! Decides by rule which changed files no model reads.

use std::sync::LazyLock;

use regex::Regex;
use tracegate_domain::{
    ChangeKind, Content, Coverage, CoverageReason, FileChange, FileMode, FileVersion, LedgerEntry,
};

use crate::disguise;
use crate::prompt::{pattern, visible};
use crate::text::{Text, clip};
use crate::view::{Side, Unreadable, View, is_secret_change};

const LOCKFILES: &[&str] = &[
    ".terraform.lock.hcl",
    "Cargo.lock",
    "Gemfile.lock",
    "Package.resolved",
    "Pipfile.lock",
    "Podfile.lock",
    "bun.lock",
    "composer.lock",
    "deno.lock",
    "flake.lock",
    "go.sum",
    "go.work.sum",
    "gradle.lockfile",
    "mix.lock",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "packages.lock.json",
    "pdm.lock",
    "pixi.lock",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pubspec.lock",
    "uv.lock",
    "yarn.lock",
];

/// A bundle's lines are at least this long on average.
const MINIFIED_LINE_BYTES: usize = 250;
const MAX_LINK_TARGET_BYTES: usize = 500;

/// The entry stays pending if a model is to read the file.
pub fn entry(view: &View, change: &FileChange) -> LedgerEntry {
    let pending = LedgerEntry::pending(change);
    match exclusion(view, change) {
        None => {
            let facts = change.new.as_ref().and_then(|new| view.facts(Side::Head, &new.path));
            let unparsed = facts.filter(|facts| facts.has_syntax_errors || facts.skipped.is_some());
            let sentences =
                remark(change).into_iter().chain(unparsed.map(|_| LedgerEntry::UNPARSED.to_owned()));
            LedgerEntry { detail: sentences.reduce(|all, next| all + " " + &next), ..pending }
        }
        Some((reason, detail)) => {
            let suspicion = disguise::suspicion(view, change, reason);
            let failed = reason == CoverageReason::Unreadable || suspicion.is_some();
            let coverage = if failed { Coverage::Failed } else { Coverage::Skipped };
            let detail = suspicion.map_or(detail, str::to_owned);
            LedgerEntry { coverage, reason: Some(reason), detail: Some(detail), ..pending }
        }
    }
}

fn exclusion(view: &View, change: &FileChange) -> Option<(CoverageReason, String)> {
    let version = change.new.as_ref().or(change.old.as_ref())?;
    if is_secret_change(change) || view.is_secret(&version.path) {
        return Some((CoverageReason::SecretFile, Unreadable::Secret.to_string()));
    }
    if view.settings().ignores(change) {
        return Some((CoverageReason::Ignored, "The repository's .tracegate.yaml leaves it out.".to_owned()));
    }
    if version.mode == FileMode::Submodule {
        return Some((CoverageReason::Submodule, submodule_move(change)));
    }
    if change.versions().all(is_lockfile) {
        return Some((CoverageReason::Lockfile, "A package manager writes this file.".to_owned()));
    }
    // Most files are decided without being read, which keeps the first request quick.
    if change.content == Content::Binary {
        return Some((CoverageReason::Binary, Unreadable::Binary.to_string()));
    }
    if change.content == Content::Text && version.mode != FileMode::Symlink && !is_bundle_path(&version.path)
    {
        return None;
    }
    match view.text(version) {
        Ok(target) if version.mode == FileMode::Symlink => {
            let verb = if change.new.is_some() { "points" } else { "pointed" };
            let target = clip(&visible(target.as_str()), MAX_LINK_TARGET_BYTES);
            Some((CoverageReason::Symlink, format!("The link {verb} to {target}")))
        }
        Ok(_) | Err(Unreadable::TooLarge) if change.versions().all(|version| is_bundle(view, version)) => {
            Some((CoverageReason::Minified, "It is a minified bundle.".to_owned()))
        }
        Ok(_) => None,
        Err(Unreadable::TooLarge) => Some((CoverageReason::TooLarge, Unreadable::TooLarge.to_string())),
        Err(Unreadable::Git(cause)) => Some((CoverageReason::Unreadable, cause.message)),
        Err(_) => Some((CoverageReason::Binary, Unreadable::Binary.to_string())),
    }
}

/// No package manager makes its file executable.
fn is_lockfile(version: &FileVersion) -> bool {
    version.mode == FileMode::Regular
        && LOCKFILES.contains(&version.path.rsplit('/').next().unwrap_or_default())
}

fn is_bundle_path(path: &str) -> bool {
    static BUNDLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"([./-](min|bundle|chunk)|^bundle|(^|/)(dist|vendor)/.*)\.([cm]?js|css)$|\.([cm]?js|css)\.map$",
        )
    });
    BUNDLE.is_match(path)
}

/// Takes both the name and the shape, so that neither a long line nor a new name hides source code.
fn is_bundle(view: &View, version: &FileVersion) -> bool {
    let dense = |text: &Text| {
        let is_code = |line: &&str| !line.is_empty() && !line.starts_with(['/', '*']);
        let short = text.as_str().lines().map(str::trim).filter(is_code);
        let short = short.filter(|line| line.len() < MINIFIED_LINE_BYTES).count();
        text.as_str().len() >= MINIFIED_LINE_BYTES * text.line_count() as usize
            && short <= text.line_count() as usize * 3 / 4
    };
    is_bundle_path(&version.path)
        && view.text(version).map_or_else(|error| matches!(error, Unreadable::TooLarge), |text| dense(&text))
}

fn submodule_move(change: &FileChange) -> String {
    let commit = |version: &Option<FileVersion>| {
        version
            .as_ref()
            .filter(|version| version.mode == FileMode::Submodule)
            .map(|version| version.blob.short())
    };
    match (commit(&change.old), commit(&change.new)) {
        (Some(old), Some(new)) => format!("The submodule moved from commit {old} to {new}."),
        (None, Some(new)) => format!("The submodule was added at commit {new}."),
        (_, None) => "The submodule was removed.".to_owned(),
    }
}

/// What happened to a file besides the edits to its lines.
pub fn remark(change: &FileChange) -> Option<String> {
    let mut sentences = Vec::new();
    match (&change.old, &change.new) {
        (Some(_), None) => sentences.push("The file was deleted.".to_owned()),
        (Some(old), Some(new)) => {
            if change.kind == ChangeKind::Renamed && old.blob == new.blob {
                sentences.push("The file was renamed, and its content is the same.".to_owned());
            }
            if old.mode != new.mode {
                sentences.push(format!("Its mode changed from {} to {}.", old.mode, new.mode));
            }
            if change.content != Content::Text {
                sentences
                    .push("Its earlier content cannot be compared, so all of it counts as new.".to_owned());
            }
        }
        (None, _) => {}
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
