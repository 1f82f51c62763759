//! The rules of the default branch, and those that administrators set for all.

use std::collections::HashSet;

use tracegate_conduct::policy::{MAX_POLICY_BYTES, POLICY_FILE, Policy};
use tracegate_domain::{Cause, CauseKind, CommitSha, FileMode, PolicyUsed, RepoId};
use tracegate_store::digest;

use crate::jobs::index;
use crate::{JobError, Worker, blocking};

pub struct Applied {
    pub policy: Policy,
    pub used: PolicyUsed,
}

pub async fn gather(worker: &Worker, repo: RepoId) -> Result<Vec<Applied>, JobError> {
    let mut policies = Vec::from_iter(of_default_branch(worker, repo).await?);
    if let Some(text) = worker.store.db().session_settings().await?.policy {
        let mut shared = parse("The administrators' policy", text.as_bytes(), None)?;
        let own = policies.iter().flat_map(|applied| &applied.policy.claims);
        let taken: HashSet<_> = own.map(|claim| claim.id.clone()).collect();
        for claim in &mut shared.policy.claims {
            while taken.contains(&claim.id) {
                claim.id.insert_str(0, "admin/");
            }
        }
        policies.push(shared);
    }
    Ok(policies)
}

async fn of_default_branch(worker: &Worker, repo: RepoId) -> Result<Option<Applied>, JobError> {
    let (repository, refs) = (worker.repository(repo).await?, worker.store.db().refs(repo).await?);
    let branch = match refs.default_branch {
        _ if repository.synced_at.is_some() && refs.names.is_empty() => return Ok(None),
        Some(branch) => branch,
        None => {
            let message = "The default branch, which holds the policy, is not known yet.";
            return Err(JobError::Transient(Cause::new(CauseKind::Git, message)));
        }
    };
    let (source, commit) = index::fetch(worker, &repository, branch).await?;
    blocking(move || {
        let Some(file) = source.tree(commit)?.into_iter().find(|file| file.path == POLICY_FILE) else {
            return Ok(None);
        };
        let is_plain = matches!(file.mode, FileMode::Regular | FileMode::Executable);
        if !is_plain || source.blob_size(file.blob)? > MAX_POLICY_BYTES as u64 {
            let limit = MAX_POLICY_BYTES >> 20;
            return Err(unusable(format!("{POLICY_FILE} must be a plain file of at most {limit} MiB.")));
        }
        parse(POLICY_FILE, &source.blob(file.blob)?, Some(commit)).map(Some)
    })
    .await
}

fn parse(name: &str, bytes: &[u8], commit: Option<CommitSha>) -> Result<Applied, JobError> {
    let policy = Policy::parse(name, bytes).map_err(unusable)?;
    Ok(Applied { policy, used: PolicyUsed { commit, sha256: digest(bytes) } })
}

fn unusable(problem: impl std::fmt::Display) -> JobError {
    Cause::new(CauseKind::Settings, format!("The policy cannot be used. {problem}")).into()
}
