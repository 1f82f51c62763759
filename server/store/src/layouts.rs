use std::collections::BTreeMap;

use sea_query::{Expr, ExprTrait, Order};
use serde::{Deserialize, Serialize};
use tracegate_domain::{RepoId, Timestamp, UserId};
use utoipa::ToSchema;

use crate::sql::{is, select};
use crate::{Db, Result, now};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Position {
    pub x: i32,
    pub y: i32,
}

/// By node id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Positions(pub BTreeMap<String, Position>);

json_fields!(Positions);

record!(
    "map_layouts",
    /// A view of the Repository Map that one person saved.
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct Layout {
        pub id: i64,
        pub name: String,
        /// The map's query string: its filters, and what is expanded.
        pub query: String,
        pub positions: Positions,
        pub saved_at: Timestamp,
    }
);

fn owned_by(user: UserId, repo: RepoId) -> Expr {
    is("user_id", &user).and(is("repo_id", &repo))
}

impl Db {
    /// Replaces the user's layout of that name, if there is one.
    pub async fn save_layout(
        &mut self,
        user: UserId,
        repo: RepoId,
        name: String,
        query: String,
        positions: Positions,
    ) -> Result<Option<Layout>> {
        let named = owned_by(user, repo).and(is("name", &name));
        let content = values!["query" => query, "positions" => positions, "saved_at" => now()];
        let row = [values!["user_id" => user, "repo_id" => repo, "name" => name], content.clone()].concat();
        self.insert_missing("map_layouts", &["user_id", "repo_id", "name"], vec![row]).await?;
        self.update("map_layouts", named.clone(), content).await?;
        self.find(named).await
    }

    pub async fn layouts(&mut self, user: UserId, repo: RepoId) -> Result<Vec<Layout>> {
        self.all(select::<Layout>().and_where(owned_by(user, repo)).order_by("name", Order::Asc)).await
    }

    pub async fn delete_layout(&mut self, user: UserId, repo: RepoId, id: i64) -> Result<bool> {
        self.delete("map_layouts", owned_by(user, repo).and(is("id", &id))).await
    }
}
