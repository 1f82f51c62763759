//! What a file's review rested on. While that stays the same, the review is carried over.
//!
//! Stamps are made of content and never of commits, so they outlast a rebase or a merge of the base branch.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tracegate_domain::Memo;
use tracegate_index::{Certainty, DefinitionKind, Place};
use tracegate_llm::Model;

use crate::text::digest;
use crate::view::{Side, View};
use crate::{PROMPT_VERSION, ties};

/// Of the callers of one definition, those beyond this many count by name, and not by their code.
const MAX_CALLERS_READ: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reviewed {
    /// A digest of the model, the prompts, the tools and the settings.
    conditions: String,
    /// By path.
    pub files: BTreeMap<String, Record>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub stamp: Stamp,
    /// What the analyst said of the batch that began with this file.
    pub note: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Both versions of the file, and the guidance for it.
    own: String,
    /// The definitions that its changed code uses, and the callers of that code which no analyst reads.
    surroundings: String,
}

impl Reviewed {
    /// What the run before reviewed, if it did so under the same conditions.
    pub fn recall(view: &View, model: &Model) -> Self {
        let profile = model.profile();
        let engine = format!("{} {PROMPT_VERSION} {}", env!("CARGO_PKG_VERSION"), profile.context_window);
        let model = [&engine, profile.base_url.as_str(), &profile.model, profile.tool_mode.as_str()];
        let guidance = view.settings().general_guidance().map(|guidance| guidance.digest.as_str());
        let tools = view.input.background.disabled_tools.iter().map(String::as_str);
        let conditions =
            digest(model.into_iter().chain([&*view.settings().source]).chain(guidance).chain(tools));

        let memo = view.input.background.earlier.as_ref().map_or("", |earlier| &earlier.memo.0);
        let earlier =
            serde_json::from_str::<Self>(memo).ok().filter(|earlier| earlier.conditions == conditions);
        Self { conditions, files: earlier.map(|earlier| earlier.files).unwrap_or_default() }
    }

    pub fn to_memo(&self) -> Memo {
        Memo(serde_json::to_string(self).expect("a memo holds only text"))
    }

    /// Whether the file itself is as it was reviewed. Needs no graph.
    pub fn has_read(&self, view: &View, file: usize) -> bool {
        self.files
            .get(view.input.changes[file].path())
            .is_some_and(|record| record.stamp.own == own(view, file))
    }
}

fn own(view: &View, file: usize) -> String {
    let change = &view.input.changes[file];
    let versions = [&change.old, &change.new].map(|version| {
        version.as_ref().map(|it| format!("{} {} {}", it.blob, it.mode, it.path)).unwrap_or_default()
    });
    let paths: Vec<&str> = change.versions().map(|version| version.path.as_str()).collect();
    let guidance = view.settings().guidance_for(&paths).map(|guidance| &guidance.digest);
    digest(versions.iter().chain(guidance))
}

pub fn stamps(view: &View, files: &[usize]) -> Vec<Stamp> {
    let index = &view.input.head_index;
    // Resolved here, since a pool's thread that waited for it could be one that it needs.
    index.graph();
    let neighbours: Vec<_> = files.par_iter().map(|file| neighbours(view, *file)).collect();
    let read: BTreeSet<Place> =
        neighbours.iter().flatten().filter(|(_, is_read)| **is_read).map(|(place, _)| *place).collect();
    let code: HashMap<Place, String> =
        read.into_par_iter().filter_map(|place| Some((place, code_digest(view, place)?))).collect();
    let stamp = |(file, neighbours): (&usize, BTreeMap<Place, bool>)| {
        let rows = neighbours.into_iter().map(|(place, is_read)| {
            let code = code.get(&place).filter(|_| is_read).map_or("", String::as_str);
            format!("{} {} {code}", index.file(place.file).path, ties::name_of(index, place))
        });
        Stamp { own: own(view, *file), surroundings: digest(rows.collect::<BTreeSet<_>>()) }
    };
    files.par_iter().zip(neighbours).map(stamp).collect()
}

/// Each with whether its code counts.
fn neighbours(view: &View, file: usize) -> BTreeMap<Place, bool> {
    let index = &view.input.head_index;
    let mut neighbours = BTreeMap::new();
    for place in ties::changed_places(view, file) {
        let callers = ties::users(index, place).filter(|edge| {
            edge.status == Certainty::Confirmed && view.change(&index.file(edge.from.file).path).is_none()
        });
        for (nth, edge) in callers.enumerate() {
            *neighbours.entry(edge.from).or_default() |= nth < MAX_CALLERS_READ;
        }
    }
    for edge in ties::uses(view, file) {
        let target = edge.target().filter(|target| target.file != edge.from.file);
        neighbours.extend(target.map(|target| (target, target.definition.is_some())));
    }
    neighbours
}

/// Without the methods of a type and the functions of a file, as whoever uses those has an edge to them.
fn code_digest(view: &View, place: Place) -> Option<String> {
    let index = &view.input.head_index;
    let text = view.text(view.find(Side::Head, &index.file(place.file).path).ok()?).ok()?;
    let definition = index.definition(place);
    let lines = definition.map_or(1..=text.line_count(), ties::lines_of);
    let mut apart = BTreeSet::new();
    if !definition.is_some_and(ties::is_function) {
        let members = index.with_members(place).filter_map(|member| index.definition(member));
        let functions = members.filter(|it| ties::is_function(it) && it.kind != DefinitionKind::Constructor);
        apart.extend(functions.flat_map(|function| function.comment_line..=function.end_line));
    }
    let lines = lines.filter(|line| !apart.contains(line)).map(|line| text.line(line));
    Some(digest(lines.filter(|line| !line.trim().is_empty())))
}
