use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use tracegate_llm::{AnswerError, parse_answer};

use crate::support::seeded;

/// Every field has a default, so that any object at all would deserialize as a clean review.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Review {
    findings: Vec<Finding>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Finding {
    quote: String,
}

const ANSWER: &str = r#"{"findings": [{"quote": "if (a) { b(\"}\"); ``` "}]}"#;

#[test]
fn the_answer_is_found_bare_fenced_or_between_sentences() {
    for (before, after) in [
        ("", ""),
        ("Here is my review.\n```json\n", "\n```\nI hope it helps."),
        ("In `fn a() { b[0] }` and {\"x\": 1} and {} and a lone { see [1]: ", " Done }."),
        ("The options {retries: 3} and `[]` matter.\n", ""),
        (ANSWER, ""),
    ] {
        let review: Review = parse_answer(&format!("{before}{ANSWER}{after}")).expect(before);
        assert_eq!(review.findings.len(), 1, "{before}");
    }
    assert_eq!(parse_answer("See {\"a\": 1}:\n[\"a.py\"]"), Ok(vec!["a.py".to_owned()]));
}

#[test]
fn nothing_else_passes_for_the_answer() {
    for (text, phrase) in [
        ("No findings.", "no JSON"),
        ("{}", "`findings`"),
        (r#"{"error": "overloaded"}"#, "`findings`"),
        (r#"{"example": {"findings": []}}"#, "`findings`"),
        (r#"[{"findings": []}]"#, "`findings`"),
        (r#"{'example': {"findings": []}}"#, "not valid JSON"),
        (r#"{"findings": [],}"#, "not valid JSON"),
        (r#"Like {"findings": []}: {"findings": [{"quote": "a"}]}"#, "several"),
        (r#"Like {"findings": []}: {"findings": [{"quote": "a"}"#, "stops before"),
        (r#"Like {"findings": []}: {"findings": [{"quote": "a"b"}]}"#, "not valid JSON"),
        (r#"{"findings": [{"quote": "a"}, {"quote": 7}]}"#, "`findings[1].quote`"),
    ] {
        let error = parse_answer::<Review>(text).expect_err(text).to_string();
        assert!(error.contains(phrase), "{text}: {error}");
    }
    assert!(matches!(parse_answer::<Review>(&"{\"findings\":".repeat(50_000)), Err(AnswerError::Syntax(_))));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_whole_answer_comes_back_and_no_part_of_one_does(
        quotes in prop::collection::vec(r#"([{}\[\]"\\`:, aé\n]|\{"findings": \[\]\}){0,8}"#, 0..4),
        sentence in "[a-z .\n]{0,12}",
        cut in any::<prop::sample::Index>(),
    ) {
        let review = Review { findings: quotes.into_iter().map(|quote| Finding { quote }).collect() };
        let json = serde_json::to_string_pretty(&review).unwrap();
        let part = &json[..json.floor_char_boundary(cut.index(json.len()))];
        let (whole, part) = (format!("{sentence}{json}{sentence}"), format!("{sentence}{part}"));
        prop_assert_eq!(parse_answer(&whole), Ok(review));
        prop_assert!(parse_answer::<Review>(&part).is_err());
    }
}
