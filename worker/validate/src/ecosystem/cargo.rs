//! Rust. Dependencies are vendored, so the offline steps need to know of no mirror.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use serde_json::Value;
use tracegate_domain::CommandKind::{Fetch, Lint, Test};

use super::{Ecosystem, Inputs, Package, Trees, copy_inputs, is_among_tests, is_aside, is_member, reach};
use crate::results::Format;
use crate::step::{Setup, Step, variables, words};
use crate::tree::{Tree, entries, join, strings, upwards, within};

const MANIFEST: &str = "Cargo.toml";
const SETTINGS: [&str; 2] = [".cargo/config.toml", ".cargo/config"];

#[derive(Debug)]
pub struct Cargo;

impl Ecosystem for Cargo {
    fn name(&self) -> &'static str {
        "Rust"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn manifests(&self) -> &'static [&'static str] {
        &[MANIFEST, "Cargo.lock"]
    }

    fn packages(&self, trees: Trees) -> Vec<Package> {
        let manifests = manifests(trees.head);
        let package = |(&directory, manifest): (&&str, &Value)| {
            let root = root_of(&manifests, directory);
            if is_aside(directory) || (root == directory && is_among_tests(directory)) {
                return None;
            }
            Some(Package {
                name: manifest["package"]["name"].as_str()?.to_owned(),
                needs: path_dependencies(&manifests, directory),
                directory: directory.to_owned(),
                root: root.to_owned(),
                has_tests: true,
            })
        };
        manifests.iter().filter_map(package).collect()
    }

    fn plan(&self, trees: Trees, root: &str, chosen: &[&Package], _: &[Package]) -> (Setup, Vec<Step>) {
        let (head, origin) = (trees.head, join(root, MANIFEST));
        let mut setup = Setup::new(&Self, root);
        setup.env = variables(&[
            ("CARGO_HOME", "{scratch}/home"),
            ("CARGO_TARGET_DIR", "{scratch}/target"),
            ("CARGO_NET_OFFLINE", "true"),
            // Debug information takes most of a build's time and disk.
            ("CARGO_PROFILE_DEV_DEBUG", "0"),
            ("CARGO_PROFILE_TEST_DEBUG", "0"),
            ("RUSTUP_AUTO_INSTALL", "0"),
        ]);
        let sources: Vec<_> = upwards(root).flat_map(|it| SETTINGS.map(|name| head.toml(it, name))).collect();
        let has_source =
            |key| sources.iter().flat_map(|it| entries(&it["source"])).any(|it| it.1[key].is_string());
        let mut selection: Vec<_> = chosen.iter().flat_map(|it| ["-p".to_owned(), it.name.clone()]).collect();
        if !has_source("directory") && trees.either_fetches(|tree| downloads(tree, root)) {
            let argv = words("cargo vendor --respect-source-config --versioned-dirs {fetched}/vendor");
            setup.fetch = Some(Step::new(Fetch, root, argv, &origin));
            if has_source("replace-with") {
                selection.extend(words("--config {scratch}/home/config.toml"));
            }
        }
        if chosen.is_empty() {
            return (setup, Vec::new());
        }

        let step = |kind, line, origin: &str| {
            Step::new(kind, root, [words(line), selection.clone()].concat(), origin)
        };
        let test = step(Test, "cargo test --no-fail-fast --message-format=json-render-diagnostics", &origin);
        let mut steps = vec![Step { format: Format::Libtest, ..test }];
        let manifest = head.toml(root, MANIFEST);
        let lints = [&manifest["lints"]["clippy"], &manifest["workspace"]["lints"]["clippy"]];
        if head.has_any(root, &["clippy.toml", ".clippy.toml"]) || lints.iter().any(|it| it.is_object()) {
            steps.push(step(Lint, "cargo clippy --all-targets", "the project's settings for Clippy"));
        }
        if head.has_any(root, &["rustfmt.toml", ".rustfmt.toml"]) {
            steps.push(Step::new(
                Lint,
                root,
                words("cargo fmt --all --check"),
                "the project's settings for rustfmt",
            ));
        }
        (setup, steps)
    }

    fn inputs(&self, tree: &dyn Tree, root: &str) -> Inputs {
        let mut inputs = Inputs::new();
        for (directory, _) in workspace(tree, root) {
            let mut manifest: toml::Table = tree.text(&directory, MANIFEST).parse().unwrap_or_default();
            // Resolving needs a target, but none of the real ones.
            manifest.retain(|key, _| !["lib", "bin", "test", "bench", "example"].contains(&key));
            if let Some(package) = manifest.get_mut("package").and_then(toml::Value::as_table_mut) {
                package.retain(|key, _| !["build", "links", "default-run", "autolib"].contains(&key));
                inputs.insert(join(&directory, "src/lib.rs"), Vec::new());
            }
            inputs.insert(join(&directory, MANIFEST), manifest.to_string().into_bytes());
        }
        if inputs.is_empty() {
            return inputs;
        }
        copy_inputs(&mut inputs, tree, root, ["Cargo.lock"]);
        for path in upwards(root).flat_map(|it| SETTINGS.map(|name| join(it, name))).filter(|it| tree.has(it))
        {
            // The other keys can name programs to run.
            let mut settings: toml::Table = tree.text("", &path).parse().unwrap_or_default();
            settings.retain(|key, _| ["registries", "source", "patch", "resolver"].contains(&key));
            let registries = settings.get_mut("registries").and_then(toml::Value::as_table_mut);
            for registry in registries.into_iter().flatten().filter_map(|it| it.1.as_table_mut()) {
                registry.retain(|key, _| key == "index");
            }
            inputs.insert(path, settings.to_string().into_bytes());
        }
        inputs
    }

    fn furnish(&self, fetched: &Path, printed: &str, scratch: &Path) -> io::Result<()> {
        // `cargo vendor` ends with the settings that lead to its folder, which has moved since.
        let mut settings: toml::Table =
            printed.find("\n[source.").and_then(|start| printed[start..].parse().ok()).unwrap_or_default();
        if let Some(folder) =
            settings.get_mut("source").and_then(|it| it.get_mut("vendored-sources")?.get_mut("directory"))
        {
            *folder = fetched.join("vendor").to_string_lossy().as_ref().into();
        }
        fs::create_dir(scratch.join("home"))?;
        fs::write(scratch.join("home/config.toml"), settings.to_string())
    }
}

