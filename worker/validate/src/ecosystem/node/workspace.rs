//! Which packages are installed together, and which depend on which.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::ecosystem::{is_member, reach};
use crate::tree::{Tree, entries, join, strings, upwards};

pub const MANIFEST: &str = "package.json";

pub struct Workspaces<'a> {
    pub manifests: BTreeMap<&'a str, Value>,
    roots: BTreeMap<&'a str, &'a str>,
    /// Folders, by their workspace's root and their package's name.
    named: BTreeMap<(&'a str, String), &'a str>,
}

impl<'a> Workspaces<'a> {
    pub fn read(tree: &'a dyn Tree) -> Self {
        let folders = tree.folders_with(&[MANIFEST]).into_iter().filter(|it| !it.contains("node_modules/"));
        let manifests: BTreeMap<_, _> = folders.map(|it| (it, tree.json(it, MANIFEST))).collect();
        let patterns = |(&directory, manifest): (&&'a str, &Value)| {
            let pnpm: Value =
                serde_saphyr::from_str(&tree.text(directory, "pnpm-workspace.yaml")).unwrap_or_default();
            let lists = [&manifest["workspaces"], &manifest["workspaces"]["packages"], &pnpm["packages"]];
            (directory, lists.into_iter().flat_map(strings).map(str::to_owned).collect())
        };
        let patterns: BTreeMap<_, Vec<_>> = manifests.iter().map(patterns).collect();
        let (mut roots, mut named) = (BTreeMap::new(), BTreeMap::new());
        for (&directory, manifest) in &manifests {
            let names_it = |root: &&str| {
                patterns.get(root).is_some_and(|it| is_member(root, it.iter().map(String::as_str), directory))
            };
            let root = upwards(directory).skip(1).find(names_it).unwrap_or(directory);
            roots.insert(directory, root);
            named.extend(manifest["name"].as_str().map(|name| ((root, name.to_owned()), directory)));
        }
        Self { manifests, roots, named }
    }

    pub fn root_of(&self, directory: &'a str) -> &'a str {
        self.roots.get(directory).unwrap_or(&directory)
    }

    pub fn members(&self, root: &str) -> impl Iterator<Item = &'a str> {
        self.roots.iter().filter(move |(member, its)| **its == root && **member != root).map(|it| *it.0)
    }

    /// Each dependency by name, with its folder if it is in the repository.
    fn resolved(&self, directory: &str) -> Vec<(&str, Option<String>)> {
        let Some((&directory, manifest)) = self.manifests.get_key_value(directory) else { return Vec::new() };
        let folder = |name: &String, version| match local_path(version) {
            Some(path) => Some(join(directory, path)).filter(|it| self.manifests.contains_key(it.as_str())),
            None => self
                .named
                .get(&(self.root_of(directory), name.clone()))
                .filter(|it| **it != directory)
                .map(|it| it.to_string()),
        };
        dependencies(manifest).map(|(name, version)| (name.as_str(), folder(name, version))).collect()
    }

    pub fn needs(&self, directory: &str) -> Vec<String> {
        self.resolved(directory).into_iter().filter_map(|(_, folder)| folder).collect()
    }

    pub fn installed_with(&self, root: &str) -> Vec<(String, &Value)> {
        let starts = [root].into_iter().chain(self.members(root)).map(str::to_owned).collect();
        let folders = reach(starts, |directory| self.needs(directory));
        folders
            .into_iter()
            .filter_map(|it| self.manifests.get(it.as_str()).map(|manifest| (it, manifest)))
            .collect()
    }

    pub fn downloads(&self, root: &str) -> bool {
        self.installed_with(root).iter().any(|(it, _)| self.resolved(it).iter().any(|it| it.1.is_none()))
    }

    /// Where a package of the repository must appear in a `node_modules`, with its folder.
    pub fn links(&self, root: &str) -> Vec<(String, String)> {
        let place =
            |directory: &str, name: &str| join(directory, &format!("node_modules/{}", join("", name)));
        let members = self.named.iter().filter(|((its, _), folder)| *its == root && **folder != root);
        let mut links: Vec<_> = members.map(|((_, name), it)| (place(root, name), it.to_string())).collect();
        for (directory, _) in self.installed_with(root) {
            let local = self.resolved(&directory).into_iter().filter_map(|(name, it)| Some((name, it?)));
            links.extend(local.map(|(name, folder)| (place(&directory, name), folder)));
        }
        links
    }
}

pub fn dependencies(manifest: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let tables = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
    tables.into_iter().flat_map(|table| entries(&manifest[table]))
}

pub fn local_path(version: &Value) -> Option<&str> {
    let version = version.as_str()?;
    let prefixed = ["file:", "link:", "portal:"].iter().find_map(|prefix| version.strip_prefix(prefix));
    prefixed.or(version.starts_with('.').then_some(version))
}
