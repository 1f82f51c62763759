//! The pages. Reading and forms work without JavaScript; htmx adds the liveness.

/// Answers with a page that has a `chrome`, under the status of the error that it shows, if any.
macro_rules! respond {
    ($page:expr) => {{
        let page = $page;
        let html = axum::response::Html(askama::Template::render(&page)?);
        Ok(axum::response::IntoResponse::into_response((page.chrome.status, html)))
    }};
}

mod account;
mod admin;
mod audit;
mod chrome;
mod code;
mod connections;
mod data;
mod deliveries;
mod device_flow;
mod enrol;
mod entry;
mod evaluation;
mod evaluation_form;
mod evaluations;
mod finding;
mod fix;
mod forms;
mod gate;
mod github_app;
mod inbox;
mod memory;
mod model_form;
mod notices;
mod publish;
mod pull;
mod queue;
mod repositories;
mod repository_settings;
mod review;
mod session;
mod sessions;
mod setup_check;
mod sign_in_settings;
mod teams;
mod tools;
mod usage;

use axum::response::Response;

use crate::routes::Routes;

type Page = crate::error::Result<Response>;

pub fn routes() -> Routes {
    [
        entry::routes,
        inbox::routes,
        pull::routes,
        finding::routes,
        fix::routes,
        setup_check::routes,
        sessions::routes,
        session::routes,
        gate::routes,
        memory::routes,
        tools::routes,
        repositories::routes,
        code::routes,
        enrol::routes,
        repository_settings::routes,
        account::routes,
        usage::routes,
        evaluations::routes,
        evaluation_form::routes,
        evaluation::routes,
        connections::routes,
        deliveries::routes,
        device_flow::routes,
        github_app::routes,
        notices::routes,
        publish::routes,
        queue::routes,
        sign_in_settings::routes,
        teams::routes,
        audit::routes,
        admin::routes,
        data::routes,
    ]
    .into_iter()
    .fold(Routes::default(), |routes, add| add(routes))
}
