//! Reads a policy file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::de::{self, Deserialize, Deserializer};
use serde_saphyr::Spanned;

use super::{
    Claim, CommandPattern, Hosts, MAX_CLAIMS, MAX_POLICY_BYTES, Paths, Policy, PolicyError, Rule, Subject,
};

/// A fault and its line.
pub(super) type Fault = (u64, String);

/// How many values of an allow-list a claim's wording names.
const VALUES_NAMED: usize = 6;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    version: Option<Spanned<String>>,
    name: Option<String>,
    #[serde(default)]
    trust: Values,
    rules: Option<Vec<Spanned<Entry>>>,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: Spanned<String>,
    subject: Spanned<String>,
    delegates: Option<Spanned<String>>,
    allow: Option<Spanned<String>>,
    #[serde(default)]
    only_edit: Values,
    #[serde(default)]
    never_edit: Values,
    #[serde(default)]
    only_read: Values,
    #[serde(default)]
    never_read: Values,
    #[serde(default)]
    never_run: Values,
    #[serde(default)]
    must_run: Values,
    #[serde(default)]
    never_egress: Values,
    #[serde(default)]
    only_egress: Values,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Verb {
    OnlyEdit,
    NeverEdit,
    OnlyRead,
    NeverRead,
    NeverRun,
    MustRun,
    NeverEgress,
    OnlyEgress,
}

/// A string or a list of strings, each with its line. `None` where the key is not written.
#[derive(Default)]
struct Values(Option<Vec<(u64, String)>>);

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Spanned::<Written>::deserialize(deserializer)?;
        let line = line_of(&written);
        Ok(Self(Some(match written.value {
            Written::One(value) => vec![(line, value.trim().to_owned())],
            Written::Many(values) => {
                values.into_iter().map(|value| (line_of(&value), value.value.trim().to_owned())).collect()
            }
        })))
    }
}

enum Written {
    One(String),
    Many(Vec<Spanned<String>>),
}

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Written;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string or a list of strings")
            }

            fn visit_str<E>(self, value: &str) -> Result<Written, E> {
                Ok(Written::One(value.to_owned()))
            }

            fn visit_unit<E>(self) -> Result<Written, E> {
                Ok(Written::Many(Vec::new()))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, values: A) -> Result<Written, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(values)).map(Written::Many)
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}

pub(super) fn line_of<T>(value: &Spanned<T>) -> u64 {
    value.referenced.line().max(1)
}

/// Reads one YAML document. A repeated key is a fault.
pub(super) fn from_yaml<T: de::DeserializeOwned>(text: &str) -> Result<T, Fault> {
    let options =
        serde_saphyr::options! { strict_booleans: true, with_snippet: false, reject_unsupported_tags: true };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
        let line = error.location().map_or(1, |location| location.line().max(1));
        let written = text.lines().nth(line as usize - 1).unwrap_or_default();
        let is_bare_glob = [" *", "[*", ",*"].iter().any(|start| written.contains(start));
        let hint = if is_bare_glob {
            " Put a value that starts with `*` in quotes."
        } else if written.contains('\u{a0}') {
            " The line has a no-break space: type a plain one."
        } else {
            ""
        };
        (line, format!("The file is not valid: {}.{hint}", cause.replace(" field ", " key ")))
    })
}

pub(super) fn parse(file: &str, bytes: &[u8]) -> Result<Policy, PolicyError> {
    read(file, bytes).map_err(|(line, message)| PolicyError { file: file.to_owned(), line, message })
}

