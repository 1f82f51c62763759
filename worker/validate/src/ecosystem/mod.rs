//! What differs between languages: where packages are, what the fetch step may see, and which commands to run.

mod cargo;
mod go;
mod gradle;
mod maven;
mod node;
mod python;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::io;
use std::path::Path;

use globset::GlobBuilder;
pub use node::test_variables as node_test_variables;

use crate::step::{Setup, Step};
use crate::tree::{Tree, join, within};

pub const ALL: &[&dyn Ecosystem] =
    &[&python::Python, &node::Node, &cargo::Cargo, &go::Go, &maven::Maven, &gradle::Gradle];

#[derive(Clone, Copy)]
pub struct Trees<'a> {
    pub head: &'a dyn Tree,
    pub trusted: &'a dyn Tree,
    pub patched: &'a dyn Tree,
}

impl<'a> Trees<'a> {
    /// The paths below `directory` before and after the patch, which may bring the first test.
    fn paths_below(&self, directory: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.head.below(directory).iter().chain(self.patched.below(directory)).map(String::as_str)
    }

    /// Whether it holds for a tree that may be fetched by.
    fn either_fetches(&self, needs: impl Fn(&dyn Tree) -> bool) -> bool {
        needs(self.trusted) || needs(self.patched)
    }
}

#[derive(Clone, Debug)]
pub struct Package {
    pub directory: String,
    /// Its workspace's folder, where dependencies are fetched; or its own.
    pub root: String,
    /// What its build tool calls it.
    pub name: String,
    /// The folders of the packages that it depends on.
    pub needs: Vec<String>,
    pub has_tests: bool,
}

/// All that the fetch step sees, by path from the repository's root.
pub type Inputs = BTreeMap<String, Vec<u8>>;

pub trait Ecosystem: Debug + Sync {
    fn name(&self) -> &'static str;

    fn extensions(&self) -> &'static [&'static str];

    /// The names of the files that say how a package or a whole workspace is built.
    fn manifests(&self) -> &'static [&'static str];

    fn packages(&self, trees: Trees) -> Vec<Package>;

    /// How to install `root`, and to test `chosen`, which are among `all`.
    fn plan(&self, trees: Trees, root: &str, chosen: &[&Package], all: &[Package]) -> (Setup, Vec<Step>);

    /// Empty if `tree` has no manifest at `root`.
    fn inputs(&self, tree: &dyn Tree, root: &str) -> Inputs;

    /// For a fetch step that exits with 0 whatever happens.
    fn has_fetch_failed(&self, _printed: &str) -> bool {
        false
    }

    /// Folders in `{fetched}` of which only one entry is kept, the outermost first.
    fn kept_of_fetch(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Fills the set-up's empty scratch folder from what was fetched, and from what that step printed.
    fn furnish(&self, _fetched: &Path, _printed: &str, _scratch: &Path) -> io::Result<()> {
        Ok(())
    }
}

/// Whether a manifest here is material for tests or readers, or someone else's code.
pub fn is_aside(directory: &str) -> bool {
    let names = regex!(
        r"(?ix)(^|/) (
            _*(test[-_]?)?fixtures?_* | test[-_]?data | (code[-_])?(examples?|samples?) | demos? | templates? |
            node_modules | _?vendor(ed)? | third[-_]?party | site-packages | \.[^/]+
        ) (/|$)"
    );
    names.is_match(directory)
}

/// A manifest in such a folder makes a package only if a workspace names it.
pub fn is_among_tests(directory: &str) -> bool {
    regex!(r"(^|/)(_*tests?_*|spec|docs?|bench(es|marks?)?|fuzz)(/|$)").is_match(directory)
}

/// Whether a workspace's patterns, which may be negated by `!`, name `directory`.
fn is_member<'a>(root: &str, patterns: impl Iterator<Item = &'a str>, directory: &str) -> bool {
    let Some(relative) = within(root, directory) else { return false };
    let matches = |pattern: &str| {
        let glob = GlobBuilder::new(&join("", pattern)).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(relative))
    };
    let (excluded, included): (Vec<_>, Vec<_>) = patterns.partition(|pattern| pattern.starts_with('!'));
    included.into_iter().any(matches) && !excluded.iter().any(|pattern| matches(&pattern[1..]))
}

/// `starts` and all that they lead to, each after what it leads to.
fn reach(starts: Vec<String>, next: impl Fn(&str) -> Vec<String>) -> Vec<String> {
    let (mut seen, mut order) = (BTreeSet::new(), Vec::new());
    let mut stack: Vec<_> = starts.into_iter().rev().map(|start| (start, false)).collect();
    while let Some((item, is_done)) = stack.pop() {
        if is_done {
            order.push(item);
        } else if seen.insert(item.clone()) {
            let following = next(&item);
            stack.push((item, true));
            stack.extend(following.into_iter().rev().map(|item| (item, false)));
        }
    }
    order
}

/// Adds those of the files that exist, unchanged.
fn copy_inputs<'a>(
    inputs: &mut Inputs,
    tree: &dyn Tree,
    directory: &str,
    names: impl IntoIterator<Item = &'a str>,
) {
    let paths = names.into_iter().map(|name| join(directory, name)).filter(|path| tree.has(path));
    inputs.extend(paths.filter_map(|path| tree.read(&path).map(|bytes| (path, bytes))));
}
