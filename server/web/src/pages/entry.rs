//! The way in and out: signing in, and one-time links.

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect};
use secrecy::SecretString;
use serde::Deserialize;
use tower_sessions::Session;
use tracegate_store::{Grants, Link};

use super::{Page, forms};
use crate::App;
use crate::actions::accounts;
use crate::auth::{self, ClientAddress};
use crate::error::{AppError, Found};
use crate::routes::Routes;

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/sign-in", sign_in_form)
        .post("/sign-in", sign_in)
        .post("/sign-out", sign_out)
        .get("/join/{link}", join_form)
        .post("/join/{link}", join)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Credentials {
    login: String,
    password: SecretString,
    next: String,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    form: &'a Credentials,
    error: Option<&'a AppError>,
    nobody_yet: bool,
}

#[derive(Template)]
#[template(path = "join.html")]
struct Join<'a> {
    grants: &'a Grants,
    login: &'a str,
    error: Option<&'a AppError>,
}

fn answer(error: Option<&AppError>, page: impl Template) -> Page {
    Ok((error.map_or(StatusCode::OK, |error| error.status), Html(page.render()?)).into_response())
}

async fn sign_in_page(app: &App, form: &Credentials, error: Option<&AppError>) -> Page {
    answer(error, SignIn { form, error, nobody_yet: app.store.db().user_count().await? == 0 })
}

async fn sign_in_form(State(app): State<App>, Query(form): Query<Credentials>) -> Page {
    sign_in_page(&app, &form, None).await
}

async fn sign_in(
    State(app): State<App>,
    session: Session,
    from: ClientAddress,
    Form(form): Form<Credentials>,
) -> Page {
    let wrong = || AppError::new(StatusCode::UNAUTHORIZED, "The login or the password is wrong.");
    match accounts::check_password(&app, &form.login, form.password.clone(), from)
        .await
        .and_then(|user| user.ok_or_else(wrong))
    {
        Ok(user) => {
            auth::sign_in(&session, user.id).await?;
            Ok(Redirect::to(forms::local_path(&form.next)).into_response())
        }
        Err(error) => sign_in_page(&app, &form, Some(&error)).await,
    }
}

async fn sign_out(session: Session) -> Page {
    session.flush().await?;
    Ok(Redirect::to("/sign-in").into_response())
}

async fn join_page(app: &App, link: &Link, typed_login: &str, error: Option<&AppError>) -> Page {
    let login = match link.grants {
        Grants::Reset { user } => app.store.db().user(user).await?.found()?.login,
        _ => typed_login.to_owned(),
    };
    answer(error, Join { grants: &link.grants, login: &login, error })
}

async fn join_form(State(app): State<App>, Path(token): Path<String>) -> Page {
    join_page(&app, &accounts::open_link(&app, &token).await?, "", None).await
}

async fn join(
    State(app): State<App>,
    session: Session,
    Path(token): Path<String>,
    Form(form): Form<Credentials>,
) -> Page {
    let link = accounts::open_link(&app, &token).await?;
    match accounts::use_link(&app, &link, &form.login, form.password).await {
        Ok(user) => {
            auth::sign_in(&session, user).await?;
            Ok(Redirect::to("/").into_response())
        }
        Err(error) => join_page(&app, &link, &form.login, Some(&error)).await,
    }
}
