use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum_htmx::{HX_REDIRECT, HxRequest};

use super::Page;
use super::chrome::Chrome;
use crate::App;
use crate::actions::device_flow::{self, DeviceState};
use crate::actions::forge_tokens::WhichForge;
use crate::error::Result;
use crate::routes::Routes;
use crate::view::web_link;

const SETTINGS: &str = "/settings";

pub fn routes(routes: Routes) -> Routes {
    routes.post("/settings/forges/device", start).post("/settings/forges/device/poll", poll)
}

#[derive(Template)]
#[template(path = "forge/device.html")]
struct DevicePage {
    chrome: Chrome,
    user_code: String,
    verification_url: String,
}

async fn answer(chrome: Chrome, state: Result<DeviceState>) -> Page {
    match state {
        Ok(DeviceState::Waiting { user_code, verification_url, .. }) => {
            respond!(DevicePage { chrome, user_code, verification_url })
        }
        ended => chrome.report(SETTINGS, ended.map(|_| "Your account is connected.")).await,
    }
}

async fn start(State(app): State<App>, chrome: Chrome, Form(which): Form<WhichForge>) -> Page {
    let state = device_flow::start(&app, &chrome.user, &which).await;
    answer(chrome, state).await
}

async fn poll(State(app): State<App>, chrome: Chrome, HxRequest(is_timer): HxRequest) -> Page {
    let state = device_flow::poll(&app, &chrome.caller).await;
    if is_timer && matches!(state, Ok(DeviceState::Waiting { .. })) {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let page = answer(chrome, state).await?;
    Ok(if is_timer && page.headers().contains_key(header::LOCATION) {
        [(HX_REDIRECT, SETTINGS)].into_response()
    } else {
        page
    })
}
