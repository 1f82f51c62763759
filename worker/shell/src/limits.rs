//! Bounds on one command line. Past any of them the rest of it is a gap.

pub(crate) const COMMAND_BYTES: usize = 4 << 20;
/// Simple commands in one script.
pub(crate) const COMMANDS: usize = 10_000;
/// Compound commands, quotes, substitutions, wrappers and function calls within one another.
pub(crate) const DEPTH: usize = 32;
/// The grammar reads a `case` twice when it holds an error, so each level doubles the time.
pub(crate) const CASE_DEPTH: usize = 4;
/// Work is counted in bytes produced, and a command or a word counts as this many.
pub(crate) const STEP: usize = 64;
/// The work that any command line may cause, and how much more each of its bytes allows.
pub(crate) const BASE_WORK: usize = 1 << 20;
pub(crate) const WORK_PER_BYTE: usize = 16;
/// A longer `{1..N}` or `seq` stands for some number, not for each.
pub(crate) const RANGE: u64 = 64;
/// Working directories that are told apart after branches.
pub(crate) const DIRECTORIES: usize = 4;
/// Longer values are not matched against patterns, as in `${name%pattern}`, nor taken as a directory.
pub(crate) const MATCHED_BYTES: usize = 1024;
