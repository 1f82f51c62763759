//! How a model's window is shared out in an analyst's conversation.

use tracegate_llm::{Message, Request, ToolSpec};

use crate::tools;
use crate::view::View;

const INSTRUCTIONS: &str = include_str!("../prompts/analyst.md");
const METHOD: &str = include_str!("../prompts/analyst_method.md");

/// With less room than this, the analyst gets the short instructions and the essential tools.
pub const AMPLE_ROOM: usize = 6_000;
/// Attention fades long before a large window is full.
pub const MAX_ROOM: usize = 64_000;
const MAX_DIFF_TOKENS: usize = 16_000;

/// In estimated tokens.
pub struct Allowance {
    pub instructions: String,
    pub tools: Vec<ToolSpec>,
    /// For any one request.
    pub room: usize,
    /// What instructions and tools leave of it.
    free: usize,
}

impl Allowance {
    pub fn new(view: &View, prompt_room: usize) -> Self {
        let ample = prompt_room >= AMPLE_ROOM;
        let instructions = if ample { [INSTRUCTIONS, METHOD].concat() } else { INSTRUCTIONS.to_owned() };
        let messages = vec![Message::System(instructions.clone())];
        let fixed = Request { messages, tools: tools::specs(view, ample), answer_schema: None };
        let room = prompt_room.min(MAX_ROOM);
        Self { free: room.saturating_sub(fixed.estimated_tokens()), instructions, tools: fixed.tools, room }
    }

    /// For the parts of a batch that proved too much.
    pub fn halved(&self, view: &View) -> Self {
        Self::new(view, (self.room / 2).max(self.room.min(AMPLE_ROOM / 2)))
    }

    /// For a batch too small to split. Without tools its prompt is shorter, and servers can enforce the schema.
    pub fn without_tools(&self, view: &View) -> Self {
        Self { tools: Vec::new(), ..self.halved(view) }
    }

    pub fn diff(&self) -> usize {
        (self.free * 9 / 20).min(MAX_DIFF_TOKENS)
    }

    /// For each of the description, the focus and the list of changed files.
    pub fn note(&self) -> usize {
        (self.free / 18).min(1_500)
    }

    pub fn evidence(&self) -> usize {
        (self.free / 10).min(4_000)
    }
}
