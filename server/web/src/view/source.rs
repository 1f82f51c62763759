//! Highlighted source in which a name leads to its definition, and a definition to its callers.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use askama::filters::{Html, escape};
use tracegate_index::{Certainty, DefinitionKind, Edge, EdgeKind, FileId, Place, Snapshot, highlight};

use super::urls::CodeUrls;

/// A longer line of HTML gets no links, since each name is looked for in all of it.
const MAX_LINKED_BYTES: usize = 8 << 10;

/// One escaped fragment for each line of a file of the snapshot's commit.
pub fn linked_lines(urls: CodeUrls, snapshot: &Snapshot, path: &str, text: &str) -> Vec<String> {
    let mut lines = highlight(path, text);
    let Some(file) = snapshot.file_id(path) else { return lines };
    for (number, names) in names_by_line(urls, snapshot, file) {
        let line = (number as usize).checked_sub(1).and_then(|row| lines.get_mut(row));
        if let Some(line) = line.filter(|line| line.len() <= MAX_LINKED_BYTES) {
            *line = with_links(line, &names);
        }
    }
    lines
}

struct Name<'a> {
    text: &'a str,
    /// The attributes of its link.
    attributes: String,
    /// One edge stands for all uses that are alike on its line, but a name is defined once.
    may_repeat: bool,
    is_called: bool,
}

fn names_by_line<'a>(urls: CodeUrls, snapshot: &'a Snapshot, file: FileId) -> BTreeMap<u32, Vec<Name<'a>>> {
    let mut by_line: BTreeMap<u32, Vec<Name<'a>>> = BTreeMap::new();
    let symbols = (0..).map_while(|at| {
        let place = Place::of_definition(file, at);
        snapshot.definition(place).and_then(|_| snapshot.symbol_at(place))
    });
    for symbol in symbols.filter(|symbol| symbol.definition.kind != DefinitionKind::Impl) {
        let attributes = attributes("defined", &urls.symbol(&symbol), "Callers, references and tests");
        let name = Name { text: &symbol.definition.name, attributes, may_repeat: false, is_called: false };
        by_line.entry(symbol.definition.name_line).or_default().push(name);
    }

    let mut alike: BTreeMap<(u32, &str), Vec<&Edge>> = BTreeMap::new();
    for edge in snapshot.graph().edges_in(file).iter().filter(|edge| edge.kind != EdgeKind::Override) {
        alike.entry((edge.line, snapshot.edge_name(edge))).or_default().push(edge);
    }
    for ((line, text), edges) in alike {
        // An edge has no column, so namesakes on one line that lead apart cannot be told from each other.
        let mut targets = edges.iter().filter_map(|edge| edge.target());
        let Some(target) = targets.next().filter(|first| targets.all(|other| other == *first)) else {
            continue;
        };
        let is_sure = edges.iter().all(|edge| edge.status == Certainty::Confirmed && edge.target().is_some());
        let path = &snapshot.file(target.file).path;
        let (url, place) = match snapshot.symbol_at(target) {
            Some(symbol) => {
                (urls.line(path, symbol.definition.name_line), format!("{} in {path}", symbol.name))
            }
            None => (urls.path(path), path.clone()),
        };
        let attributes = match is_sure {
            true => attributes("confirmed", &url, &place),
            false => attributes("inferred", &url, &format!("Inferred: probably {place}")),
        };
        let is_called = edges.iter().all(|edge| edge.kind == EdgeKind::Call);
        by_line.entry(line).or_default().push(Name { text, attributes, may_repeat: true, is_called });
    }
    by_line
}

fn attributes(class: &str, url: &str, title: &str) -> String {
    let (Ok(url), Ok(title)) = (escape(url, Html), escape(title, Html));
    format!(" class=\"name {class}\" href=\"{url}\" title=\"{title}\"")
}

/// Text between the highlighter's tags.
struct Run<'a> {
    /// The tag before it.
    tag: &'a str,
    /// Where it stands in the line without tags.
    range: Range<usize>,
}

