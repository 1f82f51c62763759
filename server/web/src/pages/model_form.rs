//! The form for a model, which serves a person's own and the shared one alike.

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tracegate_domain::{CustomHeaders, ModelProfile, Preset, Prices, ToolMode};
use tracegate_store::Slot;

use super::forms::{filled, whole_number};
use crate::App;
use crate::actions::keys::{self, KeyState};
use crate::actions::model_settings::{LightSettings, ModelSettings};
use crate::auth::Caller;
use crate::error::{AppError, Result};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModelForm {
    pub preset: Option<Preset>,
    pub base_url: String,
    pub model: String,
    api_key: SecretString,
    headers: SecretString,
    remove_headers: bool,
    pub tool_mode: ToolMode,
    pub context_window: String,
    pub input_price: String,
    pub output_price: String,
    pub cache_read_price: String,
    pub cache_write_price: String,
    pub light_model: String,
    pub light_context_window: String,
    pub light_input_price: String,
    pub light_output_price: String,
    pub light_cache_read_price: String,
    pub light_cache_write_price: String,
    pub list_endpoint: bool,
}

pub struct ModelPanel {
    pub form: ModelForm,
    /// Absent if no model is stored.
    pub key: Option<KeyState>,
    /// The names of the stored ones.
    pub headers: Vec<String>,
}

impl ModelPanel {
    /// Shows `draft` if there is one, and else what is stored.
    pub async fn load(app: &App, slot: &Slot, draft: Option<ModelForm>) -> Result<Self> {
        Ok(match keys::stored_model(app, slot).await? {
            Some(stored) => Self {
                form: draft.unwrap_or_else(|| ModelForm::of(stored.profile)),
                key: Some(stored.api_key),
                headers: stored.headers,
            },
            None => Self { form: draft.unwrap_or_default(), key: None, headers: Vec::new() },
        })
    }
}

pub(super) fn price(text: &str) -> Result<Option<f64>> {
    let parsed = filled(text).map(|text| text.trim_start_matches('$').replace(',', ".").parse()).transpose();
    parsed.map_err(|_| AppError::invalid("A price is a number of US dollars, such as 2.50."))
}

fn window(text: &str) -> Result<Option<u32>> {
    filled(text).map(|text| whole_number("The context window", &text)).transpose()
}

fn shown(prices: Prices) -> [String; 4] {
    [prices.input_price, prices.output_price, prices.cache_read_price, prices.cache_write_price]
        .map(|price| price.map(|price| price.to_string()).unwrap_or_default())
}

impl ModelForm {
    /// What equals the preset's stays blank, so that it follows a change of provider.
    fn of(profile: ModelProfile) -> Self {
        let usual = ModelProfile::new(profile.preset, profile.base_url.clone(), String::new());
        let unless =
            |usual: u32, tokens: u32| if tokens == usual { String::new() } else { tokens.to_string() };
        let mut form = Self { preset: Some(profile.preset), tool_mode: profile.tool_mode, ..Self::default() };
        if profile.preset.base_url() != Some(profile.base_url.as_str()) {
            form.base_url = profile.base_url.to_string();
        }
        form.context_window = unless(usual.context_window, profile.context_window);
        [form.input_price, form.output_price, form.cache_read_price, form.cache_write_price] =
            shown(profile.prices);
        if let Some(light) = &profile.light {
            form.light_model.clone_from(&light.model);
            form.light_context_window = unless(profile.usual_light_window(), light.context_window);
            [
                form.light_input_price,
                form.light_output_price,
                form.light_cache_read_price,
                form.light_cache_write_price,
            ] = shown(light.prices);
        }
        Self { model: profile.model, ..form }
    }

    /// They are never shown, so a form that comes back has to ask for them again.
    pub fn had_headers(&self) -> bool {
        !self.headers.expose_secret().trim().is_empty()
    }

    pub fn had_key(&self) -> bool {
        !self.api_key.expose_secret().trim().is_empty()
    }

    fn light(&self) -> Result<Option<LightSettings>> {
        let Some(model) = filled(&self.light_model) else { return Ok(None) };
        Ok(Some(LightSettings {
            model,
            context_window: window(&self.light_context_window)?,
            input_price: price(&self.light_input_price)?,
            output_price: price(&self.light_output_price)?,
            cache_read_price: price(&self.light_cache_read_price)?,
            cache_write_price: price(&self.light_cache_write_price)?,
        }))
    }

    pub async fn save(&self, app: &App, caller: &Caller, slot: &Slot) -> Result<&'static str> {
        let headers: CustomHeaders = self.headers.expose_secret().parse().map_err(AppError::invalid)?;
        let settings = ModelSettings {
            preset: self.preset.unwrap_or(Preset::Custom),
            base_url: filled(&self.base_url),
            model: self.model.clone(),
            api_key: filled(self.api_key.expose_secret()).map(SecretString::from),
            headers: (self.remove_headers || !headers.is_empty())
                .then(|| headers.iter().map(|(name, value)| (name.to_owned(), value.clone())).collect()),
            tool_mode: self.tool_mode,
            context_window: window(&self.context_window)?,
            input_price: price(&self.input_price)?,
            output_price: price(&self.output_price)?,
            cache_read_price: price(&self.cache_read_price)?,
            cache_write_price: price(&self.cache_write_price)?,
            light: self.light()?,
            list_endpoint: self.list_endpoint,
        };
        keys::save_model(app, caller, slot, settings)
            .await
            .map(|()| "The model is saved. Test it to be sure that it answers.")
    }
}

pub async fn test(app: &App, slot: &Slot) -> Result<String> {
    keys::test_model(app, slot).await.map(|passed| passed.message)
}

pub async fn remove(app: &App, caller: &Caller, slot: &Slot) -> Result<&'static str> {
    keys::remove_model(app, caller, slot).await.map(|()| "The model and its key are removed.")
}
