//! Tells comments from code, line by line, in any language whose comments look like one of a few.

use super::files::{extension, file_name};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    pub indent: usize,
    /// Both are trimmed, and the comment is without its marks.
    pub code: String,
    pub comment: String,
    /// Whether a comment, perhaps an empty one, is all that it holds.
    pub is_comment: bool,
    /// Such a comment stands below the head of what it is about.
    pub is_docstring: bool,
}

const DOCSTRING_MARKS: [&str; 2] = ["\"\"\"", "'''"];

struct Syntax {
    to_line_end: &'static [&'static str],
    /// What opens and what closes.
    spans: &'static [(&'static str, &'static str)],
}

fn syntax(path: &str) -> Syntax {
    let (to_line_end, spans): (&[_], &[_]) = match extension(path) {
        "py" | "pyi" | "pyx" => (&["#"], &[("\"\"\"", "\"\"\""), ("'''", "'''")]),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "rs" | "go" | "java" | "kt" | "kts"
        | "scala" | "swift" | "c" | "h" | "cc" | "cpp" | "hpp" | "cs" | "php" | "proto" | "gradle"
        | "groovy" | "dart" | "css" | "scss" | "json" | "jsonc" | "mod" => (&["//"], &[("/*", "*/")]),
        "sql" | "lua" | "hs" => (&["--"], &[("/*", "*/")]),
        "html" | "xml" | "vue" | "svelte" => (&["//"], &[("<!--", "-->"), ("{#", "#}")]),
        "sh" | "bash" | "zsh" | "rb" | "pl" | "r" | "ex" | "exs" | "yml" | "yaml" | "toml" | "cfg"
        | "ini" | "conf" | "properties" | "tf" | "nix" | "mk" | "cmake" | "txt" | "in" => (&["#"], &[]),
        name if name == file_name(path).trim_start_matches('.') => (&["#"], &[]),
        _ => (&[], &[]),
    };
    Syntax { to_line_end, spans }
}

/// A span that is still open, and whether it is a comment. In Python it may be a string.
type Open = Option<(&'static str, bool)>;

/// Each line without its comments and docstrings, trimmed.
pub fn code_lines(path: &str, text: &str) -> Vec<String> {
    lines(path, text).into_iter().map(|line| line.code).collect()
}

pub fn lines(path: &str, text: &str) -> Vec<Line> {
    let (syntax, mut open, mut may_be_docstring) = (syntax(path), None, true);
    let read = |text| {
        let line = line(&syntax, &mut open, may_be_docstring, text);
        if !line.code.is_empty() {
            may_be_docstring = !line.code.ends_with(['(', ',', '[', '=', '\\']);
        }
        line
    };
    text.lines().map(read).collect()
}

fn line(syntax: &Syntax, open: &mut Open, may_be_docstring: bool, text: &str) -> Line {
    let mut rest = text.trim_start();
    let mut line = Line { indent: text.len() - rest.len(), ..Line::default() };
    loop {
        if let Some((closing, is_comment)) = *open {
            let (inside, after) =
                rest.split_once(closing).map_or((rest, None), |(inside, after)| (inside, Some(after)));
            (if is_comment { &mut line.comment } else { &mut line.code }).push_str(inside);
            line.is_comment |= is_comment;
            line.is_docstring |= is_comment && DOCSTRING_MARKS.contains(&closing);
            let Some(after) = after else { break };
            (*open, rest) = (None, after);
        }
        let Some((at, mark, closing)) = next_mark(syntax, rest) else {
            line.code.push_str(rest);
            break;
        };
        line.code.push_str(&rest[..at]);
        rest = &rest[at + mark.len()..];
        let Some(closing) = closing else {
            line.comment.push_str(rest);
            line.is_comment = true;
            break;
        };
        let is_docstring =
            DOCSTRING_MARKS.contains(&mark) && may_be_docstring && matches!(line.code.as_str(), "" | "r");
        if is_docstring {
            line.code.clear();
        }
        *open = Some((closing, is_docstring || !DOCSTRING_MARKS.contains(&mark)));
    }
    line.code = line.code.trim().to_owned();
    line.comment = line.comment.trim_start_matches(['/', '*', '!', ':', '#']).trim().to_owned();
    line.is_comment &= line.code.is_empty();
    line
}

/// The first mark outside a string. A quotation mark that nothing closes on its line opens no string.
fn next_mark(syntax: &Syntax, text: &str) -> Option<(usize, &'static str, Option<&'static str>)> {
    let (bytes, mut at, mut unclosed) = (text.as_bytes(), 0, Vec::new());
    while let Some(&byte) = bytes.get(at) {
        if byte.is_ascii_punctuation() {
            let starts = |mark: &str| bytes[at..].starts_with(mark.as_bytes());
            // As in `https://`, `${#list}` and `src/*`.
            let is_apart =
                at == 0 || b" \t;,(){".contains(&bytes[at - 1]) && !(byte == b'#' && bytes[at - 1] == b'{');
            if let Some((mark, closing)) =
                syntax.spans.iter().find(|(mark, _)| starts(mark) && (is_apart || byte != b'/'))
            {
                return Some((at, mark, Some(closing)));
            } else if let Some(mark) = syntax.to_line_end.iter().find(|mark| is_apart && starts(mark)) {
                return Some((at, mark, None));
            } else if b"\"'`".contains(&byte) && !unclosed.contains(&byte) {
                match closing_quote(&bytes[at + 1..], byte) {
                    Some(length) => at += length + 1,
                    None => unclosed.push(byte),
                }
            }
        }
        at += 1;
    }
    None
}

fn closing_quote(bytes: &[u8], quote: u8) -> Option<usize> {
    let mut is_escaped = false;
    bytes.iter().position(|&byte| {
        let closes = byte == quote && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn comments(path: &str, text: &str) -> Vec<String> {
        lines(path, text).into_iter().map(|line| line.comment).collect()
    }

    #[test]
    fn marks_in_strings_and_addresses_open_no_comment() {
        let python =
            "a = '# no' # yes\ndef f():\n  \"\"\"doc\n  more\"\"\"\n  s = \"\"\"\n  # no\n  \"\"\"\n";
        assert_eq!(comments("a.py", python), ["yes", "", "doc", "more", "", "", ""]);
        let script = "u = \"a \\\" // no\"; /* one\n * two */ b\nglob(src/*) // three\nfn f<'a>() /// four\n";
        assert_eq!(comments("a.ts", script), ["one", "two", "three", "four"]);
        assert_eq!(comments("Dockerfile", "RUN echo ${#a} # yes\n"), ["yes"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_line_keeps_its_number_and_its_letters(text in "[aé#/*\"'\\\\ \n]{0,60}", path in "a\\.(py|rs|sh)") {
            let letters = |text: &str| text.chars().filter(|it| it.is_alphabetic()).count();
            let found: Vec<_> = lines(&path, &text).iter().map(|line| letters(&line.code) + letters(&line.comment)).collect();
            prop_assert_eq!(found, text.lines().map(letters).collect::<Vec<_>>());
        }
    }
}
