//! Writes a session's events as they stream by: in pages, and in a lane for each agent.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use tracegate_conduct::event::{Action, Agent, Event, Kind};
use tracegate_conduct::report::{Lineage, Pointer};
use tracegate_domain::{EventAddress, SessionEvent, SessionLane, StoredEvent, Timestamp};
use tracegate_store::{Error, Result, TextWriter};

use super::wording::{self, label};

const PAGE_EVENTS: usize = 100;
/// What a page holds of a text or an output. The whole is stored apart.
const SHOWN_BYTES: usize = 1_200;
/// Further delegates share the last lane.
const MAX_LANES: usize = 500;
/// Past this many events on open pages, all pages are ended early.
const MAX_OPEN_EVENTS: usize = 5_000;
/// Later events are on their pages, but no verdict links to them. This bounds the memory.
const MAX_LINKED_EVENTS: u64 = 500_000;

#[derive(Default)]
pub struct LaidOut {
    pub lanes: Vec<SessionLane>,
    pub pages: Vec<Vec<Range<u64>>>,
    /// By file, line and call, since a line may hold several. A line's first event also stands for the line.
    addresses: HashMap<(Arc<str>, u64, Option<u64>), EventAddress>,
}

impl LaidOut {
    pub fn address(&self, pointer: &Pointer) -> Option<EventAddress> {
        self.find(pointer.file.as_str().into(), pointer.line_index, pointer.call)
    }

    pub fn address_of(&self, place: &tracegate_conduct::event::Place) -> Option<EventAddress> {
        self.find(place.file.clone(), place.line, place.call)
    }

    fn find(&self, file: Arc<str>, line: u64, call: Option<u64>) -> Option<EventAddress> {
        let at = |call| self.addresses.get(&(file.clone(), line, call));
        at(call).or_else(|| at(None)).copied()
    }
}

pub struct Timeline<'w> {
    writer: &'w mut TextWriter,
    written: LaidOut,
    lane_of: HashMap<Agent, usize>,
    open: Vec<Vec<StoredEvent>>,
    open_events: usize,
    count: u64,
    failure: Option<Error>,
}

impl<'w> Timeline<'w> {
    pub fn new(writer: &'w mut TextWriter) -> Self {
        let (written, lane_of, open) = Default::default();
        let mut timeline = Self { writer, written, lane_of, open, open_events: 0, count: 0, failure: None };
        timeline.lane(&Agent::Root);
        timeline
    }

    pub fn add(&mut self, event: &Event<'_>) {
        if self.failure.is_none() {
            self.failure = self.write(event).err();
        }
    }

    pub fn finish(mut self, lineage: &Lineage) -> Result<LaidOut> {
        self.failure.take().map_or(Ok(()), Err)?;
        for agent in &lineage.lanes {
            self.lane(agent);
        }
        for agent in &lineage.checked_lanes {
            let lane = self.lane(agent);
            self.written.lanes[lane].captured = true;
        }
        self.end_pages()?;
        Ok(self.written)
    }

    fn write(&mut self, event: &Event<'_>) -> Result<()> {
        let Some(wording::Wording { kind, title, outcome, text, output }) = wording::of(event.kind) else {
            return Ok(());
        };
        let (place, opens_lane) = match event.kind {
            Kind::Call { call, .. } => (&call.place, self.delegate(&call.action)),
            _ => (event.place, None),
        };
        self.count += 1;
        let (number, line, time) = (self.count, place.line + 1, place.time.map(Timestamp));
        let clipped = text.len().max(output.len()) > SHOWN_BYTES;
        let file = place.file.to_string();
        let mut shown = SessionEvent {
            number,
            kind,
            title,
            outcome,
            file,
            line,
            time,
            text,
            output,
            clipped,
            opens_lane,
        };
        let whole = clipped.then(|| self.writer.append(shown.plain_text().as_bytes())).transpose()?;
        for text in [&mut shown.text, &mut shown.output] {
            *text = wording::start(text, SHOWN_BYTES);
        }

        let index = self.lane(&place.agent);
        let lane = &mut self.written.lanes[index];
        lane.events += 1;
        (lane.start, lane.end) = (lane.start.into_iter().chain(time).min(), lane.end.max(time));
        let address = EventAddress { lane: index, page: lane.pages + 1, event: number, line };
        let keys = [(place, place.call), (place, None), (event.place, None)];
        for (place, call) in keys.into_iter().filter(|_| number <= MAX_LINKED_EVENTS) {
            self.written.addresses.entry((place.file.clone(), place.line, call)).or_insert(address);
        }
        self.open[index].push((shown, whole));
        self.open_events += 1;
        match self.open[index].len() {
            PAGE_EVENTS => self.end_page(index),
            _ if self.open_events > MAX_OPEN_EVENTS => self.end_pages(),
            _ => Ok(()),
        }
    }

    /// The lane of the delegate that a call starts, which takes the name of its task.
    fn delegate(&mut self, action: &Action) -> Option<usize> {
        let Action::Delegate(dispatch) = action else { return None };
        let lane = self.lane(&Agent::Subagent { id: dispatch.child.clone()? });
        if let Some(task) = dispatch.description.as_ref().filter(|_| lane < MAX_LANES) {
            self.written.lanes[lane].title = label(task);
        }
        Some(lane)
    }

    fn lane(&mut self, agent: &Agent) -> usize {
        if let Some(lane) = self.lane_of.get(agent) {
            return *lane;
        }
        let lane = self.open.len();
        let title = match agent {
            _ if lane > MAX_LANES => return MAX_LANES,
            _ if lane == MAX_LANES => "All further delegates".to_owned(),
            Agent::Root => "Main agent".to_owned(),
            Agent::Subagent { id } => format!("Delegate {}", label(id)),
        };
        self.written.lanes.push(SessionLane { title, ..SessionLane::default() });
        self.written.pages.push(Vec::new());
        self.open.push(Vec::new());
        self.lane_of.insert(agent.clone(), lane);
        lane
    }

    fn end_pages(&mut self) -> Result<()> {
        (0..self.open.len()).try_for_each(|lane| self.end_page(lane))
    }

    fn end_page(&mut self, lane: usize) -> Result<()> {
        let mut page = std::mem::take(&mut self.open[lane]);
        if !page.is_empty() {
            // A call comes with its result, which may be long after it was made.
            for of_file in page.chunk_by_mut(|(a, _), (b, _)| a.file == b.file) {
                of_file.sort_by_key(|(event, _)| event.line);
            }
            self.open_events -= page.len();
            self.written.pages[lane].push(self.writer.append_json(&page)?);
            self.written.lanes[lane].pages += 1;
        }
        Ok(())
    }
}
