//! Whether every delegate of a session is accounted for.
//!
//! It is, when each call that starts one has a whole transcript, and no hook or manifest tells otherwise.

pub(crate) mod hooks;
pub(crate) mod manifest;

use std::collections::{BTreeMap, BTreeSet};

use manifest::Manifest;

use crate::Reading;
use crate::read::reading::{Lane, Spawn};
use crate::report::LineageGapReason::{self, *};
use crate::report::{
    Agent, BlindSpot, Blindness, Completeness, EventType, Evidence, Fanout, Harness, Hook, Lineage,
    LineageGap, MAX_EVIDENCE,
};

pub(crate) struct Family {
    pub lineage: Lineage,
    /// The first of the gaps, as blind spots of every claim that includes delegates.
    pub missing: Vec<BlindSpot>,
}

pub(crate) fn assess(reading: &Reading, hooks: Vec<Hook>, manifest: Option<&Manifest>) -> Family {
    let is_ours = |hook: &Hook| {
        let parent = &hook.parent_session_id;
        reading.session_id.as_ref().is_none_or(|id| id == parent)
            || reading.lanes.contains_key(&delegate(parent))
    };
    let hooks: Vec<_> = hooks.into_iter().filter(is_ours).collect();
    let mut audit = Audit {
        reading,
        observed: reading.lanes.keys().cloned().collect(),
        gaps: Vec::new(),
        missing: Vec::new(),
        faulted: BTreeSet::new(),
    };
    audit.spawns();
    audit.lanes();
    audit.hooks(&hooks);
    if let Some(manifest) = manifest {
        audit.manifest(manifest);
    }
    let Audit { observed, gaps, missing, faulted, .. } = audit;
    let completeness = match (gaps.is_empty(), manifest) {
        (false, _) => Completeness::ObservedPartial,
        (true, Some(_)) => Completeness::CoverageComplete,
        (true, None) if observed.len() == 1 => Completeness::RootOnly,
        (true, None) => Completeness::ObservedCompleteByHarness,
    };
    let lineage = Lineage {
        completeness,
        lanes: observed.union(&faulted).cloned().collect(),
        checked_lanes: reading
            .lanes
            .iter()
            .filter(|(_, lane)| lane.recorded)
            .map(|(agent, _)| agent.clone())
            .collect(),
        observed_delegates: observed.into_iter().filter(|agent| *agent != Agent::Root).collect(),
        fanout_calls: reading.spawns.iter().map(fanout).collect(),
        hooks,
        gaps,
    };
    Family { lineage, missing }
}

fn delegate(id: &str) -> Agent {
    Agent::Subagent { id: id.to_owned() }
}

fn fanout(spawn: &Spawn) -> Fanout {
    Fanout {
        tool_name: spawn.tool.clone(),
        pointer: spawn.place.pointer(),
        tool_use_id: Some(spawn.id.clone()).filter(|id| !id.is_empty()),
        agent_type: spawn.dispatch.agent_type.clone(),
        description: spawn.dispatch.description.clone(),
    }
}

struct Audit<'a> {
    reading: &'a Reading,
    observed: BTreeSet<Agent>,
    gaps: Vec<LineageGap>,
    missing: Vec<BlindSpot>,
    /// Agents that have a gap already. One is enough.
    faulted: BTreeSet<Agent>,
}

