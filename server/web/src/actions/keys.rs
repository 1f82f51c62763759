//! Model keys. A stored secret is never shown again, nor sent to a new address.

use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use tracegate_domain::{CustomHeaders, Endpoint, ModelProfile, ModelSecrets, keywords};
use tracegate_store::{Credential, Deed, Payer, Slot};
use url::Url;
use utoipa::ToSchema;

use super::model_settings::ModelSettings;
use super::{address, one_line};
use crate::App;
use crate::auth::Caller;
use crate::error::{AppError, Found, Result};

const MAX_SECRET_CHARACTERS: usize = 8_000;

keywords! {
    pub enum KeyState { Configured, Missing }
}

#[derive(Serialize, ToSchema)]
pub struct StoredModel {
    pub profile: ModelProfile,
    pub api_key: KeyState,
    /// The names of the custom headers. Their values are never shown.
    pub headers: Vec<String>,
}

/// Pasting often brings a space or a line break along.
pub(super) fn pasted(what: &str, secret: &SecretString) -> Result<SecretString> {
    let secret = one_line(what, secret.expose_secret(), MAX_SECRET_CHARACTERS)?;
    if !secret.chars().all(|character| character.is_ascii_graphic()) {
        return Err(AppError::invalid(format!(
            "{what} holds a space or a character that no key has. Paste it again."
        )));
    }
    Ok(secret.into())
}

pub async fn stored_model(app: &App, slot: &Slot) -> Result<Option<StoredModel>> {
    let Some(credential) = app.store.db().credential(slot).await? else { return Ok(None) };
    let api_key = if credential.has_secret() { KeyState::Configured } else { KeyState::Missing };
    // Headers that do not open must not take down the page on which they can be replaced.
    let headers = credential.headers(&app.vault).unwrap_or_default();
    let headers = headers.iter().map(|(name, _)| name.to_owned()).collect();
    Ok(credential.profile.map(|profile| StoredModel { profile, api_key, headers }))
}

/// What was entered, and else what is stored for the same address.
fn secrets(
    app: &App,
    settings: &ModelSettings,
    address: &Url,
    stored: Option<&Credential>,
) -> Result<ModelSecrets> {
    let stays = |stored: &Credential| stored.endpoint == address.as_str();
    let key = match (&settings.api_key, stored.filter(|stored| stored.has_secret())) {
        (Some(key), _) => Some(pasted("The API key", key)?),
        (None, Some(stored)) if stays(stored) => stored.secret(&app.vault)?,
        (None, Some(_)) => {
            let message = "The address changed, so enter the key again. If the new one takes no key, remove the model first.";
            return Err(AppError::invalid(message));
        }
        (None, None) => None,
    };
    let headers = match (&settings.headers, stored.filter(|stored| stored.has_headers())) {
        (Some(given), _) => {
            CustomHeaders::new(given.iter().map(|(name, value)| (name.as_str(), value.expose_secret())))
                .map_err(AppError::invalid)?
        }
        (None, Some(stored)) if stays(stored) => stored.headers(&app.vault)?,
        (None, Some(_)) => {
            return Err(AppError::invalid(
                "The address changed, so enter the headers again, or remove them.",
            ));
        }
        (None, None) => CustomHeaders::default(),
    };
    // A gateway may hold the provider's key, and want only its own header.
    if settings.preset.needs_key() && key.is_none() && headers.is_empty() {
        return Err(AppError::invalid(format!("{} needs an API key.", settings.preset.label())));
    }
    Ok(ModelSecrets { key, headers })
}

pub async fn save_model(app: &App, caller: &Caller, slot: &Slot, settings: ModelSettings) -> Result<()> {
    let user = &caller.user;
    let profile = settings.profile()?;
    let stored = app.store.db().credential(slot).await?;
    let secrets = secrets(app, &settings, &profile.base_url, stored.as_ref())?;
    address::admit(app, caller, &profile.base_url, settings.list_endpoint).await?;

    let payer = if *slot == Slot::SharedModel { Payer::Shared } else { Payer::Sponsor { user: user.id } };
    let mut tx = app.store.begin().await?;
    tx.save_model(&app.vault, slot, &profile, &secrets).await?;
    for repository in tx.repositories(user).await?.iter().filter(|repository| repository.payer == payer) {
        tx.retry_refused_runs(repository.id).await?;
    }
    tx.wake_waiting_runs().await?;
    let detail = format!("{}: {} at {}", whose(slot), profile.model, Endpoint::of(&profile.base_url));
    caller.commit(tx, Deed::ModelSaved, &detail).await
}

pub async fn remove_model(app: &App, caller: &Caller, slot: &Slot) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.delete_credential(slot).await?.found()?;
    caller.commit(tx, Deed::ModelRemoved, whose(slot)).await
}

fn whose(slot: &Slot) -> &'static str {
    if *slot == Slot::SharedModel { "The shared model" } else { "Their own model" }
}

#[derive(Serialize, ToSchema)]
pub struct TestPassed {
    pub message: String,
}

pub async fn test_model(app: &App, slot: &Slot) -> Result<TestPassed> {
    let mut db = app.store.db();
    let credential = db.credential(slot).await?.found()?;
    let secrets = credential.model_secrets(&app.vault)?;
    let message =
        app.outside.test_model(&db.settings().await?.egress, credential.profile.found()?, secrets).await?;
    Ok(TestPassed { message })
}
