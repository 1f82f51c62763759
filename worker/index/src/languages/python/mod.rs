//! Python: its modules and built-ins.

mod expressions;
mod functions;
mod outline;
mod statements;

pub(super) use outline::rule;
pub(super) use statements::lower;

use super::Shape::{self, First, Given, Inner, Last, Of, Same};
use super::dialect::{Dialect, is_among};
use crate::FileId;
use crate::code::{Space, TUPLE};
use crate::resolve::{Layout, Located, folder_of, folders_upward, joined};

pub(super) struct Python;

/// In front of a pytest fixture's name: the member that it is, and the module that has the nearest one.
const FIXTURE: &str = "fixture ";

const STANDARD_LIBRARY: &str = "abc argparse array ast asyncio base64 bisect builtins calendar cmd code codecs \
    collections concurrent configparser contextlib copy csv ctypes dataclasses datetime decimal difflib dis email \
    enum errno fnmatch fractions functools gc getpass gettext glob gzip hashlib heapq hmac html http importlib \
    inspect io ipaddress itertools json keyword locale logging math mimetypes multiprocessing numbers operator os \
    pathlib pickle platform pprint profile queue random re resource secrets select selectors shlex shutil signal \
    site socket sqlite3 ssl stat statistics string struct subprocess symbol sys tarfile tempfile textwrap threading \
    time token tokenize trace traceback types typing unittest urllib uuid warnings weakref xml zipfile zlib";

const COMMON_METHODS: &str = "add append appendleft clear close copy count decode difference discard encode \
    endswith exists extend find flush format get getvalue group groups index insert intersection isdigit \
    isoformat issubset items join keys lower lstrip match mkdir open partition pop popitem popleft put read \
    readline readlines remove replace resolve reverse rfind rpartition rsplit rstrip search seek send setdefault \
    sort split splitlines start startswith strftime strip sub tell title union update upper values wait write \
    writelines debug info warning error exception log now execute fetchone fetchall date time";

impl Dialect for Python {
    fn locate(&self, layout: &Layout<'_>, from: FileId, specifier: &str) -> Located {
        let folder = folder_of(layout.path(from));
        if specifier.starts_with(FIXTURE) {
            let conftests = folders_upward(folder).filter_map(|up| layout.file(&joined(up, "conftest.py")));
            let mut holders = std::iter::once(from).chain(conftests);
            return holders
                .find(|file| layout.defines(*file, specifier, Space::Value))
                .map_or(Located::Unknown, Located::File);
        }
        let dotted = specifier.trim_start_matches('.');
        let path = dotted.replace('.', "/");
        if let Some(levels) = (specifier.len() - dotted.len()).checked_sub(1) {
            let base = folders_upward(folder).nth(levels);
            return base.and_then(|base| module_at(layout, &joined(base, &path))).unwrap_or(Located::Missing);
        }
        absolute(layout, folder, &path)
    }

    fn submodule(&self, layout: &Layout<'_>, module: Located, name: &str) -> Option<Located> {
        let folder = match module {
            Located::File(file) => {
                let path = layout.path(file);
                path.trim_end_matches('i').ends_with("__init__.py").then(|| folder_of(path))?
            }
            Located::Package(package) => layout.package_name(package),
            _ => return None,
        };
        module_at(layout, &joined(folder, name))
    }

    fn constructor(&self) -> Option<(&'static str, Space)> {
        Some(("__init__", Space::Value))
    }

