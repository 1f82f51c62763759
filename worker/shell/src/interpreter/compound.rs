//! Groups, conditionals, loops and functions.

use std::sync::Arc;

use brush_parser::ast::{
    self, CaseClauseCommand, Command, CompoundCommand, CompoundList, ForClauseCommand, IfClauseCommand,
    IoFileRedirectTarget, IoRedirect, RedirectList,
};

use super::{Outcome, Shell, Status};
use crate::state::Function;
use crate::syntax::{Script, bare};
use crate::value::{MAYBE, Stream, UNKNOWN, WORDS, is_known};
use crate::{Certainty, Exit, GapReason};

impl Shell<'_> {
    pub(super) fn command(&mut self, script: &Arc<Script>, command: &Command) -> Outcome {
        match command {
            Command::Simple(ast::SimpleCommand { word_or_name: Some(token), prefix: None, suffix: None }) => {
                self.simple(script.folded(&token.value))
            }
            Command::Compound(compound, redirects) => {
                self.redirected_compound(script, compound, redirects.as_ref())
            }
            Command::Function(definition) => {
                let Some(name) =
                    script.folded(&definition.fname.value).words.first().and_then(|name| bare(name))
                else {
                    return self.opaque(GapReason::Syntax);
                };
                self.spend(script.size());
                let function = Function { script: script.clone(), body: Arc::new(definition.body.clone()) };
                self.state_mut().carried.functions.insert(name.to_owned(), Some(function));
                // bash runs it for every command that it cannot find.
                if name == "command_not_found_handle" {
                    self.opaque(GapReason::Environment)
                } else {
                    Outcome::silent()
                }
            }
            _ => self.opaque(GapReason::Syntax),
        }
    }

    fn redirected_compound(
        &mut self,
        script: &Arc<Script>,
        compound: &CompoundCommand,
        list: Option<&RedirectList>,
    ) -> Outcome {
        let redirects = match list.and_then(|list| list.0.first()) {
            Some(IoRedirect::File(_, _, IoFileRedirectTarget::Filename(token))) => {
                &script.folded(&token.value).redirects[..]
            }
            _ => &[],
        };
        self.nested(|shell| shell.redirected(redirects, |shell| shell.compound(script, compound)))
    }

    fn compound(&mut self, script: &Arc<Script>, compound: &CompoundCommand) -> Outcome {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(script, &group.list),
            CompoundCommand::Subshell(group) => self.subshell(|shell| shell.list(script, &group.list)),
            CompoundCommand::IfClause(clause) => self.conditional(script, clause),
            CompoundCommand::CaseClause(clause) => self.case(script, clause),
            CompoundCommand::ForClause(clause) => self.in_loop(|shell| shell.for_each(script, clause)),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.in_loop(|shell| {
                    let mut after_test = None;
                    shell.repeat(|shell| {
                        shell.iteration(script, &clause.0);
                        after_test = Some(shell.joined(after_test.take(), shell.state.clone()));
                        shell.within(Certainty::Possible, |shell| shell.iteration(script, &clause.1.list));
                    });
                    after_test.inspect(|state| shell.join(state));
                    Stream::Unknown
                })
            }
            _ => self.opaque(GapReason::Syntax),
        }
    }

    fn conditional(&mut self, script: &Arc<Script>, clause: &IfClauseCommand) -> Outcome {
        let others = clause.elses.iter().flatten().map(|other| (other.condition.as_ref(), &other.body));
        let mut reached = Certainty::Certain;
        let mut ends = None;
        for (condition, body) in std::iter::once((Some(&clause.condition), &clause.then)).chain(others) {
            let mut test = condition.map_or_else(Outcome::silent, |condition| {
                self.within(reached, |shell| {
                    shell.showing(Exit::Hidden, |shell| shell.list(script, condition))
                })
            });
            let otherwise = self.failure_state(&mut test);
            let taken = if test.status == Status::Success { reached } else { Certainty::Possible };
            let mut outcome = self.within(taken, |shell| shell.list(script, body));
            self.settle(&mut outcome);
            let end = std::mem::replace(&mut self.state, otherwise);
            if outcome.status != Status::Left {
                ends = Some(self.joined(ends, end));
            }
            if test.status != Status::Failure {
                reached = Certainty::Possible;
            }
            if condition.is_none() {
                self.state = ends.take().unwrap_or_else(|| self.state.clone());
            }
        }
        ends.inspect(|state| self.join(state));
        Outcome::default()
    }

    fn case(&mut self, script: &Arc<Script>, clause: &CaseClauseCommand) -> Outcome {
        let patterns = clause.cases.iter().flat_map(|item| &item.patterns);
        for word in std::iter::once(&clause.value)
            .chain(patterns)
            .flat_map(|token| &script.folded(&token.value).words)
        {
            self.text(word);
        }
        // Each body starts from whatever those before it left, which covers `;&` too.
        for body in clause.cases.iter().filter_map(|item| item.cmd.as_ref()) {
            self.optionally(|shell| shell.list(script, body));
        }
        Outcome::default()
    }

    /// Runs something that may not run at all.
    pub(super) fn optionally(&mut self, run: impl FnOnce(&mut Self) -> Outcome) {
        let before = self.state.clone();
        let mut outcome = self.within(Certainty::Possible, run);
        self.settle(&mut outcome);
        self.join(&before);
    }

    fn in_loop(&mut self, run: impl FnOnce(&mut Self) -> Stream) -> Outcome {
        self.jumps.loops += 1;
        let output = self.showing(Exit::Hidden, run);
        self.jumps.loops -= 1;
        if self.jumps.loops == 0 {
            self.jumps.iteration = Certainty::Certain;
            self.forget_jumps();
        }
        Outcome::new(Status::Unknown, output)
    }

    fn forget_jumps(&mut self) {
        if self.jumps.loops == 0 && self.locals.is_empty() {
            self.jumps.states = None;
        }
    }

    fn iteration(&mut self, script: &Arc<Script>, list: &CompoundList) -> Stream {
        let mut outcome = self.list(script, list);
        self.settle(&mut outcome);
        match self.jumps.states.clone() {
            Some(state) => {
                self.join(&state);
                Stream::Unknown
            }
            None => outcome.output,
        }
    }

    /// Runs a body until the state covers any number of runs. That comes soon, since states only widen.
    fn repeat(&mut self, mut body: impl FnMut(&mut Self)) {
        let mut certainty = Certainty::Certain;
        while self.spend(crate::limits::STEP) {
            let before = self.state.clone();
            self.within(certainty, &mut body);
            self.join(&before);
            if self.state == before {
                break;
            }
            certainty = Certainty::Possible;
        }
    }

    fn for_each(&mut self, script: &Arc<Script>, clause: &ForClauseCommand) -> Stream {
        let head = &script.folded(&clause.variable_name).words;
        let name = head.first().and_then(|name| bare(name)).unwrap_or_default();
        let values = match head.get(1).map(|word| bare(word)) {
            Some(Some("in")) => self.fields(&head[2..]),
            None => self.positional(),
            Some(_) => return self.opaque(GapReason::Syntax).output,
        };
        let mut output = Stream::EMPTY;
        if values.is_empty() {
            self.optionally(|shell| shell.list(script, &clause.body.list));
        }
        for value in values {
            if is_known(&value) {
                self.assign(name, value);
                output.append(self.iteration(script, &clause.body.list));
                continue;
            }
            let certainty =
                if value.contains([WORDS, MAYBE]) { Certainty::Possible } else { Certainty::Certain };
            let value = if value.contains(WORDS) { UNKNOWN.to_string() } else { value };
            let before = self.state.clone();
            self.assign(name, value.clone());
            self.repeat(|shell| {
                shell.assign(name, value.clone());
                shell.within(certainty, |shell| shell.iteration(script, &clause.body.list));
            });
            if certainty == Certainty::Possible {
                self.join(&before);
            }
            output = Stream::Unknown;
        }
        output
    }

    pub(super) fn call(&mut self, function: &Function, argv: &[String]) -> Outcome {
        let outer_arguments = std::mem::replace(&mut self.state_mut().arguments, argv.to_vec());
        self.state_mut().arguments[0] =
            outer_arguments.first().cloned().unwrap_or_else(crate::value::unknown);
        let outer_return = self.jumps.function;
        self.locals.push(Vec::new());
        let mut outcome =
            self.redirected_compound(&function.script, &function.body.0, function.body.1.as_ref());
        self.settle(&mut outcome);
        if let Some(state) = self.jumps.states.clone() {
            self.join(&state);
            outcome = Outcome::default();
        }
        let hidden = self.locals.pop().unwrap_or_default();
        self.restore(hidden);
        self.jumps.function = outer_return;
        self.forget_jumps();
        self.state_mut().arguments = outer_arguments;
        outcome
    }
}
