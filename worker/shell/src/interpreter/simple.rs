//! Simple commands: assignments, redirections, and what a name refers to.

use std::rc::Rc;

use super::variables::split_assignment;
use super::{Outcome, Shell, Status};
use crate::path::is_under;
use crate::syntax::{Expansion, Part, Redirect, RedirectKind, Simple, bare};
use crate::value::{Stream, is_known, size, to_arg};
use crate::{Certainty, GapReason, Run, limits};

impl Shell<'_> {
    pub(super) fn simple(&mut self, command: &Simple) -> Outcome {
        if !self.spend(limits::STEP) {
            return Outcome::default();
        }
        let count = command.words.iter().take_while(|word| split_assignment(word).is_some()).count();
        let (assignments, words) = command.words.split_at(count);
        let name = words.first().and_then(|word| bare(word));
        if let Some(builtin @ ("export" | "declare" | "typeset" | "local" | "readonly")) = name
            && !self.state.carried.functions.contains_key(builtin)
        {
            assignments.iter().for_each(|word| self.assign_word(word));
            return self.redirected(&command.redirects, |shell| shell.declare(builtin, &words[1..]));
        }
        let argv = self.fields(words);
        // Words that were cut short would be taken for another command.
        if !self.spend(0) {
            return Outcome::default();
        }
        if argv.is_empty() {
            let runs = self.effects.runs.len();
            assignments.iter().for_each(|word| self.assign_word(word));
            let status = if runs == self.effects.runs.len() { Status::Success } else { Status::Unknown };
            return self.redirected(&command.redirects, |_| Outcome::new(status, Stream::EMPTY));
        }
        let keeps_redirects = argv == ["exec"];
        let outcome = self.redirected(&command.redirects, |shell| {
            let hidden = assignments.iter().filter_map(|word| shell.assign_for_command(word)).collect();
            let outcome = match name.and_then(|name| shell.state.carried.aliases.get(name)).cloned() {
                Some(alias) => shell.aliased(&alias, &argv),
                None => shell.dispatch(&argv),
            };
            shell.restore(hidden);
            outcome
        });
        if keeps_redirects {
            self.stdin = Rc::default();
            self.silenced |= command.redirects.iter().any(|redirect| redirect.descriptor == 2);
        }
        outcome
    }

    /// Only some shells expand aliases, so both meanings are possible.
    fn aliased(&mut self, alias: &str, argv: &[String]) -> Outcome {
        self.optionally(|shell| shell.dispatch(argv));
        let arguments: Vec<String> =
            argv[1..].iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect();
        self.state_mut().carried.aliases.remove(&argv[0]);
        self.optionally(|shell| {
            shell.nested(|shell| shell.evaluate(&format!("{alias} {}", arguments.join(" "))))
        });
        self.state_mut().carried.aliases.insert(argv[0].clone(), alias.to_owned());
        Outcome::default()
    }

    fn dispatch(&mut self, argv: &[String]) -> Outcome {
        match self.state.carried.functions.get(&argv[0]).cloned() {
            Some(Some(function)) => self.call(&function, argv),
            Some(None) => {
                self.optionally(|shell| shell.builtin_or_program(argv));
                self.opaque(GapReason::UnknownValue)
            }
            None => self.builtin_or_program(argv),
        }
    }

    pub(super) fn builtin_or_program(&mut self, argv: &[String]) -> Outcome {
        match super::builtins::find(&argv[0]) {
            Some(builtin) => {
                self.record_run(argv);
                builtin(self, argv)
            }
            None => self.execute(argv),
        }
    }

    /// Returns its place among the runs.
    pub fn record_run(&mut self, argv: &[String]) -> usize {
        self.spend(size(argv));
        let argv = argv.iter().map(|word| to_arg(word)).collect();
        let is_elsewhere = self.context.root.is_some_and(|root| {
            self.directories()
                .iter()
                .any(|directory| !is_under(directory, root) && !is_under(root, directory))
        });
        self.effects.runs.push(Run {
            argv,
            certainty: self.certainty(),
            is_test: false,
            is_elsewhere,
            exit: self.exit,
        });
        self.effects.runs.len() - 1
    }

    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        run: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        if redirects.is_empty() {
            return run(self);
        }
        let (outer_stdin, outer_silenced) = (self.stdin.clone(), self.silenced);
        let first_write = self.effects.writes.len();
        let mut output = None;
        for redirect in redirects {
            self.redirect(redirect, &mut output);
        }
        let (opened, step) = (first_write..self.effects.writes.len(), self.effects.runs.len() + 1);
        let mut outcome = run(self);
        // A file that a command's output goes to is that command's write, not the previous one's.
        self.effects
            .writes
            .iter_mut()
            .take(opened.end)
            .skip(opened.start)
            .for_each(|write| write.step = step);
        (self.stdin, self.silenced) = (outer_stdin, outer_silenced);
        if let Some(output) = output {
            outcome.output = output;
        }
        let opens_file = |redirect: &Redirect| {
            !matches!(redirect.kind, RedirectKind::Text | RedirectKind::Duplicate)
                && bare(&redirect.word) != Some("/dev/null")
        };
        if matches!(outcome.status, Status::Success | Status::Assumed) && redirects.iter().any(opens_file) {
            outcome.status = Status::Likely;
        }
        outcome
    }

    /// Sets `output` if what the command prints no longer reaches the caller as it is.
    fn redirect(&mut self, redirect: &Redirect, output: &mut Option<Stream>) {
        let Redirect { descriptor, kind, word } = redirect;
        let mut stdin = Stream::Unknown;
        if *kind == RedirectKind::Text {
            stdin = Stream::Text(self.text(word));
        } else if let [Part::Expansion { what, .. }] = word.as_slice()
            && let (Expansion::Process(script), RedirectKind::Read) = (&**what, kind)
        {
            stdin = self.substitute(script);
        } else {
            let paths = self.fields(std::slice::from_ref(word));
            // With several words bash refuses, and zsh opens each.
            let certainty = if paths.len() > 1 { Certainty::Possible } else { Certainty::Certain };
            for path in paths {
                let is_descriptor = path.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
                if *kind == RedirectKind::Duplicate && is_descriptor {
                    output.get_or_insert(Stream::Unknown);
                    continue;
                }
                self.within(certainty, |shell| shell.open(&path, *kind));
                self.silenced |=
                    *descriptor == 2 || matches!(kind, RedirectKind::WriteBoth | RedirectKind::Duplicate);
                if *descriptor == 1 {
                    output.get_or_insert(if path.starts_with("/dev/") && path != "/dev/null" {
                        Stream::Unknown
                    } else {
                        Stream::EMPTY
                    });
                }
            }
            self.silenced |= *descriptor == 2 && *output == Some(Stream::EMPTY);
        }
        if *descriptor == 0 {
            self.stdin = Rc::new(stdin);
        }
    }

    fn open(&mut self, path: &str, kind: RedirectKind) {
        if let Some(address) = path.strip_prefix("/dev/tcp/").or_else(|| path.strip_prefix("/dev/udp/")) {
            return self.contact(address.split('/').next().unwrap_or_default());
        }
        if !is_known(path) && path.starts_with("/dev/") {
            self.gap(crate::Channels::NETWORK, GapReason::UnknownValue);
        }
        if matches!(kind, RedirectKind::Read | RedirectKind::ReadWrite) {
            self.read(path);
        }
        if kind != RedirectKind::Read {
            self.write(path);
        }
    }
}
