//! What the cache keeps of a branch's last review: for the next one, and for `tracegate findings`.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tracegate_domain::{CommitSha, Finding, Report, RunStatus, Tally};
use tracegate_git::{GitError, Repository};
use tracegate_llm::Model;
use tracegate_review::{Earlier, PROMPT_VERSION};
use tracegate_store::digest;

use super::target::Target;

#[derive(Serialize, Deserialize)]
pub struct LastReview {
    pub branch: String,
    pub base: String,
    pub head: CommitSha,
    pub status: RunStatus,
    pub tally: Tally,
    /// Its findings, and those of earlier reviews that it could not close.
    pub open: Vec<Finding>,
    revision: Option<String>,
    tree: String,
    /// The newest review that is worth building on, and the hash of its model's settings.
    basis: Option<(Earlier, String)>,
}

fn settings_hash(model: &Model) -> String {
    digest(serde_json::json!([model.profile(), PROMPT_VERSION]).to_string())
}

impl LastReview {
    /// A review with another model, like a fresh one, follows the open findings but passes over no file.
    pub fn earlier(&self, model: Option<&Model>, fresh: bool) -> Option<Earlier> {
        let wanted = model.filter(|_| !fresh).map(settings_hash);
        let basis = self.basis.as_ref().filter(|(_, hash)| Some(hash) == wanted.as_ref());
        let basis = basis.map(|(earlier, _)| (earlier.report.clone(), earlier.memo.clone()));
        tracegate_jobs::earlier(basis, self.open.clone())
    }

    pub fn after(
        before: Option<Self>,
        target: &Target,
        model: Option<&Model>,
        report: &Report,
    ) -> Result<Self, GitError> {
        let (open, basis) = before.map(|before| (before.open, before.basis)).unwrap_or_default();
        let unjudged = open.into_iter().filter(|finding| !report.may_close(finding, &HashSet::new()));
        let earlier = || Earlier { report: report.clone(), memo: report.memo.clone() };
        let newer =
            model.filter(|_| report.is_worth_building_on()).map(|model| (earlier(), settings_hash(model)));
        Ok(Self {
            branch: target.branch.clone(),
            base: target.base.clone(),
            head: target.head,
            status: report.status,
            tally: Tally::of(report),
            open: report.clone().with_open(unjudged).findings,
            revision: target.revision.clone(),
            tree: target.repository.tree_id(target.head)?,
            basis: newer.or(basis),
        })
    }

    /// Whether the files have changed since. Committing what was reviewed changes none.
    pub fn is_stale(&self, repository: &Repository) -> Result<bool> {
        let tree = match &self.revision {
            Some(revision) => repository.resolve(revision).and_then(|head| repository.tree_id(head)).ok(),
            None => {
                // A complete review left no changed file out, so one that is left out now has changed since.
                let work = repository.work_tree()?;
                let work = work.filter(|work| work.left_out.is_empty() || self.status != RunStatus::Complete);
                work.map(|work| work.repository.tree_id(work.commit)).transpose()?
            }
        };
        Ok(tree.as_ref() != Some(&self.tree))
    }
}
