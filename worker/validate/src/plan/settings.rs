//! Commands for paths, from the `validation` key of `.tracegate.yaml`.

use std::collections::BTreeMap;

use globset::GlobSet;
use serde::Deserialize;
use tracegate_domain::{CommandKind, path_patterns};

use crate::ecosystem::node_test_variables;
use crate::results::Format;
use crate::step::{Step, variables};
use crate::tree::{Tree, join};

const FILE: &str = ".tracegate.yaml";
const MAX_BYTES: usize = 256 << 10;

/// The other keys are the review's.
#[derive(Deserialize)]
struct File {
    validation: Option<Vec<Entry>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    paths: Vec<String>,
    directory: String,
    install: Option<Line>,
    test: Option<Line>,
    lint: Option<Line>,
    types: Option<Line>,
    reports: Vec<String>,
    env: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a command line, or a list of its words with numbers in quotes")]
enum Line {
    Text(String),
    Words(Vec<String>),
}

pub struct Rule {
    /// Without any, it is for every path below its directory.
    paths: Option<GlobSet>,
    pub directory: String,
    pub steps: Vec<Step>,
}

impl Rule {
    pub fn covers(&self, path: &str) -> bool {
        match &self.paths {
            Some(paths) => paths.is_match(path),
            None => crate::tree::within(&self.directory, path).is_some(),
        }
    }

    pub fn has_tests(&self) -> bool {
        self.steps.iter().any(|step| step.command.kind == CommandKind::Test)
    }
}

pub fn read(trusted: &dyn Tree) -> Result<Vec<Rule>, String> {
    let text = trusted.text("", FILE);
    if text.len() > MAX_BYTES {
        return Err(format!("the file is over the limit of {} KiB.", MAX_BYTES >> 10));
    }
    let options = serde_saphyr::options! { with_snippet: false, reject_unsupported_tags: true };
    let file: Option<File> = serde_saphyr::from_str_with_options(&text, options)
        .map_err(|error| format!("{}.", error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))?;
    let entries = file.and_then(|file| file.validation).unwrap_or_default();
    let numbered = entries.into_iter().zip(1..);
    numbered.map(|(entry, n)| rule(entry, n).map_err(|fault| format!("in entry {n}, {fault}"))).collect()
}

fn rule(entry: Entry, number: usize) -> Result<Rule, String> {
    if entry.directory.starts_with('/') || entry.directory.split('/').any(|part| part == "..") {
        return Err("`directory` must lie in the repository, and be given from its root.".to_owned());
    }
    if let Some(name) = entry.env.keys().find(|name| !regex!(r"^[A-Za-z_]\w*$").is_match(name)) {
        return Err(format!("`{name}` is no name for a variable."));
    }
    let directory = join("", &entry.directory);
    let reports: Vec<_> = entry.reports.iter().map(|it| format!("/{}", join(&directory, it))).collect();
    path_patterns(&reports)?;
    let lines = [
        (CommandKind::Install, entry.install),
        (CommandKind::Test, entry.test),
        (CommandKind::Lint, entry.lint),
        (CommandKind::Types, entry.types),
    ];
    let mut steps = Vec::new();
    for (kind, line) in lines.into_iter().filter_map(|(kind, line)| Some((kind, line?))) {
        let origin = format!("entry {number} under `validation` in {FILE}");
        let mut step =
            Step::new(kind, &directory, argv(line).map_err(|it| format!("`{kind}` {it}"))?, origin);
        if kind == CommandKind::Test {
            listen(&mut step);
            step.reports.extend(reports.clone());
        }
        step.env.extend(entry.env.clone());
        steps.push(step);
    }
    if steps.is_empty() {
        return Err("there is no `test`, `install`, `lint` or `types`.".to_owned());
    }
    let paths = (!entry.paths.is_empty()).then(|| path_patterns(&entry.paths)).transpose()?;
    Ok(Rule { paths, directory, steps })
}

fn argv(line: Line) -> Result<Vec<String>, &'static str> {
    let argv = match line {
        Line::Words(words) => words,
        Line::Text(text) => {
            let words = shlex::split(&text).ok_or("has a quote that is not closed.")?;
            if words.iter().any(|word| regex!(r"^(&&|\|\|?|;|\d?>.*|<)$").is_match(word)) {
                return Err("is run without a shell. Write it as `[sh, -c, \"...\"]`.");
            }
            words
        }
    };
    if argv.first().is_none_or(String::is_empty) { Err("names no program.") } else { Ok(argv) }
}

/// Makes the runners that it may start report test by test.
fn listen(step: &mut Step) {
    step.format = Format::Any;
    step.reports = vec!["**/surefire-reports/TEST-*.xml".into(), "**/test-results/**/TEST-*.xml".into()];
    step.env = node_test_variables(&step.command.argv.join(" "));
    step.env.extend(variables(&[("PYTEST_ADDOPTS", "-p tracegate_pytest"), ("PYTHONPATH", "{shims}")]));
    let argv = &mut step.command.argv;
    match argv.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["go", "test", ..] => drop(argv.splice(2..2, ["-json".to_owned(), "-count=1".to_owned()])),
        ["python" | "python3", "-m", "unittest", ..] => {
            drop(argv.splice(1..1, ["-m".to_owned(), "tracegate_unittest".to_owned()]));
        }
        _ => {}
    }
}
