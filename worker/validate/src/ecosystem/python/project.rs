//! What a Python project's files say, read without running any of them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::requirements::{self, from_poetry, name};
use crate::ecosystem::reach;
use crate::tree::{Tree, entries, file_name, join, parent, strings, within};

#[derive(Default)]
pub struct Project {
    pub name: String,
    pub is_installable: bool,
    pub least_python_minor: u32,
    /// Where its modules are imported from.
    pub source: String,
    pub required: Vec<String>,
    /// For building, testing and checking. Tests are tried without those that cannot be had.
    pub optional: Vec<String>,
    pub extras: BTreeMap<String, Vec<String>>,
    pub build: Vec<String>,
    pub constraints: Vec<String>,
    pub indexes: Vec<String>,
    /// Other projects of the repository that it names by path.
    pub folders: Vec<String>,
    pub checkers: Vec<&'static str>,
    pub uses_pytest: bool,
    pub names_test_files: bool,
    pub names_typed_files: bool,
}

impl Project {
    pub fn read(tree: &dyn Tree, directory: &str) -> Self {
        let (manifest, mut project) = (tree.toml(directory, "pyproject.toml"), Self::default());
        let mut groups = BTreeMap::new();
        project.read_pyproject(&manifest, directory, &mut groups);
        project.read_setuptools(&tree.text(directory, "setup.cfg"), &tree.text(directory, "setup.py"));
        project.is_installable = (!project.name.is_empty() || tree.has_any(directory, &["setup.py"]))
            && manifest["tool"]["poetry"]["package-mode"] != false
            && manifest["tool"]["uv"]["package"] != false;
        if project.is_installable {
            project.complete_build();
        }
        let is_source = |it: &&str| {
            let below = tree.below(&join(directory, it));
            below.iter().any(|path| path.ends_with(".py"))
                && !tree.has_any(directory, &[&join(it, "__init__.py")])
        };
        project.source = ["src", "lib"].into_iter().find(is_source).unwrap_or_default().to_owned();

        for path in tree.below(directory) {
            let Some(label) = label_of_file(within(directory, path).unwrap_or_default()) else { continue };
            let is_main = ["", "base", "common"].contains(&label.as_str());
            if is_main || purpose(&label).is_some() {
                let lines = requirements::read_file(tree, path, directory, &mut project);
                if is_main { &mut project.required } else { groups.entry(label).or_default() }.extend(lines);
            }
        }
        for (label, lines) in &project.extras {
            groups.entry(label.clone()).or_default().extend(lines.iter().cloned());
        }
        // A group for development is often large, so it stands in only for a missing one for tests.
        let has_own = groups.keys().any(|label| purpose(label) == Some(Purpose::Tests));
        for (label, lines) in groups {
            if purpose(&label).is_some_and(|it| it != Purpose::Development || !has_own) {
                project.optional.extend(lines);
            }
        }
        project.read_tools(tree, directory);
        project
    }

