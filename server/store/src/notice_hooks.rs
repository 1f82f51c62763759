//! A repository's outgoing webhook. Its address is its password, so only the host is ever shown.

use secrecy::SecretString;
use serde::Serialize;
use tracegate_domain::{Endpoint, RepoId, Timestamp};
use url::Url;
use utoipa::ToSchema;

use crate::sql::is;
use crate::{Db, Job, NoticeKind, Result, Tx, Vault, now};

const TABLE: &str = "notice_hooks";

json_fields!(Vec<NoticeKind>);

record!(
    "notice_hooks",
    #[derive(Clone, Serialize, ToSchema)]
    pub struct NoticeHook {
        #[serde(skip)]
        repo_id: RepoId,
        pub endpoint: String,
        #[serde(skip)]
        sealed_url: Vec<u8>,
        pub kinds: Vec<NoticeKind>,
        /// When it last took a notice.
        pub sent_at: Option<Timestamp>,
        /// Why it did not take the last one.
        pub problem: Option<String>,
    }
);

fn context(repo: RepoId) -> String {
    format!("repository {repo} outgoing webhook")
}

impl NoticeHook {
    pub fn url(&self, vault: &Vault) -> Result<SecretString> {
        vault.open(&self.sealed_url, &context(self.repo_id))
    }
}

impl Db {
    pub async fn notice_hook(&mut self, repo: RepoId) -> Result<Option<NoticeHook>> {
        self.find(is("repo_id", &repo)).await
    }

    /// Returns whether there is one.
    pub async fn set_notice_kinds(&mut self, repo: RepoId, kinds: Vec<NoticeKind>) -> Result<bool> {
        self.update(TABLE, is("repo_id", &repo), values!["kinds" => kinds]).await
    }

    pub async fn delete_notice_hook(&mut self, repo: RepoId) -> Result<bool> {
        self.delete(TABLE, is("repo_id", &repo)).await
    }

    pub async fn note_notice_sent(&mut self, repo: RepoId, problem: Option<String>) -> Result<()> {
        let mut changes = values!["problem" => problem];
        if problem.is_none() {
            changes.extend(values!["sent_at" => now()]);
        }
        self.update(TABLE, is("repo_id", &repo), changes).await.map(drop)
    }
}

impl Tx {
    /// Sends it a first notice, so that a wrong address shows at once.
    pub async fn save_notice_hook(
        &mut self,
        vault: &Vault,
        repo: RepoId,
        url: &Url,
        kinds: Vec<NoticeKind>,
    ) -> Result<()> {
        let row = values![
            "repo_id" => repo,
            "endpoint" => Endpoint::of(url).to_string(),
            "sealed_url" => vault.seal(&url.as_str().into(), &context(repo))?,
            "kinds" => kinds,
            "sent_at" => None::<Timestamp>,
            "problem" => None::<String>,
        ];
        self.upsert(TABLE, &["repo_id"], row).await?;
        let greeting = values![
            "repo_id" => repo,
            "kind" => NoticeKind::Answer,
            "text" => "TraceGate will send its notices here.".to_owned(),
            "url" => format!("/repos/{repo}"),
            "created_at" => now(),
        ];
        let notice = self.insert("notices", greeting).await?;
        self.hasten(&Job::Notify { notice }).await
    }
}
