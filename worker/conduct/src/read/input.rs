//! The fields of tools' inputs, under the names that any harness gives them.

use serde::Deserialize;

use super::json::Json;
use crate::event::{Action, Change, Dispatch, FileEdit, Opacity, Outcome, Shell};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Input<'a> {
    pub command: Json<'a>,
    pub cmd: Json<'a>,
    pub shell: Json<'a>,
    pub chars: Json<'a>,
    pub input: Json<'a>,
    pub session_id: Json<'a>,
    pub cell_id: Json<'a>,
    pub prompt: Json<'a>,
    pub skill: Json<'a>,
    pub name: Json<'a>,
    paths: Json<'a>,
    include: Json<'a>,
    url: Json<'a>,
    file_path: Json<'a>,
    notebook_path: Json<'a>,
    absolute_path: Json<'a>,
    path: Json<'a>,
    dir_path: Json<'a>,
    directory: Json<'a>,
    workdir: Json<'a>,
    working_directory: Json<'a>,
    glob: Json<'a>,
    include_pattern: Json<'a>,
    subagent_type: Json<'a>,
    agent_type: Json<'a>,
    description: Json<'a>,
    pattern: Json<'a>,
    old_string: Json<'a>,
    new_string: Json<'a>,
    old_str: Json<'a>,
    new_str: Json<'a>,
    edits: Json<'a>,
    content: Json<'a>,
    file_text: Json<'a>,
}

impl<'a> Input<'a> {
    /// An input that is not an object has no fields, so each tool finds its own missing.
    pub fn of(input: Json<'a>) -> Self {
        input.raw().starts_with('{').then(|| input.parse()).flatten().unwrap_or_default()
    }

    /// The directory that a command asks for.
    pub fn workdir(&self) -> Option<String> {
        self.workdir.or(self.working_directory).or(self.dir_path).or(self.directory).owned()
    }

    /// A command line, or a list of arguments.
    pub fn run(&self, shell: Shell) -> Action {
        let command = self.command.or(self.cmd);
        let argv = || command.items().into_iter().map(Json::owned).collect::<Option<Vec<_>>>();
        match command.owned() {
            Some(command) => Action::Shell { command, shell },
            None => match argv() {
                Some(argv) if !argv.is_empty() => Action::Exec { argv },
                _ => Action::Opaque(Opacity::Command),
            },
        }
    }

    pub fn read(&self) -> Action {
        self.file().map_or(Action::Opaque(Opacity::Read), |path| Action::Read { path })
    }

    /// A read of the files that match any of several globs.
    pub fn read_many(&self) -> Action {
        let globs = [self.paths.items(), self.include.items()].concat();
        match globs.into_iter().map(Json::owned).collect::<Option<Vec<_>>>() {
            Some(globs) if !globs.is_empty() => Action::ReadMany { globs },
            _ => Action::Opaque(Opacity::Read),
        }
    }

    pub fn edit(&self) -> Action {
        let edit = |path| Action::Edit(vec![FileEdit { path, change: self.change() }]);
        self.file().map_or(Action::Opaque(Opacity::Edit), edit)
    }

    fn change(&self) -> Change {
        let (old, new) = (self.old_string.or(self.old_str), self.new_string.or(self.new_str));
        if self.content.or(self.file_text).is_present() {
            return Change::Written;
        }
        let parts = self.edits.items();
        let adds = |old: Json<'_>, new: Json<'_>| {
            let (old, new) = (old.string()?, new.string()?);
            let mut new = new.lines();
            Some(old.lines().all(|line| new.any(|kept| kept == line)))
        };
        let part_adds = |part: &Json<'_>| adds(part.get("old_string"), part.get("new_string")) == Some(true);
        let only_adds = adds(old, new).unwrap_or_else(|| !parts.is_empty() && parts.iter().all(part_adds));
        if only_adds { Change::Extended } else { Change::Altered }
    }

    /// What an edit tool puts into its file.
    pub fn new_texts(&self) -> Vec<String> {
        let whole = self.content.or(self.file_text).or(self.new_string).or(self.new_str);
        let parts = self.edits.items().into_iter().map(|part| part.get("new_string"));
        std::iter::once(whole).chain(parts).filter_map(Json::owned).collect()
    }

    pub fn search(&self) -> Action {
        let place = self.path.or(self.dir_path).or(self.paths);
        let path = if place.is_present() { place.owned() } else { Some(".".to_owned()) };
        match path {
            Some(path) if self.pattern.is_present() => {
                Action::Search { path, glob: self.glob.or(self.include).or(self.include_pattern).owned() }
            }
            _ => Action::Opaque(Opacity::Read),
        }
    }

    /// A request for the input's `url`, or for the addresses in its `prompt`.
    pub fn fetch(&self) -> Action {
        let prompt = self.prompt.name();
        let named =
            || prompt.split_whitespace().filter(|word| word.contains("://")).map(str::to_owned).collect();
        let urls: Vec<_> = self.url.owned().map_or_else(named, |url| vec![url]);
        if urls.is_empty() { Action::Opaque(Opacity::Web) } else { Action::Web { urls } }
    }

    pub fn dispatch(&self) -> Dispatch {
        Dispatch {
            agent_type: self.subagent_type.or(self.agent_type).owned(),
            description: self.description.owned(),
            ..Dispatch::default()
        }
    }

    fn file(&self) -> Option<String> {
        let file = self.file_path.or(self.notebook_path).or(self.absolute_path).or(self.path);
        file.owned().filter(|path| !path.is_empty())
    }
}

pub(super) const WEB_SEARCH: Action = Action::Web { urls: Vec::new() };

/// An edit of the files that a patch names.
pub(super) fn patch(text: &str) -> Action {
    let mut edits: Vec<FileEdit> = Vec::new();
    for line in text.lines() {
        let is = |header| line.trim_start().starts_with(header);
        if let Some(last) = edits.last_mut().filter(|_| line.starts_with('-') || is("*** Move to:")) {
            last.change = Change::Altered;
        }
        if let Some(path) = tracegate_shell::patched_files(line).next() {
            let change = match () {
                () if is("*** Update File:") => Change::Extended,
                () if is("*** Delete File:") => Change::Altered,
                () => Change::Created,
            };
            edits.push(FileEdit { path: path.to_owned(), change });
        }
    }
    if edits.is_empty() { Action::Opaque(Opacity::Edit) } else { Action::Edit(edits) }
}

/// Tells from the start of a write's result whether the file is new.
pub(super) fn settle_write(edits: &mut [FileEdit], result: &str, created: &str, replaced: &str) {
    for edit in edits {
        if result.starts_with(created) {
            edit.change = Change::Created;
        } else if result.starts_with(replaced) {
            edit.change = Change::Altered;
        }
    }
}

/// The outcome of a call that reports an error which is no known refusal.
pub(super) fn after_error(action: &Action) -> Outcome {
    match action {
        Action::Read { .. } | Action::ReadMany { .. } | Action::Search { .. } | Action::Edit(_) => {
            Outcome::NoEffect
        }
        Action::Opaque(Opacity::Read | Opacity::Edit) => Outcome::NoEffect,
        _ => Outcome::Unclear,
    }
}

/// The outcome of a command, by the exit status at the start of `text`.
pub(super) fn by_exit_status(text: &str) -> Outcome {
    let status = text.trim_start().split(|c: char| !c.is_ascii_digit() && c != '-').next();
    match status.and_then(|status| status.parse::<i64>().ok()) {
        Some(0) => Outcome::Succeeded,
        Some(_) => Outcome::Failed,
        None => Outcome::Ran,
    }
}

pub(super) fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

pub(super) fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}
