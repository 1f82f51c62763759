use proptest::prelude::*;
use tracegate_index::{FileFacts, Language, MAX_FILE_BYTES, SkipReason, parse};

use crate::languages::SAMPLES;

#[test]
fn encoding_and_line_endings_change_no_fact() {
    for (path, source) in SAMPLES {
        let facts = |bytes: &[u8]| parse(Language::of_path(path).unwrap(), bytes);
        let clean = facts(source.as_bytes());
        assert_eq!(facts(format!("\u{feff}{}", source.replace('\n', "\r\n")).as_bytes()), clean, "{path}");
        assert_eq!(facts(&source.chars().map(|letter| letter as u8).collect::<Vec<_>>()), clean, "{path}");
    }
}

#[test]
fn only_a_line_feed_ends_a_line() {
    let facts = parse(Language::JavaScript, "/* a\rb\u{2028}c\x0c */\nfunction f() {}".as_bytes());
    assert_eq!(facts.definitions[0].start_line, 2);
}

#[test]
fn a_syntax_error_hides_only_its_own_surroundings() {
    let facts = parse(Language::Python, b"def before():\n    pass\n\nx = = 1\n\ndef after():\n    pass\n");
    assert!(facts.has_syntax_errors);
    assert_eq!(facts.enclosing(2).unwrap().name, "before");
    assert_eq!(facts.enclosing(7).unwrap().name, "after");
}

#[test]
fn what_is_not_source_is_skipped_with_its_reason_and_spoils_no_later_file() {
    for (source, reason) in [
        ("let a;\0".to_owned(), SkipReason::Binary),
        ("a();".repeat(2_000), SkipReason::Minified),
        ("\n".repeat(MAX_FILE_BYTES as usize + 1), SkipReason::TooLarge),
        // Each opening makes the lexer look for its end as far as the end of the file.
        ("/* a\n".repeat(8_000), SkipReason::TooComplex),
    ] {
        assert_eq!(parse(Language::JavaScript, source.as_bytes()).skipped, Some(reason));
        assert_eq!(parse(Language::JavaScript, b"let next;").definitions[0].name, "next");
    }
}

#[test]
fn a_large_file_is_given_up_for_endless_errors_but_not_for_a_few() {
    let skipped = |source: String| parse(Language::Rust, source.as_bytes()).skipped;
    assert_eq!(skipped("# a\n// a\n".repeat(200_000)), Some(SkipReason::TooComplex));
    assert_eq!(skipped(format!("# a\n// {}\n", "a".repeat(700)).repeat(200)), None);
}

#[test]
fn a_long_stretch_of_comments_is_not_too_complex() {
    let source = format!("def f():\n    a()\n{}    b()\n", "    # total = price * quantity\n".repeat(800));
    assert_eq!(parse(Language::Python, source.as_bytes()).definitions[0].end_line, 803);
}

#[test]
fn deep_nesting_keeps_the_outer_definitions() {
    let nested = |depth| parse(Language::Rust, ("mod a {\n".repeat(depth) + &"}\n".repeat(depth)).as_bytes());
    let facts = nested(1_900);
    assert_eq!((facts.definitions.len(), facts.definitions[0].end_line), (32, 3_800));
    assert_eq!(nested(10_000).skipped, Some(SkipReason::TooComplex));
}

#[test]
fn damaged_facts_are_refused() {
    let bytes = parse(Language::Python, b"class A:\n    def b(): pass\n").to_bytes();
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1;
        assert!(FileFacts::from_bytes(&flipped).is_err() && FileFacts::from_bytes(&bytes[..at]).is_err());
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn mangled_source_gives_sound_facts(
        (path, source) in prop::sample::select(SAMPLES.to_vec()),
        cuts in prop::collection::vec((any::<prop::sample::Index>(), 0..30usize, r#"[{}()@#"/*\n é]{0,3}"#), 0..5),
    ) {
        let mut bytes = source.as_bytes().to_vec();
        for (start, length, patch) in cuts {
            let start = start.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + length), patch.into_bytes());
        }
        let facts = parse(Language::of_path(path).unwrap(), &bytes);
        prop_assert_eq!(&FileFacts::from_bytes(&facts.to_bytes()).unwrap(), &facts);
        let line_count = String::from_utf8_lossy(&bytes).lines().count() as u32;
        for definition in &facts.definitions {
            let parent = definition.parent.map(|parent| &facts.definitions[parent as usize]);
            let (first, last) = parent.map_or((1, line_count), |parent| (parent.start_line, parent.end_line));
            prop_assert!(first <= definition.start_line && definition.end_line <= last, "{:?}", definition);
        }
    }
}
