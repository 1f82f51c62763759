//! Replies to commands.

use tracegate_domain::{Answer, PublishFacts, counted};

use crate::draft::marked;
use crate::note::place;
use crate::text::{code, prose, words};

const MAX_CITED: usize = 10;
const HELP: &str = "Start a comment with one of these. In a finding's own thread, leave its number out.

- `/tracegate review` reviews the head again.
- `/tracegate dismiss F12 REASON` dismisses a finding.
- `/tracegate ask F12 QUESTION` asks the model about one.
- `/tracegate fix F12` proposes a patch, which a member then confirms in TraceGate.";

pub fn reply_key(command: &str) -> String {
    format!("reply {command}")
}

/// `link` is a label and an address.
pub fn plain_reply(command: &str, to: &str, text: &str, link: Option<(&str, &str)>) -> String {
    let link = link.map(|(label, url)| format!(" [{label}]({url})")).unwrap_or_default();
    marked(&reply_key(command), &format!("To {}: {}{link}", code(to), words(text, 600)))
}

pub fn help_reply(command: &str, to: &str, problem: &str) -> String {
    format!("{}\n\n{HELP}", plain_reply(command, to, problem, None))
}

pub fn answer_reply(facts: &PublishFacts, command: &str, to: &str, answer: &Answer) -> String {
    let cited: Vec<_> = answer.citations.iter().take(MAX_CITED).map(|it| place(facts, it)).collect();
    let mut basis = if cited.is_empty() {
        "It cites no code, so this is only its word.".to_owned()
    } else {
        format!("It cites {}.", cited.join(", "))
    };
    if answer.unfounded_citations > 0 {
        basis += &format!(
            " {} could not be found in the commit.",
            counted(answer.unfounded_citations as usize, "other citation")
        );
    }
    marked(
        &reply_key(command),
        &format!("To {}, from the model:\n\n{}\n\n{basis}", code(to), prose(&answer.text, 6_000)),
    )
}
