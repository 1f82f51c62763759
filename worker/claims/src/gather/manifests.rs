//! The project's own version, and the lowest versions of what it runs on.

use regex::bytes::Regex;
use tracegate_domain::{EvidenceItem, SourceKind};
use tracegate_git::GitError;

use super::files::Files;
use crate::prose::{group, pattern, patterns};

const NAMES: &[&str] = &[
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "package.json",
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "gradle.properties",
    "build.gradle",
    "build.gradle.kts",
    "requirements.txt",
    "VERSION",
    "__version__.py",
    "_version.py",
    "version.py",
    "__init__.py",
];

/// Where a project whose version comes from git tags writes it down.
const CHANGELOGS: &[&str] =
    &["CHANGELOG.md", "CHANGELOG.rst", "CHANGES.md", "CHANGES.rst", "HISTORY.md", "History.md"];

patterns! {
    RELEASE_HEADING = r"^(\#+~)?(version~)?\[?v?(?<version>\d+(\.\d+)+)";
    OWN_VERSION = r#"^(\s*(["']|__|<)?version(["']|__)?\s*[:=>]\s*[("']?v?)?(?<version>\d+((\.|,~)\d+)+)"#;
    /// Versions in these parts of a manifest are those of other things.
    FOREIGN = r"^\s*(\[.*(dependenc|tool\.)|<(parent|dependencies|build)>)";
    OWN = r"^\s*(\[(project|package|workspace\.package|metadata|tool\.poetry)\]|</parent>)";
}

/// Those that govern a file, the nearest first.
pub struct Manifests<'a> {
    files: &'a Files<'a>,
    texts: Vec<(String, String)>,
}

pub struct Stated {
    pub version: String,
    pub item: EvidenceItem,
}

impl<'a> Manifests<'a> {
    pub fn of(files: &'a Files<'a>, path: &str) -> Result<Self, GitError> {
        let mut texts = Vec::new();
        for folder in path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""]) {
            for name in NAMES {
                let path = format!("{folder}{name}");
                texts.extend(files.text_at(&path)?.map(|text| (path, text)));
            }
        }
        Ok(Self { files, texts })
    }

    pub fn is_project(&self, name: &str) -> bool {
        let named =
            pattern(&format!(r#"(?m)^\s*("?name"?\s*[:=]\s*["']?|<artifactId>){}\b"#, regex::escape(name)));
        self.texts.iter().any(|(_, text)| named.is_match(text.as_bytes()))
    }

    pub fn own_version(&self) -> Result<Option<Stated>, GitError> {
        let mut found = self.declared_version();
        for path in CHANGELOGS {
            if found.is_none()
                && let Some(text) = self.files.text_at(path)?
            {
                found = self.first(path, (1..).zip(text.lines()), &RELEASE_HEADING);
            }
        }
        Ok(found)
    }

    fn declared_version(&self) -> Option<Stated> {
        self.texts.iter().find_map(|(path, text)| {
            let mut is_foreign = false;
            let own = (1..).zip(text.lines()).filter(|(_, line)| {
                is_foreign =
                    !OWN.is_match(line.as_bytes()) && (is_foreign || FOREIGN.is_match(line.as_bytes()));
                !is_foreign
                    && (path.ends_with("VERSION") || !line.starts_with(|first: char| first.is_ascii_digit()))
            });
            self.first(path, own, &OWN_VERSION)
        })
    }

    pub fn floor(&self, name: &str) -> Option<Stated> {
        let key = match name {
            "python" => r"(requires-python|python_requires|^python)".to_owned(),
            "go" => "^go".to_owned(),
            "rust" => "rust-version".to_owned(),
            "java" => r"(<maven\.compiler\.(source|release)>|<java\.version>|sourceCompatibility|JavaLanguageVersion\.of\()".to_owned(),
            other => format!(r"(^|[^\w.-]){}", regex::escape(other)),
        };
        let stated = pattern(&format!(
            r#"{key}["']?\s*(\[[\w,]*\])?\s*[:=]?\s*(\{{\s*version\s*=\s*)?["']?(<=?[\d.]+,\s*)?(>=|\^|\x7e=?|==?|\sv|\b)\s*(?<version>\d+(\.\d+)*)"#
        ));
        let is_code = |(_, line): &(u32, &str)| !line.trim_start().starts_with(['#', '/']);
        let manifests =
            self.texts.iter().filter(|(path, _)| !path.ends_with(".py") || path.ends_with("setup.py"));
        let mut found = manifests
            .filter_map(|(path, text)| self.first(path, (1..).zip(text.lines()).filter(is_code), &stated))
            .next()?;
        if name == "java" {
            found.version = found.version.trim_start_matches("1.").to_owned();
        }
        Some(found)
    }

    fn first<'t>(
        &self,
        path: &str,
        mut lines: impl Iterator<Item = (u32, &'t str)>,
        pattern: &Regex,
    ) -> Option<Stated> {
        lines.find_map(|(number, line)| {
            let version = group(&pattern.captures(line.as_bytes())?, "version").replace(", ", ".");
            Some(Stated { version, item: self.files.item(SourceKind::Manifest, path, number, line) })
        })
    }
}
