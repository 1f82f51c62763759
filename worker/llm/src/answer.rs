//! Finds the JSON answer in what a model wrote.

use serde::de::{self, DeserializeOwned, Deserializer, Visitor};
use serde_json::Value;

/// Worded to be sent back to the model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AnswerError {
    #[error("The answer holds no JSON. Reply with the JSON that was asked for, and nothing else.")]
    Missing,
    #[error("The answer's JSON stops before its end. Reply with the complete JSON.")]
    Truncated,
    #[error("The answer is not valid JSON: {0}. Reply with the corrected JSON.")]
    Syntax(String),
    #[error("The answer's JSON is not the object that was asked for, which has the fields {0}.")]
    Unrelated(String),
    #[error("The answer holds several JSON answers that differ. Reply with one, and nothing else.")]
    Several,
    #[error("The answer's JSON is wrong at {place}: {problem}. Reply with the corrected JSON.")]
    Shape { place: String, problem: String },
}

/// Reads JSON that is bare, fenced or between sentences.
///
/// It never guesses: broken JSON is not repaired, an object inside another is not considered, one that has
/// no field of `T` is passed over, and two answers that differ are an error.
pub fn parse_answer<T: DeserializeOwned>(text: &str) -> Result<T, AnswerError> {
    let fields = field_names::<T>();
    let mut answer = None;
    let mut passed_over = AnswerError::Missing;
    for span in outermost_spans(text) {
        match serde_json::from_str::<Value>(span) {
            Ok(value)
                if fields.is_empty()
                    && let Err(error) = convert::<T>(&value) =>
            {
                passed_over = error
            }
            Ok(value) if !fields.is_empty() && fields.iter().all(|field| value.get(field).is_none()) => {
                passed_over = AnswerError::Unrelated(format!("`{}`", fields.join("`, `")));
            }
            Ok(value) if answer.as_ref().is_some_and(|earlier| *earlier != value) => {
                return Err(AnswerError::Several);
            }
            Ok(value) => answer = Some(value),
            Err(error) if error.is_eof() => return Err(AnswerError::Truncated),
            Err(error) => {
                passed_over = AnswerError::Syntax(error.to_string());
                if fields.is_empty() || fields.iter().any(|field| span.contains(field)) {
                    return Err(passed_over);
                }
            }
        }
    }
    convert(&answer.ok_or(passed_over)?)
}

fn convert<T: DeserializeOwned>(value: &Value) -> Result<T, AnswerError> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let is_top = error.path().iter().next().is_none();
        let place = if is_top { "its top level".to_owned() } else { format!("`{}`", error.path()) };
        AnswerError::Shape { place, problem: crate::wire::excerpt(&error.inner().to_string()) }
    })
}

/// Each stretch that opens like an object or a list, up to its closing bracket or else the end of the text.
fn outermost_spans(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (start, _) = text.match_indices(['{', '[']).find(|(start, _)| opens_json(&text[*start..]))?;
        let span;
        (span, text) = text[start..].split_at(bracketed_length(&text[start..]));
        Some(span)
    })
}

/// Keys in single quotes or none count too, so that nothing inside such an object is taken for the answer.
fn opens_json(text: &str) -> bool {
    let inside = text[1..].trim_start();
    if text.starts_with('[') {
        return inside.starts_with(['{', '"', ']']);
    }
    let after_key = inside.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    inside.is_empty() || inside.starts_with(['"', '\'', '}', '/']) || after_key.starts_with(':')
}

fn bracketed_length(text: &str) -> usize {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for (position, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return position + 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

/// The fields of a struct, which serde reveals to a deserializer. Other types have none.
fn field_names<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Listener<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for Listener<'_> {
        type Error = de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom("there is no value"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = fields;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut fields: &[&str] = &[];
    drop(T::deserialize(Listener(&mut fields)));
    fields
}
