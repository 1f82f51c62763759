//! JavaScript and TypeScript, under npm, pnpm or Yarn.

mod script;
mod workspace;

use std::collections::BTreeMap;

use serde_json::Value;
use tracegate_domain::CommandKind::{self, Fetch, Install, Lint, Test, Types};

use super::{Ecosystem, Inputs, Package, Trees, copy_inputs, is_among_tests, is_aside, reach};
use crate::results::Format;
use crate::step::{Setup, Step, Variables, variables, words};
use crate::tree::{Tree, entries, extension, join, upwards, within};
use workspace::{MANIFEST, Workspaces, dependencies, local_path};

const LOCKS: [&str; 5] =
    ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock"];
const TYPE_SCRIPTS: [&str; 6] =
    ["typecheck", "type-check", "check-types", "check:types", "test:types", "tsc"];

#[derive(Debug)]
pub struct Node;

impl Ecosystem for Node {
    fn name(&self) -> &'static str {
        "JavaScript"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "vue", "svelte"]
    }

    fn manifests(&self) -> &'static [&'static str] {
        &[MANIFEST, "package-lock.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock"]
    }

    fn packages(&self, trees: Trees) -> Vec<Package> {
        let workspaces = Workspaces::read(trees.head);
        let mut packages = Vec::new();
        for (&directory, manifest) in &workspaces.manifests {
            let root = workspaces.root_of(directory);
            if is_aside(directory) || (root == directory && is_among_tests(directory)) {
                continue;
            }
            let mut needs = workspaces.needs(directory);
            // Tests at a workspace's root may be about any member.
            needs.extend(workspaces.members(directory).map(str::to_owned));
            let scripts = test_steps(trees, directory, manifest);
            packages.push(Package {
                directory: directory.to_owned(),
                root: root.to_owned(),
                name: manifest["name"].as_str().unwrap_or_default().to_owned(),
                needs,
                has_tests: scripts.iter().any(|step| step.command.kind == Test),
            });
        }
        if !trees.head.has(MANIFEST) && !test_steps(trees, "", &Value::Null).is_empty() {
            let (directory, root, name, needs) = Default::default();
            packages.push(Package { directory, root, name, needs, has_tests: true });
        }
        packages
    }

    fn plan(&self, trees: Trees, root: &str, chosen: &[&Package], _: &[Package]) -> (Setup, Vec<Step>) {
        let workspaces = Workspaces::read(trees.head);
        let manifest = |directory: &str| workspaces.manifests.get(directory).unwrap_or(&Value::Null);
        let (mut setup, mut steps) = (Setup::new(&Self, root), Vec::new());
        setup.path_first = programs(root);
        setup.env = variables(&[
            ("npm_config_offline", "true"),
            ("npm_config_update_notifier", "false"),
            ("npm_config_manage_package_manager_versions", "false"),
            ("npm_config_verify_deps_before_run", "false"),
            ("pnpm_config_verify_deps_before_run", "false"),
            ("COREPACK_HOME", "{fetched}/corepack"),
            ("YARN_NODE_LINKER", "node-modules"),
            ("HUSKY", "0"),
        ]);
        // Some managers copy a folder that is a dependency, and the copy would hide the patch.
        setup.links = workspaces.links(root);
        if trees.either_fetches(|tree| Workspaces::read(tree).downloads(root)) {
            // Another manager would pass over the default branch's lock file and registries.
            let tree = if trees.trusted.has(&join(root, MANIFEST)) { trees.trusted } else { trees.head };
            setup.fetch =
                Some(fetch(tree, root, Workspaces::read(tree).manifests.get(root).unwrap_or(&Value::Null)));
            let argv = words("node {shims}/install.cjs {scratch}/installed");
            steps.push(Step::new(Install, root, argv, "the install scripts of the dependencies"));
            steps.extend(script_steps(root, manifest(root), "postinstall", Install));
        }
        let directories = chosen.iter().map(|package| package.directory.clone()).collect();
        for directory in reach(directories, |directory| workspaces.needs(directory)) {
            if needs_building(trees.head, &directory, manifest(&directory)) {
                steps.extend(script_steps(&directory, manifest(&directory), "build", Install));
            }
        }
        for Package { directory, .. } in chosen {
            steps.extend(test_steps(trees, directory, manifest(directory)));
            for (kind, names) in [(Lint, &["lint"][..]), (Types, &TYPE_SCRIPTS)] {
                let own_or_roots = [directory.as_str(), root].into_iter().flat_map(|directory| {
                    names.iter().map(move |name| script_steps(directory, manifest(directory), name, kind))
                });
                steps.extend(own_or_roots.into_iter().find(|steps| !steps.is_empty()).unwrap_or_default());
            }
        }
        (setup, steps)
    }

    fn inputs(&self, tree: &dyn Tree, root: &str) -> Inputs {
        let (workspaces, mut inputs) = (Workspaces::read(tree), Inputs::new());
        for (directory, manifest) in workspaces.installed_with(root) {
            let archives = dependencies(manifest).filter_map(|(_, version)| local_path(version));
            copy_inputs(&mut inputs, tree, &directory, archives);
            let mut manifest = manifest.clone();
            // Some versions of npm run a workspace's `prepare` in spite of `--ignore-scripts`.
            manifest.as_object_mut().map(|it| it.shift_remove("scripts"));
            inputs.insert(join(&directory, MANIFEST), manifest.to_string().into_bytes());
        }
        if inputs.is_empty() {
            return inputs;
        }
        copy_inputs(&mut inputs, tree, root, LOCKS);
        let patches = ["patches", ".yarn/patches"].into_iter().flat_map(|it| tree.below(&join(root, it)));
        copy_inputs(&mut inputs, tree, "", patches.map(String::as_str).filter(|it| extension(it) == "patch"));
        for name in [".npmrc", ".yarnrc", ".yarnrc.yml"].into_iter().filter(|it| tree.has_any(root, &[it])) {
            inputs.insert(join(root, name), without_programs(&tree.text(root, name)).into_bytes());
        }
        inputs
    }
}

