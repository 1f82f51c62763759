//! A pull request with one of its runs: the part of the page that changes while a review goes on.
//!
//! This file draws what all tabs share. A tab is a variant of [`Tab`], an arm of [`Tab::render`], and a file
//! here with a template, which loads what it shows.

mod advisor;
mod aside;
mod diff;
mod diff_file;
mod diff_query;
pub mod finding;
mod ledger;
mod map;
mod overview;
mod tour;
mod trace;

use askama::Template;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tracegate_domain::{CoverageCounts, Gate, Role, RunStatus, SkipCause, keywords};
use tracegate_store::{Pull, Run, RunRequest, Slot};

use crate::actions::gate;
use crate::actions::reviews::{is_sponsor, offers_repository_key};
use crate::auth::Access;
use crate::error::{AppError, Result};
use crate::view::trace::NodeProgress;
use crate::view::{Linked, When, counted, web_link};
use crate::{App, changes};

pub use diff_file::fragment as diff_file;

keywords! {
    #[derive(Default)]
    pub enum Tab {
        #[default]
        Overview,
        Diff,
        Tour,
        Map,
        Advisor,
        Files,
        Trace,
    }
}

impl Tab {
    async fn render(self, page: &Viewing, run: &Run) -> Result<String> {
        match self {
            Self::Overview => overview::render(page, run).await,
            Self::Diff => diff::render(page, run).await,
            Self::Tour => tour::render(page, run).await,
            Self::Map => map::render(page, run).await,
            Self::Advisor => advisor::render(page, run).await,
            Self::Files => ledger::render(page, run).await,
            Self::Trace => trace::render(page, run).await,
        }
    }
}

/// Where on the page the reader is. A tab reads its own parameters with [`Place::parameters`].
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Place {
    pub tab: Tab,
    pub after: Option<i64>,
    #[serde(skip)]
    pub query: String,
}

impl Place {
    pub fn of(query: Option<String>) -> Result<Self> {
        let unread = Self { query: query.unwrap_or_default(), ..Self::default() };
        Ok(Self { query: unread.query.clone(), ..unread.parameters()? })
    }

    fn parameters<T: DeserializeOwned>(&self) -> Result<T> {
        serde_urlencoded::from_str(&self.query)
            .map_err(|error| AppError::invalid(format!("The address has a mistake in it: {error}.")))
    }
}

/// Who looks at which pull request: what every tab starts from.
pub struct Viewing {
    pub app: App,
    pub access: Access,
    pub pull: Pull,
    pub place: Place,
    /// The newest first.
    runs: Vec<Run>,
}

impl Viewing {
    pub async fn load(app: App, access: Access, pull: Pull, place: Place) -> Result<Self> {
        Ok(Self { runs: app.store.db().runs_of(pull.id).await?, app, access, pull, place })
    }

    fn can_act(&self) -> bool {
        self.access.role >= Role::Member
    }
}

#[derive(Template)]
#[template(path = "review/main.html")]
pub struct Review {
    pub page: Viewing,
    pub run: Option<Run>,
    gate: Gate,
    publish_problem: Option<String>,
    counts: CoverageCounts,
    /// Empty where the page does not show it.
    progress: Vec<NodeProgress>,
    has_own_model: bool,
    started_by: Option<String>,
    /// The tab, as HTML.
    body: String,
}

impl Review {
    pub async fn load(app: App, access: Access, pull: Pull, run: Option<Run>, place: Place) -> Result<Self> {
        let mut db = app.store.db();
        let mut review = Self {
            has_own_model: db.credential(&Slot::Model(access.user().id)).await?.is_some(),
            gate: gate::load(&app, &pull).await?.gate,
            publish_problem: db.publication(pull.id).await?.problem,
            page: Viewing::load(app, access, pull, place).await?,
            counts: CoverageCounts::default(),
            progress: Vec::new(),
            started_by: None,
            body: String::new(),
            run,
        };
        let (page, Some(run)) = (&review.page, &review.run) else {
            review.body = aside::Aside { page: &review.page, reviewed: None }.render()?;
            return Ok(review);
        };
        review.counts = match run.tally {
            Some(tally) => tally.files,
            None => changes::of(&page.app, run).await?.report.coverage(),
        };
        if run.status.is_active() || page.place.tab == Tab::Trace {
            review.progress = trace::load(page, run).await?.progress();
        }
        if let RunRequest::OwnKey { user } | RunRequest::RepositoryKey { user } = run.request {
            review.started_by = db.user(user).await?.map(|user| user.login);
        }
        review.body = page.place.tab.render(page, run).await?;
        Ok(review)
    }

    fn can_use_repository_key(&self) -> bool {
        let access = &self.page.access;
        offers_repository_key(&access.repository, access.role, access.user())
    }

    fn is_sponsor(&self) -> bool {
        let access = &self.page.access;
        is_sponsor(&access.repository, access.role, access.user())
    }

    fn is_busy(&self) -> bool {
        self.page.runs.first().is_some_and(|run| run.status.is_active())
    }

    fn newer_run(&self) -> Option<&Run> {
        self.page.runs.first().filter(|newest| self.run.as_ref().is_some_and(|run| run.id != newest.id))
    }
}
