//! Commands that people wrote on a forge, each with what came of it.

use sea_query::Order;
use serde::{Deserialize, Serialize};
use tracegate_domain::{ForgeComment, PullId, QuestionId, Timestamp};
use utoipa::ToSchema;

use crate::sql::{is, select};
use crate::{Db, Result, Tx, now};

const TABLE: &str = "commands";
const KEPT_CHARACTERS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum CommandOutcome {
    /// It gets no reply, or strangers could make TraceGate write.
    Ignored {
        why: String,
    },
    Refused {
        why: String,
    },
    Help {
        problem: String,
    },
    /// `url` is from the service's root.
    Done {
        text: String,
        url: String,
    },
    /// The reply waits for the answer.
    Asked {
        question: QuestionId,
    },
}

json_fields!(CommandOutcome);

record!(
    "commands",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct StoredCommand {
        pub id: i64,
        /// Names the comment, also to another database.
        #[serde(skip)]
        pub comment_key: String,
        #[serde(skip)]
        pub thread: Option<i64>,
        /// Their login on the forge.
        pub author: String,
        /// The comment's start: untrusted.
        pub text: String,
        /// Of the comment.
        pub url: String,
        pub outcome: CommandOutcome,
        pub created_at: Timestamp,
    }
);

/// GitHub numbers the comments on lines apart from the others.
fn key(comment: &ForgeComment) -> String {
    format!("{} {}", if comment.thread.is_some() { "line" } else { "conversation" }, comment.id)
}

impl StoredCommand {
    pub fn is_of(&self, comment: &ForgeComment) -> bool {
        self.comment_key == key(comment)
    }
}

impl Db {
    /// The oldest first.
    pub async fn commands(&mut self, pull: PullId) -> Result<Vec<StoredCommand>> {
        self.all(select::<StoredCommand>().and_where(is("pull_id", &pull)).order_by("id", Order::Asc)).await
    }
}

impl Tx {
    /// In the transaction that obeys it, so that none is obeyed twice. The pull request is locked.
    pub async fn save_command(
        &mut self,
        pull: PullId,
        comment: &ForgeComment,
        outcome: CommandOutcome,
    ) -> Result<()> {
        let row = values![
            "pull_id" => pull,
            "comment_key" => key(comment),
            "thread" => comment.thread,
            "author" => comment.author.as_ref().map(|it| it.login.clone()).unwrap_or_default(),
            "text" => comment.text.trim().chars().take(KEPT_CHARACTERS).collect::<String>(),
            "url" => comment.url,
            "outcome" => outcome,
            "created_at" => now(),
        ];
        self.insert::<i64>(TABLE, row).await?;
        self.republish(pull).await
    }
}