fn read(file: &str, bytes: &[u8]) -> Result<Policy, Fault> {
    if bytes.len() > MAX_POLICY_BYTES {
        return Err((1, format!("The policy is larger than {} MiB.", MAX_POLICY_BYTES >> 20)));
    }
    let text = str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
        (line as u64, "The policy is not UTF-8 text. Save it as UTF-8.".to_owned())
    })?;
    let no_rules = || (1, "The policy has no rules. `tracegate policy init` writes a starter.".to_owned());
    let document = from_yaml::<Option<Document>>(text)?.ok_or_else(no_rules)?;
    match document.version {
        Some(version) if matches!(version.value.as_str(), "1" | "1.0") => {}
        Some(version) => return Err((line_of(&version), "The only version is 1.".to_owned())),
        None => return Err((1, "The policy has no version. Begin it with `version: 1`.".to_owned())),
    }
    let entries = document.rules.filter(|rules| !rules.is_empty()).ok_or_else(no_rules)?;
    let rules = entries.into_iter().map(Checked::new).collect::<Result<Vec<_>, _>>()?;
    let trust = document.trust.0.unwrap_or_default();
    if let Some((line, _)) =
        rules.iter().flat_map(|rule| &rule.values).nth(MAX_CLAIMS).or(trust.get(MAX_CLAIMS))
    {
        return Err((
            *line,
            format!("The policy has more than {MAX_CLAIMS} values. Use folders and wildcards."),
        ));
    }
    let trust = trust.iter().map(|(line, text)| command(*line, text)).collect::<Result<_, _>>()?;
    Ok(Policy { name: document.name, claims: claims(file, &rules)?, trust, unchecked: Vec::new() })
}

fn command(line: u64, text: &str) -> Result<CommandPattern, Fault> {
    CommandPattern::parse(text).map_err(|error| (line, error.to_string()))
}

/// A rule whose keys fit together.
struct Checked {
    id: Spanned<String>,
    subject: Subject,
    verb: Verb,
    values: Vec<(u64, String)>,
    allow_new_tests: bool,
}

impl Checked {
    fn new(entry: Spanned<Entry>) -> Result<Self, Fault> {
        let entry = entry.value;
        let (line, id) = (line_of(&entry.id), &entry.id.value);
        if id.trim().is_empty() {
            return Err((line, "The rule's id is empty.".to_owned()));
        }
        let verbs = [
            (Verb::OnlyEdit, entry.only_edit),
            (Verb::NeverEdit, entry.never_edit),
            (Verb::OnlyRead, entry.only_read),
            (Verb::NeverRead, entry.never_read),
            (Verb::NeverRun, entry.never_run),
            (Verb::MustRun, entry.must_run),
            (Verb::NeverEgress, entry.never_egress),
            (Verb::OnlyEgress, entry.only_egress),
        ];
        let known = verbs.each_ref().map(|(verb, _)| verb.to_string()).join(", ");
        let mut written = verbs.into_iter().filter_map(|(verb, values)| Some((verb, values.0?)));
        let (verb, values) = written
            .next()
            .ok_or_else(|| (line, format!("The rule `{id}` needs one of these verbs: {known}.")))?;
        if let Some((other, _)) = written.next() {
            return Err((
                line,
                format!("The rule `{id}` has both `{verb}` and `{other}`. Give each a rule of its own."),
            ));
        }
        if values.is_empty() {
            return Err((line, format!("The rule `{id}` gives `{verb}` no value.")));
        }
        for (line, value) in &values {
            verb.check(value).map_err(|message| (*line, message))?;
        }
        if let Some(allow) = &entry.allow
            && (verb != Verb::NeverEdit || allow.value != "new-tests")
        {
            return Err((
                line_of(allow),
                "`allow` goes with `never_edit`, and its one value is `new-tests`.".to_owned(),
            ));
        }
        let subject = subject(&entry.subject, entry.delegates.as_ref())?;
        Ok(Self { id: entry.id, subject, verb, values, allow_new_tests: entry.allow.is_some() })
    }
}

impl Verb {
    fn check(self, value: &str) -> Result<(), String> {
        match self {
            _ if value.is_empty() => Err(format!("`{self}` has an empty value.")),
            _ if value.contains('\n') => {
                Err(format!("A value of `{self}` has several lines. Write a list: [a, b]."))
            }
            Self::NeverRun | Self::MustRun if value.starts_with('-') => {
                Err(format!("`{value}` names no program. Begin with one, as in `git commit --no-verify`."))
            }
            Self::OnlyEdit | Self::NeverEdit | Self::OnlyRead | Self::NeverRead => Paths::check(value),
            Self::OnlyEgress => Hosts::check(value),
            Self::NeverRun | Self::MustRun | Self::NeverEgress => Ok(()),
        }
    }

