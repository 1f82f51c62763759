//! Python. Every manager's manifests and lock files are read here, and pip fetches what they ask for.

mod project;
mod requirements;

use std::collections::BTreeMap;

use tracegate_domain::CommandKind::{Fetch, Install, Lint, Test, Types};

use super::{Ecosystem, Inputs, Package, Trees, is_among_tests, is_aside, reach};
use crate::step::{Setup, Step, Substitute, variables, words};
use crate::tree::{Tree, file_name, join, upwards, within};
use project::Project;

const PROJECT_FILES: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const MANIFESTS: &[&str] =
    &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "uv.lock", "poetry.lock"];
const REQUEST: &str = "tracegate-requirements.json";

#[derive(Debug)]
pub struct Python;

impl Ecosystem for Python {
    fn name(&self) -> &'static str {
        "Python"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["py", "pyi", "pyx"]
    }

    fn manifests(&self) -> &'static [&'static str] {
        MANIFESTS
    }

    fn packages(&self, trees: Trees) -> Vec<Package> {
        let projects = Projects::read(trees.head);
        let package = |directory: &String| {
            let is_own =
                |path: &str| upwards(path).find(|it| projects.0.contains_key(*it)) == Some(directory);
            Package {
                directory: directory.clone(),
                root: directory.clone(),
                name: projects.0[directory].name.clone(),
                needs: projects.needs(directory),
                has_tests: projects.0[directory].names_test_files
                    || trees.paths_below(directory).any(|it| is_test(it) && !is_aside(it) && is_own(it)),
            }
        };
        let is_real = |it: &Package| it.has_tests || trees.head.has_any(&it.directory, MANIFESTS);
        projects.0.keys().map(package).filter(is_real).collect()
    }

    fn plan(&self, trees: Trees, root: &str, chosen: &[&Package], all: &[Package]) -> (Setup, Vec<Step>) {
        let (head, projects) = (trees.head, Projects::read(trees.head));
        let project = &projects.0[root];
        let origin = MANIFESTS.iter().map(|name| join(root, name)).find(|path| head.has(path));
        let origin = origin.unwrap_or_else(|| "the Python test files".to_owned());
        let mut setup = Setup::new(&Self, root);
        let argv = words(&format!("python3 {{shims}}/tracegate_fetch.py {REQUEST} {{fetched}}/packages"));
        setup.fetch = Some(Step::new(Fetch, root, argv, format!("{origin}, through pip")));

        let mut install = words("python3 {shims}/tracegate_install.py {fetched}/packages {scratch}");
        let mut sources = vec!["{shims}".to_owned()];
        for directory in projects.installed_with(root) {
            let Some(project) = projects.0.get(&directory) else { continue };
            install.extend(project.is_installable.then(|| join("{worktree}", &directory)));
            sources.insert(0, join("{worktree}", &join(&directory, &project.source)));
        }
        // Ahead of every installed copy, even of a package that pytest itself needs.
        setup.env = variables(&[("PYTHONPATH", &sources.join(":")), ("PYTHONHASHSEED", "0")]);
        setup.path_first = vec!["{scratch}/venv/bin".to_owned()];
        let mut steps = vec![Step { is_bare: true, ..Step::new(Install, root, install, &origin) }];
        if chosen.is_empty() {
            return (setup, steps);
        }

        steps.push(test_step(trees, root, project, all, &origin));
        for &tool in &project.checkers {
            let (kind, line) = match tool {
                "ruff" => (Lint, "ruff check --no-fix ."),
                "flake8" => (Lint, "flake8"),
                _ if project.names_typed_files => (Types, "mypy --cache-dir={scratch}/mypy"),
                _ if project.source == "src" => (Types, "mypy --cache-dir={scratch}/mypy src"),
                _ => (Types, "mypy --cache-dir={scratch}/mypy ."),
            };
            steps.push(Step::new(kind, root, words(line), format!("the project's settings for {tool}")));
        }
        (setup, steps)
    }

    fn inputs(&self, tree: &dyn Tree, root: &str) -> Inputs {
        let request = requirements::request(tree, &Projects::read(tree), root);
        Inputs::from([(join(root, REQUEST), serde_json::to_vec(&request).unwrap_or_default())])
    }
}

fn is_test(path: &str) -> bool {
    regex!(r"^(test[_A-Z].*|.*_test|tests?)\.py$").is_match(file_name(path))
}

fn test_step(trees: Trees, root: &str, project: &Project, all: &[Package], origin: &str) -> Step {
    if !project.uses_pytest && trees.head.text(root, "manage.py").contains("django") {
        let argv = words("python -m tracegate_unittest manage.py test --noinput");
        return Step::new(Test, root, argv, join(root, "manage.py"));
    }
    let mut argv = words("python -m pytest -p tracegate_pytest --continue-on-collection-errors --maxfail=0");
    let is_for_unittest = |path| regex!(r"^(test|tests|test[A-Z].*)\.py$").is_match(file_name(path));
    if !project.names_test_files && trees.paths_below(root).any(is_for_unittest) {
        argv.push(
            "--override-ini=python_files=test_*.py *_test.py test.py tests.py test[A-Z]*.py".to_owned(),
        );
    }
    let is_apart = |it: &&str| is_aside(it) || all.iter().any(|other| other.directory == *it);
    let apart = trees.head.folders_with(MANIFESTS).into_iter().filter(is_apart);
    let apart = apart.filter(|it| trees.head.below(it).iter().any(|path| is_test(path)));
    let apart = apart.filter_map(|it| within(root, it)).filter(|it| !it.is_empty());
    argv.extend(apart.map(|it| format!("--ignore={it}")));
    let substitute = Substitute {
        marker: "{scratch}/no-pytest",
        argv: words("python -m tracegate_unittest"),
        note: "pytest could not be had, so unittest ran the tests.",
    };
    Step { substitute: Some(substitute), ..Step::new(Test, root, argv, origin) }
}

/// By folder. The root is always one, as Python needs no manifest.
struct Projects(BTreeMap<String, Project>);

impl Projects {
    fn read(tree: &dyn Tree) -> Self {
        let is_project = |directory: &&str| {
            let is_nested = || upwards(directory).skip(1).any(|it| tree.has_any(it, &PROJECT_FILES));
            let below = tree.below(directory);
            !is_aside(directory)
                && !is_among_tests(directory)
                && !tree.has_any(directory, &["__init__.py"])
                && below.iter().any(|path| path.ends_with(".py"))
                && (tree.has_any(directory, &PROJECT_FILES)
                    || (!is_nested() && below.iter().any(|it| is_test(it))))
        };
        let folders = tree.folders_with(MANIFESTS).into_iter().filter(is_project).chain([""]);
        Self(folders.map(|it| (it.to_owned(), Project::read(tree, it))).collect())
    }

    fn folder_of(&self, name: &str) -> Option<&String> {
        self.0.iter().find(|(_, project)| !name.is_empty() && project.name == name).map(|it| it.0)
    }

    fn needs(&self, directory: &str) -> Vec<String> {
        let Some(project) = self.0.get(directory) else { return Vec::new() };
        let lines = project.required.iter().chain(&project.optional);
        let named = lines.filter_map(|line| self.folder_of(&requirements::name(line)));
        named.chain(&project.folders).filter(|it| *it != directory).cloned().collect()
    }

    fn installed_with(&self, root: &str) -> Vec<String> {
        reach(vec![root.to_owned()], |directory| self.needs(directory))
    }
}
