//! Mirrors, history and diffs, on libgit2. Every call blocks.
//!
//! Invariants:
//! - Of repositories, only a mirror is ever written to. It is a cache, and is rebuilt when it is found damaged.
//! - Everything is read from git's objects: a link is only its target's text. Uncommitted work, or a patch,
//!   is first made into a commit, in a temporary store.
//! - Trees and diffs depend on the objects alone. No attribute or git setting changes them.
//! - libgit2 opens no socket and sees no URL or token of a server: `tracegate_net` carries its bytes.

mod blame;
mod branches;
mod changes;
mod clone;
mod error;
mod export;
mod fetch;
mod history;
mod log;
mod mirror;
mod remote;
mod renames;
mod repository;
mod scratch;
mod setup;
mod transport;
mod tree;
mod walk;
mod work_tree;

pub use blame::{Blame, BlamedLines, Origin};
pub use changes::MAX_TEXT_BYTES;
pub use error::GitError;
pub use history::Commit;
pub use log::Log;
pub use remote::{CHECKPOINT_REFS, Remote, RemoteRefs};
pub use repository::Repository;
pub use scratch::{MadeUp, Replacement};
pub use walk::Stop;
pub use work_tree::WorkTree;
