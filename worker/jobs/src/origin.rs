//! Reaches a repository where it lives: its forge's API, and its commits.

use tracegate_domain::{Cause, CauseKind, CommitSha, ForgeKind, PullRequest, PullState};
use tracegate_forge::ForgeError;
use tracegate_forge::RemoteRepository;
use tracegate_git::{GitError, Remote};
use tracegate_net::Client;
use tracegate_store::{Hosted, Origin, Pull, Repository, Sighting, now};
use url::Url;

use crate::{JobError, Worker, blocking};

pub const ALL_REFS: [&str; 2] = ["refs/heads/*", "refs/tags/*"];

pub struct Forge {
    pub api: Box<dyn tracegate_forge::Forge>,
    pub full_name: String,
}

pub struct Fetched {
    pub repository: tracegate_git::Repository,
    pub merge_base: CommitSha,
    pub head: CommitSha,
    /// Of the repository's default branch, whichever branch the change is meant for.
    pub default_head: Option<CommitSha>,
}

/// The base, the head, and the default branch.
type Tips = (CommitSha, CommitSha, Option<CommitSha>);

impl Worker {
    pub(crate) async fn client(&self) -> Result<Client, JobError> {
        Ok(self.network.client(&self.store.db().settings().await?.egress)?)
    }

    pub(crate) async fn forge(&self, repository: &Repository) -> Result<Forge, JobError> {
        let elsewhere = || Cause::new(CauseKind::Forge, "This repository is not on a forge.");
        let hosted = repository.hosted().ok_or_else(elsewhere)?;
        let token = self.token(repository, hosted).await?;
        Ok(Forge {
            api: tracegate_forge::connect(self.client().await?, hosted.forge, &hosted.host, token)?,
            full_name: hosted.full_name.clone(),
        })
    }

    pub(crate) async fn confirm_name(&self, repository: &Repository, forge: &Forge) -> Result<(), JobError> {
        self.follow_name(repository, forge.api.repository(&forge.full_name).await?).await
    }

    /// Follows a rename. A name that was given up can pass to a repository that the members may not read.
    pub(crate) async fn follow_name(
        &self,
        repository: &Repository,
        found: RemoteRepository,
    ) -> Result<(), JobError> {
        let Some(hosted @ Hosted { full_name, forge_id, .. }) = repository.hosted() else { return Ok(()) };
        if found.id != *forge_id {
            let message = format!(
                "The name {full_name} now belongs to another repository. Remove this one, and enrol it under \
                 its present name."
            );
            return Err(JobError::Permanent(Cause::new(CauseKind::Forge, message)));
        }
        if found.full_name != *full_name {
            let origin = Origin::Forge(Hosted { full_name: found.full_name.clone(), ..hosted.clone() });
            self.store.db().rename_repository(repository.id, found.full_name, origin).await?;
        }
        Ok(())
    }

    pub(crate) async fn sighting(
        &self,
        repository: &Repository,
        number: i64,
        announced: bool,
    ) -> Result<Sighting, JobError> {
        let (forge, asked_at) = (self.forge(repository).await?, now());
        let answer = async { Ok(forge.api.pull(&forge.full_name, number).await) };
        let request = match tokio::try_join!(self.confirm_name(repository, &forge), answer)?.1 {
            // Gitea lets a pull request be deleted, and its repository has just answered.
            Err(gone @ ForgeError::NotFound { .. })
                if repository.hosted().is_some_and(|it| it.forge == ForgeKind::Gitea) =>
            {
                let known = self.store.db().pull_at(repository.id, &number.to_string()).await?;
                PullRequest { state: PullState::Closed, ..known.and_then(|pull| pull.request).ok_or(gone)? }
            }
            answer => answer?,
        };
        Ok(Sighting { request, asked_at, announced })
    }

    pub(crate) async fn remote(&self, repository: &Repository) -> Result<Remote, JobError> {
        let (url, token) = match &repository.origin {
            Origin::Local { path } => return Ok(Remote::Local(path.clone())),
            Origin::Git { url } => (url.clone(), None),
            Origin::Forge(hosted) => {
                let url = Url::parse(&format!("{}.git", repository.origin.location()))
                    .map_err(JobError::internal)?;
                (url, self.token(repository, hosted).await?)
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
        // A pull request is reviewed only at a head that a sighting named. A comparison has no such check.
        if repository.is_on_forge() && pull.request.is_none() {
            self.confirm_name(repository, &self.forge(repository).await?).await?;
        }
        let pull = pull.clone();
        self.with_git(repository, move |repository, remote| {
            let (base, head, default_head) = match &pull.request {
                Some(request) => fetch_pull_request(&repository, remote, request)?,
                None => fetch_comparison(&repository, remote, &pull)?,
            };
            let mut merge_base = repository.merge_base(base, head)?;
            // The base branch has taken in the head, and word of the merge has not come yet.
            if merge_base == head
                && let Some(request) = pull.request.filter(|request| repository.has_commit(request.base_sha))
            {
                merge_base = repository.merge_base(request.base_sha, head)?;
            }
            Ok(Fetched { merge_base, head, default_head, repository })
        })
        .await
    }

    /// Runs `work` off the async threads, on the repository's mirror or, if it is local, on itself.
    pub(crate) async fn with_git<T: Send + 'static>(
        &self,
        repository: &Repository,
        work: impl FnOnce(tracegate_git::Repository, &Remote) -> Result<T, GitError> + Send + 'static,
    ) -> Result<T, JobError> {
        let remote = self.remote(repository).await?;
        // The hash keeps a mirror from serving another repository after the database was replaced.
        let mirror = self
            .options
            .mirrors
            .join(repository.id.to_string())
            .join(format!("{:.16}.git", repository.origin.identity()));
        blocking(move || {
            let repository = match &remote {
                Remote::Local(path) => tracegate_git::Repository::open(path)?,
                Remote::Http { .. } => {
                    let in_use = tracegate_validate::cache::hold(&mirror)
                        .map_err(|source| GitError::MirrorUnwritable { path: mirror.clone(), source })?;
                    tracegate_git::Repository::mirror(&mirror)?.holding(in_use)
                }
            };
            work(repository, &remote)
        })
        .await
    }
}

/// The base repository serves every pull request's head, also that of a fork that was deleted.
fn fetch_pull_request(
    repository: &tracegate_git::Repository,
    remote: &Remote,
    request: &PullRequest,
) -> Result<Tips, GitError> {
    let (base, head) =
        (format!("refs/heads/{}", request.base_ref), format!("refs/pull/{}/head", request.number));
    if request.state == PullState::Open {
        let default = repository.fetch_with_default(remote, &[base.clone(), head.clone()])?;
        return Ok((repository.resolve(&base)?, repository.resolve(&head)?, default));
    }
    // By now the base branch may hold the change, which would make the diff empty, or may be gone.
    let default = repository.fetch_with_default(remote, &["refs/heads/*".to_owned(), head.clone()])?;
    Ok((repository.resolve(&request.base_sha.to_string())?, repository.resolve(&head)?, default))
}

fn fetch_comparison(
    repository: &tracegate_git::Repository,
    remote: &Remote,
    pull: &Pull,
) -> Result<Tips, GitError> {
    let default = match remote {
        Remote::Http { .. } => repository.fetch_with_default(remote, &ALL_REFS.map(String::from))?,
        Remote::Local(_) => repository.default_branch()?.map(|name| repository.resolve(&name)).transpose()?,
    };
    Ok((repository.resolve(&pull.base_ref)?, repository.resolve(&pull.head_ref)?, default))
}
