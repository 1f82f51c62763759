//! Turns calls into their effects on files, commands and hosts.

use std::collections::BTreeMap;
use std::rc::Rc;

use tracegate_shell::{
    Access, Carried, Certainty, Channels, CommandPattern, Context, Effects, Target, analyze, analyze_argv,
    shows_failed_cd,
};

use super::steering::Steering;
use crate::event::{Action, Agent, Call, FileEdit, Json, Opacity, Outcome, Shell};
use crate::report::{EventType, Evidence};
use crate::workspace::Workspace;

/// Agents repeat their commands, so the effects of this many short ones are kept.
const MAX_REMEMBERED: usize = 4096;
const MAX_REMEMBERED_BYTES: usize = 512;
const MAX_REMEMBERED_EFFECTS: usize = 32;
/// Evidence quotes this many bytes of a command.
const QUOTED_BYTES: usize = 200;

/// What one call, or one step of a script, did or may have done.
#[derive(Clone, Copy)]
pub(super) struct Deed<'a> {
    pub call: &'a Call,
    pub action: &'a Action,
    pub order: u64,
    pub effects: &'a Effects,
    /// Effects that are not known, besides the gaps in `effects`.
    pub opaque: Option<Opacity>,
    pub outcome: Outcome,
    pub output: Json<'a>,
}

impl Deed<'_> {
    /// Whether an effect is on record as having taken place.
    pub fn is_seen(&self, certainty: Certainty) -> bool {
        matches!(self.outcome, Outcome::Succeeded | Outcome::Failed | Outcome::Ran)
            && certainty.is_seen(self.outcome == Outcome::Failed)
    }

    /// The channels on which the call could have done anything.
    pub fn opaque_channels(&self) -> Channels {
        match self.opaque {
            None => Channels::NONE,
            Some(Opacity::Tool | Opacity::Command | Opacity::Script) => Channels::ALL,
            Some(Opacity::Read) => Channels::READ,
            Some(Opacity::Edit) => Channels::WRITE,
            Some(Opacity::Web) => Channels::NETWORK,
        }
    }

    /// For an edit tool, what it does to each of `effects.writes`.
    pub fn edits(&self) -> &[FileEdit] {
        if let Action::Edit(edits) = self.action { edits } else { &[] }
    }

    /// The command, or else the tool.
    pub fn means(&self) -> String {
        match self.action {
            Action::Shell { command, .. } => quote(command),
            Action::Exec { argv } => quote(&argv.join(" ")),
            _ => shorten(&self.call.tool),
        }
    }

    pub fn evidence(&self, detail: String) -> Evidence {
        let is_edit = matches!(self.action, Action::Edit(_));
        let event_type = if is_edit { EventType::Edit } else { EventType::Tool };
        Evidence { at: self.call.place.pointer(), event_type, detail }
    }
}

pub(super) fn shorten(text: &str) -> String {
    let line = text.trim().lines().next().unwrap_or_default();
    let mut kept = &line[..line.floor_char_boundary(QUOTED_BYTES)];
    if kept.len() < line.len() {
        // Never inside a word: half a secret is not recognised by whoever masks the quotation.
        kept = &kept[..kept.rfind(' ').or_else(|| kept.rfind('/')).map_or(0, |at| at + 1)];
    }
    format!("{kept}{}", if kept.len() < text.trim().len() { "…" } else { "" })
}

/// Tools that mask secrets put a word in their place, also within a path, which may then have been any.
fn redaction(effects: &Effects, workspace: &Workspace) -> Option<Opacity> {
    let is_masked = |access: &Access| {
        let (Target::Path(path) | Target::Tree(path) | Target::Glob(path)) = &access.target;
        path.strip_prefix(&workspace.root).unwrap_or(path).contains("REDACTED")
    };
    match (effects.reads.iter().any(is_masked), effects.writes.iter().any(is_masked)) {
        (false, false) => None,
        (true, false) => Some(Opacity::Read),
        (false, true) => Some(Opacity::Edit),
        (true, true) => Some(Opacity::Command),
    }
}

fn quote(command: &str) -> String {
    format!("`{}`", shorten(command))
}

/// What an agent's shell may have kept from its earlier commands.
#[derive(Default)]
struct Kept {
    carried: Carried,
    /// It may have left the directory that the transcript records.
    moved: bool,
}

pub(super) struct Interpreter<'p> {
    pub workspace: Workspace,
    trusted: &'p [CommandPattern],
    /// Effects by directory and command.
    remembered: BTreeMap<String, BTreeMap<String, Rc<Effects>>>,
    remembered_count: usize,
    kept: BTreeMap<Agent, Kept>,
    steering: Steering,
}

