//! Runs one step in the sandbox, and words what came of it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use secrecy::SecretString;
use tracegate_domain::{CommandKind, CommandResult, Ending, TestOutcome, ValidationCommand, path_patterns};
use tracegate_sandbox::{Command, Sandbox, remove_tree};

use super::files::{read_reports, reports_in};
use super::log::Log;
use super::{Observer, Prepared};
use crate::results::{Reader, Results};
use crate::step::Step;
use crate::tree::join;

/// Two pipes would lose the order in which cargo names a test program and the program prints its results.
const ONE_STREAM: [&str; 4] = ["/bin/sh", "-c", r#"exec "$@" 2>&1"#, "sh"];
const VARIABLES: [(&str, &str); 3] = [("CI", "true"), ("NO_COLOR", "1"), ("PYTHONUNBUFFERED", "1")];

/// The folders that a step may name.
pub struct Places(pub Vec<(&'static str, PathBuf)>);

impl Places {
    pub fn expand(&self, text: &str) -> String {
        self.0
            .iter()
            .fold(text.to_owned(), |text, (word, folder)| text.replace(word, &folder.to_string_lossy()))
    }

    /// Adds variables and folders of programs. A search path that is there already is extended.
    pub fn apply(&self, env: &[(String, String)], path_first: &[String], command: &mut Command) {
        for (name, value) in env {
            let earlier = command.env.iter().rfind(|it| name == "PYTHONPATH" && it.0 == "PYTHONPATH");
            let rest = earlier.map(|it| format!(":{}", it.1.to_string_lossy())).unwrap_or_default();
            command.env.push((name.into(), (self.expand(value) + &rest).into()));
        }
        command.path_first.splice(0..0, path_first.iter().map(|folder| self.expand(folder).into()));
    }
}

pub fn ended(command: &ValidationCommand, ending: Ending, detail: impl Into<String>) -> CommandResult {
    let (output, tests, unloadable) = Default::default();
    CommandResult {
        command: command.clone(),
        ending,
        detail: detail.into(),
        duration_ms: 0,
        output,
        tests,
        unloadable,
    }
}

pub struct Launch<'a> {
    pub shown: &'a ValidationCommand,
    pub argv: Vec<String>,
    /// All but the words.
    pub command: Command,
    pub secrets: &'a [SecretString],
}

impl Launch<'_> {
    pub fn run(
        mut self,
        sandbox: &Sandbox,
        reader: &mut Reader,
        observer: &mut dyn Observer,
    ) -> io::Result<CommandResult> {
        let (program, directory) = (&self.argv[0], &self.command.directory);
        if observer.is_cancelled() {
            return Ok(ended(self.shown, Ending::Cancelled, "It was cancelled before it started."));
        }
        if !directory.is_dir() {
            return Ok(ended(
                self.shown,
                Ending::NotRun,
                format!("There is no folder {}.", self.shown.directory),
            ));
        }
        let is_own = self.command.path_first.iter().any(|folder| folder.join(program).exists());
        if !is_own && !program.contains('/') && sandbox.find(program).is_none() {
            return Ok(ended(self.shown, Ending::NotRun, missing(program)));
        }
        self.command.argv =
            ONE_STREAM.iter().map(Into::into).chain(self.argv.iter().map(Into::into)).collect();
        self.command.env.splice(0..0, VARIABLES.map(|(name, value)| (name.into(), value.into())));
        let mut log = Log::new(observer, reader, self.secrets);
        let outcome = sandbox.run(&self.command, &mut log).map_err(io::Error::other)?;
        let mut result = ended(self.shown, outcome.ending, outcome.detail);
        result.duration_ms = outcome.duration.as_millis().try_into().unwrap_or(u64::MAX);
        result.output = log.finish();
        // What a shell, a version manager or a launcher says in a missing program's place.
        let absent = regex!(
            r"\A(?:\S+: (?:\d+: |line \d+: )?(?:exec: )?([\w.-]+): (?:command )?not found|pyenv: (\S+): command not found|error: toolchain '(\S+)' is not installed|error: (?:no such command: `|'cargo-)(\w+))"
        );
        let absent = absent.captures(&result.output).and_then(|it| it.iter().skip(1).flatten().next());
        if let Some(name) =
            absent.filter(|_| result.ending == Ending::Failed && result.output.lines().count() < 12)
        {
            (result.ending, result.detail) = (Ending::NotRun, missing(name.as_str()));
        }
        Ok(result)
    }
}

fn missing(program: &str) -> String {
    let toolchain = match program {
        "python" | "python3" => "Python 3",
        "node" | "npm" | "corepack" => "Node.js",
        "cargo" => "Rust",
        "go" => "Go",
        "mvn" => "Maven and a JDK",
        "gradle" => "Gradle and a JDK",
        _ => "it",
    };
    format!(
        "`{program}` was not found. Install {toolchain} where TraceGate runs tests, on the PATH or among the \
         sandbox's toolchains."
    )
}

impl Prepared {
    pub(super) fn run_step(
        &self,
        step: &Step,
        worktree: &Path,
        observer: &mut dyn Observer,
    ) -> io::Result<CommandResult> {
        observer.started(&step.command);
        let reports = self.scratch.join("reports");
        remove_tree(&reports)?;
        fs::create_dir(&reports)?;
        let places = |setup: Option<usize>| {
            let own = setup.map(|it| {
                [("{fetched}", self.fetched[it].folder.clone()), ("{scratch}", self.scratch_of(it))]
            });
            let shared = [
                ("{worktree}", worktree.to_owned()),
                ("{reports}", reports.clone()),
                ("{shims}", self.shims()),
            ];
            Places(shared.into_iter().chain(own.into_iter().flatten()).collect())
        };
        let mut command = Command {
            directory: if step.is_bare { reports.clone() } else { worktree.join(&step.command.directory) },
            writable: vec![worktree.to_owned(), reports.clone()],
            readable: vec![self.shims()],
            env: vec![
                ("TRACEGATE_REPORTS".into(), (&reports).into()),
                ("TRACEGATE_WORKTREE".into(), worktree.into()),
            ],
            ..Command::default()
        };
        for &index in &step.setups {
            command.writable.push(self.scratch_of(index));
            command.readable.push(self.fetched[index].folder.clone());
            let setup = &self.plan.setups[index];
            if !step.is_bare {
                places(Some(index)).apply(&setup.env, &setup.path_first, &mut command);
            }
        }
        let places = places(step.setups.first().copied());
        places.apply(&step.env, &step.path_first, &mut command);
        let substitute = step.substitute.as_ref().filter(|it| Path::new(&places.expand(it.marker)).exists());
        let argv =
            substitute.map_or(&step.command.argv, |it| &it.argv).iter().map(|it| places.expand(it)).collect();

        let patterns = path_patterns(&step.reports).map_err(io::Error::other)?;
        if !patterns.is_empty() {
            // A report that was committed, or that another command wrote, is not this one's.
            reports_in(worktree, &|path| patterns.is_match(path))
                .try_for_each(|it| fs::remove_file(it.path()))?;
        }
        let mut reader = Reader::new(step.format);
        let launch = Launch { shown: &step.command, argv, command, secrets: &[] };
        let mut result = launch.run(&self.sandbox, &mut reader, observer)?;
        if step.command.kind == CommandKind::Test {
            read_reports(&reports, &|_| true).for_each(|report| reader.report(report));
            if !patterns.is_empty() {
                read_reports(worktree, &|path| patterns.is_match(path))
                    .for_each(|report| reader.report(report));
            }
            let folders =
                [(format!("{}/", worktree.display()), ""), (self.scratch.display().to_string(), "{scratch}")];
            conclude(&mut result, reader.finish(&folders));
        }
        let fetches = step.setups.iter().filter_map(|&index| self.fetched[index].result.as_ref());
        if let Some(fetch) = fetches.into_iter().find(|it| it.ending != Ending::Succeeded) {
            if result.ending == Ending::NotRun {
                result.detail = format!("Its dependencies were not fetched. {}", fetch.detail);
            } else if result.ending == Ending::Failed {
                result.detail += " Not all dependencies could be fetched.";
            }
        }
        result.detail.extend(substitute.map(|it| format!(" {}", it.note)));
        observer.ended(&result);
        Ok(result)
    }
}

fn conclude(result: &mut CommandResult, mut results: Results) {
    // A script of plain assertions is one test.
    if let ([node, script], true) =
        (&result.command.argv[..], results.tests.is_empty() && results.unloadable.is_empty())
        && node == "node"
        && !script.starts_with('-')
        && matches!(result.ending, Ending::Succeeded | Ending::Failed)
    {
        let outcome =
            if result.ending == Ending::Succeeded { TestOutcome::Passed } else { TestOutcome::Failed };
        results.add(join(&result.command.directory, script), None, outcome);
    }
    if let Some(test) = results.last_running.as_ref().filter(|_| result.ending == Ending::Failed) {
        results.unloadable.insert(format!("what follows the crash in {test}"));
    }
    let has_failures =
        !results.unloadable.is_empty() || results.tests.iter().any(|it| it.outcome == TestOutcome::Failed);
    if results.is_cut {
        (result.ending, result.detail) =
            (Ending::OverLimit, "Its results are too large to be read whole.".to_owned());
    } else if result.ending == Ending::Succeeded && has_failures {
        (result.ending, result.detail) =
            (Ending::Failed, "It exited with 0, but not all tests passed.".to_owned());
    }
    (result.tests, result.unloadable) = (results.tests, results.unloadable.into_iter().collect());
}
