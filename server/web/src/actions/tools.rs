//! The tools that models may call, and the administrators' switches for them.

use serde::{Deserialize, Serialize};
use tracegate_domain::ToolInfo;
use tracegate_store::ToolState;
use utoipa::ToSchema;

use crate::App;
use crate::auth::Admin;
use crate::error::{Found, Result};

#[derive(Serialize, ToSchema)]
pub struct Tool {
    #[serde(flatten)]
    pub info: ToolInfo,
    #[serde(flatten)]
    pub state: ToolState,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolSwitch {
    pub enabled: bool,
}

pub async fn list(app: &App, _: &Admin) -> Result<Vec<Tool>> {
    let states = app.store.db().tool_states().await?;
    let tool = |info: &ToolInfo| {
        let stored = states.iter().find(|state| state.name == info.name).cloned();
        Tool { state: stored.unwrap_or_else(|| ToolState::untouched(&info.name)), info: info.clone() }
    };
    Ok(app.tools.iter().map(tool).collect())
}

pub async fn switch(app: &App, _: &Admin, name: &str, switch: &ToolSwitch) -> Result<()> {
    app.tools.iter().any(|tool| tool.name == name).found()?;
    Ok(app.store.db().switch_tool(name, switch.enabled).await?)
}
