//! Webhook deliveries, each with what came of it.

use sea_query::{Expr, ExprTrait, Order, Query};
use serde::Serialize;
use tracegate_domain::{RepoId, Timestamp, keywords};
use utoipa::ToSchema;

use crate::sql::{compress, decompress, is, select};
use crate::{Db, Error, Job, Result, Store, Tx, now};

const TABLE: &str = "deliveries";

keywords! {
    pub enum DeliveryState { Queued, Done, Ignored, Failed }
}

word_fields!(DeliveryState);

record!(
    "deliveries",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct Delivery {
        pub id: i64,
        /// Absent if an App was told of something else than an enrolled repository.
        pub repo_id: Option<RepoId>,
        /// Of the GitHub App that it was sent to, if any.
        pub app_id: Option<i64>,
        pub guid: String,
        pub event: String,
        pub state: DeliveryState,
        pub outcome: Option<String>,
        /// How often the forge sent it.
        pub times: i64,
        pub received_at: Timestamp,
    }
);

/// The webhook that a delivery came through.
#[derive(Clone, Copy, Debug)]
pub enum Hook {
    Repository(RepoId),
    App { id: i64, about: Option<RepoId> },
}

impl Hook {
    fn repo(self) -> Option<RepoId> {
        match self {
            Self::Repository(repo) => Some(repo),
            Self::App { about, .. } => about,
        }
    }

    fn name(self) -> String {
        match self {
            Self::Repository(repo) => format!("repository {repo}"),
            Self::App { id, .. } => format!("app {id}"),
        }
    }
}

pub struct NewDelivery<'a> {
    pub hook: Hook,
    pub guid: &'a str,
    pub event: &'a str,
    /// JSON.
    pub payload: &'a [u8],
}

keywords! {
    pub enum Receipt {
        Accepted,
        /// Seen before, and not acted on again.
        Duplicate,
        /// Seen before, but it had failed.
        Restarted,
    }
}

impl Store {
    /// Saves a delivery and its job in one transaction.
    pub async fn accept_delivery(&self, new: &NewDelivery<'_>) -> Result<Receipt> {
        let row = values![
            "repo_id" => new.hook.repo(),
            "app_id" => if let Hook::App { id, .. } = new.hook { Some(id) } else { None },
            "hook" => new.hook.name(),
            "guid" => new.guid.to_owned(),
            "event" => new.event.to_owned(),
            "payload" => compress(new.payload)?,
            "state" => DeliveryState::Queued,
            "times" => 1i64,
            "received_at" => now(),
        ];
        let mut tx = self.begin().await?;
        match tx.insert(TABLE, row).await {
            Ok(delivery) => {
                tx.hasten_for(Job::Delivery { delivery }, new.hook.repo());
                tx.commit().await?;
                Ok(Receipt::Accepted)
            }
            Err(Error::Duplicate) => {
                // On PostgreSQL an error spoils the transaction.
                drop(tx);
                self.accept_redelivery(new).await
            }
            Err(error) => Err(error),
        }
    }

    async fn accept_redelivery(&self, new: &NewDelivery<'_>) -> Result<Receipt> {
        let same = is("hook", &new.hook.name()).and(is("guid", &new.guid.to_owned()));
        let mut tx = self.begin().await?;
        if let Some(repo) = new.hook.repo() {
            tx.keep_repository(repo).await?;
        }
        tx.execute(
            Query::update().table(TABLE).value("times", Expr::col("times").add(1i64)).and_where(same.clone()),
        )
        .await?;
        let failed = tx.find::<Delivery>(same.and(is("state", &DeliveryState::Failed))).await?;
        if let Some(delivery) = &failed {
            tx.replay_delivery(delivery.id, "Sent again after a failure.".into()).await?;
        }
        tx.commit().await?;
        Ok(if failed.is_some() { Receipt::Restarted } else { Receipt::Duplicate })
    }
}

impl Db {
    pub async fn delivery(&mut self, id: i64) -> Result<Option<(Delivery, Vec<u8>)>> {
        let delivery = self.find(is("id", &id)).await?;
        let payload = self.column::<Vec<u8>>(TABLE, "payload", is("id", &id)).await?.pop();
        Ok(delivery.zip(payload.as_deref().map(decompress).transpose()?))
    }

    /// The newest first. Without a repository, those that are about none.
    pub async fn deliveries(
        &mut self,
        repo: Option<RepoId>,
        before: Option<i64>,
        limit: u64,
    ) -> Result<Vec<Delivery>> {
        let mut query = select::<Delivery>();
        query.and_where(repo.map_or(Expr::col("repo_id").is_null(), |repo| is("repo_id", &repo)));
        query.and_where_option(before.map(|id| Expr::col("id").lt(id)));
        self.all(query.order_by("id", Order::Desc).limit(limit)).await
    }

    pub async fn settle_delivery(&mut self, id: i64, state: DeliveryState, outcome: String) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["state" => state, "outcome" => outcome]).await.map(drop)
    }
}

impl Tx {
    pub async fn replay_delivery(&mut self, id: i64, why: String) -> Result<()> {
        self.settle_delivery(id, DeliveryState::Queued, why).await?;
        self.hasten(&Job::Delivery { delivery: id }).await
    }
}
