use std::collections::HashMap;

use sea_query::{Expr, ExprTrait, Order, Query};
use serde::Serialize;
use tracegate_domain::{RepoId, Role, UserId};
use utoipa::ToSchema;

use crate::sql::{Cell, is, select};
use crate::{Db, Repository, Result, User};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Member {
    pub user_id: UserId,
    pub login: String,
    pub role: Role,
}

record!(
    "members",
    struct Membership {
        repo_id: RepoId,
        role: Role,
    }
);

fn membership(repo: RepoId, user: UserId) -> Expr {
    is("repo_id", &repo).and(is("user_id", &user))
}

impl Db {
    pub async fn role(&mut self, repo: RepoId, user: &User) -> Result<Option<Role>> {
        match user {
            User { disabled: true, .. } => Ok(None),
            User { is_admin: true, .. } => Ok(Some(Role::Maintainer)),
            _ => Ok(self.column("members", "role", membership(repo, user.id)).await?.pop()),
        }
    }

    pub async fn repositories_with_roles(&mut self, user: &User) -> Result<Vec<(Repository, Role)>> {
        let rows: Vec<Membership> =
            self.all(select::<Membership>().and_where(is("user_id", &user.id))).await?;
        let roles: HashMap<_, _> = rows.into_iter().map(|row| (row.repo_id, row.role)).collect();
        let role = |repo| if user.is_admin { Some(Role::Maintainer) } else { roles.get(&repo).copied() };
        let with_role = |repository: Repository| role(repository.id).map(|role| (repository, role));
        Ok(self.repositories(user).await?.into_iter().filter_map(with_role).collect())
    }

    pub async fn members(&mut self, repo: RepoId) -> Result<Vec<Member>> {
        let mut query = Query::select();
        query.columns(["user_id", "login", "role"]).from("members").and_where(is("repo_id", &repo));
        query.inner_join("users", Expr::col(("users", "id")).equals("user_id")).order_by("login", Order::Asc);
        let member = |row| {
            Ok(Member { user_id: Cell::read(row, 0)?, login: Cell::read(row, 1)?, role: Cell::read(row, 2)? })
        };
        self.rows(&query).await?.iter().map(member).collect()
    }

    pub async fn set_member(&mut self, repo: RepoId, user: UserId, role: Role) -> Result<()> {
        self.upsert(
            "members",
            &["repo_id", "user_id"],
            values!["repo_id" => repo, "user_id" => user, "role" => role],
        )
        .await
    }

    pub async fn remove_member(&mut self, repo: RepoId, user: UserId) -> Result<bool> {
        self.delete("members", membership(repo, user)).await
    }
}
