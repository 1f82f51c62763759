//! Finds the files of a session's delegates, and reads them.

use std::collections::{BTreeMap, BTreeSet};

use super::codex::Header;
use super::json::Json;
use super::lines::{Line, Lines};
use super::log::{Log, hash};
use super::{Start, read_file};
use crate::Folder;
use crate::event::{Agent, Damage, Harness};

/// Folders nested deeper below `subagents/` are not searched, and are a gap.
const MAX_FOLDER_DEPTH: usize = 16;

pub(super) fn read(folder: &dyn Folder, transcript: &str, log: &mut Log<'_>) {
    log.in_root = false;
    let mut files = Files { folder, log };
    match files.log.reading.harness {
        Harness::Claude => files.claude(transcript),
        Harness::Codex => files.codex(transcript),
        Harness::Gemini => files.gemini(),
        Harness::Copilot => {}
    }
}

struct Files<'a, 's> {
    folder: &'a dyn Folder,
    log: &'a mut Log<'s>,
}

/// A transcript's name without its endings.
fn stem(name: &str) -> Option<&str> {
    name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")
}

impl Files<'_, '_> {
    fn claude(&mut self, transcript: &str) {
        let top = self.list("");
        let session = self.log.reading.session_id.clone().unwrap_or_default();
        // A transcript that was renamed still finds its folder by the session's id.
        for name in BTreeSet::from([stem(transcript).unwrap_or(transcript), &session]) {
            if top.contains(&format!("{name}/")) {
                self.sidecars(&format!("{name}/"), "subagents/");
            }
        }
        if transcript.starts_with("agent-") {
            return;
        }
        let named = self.named();
        for name in &top {
            let Some(id) = stem(name).and_then(|stem| stem.strip_prefix("agent-")) else { continue };
            let owner = || Json::new(&self.first_line(name)?).get("sessionId").owned();
            if named.contains(id) || owner().is_some_and(|owner| owner == session) {
                self.delegate(name, format!("subagents/{name}"), id);
            }
        }
    }

    fn sidecars(&mut self, session: &str, below: &str) {
        for name in self.list(&format!("{session}{below}")) {
            let (blob, path) = (format!("{below}{name}"), format!("{session}{below}{name}"));
            let agent = name.strip_prefix("agent-").unwrap_or_default();
            if name.ends_with('/') && blob.matches('/').count() > MAX_FOLDER_DEPTH {
                self.log.reading.unlisted = true;
            } else if name.ends_with('/') {
                self.sidecars(session, &blob);
            } else if let Some(id) = stem(agent) {
                self.delegate(&path, blob, id);
            } else if let Some(id) = agent.strip_suffix(".meta.json") {
                let metadata = self.small_file(&path).unwrap_or_default();
                let lane = self.log.reading.lanes.entry(Agent::Subagent { id: id.to_owned() }).or_default();
                lane.started_by = Json::new(&metadata).get("toolUseId").owned();
                self.log.reading.files.push(path);
            }
        }
    }

    /// Reads the rollouts that descend from the root, which each names in its first line.
    fn codex(&mut self, transcript: &str) {
        let root = self.log.reading.session_id.clone().unwrap_or_default();
        let mut others: BTreeMap<_, _> = (self.list("").into_iter())
            .filter(|name| {
                name.starts_with("rollout-") && stem(name).is_some() && stem(name) != stem(transcript)
            })
            .map(|name| {
                let header = self.first_line(&name).and_then(|line| Header::parse(&line));
                (name, header)
            })
            .filter(|(_, header)| header.as_ref().is_none_or(|header| header.id != root))
            .collect();
        let mut family = BTreeSet::from([root]);
        loop {
            let named = self.named();
            let id_of = |name: &str, header: &Option<Header>| match header {
                Some(Header { id, parent, .. }) => (named.contains(id)
                    || parent.as_ref().is_some_and(|parent| family.contains(parent)))
                .then(|| id.clone()),
                None => named.iter().find(|id| name.contains(*id)).cloned(),
            };
            let found: Vec<_> = others
                .iter()
                .filter_map(|(name, header)| Some((name.clone(), id_of(name, header)?)))
                .collect();
            if found.is_empty() {
                return;
            }
            for (name, id) in found {
                self.delegate(&name, format!("children/{name}"), &id);
                self.log.lane().link =
                    others.remove(&name).flatten().and_then(|header| header.link).map(hash);
                family.insert(id);
            }
        }
    }

    fn gemini(&mut self) {
        let folder = format!("{}/", self.log.reading.session_id.as_deref().unwrap_or_default());
        if self.list("").contains(&folder) {
            for name in self.list(&folder) {
                if let Some(id) = stem(&name).or(name.strip_suffix(".json")) {
                    self.delegate(&format!("{folder}{name}"), format!("subagents/{name}"), id);
                }
            }
        }
    }

    fn delegate(&mut self, path: &str, blob: String, id: &str) {
        let log = &mut *self.log;
        log.at.agent = Agent::Subagent { id: id.to_owned() };
        (log.at.file, log.at.blob, log.at.line, log.at.time) = (path.into(), blob.as_str().into(), 0, None);
        log.reading.files.push(path.to_owned());
        let lane = log.lane();
        lane.duplicated = lane.blob.replace(blob).is_some();
        let opened = self.folder.open(path).and_then(Lines::new).ok();
        match opened.and_then(|mut lines| Some((Start::find(&mut lines).ok()?, lines))) {
            Some((start, lines)) if start.harness == log.reading.harness => read_file(start, lines, log),
            _ => log.damage(Damage::Unread),
        }
    }

    /// The delegates that calls have named so far.
    fn named(&self) -> BTreeSet<String> {
        self.log.reading.spawns.iter().filter_map(|spawn| spawn.dispatch.child.clone()).collect()
    }

    /// The names in a folder, in order. Of a plain file and its compressed copy, the plain one counts.
    fn list(&mut self, folder: &str) -> BTreeSet<String> {
        let listed = self.folder.list(folder);
        self.log.reading.unlisted |= listed.is_err();
        let all = BTreeSet::from_iter(listed.unwrap_or_default());
        let is_copy = |name: &String| name.strip_suffix(".zst").is_some_and(|plain| all.contains(plain));
        all.iter().filter(|name| !is_copy(name)).cloned().collect()
    }

    fn first_line(&self, path: &str) -> Option<String> {
        match self.folder.open(path).and_then(Lines::new).ok()?.next().ok()?? {
            Line::Text(line) => Some(String::from_utf8_lossy(line).into_owned()),
            Line::TooLong => None,
        }
    }

    fn small_file(&self, path: &str) -> Option<String> {
        let mut bytes = Vec::new();
        self.folder.open(path).and_then(Lines::new).ok()?.rest(&mut bytes).ok()?;
        String::from_utf8(bytes).ok()
    }
}
