use proptest::prelude::*;
use tracegate_index::highlight;

use crate::languages::SAMPLES;

fn span(class: &str, text: &str) -> String {
    format!("<span class=\"hl-{class}\">{text}</span>")
}

#[test]
fn every_language_marks_keywords_functions_and_numbers() {
    for (path, source) in SAMPLES {
        let html = highlight(path, source).concat();
        for class in ["keyword", "function", "number"] {
            assert!(html.contains(&format!("\"hl-{class}\"")), "{class} in {path}");
        }
    }
    assert!(highlight("a.go", "func New() {}")[0].contains(&span("function", "New")));
    assert!(highlight("a.tsx", "<p id={a} />")[0].contains(&span("tag", "p")));
}

#[test]
fn a_span_over_several_lines_is_closed_on_each() {
    let lines = [span("comment", "/* &lt;b&gt;"), String::new(), span("comment", "*/")];
    assert_eq!(highlight("a.rs", "/* <b>\r\n\r\n*/\r\n"), lines);
}

#[test]
fn other_languages_and_extreme_files_are_only_escaped() {
    assert_eq!(highlight("a.txt", "<a href='x'>&\""), ["&lt;a href=&#39;x&#39;&gt;&amp;&quot;"]);
    assert_eq!(highlight("a.py", &"pass\n".repeat(110_000))[0], "pass");
    assert_eq!(highlight("a.js", &format!("{}{}", "[1,\n".repeat(1_000), "]\n".repeat(1_000)))[0], "[1,");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn without_its_spans_each_line_is_the_escaped_source(
        (path, _) in prop::sample::select(SAMPLES.to_vec()),
        text in r#"([<>&"'`#{}(é1 \r\n\u{feff}]|/\*|\*/|if|\r\n){0,30}"#,
    ) {
        let bare = |line: &String| line.split('<').map(|part| part.split_once('>').map_or(part, |tag| tag.1)).collect();
        let lines: Vec<String> = highlight(path, &text).iter().map(bare).collect();
        prop_assert_eq!(lines.len(), text.lines().count());
        prop_assert_eq!(lines, highlight("plain.txt", &text));
    }
}
