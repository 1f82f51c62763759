//! The way in and out: signing in, and one-time links.

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect};
use secrecy::SecretString;
use serde::Deserialize;
use tower_sessions::Session;
use tracegate_store::{Deed, Grants, Link};
use url::Url;

use super::{Page, forms};
use crate::App;
use crate::actions::accounts;
use crate::actions::sign_on::{self, Answer, Provider, Purpose};
use crate::auth::{self, Browser, Caller};
use crate::error::{AppError, Found};
use crate::routes::Routes;

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/sign-in", sign_in_form)
        .post("/sign-in", sign_in)
        .get("/sign-on/callback", come_back)
        .post("/sign-out", sign_out)
        .get("/join/{link}", join_form)
        .post("/join/{link}", join)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Credentials {
    login: String,
    password: SecretString,
    /// Takes the place of the password.
    provider: Option<String>,
    next: String,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    form: &'a Credentials,
    error: Option<&'a AppError>,
    nobody_yet: bool,
    providers: Vec<Provider>,
    passwords: bool,
}

#[derive(Template)]
#[template(path = "join.html")]
struct Join<'a> {
    grants: &'a Grants,
    login: &'a str,
    error: Option<&'a AppError>,
    providers: Vec<Provider>,
    passwords: bool,
}

#[derive(Template)]
#[template(path = "people/leaving.html")]
struct Leaving<'a> {
    url: &'a Url,
}

fn answer(error: Option<&AppError>, page: impl Template) -> Page {
    Ok((error.map_or(StatusCode::OK, |error| error.status), Html(page.render()?)).into_response())
}

/// No redirect: after a form, the content policy would hold that and all of the provider's own to this site.
pub(super) fn leave_for(url: &Url) -> Page {
    matches!(url.scheme(), "http" | "https").found()?;
    Ok(([(header::REFRESH, format!("0; url={url}"))], Html(Leaving { url }.render()?)).into_response())
}

async fn sign_in_page(app: &App, form: &Credentials, error: Option<&AppError>) -> Page {
    let (nobody_yet, providers) = (app.store.db().user_count().await? == 0, sign_on::providers(app).await?);
    answer(error, SignIn { form, error, nobody_yet, providers, passwords: app.sign_on.passwords })
}

async fn sign_in_form(State(app): State<App>, Query(form): Query<Credentials>) -> Page {
    sign_in_page(&app, &form, None).await
}

async fn sign_in(State(app): State<App>, browser: Browser, Form(form): Form<Credentials>) -> Page {
    let next = forms::local_path(&form.next);
    let onwards = async {
        match &form.provider {
            Some(provider) => {
                leave_for(&sign_on::start(&app, &browser, provider, Purpose::SignIn, next).await?)
            }
            None => {
                accounts::sign_in(&app, &browser, &form.login, form.password.clone()).await?;
                Ok(Redirect::to(next).into_response())
            }
        }
    };
    match onwards.await {
        Err(error) => sign_in_page(&app, &form, Some(&error)).await,
        onwards => onwards,
    }
}

async fn come_back(State(app): State<App>, browser: Browser, Query(answer): Query<Answer>) -> Page {
    match sign_on::finish(&app, &browser, answer).await {
        Ok(next) => Ok(Redirect::to(&next).into_response()),
        Err(error) if auth::signed_in_user(&browser.session).await?.is_some() => Err(error),
        Err(error) => sign_in_page(&app, &Credentials::default(), Some(&error)).await,
    }
}

async fn sign_out(State(app): State<App>, caller: Caller, session: Session) -> Page {
    session.flush().await?;
    app.store.db().audit(&caller.by(), Deed::SignedOut, None, "").await?;
    Ok(Redirect::to("/sign-in").into_response())
}

async fn join_page(app: &App, link: &Link, typed_login: &str, error: Option<&AppError>) -> Page {
    let login = match link.grants {
        Grants::Reset { user } => app.store.db().user(user).await?.found()?.login,
        _ => typed_login.to_owned(),
    };
    let (providers, passwords) = (sign_on::providers(app).await?, app.sign_on.passwords);
    answer(error, Join { grants: &link.grants, login: &login, error, providers, passwords })
}

async fn join_form(State(app): State<App>, Path(token): Path<String>) -> Page {
    join_page(&app, &accounts::open_link(&app, &token).await?, "", None).await
}

async fn join(
    State(app): State<App>,
    browser: Browser,
    Path(token): Path<String>,
    Form(form): Form<Credentials>,
) -> Page {
    let link = accounts::open_link(&app, &token).await?;
    let onwards = async {
        match &form.provider {
            Some(provider) => {
                let purpose = Purpose::joining(&link, &form.login)?;
                leave_for(&sign_on::start(&app, &browser, provider, purpose, "/").await?)
            }
            None => {
                accounts::join(&app, &browser, &link, &form.login, form.password.clone()).await?;
                Ok(Redirect::to("/").into_response())
            }
        }
    };
    match onwards.await {
        Err(error) => join_page(&app, &link, &form.login, Some(&error)).await,
        onwards => onwards,
    }
}
