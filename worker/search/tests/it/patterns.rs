use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracegate_search::SearchKind::{Literal, Regex};
use tracegate_search::{MAX_LIMIT, MAX_QUERY_BYTES, Query, QueryError};

use crate::{Commit, query};

#[test]
fn a_bad_query_says_what_is_wrong() {
    let refusal = |query: Query| Commit::of(&[]).search(&query).unwrap_err();
    assert_eq!(
        refusal(query(Regex, "(a")).to_string(),
        "The regular expression is not valid: unclosed group."
    );
    assert!(refusal(query(Regex, "(?=a)")).to_string().contains("look-around"));
    assert!(
        refusal(query(Regex, &format!("{}a{}", "(".repeat(400), ")".repeat(400))))
            .to_string()
            .contains("nested")
    );
    assert_eq!(refusal(query(Regex, "(a{1000}){1000}")), QueryError::RegexTooLarge);
    assert_eq!(refusal(query(Regex, r"a\nb")), QueryError::LineBreak);
    assert_eq!(refusal(query(Literal, "a\nb")), QueryError::LineBreak);
    assert_eq!(refusal(Query::new(" ")), QueryError::Empty);
    assert_eq!(refusal(Query::new("a".repeat(MAX_QUERY_BYTES + 1))), QueryError::TooLong);
    assert_eq!(refusal(Query { limit: MAX_LIMIT + 1, ..Query::new("a") }), QueryError::Limit);
    assert!(matches!(refusal(Query { path: Some("{a".into()), ..Query::new("a") }), QueryError::Glob(_)));
}

fn patterns() -> impl Strategy<Value = String> {
    let atoms = vec!["a", "B", "é", ".", r"\s", "[^a]", r"(?-u:\s)", "^", "$", r"\b", r"\A", r"\z"];
    prop::sample::select(atoms).prop_map(String::from).prop_recursive(3, 8, 2, |inner| {
        prop_oneof![
            (inner.clone(), inner.clone()).prop_map(|(left, right)| left + &right),
            (inner.clone(), inner.clone()).prop_map(|(left, right)| format!("({left}|{right})")),
            (inner, prop::sample::select(vec!["*", "+", "?", "{2}"]))
                .prop_map(|(inner, times)| format!("({inner}){times}")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_regex_finds_the_lines_that_it_matches_one_by_one(pattern in patterns(), text in "([abBé ]|\n|\r\n){0,20}") {
        let plain = regex::Regex::new(&pattern).unwrap();
        let expected: Vec<_> = (1..).zip(text.lines()).filter(|(_, line)| plain.is_match(line)).map(|(at, _)| Some(at)).collect();
        let query = Query { case_sensitive: true, ..query(Regex, &pattern) };
        let results = Commit::of(&[("a.txt", &text)]).search(&query).unwrap();
        prop_assert_eq!(results.total, expected.len());
        prop_assert_eq!(results.hits.iter().map(|hit| hit.line).collect::<Vec<_>>(), expected);
    }
}
