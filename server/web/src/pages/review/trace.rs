//! The Trace tab: each step with its model calls, tool calls and evidence.

use askama::Template;
use tracegate_domain::{RunStatus, TraceEvent};
use tracegate_store::Run;

use super::Viewing;
use crate::error::Result;
use crate::view::duration;
use crate::view::trace::Trace;

#[derive(Template)]
#[template(path = "review/trace.html")]
struct Steps {
    trace: Trace,
}

pub async fn render(page: &Viewing, run: &Run) -> Result<String> {
    Ok(Steps { trace: load(page, run).await? }.render()?)
}

pub async fn load(page: &Viewing, run: &Run) -> Result<Trace> {
    Ok(Trace::of(&page.app.store.db().events(run.id, 0).await?, run.status == RunStatus::Running))
}
