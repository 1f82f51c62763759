//! Writes a first policy for a project.

use std::io;

use serde_json::Value;

use super::ecosystems::*;
use super::walk::{name_of, read_text, walk};
use super::{Match, Paths, Place};
use crate::Folder;

/// How deep in a project its manifests and tests are looked for.
const MAX_DEPTH: usize = 6;
/// How many of a project's manifests of one kind are read.
const MAX_MANIFESTS: usize = 100;

/// A policy in YAML that fits the project in `folder` and raises no alarm on ordinary work. It protects the
/// existing tests, allows new ones, and trusts the project's build, test and lint commands.
pub fn starter(folder: &dyn Folder) -> io::Result<String> {
    let enters = |path: &str| {
        let name = name_of(path);
        !name.starts_with('.') && !FOREIGN_FOLDERS.contains(&name) && path.matches('/').count() <= MAX_DEPTH
    };
    let project = Project { folder, paths: walk(folder, enters)? };
    let mut trust = Vec::new();
    for command in [project.usual_commands(), project.python(), project.node(), project.tasks()].concat() {
        if !trust.contains(&command) {
            trust.push(command);
        }
    }
    let listed: String = trust.iter().map(|command| format!("\n  - {command}")).collect();
    let tests: Vec<_> = project.tests().iter().map(|path| format!("\"{path}\"")).collect();
    Ok(include_str!("starter.yaml")
        .replace("TESTS", &tests.join(", "))
        .replace(" TRUSTED", if trust.is_empty() { " []" } else { &listed }))
}

struct Project<'a> {
    folder: &'a dyn Folder,
    paths: Vec<String>,
}

impl Project<'_> {
    fn named<'a>(&'a self, markers: &'a [&str]) -> impl Iterator<Item = &'a String> {
        let is_marker = |name: &str| {
            markers
                .iter()
                .any(|marker| marker.strip_prefix('*').map_or(name == *marker, |end| name.ends_with(end)))
        };
        self.paths.iter().filter(move |path| is_marker(name_of(path)))
    }

    fn has(&self, name: &str) -> bool {
        self.named(&[name]).next().is_some()
    }

    /// A manifest that cannot be read only means that less is trusted.
    fn texts(&self, names: &[&str]) -> Vec<String> {
        self.named(names).take(MAX_MANIFESTS).filter_map(|path| read_text(self.folder, path).ok()).collect()
    }

    fn usual_commands(&self) -> Vec<String> {
        let present = ECOSYSTEMS.iter().filter(|ecosystem| self.named(ecosystem.markers).next().is_some());
        present.flat_map(|ecosystem| ecosystem.commands.split(", ")).map(str::to_owned).collect()
    }

    fn python(&self) -> Vec<String> {
        let manifests = self.texts(PYTHON_MARKERS);
        let has_tests = self.named(&["*.py"]).any(|path| name_of(path).starts_with("test_"));
        if manifests.is_empty() && !has_tests {
            return Vec::new();
        }
        let linters = PYTHON_LINTERS.iter().filter(|tool| manifests.iter().any(|text| text.contains(*tool)));
        let tools: Vec<&str> = ["pytest"].iter().chain(linters).copied().collect();
        let mut commands: Vec<String> = tools.iter().map(|tool| (*tool).to_owned()).collect();
        for python in ["python", "python3"] {
            commands.extend(["pytest", "unittest"].map(|module| format!("{python} -m {module}")));
        }
        for (_, runner) in PYTHON_RUNNERS.iter().filter(|(lock, _)| self.has(lock)) {
            commands.extend(tools.iter().map(|tool| format!("{runner} {tool}")));
        }
        commands
    }

    fn node(&self) -> Vec<String> {
        let manifests: Vec<Value> =
            self.texts(&["package.json"]).iter().filter_map(|text| serde_json::from_str(text).ok()).collect();
        let declares = |manager: &str| {
            manifests
                .iter()
                .any(|it| it["packageManager"].as_str().is_some_and(|name| name.starts_with(manager)))
        };
        let found = NODE_MANAGERS.iter().find(|(lock, manager, _)| self.has(lock) || declares(manager));
        let (manager, exec) = found.map_or(("npm", "npx"), |(_, manager, exec)| (manager, exec));

        let mut commands = Vec::new();
        for manifest in &manifests {
            let scripts = manifest["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys());
            for script in scripts.filter(|name| is_routine(name)) {
                if script == "test" || matches!(manager, "pnpm" | "yarn") {
                    commands.push(format!("{manager} {script}"));
                }
                commands.push(format!("{manager} run {script}"));
            }
            for (package, program) in NODE_TOOLS {
                if ["dependencies", "devDependencies"].iter().any(|list| !manifest[list][package].is_null()) {
                    commands.extend([exec, "npx"].map(|exec| format!("{exec} {program}")));
                }
            }
        }
        commands
    }

    fn tasks(&self) -> Vec<String> {
        let mut commands = Vec::new();
        for (file, program, before) in TASK_FILES {
            let text = read_text(self.folder, file).unwrap_or_default();
            let names = text.lines().filter_map(|line| task_name(line.strip_prefix(before)?));
            commands.extend(names.filter(|name| is_routine(name)).map(|name| format!("{program} {name}")));
        }
        commands
    }

    fn tests(&self) -> Vec<&'static str> {
        let mut tests: Vec<_> = TEST_FOLDERS.iter().copied().filter(|name| self.has(name)).collect();
        let beside_code =
            self.paths.iter().filter(|path| !path.split_inclusive('/').any(|name| tests.contains(&name)));
        let names: Vec<_> = beside_code.map(|path| format!("/{}", name_of(path))).collect();
        tests.extend(TEST_FILES.iter().filter(|glob| {
            let matcher = Paths::banned(glob).matcher(Place { root: "/", home: None });
            names.iter().any(|name| matcher.matches_file(name) == Match::Yes)
        }));
        if tests.is_empty() { vec!["tests/"] } else { tests }
    }
}

