//! Makes untrusted text harmless on a forge: in the rendered page, and to bots that read the source.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;
use tracegate_domain::inert;

/// Invisible, and no part of any name or command.
const JOINER: char = '\u{2060}';

/// Mentions and commands. Bots find them inside code too.
static CALLS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"@\w|(?:^|[^\w/.!<*])[/!][A-Za-z]|(?:^|\s)\.[A-Za-z]"));
/// What a forge turns into a link or an image, even if it is escaped.
static LINKS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i):/|www\.|mailto:|xmpp:|[#!]\d|gh-\d|\[\["));

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Puts a joiner before the last character of each match.
fn broken(text: &str, by: &Regex) -> String {
    let (mut out, mut from) = (String::with_capacity(text.len()), 0);
    while let Some(found) = by.find_at(text, from) {
        let last = text.floor_char_boundary(found.end() - 1);
        out.push_str(&text[from..last]);
        out.push(JOINER);
        from = last;
    }
    out + &text[from..]
}

pub fn clipped(text: &str, max_characters: usize) -> String {
    match text.char_indices().nth(max_characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn one_line(text: &str) -> String {
    inert(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in broken(&broken(text, &CALLS), &LINKS).chars() {
        match character {
            '<' => out.push_str("&lt;"),
            '&' => out.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '|' | '$' | '#' | '>' => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
    out
}

/// Plain text on one line. What stands between backticks stays code.
pub fn words(text: &str, max_characters: usize) -> String {
    let text = one_line(&clipped(text, max_characters));
    let parts: Vec<_> = text.split('`').collect();
    if parts.len() % 2 == 0
        || parts.iter().skip(1).take(parts.len().saturating_sub(2)).any(|it| it.is_empty())
    {
        return escaped(&text);
    }
    parts.iter().enumerate().map(|(at, part)| if at % 2 == 0 { escaped(part) } else { code(part) }).collect()
}

/// Backticks that `text` cannot close.
pub fn fence(text: &str, least: usize) -> String {
    "`".repeat(least.max(text.split(|character| character != '`').map(str::len).max().unwrap_or(0) + 1))
}

pub fn code(text: &str) -> String {
    let text = broken(&one_line(text), &CALLS);
    let (fence, padding) = (fence(&text, 1), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn code_lines(text: &str) -> Vec<String> {
    let lines = text.lines().map(|line| broken(&inert(line), &CALLS));
    [fence(text, 3)].into_iter().chain(lines).chain([fence(text, 3)]).collect()
}

fn quoted(lines: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<_> = lines.into_iter().map(|line| format!("> {line}").trim_end().to_owned()).collect();
    lines.join("\n")
}

pub fn code_block(text: &str, max_characters: usize) -> String {
    quoted(code_lines(&clipped(text, max_characters)))
}

/// Markdown as a quotation, in which only paragraphs, lists and code keep their form.
pub fn prose(markdown: &str, max_characters: usize) -> String {
    let (markdown, mut page) = (clipped(markdown, max_characters), Page::default());
    for event in Parser::new(&markdown) {
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => page.plain.push_str(&text),
            Event::SoftBreak | Event::HardBreak => page.plain.push(' '),
            Event::Code(text) => page.push_code(&text),
            Event::Start(Tag::Item) => {
                page.end_paragraph();
                page.is_item = true;
            }
            Event::End(TagEnd::CodeBlock) => page.end_code_block(),
            Event::Start(Tag::CodeBlock(_) | Tag::Paragraph | Tag::Heading { .. } | Tag::HtmlBlock)
            | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item | TagEnd::HtmlBlock) => {
                page.end_paragraph();
            }
            _ => {}
        }
    }
    page.lines.pop();
    quoted(page.lines)
}

#[derive(Default)]
struct Page {
    lines: Vec<String>,
    line: String,
    /// Escaped only when it is whole, since the parser hands `@` and a name over apart.
    plain: String,
    is_item: bool,
}

impl Page {
    fn end_plain(&mut self) {
        self.line += &escaped(&inert(&std::mem::take(&mut self.plain).replace(['\n', '\r', '\t'], " ")));
    }

    fn push_code(&mut self, text: &str) {
        self.end_plain();
        // Or two spans would join their backticks, and neither be code.
        if self.line.ends_with('`') {
            self.line.push(' ');
        }
        self.line += &code(text);
    }

    fn end_paragraph(&mut self) {
        self.end_plain();
        let line = std::mem::take(&mut self.line);
        if !line.trim().is_empty() {
            let bullet = if std::mem::take(&mut self.is_item) { "- " } else { "" };
            self.lines.extend([format!("{bullet}{}", line.trim()), String::new()]);
        }
    }

    fn end_code_block(&mut self) {
        self.lines.extend(code_lines(&std::mem::take(&mut self.plain)));
        self.lines.push(String::new());
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{CodeBlockKind, Options};

    use super::*;

    const PIECES: &[&str] = &[
        "@",
        "team",
        "/",
        "approve",
        "!",
        "[",
        "]",
        "(",
        ")",
        "https://a.example/b.png",
        "www.",
        "<img src=x>",
        "<!--",
        "-->",
        "`",
        "```",
        "suggestion",
        "~~~",
        "\n",
        "\n\n",
        "\r",
        " ",
        "    ",
        "\\",
        "&#64;",
        "&",
        "#",
        "12",
        "*",
        "_",
        "- ",
        "> ",
        "|",
        "bors r+",
        ":",
        "<",
        "é",
        "\u{2028}",
    ];

    #[test]
    fn what_is_harmless_keeps_its_form() {
        assert_eq!(
            prose("The **sum** skips `items[0]`:\n\n```py\na / b\n```\n- src/cart.py\n- two", 200),
            "> The sum skips `items[0]`:\n>\n> ```\n> a / b\n> ```\n>\n> - src/cart.py\n>\n> - two"
        );
        assert_eq!(words("`total` in\n__init__.py", 80), r"`total` in \_\_init\_\_.py");
        assert_eq!(words("ééé", 2), "éé…");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn nothing_mentions_links_loads_or_commands(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..14)) {
            static ACTIVE: LazyLock<Regex> = LazyLock::new(|| pattern(r"@team|(?m)(^|\s)/approve|(?m)^\s*bors"));
            static LINKED: LazyLock<Regex> = LazyLock::new(|| pattern(r"@team|://|www\.|#12|\[\["));
            let text = pieces.concat();
            let inline = |text| format!("Label: {text} end");
            for safe in [prose(&text, 500), code_block(&text, 500), inline(words(&text, 500)), inline(code(&text))] {
                prop_assert!(!ACTIVE.is_match(&safe), "{safe}");
                let (page, mut shown, mut in_code) = (format!("{safe}\n\n---"), String::new(), false);
                let events: Vec<_> = Parser::new_ext(&page, Options::ENABLE_TABLES).collect();
                prop_assert_eq!(events.last(), Some(&Event::Rule), "it swallows what follows: {}", safe);
                for event in events {
                    match event {
                        Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                            prop_assert!(false, "{event:?} in {safe}");
                        }
                        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                            in_code = true;
                            prop_assert_eq!(&*info, "");
                        }
                        Event::End(TagEnd::CodeBlock) => in_code = false,
                        Event::Text(text) if !in_code => shown += &text,
                        _ => shown.push(' '),
                    }
                }
                prop_assert!(!LINKED.is_match(&shown), "{safe}");
            }
        }
    }
}
