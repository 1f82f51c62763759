//! TraceGate's entries in a harness's settings. Both harnesses list, for each event, groups of handlers.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::commands::verify::last;
use crate::laptop::state::{read_json, write_json_with};

const EVENTS: [&str; 5] = ["SessionStart", "SubagentStart", "SubagentStop", "Stop", "SessionEnd"];
/// The most that Codex allows at a session's end.
const TIMEOUT_SECONDS: u64 = 3;

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Harness {
    Claude,
    Codex,
}

pub enum Installed {
    Yes,
    No,
    Otherwise,
}

impl fmt::Display for Harness {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if *self == Self::Claude { "Claude Code" } else { "Codex" })
    }
}

impl Harness {
    pub fn file(self) -> Result<PathBuf> {
        let (store, name) = match self {
            Self::Claude => (last::CLAUDE, "settings.json"),
            Self::Codex => (last::CODEX, "hooks.json"),
        };
        Ok(store.home().context("This user has no home directory. Set HOME.")?.join(name))
    }

    pub fn is_used(self) -> bool {
        self.file().is_ok_and(|file| file.with_file_name("").is_dir())
    }

    pub fn install(self) -> Result<()> {
        let command = self.command()?;
        self.edit(|settings| add(settings, &command, &self.ending()))
    }

    pub fn uninstall(self) -> Result<()> {
        self.edit(|settings| {
            remove(settings, &self.ending());
            Some(())
        })
    }

    pub fn installed(self) -> Result<Installed> {
        let settings: Map<_, _> = read_json(&self.file()?)?.unwrap_or_default();
        let (mut with, mut without) = (settings.clone(), settings.clone());
        remove(&mut without, &self.ending());
        Ok(match add(&mut with, &self.command()?, &self.ending()) {
            _ if without == settings => Installed::No,
            Some(()) if with == settings => Installed::Yes,
            _ => Installed::Otherwise,
        })
    }

    fn edit(self, change: impl FnOnce(&mut Map<String, Value>) -> Option<()>) -> Result<()> {
        let file = self.file()?;
        let before: Map<_, _> = read_json(&file)?.unwrap_or_default();
        let mut after = before.clone();
        change(&mut after).with_context(|| {
            format!(
                "`hooks` in {} is not as {self} reads it, and is left as it is. Mend it first.",
                file.display()
            )
        })?;
        let permissions = file.metadata().ok().map(|old| old.permissions());
        if after == before { Ok(()) } else { write_json_with(&file, &after, permissions) }
    }

    /// Marks a handler as ours. A program that is gone or too old would otherwise fail the agent's turn.
    fn ending(self) -> String {
        format!(" hooks run {} || exit 0", if self == Self::Claude { "claude" } else { "codex" })
    }

    fn command(self) -> Result<String> {
        let program = std::env::current_exe()?;
        let program = program.to_str().context("The path of this program is not Unicode.")?;
        Ok(format!("{}{}", shlex::try_quote(program)?, self.ending()))
    }
}

fn is_ours(handler: &Value, ending: &str) -> bool {
    handler["command"].as_str().is_some_and(|command| command.ends_with(ending))
}

fn handlers(group: &mut Value) -> Option<&mut Vec<Value>> {
    group.get_mut("hooks")?.as_array_mut()
}

/// `None` if the settings have another shape. A handler that is there keeps its place and its other keys.
fn add(settings: &mut Map<String, Value>, command: &str, ending: &str) -> Option<()> {
    let events = settings.entry("hooks").or_insert_with(|| json!({})).as_object_mut()?;
    for event in EVENTS {
        let groups = events.entry(event).or_insert_with(|| json!([])).as_array_mut()?;
        match groups.iter_mut().filter_map(handlers).flatten().find(|handler| is_ours(handler, ending)) {
            Some(handler) => handler["command"] = command.into(),
            None => groups.push(
                json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}),
            ),
        }
    }
    Some(())
}

/// Takes along only those lists that it leaves empty.
fn remove(settings: &mut Map<String, Value>, ending: &str) {
    fn empties(list: Option<&mut Vec<Value>>, mut goes: impl FnMut(&mut Value) -> bool) -> bool {
        list.filter(|list| !list.is_empty()).is_some_and(|list| {
            list.retain_mut(|item| !goes(item));
            list.is_empty()
        })
    }
    let events = settings.get_mut("hooks").and_then(Value::as_object_mut);
    let Some(events) = events.filter(|events| !events.is_empty()) else { return };
    events.retain(|_, groups| {
        !empties(groups.as_array_mut(), |group| empties(handlers(group), |handler| is_ours(handler, ending)))
    });
    if events.is_empty() {
        settings.shift_remove("hooks");
    }
}
