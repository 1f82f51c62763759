//! Which change the arguments mean.

use std::path::PathBuf;

use anyhow::Result;
use tracegate_domain::{
    Cause, CauseKind, ChangeKind, CommitSha, Coverage, CoverageReason, LedgerEntry, Report, RunStatus,
    counted,
};
use tracegate_git::{Repository, WorkTree};

use crate::failure::UsageError;

const HEAD: &str = "HEAD";

#[derive(clap::Args)]
pub struct Range {
    /// The repository, or a folder in it
    #[arg(default_value = ".")]
    path: PathBuf,
    /// What the change would be merged into; the diff starts at the merge base [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The change's last commit [default: HEAD with --base, and otherwise the work tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Takes the work tree against HEAD, or against --base
    #[arg(long, conflicts_with = "head")]
    uncommitted: bool,
}

pub struct Target {
    pub repository: Repository,
    pub merge_base: CommitSha,
    pub head: CommitSha,
    pub default_head: Option<CommitSha>,
    /// With `base`, what the review is remembered by.
    pub branch: String,
    pub base: String,
    /// What names the head. `None` for the work tree.
    pub revision: Option<String>,
    /// Whether the head is a commit of ours, made of uncommitted work.
    pub uncommitted: bool,
    /// Changed files that could not be taken from the work tree, each with the reason.
    pub left_out: Vec<(String, String)>,
}

pub fn current_branch(repository: &Repository) -> Result<String> {
    Ok(repository.current_branch()?.unwrap_or(HEAD.to_owned()))
}

impl Target {
    pub fn of(arguments: &Range) -> Result<Self> {
        let own = Repository::open(&arguments.path)?;
        let default = own.default_branch()?;
        let names_nothing = arguments.base.is_none() && arguments.head.is_none();
        let work = if arguments.uncommitted || names_nothing { own.work_tree()? } else { None };
        let base = match (&arguments.base, &default, &work) {
            (_, _, None) if arguments.uncommitted => {
                return Err(UsageError("A bare repository has no uncommitted work.".to_owned()).into());
            }
            (Some(base), ..) => base.clone(),
            (None, Some(default), _) if !arguments.uncommitted => default.clone(),
            (None, _, Some(_)) => HEAD.to_owned(),
            (None, _, None) => {
                let message =
                    "The repository has no default branch that TraceGate knows. Name one with --base.";
                return Err(UsageError(message.to_owned()).into());
            }
        };
        let revision = arguments.head.clone().unwrap_or(HEAD.to_owned());
        let branch = if revision == HEAD { current_branch(&own)? } else { revision.clone() };
        let revision = work.is_none().then_some(revision);
        let WorkTree { repository, parent, commit: head, left_out } = match work {
            Some(work) => work,
            None => {
                let commit = own.resolve(revision.as_deref().unwrap_or(HEAD))?;
                WorkTree { repository: own, parent: commit, commit, left_out: Vec::new() }
            }
        };
        // A branch without commits has no `HEAD` to resolve.
        let base_tip = if base == HEAD && revision.is_none() { parent } else { repository.resolve(&base)? };
        Ok(Self {
            merge_base: repository.merge_base(base_tip, head)?,
            default_head: Some(default.map_or(Ok(base_tip), |name| repository.resolve(&name))?),
            base: ["refs/heads/", "refs/remotes/"]
                .iter()
                .fold(&*base, |name, folder| name.trim_start_matches(folder))
                .to_owned(),
            uncommitted: head != parent,
            repository,
            head,
            branch,
            revision,
            left_out,
        })
    }

    /// A changed file that could not be taken from the work tree is a gap like any other.
    pub fn admit_left_out(&self, report: &mut Report) {
        for (path, why) in &self.left_out {
            let known = report.files.iter().position(|entry| entry.path == *path);
            let entry = known.map(|position| report.files.remove(position));
            let entry = entry.unwrap_or_else(|| LedgerEntry::of_path(path, ChangeKind::Modified));
            report.files.push(LedgerEntry {
                coverage: Coverage::Skipped,
                reason: Some(CoverageReason::Unreadable),
                detail: Some(why.clone()),
                ..entry
            });
        }
        if report.status == RunStatus::Complete && !self.left_out.is_empty() {
            let message =
                format!("{} could not be taken from the work tree.", counted(self.left_out.len(), "file"));
            (report.status, report.cause) =
                (RunStatus::Partial, Some(Cause::new(CauseKind::Unreadable, message)));
        }
    }
}
