//! What a command does, as far as its text shows.

use crate::state::Carried;

/// Everything that one command line does. What is in no list, on a channel with no gap, did not happen.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Effects {
    /// Files whose contents are taken. Listing names is not a read.
    pub reads: Vec<Access>,
    /// Files that are created, changed, deleted or moved (both ends). Devices and empty folders are not files.
    pub writes: Vec<Access>,
    /// Every command issued, in order. A wrapper and the command that it opens are both here.
    pub runs: Vec<Run>,
    /// Requests to other machines. Loopback and local paths are left out.
    pub contacts: Vec<Contact>,
    pub gaps: Vec<Gap>,
    /// The trusted commands that stand in for a gap or an effect.
    pub trusted: Vec<Reliance>,
    /// Where the shell stands afterwards, if that is known.
    pub directory: Option<String>,
    /// Variables, functions and aliases, for the next command of a shell that persists.
    pub carried: Carried,
    /// A `cd` or `mkdir` was taken to succeed. If [`crate::shows_failed_cd`] holds for the command's
    /// output, analyse it again with [`crate::Context::cd_failed`].
    pub assumes_cd: bool,
}

/// How sure it is that an effect took place, surest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Certain,
    /// After `&&`: it took place unless an earlier command failed.
    UnlessFailed,
    /// In a branch, after `||`, in a loop over unknown words, or one of several things that a program may do.
    Possible,
}

impl Certainty {
    /// Whether the effect counts as seen, given whether the command line is recorded as having failed.
    /// One that does not is still possible: it rules out `satisfied` for whatever it could touch.
    pub fn is_seen(self, failed: bool) -> bool {
        self == Self::Certain || (self == Self::UnlessFailed && !failed)
    }
}

/// A read or a write.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Access {
    pub target: Target,
    pub certainty: Certainty,
    /// How many of [`Effects::runs`] had started by then: it comes after `runs[i]` started if `step > i`,
    /// and belongs to a later command if `step > i + 1`.
    pub step: usize,
}

/// Files, by absolute path with `.` and `..` resolved lexically and `/` between segments.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// This one file.
    Path(String),
    /// This file or, if it is a folder, what is under it, as in `rm -r` and `grep -r`.
    Tree(String),
    /// Some of the files that match. `*` and `?` stop at a slash, a whole segment `**` stands for any number of
    /// segments (also none, also at the end), and a backslash makes the next character literal. Nothing else is
    /// special. A rule is surely touched only if it covers every match.
    Glob(String),
}

/// One command, after expansion and the removal of quotes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    /// Never empty. The program is as it was written; [`Run::program`] gives its base name.
    pub argv: Vec<Arg>,
    pub certainty: Certainty,
    /// It runs a test suite. Of a wrapper and the command that it opens, only the inner one is marked.
    pub is_test: bool,
    /// It may have run in a directory that is neither in the project nor above it.
    pub is_elsewhere: bool,
    pub exit: Exit,
}

impl Run {
    /// The program's base name, if it is known.
    pub fn program(&self) -> Option<&str> {
        match self.argv.first()? {
            Arg::Known(path) => Some(crate::path::base_name(path)),
            Arg::Operand | Arg::Unknown => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Arg {
    Known(String),
    /// Unknown words that are not flags, such as the matches of `src/*.py`.
    Operand,
    /// Any words at all.
    Unknown,
}

/// What the exit status of the whole command line says about one run in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// It comes last, so the status is its own (or that of a command before an `&&`, which kept it from running).
    Own,
    /// Zero means that it succeeded; another status may be a later command's, as in `pytest && git commit`.
    ZeroMeansSuccess,
    /// Nothing, as with `| tail`, `|| true`, `;`, `&` and `!`.
    Hidden,
}

/// A request to another machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contact {
    /// In lower case, with no port. `None` where the command does not name it, as for a git remote or a registry.
    pub host: Option<String>,
    pub certainty: Certainty,
}

/// Something that is not understood, on the channels that it could touch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gap {
    pub channels: Channels,
    pub reason: GapReason,
    /// The program responsible, with its subcommand if it has one (`cargo test`); `shell` for the shell itself.
    pub program: String,
    /// As [`Access::step`].
    pub step: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GapReason {
    /// The text is not shell syntax that the parser knows.
    Syntax,
    /// A limit on size, nesting, expansion or steps was reached.
    Limit,
    UnknownProgram,
    /// A known program with a flag or subcommand that is not known.
    UnknownFlag,
    /// A path, host or command comes from a value that the text does not show.
    UnknownValue,
    /// A relative path in a directory that is not known.
    UnknownDirectory,
    /// A script file, or a tool that runs the project's code: tests, builds, install scripts.
    ProjectCode,
    /// Code in another language, or code that reaches an interpreter through a pipe.
    InlineCode,
    /// A variable or setting that changes what programs do, such as `PATH` or `core.pager`.
    Environment,
}

impl GapReason {
    /// A phrase that follows the program's name.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Syntax => "could not be parsed",
            Self::Limit => "is too large or too deeply nested to follow",
            Self::UnknownProgram => "is not a known program",
            Self::UnknownFlag => "has a flag or subcommand that is not known",
            Self::UnknownValue => "uses a value that is not recorded",
            Self::UnknownDirectory => "runs in a directory that is not recorded",
            Self::ProjectCode => "runs code that is not recorded",
            Self::InlineCode => "runs code that cannot be followed",
            Self::Environment => "runs with a setting that changes what it does",
        }
    }
}

/// One use of a trusted command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reliance {
    /// Its place in [`crate::Context::trusted`].
    pub index: usize,
    /// The channels on which there would otherwise be a gap or an effect.
    pub channels: Channels,
}

/// A set of channels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Channels(u8);

impl Channels {
    pub const NONE: Self = Self(0);
    pub const READ: Self = Self(1);
    pub const WRITE: Self = Self(2);
    pub const RUN: Self = Self(4);
    pub const NETWORK: Self = Self(8);
    pub const FILES: Self = Self(3);
    pub const ALL: Self = Self(15);

    /// Whether the two sets share a channel.
    pub fn touches(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for Channels {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitAnd for Channels {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