    fn read_pyproject(
        &mut self,
        manifest: &Value,
        directory: &str,
        groups: &mut BTreeMap<String, Vec<String>>,
    ) {
        let owned = |value| strings(value).map(str::to_owned).collect::<Vec<_>>();
        let (own, tool) = (&manifest["project"], &manifest["tool"]);
        let (poetry, uv) = (&tool["poetry"], &tool["uv"]);
        self.name = name(own["name"].as_str().or(poetry["name"].as_str()).unwrap_or_default());
        let pythons = own["requires-python"].as_str().or(poetry["dependencies"]["python"].as_str());
        let least = regex!(r"(?:^|[>~^]=?|==)\s*3\.(\d+)").captures(pythons.unwrap_or_default());
        self.least_python_minor = least.and_then(|it| it[1].parse().ok()).unwrap_or_default();
        self.build = owned(&manifest["build-system"]["requires"]);
        self.required = owned(&own["dependencies"]);
        self.extras =
            entries(&own["optional-dependencies"]).map(|(it, lines)| (name(it), owned(lines))).collect();
        let declared = &manifest["dependency-groups"];
        let included = |group: &str| {
            let items = declared[group].as_array().into_iter().flatten();
            items.filter_map(|item| item["include-group"].as_str().map(str::to_owned)).collect()
        };
        let mut add = |label: &str, lines: Vec<String>| groups.entry(name(label)).or_default().extend(lines);
        for (label, _) in entries(declared) {
            reach(vec![label.clone()], included).iter().for_each(|it| add(label, owned(&declared[it])));
        }
        add("dev", owned(&uv["dev-dependencies"]));
        for (label, lines) in entries(&tool["pdm"]["dev-dependencies"]) {
            add(label, owned(lines));
        }
        for (label, environment) in entries(&tool["hatch"]["envs"]) {
            let lines =
                [owned(&environment["dependencies"]), owned(&environment["extra-dependencies"])].concat();
            if !lines.is_empty() {
                add(if label == "default" { "dev" } else { label }, lines);
            }
        }
        let mut convert = |table: &Value| {
            self.folders
                .extend(entries(table).filter_map(|it| it.1["path"].as_str()).map(|it| join(directory, it)));
            entries(table).filter_map(|(name, wanted)| from_poetry(name, wanted)).collect::<Vec<_>>()
        };
        // Poetry installs every group that is not optional.
        let tables = entries(&poetry["group"])
            .filter(|(label, it)| it["optional"] != true && !label.starts_with("doc"));
        for table in tables.map(|(_, group)| &group["dependencies"]).chain([&poetry["dev-dependencies"]]) {
            self.optional.extend(convert(table));
        }
        self.required.extend(convert(&poetry["dependencies"]));
        let indexes = [&uv["index"], &poetry["source"]].into_iter().filter_map(Value::as_array).flatten();
        self.indexes =
            indexes.filter_map(|it| it["url"].as_str()).map(|it| format!("--extra-index-url={it}")).collect();
    }

