use std::collections::HashMap;

use sea_query::{Expr, ExprTrait, Order, Query};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracegate_domain::{RepoId, Role, UserId};
use utoipa::ToSchema;

use crate::sql::{Cell, is, is_any, pack, select, unpack};
use crate::{By, Db, Deed, Job, Repository, Result, Tx, User};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Member {
    pub user_id: UserId,
    pub login: String,
    pub role: Role,
    /// Whether the forge's permissions gave the role.
    pub from_forge: bool,
}

record!(
    "members",
    struct Membership {
        repo_id: RepoId,
        role: Role,
    }
);

/// The `team_id` of a role that is a person's own.
const OWN: i64 = 0;

fn membership(repo: RepoId, user: UserId) -> Expr {
    is("repo_id", &repo).and(is("user_id", &user))
}

impl Db {
    pub async fn role(&mut self, repo: RepoId, user: &User) -> Result<Option<Role>> {
        match user {
            User { disabled: true, .. } => Ok(None),
            User { is_admin: true, .. } => Ok(Some(Role::Maintainer)),
            _ => {
                let roles = self.column("members", "role", membership(repo, user.id)).await?;
                Ok(roles.into_iter().chain(user.role_everywhere).max())
            }
        }
    }

    /// Leaves out those in which the user has none.
    pub(crate) async fn with_roles(
        &mut self,
        user: &User,
        repositories: Vec<Repository>,
    ) -> Result<Vec<(Repository, Role)>> {
        let own = is("user_id", &user.id).and(is_any("repo_id", repositories.iter().map(|it| &it.id)));
        let mut rows: Vec<Membership> = self.all(select::<Membership>().and_where(own)).await?;
        // Of a person's own role and those of their teams, the highest counts.
        rows.sort_by_key(|row| row.role);
        let roles: HashMap<_, _> = rows.into_iter().map(|row| (row.repo_id, row.role)).collect();
        let role = |repo| roles.get(&repo).copied().max(user.least_role());
        let with_role = |repository: Repository| role(repository.id).map(|role| (repository, role));
        Ok(repositories.into_iter().filter_map(with_role).collect())
    }

    /// In any repository.
    pub async fn highest_role(&mut self, user: &User) -> Result<Option<Role>> {
        let mut query = Query::select();
        query.distinct().column("role").from("members").and_where(is("user_id", &user.id));
        Ok(self.scalars::<Role>(&query).await?.into_iter().chain(user.least_role()).max())
    }

    /// Those with a role of their own, and not only through a team.
    pub async fn members(&mut self, repo: RepoId) -> Result<Vec<Member>> {
        let mut query = Query::select();
        query
            .columns(["user_id", "login", "role", "from_forge"])
            .from("members")
            .and_where(is("repo_id", &repo).and(is("team_id", &OWN)));
        query.inner_join("users", Expr::col(("users", "id")).equals("user_id")).order_by("login", Order::Asc);
        let member = |row| {
            Ok(Member {
                user_id: Cell::read(row, 0)?,
                login: Cell::read(row, 1)?,
                role: Cell::read(row, 2)?,
                from_forge: Cell::read(row, 3)?,
            })
        };
        self.rows(&query).await?.iter().map(member).collect()
    }

    pub async fn set_member(&mut self, repo: RepoId, user: UserId, role: Role) -> Result<()> {
        self.save_member(repo, user, role, false).await
    }

    async fn save_member(&mut self, repo: RepoId, user: UserId, role: Role, from_forge: bool) -> Result<()> {
        let row = values!["repo_id" => repo, "user_id" => user, "role" => role, "from_forge" => from_forge, "team_id" => OWN];
        self.upsert("members", &["repo_id", "user_id", "team_id"], row).await
    }

    /// With the administrators.
    pub(crate) async fn maintainers(&mut self, repo: RepoId) -> Result<Vec<UserId>> {
        let listed = is("repo_id", &repo).and(is("role", &Role::Maintainer));
        Ok([
            self.column("members", "user_id", listed).await?,
            self.column("users", "id", is("is_admin", &true).or(is("role_everywhere", &Role::Maintainer)))
                .await?,
        ]
        .concat())
    }

    /// What the forge last said of the repository's people.
    pub async fn role_pages<T: DeserializeOwned + Default>(&mut self, repo: RepoId) -> Result<T> {
        let stored = self.column::<Option<Vec<u8>>>("repositories", "role_pages", is("id", &repo)).await?;
        Ok(stored.into_iter().flatten().next().map(|packed| unpack(&packed)).transpose()?.unwrap_or_default())
    }

    pub async fn repositories_following_roles(&mut self) -> Result<Vec<RepoId>> {
        self.column("repositories", "id", is("follows_roles", &true)).await
    }

    pub async fn note_roles_problem(&mut self, repo: RepoId, problem: String) -> Result<()> {
        self.update("repositories", is("id", &repo), values!["roles_problem" => problem]).await.map(drop)
    }

    pub async fn remove_member(&mut self, repo: RepoId, user: UserId) -> Result<bool> {
        self.delete("members", membership(repo, user).and(is("team_id", &OWN))).await
    }
}

impl Tx {
    /// The members stay as they are when it is switched off.
    pub async fn set_follows_roles(&mut self, repo: RepoId, follows: bool) -> Result<()> {
        let changes = values!["follows_roles" => follows, "roles_problem" => None::<String>];
        self.update("repositories", is("id", &repo), changes).await?;
        if follows {
            return self.hasten(&Job::Roles { repo }).await;
        }
        self.cancel_job(Job::Roles { repo });
        self.update("members", is("repo_id", &repo), values!["from_forge" => false]).await.map(drop)
    }

    /// `granted` has everyone whose account on the forge is known. A role that the forge gave does not outlast that.
    pub async fn follow_roles(
        &mut self,
        repo: RepoId,
        granted: &HashMap<UserId, Option<Role>>,
        pages: &impl Serialize,
    ) -> Result<()> {
        let changes = values!["role_pages" => pack(pages)?, "roles_problem" => None::<String>];
        self.update("repositories", is("id", &repo), changes).await?;
        let (members, by) = (self.members(repo).await?, By::service("the forge's permissions"));
        for member in &members {
            if granted.get(&member.user_id).map_or(member.from_forge, Option::is_none) {
                self.remove_member(repo, member.user_id).await?;
                self.audit(&by, Deed::RoleRemoved, Some(repo), &member.login).await?;
            }
        }
        for (&user, role) in granted {
            let is_so = |it: &Member| (it.user_id, Some(it.role), it.from_forge) == (user, *role, true);
            if let Some(role) = role.filter(|_| !members.iter().any(is_so))
                && let Some(User { login, .. }) = self.user(user).await?
            {
                self.save_member(repo, user, role, true).await?;
                self.audit(&by, Deed::RoleSet, Some(repo), &format!("{login}: {role}")).await?;
            }
        }
        Ok(())
    }
}
