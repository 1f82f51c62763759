//! Reads an outline of the change, and says what to look at and what to search for.

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::{Cause, ChangedSymbol, LedgerEntry, Node};
use tracegate_llm::Model;

use crate::conversation::Conversation;
use crate::prompt::{excerpt, file_row, section, shown};
use crate::session::Session;
use crate::text::masked;

const INSTRUCTIONS: &str = include_str!("../../prompts/planner.md");
const MAX_COMMITS: usize = 30;
const MAX_ITEMS: usize = 6;
const MAX_ITEM_BYTES: usize = 300;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[schemars(extend("required" = ["focus", "searches"]))]
pub struct Plan {
    #[schemars(length(max = MAX_ITEMS), inner(length(max = MAX_ITEM_BYTES)))]
    pub focus: Vec<String>,
    #[serde(default)]
    #[schemars(length(max = MAX_ITEMS), inner(length(max = MAX_ITEM_BYTES)))]
    pub searches: Vec<String>,
}

pub async fn run(
    session: &Session,
    model: &Model,
    files: &[LedgerEntry],
    symbols: &[ChangedSymbol],
) -> Result<Plan, Cause> {
    let step = session.trace.start(Node::Planner);
    let plan = async {
        let commits = commit_subjects(session).await?;
        let symbol_row = |symbol: &ChangedSymbol| {
            format!("{} {} {} in {}", symbol.change, symbol.kind, excerpt(&symbol.name), shown(&symbol.path))
        };
        let question = |room: usize| {
            [
                session.subject_section(room / 4),
                section("Commits", commits.iter().cloned(), room / 8),
                section("Changed files", files.iter().map(file_row), room / 4),
                section("Changed symbols", symbols.iter().map(symbol_row), room / 4),
            ]
            .concat()
        };
        let plan =
            Conversation::new(&model.light(), &step, INSTRUCTIONS).ask(question, &|_: &Plan| None).await;
        let plan = plan.map_err(|failure| failure.cause())?;
        Ok(Plan { focus: tidy(&plan.focus), searches: tidy(&plan.searches) })
    };
    let plan = plan.await;
    step.conclude(plan, |plan| {
        let list = |items: &[String], between| {
            if items.is_empty() { "none".to_owned() } else { items.join(between) }
        };
        format!("Focus: {}\nSearches: {}", list(&plan.focus, " "), list(&plan.searches, ", "))
    })
}

async fn commit_subjects(session: &Session) -> Result<Vec<String>, Cause> {
    let commits = session.blocking(|view| {
        view.input
            .repository
            .commits(view.input.merge_base, view.input.head, MAX_COMMITS)
            .map_err(|error| error.cause())
    });
    let subject =
        |message: &str| format!("- {}", masked(message, MAX_ITEM_BYTES).lines().next().unwrap_or_default());
    Ok(commits.await??.iter().map(|commit| subject(&commit.message)).collect())
}

fn tidy(items: &[String]) -> Vec<String> {
    let items = items.iter().map(|item| masked(item.trim(), MAX_ITEM_BYTES));
    items.filter(|item| !item.is_empty()).take(MAX_ITEMS).collect()
}
