//! Gradle. Its manifests are programs, so the fetch step runs them: the trusted ones, or those confirmed.

use std::io;
use std::path::Path;

use tracegate_domain::CommandKind::{Fetch, Test};

use super::maven::{JVM_EXTENSIONS, has_tests};
use super::{Ecosystem, Inputs, Package, Trees, copy_inputs, is_among_tests, is_aside};
use crate::results::Format;
use crate::run::copy_tree;
use crate::step::{Setup, Step, variables, words};
use crate::tree::{Tree, file_name, join, upwards, within};

const BUILDS: [&str; 2] = ["build.gradle", "build.gradle.kts"];
const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];
const GRADLE: &str = "gradle --no-daemon --console=plain --init-script {shims}/tracegate.gradle";

#[derive(Debug)]
pub struct Gradle;

impl Ecosystem for Gradle {
    fn name(&self) -> &'static str {
        "Gradle"
    }

    fn extensions(&self) -> &'static [&'static str] {
        JVM_EXTENSIONS
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts", "gradle.properties"]
    }

    /// A whole build is one package: only running its scripts would tell how its projects depend on each other.
    fn packages(&self, trees: Trees) -> Vec<Package> {
        let head = trees.head;
        let is_root = |directory: &&str| {
            let is_included = upwards(directory).skip(1).any(|it| head.has_any(it, &SETTINGS));
            !is_aside(directory)
                && !is_among_tests(directory)
                && !is_build_logic(&join(directory, "."))
                && !head.has_any(directory, &["pom.xml"])
                && (!is_included || head.has_any(directory, &SETTINGS))
        };
        let package = |directory: &str| Package {
            directory: directory.to_owned(),
            root: directory.to_owned(),
            name: directory.to_owned(),
            needs: Vec::new(),
            has_tests: has_tests(trees, directory)
                || trees.paths_below(directory).any(|path| regex!(r"/src/(\w*T|t)est/").is_match(path)),
        };
        head.folders_with(&[BUILDS, SETTINGS].concat()).into_iter().filter(is_root).map(package).collect()
    }

    fn plan(&self, trees: Trees, root: &str, chosen: &[&Package], _: &[Package]) -> (Setup, Vec<Step>) {
        let mut names = SETTINGS.iter().chain(&BUILDS).map(|name| join(root, name));
        let origin = names.find(|path| trees.head.has(path)).unwrap_or_default();
        let mut setup = Setup::new(&Self, root);
        let fetch = Step::new(Fetch, root, words(&format!("{GRADLE} tracegateFetch")), &origin);
        let env = variables(&[("GRADLE_USER_HOME", "{fetched}/gradle")]);
        setup.fetch = Some(Step { env, ..fetch });
        setup.env = variables(&[("GRADLE_USER_HOME", "{scratch}/gradle")]);
        let argv = words(&format!("{GRADLE} --offline --no-build-cache --continue test"));
        let reports = vec![format!("/{}", join(root, "**/test-results/**/TEST-*.xml"))];
        let test = Step { format: Format::Jvm, reports, ..Step::new(Test, root, argv, origin) };
        (setup, if chosen.is_empty() { Vec::new() } else { vec![test] })
    }

    fn inputs(&self, tree: &dyn Tree, root: &str) -> Inputs {
        let is_input = |path: &&str| {
            let is_named =
                regex!(r"\.(gradle|gradle\.kts|versions\.toml|lockfile)$|^(gradle|version)\.properties$");
            let relative = within(root, path).unwrap_or_default();
            is_named.is_match(file_name(path)) || is_build_logic(relative)
        };
        let mut inputs = Inputs::new();
        copy_inputs(&mut inputs, tree, "", tree.below(root).iter().map(String::as_str).filter(is_input));
        inputs
    }

    /// Its home also holds the administrator's init script, compiled, with any password in it.
    fn kept_of_fetch(&self) -> &'static [(&'static str, &'static str)] {
        &[("gradle", "caches"), ("gradle/caches", "modules-2")]
    }

    fn furnish(&self, fetched: &Path, _: &str, scratch: &Path) -> io::Result<()> {
        let modules = "gradle/caches/modules-2";
        copy_tree(&fetched.join(modules), &scratch.join(modules), &|name| !name.ends_with(".lock"))
    }
}

fn is_build_logic(path: &str) -> bool {
    regex!(r"(^|/)(buildSrc|build-logic)(/|$)").is_match(path)
}
