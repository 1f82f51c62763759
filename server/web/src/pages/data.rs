//! The administrators' pages for retention, and for deleting a user.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use serde::Deserialize;
use tracegate_domain::UserId;
use tracegate_store::{Retention, User};

use super::Page;
use super::chrome::Chrome;
use super::forms::{filled, whole_number};
use crate::App;
use crate::actions::data;
use crate::auth::Admin;
use crate::error::{Found, Result};
use crate::routes::Routes;

const RETENTION: &str = "/admin/retention";
const DELETION: &str = "/admin/users/{id}/delete";

pub fn routes(routes: Routes) -> Routes {
    routes
        .get(RETENTION, retention)
        .post(RETENTION, save_retention)
        .get(DELETION, ask)
        .post(DELETION, delete_user)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RetentionForm {
    closed_pull_days: String,
    usage_days: String,
    delivery_days: String,
    notice_days: String,
    index_days: String,
}

impl RetentionForm {
    fn of(retention: Retention) -> Self {
        let unless_for_ever = |days: Option<u32>| days.map(|days| days.to_string()).unwrap_or_default();
        Self {
            closed_pull_days: unless_for_ever(retention.closed_pull_days),
            usage_days: unless_for_ever(retention.usage_days),
            delivery_days: retention.delivery_days.to_string(),
            notice_days: retention.notice_days.to_string(),
            index_days: retention.index_days.to_string(),
        }
    }

    fn retention(&self) -> Result<Retention> {
        let days = |what: &str, text: &str| whole_number::<u32>(&format!("The days for {what}"), text);
        let optional = |what, text: &str| filled(text).map(|text| days(what, &text)).transpose();
        Ok(Retention {
            closed_pull_days: optional("closed pull requests", &self.closed_pull_days)?,
            usage_days: optional("usage records", &self.usage_days)?,
            delivery_days: days("webhook deliveries", &self.delivery_days)?,
            notice_days: days("notices", &self.notice_days)?,
            index_days: days("unused indexes", &self.index_days)?,
        })
    }
}

#[derive(Template)]
#[template(path = "retention.html")]
struct RetentionPage {
    chrome: Chrome,
    form: RetentionForm,
}

async fn retention(State(app): State<App>, _: Admin, chrome: Chrome) -> Page {
    respond!(RetentionPage { chrome, form: RetentionForm::of(app.store.db().retention().await?) })
}

async fn save_retention(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Form(form): Form<RetentionForm>,
) -> Page {
    match async { data::save_retention(&app, &admin, &form.retention()?).await }.await {
        Ok(()) => chrome.report(RETENTION, Ok("Saved.")).await,
        Err(error) => respond!(RetentionPage { chrome: chrome.failing(error), form }),
    }
}

#[derive(Template)]
#[template(path = "delete_user.html")]
struct Deletion {
    chrome: Chrome,
    user: User,
}

async fn ask(State(app): State<App>, _: Admin, chrome: Chrome, Path(id): Path<UserId>) -> Page {
    respond!(Deletion { user: app.store.db().user(id).await?.found()?, chrome })
}

async fn delete_user(State(app): State<App>, admin: Admin, chrome: Chrome, Path(id): Path<UserId>) -> Page {
    let deleted = data::delete_user(&app, &admin, id).await;
    chrome.report("/admin", deleted.map(|user| format!("Deleted {}.", user.login))).await
}
