//! The repositories that a person can read, a page or a menu at a time.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use tracegate_domain::{RepoId, Role};
use tracegate_store::{Repository, RepositoryName, User};
use utoipa::IntoParams;

use crate::App;
use crate::auth::Caller;
use crate::error::{AppError, Result};

const USUAL_PER_PAGE: u32 = 20;
const MAX_PER_PAGE: u32 = 500;
const MENU_ENTRIES: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct RepositoryQuery {
    /// Words to find in the name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub q: String,
    /// From 1.
    pub page: Option<u32>,
    /// From 1 to 500, and 20 if absent.
    pub per_page: Option<u32>,
}

pub struct RepositoryPage {
    pub items: Vec<(Repository, Role)>,
    pub next: Option<RepositoryQuery>,
}

/// As it stands in a URL.
impl Display for RepositoryQuery {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&serde_urlencoded::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl RepositoryQuery {
    fn page(&self) -> u32 {
        self.page.unwrap_or(1).max(1)
    }

    pub fn is_narrowed(&self) -> bool {
        !self.q.is_empty() || self.page() > 1
    }

    pub fn previous(&self) -> Option<Self> {
        (self.page() > 1).then(|| Self { page: Some(self.page() - 1), ..self.clone() })
    }

    pub async fn run(&self, app: &App, caller: &Caller) -> Result<RepositoryPage> {
        let size = self.per_page.unwrap_or(USUAL_PER_PAGE);
        if !(1..=MAX_PER_PAGE).contains(&size) {
            return Err(AppError::invalid(format!("A page holds 1 to {MAX_PER_PAGE} repositories.")));
        }
        let offset = u64::from(self.page() - 1) * u64::from(size);
        let (mut db, only) = (app.store.db(), caller.token.as_ref().and_then(|token| token.repo_id));
        let mut items =
            db.repositories_with_roles(&caller.user, only, &self.q, offset, u64::from(size) + 1).await?;
        let next =
            (items.len() > size as usize).then(|| Self { page: Some(self.page() + 1), ..self.clone() });
        items.truncate(size as usize);
        Ok(RepositoryPage { items, next })
    }
}

/// What a menu of repositories offers.
pub struct Choices {
    pub listed: Vec<RepositoryName>,
    pub has_more: bool,
}

impl Choices {
    pub async fn load(app: &App, user: &User, chosen: Option<RepoId>) -> Result<Self> {
        let mut listed = app.store.db().repository_names(user, MENU_ENTRIES as u64 + 1).await?;
        let has_more = listed.len() > MENU_ENTRIES;
        listed.truncate(MENU_ENTRIES);
        if let Some(id) = chosen.filter(|id| listed.iter().all(|it| it.id != *id)) {
            let names = app.store.db().names_of(user, [&id]).await?;
            listed.extend(names.into_iter().map(|(id, name)| RepositoryName { id, name }));
        }
        Ok(Self { listed, has_more })
    }
}