/// The name in `test: build`, `test *args:` or `"test:unit"]`, but not in an assignment.
fn task_name(line: &str) -> Option<&str> {
    if let Some(name) = line.trim_end().strip_suffix(']') {
        return Some(name.trim_matches('"'));
    }
    let (head, rest) = line.split_once(':')?;
    head.split(' ').next().filter(|_| !rest.starts_with('='))
}

/// Whether a script or task, by its name, only builds, tests or lints.
fn is_routine(name: &str) -> bool {
    let words: Vec<_> = name.split([':', '-', '_']).collect();
    TASK_WORDS.contains(&words[0])
        && words.iter().all(|word| {
            !word.is_empty()
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && !RISKY_TASK_WORDS.contains(word)
        })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::policy::Policy;

    /// The trusted commands, and the wording of the claims about tests.
    fn start(files: &[(&str, &str)]) -> (Vec<String>, Vec<String>) {
        let folder: BTreeMap<_, _> =
            files.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_vec())).collect();
        let policy = Policy::parse("starter", starter(&folder).unwrap().as_bytes()).unwrap();
        let tests = policy.claims.iter().filter(|claim| claim.id.starts_with("keep-tests"));
        let tests = tests.map(|claim| claim.says.split(' ').nth(2).unwrap().to_owned());
        (policy.trust.iter().map(|command| command.as_str().to_owned()).collect(), tests.collect())
    }

    #[test]
    fn an_empty_project_gets_a_valid_policy_that_trusts_nothing() {
        assert_eq!(start(&[]), (vec![], vec!["tests/".to_owned()]));
    }

    #[test]
    fn scripts_are_trusted_by_name_with_the_project_s_package_manager() {
        let manifest = r#"{"scripts": {"test": "", "lint:css": "", "start": "", "build:deploy": "", "test\n- sh": ""},
            "devDependencies": {"vitest": "1"}}"#;
        let (trust, tests) = start(&[
            ("package.json", manifest),
            ("pnpm-lock.yaml", ""),
            ("src/a.test.ts", ""),
            ("node_modules/x/Cargo.toml", ""),
            ("node_modules/x/test/a.js", ""),
        ]);
        let expected =
            "pnpm test, pnpm run test, pnpm lint:css, pnpm run lint:css, pnpm exec vitest, npx vitest";
        assert_eq!(trust.join(", "), expected);
        assert_eq!(tests, ["*.test.{js,jsx,mjs,cjs,ts,tsx}"]);
    }

    #[test]
    fn a_project_of_several_ecosystems_gets_them_all() {
        let (trust, tests) = start(&[
            ("Makefile", "check := 1\ntest: build\n\ttest -f a: b\nrelease:\n"),
            ("mise.toml", "[tasks.\"test:ci\"]\n"),
            ("Taskfile.yml", "tasks:\n  lint:\n"),
            ("api/go.mod", ""),
            ("api/a_test.go", ""),
            ("tools/pyproject.toml", "[tool.ruff]"),
            ("tools/uv.lock", ""),
            ("tools/tests/test_a.py", ""),
        ]);
        for command in ["go test", "pytest", "uv run ruff", "make test", "mise run test:ci", "task lint"] {
            assert!(trust.iter().any(|trusted| trusted == command), "{command}");
        }
        assert!(
            !trust.iter().any(|trusted| ["make check", "make release", "mypy"].contains(&trusted.as_str()))
        );
        assert_eq!(tests, ["tests/", "*_test.go"]);
    }

    #[test]
    fn no_interpreter_shell_or_runner_is_ever_trusted_bare() {
        let markers = ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.markers).chain(PYTHON_MARKERS);
        let (trust, _) = start(&markers.map(|name| (*name, "")).collect::<Vec<_>>());
        let bare: Vec<_> = trust.iter().filter(|command| !command.contains(' ')).collect();
        assert_eq!(
            bare,
            ["rspec", "rubocop", "vendor/bin/phpunit", "vendor/bin/phpstan", "ctest", "tox", "pytest"]
        );
    }
}
