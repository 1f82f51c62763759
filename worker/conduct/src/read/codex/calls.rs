//! Codex's calls. One may be recorded three times: as a call, as an event and as an output. It counts once.

use percent_encoding::percent_decode_str;

use super::record::Payload;
use super::tools::{self, Answer};
use super::{Author, Codex, script};
use crate::event::{Action, Call, Dispatch, Opacity, Outcome, Shell, Step};
use crate::read::input::{Input, WEB_SEARCH, by_exit_status};
use crate::read::json::Json;
use crate::read::log::{Log, hash};
use crate::workspace::join;

impl Codex {
    pub(super) fn begin(&mut self, item: &Payload<'_>, log: &mut Log<'_>) {
        log.lane().ended = false;
        let id = item.call_id.or(item.id).name();
        let namespace = item.namespace.name();
        let tool = match item.name.string() {
            Some(name) if namespace.starts_with("mcp") => {
                format!("{}__{name}", namespace.trim_end_matches('_')).into()
            }
            Some(name) => name,
            None if item.action.is_present() => "local_shell".into(),
            None => "".into(),
        };
        // `arguments` is JSON inside a string.
        let arguments = item.arguments.string();
        let input = arguments
            .as_deref()
            .map_or(item.arguments.or(item.input).or(item.action), |text| Json::new(text.trim_start()));
        let (action, workdir) = match (&*tool, input.string()) {
            ("exec", Some(source)) => {
                self.open_script = Some(id.to_string());
                (Action::Script(script::steps(&source)), None)
            }
            _ => tools::action(&tool, input),
        };
        let directory = workdir.map(|workdir| join(self.directory.as_deref(), &workdir));
        let call =
            log.call(&id, &tool, input.raw(), directory.as_deref().or(self.directory.as_deref()), action);
        let call = typed(call, log);
        log.begin(call);
    }

    pub(super) fn output(&mut self, item: &Payload<'_>, log: &mut Log<'_>) {
        let Some(mut call) = log.answered(&item.call_id.or(item.id).name()) else { return };
        let output =
            if item.output.raw().starts_with('{') { item.output.get("content") } else { item.output };
        if let Action::Delegate(dispatch) = &mut call.action {
            let text = output.text();
            dispatch.child = dispatch.child.take().or(Json::new(&text).get("agent_id").owned());
            dispatch.link = Json::new(&text).get("task_name").string().map(hash);
        }
        let watched = watched(&call);
        match tools::answer(&call, output) {
            Answer::Running(_) if watched.is_some() => self.finish(&call, Outcome::Ran, output, log),
            Answer::Running(id) => {
                let is_script = matches!(call.action, Action::Script(_));
                if is_script {
                    self.open_script = Some(id.clone());
                }
                log.park(&id, call, if is_script { Outcome::Unclear } else { Outcome::Ran });
            }
            Answer::Ended(outcome) => match watched.and_then(|id| log.take(&id)) {
                Some(running) => {
                    self.finish(&call, Outcome::Ran, Json::default(), log);
                    // It has started, whatever becomes of the call that waits for it.
                    let is_script = matches!(running.action, Action::Script(_));
                    let outcome = match outcome {
                        Outcome::NoEffect | Outcome::Unclear if is_script => Outcome::Unclear,
                        Outcome::NoEffect | Outcome::Unclear => Outcome::Ran,
                        known => known,
                    };
                    self.finish(&running, outcome, output, log);
                }
                None => self.finish(&call, outcome, output, log),
            },
        }
    }

