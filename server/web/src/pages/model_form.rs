//! The form for a model, which serves a person's own and the shared one alike.

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tracegate_domain::{ModelProfile, Preset, ToolMode};
use tracegate_store::{Slot, User};

use super::forms::{filled, whole_number};
use crate::App;
use crate::actions::keys::{self, KeyState, ModelSettings};
use crate::error::{AppError, Found, Result};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModelForm {
    pub preset: Option<Preset>,
    pub base_url: String,
    pub model: String,
    api_key: SecretString,
    pub tool_mode: ToolMode,
    pub context_window: String,
    pub input_price: String,
    pub output_price: String,
    pub list_endpoint: bool,
}

pub struct ModelPanel {
    pub form: ModelForm,
    /// Absent if no model is stored.
    pub key: Option<KeyState>,
}

impl ModelPanel {
    /// Shows `draft` if there is one, and else what is stored.
    pub async fn load(app: &App, slot: &Slot, draft: Option<ModelForm>) -> Result<Self> {
        let stored = keys::stored_model(app, slot).await?;
        let key = stored.as_ref().map(|stored| stored.api_key);
        Ok(Self {
            form: draft.or(stored.map(|stored| ModelForm::of(stored.profile))).unwrap_or_default(),
            key,
        })
    }
}

fn price(text: &str) -> Result<Option<f64>> {
    let parsed = filled(text).map(|text| text.trim_start_matches('$').replace(',', ".").parse()).transpose();
    parsed.map_err(|_| AppError::invalid("A price is a number of US dollars, such as 2.50."))
}

impl ModelForm {
    /// What equals the preset's stays blank, so that it follows a change of provider.
    fn of(profile: ModelProfile) -> Self {
        let usual = ModelProfile::new(profile.preset, profile.base_url.clone(), String::new());
        let shown = |price: Option<f64>| price.map(|price| price.to_string()).unwrap_or_default();
        let unless = |is_usual: bool, text: String| if is_usual { String::new() } else { text };
        Self {
            preset: Some(profile.preset),
            base_url: unless(
                profile.preset.base_url() == Some(profile.base_url.as_str()),
                profile.base_url.to_string(),
            ),
            context_window: unless(
                profile.context_window == usual.context_window,
                profile.context_window.to_string(),
            ),
            input_price: shown(profile.input_price),
            output_price: shown(profile.output_price),
            tool_mode: profile.tool_mode,
            model: profile.model,
            ..Self::default()
        }
    }

    pub async fn save(&self, app: &App, user: &User, slot: &Slot) -> Result<&'static str> {
        let settings = ModelSettings {
            preset: self.preset.unwrap_or(Preset::Custom),
            base_url: filled(&self.base_url),
            model: self.model.clone(),
            api_key: filled(self.api_key.expose_secret()).map(SecretString::from),
            tool_mode: self.tool_mode,
            context_window: filled(&self.context_window)
                .map(|text| whole_number("The context window", &text))
                .transpose()?,
            input_price: price(&self.input_price)?,
            output_price: price(&self.output_price)?,
            list_endpoint: self.list_endpoint,
        };
        keys::save_model(app, user, slot, settings)
            .await
            .map(|()| "The model is saved. Test it to be sure that it answers.")
    }
}

pub async fn test(app: &App, slot: &Slot) -> Result<String> {
    keys::test_model(app, slot).await.map(|passed| passed.message)
}

pub async fn remove(app: &App, slot: &Slot) -> Result<&'static str> {
    app.store.db().delete_credential(slot).await?.found().map(|()| "The model and its key are removed.")
}
