//! What the change adds anywhere that may stand in for a removed symbol.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use tracegate_domain::Content;
use tracegate_index::{DefinitionKind, FileId, Language};

use crate::change::{Change, Side, edited};
use crate::text::{pattern, words};

/// Code that brings names which it does not spell out.
static BRINGS_NAMES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b import \s+ (?: \* | static \s .* \* | [\w.]+ \. \* | \. \s ) | \b export \s+ \* | :: \*
        | \b (?: __getattr__ | setattr | globals | include | macro_use ) \b
        | \b Object \. (?: assign | definePropert ) | \b new \s Proxy \b | \b declare \s (?: global | module ) \b",
    )
});

static RUST_ITEM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b (?: fn | struct | enum | trait | type | const | static | mod ) \s+ (\w+)"));

static INVOCATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ \s* [\w:]+ ! \s* [(\[{]"));

#[derive(Default)]
pub struct Added {
    /// On lines of code.
    pub code_words: HashSet<(Language, String)>,
    /// In manifests, build files and lists of ignored files, and in the names of new files of other languages.
    pub other_words: HashSet<String>,
    /// The files that gained a way to have names that they do not spell out.
    pub opened: HashSet<FileId>,
    /// What changed Rust files define within macros, where the index sees no definition.
    pub hidden: HashSet<String>,
    /// The Rust files that gain a macro's invocation among their items, and the words on those lines.
    pub expanding: (HashSet<FileId>, HashSet<String>),
}

impl Added {
    /// Whether a dependency, or a file that is generated or in another language, is named like a deleted file or
    /// like a folder that went with it.
    pub fn replaces(&self, change: &Change, path: &str) -> bool {
        let files = change.head.files();
        let is_gone = |folder: &&str| {
            files
                .get(files.partition_point(|it| it.path.as_str() < *folder))
                .is_none_or(|it| !it.path.starts_with(folder))
        };
        let folders = path.match_indices('/').map(|(at, _)| &path[..=at]).filter(is_gone);
        let names = folders.map(|folder| folder.trim_end_matches('/')).chain([path]).map(stem);
        names.filter(|name| !matches!(*name, "" | "src" | "lib" | "index" | "main")).any(|name| {
            let name = name.to_lowercase();
            self.other_words.contains(&name) || words(&name).all(|word| self.other_words.contains(word))
        })
    }

    /// Leaves out the lines of the suspect uses themselves.
    pub fn of(change: &Change, suspects: &HashSet<(FileId, u32)>) -> Self {
        let mut added = Self::default();
        for file in change.files {
            let Some(path) = Side::Head.path(file) else { continue };
            let lines = edited(&file.edits, Side::Head, 1..=u32::MAX);
            let Some(id) = change.head.file_id(path) else {
                let is_new = Side::Base.path(file) != Some(path) && may_be_a_module(path);
                added.other_words.extend(is_new.then(|| stem(path).to_lowercase()));
                if file.content == Content::Text && is_build_file(path) {
                    let text = change.text(Side::Head, path);
                    let found = lines.flat_map(|line| words(text.raw_lines(line..=line)));
                    added.other_words.extend(found.map(str::to_lowercase));
                }
                continue;
            };
            let (text, language) = (change.text(Side::Head, path), change.language(Side::Head, id));
            if language == Language::Rust {
                let seen: HashSet<u32> =
                    change.head.file(id).facts.definitions.iter().map(|it| it.name_line).collect();
                let items = RUST_ITEM.captures_iter(text.code()).filter_map(|groups| groups.get(1));
                let hidden = items.filter(|name| {
                    !seen.contains(&text.line_at(name.start()))
                        && !text.code()[..name.start()].ends_with("'static ")
                });
                added.hidden.extend(hidden.map(|name| name.as_str().to_owned()));
            }
            for line in lines.filter(|line| !suspects.contains(&(id, *line))) {
                let code = text.code_line(line);
                added.code_words.extend(words(code).map(|word| (language, word.to_owned())));
                added.opened.extend(BRINGS_NAMES.is_match(code).then_some(id));
                if language == Language::Rust
                    && INVOCATION.is_match(code)
                    && !is_in_function(change, id, line)
                {
                    added.expanding.0.insert(id);
                    added.expanding.1.extend(words(code).map(str::to_owned));
                }
                if is_build_file(path) {
                    added.other_words.extend(words(text.raw_lines(line..=line)).map(str::to_lowercase));
                }
            }
        }
        added
    }
}

fn is_in_function(change: &Change, file: FileId, line: u32) -> bool {
    let around = change.head.definition(change.head.place_at(file, line));
    around.is_some_and(|it| {
        !matches!(it.kind, DefinitionKind::Impl | DefinitionKind::Module | DefinitionKind::Trait)
    })
}

/// Whether it can be imported, compiled or expanded in the place of a source file. A document cannot.
fn may_be_a_module(path: &str) -> bool {
    const ENDINGS: &str = "astro c cc coffee cpp g4 groovy in j2 json kt mdx node proto pyd pyi pyx s scala so svelte \
        tmpl vue wasm y";
    let ending = path.rsplit('/').next().and_then(|name| name.rsplit_once('.'));
    ending.is_none_or(|(_, ending)| ENDINGS.split(' ').any(|known| known == ending))
}

fn stem(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path).trim_start_matches('.').split('.').next().unwrap_or_default()
}

fn is_build_file(path: &str) -> bool {
    const NAMES: &str = ".gitignore .gitmodules Cargo.toml Makefile Pipfile build.gradle build.gradle.kts build.rs go.mod \
        package.json pom.xml pyproject.toml setup.cfg setup.py";
    let name = path.rsplit('/').next().unwrap_or(path);
    NAMES.split(' ').any(|known| known == name) || path.contains("requirements")
}