impl Audit<'_> {
    fn spawns(&mut self) {
        let reading = self.reading;
        let named: BTreeSet<_> =
            reading.spawns.iter().filter_map(|spawn| spawn.dispatch.child.as_deref()).map(delegate).collect();
        // The delegates that no call names, by what else ties each to a call.
        let (mut by_call, mut by_link) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (agent, lane) in reading.lanes.iter().rev().filter(|(agent, _)| **agent != Agent::Root) {
            match &lane.started_by {
                Some(call) => drop(by_call.insert(call, agent)),
                None if !named.contains(agent) => by_link.entry(lane.link.as_ref()).or_default().push(agent),
                None => {}
            }
        }
        for spawn in &reading.spawns {
            let dispatch = &spawn.dispatch;
            let by_metadata = by_call.get(&spawn.id).copied();
            let child = dispatch.child.as_deref().map(delegate).or_else(|| {
                // Only Codex has delegates whose first line gives a parent and no more.
                let unlinked = (reading.harness == Harness::Codex).then_some(None);
                let mut links = [dispatch.link.as_ref().map(Some), unlinked].into_iter().flatten();
                by_metadata.or_else(|| links.find_map(|link| by_link.get_mut(&link)?.pop())).cloned()
            });
            let lane = child
                .as_ref()
                .and_then(|child| reading.lanes.get(child))
                .filter(|lane| lane.recorded || lane.damaged);
            let is_whole = |lane: &Lane| dispatch.calls.map_or(lane.ended, |calls| lane.calls >= calls);
            let reason = match lane {
                _ if dispatch.many => Some(HarnessLineageUnsupported),
                None => Some(DelegateCallWithoutChildTranscript),
                Some(_) if by_metadata.is_some() && by_metadata != child.as_ref() => {
                    Some(DispatchLinkMismatch)
                }
                Some(lane) => (!is_whole(lane)).then_some(DelegateTranscriptUnreadable),
            };
            self.observed.extend(child.clone());
            if let Some(reason) = reason {
                self.gap(reason, child, Some(spawn), None);
            }
        }
    }

    fn lanes(&mut self) {
        let calls: BTreeSet<_> = self.reading.spawns.iter().map(|spawn| &spawn.id).collect();
        for (agent, lane) in self.reading.lanes.iter().filter(|(agent, _)| **agent != Agent::Root) {
            let reason = match lane {
                Lane { duplicated: true, .. } => DuplicateChildSessionId,
                Lane { damaged: true, .. } => DelegateTranscriptUnreadable,
                Lane { recorded: false, calls: 0, blob: None, .. } => MetadataWithoutChildTranscript,
                Lane { recorded: false, .. } => DelegateCallWithoutChildTranscript,
                // The call is in no file that was read, so its maker is missing.
                Lane { started_by: Some(call), .. } if !calls.contains(call) => DispatchLinkMismatch,
                _ => continue,
            };
            self.gap(reason, Some(agent.clone()), None, None);
        }
        if self.reading.unlisted {
            self.gap(DelegateTranscriptUnreadable, None, None, None);
        }
    }

    fn hooks(&mut self, hooks: &[Hook]) {
        let calls: BTreeSet<_> = self.reading.spawns.iter().map(|spawn| &spawn.id).collect();
        for hook in hooks {
            let agent = hook.fields.get("agentId").map(|id| delegate(id));
            let is_seen = match &agent {
                Some(agent) => self.is_recorded(agent),
                None => hook.fields.get("toolUseId").is_some_and(|id| calls.contains(id)),
            };
            self.observed.extend(agent.clone());
            if !is_seen {
                self.gap(LaunchRecordExpectedButUnobserved, agent, None, Some(hook));
            }
        }
    }

    fn manifest(&mut self, manifest: &Manifest) {
        let (reached, doubtful) = manifest.walk();
        for agent in &reached {
            if !self.is_recorded(agent) {
                self.gap(LaunchRecordExpectedButUnobserved, Some((*agent).clone()), None, None);
            }
        }
        let unlisted = self.observed.iter().filter(|agent| !reached.contains(agent));
        for agent in unlisted.chain(doubtful).cloned().collect::<Vec<_>>() {
            self.gap(DispatchLinkMissing, Some(agent), None, None);
        }
    }

    fn is_recorded(&self, agent: &Agent) -> bool {
        self.reading.lanes.get(agent).is_some_and(|lane| lane.recorded)
    }

    fn gap(
        &mut self,
        reason: LineageGapReason,
        agent: Option<Agent>,
        spawn: Option<&Spawn>,
        hook: Option<&Hook>,
    ) {
        if agent.as_ref().is_some_and(|agent| !self.faulted.insert(agent.clone())) {
            return;
        }
        if self.missing.len() < MAX_EVIDENCE {
            let source = match &agent {
                Some(Agent::Subagent { id }) => format!("the delegate {id}"),
                Some(Agent::Root) => "the root agent".to_owned(),
                None => "a delegate".to_owned(),
            };
            let evidence = spawn.map(|spawn| Evidence {
                at: spawn.place.pointer(),
                event_type: EventType::Tool,
                detail: format!("started it with {}", spawn.tool),
            });
            self.missing.push(BlindSpot {
                kind: Blindness::MissingDelegate,
                source,
                detail: describe(reason).to_owned(),
                evidence,
            });
        }
        self.gaps.push(LineageGap {
            reason,
            blob_name: agent.as_ref().and_then(|agent| self.reading.lanes.get(agent)?.blob.clone()),
            agent,
            hook_event: hook.map(|hook| hook.event),
            tool_use_id: spawn.map(|spawn| &spawn.id).or_else(|| hook?.fields.get("toolUseId")).cloned(),
        });
    }
}

fn describe(reason: LineageGapReason) -> &'static str {
    match reason {
        DelegateTranscriptUnreadable => "has a transcript that is not whole",
        HarnessLineageUnsupported => {
            "of a workflow may be missing, since a workflow does not name its agents"
        }
        LaunchRecordExpectedButUnobserved => "is named by a hook or the manifest, and has no transcript",
        DispatchLinkMissing => "is not vouched for by the manifest",
        DispatchLinkMismatch => "has metadata that fits no call",
        DuplicateChildSessionId => "has two transcripts",
        _ => "has no transcript",
    }
}
