//! Go: its modules and built-ins.

mod declarations;
mod expressions;
mod outline;

pub(super) use declarations::lower;
pub(super) use outline::rule;

use super::Shape::{self, First, Given, Last, Of};
use super::dialect::{Dialect, is_among};
use crate::code::Space;
use crate::resolve::{Layout, Located, folder_of, joined};
use crate::{FileId, Language};

pub(super) struct Go;

/// What `range` and an index call, in effect.
const KEY: &str = "[key]";
const ELEMENT: &str = "[element]";
const MANIFEST: &str = "go.mod";

const COMMON_METHODS: &str = "Add Bytes Close Done Err Error Errorf Fatal Fatalf Flush Get Header Helper Kind Len Less \
    Load Lock Log Logf Name Next Printf Read Reset Run Set Store String Swap Type Unlock Value Wait Write WriteString";

impl Dialect for Go {
    fn locate(&self, layout: &Layout<'_>, from: FileId, specifier: &str) -> Located {
        let prefixes = std::iter::successors(Some(specifier), |path| Some(path.rsplit_once('/')?.0));
        let mut modules =
            prefixes.filter_map(|name| Some((layout.manifest_named(name, MANIFEST, from)?.0, name.len())));
        let package = |folder: &str| layout.package(Language::Go, folder).map(Located::Package);
        if let Some((root, length)) = modules.next() {
            return package(&joined(root, &specifier[length..])).unwrap_or(Located::Missing);
        }
        let root = layout.manifests_above(from, MANIFEST).next().map_or("", |(root, _)| root);
        package(&joined(root, &format!("vendor/{specifier}"))).unwrap_or(Located::Outside)
    }

    /// A package's name need not be the end of its import path.
    fn unbound(&self, layout: &Layout<'_>, from: FileId, name: &str, _: Space) -> Option<Located> {
        let is_named_so = |located: &Located| {
            let Located::Package(package) = *located else { return false };
            let code = layout.code(layout.package_files(package)[0]);
            code.package.is_some_and(|declared| code.name(declared) == name)
        };
        let imports = layout.facts(from).imports.iter().filter(|import| import.alias.is_none());
        imports.map(|import| self.locate(layout, from, &import.module)).find(is_named_so)
    }

    /// Programs and outside tests share a folder with a package, and cannot be imported.
    fn package_key(&self, path: &str, declared: &str) -> String {
        let is_apart = declared == "main" || declared.ends_with("_test");
        if is_apart { format!("{} {declared}", folder_of(path)) } else { folder_of(path).to_owned() }
    }

    fn gives(&self, owner: &str, name: &str) -> Option<Shape> {
        match (owner, name) {
            ("", "append" | "min" | "max") | ("slices" | "maps", "Clone") => Some(Given),
            ("[]", KEY) => Some(Of("int", &[])),
            (_, KEY) => Some(First),
            (_, ELEMENT) => Some(Last),
            ("Pointer", "Load") => Some(First),
            // A function's name is capitalised like a type's, and it may return anything.
            _ => Some(Shape::Opaque),
        }
    }

    fn is_common_method(&self, name: &str) -> bool {
        is_among(name, COMMON_METHODS)
    }

    fn is_implicit_method(&self, _: &str) -> bool {
        false
    }

    fn is_structural(&self) -> bool {
        true
    }
}
