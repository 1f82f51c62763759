//! Model keys and forge tokens.

use sea_query::{Expr, ExprTrait, Order};
use secrecy::{ExposeSecret, SecretString};
use tracegate_domain::{CustomHeaders, Endpoint, ModelProfile, ModelSecrets, Timestamp, UserId};
use url::Url;

use crate::sql::{is, select};
use crate::{Db, Error, Result, Vault, digest, now};

/// A place for one secret. What refers to a slot is mended as soon as the slot is filled again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Slot {
    Model(UserId),
    SharedModel,
    /// A user's token for the GitHub at this address.
    Forge(UserId, Endpoint),
}

impl Slot {
    fn name(&self) -> String {
        match self {
            Self::Model(user) => format!("user {user} model"),
            Self::SharedModel => "shared model".to_owned(),
            Self::Forge(user, host) => format!("user {user} forge {}", digest(host.to_string())),
        }
    }

    fn owner(&self) -> Option<UserId> {
        match self {
            Self::Model(user) | Self::Forge(user, _) => Some(*user),
            Self::SharedModel => None,
        }
    }
}

record!(
    "credentials",
    #[derive(Clone)]
    pub struct Credential {
        slot: String,
        /// The only address that the secret is for.
        pub endpoint: String,
        /// Present for a model.
        pub profile: Option<ModelProfile>,
        sealed: Option<Vec<u8>>,
        sealed_headers: Option<Vec<u8>>,
        pub updated_at: Timestamp,
    }
);

fn context(slot: &str, profile: Option<&ModelProfile>, endpoint: &str) -> String {
    format!("{slot}\n{}", profile.map_or(endpoint, |profile| profile.base_url.as_str()))
}

/// Apart from the key's, so that neither opens in the other's column.
fn headers_context(context: &str) -> String {
    format!("{context}\nheaders")
}

impl Credential {
    /// A local model may need no key.
    pub fn has_secret(&self) -> bool {
        self.sealed.is_some()
    }

    pub fn secret(&self, vault: &Vault) -> Result<Option<SecretString>> {
        let context = context(&self.slot, self.profile.as_ref(), &self.endpoint);
        self.sealed.as_ref().map(|sealed| vault.open(sealed, &context)).transpose()
    }

    pub fn has_headers(&self) -> bool {
        self.sealed_headers.is_some()
    }

    pub fn headers(&self, vault: &Vault) -> Result<CustomHeaders> {
        let Some(sealed) = &self.sealed_headers else { return Ok(CustomHeaders::default()) };
        let context = headers_context(&context(&self.slot, self.profile.as_ref(), &self.endpoint));
        vault.open(sealed, &context)?.expose_secret().parse().map_err(Error::corrupt)
    }

    pub fn model_secrets(&self, vault: &Vault) -> Result<ModelSecrets> {
        Ok(ModelSecrets { key: self.secret(vault)?, headers: self.headers(vault)? })
    }
}

impl Db {
    pub async fn save_model(
        &mut self,
        vault: &Vault,
        slot: &Slot,
        profile: &ModelProfile,
        secrets: &ModelSecrets,
    ) -> Result<()> {
        self.save_credential(vault, slot, profile.base_url.as_str(), Some(profile), secrets).await
    }

    pub async fn save_forge_token(
        &mut self,
        vault: &Vault,
        user: UserId,
        host: &Url,
        token: &SecretString,
    ) -> Result<()> {
        let host = Endpoint::of(host);
        let secrets = ModelSecrets { key: Some(token.clone()), ..ModelSecrets::default() };
        self.save_credential(vault, &Slot::Forge(user, host.clone()), &host.to_string(), None, &secrets).await
    }

    async fn save_credential(
        &mut self,
        vault: &Vault,
        slot: &Slot,
        endpoint: &str,
        profile: Option<&ModelProfile>,
        ModelSecrets { key, headers }: &ModelSecrets,
    ) -> Result<()> {
        let context = context(&slot.name(), profile, endpoint);
        let headers =
            (!headers.is_empty()).then(|| vault.seal(&headers.to_lines(), &headers_context(&context)));
        let credential = values![
            "slot" => slot.name(),
            "owner_id" => slot.owner(),
            "endpoint" => endpoint.to_owned(),
            "profile" => profile.cloned(),
            "sealed" => key.as_ref().map(|key| vault.seal(key, &context)).transpose()?,
            "sealed_headers" => headers.transpose()?,
            "updated_at" => now(),
        ];
        self.upsert("credentials", &["slot"], credential).await
    }

    /// A disabled user's slots read as empty.
    pub async fn credential(&mut self, slot: &Slot) -> Result<Option<Credential>> {
        if let Some(owner) = slot.owner()
            && self.user(owner).await?.is_none_or(|user| user.disabled)
        {
            return Ok(None);
        }
        self.find(is("slot", &slot.name())).await
    }

    pub async fn forge_token(
        &mut self,
        vault: &Vault,
        user: UserId,
        host: &Url,
    ) -> Result<Option<SecretString>> {
        let credential = self.credential(&Slot::Forge(user, Endpoint::of(host))).await?;
        Ok(credential.map(|credential| credential.secret(vault)).transpose()?.flatten())
    }

    pub async fn forge_credentials(&mut self, user: UserId) -> Result<Vec<Credential>> {
        let tokens = is("owner_id", &user).and(Expr::col("profile").is_null());
        self.all(select::<Credential>().and_where(tokens).order_by("updated_at", Order::Desc)).await
    }

    pub async fn delete_credential(&mut self, slot: &Slot) -> Result<bool> {
        self.delete("credentials", is("slot", &slot.name())).await
    }
}