    fn read_setuptools(&mut self, settings: &str, script: &str) {
        for (section, key, lines) in ini(settings) {
            match (section, key) {
                ("metadata", "name") if self.name.is_empty() => self.name = name(&lines.concat()),
                ("options", "install_requires") => self.required.extend(lines),
                ("options", "tests_require") => self.optional.extend(lines),
                ("options", "setup_requires") => self.build.extend(lines),
                ("options.extras_require", extra) => drop(self.extras.insert(name(extra), lines)),
                _ => {}
            }
        }
        if let Some(found) =
            regex!(r#"(?i)\bname\s*=\s*["']([\w.-]+)["']"#).captures(script).filter(|_| self.name.is_empty())
        {
            self.name = name(&found[1]);
        }
        // Lists of literals, under a key or a name that says what they are for.
        let lists = regex!(r#"(\w+)["']?\s*[:=]\s*[\[(]((?:\s|,|#.*\n|"[^"\n]*"|'[^'\n]*')*)[\])]"#);
        for list in lists.captures_iter(script) {
            let literals = regex!(r#"#.*|"([^"]+)"|'([^']+)'"#).captures_iter(&list[2]);
            let lines = literals.filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str().to_owned()));
            match list[1].to_lowercase().as_str() {
                "install_requires" | "requires" | "requirements" | "required" | "dependencies" => {
                    self.required.extend(lines)
                }
                "setup_requires" => self.build.extend(lines),
                label
                    if regex!(r"^(tests?|testing|dev)(_requires?|_requirements|_deps)?$").is_match(label) =>
                {
                    self.extras
                        .entry(name(label.split('_').next().unwrap_or(label)))
                        .or_default()
                        .extend(lines);
                }
                _ => {}
            }
        }
    }

    /// Adds what a backend would ask for only once it runs.
    fn complete_build(&mut self) {
        let has = |build: &[String], wanted| build.iter().any(|line| name(line) == wanted);
        if self.build.is_empty() || has(&self.build, "setuptools") || has(&self.build, "setuptools-scm") {
            self.build.extend(["setuptools".to_owned(), "wheel".to_owned()]);
        }
        if has(&self.build, "hatchling") || has(&self.build, "pdm-backend") {
            self.build.push("editables".to_owned());
        }
    }

    fn read_tools(&mut self, tree: &dyn Tree, directory: &str) {
        let files =
            ["pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "mypy.ini", ".mypy.ini", ".flake8"];
        let settings = files.map(|name| tree.text(directory, name)).join("\n");
        let says = |pattern: &regex::Regex| pattern.is_match(&settings);
        let checkers = [
            (
                "ruff",
                says(regex!(r"(?m)^\[tool\.ruff")) || tree.has_any(directory, &["ruff.toml", ".ruff.toml"]),
            ),
            ("flake8", says(regex!(r"(?m)^\[flake8\]"))),
            ("mypy", says(regex!(r"(?m)^\[(tool\.)?mypy\]"))),
        ];
        self.checkers = checkers.into_iter().filter(|it| it.1).map(|it| it.0).collect();
        self.names_test_files = says(regex!(r"(?m)^python_files\s*="));
        self.names_typed_files =
            says(regex!(r"(?m)^\[(tool\.)?mypy\]\s*\n([^\[\n].*\n|\n)*(files|packages|modules)\s*="));
        let declared = self.required.iter().chain(&self.optional);
        self.uses_pytest = says(regex!(r"(?m)^\[(tool[.:])?pytest"))
            || declared.map(|it| name(it)).any(|it| it.starts_with("pytest"));

        let tox = tree.text(directory, "tox.ini");
        let for_tox =
            ini(&tox).into_iter().filter(|it| (it.0, it.1) == ("testenv", "deps")).flat_map(|it| it.2);
        self.optional.extend(for_tox.filter(|line| !line.starts_with('-') && !line.contains([':', '{'])));
        let plugins = [
            ("pytest-cov", regex!(r#"(?s)addopts.{0,400}--cov\b"#)),
            (
                "pytest-xdist",
                regex!(r#"(?s)addopts.{0,400}[\s"'=](-n[ ="'\d]|-nauto|--numprocesses|--dist)"#),
            ),
            ("pytest-timeout", regex!(r#"(?s)addopts.{0,400}--timeout"#)),
            ("pytest-asyncio", regex!(r"(?m)^asyncio_mode")),
        ];
        self.optional.extend(plugins.into_iter().filter(|it| says(it.1)).map(|it| it.0.to_owned()));
    }
}

#[derive(PartialEq)]
enum Purpose {
    Tests,
    Checks,
    Development,
}

fn purpose(label: &str) -> Option<Purpose> {
    match label {
        "test" | "tests" | "testing" | "pytest" | "unittest" | "unit-tests" => Some(Purpose::Tests),
        "lint" | "linting" | "typing" | "types" | "typecheck" | "mypy" => Some(Purpose::Checks),
        "dev" | "devel" | "develop" | "development" | "ci" | "local" => Some(Purpose::Development),
        _ => None,
    }
}

/// What a requirements file is for, by its name: `test` for `requirements-test.txt` and `requirements/test.txt`.
fn label_of_file(path: &str) -> Option<String> {
    let (folder, stem) = (parent(path), file_name(path).strip_suffix(".txt")?);
    let label = stem.replace("requirements", "").trim_matches(['-', '_', '.']).to_owned();
    match folder {
        "requirements" => Some(label),
        "" if stem.contains("requirements") => Some(label),
        "test" | "tests" if stem.contains("requirements") => Some("test".to_owned()),
        _ => None,
    }
}

/// Each section and key, with the lines of its value.
fn ini(text: &str) -> Vec<(&str, &str, Vec<String>)> {
    let (mut section, mut found) = ("", Vec::<(&str, &str, Vec<String>)>::new());
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let mut value = line;
        if let Some(header) = line.strip_prefix('[') {
            section = header.trim_end().trim_end_matches(']');
            continue;
        } else if let Some((key, rest)) = line.split_once('=').filter(|_| !line.starts_with([' ', '\t'])) {
            found.push((section, key.trim(), Vec::new()));
            value = rest;
        }
        let value = value.split(" #").next().unwrap_or_default().trim();
        if let Some(last) = found.last_mut().filter(|_| !value.is_empty()) {
            last.2.push(value.to_owned());
        }
    }
    found
}
