//! What an operator can do without signing in. A link, token or key stands alone on standard output.

use std::process::ExitCode;

use anyhow::Result;
use secrecy::ExposeSecret;
use tracegate_domain::{RepoId, Role, TokenScope};
use tracegate_store::{By, Db, Grants, Invitation, MasterKey, NewApiToken, User};
use tracegate_web::link_url;

use super::data;
use crate::failure::UsageError;
use crate::settings::{Flags, Settings};
use crate::{database, runtime, terminal};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Prints a new master key
    Keygen,
    #[command(flatten)]
    People(PeopleTask),
    #[command(flatten)]
    Data(data::Task),
}

#[derive(clap::Subcommand)]
pub enum PeopleTask {
    /// Lists the users
    Users,
    /// Prints a one-time link with which someone makes their account
    Invite {
        /// Makes them an administrator
        #[arg(long)]
        admin: bool,
    },
    /// Prints a one-time link with which a user sets a new password
    ResetPassword { login: String },
    /// Prints a new API token for a user
    Token {
        login: String,
        /// What the token is called in the user's settings
        #[arg(long, default_value = "command line")]
        name: String,
        /// upload, read, write or full
        #[arg(long, default_value = "write")]
        scope: TokenScope,
        /// The id of the only repository that it is to reach
        #[arg(long, value_name = "ID")]
        repository: Option<i64>,
        /// How long it lasts
        #[arg(long, default_value_t = NewApiToken::USUAL_DAYS)]
        days: u32,
    },
}

pub fn run(flags: &Flags, task: Task) -> Result<ExitCode> {
    match task {
        Task::Keygen => {
            terminal::print(MasterKey::generate()?.to_hex().expose_secret()).map(|()| ExitCode::SUCCESS)
        }
        Task::People(task) => runtime::run(flags, async |settings| task.run(settings).await),
        Task::Data(task) => runtime::run(flags, async |settings| task.run(settings).await),
    }
}

impl PeopleTask {
    async fn run(self, settings: &Settings) -> Result<()> {
        let store = database::ready(settings).await?;
        let (mut db, by) = (store.db(), By::operator());
        let grants = match self {
            Self::Users => return list(&db.users().await?),
            Self::Token { login, name, scope, repository, days } => {
                let new = NewApiToken { name, scope, repository: repository.map(RepoId), days: Some(days) };
                let (user, mut tx) = (active_user(&mut db, &login).await?, store.begin().await?);
                let (_, token) = match tx.create_api_token((&by, None), &user, &new).await {
                    Err(tracegate_store::Error::Refused(_, why)) => return Err(UsageError(why).into()),
                    made => made?,
                };
                tx.commit().await?;
                return terminal::print(token.expose_secret());
            }
            Self::Invite { admin } => {
                let note = "Invited from the command line".to_owned();
                Grants::Invitation(Invitation { note, is_admin: admin, repository: None, role: Role::Member })
            }
            Self::ResetPassword { login } => Grants::Reset { user: active_user(&mut db, &login).await?.id },
        };
        let mut tx = store.begin().await?;
        let token = tx.issue_link(&by, grants).await?;
        tx.commit().await?;
        terminal::print(link_url(&settings.public_url(settings.listen)?, &token))
    }
}

fn list(users: &[User]) -> Result<()> {
    if users.is_empty() {
        terminal::note("There is no user yet. `tracegate admin invite --admin` prints a link for the first.");
    }
    users.iter().try_for_each(|user| {
        let role = if user.is_admin { "administrator" } else { "user" };
        let state = if user.disabled { "disabled" } else { "active" };
        terminal::print(format!("{}\t{role}\t{state}", terminal::inert(&user.login)))
    })
}

async fn active_user(db: &mut Db, login: &str) -> Result<User> {
    let problem = match db.user_by_login(login).await? {
        Some(user) if !user.disabled => return Ok(user),
        Some(_) => {
            format!("The user `{login}` is disabled. An administrator can enable them under Administration.")
        }
        None => format!("There is no user `{login}`. `tracegate admin users` lists them."),
    };
    Err(UsageError(problem).into())
}