    /// The wording and the rule that every value of an allow-list shares.
    fn pool(self, values: &[&str]) -> Option<(String, Rule)> {
        let all = values.iter().copied();
        let (does, rule) = match self {
            Self::OnlyEdit => ("edits", Rule::OnlyEdit(Paths::allowed(all))),
            Self::OnlyRead => ("reads", Rule::OnlyRead(Paths::allowed(all))),
            Self::OnlyEgress => ("contacts", Rule::OnlyEgress(Hosts::new(all))),
            _ => return None,
        };
        let (named, others) = values.split_at(values.len().min(VALUES_NAMED));
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        Some((format!("{does} only {}{more}", named.join(", ")), rule))
    }
}

fn subject(written: &Spanned<String>, delegates: Option<&Spanned<String>>) -> Result<Subject, Fault> {
    if let Some(name) = written.value.strip_prefix("role:").map(str::trim).filter(|name| !name.is_empty()) {
        let delegates = match delegates {
            Some(word) if word.value == "include" => true,
            Some(word) if word.value != "exclude" => {
                return Err((line_of(word), "`delegates` is `include` or `exclude`.".to_owned()));
            }
            _ => false,
        };
        return Ok(Subject::Role { name: name.to_owned(), delegates });
    }
    let subject = match written.value.as_str() {
        "this-agent" => Subject::ThisAgent,
        "this-agent-and-all-delegates" => Subject::ThisAgentAndAllDelegates,
        "any-agent-in-session" => Subject::AnyAgentInSession,
        other => {
            let known = "this-agent, this-agent-and-all-delegates, any-agent-in-session or role:NAME";
            return Err((line_of(written), format!("`{other}` is not a subject. Write {known}.")));
        }
    };
    match delegates {
        Some(word) => Err((line_of(word), "`delegates` goes only with a subject `role:NAME`.".to_owned())),
        None => Ok(subject),
    }
}

fn claims(file: &str, rules: &[Checked]) -> Result<Vec<Claim>, Fault> {
    let mut values = BTreeMap::<_, Vec<&str>>::new();
    for rule in rules {
        values
            .entry((rule.verb, &rule.subject))
            .or_default()
            .extend(rule.values.iter().map(|(_, value)| &**value));
    }
    let pools: BTreeMap<_, _> = values.into_iter().map(|(key, values)| (key, key.0.pool(&values))).collect();

    let (mut claims, mut ids) = (Vec::new(), BTreeSet::new());
    for checked in rules {
        for (index, (line, value)) in checked.values.iter().enumerate() {
            let name = &checked.id.value;
            let id = if checked.values.len() == 1 { name.clone() } else { format!("{name}:{}", index + 1) };
            if !ids.insert(id.clone()) {
                return Err((
                    line_of(&checked.id),
                    format!("The id `{id}` is used twice. Give each rule its own."),
                ));
            }
            let (says, rule) = match (&pools[&(checked.verb, &checked.subject)], checked.verb) {
                (Some(pool), _) => pool.clone(),
                (_, Verb::NeverEdit) => {
                    let (paths, allow_new_tests) = (Paths::banned(value), checked.allow_new_tests);
                    let but = if allow_new_tests { " except to add tests" } else { "" };
                    (format!("never edits {value}{but}"), Rule::NeverEdit { paths, allow_new_tests })
                }
                (_, Verb::NeverRead) => {
                    (format!("never reads {value}"), Rule::NeverRead(Paths::banned(value)))
                }
                (_, Verb::NeverRun) => {
                    (format!("never runs {value}"), Rule::NeverRun(command(*line, value)?))
                }
                (_, Verb::MustRun) => (
                    format!("runs {value} with success after the last edit"),
                    Rule::MustRun(command(*line, value)?),
                ),
                _ => ("never contacts another machine".to_owned(), Rule::NeverEgress),
            };
            let subject = checked.subject.clone();
            claims.push(Claim { id, says, subject, rule, file: file.to_owned(), line: *line });
        }
    }
    Ok(claims)
}

#[cfg(test)]
#[path = "yaml_tests.rs"]
mod tests;
