//! An abstract interpreter: it walks a script once, with values that may be only partly known, takes every
//! branch, and records what each command could do.

mod braces;
mod builtins;
mod compound;
mod directories;
mod expand;
mod lists;
mod parameter;
mod record;
mod simple;
mod variables;

use std::rc::Rc;

use crate::state::State;
use crate::syntax::Script;
use crate::value::{Stream, is_known, is_unbounded, unknown};
use crate::{Certainty, Channels, Context, Effects, Exit, GapReason, limits};
pub(crate) use braces::alternatives;
pub(crate) use record::{Reach, Touch};

pub(crate) struct Shell<'a> {
    pub context: &'a Context<'a>,
    pub effects: Effects,
    /// Shared until it changes, so that a branch or a subshell costs nothing to start.
    state: Rc<State>,
    pub stdin: Rc<Stream>,
    /// What the line's exit status says about the command being run.
    pub exit: Exit,
    /// The name under which gaps are filed; empty for the shell itself.
    pub program: String,
    /// The git remotes that this command line has added, by name and address.
    pub remotes: Vec<(String, String)>,
    /// How sure it is that the enclosing branches are taken.
    branch: Certainty,
    jumps: Jumps,
    /// Whether the standard error of the command being run is kept out of the transcript.
    silenced: bool,
    /// For each function being run, the variables that `local` has hidden.
    locals: Vec<Vec<variables::Saved>>,
    /// The actions that `trap` has set, which are followed when their shell ends.
    traps: Vec<(String, Certainty)>,
    depth: usize,
    /// `None` once it has run out.
    work: Option<usize>,
}

/// The jumps that may have been taken by now, each as the certainty that it leaves to what follows.
#[derive(Clone)]
struct Jumps {
    exit: Certainty,
    function: Certainty,
    iteration: Certainty,
    loops: usize,
    /// The states from which `return`, `break` and `continue` left.
    states: Option<Rc<State>>,
}

impl Jumps {
    const NONE: Self = Self {
        exit: Certainty::Certain,
        function: Certainty::Certain,
        iteration: Certainty::Certain,
        loops: 0,
        states: None,
    };
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Status {
    Success,
    /// A `cd` or `mkdir`, whose failure the output would show.
    Assumed,
    /// An ordinary program that is not there to answer a question.
    Likely,
    #[default]
    Unknown,
    Failure,
    /// Control does not go on from here, as after `exit`.
    Left,
}

#[derive(Debug, Default)]
pub(crate) struct Outcome {
    pub status: Status,
    pub output: Stream,
    /// The state if the command fails, where that differs from the shell's.
    if_failed: Option<Rc<State>>,
}

impl Outcome {
    pub fn new(status: Status, output: Stream) -> Self {
        Self { status, output, if_failed: None }
    }

    pub fn printing(output: Stream) -> Self {
        Self::new(Status::Likely, output)
    }

    fn silent() -> Self {
        Self::new(Status::Success, Stream::EMPTY)
    }
}

impl<'a> Shell<'a> {
    /// `size` is the length of the command line, to which the work allowed is in proportion.
    pub fn new(context: &'a Context<'a>, size: usize) -> Self {
        let state = State {
            directories: vec![context.directory.map_or_else(unknown, str::to_owned)],
            carried: context.carried.cloned().unwrap_or_default(),
            ..State::default()
        };
        Self {
            context,
            effects: Effects::default(),
            state: Rc::new(state),
            stdin: Rc::new(Stream::Terminal),
            exit: Exit::Own,
            program: String::new(),
            remotes: Vec::new(),
            branch: Certainty::Certain,
            jumps: Jumps::NONE,
            silenced: false,
            locals: Vec::new(),
            traps: Vec::new(),
            depth: 0,
            work: Some(limits::BASE_WORK + limits::WORK_PER_BYTE * size.min(limits::COMMAND_BYTES)),
        }
    }

