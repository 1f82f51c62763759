//! Signed records of what TraceGate found: an in-toto statement in a DSSE envelope, signed with Ed25519.
//!
//! Invariants:
//! - No file, network, clock or random source is touched: callers hand over bytes, the time and a key's seed.
//! - A statement has one envelope under one key, so no byte of the file can change unnoticed.
//! - Nothing of a statement is read before its signature holds, and a part that is not known is refused.
//! - A hash is of the very bytes that were judged, even if the file grew meanwhile.
//! - A statement holds no text of a transcript, and no path above the transcript's folder.

mod conduct;
mod envelope;
mod files;
mod gate;
mod keys;
mod recompute;
mod statement;

pub use conduct::{Claim, Conduct, Line, Outcome, Provenance, Rules, Said, Status};
pub use envelope::CheckError;
pub use files::{FileDigest, Hashing};
pub use gate::{AttestedFinding, AttestedFix, AttestedGate, AttestedSession, GateStatement};
pub use keys::{KeyError, PrivateKey, PublicKey};
pub use recompute::{Comparison, Finding, Given, Part};
pub use statement::{Predicate, Statement, Verifier};