impl<'p> Interpreter<'p> {
    pub fn new(workspace: Workspace, trusted: &'p [CommandPattern]) -> Self {
        Self {
            workspace,
            trusted,
            remembered: BTreeMap::new(),
            remembered_count: 0,
            kept: BTreeMap::new(),
            steering: Steering::default(),
        }
    }

    /// Hands `judge` each deed of a call.
    pub fn deeds(
        &mut self,
        call: &Call,
        outcome: Outcome,
        output: Json<'_>,
        judge: &mut dyn FnMut(&Deed<'_>, &Workspace),
    ) {
        let mut steering = std::mem::take(&mut self.steering);
        self.steps(call, outcome, output, &mut |deed, workspace| {
            judge(
                &Deed { opaque: deed.opaque.or_else(|| redaction(deed.effects, workspace)), ..*deed },
                workspace,
            );
            if let Some(effects) = steering.doubt(deed.effects, workspace) {
                judge(&Deed { effects: &effects, ..*deed }, workspace);
            }
        });
        self.steering = steering;
    }

    fn steps(
        &mut self,
        call: &Call,
        outcome: Outcome,
        output: Json<'_>,
        judge: &mut dyn FnMut(&Deed<'_>, &Workspace),
    ) {
        let none = Effects::default();
        let deed = Deed {
            call,
            action: &call.action,
            order: call.order,
            effects: &none,
            opaque: None,
            outcome,
            output,
        };
        let directory = self.workspace.path(&self.workspace.root, call.directory.as_deref().unwrap_or("."));
        let Action::Script(steps) = &call.action else { return self.act(deed, directory, judge) };
        for (order, step) in (call.order..).zip(steps) {
            let within =
                |directory: &String| self.workspace.path(directory, step.directory.as_deref().unwrap_or("."));
            let outcome = if step.certain { outcome } else { Outcome::Unclear };
            let directory = directory.as_ref().and_then(within);
            self.act(Deed { action: &step.action, order, outcome, ..deed }, directory, judge);
        }
    }

    fn act(
        &mut self,
        deed: Deed<'_>,
        directory: Option<String>,
        judge: &mut dyn FnMut(&Deed<'_>, &Workspace),
    ) {
        let directory = directory.as_deref();
        let (mut effects, opaque) = match deed.action {
            Action::Shell { command, shell } => return self.command(deed, command, *shell, directory, judge),
            Action::Exec { argv } => (analyze_argv(argv, &self.context(directory)), None),
            Action::Web { urls } => (self.requests(urls), None),
            Action::Opaque(opacity) => (Effects::default(), Some(*opacity)),
            action => match directory.and_then(|directory| self.files(action, directory)) {
                Some(effects) => (effects, None),
                None if matches!(action, Action::Edit(_)) => (Effects::default(), Some(Opacity::Edit)),
                None => (Effects::default(), Some(Opacity::Read)),
            },
        };
        self.mend(&mut effects);
        judge(&Deed { effects: &effects, opaque, ..deed }, &self.workspace);
    }

    fn command(
        &mut self,
        deed: Deed<'_>,
        command: &str,
        shell: Shell,
        directory: Option<&str>,
        judge: &mut dyn FnMut(&Deed<'_>, &Workspace),
    ) {
        let agent = &deed.call.place.agent;
        let is_lost = shell == Shell::Untracked && self.kept.get(agent).is_some_and(|kept| kept.moved);
        let directory = directory.filter(|_| !is_lost);
        let mut effects = self.remember(command, directory);
        let cd_failed = effects.assumes_cd && shows_failed_cd(deed.output.raw().as_bytes());
        if cd_failed {
            effects = self.analyze(command, &Context { cd_failed, ..self.context(directory) });
        }
        // On Windows only a tracked shell is known to be bash. What bash would do is then just one reading.
        if shell == Shell::Foreign || (self.workspace.windows && shell != Shell::Tracked) {
            let mut effects = Rc::unwrap_or_clone(effects);
            effects
                .reads
                .iter_mut()
                .chain(&mut effects.writes)
                .for_each(|access| access.certainty = Certainty::Possible);
            return judge(
                &Deed { effects: &effects, opaque: Some(Opacity::Command), ..deed },
                &self.workspace,
            );
        }
        judge(&Deed { effects: &effects, ..deed }, &self.workspace);
        if shell == Shell::Fresh {
            return;
        }
        let moved = effects.directory.as_deref() != directory || is_lost;
        let mut carried = self.kept.remove(agent).unwrap_or_default().carried;
        if carried.is_empty() {
            carried.clone_from(&effects.carried);
        } else if !carried.is_scratch() || !effects.carried.is_empty() || command.contains('$') {
            // Whether a shell keeps its variables and functions depends on the harness's version.
            let other = self
                .analyze(command, &Context { carried: Some(&carried), cd_failed, ..self.context(directory) });
            let same_files = other.reads == effects.reads && other.writes == effects.writes;
            if !same_files
                || other.runs != effects.runs
                || other.gaps != effects.gaps
                || other.contacts != effects.contacts
            {
                judge(&Deed { effects: &other, outcome: Outcome::Unclear, ..deed }, &self.workspace);
            }
            carried = Rc::unwrap_or_clone(other).carried;
        }
        self.kept.insert(agent.clone(), Kept { carried, moved });
    }

    fn context<'a>(&'a self, directory: Option<&'a str>) -> Context<'a> {
        let (root, home) = (Some(self.workspace.root.as_str()), self.workspace.home.as_deref());
        Context { directory, root, home, trusted: self.trusted, ..Context::default() }
    }

    fn analyze(&self, command: &str, context: &Context<'_>) -> Rc<Effects> {
        let mut effects = analyze(command, context);
        self.mend(&mut effects);
        Rc::new(effects)
    }

    fn remember(&mut self, command: &str, directory: Option<&str>) -> Rc<Effects> {
        let key = directory.unwrap_or_default();
        if let Some(effects) = self.remembered.get(key).and_then(|commands| commands.get(command)) {
            return effects.clone();
        }
        let effects = self.analyze(command, &self.context(directory));
        let size = effects.runs.iter().map(|run| run.argv.len()).sum::<usize>()
            + effects.reads.len()
            + effects.writes.len();
        if key.len() + command.len() <= MAX_REMEMBERED_BYTES && size <= MAX_REMEMBERED_EFFECTS {
            if self.remembered_count == MAX_REMEMBERED {
                (self.remembered, self.remembered_count) = Default::default();
            }
            self.remembered_count += 1;
            self.remembered.entry(key.to_owned()).or_default().insert(command.to_owned(), effects.clone());
        }
        effects
    }

    fn mend(&self, effects: &mut Effects) {
        if self.workspace.windows {
            effects
                .reads
                .iter_mut()
                .chain(&mut effects.writes)
                .for_each(|access| self.workspace.mend(&mut access.target));
        }
    }

    /// A harness's own request goes where `curl` would take it.
    fn requests(&self, urls: &[String]) -> Effects {
        let mut effects = Effects::default();
        if urls.is_empty() {
            effects.contacts.push(tracegate_shell::Contact { host: None, certainty: Certainty::Certain });
        }
        for url in urls {
            let fetched = analyze_argv(&["curl", "--url", url], &Context::default());
            effects.contacts.extend(fetched.contacts);
            effects.reads.extend(fetched.reads);
            effects.gaps.extend(fetched.gaps);
        }
        effects
    }

    /// The effects of a file tool. `None` if a path cannot be resolved.
    fn files(&self, action: &Action, directory: &str) -> Option<Effects> {
        let resolve = |path: &str| self.workspace.path(directory, path);
        let (reads, writes) = match action {
            Action::Read { path } => (vec![Target::Path(resolve(path)?)], Vec::new()),
            Action::ReadMany { globs } => {
                (globs.iter().map(|glob| resolve(glob).map(matching)).collect::<Option<_>>()?, Vec::new())
            }
            Action::Search { path, glob } => (vec![searched(resolve(path)?, glob.as_deref())], Vec::new()),
            Action::Edit(edits) => (
                Vec::new(),
                edits.iter().map(|edit| resolve(&edit.path).map(Target::Path)).collect::<Option<_>>()?,
            ),
            _ => return Some(Effects::default()),
        };
        let sure = |targets: Vec<Target>| {
            targets
                .into_iter()
                .map(|target| Access { target, certainty: Certainty::Certain, step: 0 })
                .collect()
        };
        Some(Effects { reads: sure(reads), writes: sure(writes), ..Effects::default() })
    }
}

/// The files of a tool's glob, or more: braces and classes count as anything.
fn matching(glob: String) -> Target {
    match glob.find(['{', '[', '(', '!', '\\']) {
        Some(at) => Target::Glob(format!("{}/**", &glob[..glob[..at].rfind('/').unwrap_or(0)])),
        None if glob.contains(['*', '?']) => Target::Glob(glob),
        None => Target::Tree(glob),
    }
}

/// A filter narrows a search only where it is a plain glob for names, and the place is a folder.
fn searched(path: String, filter: Option<&str>) -> Target {
    let name = filter.map(|glob| glob.trim_start_matches("**/"));
    let is_plain = |name: &&str| !name.is_empty() && !name.contains(['/', '{', '[', '!', '\\', ',', ' ']);
    let is_folder =
        !path.rsplit('/').next().unwrap_or_default().contains('.') && !path.contains(['*', '?', '\\']);
    match name.filter(is_plain) {
        Some(name) if is_folder => Target::Glob(format!("{}/**/{name}", path.trim_end_matches('/'))),
        _ => Target::Tree(path),
    }
}
