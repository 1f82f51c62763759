//! Deterministic verdicts on what a coding agent did, from the transcript that its harness wrote.
//!
//! Invariants:
//! - No file, network, clock or random source is touched: a [`Folder`] hands over the bytes, and the
//!   same bytes give the same report.
//! - What was not seen is never `satisfied`. Damage, unknown tools and missing delegates are gaps on
//!   the claims that they could bear on, and a violation that was seen stands despite any gap.
//! - Transcripts are read once, as a stream. Tool output is checked for damage but never copied.
//! - A bad line is a value, not an abort: only a file that is no transcript at all is an [`Error`].
//!
//! [`verify`] gives the report. [`read()`] gives the [`event`]s that it is made from.

#![warn(missing_docs)]

mod error;
pub mod event;
mod folder;
mod judge;
mod lineage;
pub mod policy;
mod read;
pub mod report;
mod workspace;

pub use error::Error;
pub use folder::{Concatenation, Folder};
pub use judge::authorship::{Authors, Authorship, Passage};
pub use read::reading::Reading;
pub use read::{MAX_CORRUPT_LINES, MAX_DECOMPRESSED_BYTES, MAX_LINE_BYTES, MAX_LINES, read};

/// A session to verify, and what else is known about it.
#[derive(Clone, Copy)]
pub struct Session<'a> {
    /// The folder that holds the transcript. Delegates' files are looked for in it and below it.
    pub folder: &'a dyn Folder,
    /// The transcript's file name in that folder.
    pub transcript: &'a str,
    /// The role that the root agent is bound to.
    pub role: Option<&'a str>,
    /// Records of the harness's sub-agent hooks: JSON Lines, or one array.
    pub lineage_hooks: Option<&'a [u8]>,
    /// The launcher's account of which delegates there should be.
    pub capture_manifest: Option<&'a [u8]>,
}

/// Judges a session by a policy. Without one, the report has no verdicts and is otherwise the same.
pub fn verify(session: &Session<'_>, policy: Option<&policy::Policy>) -> Result<report::Report, Error> {
    verify_watched(session, policy, &mut |_| ())
}

/// Fails as [`verify`] would for these [`Session::lineage_hooks`].
pub fn check_hooks(hooks: &[u8]) -> Result<(), Error> {
    lineage::hooks::parse(hooks).map(drop)
}

/// Like [`verify`], and hands each event to `watch` as it is judged.
pub fn verify_watched(
    session: &Session<'_>,
    policy: Option<&policy::Policy>,
    watch: &mut dyn FnMut(&event::Event<'_>),
) -> Result<report::Report, Error> {
    let hooks = session.lineage_hooks.map(lineage::hooks::parse).transpose()?.unwrap_or_default();
    let manifest = session.capture_manifest.map(lineage::manifest::Manifest::parse).transpose()?;
    let mut judge = judge::Judge::new(policy);
    let reading = read(session.folder, session.transcript, &mut |event| {
        judge.event(event);
        watch(event);
    })?;
    let family = lineage::assess(&reading, hooks, manifest.as_ref());
    Ok(judge.report(&reading, family, session.role))
}
