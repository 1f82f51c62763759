//! Reading a repository at an indexed commit.

pub mod files;
pub mod search;
pub mod symbol;

use std::sync::Arc;

use axum::RequestPartsExt;
use axum::extract::{FromRequestParts, Query, RawPathParams};
use axum::http::request::Parts;
use serde::Deserialize;
use tracegate_domain::RepoId;
use tracegate_maps::{Map, MapError, MapNode, MapQuery, NodeKind};
use utoipa::{IntoParams, ToSchema};

use super::one_line;
use super::reviews::MAX_REF_CHARACTERS;
use crate::auth::{Access, Member};
use crate::codebase::blocking;
use crate::error::{AppError, Result};
use crate::view::urls::CodeUrls;
use crate::{App, Codebase};

pub const SNAPSHOTS_LISTED: u64 = 200;

#[derive(Clone, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
pub struct Revision {
    /// A commit's full id, a branch or a tag. Without it, the default branch.
    pub commit: Option<String>,
}

impl Revision {
    /// From the path if it has one, or else from the query.
    pub async fn of_request(parts: &mut Parts) -> Result<Self> {
        let path: RawPathParams = parts.extract().await.map_err(|_| AppError::not_found())?;
        match path.iter().find(|(name, _)| *name == "commit") {
            Some((_, commit)) => Ok(Self { commit: Some(commit.to_owned()) }),
            None => {
                Query::try_from_uri(&parts.uri).map(|Query(revision)| revision).map_err(AppError::invalid)
            }
        }
    }

    /// `None` while the repository has no known default branch.
    pub async fn name(&self, app: &App, repo: RepoId) -> Result<Option<String>> {
        match self.commit.as_deref().filter(|name| !name.trim().is_empty()) {
            Some(name) => one_line("The branch, tag or commit", name, MAX_REF_CHARACTERS).map(Some),
            None => Ok(app.store.db().refs(repo).await?.default_branch),
        }
    }

    pub async fn known_name(&self, app: &App, repo: RepoId) -> Result<String> {
        let unknown = "The repository's default branch is not known yet. Name a branch, a tag or a commit.";
        self.name(app, repo).await?.ok_or_else(|| AppError::conflict(unknown))
    }
}

/// Returns the name of what is to be indexed.
pub async fn request_index(app: &App, access: &Access<Member>, revision: &Revision) -> Result<String> {
    let name = revision.known_name(app, access.repository.id).await?;
    let mut tx = app.store.begin().await?;
    tx.request_index(access.repository.id, &name).await?;
    tx.commit().await?;
    Ok(name)
}

/// An indexed commit that the caller may read. As an extractor, it answers 409 for one that is not indexed.
#[derive(Clone)]
pub struct Opened {
    pub urls: CodeUrls,
    pub codebase: Arc<Codebase>,
    repository: String,
}

impl Opened {
    pub async fn at(app: &App, access: &Access, name: &str) -> Result<Option<Self>> {
        let repo = access.repository.id;
        let commit = match name.parse() {
            Ok(commit) => Some(commit),
            Err(_) => app.store.db().indexed_revision(repo, name).await?,
        };
        let Some(commit) = commit else { return Ok(None) };
        let repository = access.repository.name.clone();
        let codebase = app.codebases.get(repo, commit).await?;
        Ok(codebase.map(|codebase| Self { urls: CodeUrls { repo, commit }, codebase, repository }))
    }

    /// Runs work that grows with the repository where it holds up no other request.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        blocking(move || work(&this)).await
    }

    pub async fn map(&self, query: MapQuery) -> Result<Map> {
        let drawn =
            self.compute(move |this| this.codebase.atlas().map(&this.codebase.snapshot, &query)).await?;
        let mut map = drawn.map_err(|error| match error {
            MapError::NoSuchNode(_) => AppError::new(axum::http::StatusCode::NOT_FOUND, error),
            _ => AppError::invalid(error),
        })?;
        for node in &mut map.nodes {
            node.link = self.link(node);
            if node.kind == NodeKind::Repository {
                node.label.clone_from(&self.repository);
            }
        }
        Ok(map)
    }

    fn link(&self, node: &MapNode) -> Option<String> {
        let path = node.path.as_deref()?;
        Some(match node.name.as_deref().zip(node.line) {
            Some((name, line)) => self.urls.symbol_named(path, name, line),
            None => self.urls.path(path),
        })
    }
}

impl FromRequestParts<App> for Opened {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let access: Access = Access::from_request_parts(parts, app).await?;
        let name = Revision::of_request(parts).await?.known_name(app, access.repository.id).await?;
        Self::at(app, &access, &name).await?.ok_or_else(|| {
            AppError::conflict(format!(
                "`{name}` is not indexed. Post it to the repository's `snapshots` first."
            ))
        })
    }
}

/// A part of a long list.
pub struct Window {
    pub offset: usize,
    pub size: usize,
}

impl Window {
    pub fn of<T>(&self, all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        all.into_iter().skip(self.offset).take(self.size)
    }

    pub fn next(&self, total: usize) -> Option<usize> {
        self.offset.checked_add(self.size).filter(|next| *next < total)
    }

    pub fn previous(&self) -> Option<usize> {
        (self.offset > 0).then(|| self.offset.saturating_sub(self.size))
    }
}
