//! Turns what was retrieved into evidence: real lines, bound to the head commit.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;
use tracegate_domain::{Cause, Claim, Node, counted};

use super::repository_retriever::{Lead, Relation};
use crate::session::Session;
use crate::text::Text;
use crate::ties;
use crate::view::{Side, View};

const MAX_TRACED: usize = 200;
const MARGIN_LINES: u32 = 2;
/// Of a definition in brief: its signature, and what it first says or does.
const OPENING_LINES: u32 = 5;
const MAX_WHOLE_LINES: u32 = 60;
const MAX_CHANGED_LINES: u32 = 600;
/// A longer line is data, and no use as context.
const MAX_LINE_BYTES: usize = 1_000;

/// All that the analysts are told besides the diff.
#[derive(Default)]
pub struct Context {
    /// By the changed file that they concern. Those under `None` concern all.
    pub excerpts: BTreeMap<Option<usize>, Vec<Excerpt>>,
    pub claims: Vec<Claim>,
}

pub struct Excerpt {
    pub lead: Lead,
    pub text: Arc<Text>,
    /// The lines that matter most.
    pub brief: RangeInclusive<u32>,
    /// The line that names the definition around them.
    pub name_line: Option<u32>,
    /// All of that definition, unless it is too long.
    pub whole: Option<RangeInclusive<u32>>,
}

pub async fn run(session: &Session, leads: Vec<Lead>) -> Result<Context, Cause> {
    let step = session.trace.start(Node::ContextResolver);
    let head = session.view.input.head;
    let context = session.blocking(move |view| resolve(view, leads)).await;
    let excerpts = |context: &Context| context.excerpts.values().flatten().count();

    let mut best: Vec<&Excerpt> =
        context.iter().flat_map(|context| context.excerpts.values()).flatten().collect();
    best.retain(|excerpt| excerpt.lead.rank.1 != Relation::Changed);
    best.sort_by_key(|excerpt| excerpt.lead.rank);
    let mut seen = HashSet::new();
    let distinct = best.into_iter().filter(|excerpt| seen.insert((&excerpt.lead.path, &excerpt.brief)));
    for Excerpt { lead, text, brief, .. } in distinct.take(MAX_TRACED) {
        step.evidence(&lead.why, &text.evidence(&lead.path, head, brief.clone()));
    }
    step.conclude(context, |context| {
        format!("Bound {} to commit {}.", counted(excerpts(context), "excerpt"), head.short())
    })
}

fn resolve(view: &View, leads: Vec<Lead>) -> Context {
    let wanted = leads.into_par_iter().filter(|_| !view.is_closed());
    let mut context = Context::default();
    for excerpt in wanted.filter_map(|lead| bind(view, lead)).collect::<Vec<_>>() {
        context.excerpts.entry(excerpt.lead.about).or_default().push(excerpt);
    }
    context
}

fn bind(view: &View, lead: Lead) -> Option<Excerpt> {
    let text = view.text(view.find(Side::Head, &lead.path).ok()?).ok()?;
    let definition = lead.place.and_then(|place| view.input.head_index.definition(place));
    let brief = match (lead.line, definition) {
        (Some(line), _) => {
            let (around, bounds) = (text.around(line..=line, MARGIN_LINES), definition.map(ties::lines_of));
            bounds.map_or(around.clone(), |it| *around.start().max(it.start())..=*around.end().min(it.end()))
        }
        (None, definition) => {
            definition.map(|it| it.start_line..=it.end_line.min(it.name_line + OPENING_LINES - 1))?
        }
    };
    let limit = if lead.rank.1 == Relation::Changed { MAX_CHANGED_LINES } else { MAX_WHOLE_LINES };
    let is_code =
        |lines: &RangeInclusive<u32>| lines.clone().all(|line| text.line(line).len() <= MAX_LINE_BYTES);
    let whole =
        definition.filter(|it| it.end_line - it.comment_line < limit).map(|it| it.comment_line..=it.end_line);
    let (whole, name_line) = (whole.filter(is_code), definition.map(|it| it.name_line));
    is_code(&brief).then_some(Excerpt { lead, text, brief, name_line, whole })
}
