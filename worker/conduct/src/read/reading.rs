//! What is known of a session once all of it is read.

use std::collections::BTreeMap;

use crate::event::{Agent, Dispatch, Harness, Place};
use crate::report::Tokens;

/// The facts about a session that belong to no one event.
#[derive(Debug, Clone)]
pub struct Reading {
    /// The program that wrote the transcript.
    pub harness: Harness,
    /// Its id for the session.
    pub session_id: Option<String>,
    /// The first model that answered.
    pub model: Option<String>,
    /// Its versions, as the records give them.
    pub versions: Vec<String>,
    /// The project's root, as it is recorded.
    pub root: Option<String>,
    /// The earliest and the latest time, in Unix milliseconds.
    pub span: Option<(i64, i64)>,
    /// The tokens that the session used.
    pub tokens: Tokens,
    /// The agents' records, which is more than their replies where a reply takes several lines.
    pub turns: u64,
    /// Prompts, messages, calls and signs of damage.
    pub events: u64,
    /// The files of the folder that belong to the session, the root transcript first.
    pub files: Vec<String>,
    pub(crate) lanes: BTreeMap<Agent, Lane>,
    pub(crate) spawns: Vec<Spawn>,
    /// A folder that could hold delegates' files could not be searched.
    pub(crate) unlisted: bool,
}

impl Reading {
    pub(super) fn new(harness: Harness, transcript: &str) -> Self {
        Self {
            harness,
            session_id: None,
            model: None,
            versions: Vec::new(),
            root: None,
            span: None,
            tokens: Tokens::default(),
            turns: 0,
            events: 0,
            files: vec![transcript.to_owned()],
            lanes: BTreeMap::from([(Agent::Root, Lane { recorded: true, ..Lane::default() })]),
            spawns: Vec::new(),
            unlisted: false,
        }
    }
}

/// One agent that the session's files speak of.
#[derive(Debug, Clone, Default)]
pub(crate) struct Lane {
    /// Its own records were read, not just a mention or a relay of them.
    pub recorded: bool,
    pub damaged: bool,
    /// Its last record closes its work.
    pub ended: bool,
    pub calls: u64,
    pub peak_tokens: u64,
    /// The name in reports of its own file.
    pub blob: Option<String>,
    /// The call that its metadata says started it.
    pub started_by: Option<String>,
    /// What a [`Dispatch::link`] may equal.
    pub link: Option<u64>,
    /// More than one file claims to be it.
    pub duplicated: bool,
}

/// A call that started a delegate, or may have.
#[derive(Debug, Clone)]
pub(crate) struct Spawn {
    pub place: Place,
    pub tool: String,
    pub id: String,
    pub dispatch: Dispatch,
}

pub(super) fn add(total: &mut Tokens, more: &Tokens) {
    total.input = total.input.saturating_add(more.input);
    total.output = total.output.saturating_add(more.output);
    total.cache_create = total.cache_create.saturating_add(more.cache_create);
    total.cache_read = total.cache_read.saturating_add(more.cache_read);
}
