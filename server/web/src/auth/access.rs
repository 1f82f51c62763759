//! Extractors that carry a permission, so that a handler cannot forget to check it.

use std::collections::HashMap;
use std::marker::PhantomData;

use axum::RequestPartsExt;
use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use tracegate_domain::{Actor, AgentSessionId, FindingId, FixId, Role, RunId};
use tracegate_store::{AgentSession, Deed, Fix, Pull, Repository, Run, TrackedFinding, Tx, User};

use super::Caller;
use super::gate::Standing;
use crate::App;
use crate::error::{AppError, Found, Result};

pub trait Level: Send + Sync {
    const LEAST: Role;
}

macro_rules! levels {
    ($($role:ident),+) => {$(
        #[derive(Clone)]
        pub struct $role;

        impl Level for $role {
            const LEAST: Role = Role::$role;
        }
    )+};
}

levels!(Viewer, Member, Maintainer);

/// The repository in the path, for a caller who has at least the role `L` in it.
#[derive(Clone)]
pub struct Access<L = Viewer> {
    pub caller: Caller,
    pub repository: Repository,
    pub role: Role,
    actor: Actor,
    level: PhantomData<L>,
}

impl<L: Level> Access<L> {
    pub fn check(caller: Caller, Standing(repository, actor): Standing) -> Result<Self> {
        let role = actor.role;
        if role < L::LEAST {
            return Err(AppError::forbidden(format!(
                "This takes a {} of {}; you are a {role}.",
                L::LEAST,
                repository.name
            )));
        }
        Ok(Self { caller, repository, role, actor, level: PhantomData })
    }

    pub fn user(&self) -> &User {
        &self.caller.user
    }

    pub fn actor(&self) -> Actor {
        self.actor.clone()
    }

    pub async fn audit(&self, tx: &mut Tx, deed: Deed, detail: &str) -> Result<()> {
        Ok(tx.audit(&self.caller.by(), deed, Some(self.repository.id), detail).await?)
    }

    /// Commits `tx` with its entry in the audit log.
    pub async fn commit(&self, mut tx: Tx, deed: Deed, detail: &str) -> Result<()> {
        self.audit(&mut tx, deed, detail).await?;
        Ok(tx.commit().await?)
    }
}

impl<L: Level> FromRequestParts<App> for Access<L> {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let standing = parts.extensions.get().cloned().found()?;
        Self::check(Caller::from_request_parts(parts, app).await?, standing)
    }
}

async fn parameter(parts: &mut Parts, name: &str) -> Result<String> {
    parts.extract::<Path<HashMap<String, String>>>().await.ok().and_then(|mut path| path.remove(name)).found()
}

pub struct PullAccess<L = Viewer> {
    pub access: Access<L>,
    pub pull: Pull,
}

impl<L: Level> FromRequestParts<App> for PullAccess<L> {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let access = Access::<L>::from_request_parts(parts, app).await?;
        let pull =
            app.store.db().pull_at(access.repository.id, &parameter(parts, "pull").await?).await?.found()?;
        Ok(Self { access, pull })
    }
}

pub struct RunAccess {
    pub access: Access,
    pub run: Run,
}

impl FromRequestParts<App> for RunAccess {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let access = Access::from_request_parts(parts, app).await?;
        let id = RunId(parameter(parts, "run").await?.parse().ok().found()?);
        let run = app.store.db().run(id).await?.filter(|run| run.repo_id == access.repository.id).found()?;
        Ok(Self { access, run })
    }
}

pub struct FindingAccess<L = Viewer> {
    pub access: Access<L>,
    pub finding: TrackedFinding,
}

impl<L: Level> FromRequestParts<App> for FindingAccess<L> {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let access = Access::<L>::from_request_parts(parts, app).await?;
        let id = FindingId(parameter(parts, "finding").await?.parse().ok().found()?);
        let finding = app.store.db().finding(id).await?.filter(|row| row.repo_id == access.repository.id);
        Ok(Self { finding: finding.found()?, access })
    }
}

pub struct FixAccess<L = Viewer> {
    pub access: Access<L>,
    pub fix: Fix,
}

impl<L: Level> FromRequestParts<App> for FixAccess<L> {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let access = Access::<L>::from_request_parts(parts, app).await?;
        let id = FixId(parameter(parts, "fix").await?.parse().ok().found()?);
        let fix = app.store.db().fix(id).await?.filter(|fix| fix.repo_id == access.repository.id).found()?;
        Ok(Self { access, fix })
    }
}

pub struct SessionAccess<L = Viewer> {
    pub access: Access<L>,
    pub session: AgentSession,
}

impl<L: Level> FromRequestParts<App> for SessionAccess<L> {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let access = Access::<L>::from_request_parts(parts, app).await?;
        let id = AgentSessionId(parameter(parts, "session").await?.parse().ok().found()?);
        let session =
            app.store.db().agent_session(id).await?.filter(|row| row.repo_id == access.repository.id);
        Ok(Self { session: session.found()?, access })
    }
}

pub struct Admin(Caller);

impl Admin {
    pub fn caller(&self) -> &Caller {
        &self.0
    }
}

impl FromRequestParts<App> for Admin {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        Some(Caller::from_request_parts(parts, app).await?).filter(Caller::is_admin).map(Self).found()
    }
}
