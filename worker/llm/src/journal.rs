//! Finished replies, kept so that a resumed run pays for none of them twice.

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use tracegate_domain::{ModelProfile, Usage};
use url::Url;

use crate::{PaidReply, Reply, Request, Turn, Unusable};

/// The replies of one run. A key is the hexadecimal SHA-256 of endpoint, model and request.
#[async_trait]
pub trait Journal: Send + Sync {
    async fn recall(&self, key: &str) -> Result<Option<Vec<u8>>, JournalError>;
    async fn save(&self, key: &str, reply: &[u8], usage: Usage) -> Result<(), JournalError>;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("The journal of model replies failed: {0}")]
pub struct JournalError(pub String);

/// A finished reply, masked and judged.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub outcome: Result<Turn, Unusable>,
    pub usage: Usage,
    pub duration: Duration,
}

impl Record {
    pub async fn recall(journal: &dyn Journal, key: &str) -> Result<Option<Self>, JournalError> {
        let bytes = journal.recall(key).await?;
        bytes.map(|bytes| serde_json::from_slice(&bytes).map_err(unreadable)).transpose()
    }

    pub async fn save(&self, journal: &dyn Journal, key: &str) -> Result<(), JournalError> {
        journal.save(key, &serde_json::to_vec(self).map_err(unreadable)?, self.usage).await
    }

    pub fn into_reply(self, replayed: bool) -> PaidReply {
        Reply { turn: self.outcome, usage: self.usage, replayed, duration: self.duration }
    }
}

fn unreadable(error: serde_json::Error) -> JournalError {
    JournalError(format!("a reply is not in the form that this version reads ({error})."))
}

pub(crate) fn request_key(endpoint: &Url, profile: &ModelProfile, request: &Request) -> String {
    digest(&json!([endpoint, profile.model, profile.tool_mode, request]).to_string())
}

/// Asking again after an unusable reply is a new call, with a key of its own.
pub(crate) fn repeat_key(request_key: &str, unusable_replies: u32) -> String {
    match unusable_replies {
        0 => request_key.to_owned(),
        count => digest(&format!("{request_key} {count}")),
    }
}

fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
