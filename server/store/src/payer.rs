//! Whose key pays for a run, and whether it can today.

use sea_query::{Expr, ExprTrait};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tracegate_domain::{Cause, CauseKind, ModelProfile, ModelSecrets, RepoId, UserId};
use url::Url;
use utoipa::ToSchema;

use crate::sql::is;
use crate::{Db, Refusal, Repository, Result, RunRequest, Slot, Vault, now};

const PERSONAL: &str = "personal";

/// Whose model key pays for a repository's automatic reviews.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Payer {
    Nobody,
    Shared,
    /// Only that user can name themselves.
    Sponsor {
        user: UserId,
    },
}

/// Whose key a model call is made with, and so which daily budgets it counts against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purse {
    /// None.
    Personal(UserId),
    /// The repository's.
    Sponsor(UserId),
    /// The repository's, and the shared key's.
    Shared,
}

impl Purse {
    pub(crate) fn kind(self) -> String {
        match self {
            Self::Personal(_) => PERSONAL,
            Self::Sponsor(_) => "sponsor",
            Self::Shared => "shared",
        }
        .to_owned()
    }

    pub(crate) fn owner(self) -> Option<UserId> {
        match self {
            Self::Personal(user) | Self::Sponsor(user) => Some(user),
            Self::Shared => None,
        }
    }
}

json_fields!(Payer);

pub enum Funding {
    Ready {
        purse: Purse,
        profile: Box<ModelProfile>,
        secrets: ModelSecrets,
    },
    NoModel,
    /// The run waits until this is mended.
    Blocked(Cause),
}

impl Db {
    pub async fn funding(
        &mut self,
        vault: &Vault,
        repository: &Repository,
        request: RunRequest,
    ) -> Result<Funding> {
        let (purse, slot) = match (request, repository.payer) {
            (RunRequest::OwnKey { user }, _) => (Purse::Personal(user), Slot::Model(user)),
            (_, Payer::Nobody) => return Ok(Funding::NoModel),
            (_, Payer::Shared) => (Purse::Shared, Slot::SharedModel),
            (_, Payer::Sponsor { user }) => (Purse::Sponsor(user), Slot::Model(user)),
        };
        let lends_key = match slot {
            Slot::Model(user) => self.belongs(repository.id, user).await?,
            _ => true,
        };
        let credential = self.credential(&slot).await?.filter(|_| lends_key);
        let Some((profile, credential)) = credential.and_then(|found| Some((found.profile.clone()?, found)))
        else {
            return Ok(match purse {
                Purse::Personal(_) => Funding::NoModel,
                _ => Funding::Blocked(lost_key(purse)),
            });
        };
        Ok(match self.spent_budget(repository, purse).await? {
            Some(cause) => Funding::Blocked(cause),
            None => Funding::Ready {
                purse,
                profile: Box::new(profile),
                secrets: credential.model_secrets(vault)?,
            },
        })
    }

    /// Refuses a question or a fix that no model could take now. `missing` says that there is none.
    pub async fn require_model(
        &mut self,
        vault: &Vault,
        repository: &Repository,
        request: RunRequest,
        missing: &str,
    ) -> Result<()> {
        match self.funding(vault, repository, request).await? {
            Funding::Ready { .. } => Ok(()),
            Funding::Blocked(cause) => Refusal::Conflict.because(cause),
            Funding::NoModel => Refusal::Invalid.because(missing),
        }
    }

    /// The token that reads `repository`, while the person who lent it still belongs there.
    pub async fn repository_token(
        &mut self,
        vault: &Vault,
        repository: &Repository,
        host: &Url,
    ) -> Result<Option<SecretString>> {
        match repository.token_owner_id {
            Some(owner) if self.belongs(repository.id, owner).await? => {
                self.forge_token(vault, owner, host).await
            }
            _ => Ok(None),
        }
    }

    async fn belongs(&mut self, repo: RepoId, user: UserId) -> Result<bool> {
        match self.user(user).await? {
            Some(user) => Ok(self.role(repo, &user).await?.is_some()),
            None => Ok(false),
        }
    }

    /// Why work that has begun on `purse` may make no further call.
    pub async fn hindrance(&mut self, repository: &Repository, purse: Purse) -> Result<Option<Cause>> {
        match purse.owner() {
            Some(owner) if !self.belongs(repository.id, owner).await? => Ok(Some(lost_key(purse))),
            _ => self.spent_budget(repository, purse).await,
        }
    }

    /// Names the daily budget that is used up, if one is.
    pub async fn spent_budget(&mut self, repository: &Repository, purse: Purse) -> Result<Option<Cause>> {
        let spent = |whose: &str, who: &str| {
            let message = format!(
                "{whose} daily budget is spent. Reviews resume at midnight UTC, or when {who} raises it."
            );
            Ok(Some(Cause::new(CauseKind::DailyBudget, message)))
        };
        if !matches!(purse, Purse::Personal(_))
            && self.spent_today(repository.id).await? >= repository.budget.daily_tokens
        {
            return spent("The repository's", "a maintainer");
        }
        if purse == Purse::Shared && self.is_shared_key_spent().await? {
            return spent("The shared key's", "an administrator");
        }
        Ok(None)
    }

    /// Tokens, on the repository's key.
    pub async fn spent_today(&mut self, repo: RepoId) -> Result<u64> {
        self.tokens_today(is("repo_id", &repo).and(is("purse", &PERSONAL.to_owned()).not())).await
    }

    pub(crate) async fn is_shared_key_spent(&mut self) -> Result<bool> {
        Ok(self.shared_key_spent_today().await? >= self.settings().await?.shared_daily_tokens)
    }

    pub async fn shared_key_spent_today(&mut self) -> Result<u64> {
        self.tokens_today(is("purse", &Purse::Shared.kind())).await
    }

    async fn tokens_today(&mut self, scope: Expr) -> Result<u64> {
        Ok(self
            .sum("spending", "tokens", scope.and(Expr::col("at").gte(now().start_of_day().0)))
            .await?
            .unsigned_abs())
    }
}

fn lost_key(purse: Purse) -> Cause {
    let what_happened = match purse {
        Purse::Personal(_) => "The person whose key pays is disabled, or has left the repository.",
        Purse::Sponsor(_) => "The sponsor's model key is gone, or the sponsor has left the repository.",
        Purse::Shared => "The shared model key is gone.",
    };
    let message =
        format!("{what_happened} Reviews resume when it is back, or when a maintainer chooses another key.");
    Cause::new(CauseKind::KeyMissing, message)
}
