//! The analyst's tools. All are read-only, and read through the view.

mod get_diff;
mod get_file_outline;
mod get_symbol_definition;
mod list_directory;
mod read_file;
mod search_code;
mod search_symbol;

use std::time::Instant;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tracegate_domain::{Cause, ToolInfo, ToolLimits, ToolPermission};
use tracegate_index::Symbol;
use tracegate_llm::{ToolCall, ToolSpec, mask};

use crate::prompt::{excerpt, fenced, fitting, shown, visible};
use crate::session::Session;
use crate::text::masked;
use crate::trace::Step;
use crate::view::{Unreadable, View};
use crate::{schema, search};

const MAX_ARGUMENT_BYTES: usize = 2_000;
pub const MAX_RESULT_TOKENS: usize = 6_000;
const MAX_ERROR_BYTES: usize = 500;

const REGISTRY: &[Entry] = &[
    Entry::of::<read_file::ReadFile>(),
    Entry::of::<search_code::SearchCode>(),
    Entry::of::<get_symbol_definition::GetSymbolDefinition>(),
    Entry::of::<search_symbol::SearchSymbol>(),
    Entry::of::<get_file_outline::GetFileOutline>(),
    Entry::of::<get_diff::GetDiff>(),
    Entry::of::<list_directory::ListDirectory>(),
];

/// A tool is the type of its arguments.
trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const DESCRIPTION: &str;
    /// Whether it is offered even in the smallest window.
    const ESSENTIAL: bool = false;
    const PERMISSION: ToolPermission = ToolPermission::ReadRepository;
    const MAX_ROWS: usize;
    /// What to do about output that was cut.
    const WHEN_CUT: &str;

    /// Masked rows, each of which starts with something of ours. One more than the limit shows a cut.
    fn run(self, view: &View) -> Result<Vec<String>, ToolError>;
}

/// Worded for the model.
#[derive(Debug, thiserror::Error)]
enum ToolError {
    #[error("Invalid arguments: {0}")]
    Arguments(String),
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    #[error(transparent)]
    Failed(#[from] Cause),
}

struct Entry {
    name: &'static str,
    essential: bool,
    permission: ToolPermission,
    rows: usize,
    spec: fn() -> ToolSpec,
    run: fn(&View, &str, usize) -> Result<String, ToolError>,
}

impl Entry {
    const fn of<T: Tool>() -> Self {
        let spec = || ToolSpec {
            name: T::NAME.to_owned(),
            description: T::DESCRIPTION.to_owned(),
            parameters: schema::compact::<T>(),
        };
        Self {
            name: T::NAME,
            essential: T::ESSENTIAL,
            permission: T::PERMISSION,
            rows: T::MAX_ROWS,
            spec,
            run: run::<T>,
        }
    }
}

/// Every tool that a review can be given.
pub fn tools() -> Vec<ToolInfo> {
    let info = |entry: &Entry| {
        let ToolSpec { name, description, parameters } = (entry.spec)();
        let limits =
            ToolLimits { rows: entry.rows, tokens: MAX_RESULT_TOKENS, seconds: search::TIME_LIMIT.as_secs() };
        ToolInfo { name, description, schema: parameters, permission: entry.permission, limits }
    };
    REGISTRY.iter().map(info).collect()
}

fn enabled(view: &View) -> impl Iterator<Item = &'static Entry> {
    REGISTRY.iter().filter(|entry| !view.input.background.disabled_tools.contains(entry.name))
}

pub fn specs(view: &View, all: bool) -> Vec<ToolSpec> {
    enabled(view).filter(|entry| all || entry.essential).map(|entry| (entry.spec)()).collect()
}

/// Runs and records a call. Its result has about `room` tokens at most, and a failure is a result too.
pub async fn call(session: &Session, step: &Step, call: &ToolCall, room: usize) -> String {
    let started = Instant::now();
    let result = dispatch(session, call, room).await;
    let ok = result.is_ok();
    let output = result
        .unwrap_or_else(|error| format!("Error: {}", visible(&masked(&error.to_string(), MAX_ERROR_BYTES))));
    step.tool_call(&call.name, &call.arguments, ok, &output, started.elapsed());
    output
}

async fn dispatch(session: &Session, call: &ToolCall, room: usize) -> Result<String, ToolError> {
    let entry = enabled(&session.view).find(|entry| entry.name == call.name).ok_or_else(|| {
        let names: Vec<_> = enabled(&session.view).map(|entry| entry.name).collect();
        ToolError::Refused(format!("There is no such tool. The tools are {}.", names.join(", ")))
    })?;
    if call.arguments.len() > MAX_ARGUMENT_BYTES {
        return Err(ToolError::Arguments(format!("they are longer than {MAX_ARGUMENT_BYTES} bytes.")));
    }
    let arguments = call.arguments.clone();
    let work = session.blocking(move |view| (entry.run)(view, &arguments, room));
    tokio::time::timeout(search::TIME_LIMIT, work)
        .await
        .map_err(|_| ToolError::Refused("The tool ran out of time.".to_owned()))??
}

fn run<T: Tool>(view: &View, arguments: &str, room: usize) -> Result<String, ToolError> {
    let tool: T = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(arguments))
        .map_err(|error| ToolError::Arguments(error.to_string()))?;
    let rows = tool.run(view)?;
    let count = rows.len();
    let (rows, _) = fitting(rows.into_iter().take(T::MAX_ROWS), room);
    Ok(match rows.len() {
        0 if count == 0 => "Nothing was found.".to_owned(),
        kept if kept < count => format!("{}(The output was cut here. {})", fenced(rows), T::WHEN_CUT),
        _ => fenced(rows),
    })
}

/// The index is made from raw files, so its names must pass the view's rules before a model learns of them.
fn is_public(view: &View, symbol: &Symbol) -> bool {
    !view.is_secret(symbol.path) && mask(&symbol.name) == symbol.name
}

fn symbol_row(symbol: &Symbol) -> String {
    let definition = &symbol.definition;
    let name = excerpt(&symbol.name);
    format!(
        "{} {name} in {}:{}-{}",
        definition.kind.as_str(),
        shown(symbol.path),
        definition.start_line,
        definition.end_line
    )
}
