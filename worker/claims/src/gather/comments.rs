//! Claims in the comments in and above the touched code, as they stood at the merge base.

use std::ops::RangeInclusive;

use rayon::prelude::*;
use tracegate_domain::{CommitSha, Site, SourceKind};
use tracegate_index::{Definition, is_test_path};

use super::files::item;
use super::lexer::Line;
use super::touched::{Touched, removed_lines};
use crate::Lead;
use crate::prose::{flowed, has_word, is_code_name, speaks_of, words};
use crate::wording::{self, Demand};

/// A comment on a longer definition does not speak of each of its lines.
const MAX_LINES_WATCHED: u32 = 60;
const MAX_NAMES: usize = 5;
/// Bounds the work in a file that is all such comments.
const MAX_COMMENTS_WEIGHED: usize = 200;

type Lines = RangeInclusive<u32>;

/// What a comment is about.
struct Scope<'a> {
    lines: Lines,
    definition: Option<&'a Definition>,
}

pub fn leads(touched: &[Touched<'_>], merge_base: CommitSha) -> Vec<Lead> {
    touched
        .par_iter()
        .filter(|file| !file.edits.is_empty())
        .flat_map_iter(|file| leads_in(file, merge_base))
        .collect()
}

fn leads_in(file: &Touched<'_>, merge_base: CommitSha) -> Vec<Lead> {
    let mut statements = Vec::new();
    for block in blocks(&file.old) {
        let parts = paragraphs(file, block.clone()).into_iter().rev();
        let demands = parts.filter_map(|lines| Some((wording::demand(&text(file, lines.clone()))?, lines)));
        // What a test needs for itself constrains nobody.
        let demands =
            demands.filter(|((demand, _), _)| *demand >= Demand::Agrees || !is_test_path(file.path));
        statements.extend(demands.max_by_key(|((demand, _), _)| *demand).map(|found| (block, found)));
    }
    // Those that the change removes or comes near are weighed first.
    let distance = |block: &Lines| {
        let next = file.edits.partition_point(|edit| removed_lines(edit).end < *block.start());
        file.edits.get(next).map_or(u32::MAX, |edit| edit.old_start.saturating_sub(*block.end()))
    };
    statements.sort_by_key(|(block, _)| distance(block));
    let lead = |(block, ((demand, passage), lines)): (Lines, ((Demand, String), Lines))| {
        let site = touch(file, demand, &passage, &lines, &scope(file, &block)?)?;
        let line = lines
            .clone()
            .find(|line| wording::may_constrain(&file.line(*line).comment))
            .unwrap_or(*lines.start());
        Some(Lead::new(item(SourceKind::Comment, merge_base, file.path, line, &passage), site))
    };
    statements.into_iter().take(MAX_COMMENTS_WEIGHED).filter_map(lead).collect()
}

/// Each run of lines that hold only a comment, and each comment behind code.
fn blocks(lines: &[Line]) -> Vec<Lines> {
    let mut blocks = Vec::<Lines>::new();
    let mut previous = &Line::default();
    for (number, line) in (1..).zip(lines) {
        match blocks.last_mut() {
            Some(block)
                if line.is_comment && previous.is_comment && line.is_docstring == previous.is_docstring =>
            {
                *block = *block.start()..=number;
            }
            _ if line.is_comment || !line.comment.is_empty() => blocks.push(number..=number),
            _ => {}
        }
        previous = line;
    }
    blocks
}

fn paragraphs(file: &Touched<'_>, block: Lines) -> Vec<Lines> {
    let numbers: Vec<u32> = block.collect();
    let parts = numbers.split(|number| file.line(*number).comment.is_empty());
    parts.filter_map(|part| Some(*part.first()?..=*part.last()?)).collect()
}

fn text(file: &Touched<'_>, lines: Lines) -> String {
    flowed(&lines.map(|number| file.line(number).comment.as_str()).collect::<Vec<_>>().join(" "))
}

fn scope<'a>(file: &Touched<'a>, block: &Lines) -> Option<Scope<'a>> {
    let (start, end, last) = (*block.start(), *block.end(), file.old.len() as u32);
    let of = |definition: &'a Definition| Scope {
        lines: definition.start_line..=definition.end_line.min(last),
        definition: Some(definition),
    };
    let has_code = |number: &u32| !file.line(*number).code.is_empty();
    let comment = file.line(start);
    let first = if comment.is_comment { (end..=last).find(has_code) } else { Some(start) };
    if comment.is_docstring {
        let above = (1..start).rfind(has_code);
        let Some(above) = above else { return Some(Scope { lines: first?..=last, definition: None }) };
        let around = file.definitions().filter(|it| (it.start_line..=it.end_line).contains(&above)).last();
        return Some(
            around.map_or_else(|| Scope { lines: block_around(file, above, start), definition: None }, of),
        );
    }
    // A comment that ends its block speaks of that block.
    let Some(first) = first.filter(|first| file.line(*first).indent >= comment.indent) else {
        return Some(Scope { lines: (1..start).rfind(has_code)?..=end, definition: None });
    };
    if let Some(definition) = file.definitions().find(|it| (it.start_line..=it.name_line).contains(&first)) {
        return Some(of(definition));
    }
    let indent = file.line(first).indent;
    let (mut to, mut after_gap) = (first, !comment.is_comment);
    for number in first + 1..=last {
        let line = file.line(number);
        if line.code.is_empty() && !line.is_comment {
            after_gap = true;
        } else if line.indent < indent
            || line.indent == indent && (after_gap || line.is_comment) && !is_closing(line)
        {
            break;
        } else {
            to = number;
        }
    }
    Some(Scope { lines: first..=to, definition: None })
}

