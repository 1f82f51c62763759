//! How a model's window is shared out in a conversation with tools.

use tracegate_llm::{Message, Request, ToolSpec};

use crate::prompt::guidance;
use crate::tools;
use crate::view::View;

const ANALYST: &str = include_str!("../prompts/analyst.md");
const METHOD: &str = include_str!("../prompts/analyst_method.md");
const GUIDANCE: &str = include_str!("../prompts/guidance.md");

/// With less room than this, the analyst gets the short instructions.
const AMPLE_ROOM: usize = 6_000;
/// Attention fades long before a large window is full.
const MAX_ROOM: usize = 64_000;
const MAX_DIFF_TOKENS: usize = 16_000;
const MAX_RELATED_TOKENS: usize = 16_000;
const MAX_GUIDANCE_TOKENS: usize = 6_000;

/// In estimated tokens.
pub struct Allowance {
    /// With the guidance for the whole repository. Like the tools, they are the same for every pull request.
    pub instructions: String,
    pub tools: Vec<ToolSpec>,
    /// For any one request.
    pub room: usize,
    /// What instructions and tools leave of it.
    pub free: usize,
}

impl Allowance {
    pub fn new(view: &View, role: &str, prompt_room: usize) -> Self {
        let room = prompt_room.min(MAX_ROOM);
        let settings = view.settings();
        let mut instructions = role.to_owned();
        if settings.has_guidance() {
            instructions += GUIDANCE;
            let general = settings.general_guidance();
            instructions +=
                &guidance("Guidance for the repository", general, (room / 8).min(MAX_GUIDANCE_TOKENS));
        }
        let messages = vec![Message::System(instructions.clone())];
        let fixed = Request { messages, tools: tools::specs(view, room), answer_schema: None };
        Self { free: room.saturating_sub(fixed.estimated_tokens()), instructions, tools: fixed.tools, room }
    }

    pub fn for_analyst(view: &View, prompt_room: usize) -> Self {
        Self::new(view, &[ANALYST, if prompt_room >= AMPLE_ROOM { METHOD } else { "" }].concat(), prompt_room)
    }

    /// For the parts of a batch that proved too much.
    pub fn halved(&self, view: &View) -> Self {
        Self::for_analyst(view, (self.room / 2).max(self.room.min(AMPLE_ROOM / 2)))
    }

    /// For a batch too small to split. Without tools its prompt is shorter, and servers can enforce the schema.
    pub fn without_tools(&self, view: &View) -> Self {
        Self { tools: Vec::new(), ..self.halved(view) }
    }

    pub fn diff(&self) -> usize {
        (self.free * 9 / 20).min(MAX_DIFF_TOKENS)
    }

    /// For each short section, such as the description or the list of changed files.
    pub fn note(&self) -> usize {
        (self.free / 20).min(1_500)
    }

    /// For the guidance that singles out a batch's files.
    pub fn guidance(&self) -> usize {
        (self.free / 10).min(MAX_GUIDANCE_TOKENS)
    }

    /// Half of what the rest of the question leaves. The other half is for the results of tools.
    pub fn related(&self, taken: usize) -> usize {
        (self.free.saturating_sub(taken) / 2).min(MAX_RELATED_TOKENS)
    }
}
