//! The form that sets an evaluation up.

use askama::Template;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use axum_extra::extract::Form;
use serde::Deserialize;
use tracegate_domain::{
    BenchModule, ContextGroup, EvaluationId, EvaluationSetup, Prices, Replay, RepoId, Suite,
};
use tracegate_store::{Evaluation, EvaluationKey};
use url::Url;

use super::Page;
use super::chrome::Chrome;
use super::forms::{filled, whole_number};
use super::model_form::price;
use crate::App;
use crate::actions::directory::Choices;
use crate::actions::evaluations::{self, EvaluationRequest};
use crate::error::{Found, Result};
use crate::routes::Routes;
use crate::view::words;

pub fn routes(routes: Routes) -> Routes {
    routes.get("/evaluations/new", ask).post("/evaluations", create)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SetupForm {
    suite: Suite,
    like: Option<EvaluationId>,
    source: Option<Url>,
    title: String,
    repository: Option<RepoId>,
    key: Option<EvaluationKey>,
    model: String,
    input_price: String,
    output_price: String,
    cache_read_price: String,
    cache_write_price: String,
    scripted: bool,
    modules: Vec<BenchModule>,
    groups: Vec<ContextGroup>,
    bugs: String,
    replay: Replay,
    autofix: bool,
    without_graph: bool,
    without_refutation: bool,
}

impl SetupForm {
    fn request(&self) -> Result<EvaluationRequest> {
        let Self { suite, scripted, replay, autofix, without_graph, without_refutation, .. } = *self;
        let setup = EvaluationSetup {
            model: filled(&self.model),
            prices: Prices {
                input_price: price(&self.input_price)?,
                output_price: price(&self.output_price)?,
                cache_read_price: price(&self.cache_read_price)?,
                cache_write_price: price(&self.cache_write_price)?,
            },
            source: self.source.clone(),
            modules: self.modules.clone(),
            groups: self.groups.clone(),
            bugs: filled(&self.bugs).map(|bugs| whole_number("The number of bugs", &bugs)).transpose()?,
            suite,
            scripted,
            replay,
            autofix,
            without_graph,
            without_refutation,
        };
        Ok(EvaluationRequest {
            title: filled(&self.title),
            key: self.key,
            repository: self.repository,
            like: self.like,
            setup,
        })
    }
}

#[derive(Template)]
#[template(path = "evaluations/new.html")]
struct New {
    chrome: Chrome,
    form: SetupForm,
    /// The one whose cases are run anew.
    earlier: Option<Evaluation>,
    keys: Vec<(EvaluationKey, String)>,
    choices: Choices,
}

impl New {
    fn key(&self) -> EvaluationKey {
        self.form.key.or(self.keys.first().map(|(key, _)| *key)).unwrap_or(EvaluationKey::None)
    }
}

async fn show(app: &App, chrome: Chrome, mut form: SetupForm) -> Page {
    let mut earlier = None;
    if let Some(id) = form.like {
        let evaluation = earlier.insert(app.store.db().evaluation_for(&chrome.user, id).await?.found()?);
        (form.suite, form.replay) = (evaluation.setup.suite, evaluation.setup.replay);
    }
    let (keys, choices) = (
        evaluations::keys(app, &chrome.caller).await?,
        Choices::load(app, &chrome.user, form.repository).await?,
    );
    respond!(New { chrome, form, earlier, keys, choices })
}

async fn ask(State(app): State<App>, chrome: Chrome, Query(form): Query<SetupForm>) -> Page {
    show(&app, chrome, form).await
}

async fn create(State(app): State<App>, chrome: Chrome, Form(form): Form<SetupForm>) -> Page {
    match async { evaluations::create(&app, &chrome.caller, form.request()?).await }.await {
        Ok(id) => Ok(Redirect::to(&format!("/evaluations/{id}")).into_response()),
        Err(error) if error.status == StatusCode::NOT_FOUND => Err(error),
        Err(error) => show(&app, chrome.failing(error), form).await,
    }
}
