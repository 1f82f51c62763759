//! GitHub Apps, one for each GitHub, and the repositories that follow their installations.

use sea_query::{Expr, ExprTrait, Order};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tracegate_domain::{AppSecrets, CreatedApp, ForgeUser, RepoId, Timestamp};
use url::Url;
use utoipa::ToSchema;

use crate::forge_accounts::host_hash;
use crate::sql::{Values, is, select};
use crate::{Db, Hosted, Job, NewRepository, Origin, Payer, Repository, Result, Tx, Vault, now};

const TABLE: &str = "github_apps";
const REPOSITORIES: &str = "repositories";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Installed {
    pub app: i64,
    /// GitHub's id of the installation. Absent once the App has lost the repository.
    pub installation: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AppInstallation {
    pub id: i64,
    pub account: ForgeUser,
    pub suspended: bool,
    /// GitHub's ids of those that were met, so that one removed here does not come back by itself.
    pub repositories: Vec<i64>,
}

json_fields!(Installed, Vec<AppInstallation>, Vec<i64>);

record!(
    "github_apps",
    #[derive(Clone, Serialize, ToSchema)]
    pub struct GitHubApp {
        pub id: i64,
        #[schema(value_type = String)]
        pub host: Url,
        pub github_id: i64,
        pub slug: String,
        /// Its page on GitHub.
        #[schema(value_type = String)]
        pub url: Url,
        pub client_id: String,
        #[serde(skip)]
        sealed_key: Vec<u8>,
        #[serde(skip)]
        sealed_client_secret: Vec<u8>,
        #[serde(skip)]
        sealed_hook_secret: Option<Vec<u8>>,
        /// For the repositories that it enrols.
        pub payer: Payer,
        /// GitHub's ids of the accounts whose installations are followed. Anyone can install a public App.
        pub accounts: Vec<i64>,
        pub installations: Vec<AppInstallation>,
        pub hook_accepted_at: Option<Timestamp>,
        /// Why the last look at its installations failed.
        pub problem: Option<String>,
    }
);

fn context(host: &Url, github_id: i64, what: &str) -> String {
    format!("app {github_id} on {host}: {what}")
}

fn sealed(vault: &Vault, host: &Url, github_id: i64, secrets: &AppSecrets) -> Result<Values> {
    let seal = |secret, what| vault.seal(secret, &context(host, github_id, what));
    Ok(values![
        "sealed_key" => seal(&secrets.pem, "key")?,
        "sealed_client_secret" => seal(&secrets.client_secret, "client")?,
        "sealed_hook_secret" => secrets.webhook_secret.as_ref().map(|it| seal(it, "webhook")).transpose()?,
    ])
}

impl GitHubApp {
    pub fn key(&self, vault: &Vault) -> Result<SecretString> {
        vault.open(&self.sealed_key, &context(&self.host, self.github_id, "key"))
    }

    pub fn client_secret(&self, vault: &Vault) -> Result<SecretString> {
        vault.open(&self.sealed_client_secret, &context(&self.host, self.github_id, "client"))
    }

    pub fn hook_secret(&self, vault: &Vault) -> Result<Option<SecretString>> {
        let open = |sealed: &Vec<u8>| vault.open(sealed, &context(&self.host, self.github_id, "webhook"));
        self.sealed_hook_secret.as_ref().map(open).transpose()
    }

    /// The author of its comments.
    pub fn login(&self) -> String {
        format!("{}[bot]", self.slug)
    }
}

impl Db {
    pub async fn github_apps(&mut self) -> Result<Vec<GitHubApp>> {
        self.all(select::<GitHubApp>().order_by("id", Order::Asc)).await
    }

    pub async fn github_app(&mut self, id: i64) -> Result<Option<GitHubApp>> {
        self.find(is("id", &id)).await
    }

    pub async fn github_app_on(&mut self, host: &Url) -> Result<Option<GitHubApp>> {
        self.find(is("host_hash", &host_hash(host))).await
    }

    pub async fn note_app_hook_accepted(&mut self, id: i64) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["hook_accepted_at" => now()]).await.map(drop)
    }

    pub async fn note_app_problem(&mut self, id: i64, problem: String) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["problem" => problem]).await.map(drop)
    }

    async fn repositories_of_app(&mut self, app: i64) -> Result<Vec<Repository>> {
        let mut all: Vec<Repository> = self
            .all(
                select::<Repository>()
                    .and_where(Expr::col("installation").is_not_null())
                    .order_by("id", Order::Asc),
            )
            .await?;
        all.retain(|repository| repository.installation.is_some_and(|it| it.app == app));
        Ok(all)
    }
}

