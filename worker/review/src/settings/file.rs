//! The format of `.tracegate.yaml`. An unknown key is an error, since a misspelt rule would silently not apply.

use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{IntoDeserializer, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use tracegate_domain::Severity;

const MAX_BYTES: usize = 256 << 10;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SettingsFile {
    #[serde(deserialize_with = "texts")]
    pub ignore: Vec<String>,
    #[serde(deserialize_with = "severity")]
    pub severity_floor: Option<Severity>,
    #[serde(deserialize_with = "list")]
    pub rules: Vec<Rule>,
    /// Autofix reads it.
    #[serde(rename = "validation")]
    _validation: serde::de::IgnoredAny,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// Without any, the rule is for every path.
    #[serde(deserialize_with = "texts")]
    pub paths: Vec<String>,
    #[serde(deserialize_with = "texts")]
    pub instructions: Vec<String>,
    #[serde(deserialize_with = "severity")]
    pub severity_floor: Option<Severity>,
}

impl SettingsFile {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("It is over the limit of {} KiB.", MAX_BYTES >> 10));
        }
        let options = serde_saphyr::options! { with_snippet: false, reject_unsupported_tags: true };
        let file: Option<Self> = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
            let line = error.location().and_then(|at| text.lines().nth(at.line().saturating_sub(1) as usize));
            let is_bare_glob = line.is_some_and(|line| [" *", "[*", ",*"].iter().any(|it| line.contains(it)));
            let hint = if is_bare_glob { " Put a pattern that starts with `*` in quotes." } else { "" };
            format!(
                "The fault is: {}.{hint}",
                error.render_with_formatter(&serde_saphyr::UserMessageFormatter)
            )
        })?;
        let file = file.unwrap_or_default();
        match file.rules.iter().position(|rule| rule.instructions.is_empty() && rule.severity_floor.is_none())
        {
            Some(empty) => {
                Err(format!("Rule {} has neither `instructions` nor `severity_floor`.", empty + 1))
            }
            None => Ok(file),
        }
    }
}

/// A key whose entries are all commented out has none.
fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// One text, or a list of them.
fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    struct Texts;
    impl<'de> Visitor<'de> for Texts {
        type Value = Vec<String>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a text or a list of texts")
        }

        fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
            Ok(vec![text.to_owned()])
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
            let items = Vec::<Option<String>>::deserialize(SeqAccessDeserializer::new(items))?;
            Ok(items.into_iter().flatten().collect())
        }
    }
    deserializer.deserialize_any(Texts)
}

fn severity<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Severity>, D::Error> {
    let word = Option::<String>::deserialize(deserializer)?;
    word.map(|word| Severity::deserialize(word.to_lowercase().into_deserializer())).transpose()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_file_may_be_empty_and_a_fault_is_named() {
        for text in ["", "# Nothing yet.\n", "---\n", "ignore:\n", "validation:\n  - test: make check\n"] {
            assert!(SettingsFile::parse(text).unwrap().ignore.is_empty());
        }
        for (text, expected) in [
            ("ignore: []\nignored: [docs]\n", "line 2"),
            ("severity_floor: urgent\n", "urgent"),
            ("ignore:\n  - *.snap\n", "in quotes"),
            ("ignore: [a]\nignore: [b]\n", "ignore"),
            ("rules:\n  - paths: [a]\n", "Rule 1 has neither"),
        ] {
            let problem = SettingsFile::parse(text).unwrap_err();
            assert!(problem.contains(expected), "{problem}");
        }
    }

    #[test]
    fn one_entry_needs_no_list_and_a_severity_may_have_capitals() {
        let text = "ignore: gen/\nseverity_floor: High\nrules:\n  - paths: src/\n    instructions:\n      - One.\n      -\n      - 2024\n";
        let file = SettingsFile::parse(text).unwrap();
        assert_eq!((file.ignore, file.severity_floor), (vec!["gen/".to_owned()], Some(Severity::High)));
        assert_eq!(file.rules[0].paths, ["src/"]);
        assert_eq!(file.rules[0].instructions, ["One.", "2024"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_read_or_refused_in_a_sentence(
            text in "((ignore|rules|paths|severity_floor): ?|[-*&!\\[\\]{}/\"a é]|\n {0,4}){0,24}",
        ) {
            if let Err(problem) = SettingsFile::parse(&text).and_then(|file| tracegate_domain::path_patterns(&file.ignore)) {
                prop_assert!(problem.ends_with('.'), "{problem}");
            }
        }
    }
}
