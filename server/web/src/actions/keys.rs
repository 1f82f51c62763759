//! Model keys and GitHub tokens. A stored secret is never shown again, nor sent to a new address.

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tracegate_domain::{Endpoint, ModelProfile, Preset, ToolMode, keywords};
use tracegate_store::{Credential, Payer, Slot, User};
use url::Url;
use utoipa::ToSchema;

use super::{address, one_line};
use crate::error::{AppError, Found, Result};
use crate::{App, ForgeAccess};

pub const GITHUB: &str = "https://github.com";
const MAX_SECRET_CHARACTERS: usize = 8_000;
const MAX_CONTEXT_WINDOW: u32 = 10_000_000;
const MAX_PRICE: f64 = 100_000.0;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    pub preset: Preset,
    /// The preset's, if absent.
    pub base_url: Option<String>,
    pub model: String,
    /// If absent, the stored key is kept, provided that the address stays the same.
    #[schema(value_type = Option<String>)]
    pub api_key: Option<SecretString>,
    #[serde(default)]
    pub tool_mode: ToolMode,
    /// In tokens. The preset's, if absent.
    pub context_window: Option<u32>,
    /// US dollars for a million tokens.
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    /// For administrators: add the address to the listed endpoints if it is not allowed yet.
    #[serde(default)]
    pub list_endpoint: bool,
}

keywords! {
    pub enum KeyState { Configured, Missing }
}

#[derive(Serialize, ToSchema)]
pub struct StoredModel {
    pub profile: ModelProfile,
    pub api_key: KeyState,
}

impl ModelSettings {
    fn profile(&self) -> Result<ModelProfile> {
        let base_url = self.base_url.as_deref().or(self.preset.base_url());
        let base_url = address::parse("The base URL", base_url.unwrap_or_default())?;
        let usual = ModelProfile::new(self.preset, base_url, one_line("The model's name", &self.model, 200)?);
        let context_window = self.context_window.unwrap_or(usual.context_window);
        if !(ModelProfile::MIN_CONTEXT_WINDOW..=MAX_CONTEXT_WINDOW).contains(&context_window) {
            let least = ModelProfile::MIN_CONTEXT_WINDOW;
            return Err(AppError::invalid(format!(
                "The context window is {least} to {MAX_CONTEXT_WINDOW} tokens."
            )));
        }
        let Self { tool_mode, input_price, output_price, .. } = *self;
        let sane = |price: Option<f64>| price.is_none_or(|price| (0.0..=MAX_PRICE).contains(&price));
        if input_price.is_some() != output_price.is_some() || !sane(input_price) || !sane(output_price) {
            return Err(AppError::invalid(format!("Give both prices, from 0 to {MAX_PRICE}, or neither.")));
        }
        Ok(ModelProfile { tool_mode, context_window, input_price, output_price, ..usual })
    }
}

/// Pasting often brings a space or a line break along.
fn pasted(what: &str, secret: &SecretString) -> Result<SecretString> {
    let secret = one_line(what, secret.expose_secret(), MAX_SECRET_CHARACTERS)?;
    if !secret.chars().all(|character| character.is_ascii_graphic()) {
        return Err(AppError::invalid(format!(
            "{what} holds a space or a character that no key has. Paste it again."
        )));
    }
    Ok(secret.into())
}

pub async fn stored_model(app: &App, slot: &Slot) -> Result<Option<StoredModel>> {
    let stored = |credential: Credential| {
        let api_key = if credential.has_secret() { KeyState::Configured } else { KeyState::Missing };
        Some(StoredModel { profile: credential.profile?, api_key })
    };
    Ok(app.store.db().credential(slot).await?.and_then(stored))
}

