use serde::Serialize;
use utoipa::ToSchema;

keywords! {
    /// What a tool may touch.
    pub enum ToolPermission {
        /// Git objects, and the index of them.
        ReadRepository,
        /// What the forge said about the pull request before the review began.
        ReadPullRequest,
        /// Writes a confirmed patch to a worktree, and runs its tests in the sandbox. No model can call it.
        RunInSandbox,
    }
}

/// For one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct ToolLimits {
    pub rows: usize,
    pub tokens: usize,
    pub seconds: u64,
}

/// A tool that a model may call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct ToolInfo {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    #[schema(value_type = Object)]
    pub schema: serde_json::Value,
    pub permission: ToolPermission,
    /// Absent for what runs in the sandbox, whose limits are settings.
    pub limits: Option<ToolLimits>,
}
