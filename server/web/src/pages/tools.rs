//! The administrators' page of the tools that models may call.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};

use super::Page;
use super::chrome::Chrome;
use crate::App;
use crate::actions::tools::{self, Tool, ToolSwitch};
use crate::auth::Admin;
use crate::routes::Routes;
use crate::view::{grouped, words};

const HERE: &str = "/admin/tools";

pub fn routes(routes: Routes) -> Routes {
    routes.get(HERE, show).post("/admin/tools/{tool}", switch)
}

#[derive(Template)]
#[template(path = "tools.html")]
struct ToolsPage {
    chrome: Chrome,
    tools: Vec<Tool>,
}

async fn show(State(app): State<App>, admin: Admin, chrome: Chrome) -> Page {
    respond!(ToolsPage { tools: tools::list(&app, &admin).await?, chrome })
}

async fn switch(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Path(name): Path<String>,
    Form(switch): Form<ToolSwitch>,
) -> Page {
    let switched = tools::switch(&app, &admin, &name, &switch).await;
    let state = if switch.enabled { "on" } else { "off" };
    chrome.report(HERE, switched.map(|()| format!("{name} is {state}."))).await
}
