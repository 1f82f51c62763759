use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

keywords! {
    /// A provider that speaks OpenAI's chat completions.
    pub enum Preset { Openai, Deepseek, Openrouter, Ollama, Vllm, Custom }
}

impl Preset {
    pub fn label(self) -> &'static str {
        match self {
            Self::Openai => "OpenAI",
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
            Self::Deepseek => Some("https://api.deepseek.com/v1"),
            Self::Openrouter => Some("https://openrouter.ai/api/v1"),
            Self::Ollama => Some("http://127.0.0.1:11434/v1"),
            Self::Vllm => Some("http://127.0.0.1:8000/v1"),
            Self::Custom => None,
        }
    }

    /// The preset whose usual address has the same scheme, host and port.
    pub fn serving(url: &Url) -> Self {
        let serves = |usual: &str| Url::parse(usual).is_ok_and(|usual| usual.origin() == url.origin());
        Self::ALL.iter().copied().find(|preset| preset.base_url().is_some_and(serves)).unwrap_or(Self::Custom)
    }

    /// In tokens. On the low side, since Ollama cuts an oversized prompt without saying so.
    fn context_window(self) -> u32 {
        match self {
            Self::Openai => 128_000,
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
    /// What stands before `/chat/completions`.
    #[schema(value_type = String)]
    pub base_url: Url,
    pub model: String,
    pub tool_mode: ToolMode,
    /// Tokens that prompt and answer may take together.
    pub context_window: u32,
    /// US dollars for a million prompt tokens.
    pub input_price: Option<f64>,
    /// US dollars for a million answer tokens.
    pub output_price: Option<f64>,
}

impl ModelProfile {
    pub const MIN_CONTEXT_WINDOW: u32 = 4_096;

    pub fn new(preset: Preset, base_url: Url, model: String) -> Self {
        Self {
            preset,
            base_url,
            model,
            tool_mode: ToolMode::default(),
            context_window: preset.context_window(),
            input_price: None,
            output_price: None,
        }
    }

    /// The share of the window that is kept free for the answer, reasoning included.
    pub fn max_output_tokens(&self) -> u32 {
        let cap = if self.preset == Preset::Openai { 16_384 } else { 8_192 };
        (self.context_window / 4).min(cap)
    }

    /// In millionths of a US dollar; unknown without prices.
    pub fn cost(&self, input_tokens: u64, output_tokens: u64) -> Option<u64> {
        Some((input_tokens as f64 * self.input_price? + output_tokens as f64 * self.output_price?).round()
            as u64)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub calls: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Millionths of a US dollar; absent when the model has no prices.
    pub cost_micros: Option<u64>,
    /// Whether the provider left some counts out, so that they are our estimate.
    pub estimated: bool,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.cost_micros = self.cost_micros.into_iter().chain(other.cost_micros).reduce(u64::saturating_add);
        self.estimated |= other.estimated;
    }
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
