//! Rust: its crates, modules and the parts of its library that hand values on.

mod expressions;
mod items;
mod macros;
mod outline;
mod patterns;
mod spelling;
mod types;

pub(super) use items::lower;
pub(super) use outline::rule;
use rustc_hash::FxHashMap;
pub(super) use spelling::respelled;

use super::Shape::{self, First, Given, Inner, Last, Of, Returned, Same};
use super::dialect::{Dialect, is_among};
use crate::code::{Space, TUPLE};
use crate::resolve::{Layout, Located, folder_of, joined};
use crate::{FileId, Language};

pub(super) struct Rust;

/// In front of a specifier: the path of a `mod` declaration, and that of its `#[path]` attribute.
const MODULE: &str = "mod ";
const PATH: &str = "path ";
/// The method behind `whole[part]`.
const INDEX: &str = "index";
const MANIFEST: &str = "Cargo.toml";
const MAX_MODULE_DEPTH: usize = 64;

/// From derives and blanket implementations.
const IMPLICIT_METHODS: &str = "borrow borrow_mut clone clone_from cmp default eq fmt from hash into ne partial_cmp to_owned \
    to_string try_from try_into as_ref as_mut into_iter map filter collect enumerate by_ref peekable max min";
const COMMON_METHODS: &str = "all and_then any as_bytes as_slice as_str chain chars clear contains contains_key count entry \
    ends_with expect extend filter_map find first flush fold get get_mut insert is_empty is_none is_ok is_some iter iter_mut \
    join keys kind last len lines lock map_err new next ok parse pop push push_str read remove replace rev send skip split \
    start starts_with take to_vec trim unwrap unwrap_or values write write_all write_str zip end exists display path";

impl Dialect for Rust {
    fn locate(&self, layout: &Layout<'_>, from: FileId, specifier: &str) -> Located {
        match specifier {
            "crate" => Located::File(ancestors(layout, from).last().unwrap_or(from)),
            _ if specifier.starts_with("super") => ancestors(layout, from)
                .nth(specifier.split(' ').count())
                .map_or(Located::Unknown, Located::File),
            _ if specifier.starts_with(MODULE) || specifier.starts_with(PATH) => {
                declared(layout, from, specifier).map_or(Located::Missing, Located::File)
            }
            _ => library(layout, from, specifier).map_or(Located::Outside, Located::File),
        }
    }

    /// For a `mod` declaration that stands inside a macro.
    fn submodule(&self, layout: &Layout<'_>, module: Located, name: &str) -> Option<Located> {
        let Located::File(file) = module else { return None };
        let inner = declared(layout, file, &format!("{MODULE}{name}"))?;
        (ancestors(layout, inner).nth(1) == Some(file)).then_some(Located::File(inner))
    }

    fn unbound(&self, layout: &Layout<'_>, from: FileId, name: &str, space: Space) -> Option<Located> {
        match space {
            Space::Type if name.starts_with(char::is_lowercase) => self
                .submodule(layout, Located::File(from), name)
                .or_else(|| library(layout, from, name).map(Located::File)),
            // A macro is in scope in the modules that are declared after it, and with `#[macro_use]` in their siblings.
            Space::Macro => {
                let parents = parents(layout);
                let siblings = |parent: FileId| parents.children.get(&parent).into_iter().flatten().copied();
                let mut holders =
                    ancestors(layout, from).flat_map(|file| std::iter::once(file).chain(siblings(file)));
                holders.find(|file| layout.defines(*file, name, Space::Macro)).map(Located::File)
            }
            _ => None,
        }
    }

    fn gives(&self, owner: &str, name: &str) -> Option<Shape> {
        const ENTRY: Shape = Of(TUPLE, &[First, Last]);
        let is_map = owner.ends_with("Map");
        let is_optional = matches!(owner, "Option" | "Result");
        Some(match (owner, name) {
            ("", "Some") => Of("Option", &[Given]),
            ("", "Ok") => Of("Result", &[Given]),
            ("", "Err") => Of("Result", &[Shape::Nothing]),
            ("Box" | "Rc" | "Arc" | "Pin", "new" | "pin" | "clone" | "from")
            | ("mem", "take" | "replace") => Given,
            ("Mutex" | "RwLock" | "RefCell" | "Cell", "new") => Of("Mutex", &[Given]),
            (_, "to_string") => Of("String", &[]),
            ("", _) => return None,
            (
                _,
                "new" | "default" | "from" | "with_capacity" | "clone" | "to_owned" | "as_ref" | "as_mut"
                | "by_ref",
            ) => Same,
            ("_", _) => return None,
            (_, "lock" | "read" | "write") if owner.ends_with("Lock") || owner == "Mutex" => {
                Of("Result", &[First])
            }
            (_, "borrow" | "borrow_mut" | "into_inner" | "get_or_init") => First,
            (_, "or_default" | "or_insert" | "or_insert_with" | "get_or_insert" | "get_or_insert_with") => {
                Last
            }
            _ if is_optional && (name.starts_with("unwrap") && name != "unwrap_err" || name == "expect") => {
                First
            }
            (_, "ok") => Of("Option", &[First]),
            (_, "ok_or" | "ok_or_else" | "map_err" | "context" | "with_context") => Of("Result", &[First]),
            ("Option", "map") => Of("Option", &[Returned]),
            ("Result", "map") => Of("Result", &[Returned, Last]),
            (_, "and_then") => Returned,
            (_, "map") => Of("Iterator", &[Returned]),
            (_, "filter_map" | "flat_map") => Of("Iterator", &[Inner(&Returned)]),
            (_, "flatten") => Of("Iterator", &[Inner(&First)]),
            (_, "enumerate") => Of("Iterator", &[Of(TUPLE, &[Of("usize", &[]), First])]),
            (_, "zip") => Of("Iterator", &[Of(TUPLE, &[First, Inner(&Given)])]),
            (_, "iter" | "iter_mut" | "into_iter" | "drain") if is_map => Of("Iterator", &[ENTRY]),
            (_, "iter" | "iter_mut" | "into_iter" | "drain" | "keys" | "par_iter") => {
                Of("Iterator", &[First])
            }
            (_, "values" | "values_mut" | "into_values") => Of("Iterator", &[Last]),
            (_, "entry") => Of("Entry", &[Last]),
            (_, INDEX) => Last,
            ("Vec", "remove" | "swap_remove") => First,
            _ if is_among(
                name,
                "get get_mut remove first last last_mut pop pop_front pop_back next find peek nth upgrade",
            ) =>
            {
                Of("Option", &[Last])
            }
            _ if is_among(name, SAME_METHODS) => Same,
            _ => return None,
        })
    }

