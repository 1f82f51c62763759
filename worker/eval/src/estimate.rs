//! What rows may take, before any model is called.

use tracegate_domain::{EvaluationRow, EvaluationSetup, Prices, RowCase, Usage};
use tracegate_llm::estimate_tokens;

use crate::claimbench;

const ANSWER_TOKENS: usize = 400;
const ADVISOR_TOKENS: usize = 600;
/// A guess at a review that explores a little: the Planner, three turns of an analyst, a refutation, the rest.
const REVIEW_CALLS: usize = 8;
/// Of a plan and a patch.
const FIX_CALLS: usize = 4;
const TOKENS_PER_CALL: usize = 4_000;
const TOKENS_PER_CHANGED_LINE: usize = 15;

pub fn estimate(setup: &EvaluationSetup, rows: &[EvaluationRow], prices: Prices) -> Usage {
    let of_row = |row: &EvaluationRow| match row.case.as_deref().zip(row.state) {
        Some((&RowCase::Claim { module, group }, state)) => {
            let resolving = usize::from(claimbench::is_routed(group));
            (1 + resolving, claimbench::prompt_tokens(module, state, group) + resolving * ADVISOR_TOKENS)
        }
        Some((RowCase::Pull(pull), _)) => {
            (1, ADVISOR_TOKENS + pull.excerpts.iter().map(|(_, text)| estimate_tokens(text)).sum::<usize>())
        }
        _ => match row.case.as_deref() {
            Some(RowCase::Change(change)) => {
                let calls = REVIEW_CALLS + if setup.autofix && change.fix.is_some() { FIX_CALLS } else { 0 };
                (calls, calls * (TOKENS_PER_CALL + change.changed_lines as usize * TOKENS_PER_CHANGED_LINE))
            }
            _ => (0, 0),
        },
    };
    let (calls, input) = rows.iter().map(of_row).fold((0, 0), |sum, row| (sum.0 + row.0, sum.1 + row.1));
    prices.charge(Usage {
        calls: calls as u32,
        input_tokens: input as u64,
        output_tokens: (calls * ANSWER_TOKENS) as u64,
        estimated: true,
        ..Usage::default()
    })
}
