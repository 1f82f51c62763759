//! Teams. Their roles are copied into `members` and `users`, so that checking a role stays one look-up.

use std::collections::BTreeMap;

use sea_query::{Expr, ExprTrait, Order, Query};
use serde::Serialize;
use tracegate_domain::{RepoId, Role, UserId, share_a_group};
use utoipa::ToSchema;

use crate::sql::{Hold, is, select};
use crate::{By, Db, Deed, Result, Tx, User};

const TABLE: &str = "teams";
const MEMBERS: &str = "team_members";
const ROLES: &str = "team_roles";

record!(
    "teams",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct Team {
        pub id: i64,
        pub name: String,
        /// Of the sign-on providers. Their members belong to the team.
        #[serde(rename = "groups")]
        pub group_names: Vec<String>,
        /// In every repository, present and future.
        pub role_everywhere: Option<Role>,
    }
);

record!(
    "team_members",
    #[derive(Clone, Debug)]
    pub struct TeamMember {
        pub user_id: UserId,
        pub by_group: bool,
    }
);

record!(
    "team_roles",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct TeamRole {
        pub team_id: i64,
        pub repo_id: RepoId,
        pub role: Role,
    }
);

impl Db {
    pub async fn teams(&mut self) -> Result<Vec<Team>> {
        self.all(select::<Team>().order_by("name", Order::Asc)).await
    }

    pub async fn team(&mut self, id: i64) -> Result<Option<Team>> {
        self.find(is("id", &id)).await
    }

    pub async fn team_members(&mut self, team: i64) -> Result<Vec<TeamMember>> {
        self.all(select::<TeamMember>().and_where(is("team_id", &team))).await
    }

    pub async fn people_of_team(&mut self, team: i64) -> Result<Vec<User>> {
        let ids = Query::select().column("user_id").from(MEMBERS).and_where(is("team_id", &team)).take();
        self.all(select::<User>().and_where(Expr::col("id").in_subquery(ids)).order_by("login", Order::Asc))
            .await
    }

    pub async fn teams_of(&mut self, user: UserId) -> Result<Vec<Team>> {
        let ids = Query::select().column("team_id").from(MEMBERS).and_where(is("user_id", &user)).take();
        self.all(select::<Team>().and_where(Expr::col("id").in_subquery(ids)).order_by("name", Order::Asc))
            .await
    }

    pub async fn team_roles_in(&mut self, repo: RepoId) -> Result<Vec<TeamRole>> {
        self.all(select::<TeamRole>().and_where(is("repo_id", &repo))).await
    }

    pub async fn roles_of_team(&mut self, team: i64) -> Result<Vec<TeamRole>> {
        self.all(select::<TeamRole>().and_where(is("team_id", &team))).await
    }
}

impl Tx {
    /// Replaces the team `id`, or makes one. Fails with `Duplicate` if the name is taken.
    pub async fn save_team(&mut self, id: Option<i64>, team: &Team, by_hand: &[UserId]) -> Result<i64> {
        let row = values!["name" => team.name, "group_names" => team.group_names, "role_everywhere" => team.role_everywhere];
        let id = match id {
            Some(id) => self.update(TABLE, is("id", &id), row).await.map(|_| id)?,
            None => self.insert(TABLE, row).await?,
        };
        let mut wanted: BTreeMap<_, _> =
            self.team_members(id).await?.into_iter().map(|member| (member.user_id, None)).collect();
        wanted.extend(
            self.users_in_groups(&team.group_names).await?.into_iter().map(|user| (user, Some(true))),
        );
        wanted.extend(by_hand.iter().map(|user| (*user, Some(false))));
        let roles = self.roles_of_team(id).await?;
        for (user, by_group) in wanted {
            self.place_in_team(id, &roles, user, by_group).await?;
        }
        Ok(id)
    }

    pub async fn delete_team(&mut self, team: &Team) -> Result<()> {
        self.save_team(Some(team.id), &Team { group_names: Vec::new(), ..team.clone() }, &[]).await?;
        self.delete(TABLE, is("id", &team.id)).await.map(drop)
    }

    /// `None` takes the role away. Returns whether the team had one or has one now.
    pub async fn set_team_role(&mut self, team: i64, repo: RepoId, role: Option<Role>) -> Result<bool> {
        self.keep_repository(repo).await?;
        self.hold(TABLE, is("id", &team), Hold::Exclusive).await?;
        let this = is("team_id", &team).and(is("repo_id", &repo));
        self.delete("members", this.clone()).await?;
        let had_one = self.delete(ROLES, this).await?;
        let Some(role) = role else { return Ok(had_one) };
        let granted = TeamRole { team_id: team, repo_id: repo, role };
        self.upsert(
            ROLES,
            &["team_id", "repo_id"],
            values!["team_id" => team, "repo_id" => repo, "role" => role],
        )
        .await?;
        let members = self.team_members(team).await?;
        self.copy_roles(members.iter().map(|member| (&granted, member.user_id)).collect())
            .await
            .map(|()| true)
    }

    /// Makes the teams that a person is in by their groups follow `groups`.
    pub(crate) async fn regroup(&mut self, user: &User, groups: &[String]) -> Result<()> {
        for team in self.lock::<Team>(Expr::col("id").is_not_null()).await? {
            let this = is("team_id", &team.id).and(is("user_id", &user.id));
            let (by_group, deed) = match self.column(MEMBERS, "by_group", this).await?.pop() {
                None if share_a_group(&team.group_names, groups) => (Some(true), Deed::TeamJoined),
                Some(true) if !share_a_group(&team.group_names, groups) => (None, Deed::TeamLeft),
                _ => continue,
            };
            let roles = self.roles_of_team(team.id).await?;
            self.place_in_team(team.id, &roles, user.id, by_group).await?;
            self.audit(&By::service("groups"), deed, None, &format!("{} in {}", user.login, team.name))
                .await?;
        }
        Ok(())
    }

    /// The team is locked. `None` takes the person out.
    async fn place_in_team(
        &mut self,
        team: i64,
        roles: &[TeamRole],
        user: UserId,
        by_group: Option<bool>,
    ) -> Result<()> {
        self.hold("users", is("id", &user), Hold::Exclusive).await?;
        let this = is("team_id", &team).and(is("user_id", &user));
        if let Some(by_group) = by_group {
            let row = values!["team_id" => team, "user_id" => user, "by_group" => by_group];
            self.upsert(MEMBERS, &["team_id", "user_id"], row).await?;
            self.copy_roles(roles.iter().map(|role| (role, user)).collect()).await?;
        } else {
            self.delete(MEMBERS, this.clone()).await?;
            self.delete("members", this).await?;
        }
        let everywhere = self.teams_of(user).await?.iter().filter_map(|team| team.role_everywhere).max();
        self.update("users", is("id", &user), values!["role_everywhere" => everywhere]).await.map(drop)
    }

    async fn copy_roles(&mut self, granted: Vec<(&TeamRole, UserId)>) -> Result<()> {
        let row = |(it, user): (&TeamRole, UserId)| values!["repo_id" => it.repo_id, "user_id" => user, "team_id" => it.team_id, "role" => it.role, "from_forge" => false];
        let rows = granted.into_iter().map(row).collect();
        self.insert_missing("members", &["repo_id", "user_id", "team_id"], rows).await
    }
}
