use tracegate_domain::keywords;

use crate::code::Name;

/// A file's position in [`crate::Snapshot::files`]. It means nothing in another snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// A definition in a file or, without one, the file itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: FileId,
    /// A position in the file's [`crate::FileFacts::definitions`].
    pub definition: Option<u32>,
}

keywords! {
    pub enum EdgeKind {
        /// To the imported definition, or to the file where a whole module is imported.
        Import,
        Call,
        /// From a type to one that it extends or implements.
        Inherit,
        /// From a method to the one that it overrides or implements.
        Override,
        /// A definition is named but not called, as a callback, a type or a constant is.
        Reference,
    }
}

keywords! {
    /// From the surest to the least sure.
    pub enum Certainty {
        /// The language's scoping leads to the target.
        Confirmed,
        /// A good guess.
        Inferred,
        /// There is no target in the repository to point at.
        Unknown,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Inside(Place),
    /// A dependency, or the language's own library.
    Outside,
    /// All of the module or type is known, and it has nothing of that name.
    Missing,
    /// No scope binds the name: it is built into the language, or it is missing.
    Unbound,
    Unresolved,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub kind: EdgeKind,
    pub status: Certainty,
    /// The innermost definition around the line.
    pub from: Place,
    pub to: Target,
    /// Where the name stands, in the file of `from`.
    pub line: u32,
    /// Why a confirmed call cannot work with its target's parameters.
    pub misfit: Option<Misfit>,
    pub(crate) name: Name,
}

keywords! {
    pub enum Misfit { TooManyArguments, MissingArgument, UnknownKeyword }
}

impl Place {
    pub fn of_file(file: FileId) -> Self {
        Self { file, definition: None }
    }

    pub fn of_definition(file: FileId, definition: u32) -> Self {
        Self { file, definition: Some(definition) }
    }
}

impl Edge {
    pub fn target(&self) -> Option<Place> {
        match self.to {
            Target::Inside(place) => Some(place),
            _ => None,
        }
    }
}
