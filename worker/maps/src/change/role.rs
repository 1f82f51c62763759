//! What a file is for, as far as its path tells.

use tracegate_domain::keywords;
use tracegate_index::{Language, is_test_path};

keywords! {
    /// In the order of reading, where no dependency decides.
    pub enum FileRole { Interface, Data, Logic, Storage, Test, Configuration, Documentation, Deleted, Generated }
}

const GENERATED_ENDINGS: &[&str] = &[
    ".lock",
    ".lockfile",
    ".lock.hcl",
    ".lock.json",
    "-lock.json",
    "-lock.yaml",
    "shrinkwrap.json",
    ".resolved",
    ".sum",
    ".min.js",
    ".min.css",
    ".js.map",
    ".css.map",
    ".snap",
    ".mo",
    ".pb.go",
    "_pb2.py",
    "_pb2.pyi",
    "_pb2_grpc.py",
];
const DOCUMENT_ENDINGS: &[&str] = &[".md", ".mdx", ".rst", ".adoc"];
const DOCUMENT_NAMES: &[&str] = &["authors", "changelog", "changes", "license", "notice", "readme"];
const SETTINGS_ENDINGS: &[&str] = &[
    ".cfg",
    ".conf",
    ".gradle",
    ".ini",
    ".json",
    ".mod",
    ".properties",
    ".tf",
    ".toml",
    ".xml",
    ".yaml",
    ".yml",
];

const RESOURCE_ENDINGS: &[&str] =
    &[".csv", ".gif", ".ico", ".in", ".jpg", ".png", ".po", ".svg", ".txt", ".woff2"];

const WORDS: &[(FileRole, &[&str])] = &[
    (
        FileRole::Interface,
        &[
            "api",
            "cli",
            "controller",
            "endpoint",
            "handler",
            "openapi",
            "proto",
            "route",
            "router",
            "url",
            "view",
        ],
    ),
    (FileRole::Data, &["domain", "dto", "entities", "entity", "model", "schema", "type"]),
    (
        FileRole::Storage,
        &["dao", "database", "db", "migration", "repositories", "repository", "sql", "storage", "store"],
    ),
    (FileRole::Configuration, &["config", "dockerfile", "makefile", "requirement", "setting"]),
];

impl FileRole {
    pub fn of_path(path: &str) -> Self {
        let lower = path.to_lowercase();
        let ends = |endings: &[&str]| endings.iter().any(|ending| lower.ends_with(ending));
        let name = lower.rsplit('/').next().unwrap_or_default();
        let is_code = Language::of_path(path).is_some();
        let is_document = ends(DOCUMENT_ENDINGS)
            || DOCUMENT_NAMES.contains(&name.trim_end_matches(".txt"))
            || lower.split('/').any(|folder| matches!(folder, "doc" | "docs"));

        if ends(GENERATED_ENDINGS) || lower.split(['/', '.', '_']).any(|word| word == "generated") {
            Self::Generated
        } else if is_test_path(path) {
            Self::Test
        } else if is_document {
            Self::Documentation
        } else if !is_code
            && !name.starts_with("openapi")
            && (ends(SETTINGS_ENDINGS) || name.starts_with('.'))
        {
            Self::Configuration
        } else {
            let otherwise =
                if name.contains('.') && !ends(RESOURCE_ENDINGS) { Self::Logic } else { Self::Configuration };
            // The word nearest to the end says the most.
            lower.rsplit(['/', '.', '_', '-']).find_map(Self::of_word).unwrap_or(otherwise)
        }
    }

    fn of_word(word: &str) -> Option<Self> {
        let is_meant = |known: &&str| matches!(word.strip_prefix(known), Some("" | "s"));
        WORDS.iter().find(|(_, words)| words.iter().any(is_meant)).map(|(role, _)| *role)
    }
}

/// A file's name without its extension and without what marks a test: `cart` for `test_cart.py` and `CartTest.java`.
pub(super) fn subject_name(path: &str) -> &str {
    let stem = path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default();
    let bare = ["_tests", "_test", "Tests", "Test"].iter().find_map(|ending| stem.strip_suffix(ending));
    stem.strip_prefix("test_").or(bare).unwrap_or(stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_the_role() {
        for (path, role) in [
            ("shop/api/orders.py", FileRole::Interface),
            ("api/openapi.yaml", FileRole::Interface),
            ("shop/api/models.py", FileRole::Data),
            ("shop/rapid.py", FileRole::Logic),
            ("migrations/0002_tax.sql", FileRole::Storage),
            ("src/api/cart.test.ts", FileRole::Test),
            ("api/package.json", FileRole::Configuration),
            ("requirements.txt", FileRole::Configuration),
            ("PKG-INFO", FileRole::Configuration),
            ("locale/de/shop.po", FileRole::Configuration),
            ("lib/cart.rb", FileRole::Logic),
            ("docs/api.txt", FileRole::Documentation),
            ("web/package-lock.json", FileRole::Generated),
            ("tests/api_pb2.py", FileRole::Generated),
        ] {
            assert_eq!(FileRole::of_path(path), role, "{path}");
        }
    }

    #[test]
    fn a_test_shares_its_name_with_what_it_tests() {
        let paths = ["a/cart.py", "t/test_cart.py", "cart_test.go", "cart.spec.ts", "cartTest.java"];
        assert_eq!(paths.map(subject_name), ["cart"; 5]);
    }
}
