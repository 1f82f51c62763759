//! A launcher's account of the agents that a session should have.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::Error;
use crate::report::Agent;

#[derive(Deserialize)]
struct Document {
    kind: Option<String>,
    source: Option<String>,
    lanes: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    agent: Agent,
    expected_delegates: Option<Vec<Agent>>,
    captured: Option<bool>,
    delegate_manifest: Option<Delegates>,
}

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Delegates {
    Complete { delegates: Vec<Agent> },
    Unavailable,
}

/// Each lane's delegates. `None` where the lane was not captured, or they are not known.
pub(crate) struct Manifest(BTreeMap<Agent, Option<Vec<Agent>>>);

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let fault = |cause: &str| Error::Manifest(cause.to_owned());
        let document: Document = serde_json::from_slice(bytes).map_err(|error| fault(&error.to_string()))?;
        if document.kind.as_ref().is_some_and(|kind| kind != "expected-launch-boundary") {
            return Err(fault("its only `kind` is `expected-launch-boundary`"));
        }
        if document.source.is_none_or(|source| source != "trusted-launcher") && document.kind.is_some() {
            return Err(fault("its `source` must be `trusted-launcher`"));
        }
        let mut lanes = BTreeMap::new();
        for lane in document.lanes {
            let delegates =
                match (&document.kind, lane.expected_delegates, lane.captured, lane.delegate_manifest) {
                    (Some(_), Some(delegates), ..) => Some(delegates),
                    (Some(_), None, ..) => return Err(fault("a lane has no `expectedDelegates`")),
                    (None, _, Some(true), Some(Delegates::Complete { delegates })) => Some(delegates),
                    (None, _, Some(_), Some(_)) => None,
                    (None, ..) => return Err(fault("a lane needs both `captured` and `delegateManifest`")),
                };
            if lanes.insert(lane.agent, delegates).is_some() {
                return Err(fault("a lane is listed twice"));
            }
        }
        Ok(Self(lanes))
    }

    /// The agents that it leads to from the root, and those of them that it does not vouch for: they are
    /// not listed, not captured, or reached twice, as in a cycle.
    pub fn walk(&self) -> (BTreeSet<&Agent>, BTreeSet<&Agent>) {
        let (mut reached, mut doubtful, mut todo) = (BTreeSet::new(), BTreeSet::new(), vec![&Agent::Root]);
        while let Some(agent) = todo.pop() {
            match (reached.insert(agent), self.0.get(agent)) {
                (true, Some(Some(delegates))) => todo.extend(delegates),
                _ => doubtful.extend([agent]),
            }
        }
        (reached, doubtful)
    }
}
