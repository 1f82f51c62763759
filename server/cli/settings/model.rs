//! The model that the command line reviews with. The service keeps its models in the database.

use tracegate_domain::{Budget, ModelProfile, Preset};
use tracegate_llm::{Model, ModelOptions};

use super::Settings;
use crate::failure::UsageError;

impl Settings {
    /// `None` if nothing names a model.
    pub fn model_profile(&self) -> Result<Option<ModelProfile>, UsageError> {
        let base_url = self.llm_base_url.clone().or_else(|| self.llm_preset?.base_url()?.parse().ok());
        let (base_url, name) = match (base_url, self.llm_model.clone()) {
            (Some(base_url), Some(name)) => (base_url, name),
            (None, None) if self.llm_api_key.is_none() && self.llm_preset.is_none() => return Ok(None),
            (None, None) => return Err(lacks("TRACEGATE_LLM_BASE_URL and TRACEGATE_LLM_MODEL")),
            (None, Some(_)) => return Err(lacks("TRACEGATE_LLM_BASE_URL")),
            (Some(_), None) => return Err(lacks("TRACEGATE_LLM_MODEL")),
        };
        let serving = Preset::serving(&base_url);
        if matches!(serving, Preset::Openai | Preset::Deepseek | Preset::Openrouter)
            && self.llm_api_key.is_none()
        {
            return Err(lacks("TRACEGATE_LLM_API_KEY"));
        }
        let (input_price, output_price) = match (self.llm_input_price, self.llm_output_price) {
            (Some(_), None) => return Err(lacks("TRACEGATE_LLM_OUTPUT_PRICE")),
            (None, Some(_)) => return Err(lacks("TRACEGATE_LLM_INPUT_PRICE")),
            both_or_neither => both_or_neither,
        };
        let usual = ModelProfile::new(self.llm_preset.unwrap_or(serving), base_url, name);
        let context_window = self.llm_context_window.unwrap_or(usual.context_window);
        Ok(Some(ModelProfile {
            tool_mode: self.llm_tool_mode,
            context_window,
            input_price,
            output_price,
            ..usual
        }))
    }

    pub fn model(&self) -> anyhow::Result<Option<Model>> {
        let Some(profile) = self.model_profile()? else { return Ok(None) };
        let options = ModelOptions {
            token_budget: Some(self.llm_token_budget.unwrap_or(Budget::default().run_tokens)),
            timeout: self.model_timeout_seconds,
            parallel_calls: self.llm_parallel_calls,
            ..ModelOptions::default()
        };
        Ok(Some(Model::new(
            self.network()?.unrestricted()?,
            profile,
            self.llm_api_key.clone(),
            None,
            options,
        )))
    }
}

fn lacks(variables: &str) -> UsageError {
    UsageError(format!("The model is only partly configured. Also set {variables}."))
}
