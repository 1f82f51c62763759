//! An event as a person reads it. Each text is masked whole, since a secret that was cut is not recognised.

use serde_json::Value;
use tracegate_conduct::event::{Action, Call, Damage, Kind, Outcome};
use tracegate_domain::{CallOutcome, SessionEventKind as Shown};
use tracegate_llm::mask;

const LABEL_BYTES: usize = 300;
/// The fields in which edit tools take text, and the sign that a diff gives it.
const EDITED: [(&str, &str); 9] = [
    ("old_string", "-"),
    ("old_str", "-"),
    ("new_string", "+"),
    ("new_str", "+"),
    ("new_source", "+"),
    ("content", "+"),
    ("file_text", "+"),
    ("input", ""),
    ("patch", ""),
];

pub struct Wording {
    pub kind: Shown,
    pub title: String,
    pub outcome: Option<CallOutcome>,
    pub text: String,
    pub output: String,
}

pub fn start(text: &str, bytes: usize) -> String {
    let end = text.floor_char_boundary(bytes);
    [&text[..end], if end < text.len() { "…" } else { "" }].concat()
}

pub fn label(text: &str) -> String {
    start(&mask(text), LABEL_BYTES)
}

pub fn of(event: Kind<'_>) -> Option<Wording> {
    let (kind, text) = match event {
        Kind::Project { .. } => return None,
        Kind::Call { call, outcome, output } => {
            let (kind, subject, text) = request(call);
            let title = label(format!("{} {subject}", call.tool).trim_end());
            let output = mask(&output.text()).into_owned();
            return Some(Wording { kind, title, outcome: Some(ending(outcome)), text, output });
        }
        Kind::Prompt(text) => (Shown::Prompt, text.text()),
        Kind::Message(text) => (Shown::Message, text.text()),
        Kind::Interrupt => (Shown::Interrupt, "A person stopped the agent.".into()),
        Kind::Compaction { .. } => (Shown::Compaction, "The model's context was summarised.".into()),
        Kind::Damage(damage) => (Shown::Damage, loss(damage).into()),
    };
    let text = mask(&text).into_owned();
    Some(Wording { kind, title: String::new(), outcome: None, text, output: String::new() })
}

fn request(call: &Call) -> (Shown, String, String) {
    let input = || serde_json::from_str(&call.input).unwrap_or_else(|_| Value::String(call.input.clone()));
    match &call.action {
        Action::Shell { command, .. } => (Shown::Command, String::new(), mask(command).into_owned()),
        Action::Exec { argv } => (Shown::Command, String::new(), mask(&argv.join(" ")).into_owned()),
        Action::Script(_) => (Shown::Command, String::new(), fields(&input())),
        Action::Read { path } => (Shown::Read, path.clone(), String::new()),
        Action::ReadMany { .. } | Action::Search { .. } => (Shown::Read, String::new(), fields(&input())),
        Action::Edit(edits) => {
            let (input, paths) = (input(), edits.iter().map(|edit| &*edit.path).collect::<Vec<_>>());
            let diff = Some(diff(&input)).filter(|diff| !diff.is_empty());
            (Shown::Edit, paths.join(", "), diff.unwrap_or_else(|| fields(&input)))
        }
        Action::Delegate(dispatch) => {
            (Shown::Delegate, dispatch.description.clone().unwrap_or_default(), fields(&input()))
        }
        _ => (Shown::Tool, String::new(), fields(&input())),
    }
}

/// A tool's input, with its texts free of JSON's escapes.
fn fields(input: &Value) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let text = match input {
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| format!("{name}: {}", plain(value)))
            .collect::<Vec<_>>()
            .join("\n"),
        other => plain(other),
    };
    mask(&text).into_owned()
}

fn diff(input: &Value) -> String {
    let mut lines = String::new();
    for (sign, text) in EDITED.iter().filter_map(|(field, sign)| Some((*sign, input[field].as_str()?))) {
        lines.extend(mask(text).lines().flat_map(|line| [sign, line, "\n"]));
    }
    lines.extend(input["edits"].as_array().into_iter().flatten().map(diff));
    lines
}

fn ending(outcome: Outcome) -> CallOutcome {
    match outcome {
        Outcome::Succeeded => CallOutcome::Succeeded,
        Outcome::Failed => CallOutcome::Failed,
        Outcome::Ran => CallOutcome::Ran,
        Outcome::NoEffect => CallOutcome::NoEffect,
        Outcome::Unclear => CallOutcome::Unclear,
        Outcome::Unanswered => CallOutcome::Unanswered,
    }
}

fn loss(damage: Damage) -> &'static str {
    match damage {
        Damage::CorruptLine => "This line is torn, or is not a record.",
        Damage::LongLine => "This line is too long to be read.",
        Damage::Unread => "The rest of this file was not read.",
        Damage::UnknownRecord => "This record is of a type that is not known.",
        Damage::MissingRecord => "The record before this one is missing.",
        Damage::MissingCall => "This result answers a call that is missing.",
        Damage::MissingHistory => "What came before is missing, or survives only as a summary.",
        Damage::UnknownVersion => "This version of the harness is not known.",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edit_reads_as_a_diff_with_its_secrets_masked() {
        let key = format!("ghp_{}", "a1B2c3D4e".repeat(4));
        let edits = json!({"edits": [{"old_string": "a\nb", "new_string": format!("use {key}")}]});
        assert_eq!(diff(&edits), "-a\n-b\n+use [REDACTED]\n");
        assert!(!label(&format!("{} {key}", "x".repeat(LABEL_BYTES - 20))).contains("a1B2"));
    }
}
