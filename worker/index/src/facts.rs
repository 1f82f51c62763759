//! What one file says, in terms that hold for every language.

use serde::{Deserialize, Serialize};

use crate::code::Code;
use crate::manifest::Manifest;

/// Part of a cache's key. Raise it whenever the same bytes give other facts, or facts are encoded otherwise.
pub const FACTS_VERSION: i64 = 4;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileFacts {
    /// In the order of the source, so each comes after its parent.
    pub definitions: Vec<Definition>,
    pub imports: Vec<Import>,
    pub has_syntax_errors: bool,
    /// If set, nothing is known about the file: its empty lists do not mean that it defines nothing.
    pub skipped: Option<SkipReason>,
    /// One bit for each line, set if the line is blank.
    pub(crate) blank_lines: Vec<u8>,
    pub(crate) code: Code,
    pub(crate) manifest: Option<Box<Manifest>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SkipReason {
    Binary,
    Minified,
    /// Its first lines say that a tool wrote it, and it is large.
    Generated,
    TooLarge,
    /// Parsing took far more steps than source code of that size does, or it is nested thousands deep.
    TooComplex,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub kind: DefinitionKind,
    /// With decorators and attributes.
    pub start_line: u32,
    pub end_line: u32,
    /// The position of the definition around it.
    pub parent: Option<u32>,
    /// The type that it belongs to without standing inside it, such as a Go method's receiver.
    pub owner: Option<String>,
    pub name_line: u32,
    /// Where the comment directly above it starts, or else `start_line`.
    pub comment_line: u32,
    /// A hash of what tells it from its namesakes: its parameters or trait, and those of its parents.
    pub signature: u32,
    /// Whether its name or an annotation marks it as a test. See [`crate::Snapshot::is_test`].
    pub(crate) is_test: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DefinitionKind {
    Class,
    Struct,
    Record,
    Interface,
    Trait,
    Enum,
    Type,
    Function,
    Macro,
    Module,
    Method,
    Constructor,
    Constant,
    Variable,
    Variant,
    Field,
    /// A Rust `impl` block, named after its type.
    Impl,
    /// A test that has a title and no name, such as `it("adds up", ...)`.
    Test,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Import {
    /// As written, such as `..models`, `./cart`, `java.util` or `crate::cart`.
    pub module: String,
    /// Empty when the module itself is imported.
    pub names: Vec<ImportedName>,
    pub line: u32,
    /// The name that the module itself gets, as in `import numpy as np` or `import * as fs`.
    pub alias: Option<String>,
    /// Whether the file passes it on, as with `export ... from` and `pub use`.
    pub is_reexport: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImportedName {
    /// `*` for all names, and `default` for JavaScript's default export.
    pub name: String,
    pub alias: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("The stored facts of a file are damaged, or are from another version.")]
pub struct FactsError;

impl FileFacts {
    /// For a file above [`crate::MAX_FILE_BYTES`], which need not be read.
    pub fn too_large() -> Self {
        Self::skipped_as(SkipReason::TooLarge)
    }

    pub(crate) fn skipped_as(reason: SkipReason) -> Self {
        Self { skipped: Some(reason), ..Self::default() }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = postcard::to_stdvec(self).expect("facts hold only what postcard can write");
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// Facts are full of positions that are used unchecked, so damage must not get past the checksum.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FactsError> {
        let (body, checksum) = bytes.split_last_chunk().ok_or(FactsError)?;
        if crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
            return Err(FactsError);
        }
        postcard::from_bytes(body).map_err(|_| FactsError)
    }

    /// With the definitions around it, joined by dots in every language: `Cart.total`.
    pub fn qualified_name(&self, definition: &Definition) -> String {
        let chain =
            std::iter::successors(Some(definition), |inner| self.definitions.get(inner.parent? as usize));
        let mut parts: Vec<&str> =
            chain.flat_map(|link| [Some(link.name.as_str()), link.owner.as_deref()]).flatten().collect();
        parts.reverse();
        parts.join(".")
    }

    /// The innermost definition that covers `line`.
    pub fn enclosing(&self, line: u32) -> Option<&Definition> {
        self.definitions
            .iter()
            .rfind(|definition| (definition.start_line..=definition.end_line).contains(&line))
    }

    /// No line of the file has a higher number.
    pub(crate) fn line_limit(&self) -> u32 {
        self.blank_lines.len() as u32 * 8
    }

    pub(crate) fn is_blank(&self, line: u32) -> bool {
        let row = line.saturating_sub(1);
        self.blank_lines.get(row as usize / 8).is_some_and(|bits| bits >> (row % 8) & 1 == 1)
    }

    pub(crate) fn note_blank_lines(&mut self, text: &str) {
        for (row, line) in text.split('\n').enumerate() {
            self.blank_lines.resize(row / 8 + 1, 0);
            self.blank_lines[row / 8] |= u8::from(line.trim_start().is_empty()) << (row % 8);
        }
    }
}

impl SkipReason {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl DefinitionKind {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl ImportedName {
    pub(crate) fn new(name: &str, alias: Option<&str>) -> Self {
        Self { name: name.to_owned(), alias: alias.map(str::to_owned) }
    }
}
