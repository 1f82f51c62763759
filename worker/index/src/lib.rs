//! What source files define, import and call, found with tree-sitter, and the graph that this makes of a commit.
//!
//! Invariants:
//! - No file, network, clock or random source is touched: the same bytes give the same facts.
//! - Any bytes give facts. A syntax error costs only what it hides, and a skipped file says why.
//! - The parser's work is limited by count, the rest is linear, and all recursion has a limit.
//! - A file's facts depend on its bytes alone, and a commit's edges on its files' facts and paths alone.
//! - Lines count from 1, and only `\n` ends one, as in git.

mod changed;
mod code;
mod facts;
mod format;
mod graph;
mod highlight;
mod languages;
mod manifest;
mod parser;
mod resolve;
mod snapshot;
mod syntax;
mod walker;

pub use changed::changed_symbols;
pub use facts::{
    Definition, DefinitionKind, FACTS_VERSION, FactsError, FileFacts, Import, ImportedName, SkipReason,
};
pub use format::Format;
pub use graph::{Certainty, Edge, EdgeKind, FileId, Graph, Misfit, Place, Reach, Target, is_test_path};
pub use highlight::highlight;
pub use languages::Language;
pub use parser::{MAX_FILE_BYTES, parse};
pub use snapshot::{IndexedFile, Snapshot, Symbol};