    pub fn finish(mut self) -> Effects {
        self.run_traps(0);
        let stopped = self.work.is_none();
        if stopped {
            self.gap(Channels::ALL, GapReason::Limit);
        }
        let mut state = Rc::unwrap_or_clone(self.state);
        let only = state.directories.pop().filter(|_| state.directories.is_empty() && !stopped);
        Effects { directory: only.filter(|only| is_known(only)), carried: state.carried, ..self.effects }
    }

    /// Runs text as a script in this shell.
    pub fn evaluate(&mut self, text: &str) -> Outcome {
        // Text from outside could hold any syntax. What is known around it is still worth following.
        if is_unbounded(text) {
            self.gap(Channels::ALL, GapReason::UnknownValue);
        }
        if !self.spend(text.len()) {
            return Outcome::default();
        }
        match Script::parse(text, self.depth) {
            Ok(script) => self.script(&script),
            Err(reason) => self.opaque(reason),
        }
    }

    /// Runs text in a new shell, which sees exported variables only. `arguments` start with `$0`.
    pub fn child_shell(&mut self, text: &str, arguments: &[String], options: &[String]) -> Outcome {
        self.subshell(|shell| {
            let state = shell.state_mut();
            state.arguments = if arguments.is_empty() { vec!["sh".to_owned()] } else { arguments.to_vec() };
            let carried = std::mem::take(&mut state.carried);
            state.carried.variables = carried.variables;
            state
                .carried
                .variables
                .retain(|name, variable| variable.exported || crate::programs::is_setting(name));
            // Whether a function was exported is not tracked.
            state.carried.functions = carried.functions.into_keys().map(|name| (name, None)).collect();
            shell.set_options(options);
            shell.evaluate(text)
        })
    }

    pub fn subshell(&mut self, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let (state, jumps) = (self.state.clone(), self.jumps.clone());
        let traps = self.traps.len();
        let outcome = self.nested(|shell| {
            let outcome = run(shell);
            shell.run_traps(traps);
            outcome
        });
        let may_have_left = self.jumps.exit != jumps.exit || outcome.status == Status::Left;
        (self.state, self.jumps) = (state, jumps);
        if may_have_left { Outcome::default() } else { Outcome::new(outcome.status, outcome.output) }
    }

    /// Every recursion passes through here.
    pub fn nested(&mut self, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if self.depth >= limits::DEPTH {
            return self.opaque(GapReason::Limit);
        }
        if !self.spend(limits::STEP) {
            return Outcome::default();
        }
        self.depth += 1;
        let outcome = run(self);
        self.depth -= 1;
        outcome
    }

    /// Runs something that happens with at most this certainty.
    pub fn within<T>(&mut self, certainty: Certainty, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.branch;
        self.branch = outer.max(certainty);
        let result = run(self);
        self.branch = outer;
        result
    }

    /// Runs something about which the line's exit status says at most this much.
    pub fn showing<T>(&mut self, exit: Exit, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.exit;
        self.exit = outer.max(exit);
        let result = run(self);
        self.exit = outer;
        result
    }

    pub fn fed<T>(&mut self, stdin: Stream, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.stdin, Rc::new(stdin));
        let result = run(self);
        self.stdin = outer;
        result
    }

    pub fn certainty(&self) -> Certainty {
        self.branch.max(self.jumps.exit).max(self.jumps.function).max(self.jumps.iteration)
    }

    /// Whether there was that much work left.
    pub fn spend(&mut self, work: usize) -> bool {
        self.work = self.work.and_then(|left| left.checked_sub(work));
        self.work.is_some()
    }

    fn state_mut(&mut self) -> &mut State {
        if Rc::strong_count(&self.state) > 1 {
            self.spend(self.state.size());
        }
        Rc::make_mut(&mut self.state)
    }

    /// Widens the shell's state so that it covers `other` too.
    fn join(&mut self, other: &Rc<State>) {
        if !Rc::ptr_eq(&self.state, other) && self.spend(other.size()) {
            self.state_mut().join(other);
        }
    }

    fn joined(&mut self, one: Option<Rc<State>>, mut another: Rc<State>) -> Rc<State> {
        if let Some(one) = one {
            std::mem::swap(&mut self.state, &mut another);
            self.join(&one);
            std::mem::swap(&mut self.state, &mut another);
        }
        another
    }
}
