//! Runs one row, and tells a wrong answer from a row that could not be scored.

use std::sync::Arc;
use std::time::Instant;

use tokio_util::sync::CancellationToken;
use tracegate_domain::{
    Cause, CauseKind, EvaluationRow, EvaluationSetup, FixEvent, Measure, RowCase, RowDetail, RowResult,
    RowSection,
};
use tracegate_fix::{Host, Progress};
use tracegate_llm::{Account, LlmError, Model, mask};
use tracegate_review::Collector;

use crate::{History, claimbench, pulls};

const MAX_SECTION_BYTES: usize = 64 << 10;

pub struct Lab {
    pub setup: EvaluationSetup,
    pub host: Host,
    pub history: Option<Arc<History>>,
}

/// What a row has come to so far.
#[derive(Default)]
pub(crate) struct Sheet {
    pub result: RowResult,
    pub trace: Arc<Collector>,
    sections: Vec<RowSection>,
}

impl Sheet {
    pub fn mark(&mut self, measure: Measure, holds: bool) {
        self.result.marks.insert(measure, holds);
    }

    pub fn show(&mut self, title: &str, text: impl AsRef<str>) {
        let text = mask(text.as_ref().trim_end());
        let kept = &text[..text.floor_char_boundary(MAX_SECTION_BYTES)];
        let cut = if kept.len() < text.len() { "\n(The rest is left out.)" } else { "" };
        self.sections.push(RowSection { title: title.to_owned(), text: format!("{kept}{cut}") });
    }
}

impl Lab {
    /// The error is one that every further row would meet too, such as a spent budget. This one then stays untried.
    pub async fn run(
        &self,
        number: usize,
        row: &EvaluationRow,
        model: Option<&Model>,
    ) -> Result<(RowResult, RowDetail), Cause> {
        let (model, part) = model.map(|model| model.part(number)).unzip();
        let (started, mut sheet) = (Instant::now(), Sheet::default());
        let ran = match (row.case.as_deref(), row.state, &model, &self.history) {
            (Some(&RowCase::Claim { module, group }), Some(state), Some(model), _) => {
                claimbench::run(&self.host, (module, state, group), model, &mut sheet).await
            }
            (Some(RowCase::Pull(pull)), Some(label), ..) => {
                pulls::run(pull, label, model.as_ref(), &mut sheet).await;
                Ok(())
            }
            (Some(RowCase::Change(change)), _, _, Some(history)) => {
                history.run(self, change, model, &mut sheet).await
            }
            _ => return Err(Cause::new(CauseKind::Usage, "These rows cannot be run.")),
        };

        let Account { usage, replayed, faults } = part.map(|part| part.account()).unwrap_or_default();
        if let Some(fault) = faults.iter().find(|fault| fault.ends_run()) {
            return Err(stop(fault));
        }
        // A review gets over a prompt that is too long by splitting it.
        let is_whole = sheet.result.marks.get(&Measure::Reviewed) == Some(&true);
        let fault = faults
            .iter()
            .map(LlmError::cause)
            .find(|cause| !(is_whole && cause.kind == CauseKind::ContextWindow));
        let result = match fault.or(ran.err()) {
            Some(error) => RowResult { error: Some(error), ..RowResult::default() },
            None => sheet.result,
        };
        let duration_ms = Some((started.elapsed() + replayed).as_millis() as u64);
        let detail = RowDetail { sections: sheet.sections, trace: sheet.trace.take() };
        Ok((RowResult { usage: Some(Box::new(usage)), duration_ms, ..result }, detail))
    }
}

fn stop(fault: &LlmError) -> Cause {
    match fault {
        LlmError::Budget { .. } => {
            Cause::new(CauseKind::RunBudget, "The next call could pass the budget. Raise it to go on.")
        }
        other => other.cause(),
    }
}

/// Ends sandboxed commands once nobody waits for them.
pub(crate) struct Watch(CancellationToken);

impl Progress for Watch {
    fn record(&self, _: FixEvent) {}

    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

/// Runs git, the parser or the sandbox off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce(&Watch) -> Result<T, Cause> + Send + 'static,
) -> Result<T, Cause> {
    let dropped = CancellationToken::new();
    let _guard = dropped.clone().drop_guard();
    tokio::task::spawn_blocking(move || work(&Watch(dropped)))
        .await
        .map_err(|_| internal("a part of the row panicked"))?
}

pub(crate) fn internal(error: impl ToString) -> Cause {
    Cause::new(CauseKind::Internal, format!("TraceGate failed: {}.", error.to_string()))
}
