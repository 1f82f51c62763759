//! The packages that a patch touches, their dependants, and the files that no test reaches.

use std::collections::{BTreeMap, BTreeSet};

use crate::ecosystem::{self, Ecosystem, Package, Trees, is_among_tests, is_aside};
use crate::tree::{Tree, extension, file_name, join, parent, upwards};

pub const REMEDY: &str = "Add tests, or name a command under `validation` in .tracegate.yaml.";
/// Code in languages for which no commands are known. A package around it may still build it.
const OTHER_CODE: &[&str] = &["c", "cc", "cpp", "cxx", "h", "hpp", "m", "sh", "bash", "sql", "proto"];
/// No package of a known ecosystem builds these.
const FOREIGN_CODE: &[&str] = &[
    "rb", "php", "cs", "fs", "swift", "ex", "exs", "erl", "hs", "ml", "dart", "lua", "pl", "r", "jl", "zig",
];

/// The packages of one ecosystem.
pub struct Family {
    pub ecosystem: &'static dyn Ecosystem,
    pub packages: Vec<Package>,
    by_directory: BTreeMap<String, usize>,
    chosen: BTreeSet<usize>,
}

impl Family {
    pub fn all(trees: Trees) -> Vec<Self> {
        let family = |&ecosystem: &&'static dyn Ecosystem| {
            let packages = ecosystem.packages(trees);
            let by_directory = packages.iter().map(|package| package.directory.clone()).zip(0..).collect();
            Self { ecosystem, packages, by_directory, chosen: BTreeSet::new() }
        };
        ecosystem::ALL.iter().map(family).collect()
    }

    pub fn chosen(&self) -> impl Iterator<Item = &Package> {
        self.chosen.iter().map(|&index| &self.packages[index])
    }

    pub fn owner(&self, path: &str) -> Option<&Package> {
        self.around(path).next().map(|index| &self.packages[index])
    }

    /// The packages that hold `path`, nearest first.
    fn around(&self, path: &str) -> impl Iterator<Item = usize> {
        upwards(path).filter_map(|directory| self.by_directory.get(directory).copied())
    }

    /// Chooses the packages whose tests may reach `path`, and tells whether there are any.
    fn touch(&mut self, path: &str) -> bool {
        let mut affected: BTreeSet<_> = self.around(path).take(1).collect();
        if self.ecosystem.manifests().contains(&file_name(path)) {
            affected.extend((0..self.packages.len()).filter(|&it| self.packages[it].root == parent(path)));
        }
        let mut pending: Vec<_> = affected.iter().copied().collect();
        while let Some(index) = pending.pop() {
            let directory = &self.packages[index].directory;
            let dependants =
                (0..self.packages.len()).filter(|&it| self.packages[it].needs.contains(directory));
            pending.extend(dependants.filter(|&it| affected.insert(it)));
        }
        // A package without tests of its own may be tested from above.
        let tester = |index: usize| {
            self.around(&self.packages[index].directory).find(|&it| self.packages[it].has_tests)
        };
        let testers: Vec<_> = affected.into_iter().filter_map(tester).collect();
        self.chosen.extend(&testers);
        !testers.is_empty()
    }

    /// Whether its package is one that the patch brings, or that was passed over for its folder's name.
    fn is_in_unknown_package(&self, head: &dyn Tree, patched: &dyn Tree, path: &str) -> bool {
        let manifests = self.ecosystem.manifests();
        let nearest = upwards(parent(path)).find(|it| patched.has_any(it, manifests));
        let is_material = |it: &str| is_among_tests(it) || regex!(r"(?i)fixture|test[-_]?data").is_match(it);
        nearest
            .filter(|it| !self.by_directory.contains_key(*it) && !is_material(it))
            .is_some_and(|it| is_aside(it) || !head.has_any(it, manifests))
    }

    /// Whether `path` belongs to an example with a manifest of its own.
    fn is_in_example(&self, head: &dyn Tree, path: &str) -> bool {
        let nearest = upwards(parent(path)).find(|it| head.has_any(it, self.ecosystem.manifests()));
        nearest.is_some_and(|it| is_aside(it) && regex!(r"(?i)(examples?|samples?|demos?)(/|$)").is_match(it))
    }
}

/// Marks the packages to test, and returns the gaps. Paths that `is_configured` have commands of their own.
pub fn choose(
    families: &mut [Family],
    Trees { head, patched, .. }: Trees,
    touched: Option<&[String]>,
    is_configured: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let Some(touched) = touched else { return choose_all(families, is_configured) };
    let mut gaps = Vec::new();
    for path in touched.iter().filter(|path| !is_configured(path)) {
        let extension = extension(path);
        let speaks = |family: &Family| family.ecosystem.extensions().contains(&extension);
        let is_known = families.iter().any(speaks);
        let is_foreign = FOREIGN_CODE.contains(&extension);
        let depth = |family: &Family| family.owner(path).map(|package| package.directory.len());
        let nearest = families.iter().filter_map(depth).max();
        let mut is_covered = false;
        for family in families.iter_mut() {
            let is_manifest = family.ecosystem.manifests().contains(&file_name(path));
            let is_meant = if is_known { speaks(family) } else { is_manifest || depth(family) == nearest };
            if is_meant && !family.is_in_example(head, path) {
                is_covered |= family.touch(path) && !family.is_in_unknown_package(head, patched, path);
            }
        }
        if is_foreign || (!is_covered && (is_known || OTHER_CODE.contains(&extension))) {
            gaps.push(format!("No test command covers {path}. {REMEDY}"));
        }
    }
    gaps
}

fn choose_all(families: &mut [Family], is_configured: &dyn Fn(&str) -> bool) -> Vec<String> {
    let mut gaps = Vec::new();
    for family in families {
        let manifest = family.ecosystem.manifests()[0];
        let tested: Vec<_> = family.packages.iter().filter(|package| package.has_tests).collect();
        for (index, package) in family.packages.iter().enumerate() {
            if is_configured(&join(&package.directory, manifest)) {
                continue;
            }
            let is_reached = |other: &&Package| {
                other.root == package.directory || other.needs.contains(&package.directory)
            };
            if package.has_tests {
                family.chosen.insert(index);
            } else if !tested.iter().any(is_reached)
                && !family.around(&package.directory).any(|it| family.packages[it].has_tests)
            {
                let place = if package.directory.is_empty() { "the root" } else { &package.directory };
                gaps.push(format!(
                    "The {} package in {place} has no tests. {REMEDY}",
                    family.ecosystem.name()
                ));
            }
        }
    }
    gaps
}
