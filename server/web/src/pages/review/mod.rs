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
    has_own_model: bool,
    shown: Shown,
}

/// What the page shows of its run.
#[derive(Default)]
struct Shown {
    counts: CoverageCounts,
    /// Empty where the page does not show it.
    progress: Vec<NodeProgress>,
    started_by: Option<String>,
    /// The tab, as HTML.
    body: String,
}

impl Shown {
    async fn load(page: &Viewing, run: Option<&Run>) -> Result<Self> {
        let Some(run) = run else {
            return Ok(Self { body: aside::Aside { page, reviewed: None }.render()?, ..Self::default() });
        };
        let counts = match run.tally {
            Some(tally) => tally.files,
            None => changes::of(&page.app, run).await?.report.coverage(),
        };
        let mut shown = Self { counts, ..Self::default() };
        if run.status.is_active() || page.place.tab == Tab::Trace {
            shown.progress = trace::load(page, run).await?.progress();
        }
        if let RunRequest::OwnKey { user } | RunRequest::RepositoryKey { user } = run.request {
            shown.started_by = page.app.store.db().user(user).await?.map(|user| user.login);
        }
        Ok(Self { body: page.place.tab.render(page, run).await?, ..shown })
    }
}

impl Review {
    pub async fn load(app: App, access: Access, pull: Pull, run: Option<Run>, place: Place) -> Result<Self> {
        let page = Viewing::load(app, access, pull, place).await?;
        let mut db = page.app.store.db();
        // The gate takes as many reads as the rest, so they are made side by side.
        let (state, shown) =
            tokio::try_join!(gate::load(&page.app, &page.pull), Shown::load(&page, run.as_ref()))?;
        Ok(Self {
            has_own_model: db.credential(&Slot::Model(page.access.user().id)).await?.is_some(),
            publish_problem: db.publication(page.pull.id).await?.problem,
            gate: state.gate,
            page,
            shown,
            run,
        })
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
