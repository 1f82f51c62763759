//! Source code as HTML, a line at a time.

use std::sync::OnceLock;

use strum::EnumCount;
use tree_sitter::Tree;
use tree_sitter_highlight::{HighlightConfiguration, HighlightEvent, Highlighter};

use crate::Language;
use crate::parser::syntax_tree;

/// A file that is larger, or nested deeper, is shown without colours.
const MAX_BYTES: usize = 512 << 10;
const MAX_DEPTH: usize = 400;

/// Each capture name of the grammars' queries that gets a colour, with its class.
const CLASSES: [(&str, &str); 12] = [
    ("keyword", "hl-keyword"),
    ("variable.builtin", "hl-keyword"),
    ("string", "hl-string"),
    ("comment", "hl-comment"),
    ("number", "hl-number"),
    ("function", "hl-function"),
    ("type", "hl-type"),
    ("constructor", "hl-type"),
    ("constant", "hl-constant"),
    ("property", "hl-property"),
    ("attribute", "hl-attribute"),
    ("tag", "hl-tag"),
];

/// One escaped fragment for each of `text.lines()`, with its spans closed.
pub fn highlight(path: &str, text: &str) -> Vec<String> {
    let classes = Language::of_path(path).and_then(|language| class_of_each_byte(language, text));
    let classes = classes.unwrap_or_default();
    let mut line_start = 0;
    let lines = text.lines().zip(text.split_inclusive('\n'));
    let fragments = lines.map(|(line, with_ending)| {
        let fragment = render(line, classes.get(line_start..).unwrap_or_default());
        line_start += with_ending.len();
        fragment
    });
    fragments.collect()
}

fn render(line: &str, classes: &[Option<u8>]) -> String {
    let mut html = String::with_capacity(line.len());
    let mut open = None;
    for (offset, letter) in line.char_indices() {
        let class = classes.get(offset).copied().flatten();
        if class != open {
            html.extend(open.map(|_| "</span>"));
            html.extend(
                class.iter().flat_map(|class| ["<span class=\"", CLASSES[usize::from(*class)].1, "\">"]),
            );
            open = class;
        }
        match letter {
            '&' => html.push_str("&amp;"),
            '<' => html.push_str("&lt;"),
            '>' => html.push_str("&gt;"),
            '"' => html.push_str("&quot;"),
            '\'' => html.push_str("&#39;"),
            // A browser would read a bare one as a line break.
            '\r' => html.push_str("&#13;"),
            _ => html.push(letter),
        }
    }
    html.extend(open.map(|_| "</span>"));
    html
}

/// Positions in [`CLASSES`]. Where captures nest, the innermost counts.
fn class_of_each_byte(language: Language, text: &str) -> Option<Vec<Option<u8>>> {
    // The highlighter parses with no limit on its work, so it only gets what a limited parse got through.
    if text.len() > MAX_BYTES || is_too_deep(&syntax_tree(language, text).ok()?) {
        return None;
    }
    let mut classes = vec![None; text.len()];
    let mut open = Vec::new();
    for event in
        Highlighter::new().highlight(configuration(language), text.as_bytes(), None, None, |_| None).ok()?
    {
        match event.ok()? {
            HighlightEvent::HighlightStart(class) => open.push(class.0 as u8),
            HighlightEvent::HighlightEnd => drop(open.pop()),
            HighlightEvent::Source { start, end } => classes.get_mut(start..end)?.fill(open.last().copied()),
        }
    }
    Some(classes)
}

fn is_too_deep(tree: &Tree) -> bool {
    let (mut cursor, mut depth) = (tree.walk(), 0);
    while depth <= MAX_DEPTH {
        if depth + cursor.node().descendant_count() > MAX_DEPTH && cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return false;
            }
            depth -= 1;
        }
    }
    true
}

fn configuration(language: Language) -> &'static HighlightConfiguration {
    static CONFIGURATIONS: [OnceLock<HighlightConfiguration>; Language::COUNT] =
        [const { OnceLock::new() }; Language::COUNT];
    CONFIGURATIONS[language as usize].get_or_init(|| {
        let grammar = language.grammar().language.clone();
        let mut configuration =
            HighlightConfiguration::new(grammar, language.as_str(), &query(language), "", "")
                .expect("the queries fit their grammars");
        // This catch-all would override the patterns that come before it.
        configuration.query.disable_capture("variable");
        configuration.configure(&CLASSES.map(|(capture, _)| capture));
        configuration
    })
}

/// Of two patterns for one node, the later wins.
fn query(language: Language) -> String {
    use tree_sitter_javascript::{HIGHLIGHT_QUERY as JAVASCRIPT, JSX_HIGHLIGHT_QUERY as JSX};
    use tree_sitter_typescript::HIGHLIGHTS_QUERY as TYPESCRIPT;
    match language {
        Language::Python => tree_sitter_python::HIGHLIGHTS_QUERY.to_owned(),
        Language::JavaScript => [JAVASCRIPT, JSX].concat(),
        Language::TypeScript => [JAVASCRIPT, TYPESCRIPT].concat(),
        Language::Tsx => [JAVASCRIPT, JSX, TYPESCRIPT].concat(),
        Language::Java => tree_sitter_java::HIGHLIGHTS_QUERY.to_owned(),
        Language::Go => {
            [tree_sitter_go::HIGHLIGHTS_QUERY, "(method_declaration name: (_) @function)"].concat()
        }
        Language::Rust => {
            [tree_sitter_rust::HIGHLIGHTS_QUERY, "[(integer_literal) (float_literal)] @number"].concat()
        }
    }
}