fn with_links(html: &str, names: &[Name<'_>]) -> String {
    let (mut plain, mut runs, mut rest) = (String::new(), Vec::new(), html);
    while !rest.is_empty() {
        let tag_length =
            if rest.starts_with('<') { rest.find('>').map_or(rest.len(), |at| at + 1) } else { 0 };
        let (tag, after) = rest.split_at(tag_length);
        let (text, after) = after.split_at(after.find('<').unwrap_or(after.len()));
        runs.push(Run { tag, range: plain.len()..plain.len() + text.len() });
        plain.push_str(text);
        rest = after;
    }

    let mut links: Vec<(Range<usize>, &str)> = Vec::new();
    for name in names {
        let is_free = |found: &Range<usize>| links.iter().all(|(taken, _)| overlap(taken, found).is_empty());
        let candidates: Vec<_> = whole_words(&plain, name.text).filter(is_free).collect();
        let misfit = |found: &Range<usize>| {
            let tag = runs.iter().find(|run| run.range.contains(&found.start)).map_or("", |run| run.tag);
            let after = &plain[found.end..];
            let is_prose = tag.contains("hl-comment") || tag.contains("hl-string");
            let is_assigned = after.trim_start().starts_with('=') && !after.trim_start().starts_with("==");
            (is_prose, name.is_called && !after.starts_with('('), is_assigned)
        };
        let least = candidates.iter().map(misfit).min();
        let best = candidates.into_iter().filter(|found| Some(misfit(found)) == least);
        let best = best.take(if name.may_repeat { usize::MAX } else { 1 });
        links.extend(best.map(|found| (found, name.attributes.as_str())));
    }
    links.sort_by_key(|(range, _)| range.start);

    let mut linked = String::with_capacity(html.len());
    for run in runs {
        linked.push_str(run.tag);
        let mut written = run.range.start;
        for (range, attributes) in &links {
            let part = overlap(range, &run.range);
            if !part.is_empty() {
                let _ = write!(
                    linked,
                    "{}<a{attributes}>{}</a>",
                    &plain[written..part.start],
                    &plain[part.clone()]
                );
                written = part.end;
            }
        }
        linked.push_str(&plain[written..run.range.end]);
    }
    linked
}

fn overlap(left: &Range<usize>, right: &Range<usize>) -> Range<usize> {
    left.start.max(right.start)..left.end.min(right.end)
}

/// `escaped` is HTML, in which `&amp;` holds no word `amp`.
fn whole_words<'a>(escaped: &'a str, word: &'a str) -> impl Iterator<Item = Range<usize>> {
    let is_letter = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
    let is_in_entity = |at: usize| escaped[..at].rfind(['&', ';']).is_some_and(|at| &escaped[at..=at] == "&");
    escaped.match_indices(word).map(|(at, found)| at..at + found.len()).filter(move |found| {
        !escaped[..found.start].ends_with(is_letter)
            && !escaped[found.end..].starts_with(is_letter)
            && !is_in_entity(found.start)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn linked(line: &str, text: &str, is_called: bool) -> String {
        let name = Name { text, attributes: String::new(), may_repeat: true, is_called };
        let html = with_links(&highlight("a.py", line)[0], &[name]);
        let pieces = html.replace("<a>", "[").replace("</a>", "]");
        pieces.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)).collect()
    }

    #[test]
    fn of_namesakes_on_a_line_the_one_that_is_meant_is_linked() {
        assert_eq!(
            linked("total = subtotal(total) + total(total(x))", "total", true),
            "total = subtotal(total) + [total]([total](x))"
        );
        assert_eq!(
            linked("f('rate', rate=rate)  # rate", "rate", false),
            "f(&#39;rate&#39;, rate=[rate])  # rate"
        );
    }

    #[test]
    fn a_link_splits_neither_an_entity_nor_a_tag() {
        assert_eq!(linked("a < b & lt", "lt", false), "a &lt; b &amp; [lt]");
        assert_eq!(linked("if span: pass", "span", false), "if [span]: pass");
        assert_eq!(linked("x = shop.cart", "shop.cart", false), "x = [shop.][cart]");
    }
}
