//! The model that the command line reviews with. The service keeps its models in the database.

use tracegate_domain::{Budget, LightModel, ModelProfile, ModelSecrets, Preset, Prices};
use tracegate_llm::{Model, ModelOptions};

use super::Settings;
use crate::failure::UsageError;

impl Settings {
    /// `None` if nothing names a model.
    pub fn model_profile(&self) -> Result<Option<ModelProfile>, UsageError> {
        let base_url = self.llm_base_url.clone().or_else(|| self.llm_preset?.base_url()?.parse().ok());
        let (base_url, name) = match (base_url, self.llm_model.clone()) {
            (Some(base_url), Some(name)) => (base_url, name),
            (None, None)
                if self.llm_api_key.is_none()
                    && self.llm_preset.is_none()
                    && self.llm_light_model.is_none() =>
            {
                return Ok(None);
            }
            (None, None) => return Err(lacks("TRACEGATE_LLM_BASE_URL and TRACEGATE_LLM_MODEL")),
            (None, Some(_)) => return Err(lacks("TRACEGATE_LLM_BASE_URL")),
            (Some(_), None) => return Err(lacks("TRACEGATE_LLM_MODEL")),
        };
        let serving = Preset::serving(&base_url);
        if serving.needs_key() && self.llm_api_key.is_none() && self.llm_headers.is_none() {
            return Err(lacks("TRACEGATE_LLM_API_KEY"));
        }
        let mut profile = ModelProfile::new(self.llm_preset.unwrap_or(serving), base_url, name);
        profile.tool_mode = self.llm_tool_mode;
        profile.context_window = self.llm_context_window.unwrap_or(profile.context_window);
        let prices = Prices {
            input_price: self.llm_input_price,
            output_price: self.llm_output_price,
            cache_read_price: self.llm_cache_read_price,
            cache_write_price: self.llm_cache_write_price,
        };
        profile.prices = whole(prices, "TRACEGATE_LLM")?;
        profile.light = self.light_model(&profile)?;
        Ok(Some(profile))
    }

    fn light_model(&self, main: &ModelProfile) -> Result<Option<LightModel>, UsageError> {
        let prices = Prices {
            input_price: self.llm_light_input_price,
            output_price: self.llm_light_output_price,
            cache_read_price: self.llm_light_cache_read_price,
            cache_write_price: self.llm_light_cache_write_price,
        };
        match self.llm_light_model.clone() {
            Some(model) => Ok(Some(LightModel {
                model,
                context_window: self.llm_light_context_window.unwrap_or(main.usual_light_window()),
                prices: whole(prices, "TRACEGATE_LLM_LIGHT")?,
            })),
            None if prices == Prices::default() && self.llm_light_context_window.is_none() => Ok(None),
            None => Err(lacks("TRACEGATE_LLM_LIGHT_MODEL")),
        }
    }

    pub fn model_secrets(&self) -> ModelSecrets {
        ModelSecrets { key: self.llm_api_key.clone(), headers: self.llm_headers.clone().unwrap_or_default() }
    }

    pub fn model_options(&self) -> ModelOptions {
        ModelOptions {
            token_budget: Some(self.llm_token_budget.unwrap_or(Budget::default().run_tokens)),
            timeout: self.model_timeout_seconds,
            parallel_calls: self.llm_parallel_calls,
            ..ModelOptions::default()
        }
    }

    pub fn model(&self) -> anyhow::Result<Option<Model>> {
        let Some(profile) = self.model_profile()? else { return Ok(None) };
        Ok(Some(Model::new(
            self.network()?.unrestricted()?,
            profile,
            self.model_secrets(),
            None,
            self.model_options(),
        )))
    }
}

/// Any price needs those for tokens in and out beside it.
fn whole(prices: Prices, prefix: &str) -> Result<Prices, UsageError> {
    match (prices.input_price, prices.output_price) {
        _ if prices == Prices::default() => Ok(prices),
        (None, _) => Err(lacks(&format!("{prefix}_INPUT_PRICE"))),
        (_, None) => Err(lacks(&format!("{prefix}_OUTPUT_PRICE"))),
        _ => Ok(prices),
    }
}

fn lacks(variables: &str) -> UsageError {
    UsageError(format!("The model is only partly configured. Also set {variables}."))
}
