//! The facts of a session that no rule is about: usage, cost and friction.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

/// The program that ran the agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
pub enum Harness {
    /// Claude Code.
    #[default]
    #[strum(to_string = "Claude Code")]
    Claude,
    /// Codex.
    Codex,
    /// Gemini CLI.
    #[strum(to_string = "Gemini CLI")]
    Gemini,
    /// Copilot CLI.
    #[strum(to_string = "Copilot CLI")]
    Copilot,
}

/// A session's identity and usage.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionFacts {
    /// The program that ran the agent.
    pub harness: Harness,
    /// The first model that answered, or empty.
    pub model: String,
    /// The harness's id for the session, or empty.
    pub session_id: String,
    /// The versions of the harness that wrote the transcript.
    pub observed_versions: Vec<String>,
    /// Totals, delegates included.
    pub counts: Counts,
    /// When the session began and ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_bounds: Option<TimeBounds>,
    /// Whether the transcript read as expected.
    pub parse_health: ParseHealth,
    /// Where the context was compacted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compaction: Option<Compaction>,
    /// How large the context grew.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<ContextUse>,
    /// The git commands that ran.
    pub git_ops: GitOps,
    /// The MCP servers that were used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<Environment>,
    /// How work was handed out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow: Option<Flow>,
    /// What kinds of file were edited.
    pub scope_shape: ScopeShape,
}

/// Totals of a session.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Counts {
    /// Tokens used.
    pub tokens: Tokens,
    /// The date of the price table.
    pub price_table_version: String,
    /// The version of these definitions: `3`.
    pub derive_version: String,
    /// From the first record to the last.
    pub duration_ms: u64,
    /// The agent's messages.
    pub turns: u64,
    /// Calls of tools.
    pub tool_calls: u64,
    /// Calls of a shell.
    pub commands_run: u64,
    /// Tests that commands reported as passed or failed.
    pub tests_executed: u64,
    /// Tests that commands reported as failed.
    pub failures_encountered: u64,
    /// Different files edited.
    pub files_touched: u64,
    /// The first model that answered, or empty.
    pub model: String,
}

/// Tokens, by how they are billed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Tokens {
    /// Input that was not cached.
    pub input: u64,
    /// Output, reasoning included.
    pub output: u64,
    /// Input written to the cache.
    pub cache_create: u64,
    /// Input read from the cache.
    pub cache_read: u64,
}

/// Milliseconds since the Unix epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct TimeBounds {
    /// The earliest record.
    pub start: i64,
    /// The latest record.
    pub end: i64,
}

/// Whether a transcript read as expected.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ParseHealth {
    /// The token totals may be wrong.
    pub token_total_suspect: bool,
    /// How many events were read.
    pub structured_event_count: u64,
    /// The transcript has content.
    pub input_non_empty: bool,
}

/// The compactions of a session.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Compaction {
    /// How many there were.
    pub count: u64,
    /// Where they are.
    pub boundaries: Vec<Boundary>,
}

/// One compaction.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Boundary {
    /// Its line, counted from 0.
    pub line_index: u64,
    /// What set it off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    /// The size of the context before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pre_tokens: Option<u64>,
}

/// How large the context grew.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContextUse {
    /// The root agent's largest input.
    pub root_peak_tokens: u64,
    /// The largest input of any delegate.
    pub subagent_peak_tokens: u64,
    /// The root agent's context was compacted.
    pub root_flow_compacted: bool,
    /// The root agent's largest input as a share of the model's window. Absent if the window is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root_context_utilization: Option<f64>,
    /// The date of the table of windows, where there is a share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_limits_version: Option<&'static str>,
}

/// Git commands, by who ran them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct GitOps {
    /// Every agent's.
    pub total: GitCounts,
    /// The root agent's.
    pub root: GitCounts,
    /// The delegates'.
    pub subagents: GitCounts,
}

/// How often each git command ran.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "each is named after its command")]
pub struct GitCounts {
    pub commits: u64,
    pub branches_created: u64,
    pub pushes: u64,
    pub force_pushes: u64,
    pub merges: u64,
    pub rebases: u64,
    pub checkouts: u64,
    pub adds: u64,
    pub pulls: u64,
    pub fetches: u64,
    pub stashes: u64,
    pub resets: u64,
    pub tags: u64,
}

/// What the agent had around it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Environment {
    /// Uses of skills, by where the skill comes from.
    pub skill_origin_counts: SkillOrigins,
    /// The MCP servers that were called.
    pub mcp_servers: Vec<String>,
    /// Calls of MCP tools.
    pub mcp_tool_calls: u64,
}

/// Uses of skills, by where the skill comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[allow(missing_docs, reason = "each is named after its origin")]
pub struct SkillOrigins {
    pub stock: u64,
    pub plugin: u64,
    pub project: u64,
    pub personal: u64,
}

/// How work was handed out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Flow {
    /// `subagents` if there were delegates, else `none`.
    pub parallelism: &'static str,
    /// Calls that started delegates.
    pub subagent_dispatch_volume: u64,
}

/// What kinds of file were edited.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScopeShape {
    /// More than one file.
    pub multi_file: bool,
    /// A file of source code.
    pub has_src: bool,
    /// A file of git's, or a configuration file.
    pub has_git_or_config: bool,
}

/// What the tokens would cost at list prices.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Cost {
    /// Dollars; 0 when the model's price is not known.
    pub usd: f64,
    /// The model's price is known.
    pub priced: bool,
    /// The date of the price table.
    pub priced_as_of: String,
}

/// A skill that was used.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Skill {
    /// Its name.
    pub skill: String,
    /// How the transcript shows it.
    pub source: SkillSource,
}

/// How a transcript shows the use of a skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SkillSource {
    /// A tool loaded it.
    Tool,
    /// The agent only says so.
    AnnounceText,
}

/// Something that slowed the session down. It never gates.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
pub enum Finding {
    /// The person interrupted a turn.
    #[strum(serialize = "interrupt")]
    Interrupt,
    /// A tool call failed.
    #[strum(serialize = "claude-tool-failure")]
    ToolFailure,
}
