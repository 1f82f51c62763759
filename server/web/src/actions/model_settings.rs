//! A model as a person describes it, and the profile that this makes.

use std::collections::BTreeMap;

use secrecy::SecretString;
use serde::Deserialize;
use tracegate_domain::{LightModel, ModelProfile, Preset, Prices, ToolMode};
use utoipa::ToSchema;

use super::{address, one_line};
use crate::error::{AppError, Result};

const MAX_NAME_CHARACTERS: usize = 200;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    pub preset: Preset,
    /// The preset's, if absent.
    pub base_url: Option<String>,
    /// For Azure, the deployment's name.
    pub model: String,
    /// If absent, the stored key is kept, provided that the address stays the same.
    #[schema(value_type = Option<String>)]
    pub api_key: Option<SecretString>,
    /// Sent with each call, and kept as secret as the key. If absent, the stored ones are kept, provided that
    /// the address stays the same; `{}` removes them.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub headers: Option<BTreeMap<String, SecretString>>,
    #[serde(default)]
    pub tool_mode: ToolMode,
    /// In tokens. The preset's, if absent.
    pub context_window: Option<u32>,
    /// US dollars for a million tokens, as are the other prices.
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    pub cache_read_price: Option<f64>,
    pub cache_write_price: Option<f64>,
    pub light: Option<LightSettings>,
    /// For administrators: add the address to the listed endpoints if it is not allowed yet.
    #[serde(default)]
    pub list_endpoint: bool,
}

/// A cheaper model for the Planner and the Report Composer, at the same address and with the same key.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LightSettings {
    pub model: String,
    /// If absent, the preset's or the main model's, whichever is smaller.
    pub context_window: Option<u32>,
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    pub cache_read_price: Option<f64>,
    pub cache_write_price: Option<f64>,
}

impl ModelSettings {
    pub(super) fn profile(&self) -> Result<ModelProfile> {
        let Some(base_url) = self.base_url.as_deref().or(self.preset.base_url()) else {
            let example = self.preset.example_url();
            return Err(AppError::invalid(format!("The base URL is missing. It looks like {example}.")));
        };
        let name = one_line("The model's name", &self.model, MAX_NAME_CHARACTERS)?;
        let mut profile = ModelProfile::new(self.preset, address::parse("The base URL", base_url)?, name);
        let Self { tool_mode, input_price, output_price, cache_read_price, cache_write_price, .. } = *self;
        profile.tool_mode = tool_mode;
        profile.context_window = window(self.context_window.unwrap_or(profile.context_window))?;
        profile.prices = checked(Prices { input_price, output_price, cache_read_price, cache_write_price })?;
        profile.light = self.light.as_ref().map(|light| light.beside(&profile)).transpose()?;
        Ok(profile)
    }
}

impl LightSettings {
    fn beside(&self, main: &ModelProfile) -> Result<LightModel> {
        let Self { input_price, output_price, cache_read_price, cache_write_price, .. } = *self;
        Ok(LightModel {
            model: one_line("The light model's name", &self.model, MAX_NAME_CHARACTERS)?,
            context_window: window(self.context_window.unwrap_or(main.usual_light_window()))?,
            prices: checked(Prices { input_price, output_price, cache_read_price, cache_write_price })?,
        })
    }
}

fn window(tokens: u32) -> Result<u32> {
    let (least, most) = (ModelProfile::MIN_CONTEXT_WINDOW, ModelProfile::MAX_CONTEXT_WINDOW);
    let refusal = || AppError::invalid(format!("The context window is {least} to {most} tokens."));
    (least..=most).contains(&tokens).then_some(tokens).ok_or_else(refusal)
}

pub(super) fn checked(prices: Prices) -> Result<Prices> {
    let all = [prices.input_price, prices.output_price, prices.cache_read_price, prices.cache_write_price];
    if !all.iter().flatten().all(|price| (0.0..=Prices::MAX).contains(price)) {
        return Err(AppError::invalid(format!("A price is from 0 to {} dollars.", Prices::MAX)));
    }
    if prices != Prices::default() && prices.input_price.zip(prices.output_price).is_none() {
        return Err(AppError::invalid(
            "Give both prices of a model, for tokens in and out, or no price at all.",
        ));
    }
    Ok(prices)
}
