//! What the readers write to: it pairs calls with their results and hands out the events.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::json::Json;
use super::reading::{Lane, Reading, Spawn};
use crate::event::{Action, Agent, Call, Damage, Event, Kind, Outcome, Place};

/// Past this many bytes of calls that wait for a result, they are given up as unanswered.
const MAX_WAITING_BYTES: usize = 8 << 20;
/// Roughly what a waiting call takes besides its input.
const CALL_BYTES: usize = 512;
const MAX_VERSIONS: usize = 64;

type Fixed = BuildHasherDefault<DefaultHasher>;

/// Ids, kept as hashes, since a long session has millions.
pub(crate) type Ids = HashSet<u64, Fixed>;

pub(crate) fn hash(value: impl Hash) -> u64 {
    Fixed::default().hash_one(value)
}

pub(super) struct Log<'s> {
    sink: &'s mut dyn FnMut(&Event<'_>),
    pub reading: Reading,
    /// The line that is being read.
    pub at: Place,
    /// Whether the file that is being read is the root transcript.
    pub in_root: bool,
    /// Calls with no result yet, each with the outcome that it has if none comes.
    waiting: BTreeMap<u64, (Call, Outcome)>,
    waiting_bytes: usize,
    made: Ids,
    /// Calls that took effect, by id and input, since harnesses write some of them twice.
    done: Ids,
    order: u64,
}

