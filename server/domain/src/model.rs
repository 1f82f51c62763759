use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::Prices;

const AZURE_DOMAINS: &[&str] =
    &[".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"];

keywords! {
    /// A provider. `anthropic` speaks the Messages API, and the others OpenAI's chat completions.
    pub enum Preset { Openai, Anthropic, Azure, Deepseek, Openrouter, Ollama, Vllm, Custom }
}

impl Preset {
    pub fn label(self) -> &'static str {
        match self {
            Self::Openai => "OpenAI",
            Self::Anthropic => "Anthropic",
            Self::Azure => "Azure OpenAI",
            Self::Deepseek => "DeepSeek",
            Self::Openrouter => "OpenRouter",
            Self::Ollama => "Ollama",
            Self::Vllm => "vLLM",
            Self::Custom => "Other OpenAI-compatible",
        }
    }

    pub fn base_url(self) -> Option<&'static str> {
        match self {
            Self::Openai => Some("https://api.openai.com/v1"),
            Self::Anthropic => Some("https://api.anthropic.com/v1"),
            Self::Deepseek => Some("https://api.deepseek.com/v1"),
            Self::Openrouter => Some("https://openrouter.ai/api/v1"),
            Self::Ollama => Some("http://127.0.0.1:11434/v1"),
            Self::Vllm => Some("http://127.0.0.1:8000/v1"),
            Self::Azure | Self::Custom => None,
        }
    }

    /// The usual address, or what one looks like where there is none.
    pub fn example_url(self) -> &'static str {
        match self {
            Self::Azure => "https://RESOURCE.openai.azure.com",
            _ => self.base_url().unwrap_or("https://models.example.com/v1"),
        }
    }

    /// A local model may need none.
    pub fn needs_key(self) -> bool {
        !matches!(self, Self::Ollama | Self::Vllm | Self::Custom)
    }

    /// The preset whose usual address has the same scheme, host and port, or whose domain it is in.
    pub fn serving(url: &Url) -> Self {
        if url.domain().is_some_and(|host| AZURE_DOMAINS.iter().any(|domain| host.ends_with(domain))) {
            return Self::Azure;
        }
        let serves = |usual: &str| Url::parse(usual).is_ok_and(|usual| usual.origin() == url.origin());
        Self::ALL.iter().copied().find(|preset| preset.base_url().is_some_and(serves)).unwrap_or(Self::Custom)
    }

    /// In tokens. On the low side, since Ollama cuts an oversized prompt without saying so.
    fn context_window(self) -> u32 {
        match self {
            Self::Anthropic => 200_000,
            Self::Openai | Self::Azure => 128_000,
            Self::Deepseek | Self::Openrouter => 64_000,
            Self::Vllm | Self::Custom => 32_768,
            Self::Ollama => 4_096,
        }
    }
}

keywords! {
    /// How a model asks for tools: through the provider's tool calling, or in a JSON answer.
    #[derive(Default)]
    pub enum ToolMode {
        #[default]
        Native,
        Json,
    }
}

/// A model and how to reach it. The key is kept apart, in the vault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ModelProfile {
    pub preset: Preset,
    /// What stands before `/chat/completions` or `/messages`.
    #[schema(value_type = String)]
    pub base_url: Url,
    pub model: String,
    pub tool_mode: ToolMode,
    /// Tokens that prompt and answer may take together.
    pub context_window: u32,
    #[serde(flatten)]
    pub prices: Prices,
    pub light: Option<LightModel>,
}

impl ModelProfile {
    pub const MIN_CONTEXT_WINDOW: u32 = 4_096;
    pub const MAX_CONTEXT_WINDOW: u32 = 10_000_000;

    pub fn new(preset: Preset, base_url: Url, model: String) -> Self {
        Self {
            preset,
            base_url,
            model,
            tool_mode: ToolMode::default(),
            context_window: preset.context_window(),
            prices: Prices::default(),
            light: None,
        }
    }

    /// The share of the window that is kept free for the answer, reasoning included.
    pub fn max_output_tokens(&self) -> u32 {
        let cap = if matches!(self.preset, Preset::Openai | Preset::Anthropic | Preset::Azure) {
            16_384
        } else {
            8_192
        };
        (self.context_window / 4).min(cap)
    }

    /// For a light model whose window is not given: on the low side of both what is known and what is usual.
    pub fn usual_light_window(&self) -> u32 {
        self.context_window.min(self.preset.context_window())
    }
}

/// A cheaper model for the nodes that only outline and sum up, at the same address and with the same key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LightModel {
    pub model: String,
    pub context_window: u32,
    #[serde(flatten)]
    pub prices: Prices,
}

/// Token limits of a repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// For any one review.
    pub run_tokens: u64,
    /// For all automatic reviews of a day, from midnight UTC.
    pub daily_tokens: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { run_tokens: 2_000_000, daily_tokens: 10_000_000 }
    }
}
