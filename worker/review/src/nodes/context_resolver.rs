//! Turns what was retrieved into evidence: real lines, bound to the head commit.

use tracegate_domain::{Cause, Evidence, Node, SymbolChange, counted};

use super::repository_retriever::Term;
use crate::prompt::{excerpt, numbered, shown};
use crate::session::Session;
use crate::view::View;

const MAX_EVIDENCE: usize = 200;
const MARGIN_LINES: u32 = 2;
/// With more than this around it, a line stands alone.
const MAX_QUOTE_BYTES: usize = 1_000;

/// Code outside the diff that bears on it.
pub struct Context {
    /// The changed files that it concerns. Without any, it concerns them all.
    pub about: Vec<String>,
    pub rows: Vec<String>,
    why: String,
    evidence: Evidence,
}

pub async fn run(session: &Session, terms: Vec<Term>) -> Result<Vec<Context>, Cause> {
    let step = session.trace.start(Node::ContextResolver);
    let contexts = session.blocking(move |view| resolve(view, &terms)).await;
    for context in contexts.iter().flatten() {
        step.evidence(&context.why, &context.evidence);
    }
    step.conclude(contexts, |contexts| {
        format!("Bound {} to commit {}.", counted(contexts.len(), "excerpt"), session.view.input.head.short())
    })
}

/// Every term's best hit comes before any term's second.
fn resolve(view: &View, terms: &[Term]) -> Vec<Context> {
    let mut hits: Vec<_> = terms
        .iter()
        .flat_map(|term| term.hits.iter().enumerate().map(move |(rank, hit)| (rank, term, hit)))
        .collect();
    hits.sort_by_key(|(rank, ..)| *rank);
    let mut contexts: Vec<Context> = Vec::new();
    for (_, term, hit) in hits {
        let about = term.symbols.iter().map(|symbol| symbol.path.clone());
        let holds_hit = |known: &&mut Context| {
            let Evidence { path, start_line, end_line, .. } = &known.evidence;
            *path == hit.file.path && (*start_line..=*end_line).contains(&hit.line)
        };
        if let Some(known) = contexts.iter_mut().find(holds_hit) {
            if !known.about.is_empty() {
                known.about.extend(about);
            }
        } else if contexts.len() < MAX_EVIDENCE
            && let Ok(text) = view.text(&hit.file)
        {
            let wide = text.around(hit.line..=hit.line, MARGIN_LINES);
            let is_small = wide.clone().map(|line| text.line(line).len()).sum::<usize>() <= MAX_QUOTE_BYTES;
            let lines = if is_small { wide } else { hit.line..=hit.line };
            let why = why(term);
            let header = format!("FILE {} ({why})", shown(&hit.file.path));
            contexts.push(Context {
                about: about.collect(),
                rows: std::iter::once(header).chain(numbered(&text, lines.clone())).collect(),
                why,
                evidence: text.evidence(&hit.file.path, view.input.head, lines),
            });
        }
    }
    contexts
}

fn why(term: &Term) -> String {
    let text = excerpt(&term.text);
    match term.symbols.iter().map(|symbol| symbol.change).max() {
        None => format!("Matches the search for `{text}`"),
        Some(SymbolChange::Removed) => format!("Mentions `{text}`, of which a definition was removed"),
        Some(_) => format!("Mentions `{text}`, which was changed"),
    }
}