impl Tx {
    /// Fails with `Duplicate` if that GitHub has one already.
    pub async fn create_github_app(
        &mut self,
        vault: &Vault,
        host: &Url,
        app: &CreatedApp,
        payer: Payer,
    ) -> Result<i64> {
        let mut row = values![
            "host_hash" => host_hash(host),
            "host" => *host,
            "github_id" => app.id,
            "slug" => app.slug,
            "url" => app.html_url,
            "client_id" => app.client_id,
            "payer" => payer,
            "accounts" => vec![app.owner.id],
            "installations" => Vec::<AppInstallation>::new(),
        ];
        row.extend(sealed(vault, host, app.id, &app.secrets)?);
        let id = self.insert(TABLE, row).await?;
        self.hasten(&Job::Installations { app: id }).await?;
        Ok(id)
    }

    pub async fn replace_app_secrets(
        &mut self,
        vault: &Vault,
        app: &GitHubApp,
        new: &AppSecrets,
    ) -> Result<()> {
        self.update(TABLE, is("id", &app.id), sealed(vault, &app.host, app.github_id, new)?).await?;
        self.hasten(&Job::Installations { app: app.id }).await
    }

    pub async fn configure_github_app(&mut self, id: i64, payer: Payer, accounts: Vec<i64>) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["payer" => payer, "accounts" => accounts]).await?;
        self.hasten(&Job::Installations { app: id }).await
    }

    /// Its repositories stay, with their reviews.
    pub async fn delete_github_app(&mut self, id: i64) -> Result<bool> {
        for repository in self.repositories_of_app(id).await? {
            self.set_installation(repository.id, Installed { app: id, installation: None }).await?;
        }
        self.cancel_job(Job::Installations { app: id });
        self.delete(TABLE, is("id", &id)).await
    }

    /// Whoever lends their token takes over from an App that has lost the repository.
    pub async fn forget_lost_installation(&mut self, repository: &Repository) -> Result<()> {
        if repository.installation.is_some_and(|it| it.installation.is_none()) {
            self.update(REPOSITORIES, is("id", &repository.id), values!["installation" => None::<Installed>])
                .await?;
        }
        Ok(())
    }

    /// `reached` is each repository that a followed installation has now, with that installation's id.
    /// The repositories of an `unread` installation stay as they are.
    pub async fn follow_installations(
        &mut self,
        app: &GitHubApp,
        installations: Vec<AppInstallation>,
        reached: Vec<(Hosted, i64)>,
        unread: &[i64],
    ) -> Result<()> {
        let mut lost = self.repositories_of_app(app.id).await?;
        for (hosted, installation) in reached {
            let was_met = app.installations.iter().any(|it| it.repositories.contains(&hosted.forge_id));
            let installed = Installed { app: app.id, installation: Some(installation) };
            let (name, origin) = (hosted.full_name.clone(), Origin::Forge(hosted));
            lost.retain(|repository| repository.origin.identity() != origin.identity());
            match self.repository_at(&origin).await? {
                Some(repository) if repository.installation == Some(installed) => {}
                Some(repository) => self.set_installation(repository.id, installed).await?,
                None if was_met => {}
                None => {
                    let new = NewRepository { name, origin, token_owner_id: None, payer: app.payer };
                    let repo = self.create_repository(new).await?;
                    self.set_installation(repo, installed).await?;
                    self.set_follows_roles(repo, true).await?;
                }
            }
        }
        let was_read = |it: Installed| it.installation.is_some_and(|id| !unread.contains(&id));
        for repository in lost.iter().filter(|it| it.installation.is_some_and(was_read)) {
            self.set_installation(repository.id, Installed { app: app.id, installation: None }).await?;
        }
        let changes = values!["installations" => installations, "problem" => None::<String>];
        self.update(TABLE, is("id", &app.id), changes).await.map(drop)
    }

    async fn set_installation(&mut self, repo: RepoId, installed: Installed) -> Result<()> {
        self.update(REPOSITORIES, is("id", &repo), values!["installation" => installed]).await?;
        self.hasten(&Job::Sync { repo }).await
    }
}
