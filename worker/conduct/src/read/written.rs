//! The text that a call puts into files.

use super::input::Input;
use super::json::Json;
use crate::event::{Action, Call};

const PATCH_OPENING: &str = "*** Begin Patch";

/// Each path as it is recorded, with lines that stand together in it afterwards. `action` is the call's, or a step's.
pub(crate) fn texts(call: &Call, action: &Action) -> Vec<(String, String)> {
    let input = Json::new(&call.input);
    match action {
        Action::Shell { command, .. } => patch(command),
        Action::Exec { argv } => argv.iter().flat_map(|word| patch(word)).collect(),
        Action::Edit(edits) => {
            let (fields, patch_text) = (Input::of(input), Input::of(input).input.or(input).name());
            match (&edits[..], fields.new_texts()) {
                _ if patch_text.contains(PATCH_OPENING) => patch(&patch_text),
                ([edit], texts) if !texts.is_empty() => {
                    texts.into_iter().map(|text| (edit.path.clone(), text)).collect()
                }
                _ => input.fields().into_iter().filter_map(recorded_change).collect(),
            }
        }
        _ => Vec::new(),
    }
}

/// One file of Codex's `patch_apply_end`.
fn recorded_change((path, change): (String, Json<'_>)) -> Option<(String, String)> {
    let updated = || change.get("unified_diff").string().map(|diff| diff.lines().filter_map(kept).collect());
    let text =
        change.get("content").owned().filter(|_| change.get("type").name() == "add").or_else(updated)?;
    Some((change.get("move_path").owned().unwrap_or(path), text))
}

/// A patch's added line, with its end.
fn kept(line: &str) -> Option<String> {
    line.strip_prefix('+').map(|text| format!("{text}\n"))
}

fn patch(text: &str) -> Vec<(String, String)> {
    let mut files: Vec<(String, String)> = Vec::new();
    for line in text.split_once(PATCH_OPENING).map_or("", |(_, rest)| rest).lines() {
        match (kept(line), files.last_mut()) {
            (Some(added), Some((_, text))) => text.push_str(&added),
            _ => files.extend(
                tracegate_shell::patched_files(line).next().map(|path| (path.to_owned(), String::new())),
            ),
        }
    }
    files
}
