//! JavaScript and TypeScript, whose grammars extend each other: their built-ins.

mod classes;
mod doc_types;
mod expressions;
mod functions;
mod modules;
mod outline;
mod outline_imports;
mod specifiers;
mod statements;
mod types;

pub(super) use outline::rule;
pub(super) use statements::lower;

use super::Shape::{self, First, Given, Inner, Last, Of, Returned, Same};
use super::dialect::{Dialect, is_among};
use crate::FileId;
use crate::code::{Space, TUPLE};
use crate::resolve::{Layout, Located};

pub(super) struct JavaScript;

/// What `for ... of` and an index call, in effect.
const ITERATE: &str = "[iterate]";
const INDEX: &str = "[index]";

const COMMON_METHODS: &str = "add addEventListener apply assign at bind call catch charAt charCodeAt clear close \
    concat create debug delete destroy emit end endsWith entries error every exec fill filter finally find findIndex \
    flat flatMap forEach format from get has includes indexOf info join keys lastIndexOf log map match next now off on \
    once padEnd padStart parse pipe pop push read reduce reject remove removeEventListener removeListener repeat \
    replace replaceAll resolve reverse send set shift slice some sort splice split startsWith stringify substring \
    test then toFixed toLowerCase toUpperCase trim unshift values warn write";

impl Dialect for JavaScript {
    fn locate(&self, layout: &Layout<'_>, from: FileId, specifier: &str) -> Located {
        specifiers::locate(layout, from, specifier)
    }

    /// A script's types are in the declaration file beside it.
    fn companion(&self, layout: &Layout<'_>, module: FileId) -> Option<FileId> {
        layout.file(&format!("{}.d.ts", layout.path(module).strip_suffix(".js")?))
    }

    fn constructor(&self) -> Option<(&'static str, Space)> {
        Some(("constructor", Space::Value))
    }

    fn gives(&self, owner: &str, name: &str) -> Option<Shape> {
        const ENTRY: Shape = Of(TUPLE, &[First, Last]);
        let is_map = owner.ends_with("Map");
        Some(match (owner, name) {
            ("Object", "freeze" | "seal") => Given,
            ("Array", "from") => Of("Array", &[Inner(&Given)]),
            ("Promise", "resolve") => Of("Promise", &[Given]),
            ("Promise", "then") => Of("Promise", &[Shape::Unknown]),
            ("string", "split") => Of("Array", &[Same]),
            ("string", _) | ("Promise", "finally") => Same,
            ("" | "_" | "Object" | "Promise", _) => return None,
            (_, ITERATE) if is_map => ENTRY,
            (_, "entries") if is_map => Of("Array", &[ENTRY]),
            (_, "keys") if is_map => Of("Array", &[First]),
            (_, "values") => Of("Array", &[Last]),
            (_, "get") if is_map => Last,
            (TUPLE, _) => return None,
            (_, INDEX) => Last,
            (_, ITERATE | "at" | "find" | "findLast" | "pop" | "shift" | "deref") => First,
            (_, "filter" | "slice" | "concat" | "sort" | "toSorted" | "reverse" | "splice") => Same,
            ("Array" | "ReadonlyArray", "map") => Of("Array", &[Returned]),
            _ => return None,
        })
    }

    fn passes(&self, owner: &str, method: &str, parameter: u8) -> Option<Shape> {
        match (method, parameter) {
            ("forEach", 0) => Some(Last),
            ("then", 0) if owner == "Promise" => Some(First),
            ("sort" | "toSorted", 0 | 1) | ("reduce", 1) => Some(First),
            (_, 0) => {
                is_among(method, "every filter find findIndex findLast flatMap map some").then_some(First)
            }
            _ => None,
        }
    }

    fn is_transparent(&self, type_name: &str) -> bool {
        matches!(type_name, "Readonly" | "Partial" | "Required" | "NonNullable" | "Pick" | "Omit")
    }

    fn is_common_method(&self, name: &str) -> bool {
        self.is_implicit_method(name) || is_among(name, COMMON_METHODS)
    }

    fn is_implicit_method(&self, name: &str) -> bool {
        matches!(name, "toString" | "valueOf" | "hasOwnProperty" | "call" | "apply" | "bind")
    }
}