fn is_closing(line: &Line) -> bool {
    line.code.starts_with([')', ']', '}'])
        || ["else", "elif", "except", "finally"].iter().any(|word| line.code.starts_with(word))
}

/// From `head` to the end of the indented block that `inside` is in.
fn block_around(file: &Touched<'_>, head: u32, inside: u32) -> Lines {
    let is_outside = |number: &u32| {
        !file.line(*number).code.is_empty() && file.line(*number).indent < file.line(inside).indent
    };
    head..=(inside..=file.old.len() as u32).find(is_outside).map_or(file.old.len() as u32, |next| next - 1)
}

/// The site, if the change does what the comment warns of.
fn touch(
    file: &Touched<'_>,
    demand: Demand,
    passage: &str,
    comment: &Lines,
    scope: &Scope<'_>,
) -> Option<Site> {
    let lines = &scope.lines;
    let lost: Vec<u32> = file.lost.range(lines.clone()).copied().collect();
    let filled: Vec<u32> =
        lines.clone().filter(|number| file.line(*number).code.contains(char::is_alphanumeric)).collect();
    let is_named_and_gone = |word: &&str| {
        !file.words.contains(*word)
            && speaks_of(passage, word)
            && lost.iter().any(|number| has_word(&file.line(*number).code, word))
    };
    let mut names: Vec<&str> = words(passage).filter(is_named_and_gone).collect();
    let takes_what_it_names = !names.is_empty();
    let own = scope.definition.map(|definition| definition.name.as_str());
    let is_gone = own.is_some_and(|name| file.subjects.contains_key(name));
    let is_short = lines.end() - lines.start() < MAX_LINES_WATCHED;
    let inner = file
        .subjects
        .iter()
        .filter(|(name, at)| is_code_name(name) && lines.contains(at.start()))
        .map(|(name, _)| name.as_str());
    let inner: Vec<&str> = inner.filter(|_| is_short && !is_gone).collect();

    let loses_its_head = lost.first().is_some_and(|first| Some(first) == filled.first());
    let is_reworded = |line| {
        file.edit_at(line).is_some_and(|edit| {
            file.added(edit).iter().take(500).any(|new| wording::demand(&new.comment).is_some())
        })
    };
    let loses_comment =
        comment.clone().any(|line| file.dropped.contains(&line)) && !is_reworded(*comment.start());
    let loses_most = !lost.is_empty() && lost.len() * 2 >= filled.len();
    let is_deleted = loses_its_head && file.edit_at(lost[0]).is_some_and(|edit| edit.added == 0);
    // Code that is wrapped in more code is still there.
    let lives_on = |line: &u32| {
        let added = file.edit_at(*line).map_or(&[][..], |edit| file.added(edit));
        words(&file.line(*line).code)
            .all(|word| added.iter().take(MAX_LINES_WATCHED as usize).any(|new| has_word(&new.code, word)))
    };
    let loses_comment = loses_comment && !lost.iter().all(lives_on);
    let removed = match scope.definition {
        Some(definition) => {
            is_gone || loses_comment && loses_most && file.lost.contains(&definition.name_line)
        }
        None => loses_comment && (loses_most || loses_its_head && is_short) || is_deleted && is_short,
    } || takes_what_it_names
        || demand == Demand::Stays && !inner.is_empty();

    let is_edited = || {
        let comment_stays = file.edit_at(*comment.start()).is_none();
        let from = file.edits.partition_point(|edit| edit.old_start + edit.removed <= *lines.start());
        !lost.is_empty()
            || comment_stays && file.edits.get(from).is_some_and(|edit| edit.old_start <= *lines.end())
    };
    if !(removed || demand.minds_edits() && is_short && is_edited()) {
        return None;
    }
    names.extend(own.filter(|_| is_gone || !removed).into_iter().chain(inner));
    let mut distinct = Vec::<String>::new();
    for name in names {
        if distinct.len() < MAX_NAMES && !distinct.iter().any(|known| known == name) {
            distinct.push(name.to_owned());
        }
    }
    Some(file.site(lines.clone(), distinct, removed))
}
