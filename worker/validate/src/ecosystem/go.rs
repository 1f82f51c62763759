//! Go, a module at a time.

use tracegate_domain::CommandKind::{Fetch, Lint, Test};

use super::{Ecosystem, Inputs, Package, Trees, copy_inputs, is_aside, reach};
use crate::results::Format;
use crate::step::{Setup, Step, variables, words};
use crate::tree::{Tree, join, upwards};

#[derive(Debug)]
pub struct Go;

impl Ecosystem for Go {
    fn name(&self) -> &'static str {
        "Go"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["go.mod", "go.sum", "go.work", "go.work.sum"]
    }

    fn packages(&self, trees: Trees) -> Vec<Package> {
        let head = trees.head;
        let folders = head.folders_with(&["go.mod"]).into_iter().filter(|it| !is_aside(it));
        let modules: Vec<_> = folders.map(|it| (it, head.text(it, "go.mod"))).collect();
        let name = |text: &str| {
            regex!(r#"(?m)^module\s+"?([^\s"]+)"#)
                .captures(text)
                .map(|it| it[1].to_owned())
                .unwrap_or_default()
        };
        let package = |(directory, text): &(&str, String)| {
            let root = root_of(head, directory);
            // Modules of one workspace may import each other without saying so.
            let is_needed = |other: &&(&str, String)| {
                root_of(head, other.0) == root || required(text).any(|it| it == name(&other.1))
            };
            Package {
                directory: directory.to_string(),
                root: root.to_owned(),
                name: name(text),
                needs: modules.iter().filter(is_needed).map(|it| it.0.to_owned()).collect(),
                has_tests: trees.paths_below(directory).any(|path| path.ends_with("_test.go")),
            }
        };
        modules.iter().map(package).collect()
    }

    fn plan(&self, trees: Trees, root: &str, chosen: &[&Package], _: &[Package]) -> (Setup, Vec<Step>) {
        let head = trees.head;
        let mut setup = Setup::new(&Self, root);
        let shared = [("GOMODCACHE", "{fetched}/modules"), ("GOTOOLCHAIN", "local")];
        let is_vendored = head.has_any(root, &["vendor/modules.txt"]);
        let is_workspace = head.has_any(root, &["go.work"]);
        // `-mod=mod` lets go write the sums that a module lacks.
        let flags = if is_vendored || is_workspace { "-buildvcs=false" } else { "-buildvcs=false -mod=mod" };
        setup.env = variables(&shared);
        setup.env.extend(variables(&[
            ("GOCACHE", "{scratch}/build"),
            ("GOFLAGS", flags),
            ("GOPROXY", "off"),
            ("GOSUMDB", "off"),
            ("GOWORK", if is_workspace { "" } else { "off" }),
        ]));
        let requires = |tree: &dyn Tree| {
            modules(tree, root).iter().any(|it| required(&tree.text(it, "go.mod")).next().is_some())
        };
        if !is_vendored && trees.either_fetches(requires) {
            let origin = join(root, if is_workspace { "go.work" } else { "go.mod" });
            let fetch = Step::new(Fetch, root, words("go mod download -modcacherw"), origin);
            setup.fetch = Some(Step { env: variables(&shared), ..fetch });
        }
        let mut steps = Vec::new();
        for Package { directory, .. } in chosen {
            let origin = join(directory, "go.mod");
            let test = Step::new(Test, directory, words("go test -json -count=1 ./..."), &origin);
            steps.push(Step { format: Format::Go, ..test });
            steps.push(Step::new(Lint, directory, words("go vet ./..."), origin));
            if head
                .has_any(directory, &[".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json"])
            {
                let origin = "the project's settings for golangci-lint";
                steps.push(Step::new(Lint, directory, words("golangci-lint run"), origin));
            }
        }
        (setup, steps)
    }

    fn inputs(&self, tree: &dyn Tree, root: &str) -> Inputs {
        let mut inputs = Inputs::new();
        copy_inputs(&mut inputs, tree, root, ["go.work", "go.work.sum"]);
        for module in modules(tree, root) {
            copy_inputs(&mut inputs, tree, &module, ["go.mod", "go.sum"]);
        }
        inputs
    }
}

fn required(manifest: &str) -> impl Iterator<Item = &str> {
    let lines =
        regex!(r#"(?m)^\s*(?:require\s+)?"?([^\s"]+)"?\s+v\d\S*\s*(?://.*)?$"#).captures_iter(manifest);
    lines.filter_map(|line| Some(line.get(1)?.as_str()))
}

/// The folders that a `use` or a `replace` in the file names.
fn folders(tree: &dyn Tree, directory: &str, name: &str) -> Vec<String> {
    let text = tree.text(directory, name);
    let paths = regex!(r#"(?m)(?:^|\buse|=>)\s*"?(\.[^\s")]*)"#).captures_iter(&text);
    paths.map(|path| join(directory, &path[1])).collect()
}

fn root_of<'a>(tree: &dyn Tree, directory: &'a str) -> &'a str {
    upwards(directory)
        .find(|it| folders(tree, it, "go.work").iter().any(|it| it == directory))
        .unwrap_or(directory)
}

fn modules(tree: &dyn Tree, root: &str) -> Vec<String> {
    reach([vec![root.to_owned()], folders(tree, root, "go.work")].concat(), |it| folders(tree, it, "go.mod"))
}
