//! Derives what a shell command reads, writes, runs and contacts, without running it.
//!
//! Invariants:
//! - Sound before precise: whatever a command could do is either an effect or a gap on that channel.
//! - No file, network, clock or environment is consulted. Paths resolve lexically.
//! - No input fails, panics or takes long: bad syntax and reached limits are gaps.

mod effects;
mod interpreter;
mod limits;
mod patch;
mod path;
mod pattern;
mod programs;
mod state;
mod syntax;
mod value;

pub use effects::{
    Access, Arg, Certainty, Channels, Contact, Effects, Exit, Gap, GapReason, Reliance, Run, Target,
};
use interpreter::Shell;
pub use patch::patched_files;
pub use path::resolve;
pub use pattern::{CommandPattern, Match, PatternError};
pub use programs::steers_commands;
pub use state::Carried;

/// Where a command runs, and what the team accepts.
#[derive(Debug, Clone, Copy, Default)]
pub struct Context<'a> {
    /// The absolute working directory, if it is recorded.
    pub directory: Option<&'a str>,
    /// The project's root, taken as the work tree of git commands that run under it.
    pub root: Option<&'a str>,
    pub home: Option<&'a str>,
    /// Commands whose effects are accepted, except on files that their command line names.
    pub trusted: &'a [CommandPattern],
    /// [`Effects::carried`] of the previous command, where the shell persists.
    pub carried: Option<&'a Carried>,
    /// See [`Effects::assumes_cd`].
    pub cd_failed: bool,
}

/// The effects of a command line, as bash would run it.
pub fn analyze(command: &str, context: &Context<'_>) -> Effects {
    let mut shell = Shell::new(context, command.len());
    let mut outcome = shell.evaluate(command);
    shell.settle(&mut outcome);
    shell.finish()
}

/// The effects of a program that is started with these arguments and no shell.
pub fn analyze_argv<S: AsRef<str>>(argv: &[S], context: &Context<'_>) -> Effects {
    let argv: Vec<String> = argv.iter().map(|word| word.as_ref().to_owned()).collect();
    let mut shell = Shell::new(context, argv.iter().map(String::len).sum());
    shell.execute(&argv);
    shell.finish()
}

/// Whether a command's output, plain or still escaped as JSON, holds a complaint from `cd`, `pushd` or `mkdir`.
pub fn shows_failed_cd(output: &[u8]) -> bool {
    [&b"cd:"[..], b"pushd:", b"popd:", b"mkdir:"]
        .iter()
        .any(|complaint| memchr::memmem::find(output, complaint).is_some())
}
