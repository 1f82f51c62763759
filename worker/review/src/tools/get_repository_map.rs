use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::counted;
use tracegate_index::{Certainty, FileId, Place};

use super::{Tool, ToolError, folder_prefix};
use crate::prompt::{excerpt, shown};
use crate::ties::name_of;
use crate::view::View;

const MAX_LISTED: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetRepositoryMap {
    path: Option<String>,
}

/// A file or folder directly in the mapped directory.
#[derive(Default)]
struct Part<'a> {
    files: usize,
    /// How often other parts use each of its definitions.
    offers: BTreeMap<Place, usize>,
    uses: BTreeSet<&'a str>,
}

impl Tool for GetRepositoryMap {
    const NAME: &str = "get_repository_map";
    const DESCRIPTION: &str =
        "Maps the source in a directory: each part's most used definitions, and what it uses.";
    const MAX_ROWS: usize = 100;
    const WHEN_CUT: &str = "Give a directory further down.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let (index, prefix) = (&view.input.head_index, folder_prefix(self.path.as_deref()));
        let part_of = |file: FileId| {
            let rest = index.file(file).path.strip_prefix(&prefix)?;
            Some(rest.find('/').map_or(rest, |slash| &rest[..=slash]))
        };
        let is_open = |file: &FileId| !view.is_secret(&index.file(*file).path);
        let part_of: Vec<Option<&str>> = (0..index.files().len() as u32)
            .map(|file| Some(FileId(file)).filter(is_open).and_then(part_of))
            .collect();
        let mut parts: BTreeMap<&str, Part> = BTreeMap::new();
        part_of.iter().flatten().for_each(|name| parts.entry(name).or_default().files += 1);
        if parts.is_empty() {
            return Err(ToolError::Refused(
                "There is no indexed source there. Use list_directory.".to_owned(),
            ));
        }
        for edge in index.graph().edges().iter().filter(|edge| edge.status == Certainty::Confirmed) {
            let Some(target) = edge.target() else { continue };
            let (from, to) = (part_of[edge.from.file.0 as usize], part_of[target.file.0 as usize]);
            let Some(to) = to.filter(|to| from != Some(to)) else { continue };
            if target.definition.is_some() {
                *parts.entry(to).or_default().offers.entry(target).or_default() += 1;
            }
            from.into_iter().for_each(|from| _ = parts.entry(from).or_default().uses.insert(to));
        }

        let mut parts: Vec<_> = parts.into_iter().collect();
        parts.sort_by_cached_key(|(_, part)| Reverse(part.offers.values().sum::<usize>()));
        let row = |(name, Part { files, offers, uses }): (&str, Part)| {
            let mut offers: Vec<_> = offers.into_iter().collect();
            offers.sort_by_key(|(_, count)| Reverse(*count));
            let size =
                if name.ends_with('/') { format!(" ({})", counted(files, "file")) } else { String::new() };
            let offers = listed("offers", offers.into_iter().map(|(place, _)| name_of(index, place)));
            format!("- {}{size}{offers}{}", shown(name), listed("uses", uses.into_iter().map(str::to_owned)))
        };
        Ok(parts.into_iter().take(Self::MAX_ROWS + 1).map(row).collect())
    }
}

fn listed(verb: &str, names: impl ExactSizeIterator<Item = String>) -> String {
    let more = if names.len() > MAX_LISTED { ", …" } else { "" };
    let names: Vec<String> = names.take(MAX_LISTED).map(|name| excerpt(&shown(&name))).collect();
    if names.is_empty() { String::new() } else { format!("; {verb} {}{more}", names.join(", ")) }
}