/// Makes Jest, Vitest, Mocha, tap and `node:test` report test by test, however `line` starts them.
pub fn test_variables(line: &str) -> Variables {
    let mut options = String::from(r#"--require "{shims}/hook.cjs""#);
    options += r#" --test-reporter="{shims}/node-reporter.cjs" --test-reporter-destination=stdout"#;
    // Node wants as many destinations as reporters, once there are two.
    let named = regex!(r"--test-reporter[= ]").find_iter(line).count();
    if named == 0 {
        options += " --test-reporter=spec";
    }
    if !line.contains("--test-reporter-destination") {
        options += " --test-reporter-destination=stdout";
    }
    variables(&[("NODE_OPTIONS", &options)])
}

fn programs(directory: &str) -> Vec<String> {
    upwards(directory).map(|it| format!("{{worktree}}/{}", join(it, "node_modules/.bin"))).collect()
}

fn fetch(tree: &dyn Tree, root: &str, manifest: &Value) -> Step {
    let manager = manifest["packageManager"].as_str().unwrap_or_default();
    let uses = |name: &str, files: &[&str]| {
        manager.starts_with(name) || (manager.is_empty() && tree.has_any(root, files))
    };
    let line = if uses("pnpm", &["pnpm-lock.yaml", "pnpm-workspace.yaml"]) {
        "pnpm install --ignore-scripts --ignore-pnpmfile --no-frozen-lockfile --config.package-import-method=copy"
    } else if regex!(r"^yarn@([2-9]|1\d)").is_match(manager) {
        "corepack yarn install --mode=skip-build --no-immutable"
    } else if uses("yarn", &["yarn.lock"]) && tree.text(root, "yarn.lock").contains("\n__metadata:") {
        "corepack yarn@4 install --mode=skip-build --no-immutable"
    } else if uses("yarn", &["yarn.lock"]) {
        "yarn install --ignore-scripts --ignore-engines --non-interactive --no-progress"
    } else {
        "npm install --ignore-scripts --no-audit --no-fund --include=dev --force"
    };
    let env = variables(&[
        ("COREPACK_HOME", "{fetched}/corepack"),
        ("COREPACK_ENABLE_DOWNLOAD_PROMPT", "0"),
        ("YARN_NODE_LINKER", "node-modules"),
        ("YARN_ENABLE_TELEMETRY", "0"),
        ("YARN_IGNORE_PATH", "1"),
        // Yarn gives up on global settings that it can see but not read.
        ("PREFIX", "{fetched}"),
        ("npm_config_update_notifier", "false"),
        // For the managers that a dependency from git would start.
        ("npm_config_ignore_scripts", "true"),
    ]);
    Step { env, ..Step::new(Fetch, root, words(line), join(root, MANIFEST)) }
}

/// Without the keys, and the lines below them, that name code to run.
fn without_programs(settings: &str) -> String {
    let is_program = regex!(
        r#"(?i)^["\s]*(yarn-?path|plugins|git|script-shell|shell|node-options|onload-script|(global-)?pnpmfile)["\s]*[=: ]"#
    );
    let mut is_cut = false;
    let keep = |line: &&str| {
        is_cut = is_program.is_match(line) || (is_cut && line.starts_with([' ', '-', '\n']));
        !is_cut
    };
    settings.split_inclusive('\n').filter(keep).collect()
}

/// Whether what the package exports is missing until it is built.
fn needs_building(head: &dyn Tree, directory: &str, manifest: &Value) -> bool {
    let mut exported = &manifest["exports"];
    while let Some((_, inner)) = entries(exported).find(|(key, _)| *key != "types") {
        exported = inner;
    }
    exported.as_str().or(manifest["main"].as_str()).is_some_and(|entry| {
        let entry = join(directory, entry.split('*').next().unwrap_or_default());
        !head.has(&entry) && !head.has(&format!("{entry}.js")) && head.below(&entry).is_empty()
    })
}

/// The `test` script; without one, the runner that the package depends on, or Node's own if a test asks for it.
fn test_steps(trees: Trees, directory: &str, manifest: &Value) -> Vec<Step> {
    if let Some(name) = ["test", "test:unit"].into_iter().find(|name| script::has(manifest, name)) {
        return script_steps(directory, manifest, name, Test);
    }
    let is_own = |path: &&str| {
        let mut folders = upwards(path).skip(1).take_while(|it| *it != directory);
        !is_aside(path) && !folders.any(|it| trees.head.has_any(it, &[MANIFEST]))
    };
    let is_test = regex!(r"(^|/)(test/.*|test|test-[^/]*|[^/]*[-._](test|spec))\.[cm]?[jt]sx?$");
    let is_test = |path: &&str| is_test.is_match(within(directory, path).unwrap_or_default());
    let mut tests = trees.paths_below(directory).filter(is_test).filter(is_own).peekable();
    let runners =
        BTreeMap::from([("vitest", "vitest run"), ("jest", "jest"), ("mocha", "mocha"), ("tap", "tap")]);
    let asks_for_node =
        |path| [trees.head, trees.patched].iter().any(|it| it.text("", path).contains("node:test"));
    let line = match dependencies(manifest).find_map(|(name, _)| runners.get(name.as_str())) {
        Some(line) if tests.peek().is_some() => line,
        _ if tests.any(asks_for_node) => "node --test",
        _ => return Vec::new(),
    };
    vec![step(Test, directory, manifest, line, "the test files, as there is no test script".to_owned())]
}

fn script_steps(directory: &str, manifest: &Value, name: &str, kind: CommandKind) -> Vec<Step> {
    let piece = |piece: script::Piece| {
        let origin = format!("the {} script of {}", piece.script, join(directory, MANIFEST));
        let mut step = step(piece.kind, directory, manifest, &piece.line, origin);
        step.env.push(("npm_lifecycle_event".to_owned(), piece.script));
        step
    };
    script::pieces(manifest, name, kind).into_iter().map(piece).collect()
}

fn step(kind: CommandKind, directory: &str, manifest: &Value, line: &str, origin: String) -> Step {
    let mut step = Step::new(kind, directory, script::argv(line), origin);
    step.path_first = programs(directory);
    if kind == Test {
        step.format = Format::Tap;
        step.env = test_variables(line);
    }
    for key in ["name", "version"] {
        step.env.extend(manifest[key].as_str().map(|it| (format!("npm_package_{key}"), it.to_owned())));
    }
    step
}
