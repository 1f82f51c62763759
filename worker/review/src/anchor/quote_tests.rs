use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::prompt::code_rows;

const CART: &str = "\
def total(items):\r
\tdiscount = 10\r
\r
\tlimit = max(\r
\t\t200 * rate,\r
\t\tfloor)\r
\tn -= 1\r
\treturn sum(items) - discount\r
";

fn find(source: &str, quote: &str) -> Vec<RangeInclusive<u32>> {
    let haystack = Haystack::new(&Text::new(tracegate_llm::masked_text(source.as_bytes()).into_owned()));
    let present = readings(quote).into_iter().filter(|reading| reading.may_be_present);
    present.map(|reading| haystack.find(&reading)).find(|places| !places.is_empty()).unwrap_or_default()
}

#[test]
fn layout_and_decoration_are_forgiven() {
    for (quote, lines) in [
        ("    discount=10", 2..=2),
        ("limit = max(200 * rate, floor)", 4..=6),
        ("```python\ndiscount = 10\nlimit = max(\n```", 2..=4),
        ("`sum(items) - discount`", 8..=8),
        ("1 | def total(items):\n2-| \tdiscount = 5\n2+| \tdiscount = 10", 1..=2),
        ("8: return sum(items) - discount", 8..=8),
        ("   8\treturn sum(items) - discount", 8..=8),
        ("8 return sum(items) - discount", 8..=8),
        ("@@ -1,2 +1,2 @@\n def total(items):\n-\tdiscount = 5\n+\tdiscount = 10", 1..=2),
        ("def total(items):\n    ...\n    return sum(items)", 1..=8),
        (r"def total(items):\n\tdiscount = 10", 1..=2),
        ("n -= 1", 7..=7),
    ] {
        assert_eq!(find(CART, quote), [lines], "{quote}");
    }
}

#[test]
fn different_code_is_not() {
    for quote in [
        "count = 10",
        "discount = 1",
        "Discount = 10",
        "dis count = 10",
        "100 * rate,\nfloor)",
        "return sum(items) + discount",
        "-return sum(items) - discount",
        "discount = 10\nreturn sum(items)",
        "return sum(items)\n...\ndef total(items):",
    ] {
        assert!(find(CART, quote).is_empty(), "{quote}");
    }
}

#[test]
fn a_trivial_quote_proves_nothing() {
    for quote in ["", " \n", "return", "}", "}}}}))));;", "...", "1234+| else:"] {
        assert!(readings(quote).is_empty(), "{quote}");
    }
    assert!(find(CART, "max(200").is_empty());
}

fn source_and_range() -> impl Strategy<Value = (Vec<String>, usize, usize)> {
    let line = "[ \t]{0,4}[-+|~*]?(x|é|if|42|[-+=(){}|:.,\"]| |\r|<untrusted>){0,12}";
    prop::collection::vec(line, 1..12).prop_flat_map(|lines| {
        let count = lines.len();
        let lines: Vec<_> = lines.iter().enumerate().map(|(n, line)| format!("{line} marker_{n}_")).collect();
        (Just(lines), 0..count, 0..count).prop_map(|(lines, a, b)| (lines, a.min(b), a.max(b)))
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), cases: 96, failure_persistence: None, ..Config::default() })]

    #[test]
    fn lines_are_found_as_they_were_shown((lines, first, last) in source_and_range(), style in 0..4) {
        let rows = (first..=last).flat_map(|n| match style {
            0 => vec![lines[n].clone()],
            1 => vec![format!("  {}\r", lines[n])],
            2 => code_rows(n as u32 + 1, '+', &lines[n]),
            _ => code_rows(n as u32 + 1, ' ', &lines[n]),
        });
        let quote = rows.collect::<Vec<_>>().join("\n");
        prop_assert_eq!(find(&lines.join("\n"), &quote), [first as u32 + 1..=last as u32 + 1]);
    }

    #[test]
    fn one_changed_word_is_never_found((lines, first, last) in source_and_range()) {
        let quote = lines[first..=last].join("\n").replace(&format!("marker_{last}_"), "marker_x_");
        let places = find(&lines.join("\n"), &quote);
        prop_assert!(places.iter().all(|place| *place.end() <= last as u32), "{places:?}");
        prop_assert!(first < last || places.is_empty());
    }

    #[test]
    fn any_quote_gives_lines_inside_the_file(source in "[a-c \n|+é.-]{0,60}", quote in "[a-c \n|+é.`~1-]{0,14}") {
        let count = source.lines().count() as u32;
        for place in find(&source, &quote) {
            prop_assert!(1 <= *place.start() && place.start() <= place.end() && *place.end() <= count);
        }
    }
}
