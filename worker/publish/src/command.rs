//! Commands in comments.

use tracegate_domain::{FindingId, MAX_QUESTION_CHARACTERS, MAX_REASON_CHARACTERS};

/// No mention: an account of that name may be anyone's.
const TRIGGER: &str = "/tracegate";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    Dismiss(String),
    Ask(String),
    Fix,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Review,
    OnFinding(FindingId, Order),
    /// With what was wrong, if anything.
    Help(String),
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word.trim_end_matches([':', ',', '.', '!']), rest.trim())
}

impl Command {
    /// Only a comment's first word can call, so quoting a command does nothing. `in_thread` is the finding that
    /// the comment replies to.
    pub fn parse(comment: &str, in_thread: Option<FindingId>) -> Option<Self> {
        let comment = comment.replace("\r\n", "\n");
        let (trigger, rest) = first_word(&comment);
        trigger.eq_ignore_ascii_case(TRIGGER).then(|| Self::read(rest, in_thread).unwrap_or_else(Self::Help))
    }

    fn read(text: &str, in_thread: Option<FindingId>) -> Result<Self, String> {
        let (verb, rest) = first_word(text);
        let (word, after) = first_word(rest);
        // In a thread, a bare number is more likely the start of a reason.
        let digits =
            word.strip_prefix(['F', 'f']).or(in_thread.is_none().then(|| word.trim_start_matches('#')));
        let named = digits.and_then(|digits| digits.parse::<u32>().ok()).map(|id| FindingId(id.into()));
        let text = |what: &str, most: usize| match if named.is_some() { after } else { rest } {
            "" => Err(format!("The {what} is missing.")),
            text if text.chars().count() > most => {
                Err(format!("The {what} must have at most {most} characters."))
            }
            text => Ok(text.to_owned()),
        };
        let order = match verb.to_lowercase().as_str() {
            "review" => return Ok(Self::Review),
            "dismiss" => Order::Dismiss(text("reason", MAX_REASON_CHARACTERS)?),
            "ask" => Order::Ask(text("question", MAX_QUESTION_CHARACTERS)?),
            "fix" => Order::Fix,
            "help" | "" => return Err("There are four commands.".into()),
            _ => return Err("That is no command.".into()),
        };
        Ok(Self::OnFinding(named.or(in_thread).ok_or("Name the finding.")?, order))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_read_as_people_type_it() {
        let on = |id, order| Some(Command::OnFinding(FindingId(id), order));
        let dismiss = |reason: &str| Order::Dismiss(reason.into());
        for (comment, in_thread, expected) in [
            ("\n /TraceGate  Review.\r\nThanks", None, Some(Command::Review)),
            ("/tracegate: dismiss F12: on\r\npurpose", None, on(12, dismiss("on\npurpose"))),
            ("/tracegate dismiss #12 fine", None, on(12, dismiss("fine"))),
            ("/tracegate dismiss 404 is right here", Some(3), on(3, dismiss("404 is right here"))),
            ("/tracegate\u{a0}ask f7 Why?", Some(3), on(7, Order::Ask("Why?".into()))),
            ("/tracegate fix", Some(3), on(3, Order::Fix)),
            ("> /tracegate review", None, None),
            ("Try /tracegate review", None, None),
            ("/tracegates review", None, None),
        ] {
            assert_eq!(Command::parse(comment, in_thread.map(FindingId)), expected, "{comment}");
        }
    }

    #[test]
    fn a_wrong_command_gets_its_cause_and_the_help() {
        let long = format!("/tracegate dismiss F1 {}", "é".repeat(501));
        for (comment, cause) in [
            ("/tracegate", "There are four"),
            ("/tracegate merge", "That is no command."),
            ("/tracegate dismiss F1", "The reason is missing."),
            ("/tracegate ask Why?", "Name the finding."),
            (&long, "The reason must have at most 500"),
        ] {
            assert!(
                matches!(Command::parse(comment, None), Some(Command::Help(text)) if text.starts_with(cause)),
                "{comment}"
            );
        }
    }
}
