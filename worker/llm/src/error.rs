use serde::{Deserialize, Serialize};
use tracegate_domain::{Cause, CauseKind};

use crate::JournalError;

/// Each `said` is the provider's own message: shortened, masked and free of the key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LlmError {
    #[error("The model key holds characters that no key has. Paste it again in the model's settings.")]
    KeyMalformed,
    #[error(
        "The provider refused the key (HTTP {status}). Check the key in the model's settings.{}",
        quote(said)
    )]
    KeyRefused { status: u16, said: String },
    #[error("The provider's account has no credit left. Add credit, or use another key.{}", quote(said))]
    NoCredit { said: String },
    #[error("The provider limits the rate of calls (HTTP 429).{} Try again later.{}", wait(*wait_seconds), quote(said))]
    RateLimited { wait_seconds: Option<u64>, said: String },
    #[error("The provider answered HTTP {status} at {address}. {}{}", address_hint(address), quote(said))]
    NotFound { status: u16, address: String, said: String },
    #[error("The provider does not offer this model. Check the model's name in its settings.{}", quote(said))]
    UnknownModel { said: String },
    #[error("{address} answered with a web page, and not as a model's API. {}", address_hint(address))]
    WebPage { address: String },
    #[error(
        "The model or its server refuses tool calls. Switch the model to JSON mode in its settings.{}",
        quote(said)
    )]
    ToolsRefused { said: String },
    #[error("The prompt does not fit the model's context window. {}{}", window_hint(*window), quote(said))]
    Overflow { window: Option<u64>, said: String },
    #[error(
        "The prompt has about {tokens} tokens, and does not fit the context window of {window} that the \
         model's settings give. Raise that setting if the model has a larger window."
    )]
    TooLong { tokens: usize, window: u32 },
    #[error("The provider's content filter refused the prompt{}.{}", over(categories), quote(said))]
    PromptFiltered { categories: String, said: String },
    #[error("The provider failed with HTTP {status}.{}", quote(said))]
    Provider { status: u16, said: String },
    #[error("The provider's response is not a model's answer in the JSON of its API.{}", quote(said))]
    Malformed { said: String },
    #[error("The call to the model failed. {0}")]
    Unreachable(String),
    /// A failure of the connection that will not pass, such as a certificate that is not trusted.
    #[error("The call to the model failed. {0}")]
    Connection(String),
    #[error("The call to the model timed out, with a limit of {seconds} seconds.")]
    Timeout { seconds: u64 },
    #[error("{0}")]
    Egress(String),
    #[error(
        "The review's budget of {budget} tokens is too small: {spent} are spent, and the next call may take \
         {needed}. Raise the budget to review the rest."
    )]
    Budget { budget: u64, spent: u64, needed: u64 },
    #[error(transparent)]
    Unusable(#[from] Unusable),
    #[error(transparent)]
    Journal(#[from] JournalError),
}

/// A reply that was finished and paid for, but is no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Unusable {
    #[error("The model's answer was empty.")]
    Empty,
    #[error(
        "The model's answer was cut off at its length limit, after {tokens} tokens. The limit is a share of \
         the context window in the model's settings."
    )]
    CutOff { tokens: u64 },
    #[error("The provider's content filter stopped the answer{}.", over(categories))]
    Filtered { categories: String },
    #[error("The answer was cut off when it filled the model's context window. {}", window_hint(Some(*tokens)))]
    WindowFull { tokens: u64 },
    #[error("The model refused to answer.{}", quote(said))]
    Refused { said: String },
    #[error("The provider broke the answer off, with the reason `{reason}`.")]
    Interrupted { reason: String },
    #[error(
        "The server cut the prompt: it read {read} of about {sent} tokens, so its answer does not count. \
         Raise the server's window (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower the context window in the \
         model's settings to match it."
    )]
    PromptCut { sent: usize, read: u64 },
}

impl LlmError {
    pub fn cause(&self) -> Cause {
        let kind = match self {
            Self::KeyMalformed | Self::KeyRefused { .. } => CauseKind::KeyRefused,
            Self::NoCredit { .. } => CauseKind::NoCredit,
            Self::RateLimited { .. } => CauseKind::RateLimited,
            Self::Overflow { .. }
            | Self::TooLong { .. }
            | Self::Unusable(Unusable::PromptCut { .. } | Unusable::WindowFull { .. }) => {
                CauseKind::ContextWindow
            }
            Self::NotFound { .. }
            | Self::UnknownModel { .. }
            | Self::WebPage { .. }
            | Self::ToolsRefused { .. }
            | Self::Provider { .. }
            | Self::Connection(_)
            | Self::Unreachable(_) => CauseKind::Provider,
            Self::PromptFiltered { .. } | Self::Malformed { .. } | Self::Unusable(_) => CauseKind::BadAnswer,
            Self::Timeout { .. } => CauseKind::Timeout,
            Self::Egress(_) => CauseKind::Egress,
            Self::Budget { .. } => CauseKind::RunBudget,
            Self::Journal(_) => CauseKind::Internal,
        };
        Cause::new(kind, self)
    }

    /// Whether further calls are pointless. After such an error, a model only replays its journal.
    pub fn ends_run(&self) -> bool {
        matches!(
            self,
            Self::KeyMalformed
                | Self::KeyRefused { .. }
                | Self::NoCredit { .. }
                | Self::NotFound { .. }
                | Self::UnknownModel { .. }
                | Self::WebPage { .. }
                | Self::ToolsRefused { .. }
                | Self::Connection(_)
                | Self::Egress(_)
                | Self::Budget { .. }
                | Self::Journal(_)
        )
    }

    /// Whether the same call may work a moment later.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::RateLimited { .. }
                | Self::Provider { status: 408 | 409 | 500.., .. }
                | Self::Malformed { .. }
                | Self::Unreachable(_)
        )
    }
}

fn quote(said: &str) -> String {
    if said.is_empty() { String::new() } else { format!(" It said: {said}") }
}

fn over(categories: &str) -> String {
    if categories.is_empty() { String::new() } else { format!(" over {categories}") }
}

fn wait(seconds: Option<u64>) -> String {
    seconds.map(|seconds| format!(" It asks for a wait of {seconds} s.")).unwrap_or_default()
}

fn address_hint(address: &str) -> &'static str {
    if ["/v1/chat/completions", "/v1/messages"].iter().any(|path| address.ends_with(path)) {
        "Check the base URL and the model's name."
    } else if address.contains("/openai/deployments/") {
        "Check the base URL, its api-version and the deployment's name."
    } else {
        "Check the base URL: for most providers it ends in /v1."
    }
}

fn window_hint(window: Option<u64>) -> String {
    match window {
        Some(tokens) => format!("The server has {tokens} tokens: give that window in the model's settings."),
        None => "Lower the context window in the model's settings.".to_owned(),
    }
}
