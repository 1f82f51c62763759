//! Anthropic's Messages API.

mod body;
mod reply;
mod schema;

pub(super) use body::body;
pub(super) use reply::completion;

/// In the reasoning of a turn that thought: its blocks in order, with each tool call cut down to its type.
const BLOCKS: &str = "blocks";
