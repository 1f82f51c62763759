use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::counted;
use tracegate_index::{Certainty, Edge, FileId, Place, Snapshot};

use super::{Tool, ToolError};
use crate::prompt::{excerpt, shown};
use crate::ties::name_of;
use crate::view::{Side, View};

const MAX_NAMES: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetDependencies {
    path: String,
    hops: Option<u32>,
}

impl Tool for GetDependencies {
    const NAME: &str = "get_dependencies";
    const DESCRIPTION: &str =
        "Lists the files that a file uses and that use it, within 1 hop (the default) or 2.";
    const MAX_ROWS: usize = 120;
    const WHEN_CUT: &str = "Use get_references for one definition.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let (index, hops) = (&*view.input.head_index, self.hops.unwrap_or(1));
        if !(1..=2).contains(&hops) {
            return Err(ToolError::Arguments("hops must be 1 or 2.".to_owned()));
        }
        let path = &view.find(Side::Head, &self.path)?.path;
        let start = view.facts(Side::Head, path).and(index.file_id(path));
        let start = start
            .ok_or_else(|| ToolError::Refused("The file is not indexed. Use search_code.".to_owned()))?;
        let (mut near, mut far) = (Vec::new(), Vec::new());
        for (label, is_outward) in [("uses", true), ("used by", false)] {
            let path = |file: FileId| shown(&index.file(file).path);
            let first = neighbours(view, index, start, is_outward);
            let mut seen: BTreeSet<FileId> = first.iter().map(|(file, _)| *file).chain([start]).collect();
            for (file, names) in first {
                let more = names
                    .len()
                    .checked_sub(MAX_NAMES + 1)
                    .map(|_| format!(" ({})", counted(names.len(), "name")));
                let names: Vec<_> = names
                    .into_iter()
                    .take(MAX_NAMES)
                    .map(|place| excerpt(&shown(&name_of(index, place))))
                    .collect();
                near.push(format!(
                    "- {label} {}: {}{}",
                    path(file),
                    names.join(", "),
                    more.unwrap_or_default()
                ));
                if hops == 2 && far.len() <= Self::MAX_ROWS {
                    let second = neighbours(view, index, file, is_outward)
                        .into_iter()
                        .filter(|(it, _)| seen.insert(*it));
                    far.extend(
                        second
                            .map(|(second, _)| format!("- {label} {}, through {}", path(second), path(file))),
                    );
                }
            }
        }
        near.extend(far);
        Ok(near)
    }
}

/// By confirmed edges, each with the names that tie it, and the most closely tied first.
fn neighbours(
    view: &View,
    index: &Snapshot,
    file: FileId,
    is_outward: bool,
) -> Vec<(FileId, BTreeSet<Place>)> {
    let edges: Vec<&Edge> = if is_outward {
        index.graph().edges_in(file).iter().collect()
    } else {
        index.graph().edges_into(file).collect()
    };
    let mut names: BTreeMap<FileId, BTreeSet<Place>> = BTreeMap::new();
    for edge in edges.into_iter().filter(|edge| edge.status == Certainty::Confirmed) {
        let Some(target) = edge.target() else { continue };
        names.entry(if is_outward { target.file } else { edge.from.file }).or_default().insert(target);
    }
    names.retain(|other, _| *other != file && !view.is_secret(&index.file(*other).path));
    let mut neighbours: Vec<_> = names.into_iter().collect();
    neighbours.sort_by_key(|(other, names)| (index.is_test_file(*other), Reverse(names.len())));
    neighbours
}
