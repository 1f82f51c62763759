//! Teams, which administrators fill, and to which maintainers give roles.

use serde::{Deserialize, Serialize};
use tracegate_domain::{Role, UserId};
use tracegate_store::{Db, Deed, Team, TeamRole};
use utoipa::ToSchema;

use super::one_line;
use super::repositories::check_renews_no_loan;
use crate::App;
use crate::auth::{Access, Admin, Maintainer};
use crate::error::{AppError, Found, Result};

const MAX_TEAMS: usize = 2_000;
const MAX_GROUPS: usize = 100;

#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TeamSettings {
    pub name: String,
    /// Their members belong to the team, and need no invitation.
    #[serde(default)]
    pub groups: Vec<String>,
    /// The logins of those who belong to it whatever their groups.
    #[serde(default)]
    pub members: Vec<String>,
    pub role_everywhere: Option<Role>,
}

#[derive(Serialize, ToSchema)]
pub struct TeamRecord {
    #[serde(flatten)]
    pub team: Team,
    pub members: Vec<String>,
    pub members_by_group: Vec<String>,
    pub roles: Vec<TeamRole>,
}

impl TeamRecord {
    pub async fn load(db: &mut Db, id: i64) -> Result<Self> {
        let (team, places) = (db.team(id).await?.found()?, db.team_members(id).await?);
        let by_hand: Vec<UserId> = places.iter().filter(|it| !it.by_group).map(|it| it.user_id).collect();
        let (mut members, mut members_by_group) = (Vec::new(), Vec::new());
        for user in db.people_of_team(id).await? {
            if by_hand.contains(&user.id) { &mut members } else { &mut members_by_group }.push(user.login);
        }
        Ok(Self { team, members, members_by_group, roles: db.roles_of_team(id).await? })
    }
}

/// Replaces the team `id`, or makes one.
pub async fn save(app: &App, admin: &Admin, id: Option<i64>, settings: &TeamSettings) -> Result<i64> {
    if settings.groups.len() > MAX_GROUPS {
        return Err(AppError::invalid(format!("A team takes at most {MAX_GROUPS} groups.")));
    }
    let team = Team {
        id: id.unwrap_or_default(),
        name: one_line("The team's name", &settings.name, 100)?,
        group_names: settings.groups.iter().map(|it| one_line("A group", it, 500)).collect::<Result<_>>()?,
        role_everywhere: settings.role_everywhere,
    };
    let (mut tx, mut members) = (app.store.begin().await?, Vec::new());
    match id {
        Some(id) => drop(tx.team(id).await?.found()?),
        None if tx.teams().await?.len() >= MAX_TEAMS => {
            return Err(AppError::conflict(format!("There are {MAX_TEAMS} teams already.")));
        }
        None => {}
    }
    for login in &settings.members {
        let unknown = || AppError::invalid(format!("Nobody has the login {login:.100}."));
        members.push(tx.user_by_login(login).await?.ok_or_else(unknown)?.id);
    }
    let taken = AppError::if_duplicate("Another team has that name.");
    let id = tx.save_team(id, &team, &members).await.map_err(taken)?;
    tx.wake_waiting_runs().await?;
    let detail = format!(
        "{}: everywhere {}; groups [{}]; members [{}]",
        team.name,
        team.role_everywhere.map_or("no role", Role::as_str),
        team.group_names.join(", "),
        settings.members.join(", ")
    );
    admin.caller().commit(tx, Deed::TeamSaved, &detail).await.map(|()| id)
}

pub async fn remove(app: &App, admin: &Admin, id: i64) -> Result<()> {
    let mut tx = app.store.begin().await?;
    let team = tx.team(id).await?.found()?;
    tx.delete_team(&team).await?;
    admin.caller().commit(tx, Deed::TeamRemoved, &team.name).await
}

#[derive(Serialize, ToSchema)]
pub struct TeamStanding {
    pub id: i64,
    pub name: String,
    /// In this repository.
    pub role: Option<Role>,
    pub role_everywhere: Option<Role>,
}

/// Every team, so that a maintainer can choose one.
pub async fn standings(app: &App, access: &Access<Maintainer>) -> Result<Vec<TeamStanding>> {
    let mut db = app.store.db();
    let roles = db.team_roles_in(access.repository.id).await?;
    let standing = |Team { id, name, role_everywhere, .. }| TeamStanding {
        id,
        name,
        role: roles.iter().find(|it| it.team_id == id).map(|it| it.role),
        role_everywhere,
    };
    Ok(db.teams().await?.into_iter().map(standing).collect())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TeamGrant {
    pub team: i64,
    /// Without one, the team loses its role.
    pub role: Option<Role>,
}

pub async fn grant(
    app: &App,
    access: &Access<Maintainer>,
    TeamGrant { team, role }: TeamGrant,
) -> Result<()> {
    let mut tx = app.store.begin().await?;
    let name = tx.team(team).await?.found()?.name;
    for user in tx.people_of_team(team).await?.iter().filter(|_| role.is_some()) {
        check_renews_no_loan(&mut tx, access, user).await?;
    }
    tx.set_team_role(team, access.repository.id, role).await?.found()?;
    tx.wake_waiting_runs().await?;
    match role {
        Some(role) => access.commit(tx, Deed::RoleSet, &format!("The team {name}: {role}")).await,
        None => access.commit(tx, Deed::RoleRemoved, &format!("The team {name}")).await,
    }
}
