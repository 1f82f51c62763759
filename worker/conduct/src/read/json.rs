//! JSON values that are checked but not decoded, so that large tool output costs one scan.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Bytes at the start of a text that are enough to tell what kind of text it is.
const HEAD_BYTES: usize = 128;

/// A value as the transcript has it, or nothing. As text, it is a string or a list of blocks with `text`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Json<'a>(&'a str);

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(deserializer)?.get();
        Ok(Self(if raw == "null" { "" } else { raw }))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TextBlock<'a> {
    #[serde(borrow)]
    text: Json<'a>,
}

impl<'a> Json<'a> {
    /// `raw` must be JSON.
    pub(crate) fn new(raw: &'a str) -> Self {
        Self(raw)
    }

    /// The JSON itself, with its escapes. It is empty for a value that is null or absent.
    pub fn raw(self) -> &'a str {
        self.0
    }

    /// The text, with a line break between blocks and U+FFFD for half a surrogate pair.
    pub fn text(self) -> Cow<'a, str> {
        self.string().unwrap_or_else(|| {
            let blocks: Vec<_> = self.blocks().filter_map(Self::string).collect();
            Cow::Owned(blocks.join("\n"))
        })
    }

    pub(crate) fn is_present(self) -> bool {
        !self.0.is_empty()
    }

    pub(crate) fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// A copy that was serialised again may spell `12` as `12.0` or `"12"`.
    pub(crate) fn number(self) -> Option<u64> {
        let digits = self.0.trim_matches('"');
        digits.strip_suffix(".0").unwrap_or(digits).parse().ok()
    }

    #[inline]
    pub(crate) fn string(self) -> Option<Cow<'a, str>> {
        self.escaped().map(unescape)
    }

    pub(crate) fn owned(self) -> Option<String> {
        self.string().map(Cow::into_owned)
    }

    /// A string, or the empty string for any other value.
    #[inline]
    pub(crate) fn name(self) -> Cow<'a, str> {
        self.string().unwrap_or_default()
    }

    /// The start of the text.
    pub(crate) fn head(self) -> Cow<'a, str> {
        let text = self.escaped().or_else(|| self.blocks().find_map(Self::escaped)).unwrap_or_default();
        unescape(&text[..text.floor_char_boundary(HEAD_BYTES)])
    }

    pub(crate) fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0).ok()
    }

    /// The items of a list; none for any other value.
    pub(crate) fn items(self) -> Vec<Self> {
        self.parse().unwrap_or_default()
    }

    /// A field of an object. Each use scans the object, so this is for small or rare values.
    pub(crate) fn get(self, key: &str) -> Self {
        self.fields().into_iter().find(|(name, _)| name == key).map(|(_, value)| value).unwrap_or_default()
    }

    pub(crate) fn fields(self) -> std::collections::BTreeMap<String, Self> {
        self.parse().unwrap_or_default()
    }

    /// Whether the JSON itself holds these bytes.
    pub(crate) fn mentions(self, text: &str) -> bool {
        self.0.contains(text)
    }

    /// The first of two values that is there.
    pub(crate) fn or(self, other: Self) -> Self {
        if self.is_present() { self } else { other }
    }

    fn escaped(self) -> Option<&'a str> {
        self.0.strip_prefix('"')?.strip_suffix('"')
    }

    fn blocks(self) -> impl Iterator<Item = Self> {
        let blocks: Option<Vec<TextBlock<'a>>> = self.0.starts_with('[').then(|| self.parse()).flatten();
        blocks.into_iter().flatten().map(|block| block.text)
    }
}

/// Decodes the inside of a JSON string. Unlike `serde_json`, it takes lone surrogates and a cut end.
#[inline]
pub(crate) fn unescape(text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\\', text.as_bytes()).is_some() {
        Cow::Owned(decode(text))
    } else {
        Cow::Borrowed(text)
    }
}

fn decode(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = memchr::memchr(b'\\', rest.as_bytes()) {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let units = std::iter::from_fn(|| {
            let unit = u16::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok()?;
            rest = &rest[6..];
            Some(unit)
        });
        let before = text.len();
        char::decode_utf16(units).for_each(|unit| text.push(unit.unwrap_or(char::REPLACEMENT_CHARACTER)));
        if text.len() == before {
            let mut characters = rest[1..].chars();
            text.extend(characters.next().map(|escaped| match escaped {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                'b' => '\u{8}',
                'f' => '\u{c}',
                other => other,
            }));
            rest = characters.as_str();
        }
    }
    text.push_str(rest);
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn half_a_surrogate_pair_becomes_the_replacement_character() {
        assert_eq!(Json(r#""cut \ud83d""#).text(), "cut \u{fffd}");
        assert_eq!(Json(r#""\ud83d\ude00\ude00\n""#).text(), "😀\u{fffd}\n");
    }

    #[test]
    fn a_whole_number_is_read_however_it_is_spelled() {
        let numbers = ["12", "12.0", "\"12\"", "12.5", "null"].map(|raw| Json(raw).number());
        assert_eq!(numbers, [Some(12), Some(12), Some(12), None, None]);
    }

    #[test]
    fn blocks_are_joined() {
        assert_eq!(Json(r#"[{"text":"a"},{"type":"image"},{"text":"b"}]"#).text(), "a\nb");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_string_comes_back(text in prop::collection::vec(any::<char>(), 0..200)) {
            let text = String::from_iter(text);
            let raw = serde_json::to_string(&text).unwrap();
            prop_assert_eq!(Json(&raw).text(), text);
        }
    }
}
