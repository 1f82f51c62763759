//! The tools of a model. All are read-only, and read through the view.

mod get_blame;
mod get_dependencies;
mod get_diff;
mod get_file_outline;
mod get_history;
mod get_pull_request;
mod get_references;
mod get_repository_map;
mod get_symbol_definition;
mod list_directory;
mod read_file;
mod search_code;
mod search_symbol;

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tracegate_domain::{Cause, Timestamp, ToolInfo, ToolLimits, ToolPermission};
use tracegate_git::Commit;
use tracegate_index::Symbol;
use tracegate_llm::{ToolCall, ToolSpec, mask};
use tracegate_telemetry::{KeyValue, Span, SpanKind};

use crate::Background;
use crate::prompt::{excerpt, fenced, fitting, prose, shown, visible};
use crate::schema;
use crate::session::Session;
use crate::text::masked;
use crate::trace::Step;
use crate::view::{Side, Unreadable, View};

const MAX_ARGUMENT_BYTES: usize = 2_000;
const ON_THE_GRAPH: [&str; 3] = [
    get_references::GetReferences::NAME,
    get_dependencies::GetDependencies::NAME,
    get_repository_map::GetRepositoryMap::NAME,
];
pub const MAX_RESULT_TOKENS: usize = 6_000;
const MAX_ERROR_BYTES: usize = 500;
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_MESSAGE_ROWS: usize = 4;

/// Every request pays for the tools' descriptions, so a small window is offered fewer.
const MEDIUM_ROOM: usize = 6_000;
const WIDE_ROOM: usize = 12_000;

const REGISTRY: &[Entry] = &[
    Entry::of::<read_file::ReadFile>(),
    Entry::of::<search_code::SearchCode>(),
    Entry::of::<get_symbol_definition::GetSymbolDefinition>(),
    Entry::of::<get_references::GetReferences>(),
    Entry::of::<search_symbol::SearchSymbol>(),
    Entry::of::<get_file_outline::GetFileOutline>(),
    Entry::of::<get_diff::GetDiff>(),
    Entry::of::<list_directory::ListDirectory>(),
    Entry::of::<get_dependencies::GetDependencies>(),
    Entry::of::<get_repository_map::GetRepositoryMap>(),
    Entry::of::<get_history::GetHistory>(),
    Entry::of::<get_blame::GetBlame>(),
    Entry::of::<get_pull_request::GetPullRequest>(),
];

/// A tool is the type of its arguments.
trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const DESCRIPTION: &str;
    /// The tokens that a request must have room for, for it to be offered.
    const LEAST_ROOM: usize = WIDE_ROOM;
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
    least_room: usize,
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
            least_room: T::LEAST_ROOM,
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
            ToolLimits { rows: entry.rows, tokens: MAX_RESULT_TOKENS, seconds: TIME_LIMIT.as_secs() };
        ToolInfo { name, description, schema: parameters, permission: entry.permission, limits: Some(limits) }
    };
    REGISTRY.iter().map(info).collect()
}

fn enabled(view: &View) -> impl Iterator<Item = &'static Entry> {
    let Background { disabled_tools, without_graph, .. } = &view.input.background;
    let is_off = move |name| disabled_tools.contains(name) || *without_graph && ON_THE_GRAPH.contains(&name);
    REGISTRY.iter().filter(move |entry| !is_off(entry.name))
}

pub fn specs(view: &View, room: usize) -> Vec<ToolSpec> {
    enabled(view).filter(|entry| room >= entry.least_room).map(|entry| (entry.spec)()).collect()
}

/// Runs and records a call. Its result has about `room` tokens at most, and a failure is a result too.
pub async fn call(session: &Session, step: &Step, call: &ToolCall, room: usize) -> String {
    let started = Instant::now();
    let result = step.span.around(observed(call, dispatch(session, call, room))).await;
    let ok = result.is_ok();
    let output = result
        .unwrap_or_else(|error| format!("Error: {}", visible(&masked(&error.to_string(), MAX_ERROR_BYTES))));
    step.tool_call(&call.name, &call.arguments, ok, &output, started.elapsed());
    output
}

/// A name that a model made up is its text, and so stays out of the span.
async fn observed(
    call: &ToolCall,
    work: impl Future<Output = Result<String, ToolError>>,
) -> Result<String, ToolError> {
    let name = REGISTRY.iter().map(|entry| entry.name).find(|name| *name == call.name).unwrap_or("unknown");
    let attributes = [
        ("gen_ai.operation.name", "execute_tool"),
        ("gen_ai.tool.name", name),
        ("gen_ai.tool.type", "function"),
    ];
    let attributes = attributes.map(|(key, value)| KeyValue::new(key, value)).to_vec();
    let span = Span::start(format!("execute_tool {name}"), SpanKind::Internal, attributes);
    work.await.inspect_err(|_| span.fail("tool_error"))
}

async fn dispatch(session: &Session, call: &ToolCall, room: usize) -> Result<String, ToolError> {
    let entry = enabled(&session.view).find(|entry| entry.name == call.name).ok_or_else(|| {
        if REGISTRY.iter().any(|entry| entry.name == call.name) {
            return ToolError::Refused("An administrator has switched this tool off.".to_owned());
        }
        let names: Vec<_> = enabled(&session.view).map(|entry| entry.name).collect();
        ToolError::Refused(format!("There is no such tool. The tools are {}.", names.join(", ")))
    })?;
    if call.arguments.len() > MAX_ARGUMENT_BYTES {
        return Err(ToolError::Arguments(format!("they are longer than {MAX_ARGUMENT_BYTES} bytes.")));
    }
    let arguments = call.arguments.clone();
    let work = session.blocking(move |view| (entry.run)(view, &arguments, room));
    tokio::time::timeout(TIME_LIMIT, work)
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

/// The definitions that a model means by `name`, those in changed files first.
fn definitions<'a>(view: &'a View, name: &str, path: Option<&str>) -> Result<Vec<Symbol<'a>>, ToolError> {
    let file = path.filter(|path| !path.is_empty()).map(|path| view.find(Side::Head, path)).transpose()?;
    let mut symbols = view.input.head_index.definitions_named(name.trim().trim_end_matches("()"));
    symbols.retain(|symbol| is_public(view, symbol) && file.is_none_or(|file| file.path == symbol.path));
    if symbols.is_empty() {
        let advice = "The index has no such definition, but it does not know every name. Try search_code.";
        return Err(ToolError::Refused(advice.to_owned()));
    }
    symbols.sort_by_key(|symbol| view.change(symbol.path).is_none());
    Ok(symbols)
}

/// Such as `src/shop/`, and empty for the root.
fn folder_prefix(path: Option<&str>) -> String {
    let parts = path.unwrap_or_default().split('/').filter(|part| !matches!(*part, "" | "."));
    parts.flat_map(|part| [part, "/"]).collect()
}

/// With the opening of its message.
fn commit_rows(lead: &str, commit: &Commit) -> Vec<String> {
    let header =
        format!("{lead} {} {} {}", commit.sha.short(), day(commit.at), excerpt(&shown(&commit.author)));
    std::iter::once(header).chain(prose(&commit.message).into_iter().take(MAX_MESSAGE_ROWS)).collect()
}

fn day(at: Timestamp) -> String {
    jiff::Timestamp::from_millisecond(at.0).map(|at| at.strftime("%Y-%m-%d").to_string()).unwrap_or_default()
}
