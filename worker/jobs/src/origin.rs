//! Reaches a repository where it lives: its forge's API, and its commits.

use tracegate_domain::{Cause, CauseKind, CommitSha, PullRequest, PullState};
use tracegate_forge::{GitHub, GitHubHost};
use tracegate_git::{GitError, Remote};
use tracegate_net::Client;
use tracegate_store::{Origin, Pull, Repository, Sighting, now};
use url::Url;

use crate::{JobError, Worker, blocking};

pub struct Forge {
    pub github: GitHub,
    pub full_name: String,
    pub has_token: bool,
}

impl Forge {
    pub async fn sighting(&self, number: i64, announced: bool) -> Result<Sighting, JobError> {
        let asked_at = now();
        Ok(Sighting { request: self.github.pull(&self.full_name, number).await?, asked_at, announced })
    }
}

pub struct Fetched {
    pub repository: tracegate_git::Repository,
    pub merge_base: CommitSha,
    pub head: CommitSha,
}

impl Worker {
    pub(crate) async fn client(&self) -> Result<Client, JobError> {
        Ok(self.network.client(&self.store.db().settings().await?.egress)?)
    }

    pub(crate) async fn forge(&self, repository: &Repository) -> Result<Forge, JobError> {
        let Origin::Github { host, full_name, .. } = &repository.origin else {
            return Err(JobError::Permanent(Cause::new(
                CauseKind::Forge,
                "This repository is not on GitHub.",
            )));
        };
        let token = self.store.db().repository_token(&self.vault, repository, host).await?;
        let has_token = token.is_some();
        Ok(Forge {
            github: GitHub::new(self.client().await?, &GitHubHost::at(host), token)?,
            full_name: full_name.clone(),
            has_token,
        })
    }

    pub(crate) async fn remote(&self, repository: &Repository) -> Result<Remote, JobError> {
        let (url, token) = match &repository.origin {
            Origin::Local { path } => return Ok(Remote::Local(path.clone())),
            Origin::Git { url } => (url.clone(), None),
            Origin::Github { host, .. } => {
                let url = Url::parse(&format!("{}.git", repository.origin.location()))
                    .map_err(JobError::internal)?;
                (url, self.store.db().repository_token(&self.vault, repository, host).await?)
            }
        };
        Ok(Remote::Http {
            url,
            token,
            client: self.client().await?,
            runtime: tokio::runtime::Handle::current(),
        })
    }

    /// The commits that `pull` stands for at its origin now.
    pub(crate) async fn fetch(&self, repository: &Repository, pull: &Pull) -> Result<Fetched, JobError> {
        let remote = self.remote(repository).await?;
        // The hash keeps a mirror from serving another repository after the database was replaced.
        let mirror = self
            .options
            .mirrors
            .join(repository.id.to_string())
            .join(format!("{:.16}.git", repository.origin.identity()));
        let pull = pull.clone();
        blocking(move || {
            let repository = match &remote {
                Remote::Local(path) => tracegate_git::Repository::open(path)?,
                Remote::Http { .. } => tracegate_git::Repository::mirror(&mirror)?,
            };
            let (base, head) = match &pull.request {
                Some(request) => fetch_pull_request(&repository, &remote, request)?,
                None => fetch_comparison(&repository, &remote, &pull)?,
            };
            Ok::<_, GitError>(Fetched { merge_base: repository.merge_base(base, head)?, head, repository })
        })
        .await
    }
}

/// The base repository serves every pull request's head, also that of a fork that was deleted.
fn fetch_pull_request(
    repository: &tracegate_git::Repository,
    remote: &Remote,
    request: &PullRequest,
) -> Result<(CommitSha, CommitSha), GitError> {
    let (base, head) =
        (format!("refs/heads/{}", request.base_ref), format!("refs/pull/{}/head", request.number));
    if request.state == PullState::Open {
        repository.fetch(remote, &[base.clone(), head.clone()])?;
        return Ok((repository.resolve(&base)?, repository.resolve(&head)?));
    }
    // By now the base branch may hold the change, which would make the diff empty, or may be gone.
    repository.fetch(remote, &["refs/heads/*".to_owned(), head.clone()])?;
    Ok((repository.resolve(&request.base_sha.to_string())?, repository.resolve(&head)?))
}

fn fetch_comparison(
    repository: &tracegate_git::Repository,
    remote: &Remote,
    pull: &Pull,
) -> Result<(CommitSha, CommitSha), GitError> {
    if matches!(remote, Remote::Http { .. }) {
        repository.fetch(remote, &["refs/heads/*".to_owned(), "refs/tags/*".to_owned()])?;
    }
    Ok((repository.resolve(&pull.base_ref)?, repository.resolve(&pull.head_ref)?))
}
