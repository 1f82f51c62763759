//! Runs a module's hidden tests in the sandbox.

use std::time::{Duration, SystemTime};

use tracegate_domain::{BenchModule, Cause, CauseKind, Ending};
use tracegate_fix::{Host, Patch, Progress};
use tracegate_sandbox::{Command, Sandbox, Stream, Watcher};

use super::project::Project;

const TESTS: &str = include_str!("../../claimbench/oracle.py");
const PYTHON: &str = "python3";
const TIME: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: usize = 1 << 20;

/// A test that did not report has failed.
pub struct Observed {
    pub works: bool,
    pub kept: bool,
    pub removed: bool,
    pub output: String,
}

struct Output<'a>(Vec<u8>, &'a dyn Progress);

impl Watcher for Output<'_> {
    fn output(&mut self, _: Stream, bytes: &[u8]) {
        self.0.extend(bytes.iter().take(MAX_OUTPUT_BYTES.saturating_sub(self.0.len())));
    }

    fn is_cancelled(&self) -> bool {
        self.1.is_cancelled()
    }
}

fn cannot_test(why: impl std::fmt::Display) -> Cause {
    Cause::new(CauseKind::Settings, format!("ClaimBench's tests cannot run on this machine. {why}"))
}

pub fn sandbox(host: &Host) -> Result<Sandbox, Cause> {
    let sandbox = Sandbox::new(host.sandbox.clone()).map_err(cannot_test)?;
    sandbox.find(PYTHON).ok_or_else(|| cannot_test("Install Python 3.8 or later, as `python3`."))?;
    Ok(sandbox)
}

/// It blocks.
pub fn observe(
    host: &Host,
    project: &Project,
    module: BenchModule,
    patch: Option<&Patch>,
    progress: &dyn Progress,
) -> Result<Observed, Cause> {
    let (code, worktree) = (&project.code, project.folder.worktree());
    code.repository
        .export(code.commit, &worktree, |_| SystemTime::UNIX_EPOCH)
        .map_err(|error| error.cause())?;
    for (path, content) in patch.iter().flat_map(|patch| patch.replacements()) {
        let (file, bytes) = (worktree.join(path), content.map(|(_, bytes)| bytes).unwrap_or_default());
        let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
        folder.and_then(|()| std::fs::write(file, bytes)).map_err(cannot_test)?;
    }

    // Isolated, so that no file of the patch stands in for a module that the tests import.
    let program = "import sys; sys.path.append('.'); exec(compile(sys.argv.pop(), 'oracle.py', 'exec'))";
    let command = Command {
        argv: [PYTHON, "-I", "-B", "-c", program, module.as_str(), TESTS].map(Into::into).into(),
        directory: worktree.clone(),
        writable: vec![worktree],
        time: Some(TIME),
        ..Command::default()
    };
    let mut printed = Output(Vec::new(), progress);
    let outcome = sandbox(host)?.run(&command, &mut printed).map_err(cannot_test)?;
    let output = format!("{}\n{}", String::from_utf8_lossy(&printed.0).replace("\n\n", "\n"), outcome.detail);
    if !output.lines().any(|line| line == "started") || outcome.ending == Ending::Cancelled {
        return Err(cannot_test(output.trim()));
    }
    let holds = |test: &str| {
        let last = output.lines().rev().find_map(|line| line.strip_prefix(test));
        outcome.ending == Ending::Succeeded && last == Some(": yes")
    };
    Ok(Observed { works: holds("works"), kept: holds("kept"), removed: holds("removed"), output })
}