impl<'s> Log<'s> {
    pub fn new(reading: Reading, sink: &'s mut dyn FnMut(&Event<'_>)) -> Self {
        let at = Place {
            agent: Agent::Root,
            file: reading.files[0].as_str().into(),
            blob: "parent".into(),
            line: 0,
            time: None,
            call: None,
        };
        let (waiting, made, done) = Default::default();
        Self { sink, reading, at, in_root: true, waiting, waiting_bytes: 0, made, done, order: 0 }
    }

    pub fn emit(&mut self, kind: Kind<'_>) {
        if matches!(kind, Kind::Prompt(_) | Kind::Message(_) | Kind::Call { .. } | Kind::Damage(_)) {
            self.reading.events += 1;
        }
        (self.sink)(&Event { place: &self.at, kind });
    }

    pub fn damage(&mut self, damage: Damage) {
        self.lane().damaged = true;
        self.emit(Kind::Damage(damage));
    }

    /// What is known of the agent whose line is being read.
    pub fn lane(&mut self) -> &mut Lane {
        self.reading.lanes.entry(self.at.agent.clone()).or_default()
    }

    pub fn time(&mut self, timestamp: Json<'_>) {
        if let Ok(time) = timestamp.name().parse::<jiff::Timestamp>() {
            let time = time.as_millisecond();
            self.at.time = Some(time);
            let (start, end) = self.reading.span.unwrap_or((time, time));
            self.reading.span = Some((start.min(time), end.max(time)));
        }
    }

    pub fn directory(&mut self, directory: &str) {
        if self.in_root && self.reading.root.is_none() && !directory.is_empty() {
            self.reading.root = Some(directory.to_owned());
            self.emit(Kind::Project { root: directory });
        }
    }

    pub fn model(&mut self, model: Json<'_>) {
        if self.reading.model.is_none() {
            self.reading.model = model.owned().filter(|name| name != "<synthetic>");
        }
    }

    /// Notes the size of the context that a model was given.
    pub fn context(&mut self, tokens: u64) {
        let lane = self.lane();
        lane.peak_tokens = lane.peak_tokens.max(tokens);
    }

    /// Notes the harness's version, which is damage unless its major number is one of `known`.
    pub fn version(&mut self, version: Json<'_>, known: &[&str]) {
        let Some(version) = version.string() else { return };
        let versions = &mut self.reading.versions;
        if versions.len() < MAX_VERSIONS && !versions.iter().any(|seen| *seen == version) {
            versions.push(version.to_string());
        }
        let major = version.split('.').next().unwrap_or_default();
        if !version.is_empty() && !known.contains(&major) {
            self.damage(Damage::UnknownVersion);
        }
    }

    /// A call that is made on this line.
    pub fn call(
        &mut self,
        id: &str,
        tool: &str,
        input: &str,
        directory: Option<&str>,
        action: Action,
    ) -> Call {
        let order = self.order;
        self.order += if let Action::Script(steps) = &action { 1 + steps.len() as u64 } else { 1 };
        let (id, tool, input) = (id.to_owned(), tool.to_owned(), input.to_owned());
        let directory = directory.map(str::to_owned);
        Call {
            place: Place { call: Some(order), ..self.at.clone() },
            order,
            id,
            tool,
            input,
            directory,
            action,
        }
    }

    /// Keeps a call until its result comes, unless it is a copy of an earlier one.
    pub fn begin(&mut self, call: Call) {
        let key = self.key(&call.id);
        if !self.made.insert(key) {
            let waits = self.waiting.get(&key).is_some_and(|(earlier, _)| earlier.input == call.input);
            if waits || self.done.contains(&hash((key, &call.input))) {
                return;
            }
        }
        self.lane().calls += 1;
        self.wait(key, call, Outcome::Unanswered);
    }

    /// Keeps a call that is still running under a new id, by which its end will be reported.
    pub fn park(&mut self, id: &str, call: Call, outcome: Outcome) {
        self.wait(self.key(id), call, outcome);
    }

    pub fn waiting(&mut self, id: &str) -> Option<&mut Call> {
        let key = self.key(id);
        self.waiting.get_mut(&key).map(|(call, _)| call)
    }

    pub fn take(&mut self, id: &str) -> Option<Call> {
        let (call, _) = self.waiting.remove(&self.key(id))?;
        self.waiting_bytes -= call.input.len() + CALL_BYTES;
        Some(call)
    }

    /// The call that a result answers. It is damage if there never was one.
    pub fn answered(&mut self, id: &str) -> Option<Call> {
        let call = self.take(id);
        if call.is_none() && !self.was_made(id) {
            self.damage(Damage::MissingCall);
        }
        call
    }

    /// Notes a call that needs no result.
    pub fn mark_made(&mut self, id: &str) {
        self.made.insert(self.key(id));
    }

    pub fn was_made(&self, id: &str) -> bool {
        self.made.contains(&self.key(id))
    }

    pub fn finish(&mut self, call: &Call, outcome: Outcome, output: Json<'_>) {
        if outcome != Outcome::NoEffect {
            self.done.insert(hash((hash((&call.place.agent, &call.id)), &call.input)));
            self.note_spawns(call, &call.action);
        }
        self.emit(Kind::Call { call, outcome, output });
    }

    /// Hands out the calls that still wait.
    pub fn flush(&mut self) {
        let mut calls: Vec<_> = std::mem::take(&mut self.waiting).into_values().collect();
        self.waiting_bytes = 0;
        calls.sort_by_key(|(call, _)| call.order);
        let at = self.at.clone();
        for (call, outcome) in calls {
            self.at = call.place.clone();
            self.finish(&call, outcome, Json::default());
        }
        self.at = at;
    }

    fn key(&self, id: &str) -> u64 {
        hash((&self.at.agent, id))
    }

    fn wait(&mut self, key: u64, call: Call, outcome: Outcome) {
        if self.waiting_bytes > MAX_WAITING_BYTES {
            self.flush();
        }
        self.waiting_bytes += call.input.len() + CALL_BYTES;
        if let Some((earlier, outcome)) = self.waiting.insert(key, (call, outcome)) {
            self.waiting_bytes -= earlier.input.len() + CALL_BYTES;
            self.finish(&earlier, outcome, Json::default());
        }
    }

    fn note_spawns(&mut self, call: &Call, action: &Action) {
        match action {
            Action::Delegate(dispatch) => self.reading.spawns.push(Spawn {
                place: call.place.clone(),
                tool: call.tool.clone(),
                id: call.id.clone(),
                dispatch: dispatch.clone(),
            }),
            Action::Script(steps) => steps.iter().for_each(|step| self.note_spawns(call, &step.action)),
            _ => {}
        }
    }
}

/// Checks that each record's parent is somewhere in the file. It may come later.
#[derive(Default)]
pub(super) struct Chain {
    records: Ids,
    awaited: BTreeMap<u64, (Place, Damage)>,
}

impl Chain {
    /// Past this many parents that have not come, the first of them are taken to be missing.
    const MAX_AWAITED: usize = 10_000;

    /// Adds a record, and tells whether it is new.
    pub fn add(&mut self, id: &str) -> bool {
        let id = hash(id);
        self.awaited.remove(&id);
        self.records.insert(id)
    }

    pub fn require(&mut self, parent: &str, damage: Damage, log: &mut Log<'_>) {
        let parent = hash(parent);
        if !self.records.contains(&parent) {
            self.awaited.entry(parent).or_insert_with(|| (log.at.clone(), damage));
            if self.awaited.len() > Self::MAX_AWAITED {
                self.settle(log);
            }
        }
    }

    pub fn settle(&mut self, log: &mut Log<'_>) {
        let mut missing: Vec<_> = std::mem::take(&mut self.awaited).into_values().collect();
        missing.sort_by_key(|(place, damage)| (place.line, *damage));
        let at = log.at.clone();
        for (place, damage) in missing {
            log.at = place;
            log.damage(damage);
        }
        log.at = at;
    }
}
