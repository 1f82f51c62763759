//! Calls to a model behind OpenAI's or Anthropic's API, with a journal, a budget and masking.
//!
//! Invariants:
//! - An answer that is empty, cut off, filtered, or given to a fragment of the prompt is an error.
//! - A finished reply is journaled before it is used, and a journaled one is never asked for again.
//! - All text is masked on its way out and on its way in. Key and custom headers appear in no error or log.
//! - Callers see the same turns and tool calls whatever the provider, and whether or not the model has tool
//!   calling of its own.

mod answer;
mod budget;
mod completion;
mod error;
mod headers;
mod journal;
mod json_tools;
mod mask;
mod model;
mod observation;
mod part;
mod provider;
mod request;
mod tokens;
mod wire;

pub use answer::{AnswerError, parse_answer};
pub use error::{LlmError, Unusable};
pub use journal::{Journal, JournalError};
pub use mask::{MASK, find_secrets, is_secret_path, mask, masked_text};
pub use model::{Model, ModelOptions, sibling};
pub use part::{Account, Part};
pub use request::{Message, PaidReply, Reasoning, Reply, Request, ToolCall, ToolSpec, Turn};
pub use tokens::estimate_tokens;