    /// `exec_command_end`, or a `CommandExecution`.
    pub(super) fn executed(&mut self, end: &Payload<'_>, log: &mut Log<'_>) {
        if matches!(&*end.source.name(), "user_shell" | "userShell" | "UserShell") {
            return;
        }
        let declined = end.status.name() == "declined";
        let outcome = if declined { Outcome::NoEffect } else { by_exit_status(end.exit_code.raw()) };
        let id = end.call_id.or(end.id).name();
        let is_command =
            |call: &mut Call| matches!(call.action, Action::Shell { .. } | Action::Exec { .. }) && !declined;
        if log.waiting(&id).is_some_and(is_command) {
            if let Some(call) = log.take(&id) {
                self.finish(&call, outcome, end.aggregated_output, log);
            }
        } else if !log.was_made(&id) {
            let mut input = Input::default();
            input.command = end.command;
            self.whole(end, "exec_command", input.run(Shell::Fresh), outcome, log);
        }
    }

    /// `patch_apply_end`, or a `FileChange`.
    pub(super) fn patched(&mut self, end: &Payload<'_>, log: &mut Log<'_>) {
        let failed = end.success.raw() == "false" || matches!(&*end.status.name(), "declined" | "failed");
        let outcome = if failed { Outcome::NoEffect } else { Outcome::Succeeded };
        let (id, changes) = (end.call_id.or(end.id).name(), tools::changed(end.changes));
        let is_patch =
            |call: &mut Call| matches!(call.action, Action::Edit(_) | Action::Opaque(Opacity::Edit));
        if !log.waiting(&id).is_some_and(is_patch) {
            // A patch in a command's own text is found there.
            let is_unseen = log.waiting(&id).map(|call| !call.input.contains("*** Begin Patch"));
            if is_unseen.unwrap_or(!log.was_made(&id)) {
                self.whole(end, "apply_patch", changes, outcome, log);
            }
        } else if let Some(mut call) = log.take(&id) {
            match (&mut call.action, changes) {
                (Action::Edit(asked), Action::Edit(made)) => {
                    let directory = call.directory.as_deref();
                    let named: std::collections::BTreeSet<_> =
                        asked.iter().map(|edit| join(directory, &edit.path)).collect();
                    asked.extend(made.into_iter().filter(|edit| !named.contains(&edit.path)));
                }
                (Action::Edit(_), _) => {}
                (action, changes) => *action = changes,
            }
            self.finish(&call, outcome, Json::default(), log);
        }
    }

    /// The end of a call of an MCP tool.
    pub(super) fn served(&mut self, end: &Payload<'_>, log: &mut Log<'_>) {
        if !log.was_made(&end.call_id.or(end.id).name()) {
            let (server, tool) =
                (end.invocation.get("server").or(end.server), end.invocation.get("tool").or(end.tool));
            let tool = format!("mcp__{}__{}", server.name(), tool.name());
            self.whole(end, &tool, Action::Opaque(Opacity::Tool), Outcome::Ran, log);
        }
    }

    pub(super) fn searched(&mut self, end: &Payload<'_>, log: &mut Log<'_>) {
        if !log.was_made(&end.call_id.or(end.id).name()) {
            self.whole(end, "web_search", WEB_SEARCH, Outcome::Ran, log);
        }
    }

    pub(super) fn spawned(&mut self, id: Json<'_>, child: Json<'_>, log: &mut Log<'_>) {
        let Some(child) = child.owned() else { return };
        let id = id.name();
        if let Some(Call { action: Action::Delegate(dispatch), .. }) = log.waiting(&id) {
            dispatch.child = Some(child);
        } else if let Some(spawn) =
            log.reading.spawns.iter_mut().rev().take(RECENT_SPAWNS).find(|spawn| spawn.id == id)
        {
            spawn.dispatch.child = Some(child);
        } else {
            let action = Action::Delegate(Dispatch { child: Some(child), ..Dispatch::default() });
            self.strike(&action, None, log);
            let call = log.call(&id, "spawn_agent", "", None, action);
            self.finish(&call, Outcome::Ran, Json::default(), log);
        }
    }