    fn gives(&self, owner: &str, name: &str) -> Option<Shape> {
        const ELEMENT: Shape = Inner(&Given);
        let is_mapping = || owner.ends_with("ict") || owner.ends_with("Mapping");
        Some(match (owner, name) {
            ("" | "copy", "copy" | "deepcopy") | ("" | "dataclasses", "replace") | ("", "closing") => Given,
            ("", "list" | "sorted" | "reversed" | "set" | "frozenset" | "iter") => Of("list", &[ELEMENT]),
            ("", "enumerate") => Of("list", &[Of(TUPLE, &[Of("int", &[]), ELEMENT])]),
            ("", "next") => ELEMENT,
            ("", "str" | "repr" | "format") => Of("str", &[]),
            ("", "dict" | "tuple" | "int" | "float" | "bytes" | "len" | "open") => Of("object", &[]),
            ("", _) => return None,
            ("str", "split" | "rsplit" | "splitlines" | "partition") => Of("list", &[Same]),
            ("str", _) | (_, "copy" | "__iter__") => Same,
            (_, "items") => Of("list", &[Of(TUPLE, &[First, Last])]),
            (_, "values") => Of("list", &[Last]),
            (_, "keys") => Of("list", &[First]),
            (_, "get" | "pop" | "setdefault" | "__getitem__") if is_mapping() => Last,
            (_, "pop" | "popleft" | "__getitem__" | "__next__" | "__enter__" | "__aenter__") => First,
            _ => return None,
        })
    }

    fn is_transparent(&self, type_name: &str) -> bool {
        matches!(
            type_name,
            "Optional" | "Final" | "ClassVar" | "Annotated" | "Required" | "NotRequired" | "Mapped"
        )
    }

    fn is_common_method(&self, name: &str) -> bool {
        self.is_implicit_method(name) || is_among(name, COMMON_METHODS)
    }

    fn is_implicit_method(&self, name: &str) -> bool {
        name.starts_with("__") && name.ends_with("__")
    }

    fn is_dynamic(&self) -> bool {
        true
    }
}

fn file_at(layout: &Layout<'_>, path: &str) -> Option<FileId> {
    let [package, module] = [joined(path, "__init__.py"), format!("{path}.py")];
    let stub = |path: &str| layout.file(&format!("{path}i"));
    layout
        .file(&package)
        .or_else(|| layout.file(&module))
        .or_else(|| stub(&package))
        .or_else(|| stub(&module))
}

fn module_at(layout: &Layout<'_>, path: &str) -> Option<Located> {
    file_at(layout, path).map(Located::File).or_else(|| layout.folder(path).map(Located::Package))
}

/// Any folder that is no package may be on the import path. The importer's own come first, the nearest before all.
fn absolute(layout: &Layout<'_>, folder: &str, path: &str) -> Located {
    let top = path.split('/').next().unwrap_or(path);
    let is_root = |folder: &&str| folder.is_empty() || layout.file(&joined(folder, "__init__.py")).is_none();
    let has_top = |root: &&str| file_at(layout, &joined(root, top)).is_some();
    if is_among(top, STANDARD_LIBRARY) && !(is_root(&folder) && has_top(&folder)) {
        return Located::Outside;
    }
    let own: Vec<&str> = folders_upward(folder).filter(is_root).collect();
    let others = || layout.folders_with(top).iter().copied().filter(is_root);
    let found = |root: &str| module_at(layout, &joined(root, path));
    let is_package_root = |root: &&str| layout.file(&joined(root, &format!("{top}/__init__.py"))).is_some();
    let is_source_root = |root: &&str| matches!(root.rsplit('/').next(), Some("src" | "lib" | "python"));

    if let Some(located) = own.iter().copied().filter(has_top).find_map(found) {
        return located;
    }
    // Of several copies, those in a conventional place and nearer the top are the likelier.
    let mut roots: Vec<&str> =
        others().filter(|root| is_package_root(root) || is_source_root(root)).collect();
    roots.sort_by_key(|root| (!is_source_root(root), root.matches('/').count()));
    let is_plausible =
        |root: &&str| !crate::is_test_path(&joined(root, "_")) || folder.starts_with(folder_of(root));
    roots.retain(is_plausible);
    // A folder without `__init__.py` is a package too, but only what is inside it shows that it is the one meant.
    let in_namespace = || own.iter().find_map(|root| file_at(layout, &joined(root, path))).map(Located::File);
    let as_namespace =
        || own.iter().find_map(|root| layout.folder(&joined(root, path))).map(Located::Package);
    match roots.iter().copied().find_map(found).or_else(in_namespace).or_else(as_namespace) {
        Some(located) => located,
        None if own.iter().any(has_top) || roots.iter().any(has_top) => Located::Missing,
        None => Located::Outside,
    }
}
