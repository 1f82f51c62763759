//! The repositories that a person can read, a page or a menu at a time.

use tracegate_domain::{RepoId, Role};
use tracegate_store::{Repository, RepositoryName, User};

use super::listing::{Listing, NameQuery};
use crate::App;
use crate::auth::Caller;
use crate::error::Result;

const MENU_ENTRIES: usize = 100;

pub async fn repositories(
    app: &App,
    caller: &Caller,
    query: NameQuery,
) -> Result<Listing<(Repository, Role)>> {
    let ((offset, limit), only) = (query.window()?, caller.token.as_ref().and_then(|token| token.repo_id));
    let items = app.store.db().repositories_with_roles(&caller.user, only, &query.q, offset, limit).await?;
    Ok(query.listing(items))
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
