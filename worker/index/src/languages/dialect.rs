//! What the one resolver has to ask of a language.

use crate::FileId;
use crate::code::Space;
use crate::resolve::{Layout, Located};

/// How a built-in method's result is made from what it was called on, and with.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Same,
    /// A type argument of the receiver.
    First,
    Last,
    /// The call's first argument.
    Given,
    /// The first type argument of a shape.
    Inner(&'static Shape),
    /// What the callback in the call's last argument returns.
    Returned,
    /// A built-in type, with its type arguments.
    Of(&'static str, &'static [Shape]),
    Nothing,
    Unknown,
    /// Unknown, and probably of a type from outside.
    Opaque,
}

pub(crate) trait Dialect: Sync {
    /// The module that an import in `from` names.
    fn locate(&self, layout: &Layout<'_>, from: FileId, specifier: &str) -> Located;

    /// What a module has under a name that it does not define.
    fn submodule(&self, _: &Layout<'_>, _module: Located, _name: &str) -> Option<Located> {
        None
    }

    /// Another file that adds to what a module exports.
    fn companion(&self, _: &Layout<'_>, _module: FileId) -> Option<FileId> {
        None
    }

    /// The module that a name means if no scope binds it. For a macro, the file that defines it.
    fn unbound(&self, _: &Layout<'_>, _from: FileId, _name: &str, _: Space) -> Option<Located> {
        None
    }

    /// What tells the package that a file declares from all others.
    fn package_key(&self, _path: &str, declared: &str) -> String {
        declared.to_owned()
    }

    /// The member that a call of a class runs.
    fn constructor(&self) -> Option<(&'static str, Space)> {
        None
    }

    /// What a built-in gives when it is called. `owner` is empty for a plain function.
    fn gives(&self, owner: &str, name: &str) -> Option<Shape>;

    /// What a built-in method passes to a callback.
    fn passes(&self, _owner: &str, _method: &str, _parameter: u8) -> Option<Shape> {
        None
    }

    /// For a type such as `Box<T>`, whose values act as those of its first argument.
    fn is_transparent(&self, _type_name: &str) -> bool {
        false
    }

    /// Whether the language's own types have a method of that name, so that the name alone proves little.
    fn is_common_method(&self, name: &str) -> bool;

    /// Whether any object may have the method without its source saying so.
    fn is_implicit_method(&self, name: &str) -> bool;

    /// Whether a type implements an interface by having its methods.
    fn is_structural(&self) -> bool {
        false
    }

    /// Whether a value may have members that its declared type lacks, as in languages that check no types.
    fn is_dynamic(&self) -> bool {
        false
    }
}

/// Whether `word` is among the space-separated `words`.
pub(super) fn is_among(word: &str, words: &str) -> bool {
    words.split_ascii_whitespace().any(|known| known == word)
}
