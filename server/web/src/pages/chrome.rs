use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect};
use axum_htmx::HxRequest;
use serde::{Deserialize, Serialize};
use tower_sessions::Session;
use tracegate_store::User;

use super::Page;
use crate::App;
use crate::auth::Caller;
use crate::error::{AppError, Found, Result};

const FLASH: &str = "flash";
const UNSEEN_SHOWN: usize = 20;

#[derive(Serialize, Deserialize)]
pub struct Flash {
    pub text: String,
    pub failed: bool,
}

/// What surrounds every page of a signed-in person.
pub struct Chrome {
    pub user: User,
    pub caller: Caller,
    pub flash: Option<Flash>,
    /// How many of the person's notices are new, up to one more than is shown.
    pub unseen: usize,
    pub status: StatusCode,
    pub session: Session,
}

impl FromRequestParts<App> for Chrome {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = Caller::from_request_parts(parts, app).await?;
        let user = caller.user.clone();
        let session: Session = parts.extensions.get().cloned().found()?;
        // Removing marks the session as changed, and a poll from another tab would swallow the flash.
        let Ok(HxRequest(is_fragment)) = HxRequest::from_request_parts(parts, app).await;
        let flash = match session.get_value(FLASH).await? {
            Some(_) if !is_fragment => session.remove(FLASH).await?,
            _ => None,
        };
        let unseen =
            if is_fragment { 0 } else { app.store.db().unseen_notices(&user, UNSEEN_SHOWN + 1).await? };
        Ok(Self { user, caller, flash, unseen, status: StatusCode::OK, session })
    }
}

impl Chrome {
    pub fn unseen_label(&self) -> String {
        if self.unseen > UNSEEN_SHOWN { format!("{UNSEEN_SHOWN}+") } else { self.unseen.to_string() }
    }

    /// For showing a form again, with what was typed and what is wrong with it.
    pub fn failing(self, error: AppError) -> Self {
        Self { flash: Some(Flash { text: error.message, failed: true }), status: error.status, ..self }
    }

    /// Goes on to `url`, and says there how an action went.
    pub async fn report(&self, url: &str, outcome: Result<impl ToString>) -> Page {
        let flash = match outcome.map(|text| text.to_string()) {
            Ok(text) => Flash { text, failed: false },
            Err(error) => Flash { text: error.message, failed: true },
        };
        self.session.insert(FLASH, flash).await?;
        Ok(Redirect::to(url).into_response())
    }
}
