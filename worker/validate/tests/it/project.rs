//! A small repository, and a proof's runs on it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use tempfile::TempDir;
use tracegate_domain::{CommandKind, CommandResult, Ending, ValidationCommand};
use tracegate_sandbox::{Config, Sandbox, remove_tree};
use tracegate_validate::{Mirrors, Observer, Prepared, Tree, Validator, plan};

/// Each project has a function that should give 42.
const RIGHT: &str = "40 + 2";
const WRONG: &str = "40 - 2";

#[derive(Clone)]
pub struct Project {
    paths: Vec<String>,
    files: BTreeMap<String, String>,
}

impl Tree for Project {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.files.get(path).map(|text| text.clone().into_bytes())
    }
}

impl Project {
    pub fn of(files: &[(&str, &str)]) -> Self {
        let files: BTreeMap<_, _> =
            files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        Self { paths: files.keys().cloned().collect(), files }
    }

    pub fn write(&self, folder: &Path) {
        remove_tree(folder).expect("the folder goes");
        for (path, text) in &self.files {
            let path = folder.join(path);
            fs::create_dir_all(path.with_file_name("")).expect("a folder");
            fs::write(&path, text).expect("a file");
            fs::File::open(path).and_then(|it| it.set_modified(SystemTime::UNIX_EPOCH)).expect("a time");
        }
    }

    /// `expected` are the results while the bug is there. Mending it must turn the tests named `answer` to passed,
    /// and putting it back, with the same size and time, to failed again.
    #[track_caller]
    pub fn shows_its_bug(&self, variables: &[(&str, &str)], expected: &[&str]) {
        let cache = TempDir::new().expect("a folder");
        let mut proof = Proof::start(self, variables, &cache);
        let mut mended = self.clone();
        mended.files.values_mut().for_each(|text| *text = text.replace(WRONG, RIGHT));
        let mend = |line: &&str| {
            if line.contains("nswer") { line.replace("failed ", "passed ") } else { line.to_string() }
        };
        assert_eq!(proof.run(self), expected, "{}", proof.log.0);
        assert_eq!(proof.run(&mended), expected.iter().map(mend).collect::<Vec<_>>(), "{}", proof.log.0);
        assert_eq!(proof.run(self), expected, "{}", proof.log.0);
    }
}

#[derive(Default)]
pub struct Log(pub String);

impl Observer for Log {
    fn started(&mut self, command: &ValidationCommand) {
        self.0 += &format!("$ {}\n", command.argv.join(" "));
    }

    fn output(&mut self, text: &str) {
        self.0 += text;
    }

    fn ended(&mut self, result: &CommandResult) {
        self.0 += &format!("{}\n", result.detail);
    }

    fn is_cancelled(&self) -> bool {
        false
    }
}

pub struct Proof<'a> {
    pub prepared: Prepared,
    pub log: Log,
    folder: TempDir,
    _cache: &'a TempDir,
}

impl<'a> Proof<'a> {
    pub fn start(project: &Project, variables: &[(&str, &str)], cache: &'a TempDir) -> Self {
        let (folder, mut log) = (TempDir::new().expect("a folder"), Log::default());
        let scratch = folder.path().join("scratch");
        fs::create_dir(&scratch).expect("a folder");
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        let mirrors = Mirrors::from_env(std::env::vars().chain(variables));
        let sandbox = Sandbox::new(Config::default()).expect("a sandbox");
        let plan = plan(project, project, project, None).expect("a plan");
        let validator = Validator::new(sandbox, cache.path().to_owned(), mirrors);
        let prepared = validator.prepare(&plan, project, &scratch, &mut log).expect("it prepares");
        Self { prepared, log, folder, _cache: cache }
    }

    /// A line for each test, each unloadable file, and each other command that did not succeed.
    pub fn run(&mut self, project: &Project) -> Vec<String> {
        let worktree = self.folder.path().join("worktree");
        project.write(&worktree);
        let results = self.prepared.run(&worktree, false, &mut self.log).expect("it runs");
        let mut lines = Vec::new();
        for result in self.prepared.results().iter().chain(&results) {
            if result.command.kind != CommandKind::Test && result.ending != Ending::Succeeded
                || result.ending == Ending::NotRun
            {
                lines.push(format!("{} {}", result.command.kind, result.ending));
            }
            lines.extend(result.tests.iter().map(|test| format!("{} {}", test.outcome, test.name)));
            lines.extend(result.unloadable.iter().map(|name| format!("unloadable {name}")));
        }
        lines
    }
}
