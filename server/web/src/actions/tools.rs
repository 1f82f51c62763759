//! The tools that models may call, and the administrators' switches for them.

use serde::{Deserialize, Serialize};
use tracegate_domain::ToolInfo;
use tracegate_store::{Deed, ToolState};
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

pub async fn switch(app: &App, admin: &Admin, name: &str, switch: &ToolSwitch) -> Result<()> {
    app.tools.iter().any(|tool| tool.name == name).found()?;
    let mut tx = app.store.begin().await?;
    tx.switch_tool(name, switch.enabled).await?;
    let detail = format!("The tool {name}: {}", if switch.enabled { "on" } else { "off" });
    admin.caller().commit(tx, Deed::SettingsSaved, &detail).await
}