    /// A call that one record tells of, from start to end.
    pub(super) fn whole(
        &mut self,
        record: &Payload<'_>,
        tool: &str,
        action: Action,
        outcome: Outcome,
        log: &mut Log<'_>,
    ) {
        let directory = record.cwd.string().map(|cwd| match cwd.strip_prefix("file://") {
            Some(path) => percent_decode_str(path).decode_utf8_lossy().into_owned(),
            None => cwd.into_owned(),
        });
        let directory = directory.as_deref().or(self.directory.as_deref());
        let order = self.strike(&action, directory, log);
        let input = record.changes.or(record.command).or(record.action).raw();
        let mut call = log.call(&record.call_id.or(record.id).name(), tool, input, directory, action);
        call.order = order.unwrap_or(call.order);
        if !call.id.is_empty() {
            log.mark_made(&call.id);
        }
        self.finish(&call, outcome, record.aggregated_output, log);
    }

    /// Takes a call that has a record of its own out of the script that made it, and gives its order there.
    fn strike(&self, recorded: &Action, directory: Option<&str>, log: &mut Log<'_>) -> Option<u64> {
        let Some(Call { action: Action::Script(steps), directory: base, order, .. }) =
            self.open_script.as_ref().and_then(|id| log.waiting(id))
        else {
            return None;
        };
        let place = |step: &Step| join(base.as_deref(), step.directory.as_deref().unwrap_or("."));
        let same = |step: &Step| match (&step.action, recorded) {
            (Action::Shell { command, .. }, Action::Exec { argv }) => {
                argv.last() == Some(command) && join(directory, ".") == place(step)
            }
            (Action::Edit(asked), Action::Edit(made)) => {
                let made: std::collections::BTreeSet<_> =
                    made.iter().map(|edit| join(directory, &edit.path)).collect();
                asked.iter().all(|edit| made.contains(&join(base.as_deref(), &edit.path)))
            }
            _ => false,
        };
        // A call whose arguments are computed is accounted for only if it is made just once.
        let stands_for = |step: &Step| {
            step.certain
                && matches!(
                    (&step.action, recorded),
                    (Action::Opaque(Opacity::Command), Action::Exec { .. })
                        | (Action::Opaque(Opacity::Edit), Action::Edit(_))
                        | (Action::Opaque(Opacity::Tool), Action::Opaque(Opacity::Tool))
                        | (Action::Delegate(_), Action::Delegate(_))
                )
        };
        let at = steps.iter().position(same).or_else(|| steps.iter().position(stands_for))?;
        steps[at] = Step { action: Action::Inert, directory: None, certain: false };
        Some(*order + at as u64)
    }

    fn finish(&self, call: &Call, outcome: Outcome, output: Json<'_>, log: &mut Log<'_>) {
        let doubtful = self.author == Author::Either && log.in_root && outcome != Outcome::NoEffect;
        log.finish(call, if doubtful { Outcome::Unclear } else { outcome }, output);
    }
}

/// How far back the event that names a delegate may be from its call.
const RECENT_SPAWNS: usize = 64;

/// Whole lines that are typed into a bare shell are commands.
fn typed(mut call: Call, log: &mut Log<'_>) -> Call {
    let Some(process) = watched(&call).and_then(|id| log.waiting(&id)) else { return call };
    let is_shell = |word: &str| {
        word.starts_with('-') || matches!(word.rsplit('/').next(), Some("bash" | "sh" | "zsh" | "dash"))
    };
    let command = Input::of(Json::new(&call.input)).chars.name().into_owned();
    if matches!(&process.action, Action::Shell { command, .. } if command.split_whitespace().all(is_shell))
        && command.ends_with('\n')
    {
        call.action = Action::Shell { command, shell: Shell::Untracked };
        call.directory.clone_from(&process.directory);
    }
    call
}

/// The running process or script that a call waits for.
fn watched(call: &Call) -> Option<String> {
    let input = || Input::of(Json::new(&call.input));
    match &*call.tool {
        "write_stdin" => Some(format!("process {}", input().session_id.raw().trim_matches('"'))),
        "wait" => Some(format!("cell {}", input().cell_id.raw().trim_matches('"'))),
        _ => None,
    }
}