type Manifests<'a> = BTreeMap<&'a str, Value>;

fn manifests(tree: &dyn Tree) -> Manifests<'_> {
    tree.folders_with(&[MANIFEST]).into_iter().map(|it| (it, tree.toml(it, MANIFEST))).collect()
}

fn root_of<'a>(manifests: &Manifests, directory: &'a str) -> &'a str {
    let workspace = |it: &'a str| Some((it, manifests.get(it)?.get("workspace")?));
    let Some((root, workspace)) = upwards(directory).find_map(workspace) else { return directory };
    let is_excluded = strings(&workspace["exclude"]).any(|it| within(&join(root, it), directory).is_some());
    let is_named = is_member(root, strings(&workspace["members"]), directory);
    // A path dependency is a member without being named, but a fixture is not.
    if is_named || !(is_excluded || is_among_tests(directory) || is_aside(directory)) {
        root
    } else {
        directory
    }
}

fn dependencies(manifest: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let tables = [manifest].into_iter().chain(entries(&manifest["target"]).map(|it| it.1)).flat_map(entries);
    tables.filter(|(key, _)| key.ends_with("dependencies")).flat_map(|(_, table)| entries(table))
}

fn path_dependencies(manifests: &Manifests, directory: &str) -> Vec<String> {
    let (Some(manifest), root) = (manifests.get(directory), root_of(manifests, directory)) else {
        return Vec::new();
    };
    let top = &manifests[root];
    let folder = |(name, dependency): (&String, &Value)| {
        let inherited = &top["workspace"]["dependencies"][name];
        let patched = entries(&top["patch"]).map(|(_, patches)| &patches[name]);
        let from_root = [inherited].into_iter().chain(patched).find_map(|it| it["path"].as_str());
        dependency["path"].as_str().map(|it| join(directory, it)).or(from_root.map(|it| join(root, it)))
    };
    dependencies(manifest).filter_map(folder).collect()
}

/// Every manifest that cargo reads to resolve the workspace at `root`.
fn workspace(tree: &dyn Tree, root: &str) -> Vec<(String, Value)> {
    let mut manifests = manifests(tree);
    let members = manifests.keys().filter(|it| root_of(&manifests, it) == root).map(|it| it.to_string());
    let folders = reach(members.collect(), |directory| {
        let patches = manifests.get(directory).into_iter().flat_map(|it| entries(&it["patch"]));
        let patches = patches.flat_map(|it| entries(it.1)).filter_map(|it| it.1["path"].as_str());
        let others = patches.map(|it| join(directory, it)).chain([root_of(&manifests, directory).to_owned()]);
        others.chain(path_dependencies(&manifests, directory)).collect()
    });
    folders
        .into_iter()
        .filter_map(|it| manifests.remove(it.as_str()).map(|manifest| (it, manifest)))
        .collect()
}

fn downloads(tree: &dyn Tree, root: &str) -> bool {
    let is_remote = |(_, it): (_, &Value)| it["path"].is_null() && it["workspace"].is_null();
    workspace(tree, root)
        .iter()
        .any(|(_, it)| dependencies(it).chain(dependencies(&it["workspace"])).any(is_remote))
}