    fn passes(&self, owner: &str, method: &str, parameter: u8) -> Option<Shape> {
        let takes_element = "map and_then filter filter_map flat_map find find_map for_each any all position retain inspect \
            map_or map_or_else is_some_and is_none_or is_ok_and take_while skip_while sort_by_key max_by_key min_by_key";
        match (method, parameter) {
            _ if owner.ends_with("Map") => None,
            ("sort_by" | "max_by" | "min_by", 0 | 1) | ("fold", 1) => Some(First),
            (_, 0) => is_among(method, takes_element).then_some(First),
            _ => None,
        }
    }

    fn is_transparent(&self, type_name: &str) -> bool {
        is_among(
            type_name,
            "Box Rc Arc Cow Pin Ref RefMut MutexGuard RwLockReadGuard RwLockWriteGuard Lazy LazyLock ManuallyDrop",
        )
    }

    fn is_common_method(&self, name: &str) -> bool {
        self.is_implicit_method(name) || is_among(name, COMMON_METHODS)
    }

    fn is_implicit_method(&self, name: &str) -> bool {
        is_among(name, IMPLICIT_METHODS)
    }
}

const SAME_METHODS: &str = "as_deref as_deref_mut as_slice as_mut_slice chain cloned copied filter inspect or or_else peekable \
    rev skip skip_while take take_while to_vec";

/// The file of a module that `from` declares.
fn declared(layout: &Layout<'_>, from: FileId, specifier: &str) -> Option<FileId> {
    let (path, folder) = (layout.path(from), folder_of(layout.path(from)));
    if let Some(relative) = specifier.strip_prefix(PATH) {
        return layout.file(&joined(folder, relative));
    }
    let name = specifier.strip_prefix(MODULE)?;
    let within = |folder: &str| {
        let stem = joined(folder, name);
        layout.file(&format!("{stem}.rs")).or_else(|| layout.file(&joined(&stem, "mod.rs")))
    };
    // A crate's root and a `mod.rs` have their modules beside them.
    within(path.trim_end_matches(".rs")).or_else(|| within(folder)).filter(|file| *file != from)
}

#[derive(Default)]
pub(crate) struct ModuleTree {
    parents: FxHashMap<FileId, FileId>,
    children: FxHashMap<FileId, Vec<FileId>>,
}

fn parents<'l>(layout: &'l Layout<'_>) -> &'l ModuleTree {
    layout.rust_modules.get_or_init(|| {
        let mut tree = ModuleTree::default();
        let files = || layout.file_ids().filter(|file| layout.language(*file) == Language::Rust);
        for parent in files() {
            for child in layout.code(parent).names().filter_map(|name| declared(layout, parent, name)) {
                // Where a library and a program both declare it, the library comes first.
                tree.parents.entry(child).or_insert(parent);
                tree.children.entry(parent).or_default().push(child);
            }
        }
        for file in files() {
            if let Some(parent) =
                conventional_parent(layout, layout.path(file)).filter(|parent| *parent != file)
            {
                tree.parents.entry(file).or_insert(parent);
            }
        }
        tree
    })
}

fn conventional_parent(layout: &Layout<'_>, path: &str) -> Option<FileId> {
    let folder = folder_of(path.trim_end_matches("/mod.rs"));
    let candidates = [
        joined(folder, "mod.rs"),
        format!("{folder}.rs"),
        joined(folder, "lib.rs"),
        joined(folder, "main.rs"),
    ];
    let is_root = matches!(path.rsplit('/').next(), Some("lib.rs" | "main.rs" | "build.rs"));
    candidates.iter().find_map(|candidate| layout.file(candidate)).filter(|_| !is_root)
}

/// The file, the module that declares it, and so on to the crate's root.
fn ancestors<'l>(layout: &'l Layout<'_>, file: FileId) -> impl Iterator<Item = FileId> + 'l {
    let tree = parents(layout);
    std::iter::successors(Some(file), |inner| tree.parents.get(inner).copied()).take(MAX_MODULE_DEPTH)
}

/// The root of the library that the crate of `from` knows by this name.
fn library(layout: &Layout<'_>, from: FileId, name: &str) -> Option<FileId> {
    let renamed =
        layout.manifests_above(from, MANIFEST).find_map(|(_, manifest)| manifest.routed(name).pop());
    let (folder, manifest) = layout.manifest_named(renamed.as_deref().unwrap_or(name), MANIFEST, from)?;
    layout.file(&joined(folder, manifest.base.as_deref().unwrap_or("src/lib.rs")))
}
