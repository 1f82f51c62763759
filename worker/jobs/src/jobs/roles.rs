//! Gives each person whose account on the forge is known the role that the forge's permissions imply.

use std::collections::HashMap;

use tracegate_domain::{RepoId, Role, UserId};
use tracegate_forge::RolePage;
use tracegate_store::{Lease, Repository};

use super::{Next, rest_after};
use crate::{JobError, Worker};

/// A multiple of the poll interval. No webhook tells of every way to lose access.
const EVERY: u32 = 5;

type Granted = HashMap<UserId, Option<Role>>;

pub async fn perform(worker: &Worker, lease: &Lease, id: RepoId) -> Result<Next, JobError> {
    let repository = worker.repository(id).await?;
    if !repository.follows_roles {
        return Ok(Next::Done);
    }
    let (read, mut wait) = (read(worker, &repository).await, worker.options.poll_interval * EVERY);
    let mut tx = worker.store.begin().await?;
    match read {
        Ok((granted, pages)) => tx.follow_roles(id, &granted, &pages).await?,
        Err(error) => {
            tx.note_roles_problem(id, error.to_string()).await?;
            wait = rest_after(&error, worker.options.poll_interval)?;
        }
    }
    tx.commit_under(lease).await?;
    Ok(Next::Again(wait))
}

async fn read(worker: &Worker, repository: &Repository) -> Result<(Granted, Vec<RolePage>), JobError> {
    let (mut db, forge) = (worker.store.db(), worker.forge(repository).await?);
    let mut people = Vec::new();
    if let Some(hosted) = repository.hosted() {
        let accounts = db.forge_accounts_on(&hosted.host).await?;
        people.extend(accounts.iter().filter_map(|account| Some((account.user_id, account.user()?))));
    }
    let known: Vec<RolePage> = db.role_pages(repository.id).await?;
    let users: Vec<_> = people.iter().map(|(_, user)| user.clone()).collect();
    let pages = forge.api.roles(&forge.full_name, &users, &known).await?;
    if pages != known {
        worker.confirm_name(repository, &forge).await?;
    }
    let roles: HashMap<_, _> = pages.iter().flat_map(|page| page.roles.iter().copied()).collect();
    Ok((people.iter().map(|(id, user)| (*id, roles.get(&user.id).copied())).collect(), pages))
}
