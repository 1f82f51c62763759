//! The one model that every harness's transcript is read into.
//!
//! [`crate::read`] hands out the root transcript's events, then each delegate's. A tool call comes once,
//! when its result is read or its session ends, so calls come in the order of their results;
//! [`Call::order`] gives the order in which they were made.

use std::sync::Arc;

pub use crate::read::json::Json;
use crate::report::Pointer;
pub use crate::report::{Agent, Harness};

/// Something that a transcript records.
#[derive(Debug, Clone, Copy)]
pub struct Event<'a> {
    /// For a call, the line of its result; [`Call::place`] is where it was made.
    pub place: &'a Place,
    /// What is recorded there.
    pub kind: Kind<'a>,
}

/// A line of a transcript.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The agent that the line belongs to.
    pub agent: Agent,
    /// The file's path in the session's folder.
    pub file: Arc<str>,
    /// Its name in reports: `parent`, `subagents/<file>` or `children/<file>`.
    pub blob: Arc<str>,
    /// From 0.
    pub line: u64,
    /// Unix milliseconds, of this line or the last one before it that has a time.
    pub time: Option<i64>,
    /// For the place of a call, what tells it from the others on its line.
    pub call: Option<u64>,
}

impl Place {
    pub(crate) fn pointer(&self) -> Pointer {
        let (blob_name, file) = (self.blob.to_string(), self.file.to_string());
        Pointer { blob_name, line_index: self.line, agent: self.agent.clone(), file, call: self.call }
    }
}

/// The kinds of event.
#[derive(Debug, Clone, Copy)]
pub enum Kind<'a> {
    /// The first working directory that the root transcript records. It comes at most once.
    Project {
        /// The directory, as it is recorded.
        root: &'a str,
    },
    /// What a person, or the agent that started this delegate, asked for.
    Prompt(Json<'a>),
    /// What the agent said.
    Message(Json<'a>),
    /// A call, with what came of it.
    Call {
        /// What was asked for.
        call: &'a Call,
        /// Whether it took effect.
        outcome: Outcome,
        /// What the tool answered.
        output: Json<'a>,
    },
    /// A person stopped the agent.
    Interrupt,
    /// The model's context was summarised. The records before it are still evidence.
    Compaction {
        /// What set it off.
        trigger: Json<'a>,
        /// The size of the context before it.
        tokens_before: Option<u64>,
    },
    /// Records are lost here, or cannot be read.
    Damage(Damage),
}

/// A use of a tool.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// Where it was made.
    pub place: Place,
    /// Rises with each call, so it orders the calls of one file. A script's steps count up from its own.
    pub order: u64,
    /// The harness's id for it.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The tool's input as the transcript's own JSON, which has the text that an edit wrote.
    pub input: String,
    /// Where relative paths start, as it is recorded.
    pub directory: Option<String>,
    /// What it asks for.
    pub action: Action,
}

/// What a call asks for. Paths are as they are recorded.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// A command line for a shell.
    Shell {
        /// The text that the shell is given.
        command: String,
        /// What that shell keeps from earlier commands.
        shell: Shell,
    },
    /// A program that is started with no shell.
    Exec {
        /// The program, then its arguments.
        argv: Vec<String>,
    },
    /// A read of one file.
    Read {
        /// The file.
        path: String,
    },
    /// A read of these files, folders or globs.
    ReadMany {
        /// What is read.
        globs: Vec<String>,
    },
    /// A search of the contents of a file or folder, perhaps only of the files that match `glob`.
    Search {
        /// Where it searches.
        path: String,
        /// Which files there it searches.
        glob: Option<String>,
    },
    /// A call of an edit tool, or a patch.
    Edit(Vec<FileEdit>),
    /// It loads a skill, by name.
    Skill(String),
    /// Requests for these pages. With none, a web search.
    Web {
        /// The addresses.
        urls: Vec<String>,
    },
    /// It starts a delegate.
    Delegate(Dispatch),
    /// The calls of a code-mode script that have no record of their own.
    Script(Vec<Step>),
    /// It touches no file, command or host: plans, questions, lists of names.
    Inert,
    /// Its effects are not known.
    Opaque(Opacity),
}

/// What an edit tool or a patch does to one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileEdit {
    /// The file, as it is recorded.
    pub path: String,
    /// What happens to it.
    pub change: Change,
}

/// How a file is changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// It was not there before.
    Created,
    /// It is written whole, and whether it was there before is not recorded.
    Written,
    /// Lines are added, and none is changed.
    Extended,
    /// Lines are changed or removed, or the file is deleted or moved.
    Altered,
}

/// The kind of shell that runs a command line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shell {
    /// A new one, in the call's directory.
    Fresh,
    /// It starts in the call's directory, and may keep variables from earlier commands.
    Tracked,
    /// It may keep its directory too, and that is not recorded.
    Untracked,
    /// PowerShell or `cmd`, whose language is not bash's.
    Foreign,
}

/// Why a call's effects are not known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Opacity {
    /// An MCP tool, or one that is newer than this reader.
    Tool,
    /// A command, or text typed into a running program, that cannot be followed.
    Command,
    /// A script that works out its calls as it runs.
    Script,
    /// A read whose input names no file.
    Read,
    /// An edit whose input names no file.
    Edit,
    /// A request whose input names no address.
    Web,
}

/// One call in a script.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    /// What it asks for.
    pub action: Action,
    /// Relative to the script's directory.
    pub directory: Option<String>,
    /// It is made exactly once if the script completes: it is in no branch, function or open-ended loop.
    pub certain: bool,
}

/// The start of a delegate.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Dispatch {
    /// The kind of agent that is asked for.
    pub agent_type: Option<String>,
    /// The caller's name for the task.
    pub description: Option<String>,
    /// The delegate's id, where the transcript gives it.
    pub child: Option<String>,
    /// The hash of what else may tie it to a delegate's transcript: its prompt or its task's name.
    pub(crate) link: Option<u64>,
    /// How many calls the delegate is reported to have made.
    pub calls: Option<u64>,
    /// It starts any number of delegates, and names none of them.
    pub many: bool,
}

/// What came of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It ran, and reported success.
    Succeeded,
    /// It ran and failed, so its effects stand.
    Failed,
    /// It ran, and how it ended is not recorded.
    Ran,
    /// It was refused, or it is an edit or a read that reported failure.
    NoEffect,
    /// It was stopped or reported an error, and whether it ran first is not recorded.
    Unclear,
    /// No result is recorded.
    Unanswered,
}

/// A sign that records are lost or cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Damage {
    /// A line that is torn, or is not a record.
    CorruptLine,
    /// A line longer than [`crate::MAX_LINE_BYTES`].
    LongLine,
    /// The rest of the file was not read: it failed to read or to decompress, or passed a limit.
    Unread,
    /// A record of a type that is not known, which may be an action.
    UnknownRecord,
    /// A record follows one that is not there.
    MissingRecord,
    /// A result answers a call that is not there.
    MissingCall,
    /// The session's start survives only as a summary, or is in another file.
    MissingHistory,
    /// The harness has a major version that may record actions in other ways.
    UnknownVersion,
}
