//! A user's home with a data directory in it, and a worktree in that.

use std::path::{Path, PathBuf};
use std::{env, fs, process};

use tracegate_domain::Ending;
use tracegate_sandbox::{Command, Config, Outcome, Sandbox, Stream, Watcher};

use crate::hosts::PYTHON;

/// Tries each argument as a Python statement, and prints whether the system let it.
const TRY_EACH: &str = "
import ctypes, fcntl, os, resource, signal, socket, sys
libc = ctypes.CDLL(None, use_errno=True)
def checked(result: int) -> int:
    if result == -1:
        raise OSError(ctypes.get_errno(), 'refused')
    return result
for act in sys.argv[1:]:
    try:
        exec(act)
        print('done', flush=True)
    except OSError as error:
        print('refused:', error, flush=True)
";

pub struct Site {
    pub home: PathBuf,
    pub data: PathBuf,
    pub work: PathBuf,
    pub config: Config,
    /// All but its arguments.
    pub command: Command,
}

#[derive(Debug, Default)]
pub struct Log {
    pub stdout: String,
    pub stderr: String,
    pub cancel_at: Option<&'static str>,
}

impl Watcher for Log {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        let text = if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr };
        text.push_str(&String::from_utf8_lossy(bytes));
    }

    fn is_cancelled(&self) -> bool {
        self.cancel_at.is_some_and(|text| self.stdout.contains(text))
    }
}

#[derive(Debug)]
pub struct Ran {
    pub outcome: Outcome,
    pub log: Log,
}

impl Ran {
    #[track_caller]
    pub fn ends(self, ending: Ending, detail: &str) -> Self {
        assert!(self.outcome.ending == ending && self.outcome.detail.contains(detail), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn printed(self) -> String {
        self.ends(Ending::Succeeded, "").log.stdout
    }
}

pub fn write(path: impl AsRef<Path>, text: &str) -> PathBuf {
    let path = path.as_ref();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    path.to_owned()
}

impl Site {
    pub fn new() -> Self {
        let home = PathBuf::from(env::var_os("HOME").unwrap());
        let data = home.join("data");
        let work = data.join("worktrees/one");
        fs::create_dir_all(&work).unwrap();
        let config = Config { hidden: vec![data.clone()], ..Config::default() };
        let command = Command { directory: work.clone(), writable: vec![work.clone()], ..Command::default() };
        Self { home, data, work, config, command }
    }

    pub fn sandbox(&self) -> Sandbox {
        Sandbox::new(self.config.clone()).unwrap()
    }

    pub fn command(&self, argv: &[&str]) -> Command {
        Command { argv: argv.iter().map(Into::into).collect(), ..self.command.clone() }
    }

    pub fn watch(&self, argv: &[&str], mut log: Log) -> Ran {
        Ran { outcome: self.sandbox().run(&self.command(argv), &mut log).unwrap(), log }
    }

    pub fn run(&self, argv: &[&str]) -> Ran {
        self.watch(argv, Log::default())
    }

    pub fn shell(&self, script: &str) -> Ran {
        self.run(&["sh", "-ec", script])
    }

    pub fn python(&self, script: &str) -> Ran {
        self.run(&[PYTHON, "-c", script])
    }

    #[track_caller]
    pub fn allows(&self, acts: &[impl AsRef<str>]) {
        expect(acts, &self.run(&trying(acts)).printed(), "done", "in the sandbox");
    }

    /// Each act fails in the sandbox, and then succeeds outside it.
    #[track_caller]
    pub fn refuses(&self, acts: &[impl AsRef<str>]) {
        let argv = trying(acts);
        expect(acts, &self.run(&argv).printed(), "refused", "in the sandbox");
        let control =
            process::Command::new(PYTHON).args(&argv[1..]).current_dir(&self.work).output().unwrap();
        assert!(control.status.success(), "{}", String::from_utf8_lossy(&control.stderr));
        expect(acts, &String::from_utf8_lossy(&control.stdout), "done", "outside");
    }
}

fn trying(acts: &[impl AsRef<str>]) -> Vec<&str> {
    [PYTHON, "-c", TRY_EACH].into_iter().chain(acts.iter().map(AsRef::as_ref)).collect()
}

#[track_caller]
fn expect(acts: &[impl AsRef<str>], printed: &str, word: &str, place: &str) {
    assert_eq!(printed.lines().count(), acts.len(), "{printed}");
    for (act, line) in acts.iter().zip(printed.lines()) {
        assert!(line.starts_with(word), "{place}, `{}` was {line}", act.as_ref());
    }
}
