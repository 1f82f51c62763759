//! Parameter expansion.

use super::Shell;
use crate::path::base_name;
use crate::syntax::{Parameter, Part, bare};
use crate::value::{DEEP, NUMBER, STAR, WORDS, is_known, is_marker, is_unbounded, unknown};
use crate::{Certainty, GapReason, limits};

impl Shell<'_> {
    pub(super) fn parameter(&mut self, parameter: &Parameter, quoted: bool) -> Vec<String> {
        let Parameter { name, index, operator, operand } = parameter;
        if !self.spend_on(name) {
            return vec![unknown()];
        }
        let selector = index.as_ref().map_or(Some(name.as_str()), |index| bare(index));
        let is_list = matches!(selector, Some("@" | "*"));
        let mut values = match index {
            None if is_list => self.positional(),
            None => self.elements(name).into_iter().take(1).map(one_word).collect(),
            Some(_) if is_list => match self.state.carried.variables.get(name) {
                Some(variable) => variable.elements.clone(),
                None => vec![WORDS.to_string()],
            },
            Some(index) => {
                let index = self.text(index);
                self.arithmetic(&index);
                let elements = self.elements(name);
                let exact =
                    index.parse::<usize>().ok().filter(|_| elements.iter().all(|element| is_known(element)));
                vec![exact.and_then(|index| elements.get(index)).cloned().unwrap_or_else(unknown)]
            }
        };
        if selector == Some("*") && quoted {
            let is_plain = !self.state.carried.variables.contains_key("IFS");
            values = vec![if is_plain { one_word(values.join(" ")) } else { unknown() }];
        }
        if !operator.is_empty() {
            values = self.operate(name, operator, operand, values, quoted);
        }
        if values.is_empty() && !is_list {
            values.push(String::new());
        }
        values
    }

    fn operate(
        &mut self,
        name: &str,
        operator: &str,
        operand: &[Part],
        values: Vec<String>,
        quoted: bool,
    ) -> Vec<String> {
        let whole = values.concat();
        let lost =
            vec![if values.len() > 1 || whole.contains(WORDS) { WORDS.to_string() } else { unknown() }];
        match operator {
            ":-" | "-" | ":=" | "=" | ":+" | "+" => {
                let is_set = if operator.starts_with(':') { !whole.is_empty() } else { !values.is_empty() };
                let is_decided = !whole.starts_with([crate::value::UNKNOWN, WORDS]);
                if is_decided && is_set != operator.ends_with('+') {
                    return values;
                }
                let certainty = if is_decided { Certainty::Certain } else { Certainty::Possible };
                let other = self.within(certainty, |shell| shell.text(operand));
                // Splitting would lose the quotes inside the operand.
                let keeps_quotes = quoted || !other.contains([' ', '\t', '\n']) || bare(operand).is_some();
                let result = if is_decided && keeps_quotes { vec![other] } else { lost };
                if operator.ends_with('=') {
                    self.assign(name, result.concat());
                }
                result
            }
            ":?" | "?" => {
                self.within(Certainty::Possible, |shell| shell.text(operand));
                values
            }
            "#" | "##" | "%" | "%%" | "/" | "//" => {
                let Some(pattern) = self.pattern(operand) else { return lost };
                let cost = |value: &String| {
                    value.len().saturating_mul(value.len()) * (pattern.len() + 1) / limits::STEP
                };
                if values.iter().any(|value| value.len() > limits::MATCHED_BYTES)
                    || !self.spend(values.iter().map(cost).sum())
                {
                    return lost;
                }
                values
                    .iter()
                    .map(|value| edit(value, operator, &pattern))
                    .collect::<Option<_>>()
                    .unwrap_or(lost)
            }
            "length" => vec![NUMBER.to_string()],
            _ => {
                let operand = self.text(operand);
                if operator == ":" {
                    self.arithmetic(&operand);
                } else if operator == "@" && operand == "P" {
                    self.opaque(GapReason::InlineCode);
                }
                if operator == "indirect" { vec![WORDS.to_string()] } else { lost }
            }
        }
    }

    /// The operand with `STAR` for each unquoted `*`; `None` if it has any other kind of wildcard.
    fn pattern(&mut self, operand: &[Part]) -> Option<String> {
        let mut pattern = Some(String::new());
        for part in operand {
            let text = self.text(std::slice::from_ref(part));
            let is_quoted = matches!(part, Part::Quoted(_) | Part::Expansion { quoted: true, .. });
            let is_plain = is_known(&text) && (is_quoted || !text.contains(['?', '[', '(', '\\']));
            // A slash that is not written bare does not end the pattern of a replacement.
            let text = if matches!(part, Part::Bare(_)) { text } else { text.replace('/', SLASH) };
            let text = if is_quoted { text } else { text.replace('*', STAR.encode_utf8(&mut [0; 4])) };
            pattern = pattern.filter(|_| is_plain).map(|pattern| pattern + &text);
        }
        pattern.filter(|pattern| pattern.len() <= limits::MATCHED_BYTES)
    }
}

const SLASH: &str = "\0";

fn one_word(value: String) -> String {
    if value.contains(WORDS) { unknown() } else { value }
}

fn edit(value: &str, operator: &str, pattern: &str) -> Option<String> {
    if operator.starts_with('/') {
        let (from, to) = pattern.split_once('/').unwrap_or((pattern, ""));
        let is_plain =
            is_known(pattern) && !from.is_empty() && !from.starts_with(['#', '%']) && !to.contains('&');
        let count = if operator == "/" { 1 } else { usize::MAX };
        return (is_plain && is_known(value))
            .then(|| value.replacen(&from.replace(SLASH, "/"), &to.replace(SLASH, "/"), count));
    }
    let pattern = pattern.replace(SLASH, "/");
    if operator == "##" && pattern == format!("{STAR}/") && !is_unbounded(value) && !value.ends_with('/') {
        return Some(base_name(value).replace(DEEP, STAR.encode_utf8(&mut [0; 4])));
    }
    let from_start = operator.starts_with('#');
    let mut cuts: Vec<usize> = (0..=value.len()).filter(|&cut| value.is_char_boundary(cut)).collect();
    if from_start == (operator.len() == 2) {
        cuts.reverse();
    }
    for cut in cuts {
        let (head, tail) = value.split_at(cut);
        let (removed, kept) = if from_start { (head, tail) } else { (tail, head) };
        if removed.contains(is_marker) {
            return None;
        }
        if matches(&pattern, removed) {
            return Some(kept.to_owned());
        }
    }
    Some(value.to_owned())
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once(STAR) else { return pattern == text };
    let (middle, last) = others.rsplit_once(STAR).unwrap_or(("", others));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner
        .and_then(|inner| middle.split(STAR).try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}
