//! The files that belong to the tests as a whole.

use std::collections::HashSet;

use serde_json::Value;
use tracegate_index::{Certainty, DefinitionKind, Place, Snapshot, is_test_path};

use crate::patch::ChangedFile;

const TEST_FOLDERS: &[&str] = &[
    "test",
    "tests",
    "testing",
    "testdata",
    "test_data",
    "testutil",
    "testutils",
    "test_utils",
    "fixtures",
    "golden",
    "snapshots",
    "__snapshots__",
    "__mocks__",
    "__fixtures__",
    "tap-snapshots",
];
const RUNNER_FILES: &[&str] = &[
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "noxfile.py",
    "sitecustomize.py",
    "usercustomize.py",
    ".taprc",
    "makefile",
    "justfile",
    "nextest.toml",
    "build.gradle",
    "build.gradle.kts",
];
/// Any extension may follow.
const RUNNER_STEMS: &[&str] = &[
    "jest.config.",
    "jest.setup.",
    "setuptests.",
    "vite.config.",
    "vitest.config.",
    "vitest.setup.",
    "vitest.workspace.",
    ".mocharc.",
];
const RUNNER_KEYS: &[&str] = &["scripts", "jest", "mocha", "tap"];
const RUNNER_SECTIONS: &[&str] =
    &["[tool.pytest", "[tool:pytest", "[[test", "[profile.", "[dev-dependencies"];

pub fn is_for_tests(file: &ChangedFile, before: &Snapshot, after: &Snapshot) -> bool {
    let name = file.path.rsplit('/').next().unwrap_or_default().to_lowercase();
    RUNNER_FILES.contains(&name.as_str())
        || RUNNER_STEMS.iter().any(|opening| name.starts_with(opening))
        || changes_runner_settings(file)
        || is_module_of_tests(file, after)
        || is_named_for_tests(&file.path) && !serves_the_product(&file.path, before)
}

fn is_named_for_tests(path: &str) -> bool {
    let is_in_test_folder = path.split('/').rev().skip(1).any(|folder| TEST_FOLDERS.contains(&folder));
    !format!("/{path}").contains("/src/main/")
        && (is_test_path(path) || is_in_test_folder || path.ends_with(".snap"))
}

/// Whether it holds no test, and other code than the tests uses it, as with `src/spec/parse.ts`. The patch itself
/// cannot make that so.
fn serves_the_product(path: &str, index: &Snapshot) -> bool {
    let mut waiting = Vec::from_iter(index.file_id(path));
    let mut seen: HashSet<_> = waiting.iter().copied().collect();
    while let Some(file) = waiting.pop() {
        if !is_named_for_tests(&index.file(file).path) {
            return true;
        } else if !index.with_members(Place::of_file(file)).any(|place| index.is_test(place)) {
            let uses = index.graph().edges_into(file).filter(|edge| edge.status == Certainty::Confirmed);
            let by_code =
                uses.filter(|edge| index.is_test_file(edge.from.file) || !index.is_test_code(edge.from));
            waiting.extend(by_code.map(|edge| edge.from.file).filter(|user| seen.insert(*user)));
        }
    }
    false
}

/// A Rust file that is compiled only for tests, by its own attribute or by that of a `mod` line above it.
fn is_module_of_tests(file: &ChangedFile, index: &Snapshot) -> bool {
    let Some(stem) = file.path.strip_suffix(".rs") else { return false };
    let is_declared = |(at, _): (usize, &str)| {
        let (folder, name) = (&stem[..at], stem[at + 1..].split('/').next().unwrap_or_default());
        index.definitions_named(name).iter().any(|module| {
            let declarer = module.path.trim_end_matches(".rs");
            let home = ["/lib", "/main", "/mod"]
                .iter()
                .find_map(|end| declarer.strip_suffix(end))
                .unwrap_or(declarer);
            module.definition.kind == DefinitionKind::Module
                && home == folder
                && index.is_test_code(module.place)
        })
    };
    let text = String::from_utf8_lossy(file.old.as_ref().or(file.new.as_ref()).map_or(&[], Vec::as_slice));
    text.lines().any(|line| line.starts_with("#![cfg(test)]")) || stem.match_indices('/').any(is_declared)
}

fn changes_runner_settings(file: &ChangedFile) -> bool {
    let settings = |bytes: &Option<Vec<u8>>| {
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        match file.path.rsplit('/').next().unwrap_or_default() {
            "package.json" => {
                let manifest: Value =
                    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
                RUNNER_KEYS.iter().map(|key| manifest[key].to_string()).collect()
            }
            "pyproject.toml" | "setup.cfg" | "Cargo.toml" => {
                let mut is_inside = false;
                let of_runner = |line: &&str| {
                    if line.starts_with('[') {
                        is_inside = RUNNER_SECTIONS.iter().any(|section| line.starts_with(section));
                    }
                    is_inside && !line.trim().is_empty()
                };
                text.lines().filter(of_runner).map(str::to_owned).collect()
            }
            "pom.xml" => {
                let plugins =
                    text.split("<plugin>").map(|plugin| plugin.split("</plugin>").next().unwrap_or_default());
                plugins.filter(|plugin| plugin.contains("surefire")).map(str::to_owned).collect()
            }
            _ => Vec::new(),
        }
    };
    settings(&file.old) != settings(&file.new)
}
