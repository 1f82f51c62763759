//! OpenAI's chat completions, as Azure and the other servers that claim to speak them really do.

mod body;
mod reply;

pub(super) use body::body;
pub(super) use reply::completion;
