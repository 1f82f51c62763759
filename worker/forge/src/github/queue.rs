//! Merge queues. Each entry is a branch, so they can be seen without a webhook.

use serde::Deserialize;
use tracegate_domain::CommitSha;

use crate::api::{Api, Resource};
use crate::forge::Result;
use crate::{ForgeError, Tagged};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueuedCommit {
    pub commit: CommitSha,
    pub base: String,
    pub number: i64,
    /// The commit of the entry before it, or of the base.
    pub builds_on: CommitSha,
}

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "ref")]
    name: String,
    object: Object,
}

#[derive(Deserialize)]
struct Object {
    sha: CommitSha,
}

impl QueuedCommit {
    pub const BRANCHES: &str = "refs/heads/gh-readonly-queue/";

    fn of(Reference { name, object }: Reference) -> Option<Self> {
        let (base, entry) = name.strip_prefix(Self::BRANCHES)?.rsplit_once("/pr-")?;
        let (number, builds_on) = entry.split_once('-')?;
        Some(Self {
            commit: object.sha,
            base: base.into(),
            number: number.parse().ok()?,
            builds_on: builds_on.parse().ok()?,
        })
    }
}

pub async fn read(
    api: &Api,
    full_name: &str,
    etag: Option<&str>,
) -> Result<Option<Tagged<Vec<QueuedCommit>>>> {
    let path = "/git/matching-refs/heads/gh-readonly-queue";
    let resource = Resource::in_repository(full_name, path, "the merge queues of", "\"Contents: read\"")?;
    match api.get_if_changed::<Vec<Reference>>(&resource, etag).await {
        // The repository has no commit yet.
        Err(ForgeError::Rejected { status: 409, .. }) => Ok(None),
        listed => Ok(listed?.map(|Tagged { value, etag }| Tagged {
            value: value.into_iter().filter_map(QueuedCommit::of).collect(),
            etag,
        })),
    }
}
