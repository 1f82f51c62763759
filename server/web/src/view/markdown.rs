//! Markdown from models and pull requests. It may shape text, but not link, load or run anything.

use askama::filters::Safe;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use tracegate_domain::COMMENT_MARKER;

/// A link shows its address as text, since its label could say anything.
pub fn to_html(text: &str) -> Safe<String> {
    let mut addresses = Vec::new();
    let inert = Parser::new_ext(text, Options::ENABLE_STRIKETHROUGH).filter_map(|event| match event {
        Event::Html(html) | Event::InlineHtml(html) => Some(Event::Text(html)),
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            addresses.push(dest_url);
            None
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            Some(Event::Text(format!(" ({})", addresses.pop()?).into()))
        }
        Event::Start(Tag::Heading { .. } | Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
        Event::End(TagEnd::Heading(_) | TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
        Event::Start(Tag::CodeBlock(_)) => Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))),
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, inert);
    Safe(html)
}

/// A title or a sentence, in which only a pair of backticks means anything.
pub fn with_code(text: &str) -> Safe<String> {
    let (mut events, mut rest) = (Vec::new(), text);
    while let Some((before, after)) = rest.split_once('`')
        && let Some((code, after)) = after.split_once('`')
    {
        events.extend([Event::Text(before.into()), Event::Code(code.into())]);
        rest = after;
    }
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter().chain([Event::Text(rest.into())]));
    Safe(html)
}

/// A comment of ours as a forge would show it. Its links are ours, and so is the little HTML that is let through.
pub fn published_to_html(comment: &str) -> Safe<String> {
    const TAGS: [&str; 6] = ["details", "/details", "summary", "/summary", "sub", "/sub"];
    let is_ours = |html: &str| {
        html.split('<').skip(1).all(|tag| tag.split_once('>').is_some_and(|(name, _)| TAGS.contains(&name)))
    };
    let events = Parser::new(comment).filter_map(|event| match event {
        Event::Html(html) if html.starts_with(COMMENT_MARKER) => None,
        Event::Html(html) | Event::InlineHtml(html) if !is_ours(&html) => Some(Event::Text(html)),
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    Safe(html)
}

/// Text on one line, which any Markdown reader shows as it is.
pub fn literal(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if "\\`*_[]<>&|#!~$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}

/// A code block that `code` cannot close.
pub fn fenced(code: &str) -> String {
    let longest_run = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", code.trim_end_matches('\n'))
}

/// Untrusted Markdown for a Markdown document: its words and its code, as a quotation.
pub fn quoted(text: &str) -> String {
    let (mut plain, mut block) = (String::new(), None::<String>);
    for event in Parser::new(text) {
        match (event, &mut block) {
            (Event::Start(Tag::CodeBlock(_)), _) => block = Some(String::new()),
            (Event::Text(code), Some(block)) => block.push_str(&code),
            (Event::End(TagEnd::CodeBlock), _) => {
                plain += &format!("\n{}\n\n", fenced(&block.take().unwrap_or_default()))
            }
            (Event::Code(code), _) if !code.contains('`') => plain += &format!("`{code}` "),
            (Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text), _) => {
                plain += &literal(&text)
            }
            (Event::Start(Tag::Item), _) => plain += "\n- ",
            (Event::SoftBreak | Event::HardBreak, _) => plain += " ",
            (Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::List(_) | TagEnd::HtmlBlock), _) => {
                plain += "\n\n"
            }
            _ => {}
        }
    }
    let lines: Vec<_> =
        plain.replace("`  ", "` ").trim().split(['\n', '\r']).map(|line| format!("> {line}")).collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn keeps_emphasis_and_code_and_shows_the_rest_as_text() {
        assert_eq!(
            to_html("**Bad**: `a < b` [docs](https://example.com) <img src=x>").0,
            "<p><strong>Bad</strong>: <code>a &lt; b</code> docs (https://example.com) &lt;img src=x&gt;</p>\n"
        );
    }

    #[test]
    fn a_title_keeps_all_but_its_pairs_of_backticks_as_text() {
        assert_eq!(with_code("`a<b` *is* <i> `").0, "<code>a&lt;b</code> *is* &lt;i&gt; `");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn no_text_becomes_a_link_an_image_or_markup(
            text in r"(<img src=x>|!\[a\]\(b\)|\[a\]\(b\)|<https://a>|\[a\]: b|```|~~~|`|\\|# |- |> |    |a|\n|\n\n|\r){0,12}",
        ) {
            let html = to_html(&text).0;
            prop_assert!(!html.contains("<a") && !html.contains("<img") && !html.contains("<h"), "{html}");

            let document = format!("{}\n\n{}\n\n{}\n\nend", literal(&text), quoted(&text), fenced(&text));
            let events: Vec<_> = Parser::new(&document).collect();
            let active = |event: &Event| matches!(
                event,
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Heading { .. })
            );
            prop_assert!(!events.iter().any(active), "{document}");
            prop_assert!(events.ends_with(&[Event::Text("end".into()), Event::End(TagEnd::Paragraph)]), "{document}");
        }
    }
}