pub async fn save_model(app: &App, user: &User, slot: &Slot, settings: ModelSettings) -> Result<()> {
    let profile = settings.profile()?;
    let stored = app.store.db().credential(slot).await?.filter(Credential::has_secret);
    let key = match (&settings.api_key, stored) {
        (Some(key), _) => Some(pasted("The API key", key)?),
        (None, Some(stored)) if stored.endpoint == profile.base_url.as_str() => stored.secret(&app.vault)?,
        (None, Some(_)) => {
            let message = "The address changed, so enter the key again. If the new one takes no key, remove the model first.";
            return Err(AppError::invalid(message));
        }
        (None, None) if matches!(profile.preset, Preset::Ollama | Preset::Vllm | Preset::Custom) => None,
        (None, None) => {
            return Err(AppError::invalid(format!("{} needs an API key.", profile.preset.label())));
        }
    };
    address::admit(app, user, &profile.base_url, settings.list_endpoint).await?;

    let payer = if *slot == Slot::SharedModel { Payer::Shared } else { Payer::Sponsor { user: user.id } };
    let mut tx = app.store.begin().await?;
    tx.save_model(&app.vault, slot, &profile, key.as_ref()).await?;
    for repository in tx.repositories(user).await?.iter().filter(|repository| repository.payer == payer) {
        tx.retry_refused_runs(repository.id).await?;
    }
    tx.wake_waiting_runs().await?;
    Ok(tx.commit().await?)
}

#[derive(Serialize, ToSchema)]
pub struct TestPassed {
    pub message: String,
}

pub async fn test_model(app: &App, slot: &Slot) -> Result<TestPassed> {
    let mut db = app.store.db();
    let credential = db.credential(slot).await?.found()?;
    let key = credential.secret(&app.vault)?;
    let message =
        app.outside.test_model(&db.settings().await?.egress, credential.profile.found()?, key).await?;
    Ok(TestPassed { message })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ForgeToken {
    /// `https://github.com`, if absent.
    pub host: Option<String>,
    #[schema(value_type = String)]
    pub token: SecretString,
    /// For administrators: add the address to the listed endpoints if it is not allowed yet.
    #[serde(default)]
    pub list_endpoint: bool,
}

/// The root of a GitHub's web pages, from any address on it or on its API.
pub fn forge_host(text: Option<&str>) -> Result<Url> {
    let url = address::parse("GitHub's address", text.unwrap_or(GITHUB))?;
    let root = match url.host_str() {
        Some("api.github.com" | "www.github.com" | "github.com") => GITHUB.to_owned(),
        _ => Endpoint::of(&url).to_string(),
    };
    address::parse("GitHub's address", &root)
}

pub async fn save_forge_token(app: &App, user: &User, new: ForgeToken) -> Result<()> {
    let (host, token) = (forge_host(new.host.as_deref())?, pasted("The token", &new.token)?);
    address::admit(app, user, &host, new.list_endpoint).await?;
    let mut tx = app.store.begin().await?;
    tx.save_forge_token(&app.vault, user.id, &host, &token).await?;
    tx.sync_repositories_of(user.id).await?;
    Ok(tx.commit().await?)
}

#[derive(Deserialize, ToSchema, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichForge {
    /// `https://github.com`, if absent.
    pub host: Option<String>,
}

pub async fn forge_access(app: &App, user: &User, host: &Url) -> Result<ForgeAccess> {
    let mut db = app.store.db();
    let token = db.forge_token(&app.vault, user.id, host).await?;
    Ok(ForgeAccess { egress: db.settings().await?.egress, host: host.clone(), token })
}

pub async fn test_forge_token(app: &App, user: &User, which: &WhichForge) -> Result<TestPassed> {
    let access = forge_access(app, user, &forge_host(which.host.as_deref())?).await?;
    access.token.is_some().found()?;
    Ok(TestPassed {
        message: format!("The token works, and belongs to {}.", app.outside.forge_login(access).await?),
    })
}

pub async fn remove_forge_token(app: &App, user: &User, which: &WhichForge) -> Result<()> {
    let slot = Slot::Forge(user.id, Endpoint::of(&forge_host(which.host.as_deref())?));
    let mut tx = app.store.begin().await?;
    tx.delete_credential(&slot).await?.found()?;
    tx.sync_repositories_of(user.id).await?;
    Ok(tx.commit().await?)
}
