//! Fits the code around a batch into its prompt: first many excerpts in brief, then the best of them whole.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::batch::Batch;
use crate::nodes::context_resolver::{Context, Excerpt};
use crate::nodes::repository_retriever::Relation;
use crate::prompt::{code_rows, row_tokens, shown};
use crate::text::Text;
use crate::ties::overlap;
use crate::view::View;

/// For a `FILE` row without its path, and for the `@@` that marks a gap.
const FRAME_TOKENS: usize = 8;

struct Shown<'a> {
    /// Its place in the prompt.
    order: usize,
    text: &'a Text,
    lines: BTreeSet<u32>,
    /// Why a line is here.
    reasons: BTreeMap<u32, Vec<&'a str>>,
}

/// Rows of at most `room` tokens. No line comes twice, and no excerpt that the batch's diff shows anyway.
pub fn rows(view: &View, context: &Context, batch: &Batch, room: usize) -> Vec<String> {
    let mut in_diff: HashMap<&str, BTreeSet<u32>> = HashMap::new();
    let mut excerpts: Vec<&Excerpt> = context.excerpts.get(&None).into_iter().flatten().collect();
    for piece in &batch.pieces {
        let lines: BTreeSet<u32> = piece.rows.iter().filter_map(|row| row.line).collect();
        let span = lines.first().zip(lines.last()).map(|(first, last)| *first..=*last);
        excerpts.extend(context.excerpts.get(&Some(piece.file)).into_iter().flatten().filter(|excerpt| {
            excerpt
                .lead
                .about_lines
                .as_ref()
                .zip(span.as_ref())
                .is_none_or(|(about, span)| overlap(about, span))
        }));
        in_diff.entry(view.input.changes[piece.file].path()).or_default().extend(lines);
    }
    excerpts.retain(|Excerpt { lead, brief, whole, .. }| {
        let Some(mut wanted) = (match lead.line {
            Some(line) => Some(line..=line),
            None if lead.rank.1 == Relation::Changed => whole.clone(),
            None => whole.clone().or(Some(brief.clone())),
        }) else {
            return false;
        };
        // A comment above a definition is not worth showing the definition again.
        wanted = *wanted.start().max(brief.start())..=*wanted.end();
        !in_diff.get(lead.path.as_str()).is_some_and(|seen| wanted.all(|line| seen.contains(&line)))
    });
    excerpts.sort_by_key(|excerpt| excerpt.lead.rank);

    let mut packing = Packing { files: HashMap::new(), used: 0 };
    excerpts.retain(|excerpt| {
        let lines = excerpt.name_line.into_iter().chain(excerpt.brief.clone());
        packing.add(excerpt, lines, true, room * 3 / 5)
    });
    for excerpt in excerpts {
        packing.add(excerpt, excerpt.whole.clone().into_iter().flatten(), false, room);
    }
    let mut files: Vec<_> = packing.files.into_iter().collect();
    files.sort_by_key(|(_, file)| file.order);
    files.into_iter().flat_map(|(path, file)| file.rows(path)).collect()
}

struct Packing<'a> {
    files: HashMap<&'a str, Shown<'a>>,
    used: usize,
}

impl<'a> Packing<'a> {
    /// Says whether the lines fitted.
    fn add(
        &mut self,
        excerpt: &'a Excerpt,
        lines: impl Iterator<Item = u32>,
        is_new: bool,
        room: usize,
    ) -> bool {
        let Excerpt { lead, text, brief, .. } = excerpt;
        let known = self.files.get(lead.path.as_str());
        let lines: BTreeSet<u32> =
            lines.filter(|line| known.is_none_or(|it| !it.lines.contains(line))).collect();
        let mut used = self.used + if known.is_none() { row_tokens(&lead.path) } else { 0 };
        used += if is_new { FRAME_TOKENS + row_tokens(&lead.why) } else { 0 };
        let mut rows = lines.iter().flat_map(|line| code_rows(*line, ' ', text.line(*line)));
        while used <= room
            && let Some(row) = rows.next()
        {
            used += row_tokens(&row);
        }
        if used > room {
            return false;
        }
        self.used = used;
        let order = self.files.len();
        let empty = || Shown { order, text, lines: BTreeSet::new(), reasons: BTreeMap::new() };
        let file = self.files.entry(&lead.path).or_insert_with(empty);
        file.lines.extend(&lines);
        if is_new {
            file.reasons.entry(excerpt.name_line.unwrap_or(*brief.start())).or_default().push(&lead.why);
        }
        true
    }
}

impl Shown<'_> {
    /// Each run of lines stands under its reasons. A run without any goes on after a gap in a definition.
    fn rows(&self, path: &str) -> Vec<String> {
        let mut rows = vec![format!("FILE {}", shown(path))];
        for run in Vec::from_iter(self.lines.iter().copied()).chunk_by(|line, next| line + 1 == *next) {
            let reasons = self.reasons.range(run[0]..=run[run.len() - 1]).flat_map(|(_, reasons)| reasons);
            let mut seen = BTreeSet::new();
            let reasons: Vec<&str> = reasons.copied().filter(|reason| seen.insert(*reason)).collect();
            rows.push(format!("@@ {}", reasons.join("; ")).trim_end().to_owned());
            rows.extend(run.iter().flat_map(|line| code_rows(*line, ' ', self.text.line(*line))));
        }
        rows
    }
}
