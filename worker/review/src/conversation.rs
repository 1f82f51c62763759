//! Gets one valid answer from a model: through tool calls if it may make any, and with bounded retries.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tracegate_domain::{Cause, CauseKind};
use tracegate_llm::{
    LlmError, Message, Model, Request, ToolCall, ToolSpec, Turn, Unusable, estimate_tokens, parse_answer,
};

use crate::prompt::{excerpt, fitting, visible};
use crate::session::Session;
use crate::text::masked;
use crate::trace::Step;
use crate::{schema, tools};

const MAX_TOOL_TURNS: usize = 8;
const MAX_CALLS_PER_TURN: usize = 8;
const MAX_ANSWER_RETRIES: usize = 2;
const MIN_RESULT_TOKENS: usize = 150;
/// Kept free for our words around a tool's result, and for a request to answer again.
const FRAME_TOKENS: usize = 100;
/// For the nodes that ask a single question.
const MAX_QUESTION_TOKENS: usize = 12_000;
const MAX_PROBLEM_BYTES: usize = 300;

const FINAL_ANSWER: &str = include_str!("../prompts/final_answer.md");
const RETRY: &str = include_str!("../prompts/retry.md");
const DROPPED: &str = "(Left out to save room. Call the tool again if you still need it.)";

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Model(#[from] LlmError),
    #[error("The model gave no usable answer in {tries} tries. {0}", tries = MAX_ANSWER_RETRIES + 1)]
    Answer(String),
}

impl Failure {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Model(error) => error.cause(),
            Self::Answer(_) => Cause::new(CauseKind::BadAnswer, self),
        }
    }

    /// Whether a smaller question may succeed.
    pub fn is_too_much(&self) -> bool {
        self.cause().kind == CauseKind::ContextWindow
            || matches!(self, Self::Model(LlmError::Unusable(Unusable::CutOff { .. })))
    }
}

/// Finds what is wrong with an answer that has the right shape.
pub type Check<'a, T> = &'a (dyn Fn(&T) -> Option<String> + Sync);

pub struct Conversation<'a> {
    pub model: &'a Model,
    pub step: &'a Step,
    pub instructions: &'a str,
    /// How the question starts, if other conversations start so too: a provider can cache that much.
    pub shared: &'a str,
    /// The tokens that one request may take.
    pub room: usize,
}

impl<'a> Conversation<'a> {
    pub fn new(model: &'a Model, step: &'a Step, instructions: &'a str) -> Self {
        Self { model, step, instructions, shared: "", room: model.prompt_room().min(MAX_QUESTION_TOKENS) }
    }

    /// The tokens that a question may take.
    pub fn question_room(&self) -> usize {
        self.room.saturating_sub(estimate_tokens(self.instructions) + 4 * FRAME_TOKENS)
    }

    /// Asks what `question` writes for a given room, and once more in less if that was too much.
    pub async fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        question: impl Fn(usize) -> String,
        check: Check<'_, T>,
    ) -> Result<T, Failure> {
        let question = |room| question(room) + "Now give the JSON object.\n";
        let first = question(self.question_room());
        match self.answer(&first, None, check).await {
            Err(failure) if failure.is_too_much() => {
                let shorter = question(self.question_room().min(estimate_tokens(&first)) / 2);
                if shorter == first { Err(failure) } else { self.answer(&shorter, None, check).await }
            }
            result => result,
        }
    }

    /// Lets the model call tools until it answers, or until turns or room run out.
    pub async fn explore<T: DeserializeOwned + JsonSchema>(
        &self,
        session: &Session,
        question: &str,
        tools: &[ToolSpec],
        check: Check<'_, T>,
    ) -> Result<T, Failure> {
        if tools.is_empty() {
            return self.answer(&self.with_results(question, Vec::new()), None, check).await;
        }
        let mut request = Request { tools: tools.to_vec(), ..self.opening::<T>(question) };
        // For the results of one turn. The rest is for the calls that pile up.
        let result_room = self.room.saturating_sub(request.estimated_tokens()) * 2 / 3;
        let mut results = Vec::new();
        let mut previous = Vec::new();
        let mut flawed = None;
        for _ in 0..MAX_TOOL_TURNS {
            let mut turn = self.send(&request).await?;
            if turn.tool_calls.is_empty() {
                match read(&turn.text, check) {
                    Ok(answer) => return Ok(answer),
                    Err(problem) => flawed = Some((turn.text, problem)),
                }
                break;
            }
            let asked = turn.tool_calls.len();
            turn.tool_calls.truncate(MAX_CALLS_PER_TURN);
            let calls = turn.tool_calls.clone();
            let labels: Vec<String> = calls.iter().map(label).collect();
            if labels == previous {
                break;
            }
            let older = request.messages.len();
            request.messages.push(Message::Assistant(turn));
            let room = (result_room / calls.len()).saturating_sub(FRAME_TOKENS);
            let room = room.clamp(MIN_RESULT_TOKENS, tools::MAX_RESULT_TOKENS);
            for (position, (call, label)) in calls.into_iter().zip(&labels).enumerate() {
                let mut content = tools::call(session, self.step, &call, room).await;
                results.push(format!("## Result of {label}\n{content}\n"));
                if position + 1 == MAX_CALLS_PER_TURN && asked > MAX_CALLS_PER_TURN {
                    content += &format!("\n(Only your first {MAX_CALLS_PER_TURN} calls were run.)");
                }
                request.messages.push(Message::ToolResult { call_id: call.id, name: call.name, content });
            }
            previous = labels;
            if !self.shrink(&mut request, older) {
                break;
            }
        }
        self.answer(&self.with_results(question, results), flawed, check).await
    }

    /// Drops the oldest results among the first `older` messages. Says whether the request then fits.
    fn shrink(&self, request: &mut Request, older: usize) -> bool {
        for position in 0..older {
            if request.estimated_tokens() <= self.room {
                return true;
            }
            if let Message::ToolResult { content, .. } = &mut request.messages[position]
                && content.len() > DROPPED.len()
            {
                DROPPED.clone_into(content);
            }
        }
        request.estimated_tokens() <= self.room
    }

    /// One message with the newest results that fit, since some providers refuse tool turns without tools.
    fn with_results(&self, question: &str, results: Vec<String>) -> String {
        let room = self.question_room().saturating_sub(estimate_tokens(question));
        let (newest_first, whole) = fitting(results.into_iter().rev(), room);
        let note = if whole { "" } else { "(Older tool results are left out to save room.)\n" };
        let results: String = newest_first.into_iter().rev().collect();
        format!("{question}\n{results}{note}{FINAL_ANSWER}")
    }

    /// `flawed` is an earlier answer and its problem, and counts as a try.
    async fn answer<T: DeserializeOwned + JsonSchema>(
        &self,
        question: &str,
        mut flawed: Option<(String, String)>,
        check: Check<'_, T>,
    ) -> Result<T, Failure> {
        let first_try = usize::from(flawed.is_some());
        for attempt in first_try..=MAX_ANSWER_RETRIES {
            let mut request = self.opening::<T>(question);
            if let Some((text, problem)) = &flawed {
                // Numbered, so that a journal does not answer a second retry with the reply to the first.
                let retry = RETRY.replace("{try}", &(attempt + 1).to_string()).replace("{problem}", problem);
                let taken = request.estimated_tokens() + estimate_tokens(&retry) + FRAME_TOKENS;
                let (said, _) = fitting(text.lines().map(str::to_owned), self.room.saturating_sub(taken));
                let text = if said.is_empty() { "…".to_owned() } else { said.join("\n") };
                request
                    .messages
                    .extend([Message::Assistant(Turn { text, ..Turn::default() }), Message::User(retry)]);
            }
            let text = self.send(&request).await?.text;
            match read(&text, check) {
                Ok(answer) => return Ok(answer),
                Err(problem) => flawed = Some((text, problem)),
            }
        }
        // After its first sentence, a problem addresses the model.
        let (_, problem) = flawed.unwrap_or_default();
        Err(Failure::Answer(problem.split(" Reply with").next().unwrap_or_default().to_owned()))
    }

    fn opening<T: JsonSchema>(&self, question: &str) -> Request {
        let parts = match question.strip_prefix(self.shared) {
            Some(own) if !self.shared.is_empty() => vec![self.shared.trim_end(), own],
            _ => vec![question],
        };
        let parts = parts.into_iter().map(|part| Message::User(part.to_owned()));
        Request {
            messages: std::iter::once(Message::System(self.instructions.to_owned())).chain(parts).collect(),
            tools: Vec::new(),
            answer_schema: Some(schema::compact::<T>()),
        }
    }

    /// An empty answer is one more flawed answer, and worth asking again.
    async fn send(&self, request: &Request) -> Result<Turn, LlmError> {
        let reply = self.step.span.around(self.model.call(request)).await?;
        self.step.model_call(&reply);
        match reply.turn {
            Err(Unusable::Empty) => Ok(Turn::default()),
            turn => Ok(turn?),
        }
    }
}

fn read<T: DeserializeOwned>(text: &str, check: Check<T>) -> Result<T, String> {
    if text.is_empty() {
        return Err("The answer was empty.".to_owned());
    }
    let answer = parse_answer(text).map_err(|error| masked(&error.to_string(), MAX_PROBLEM_BYTES))?;
    check(&answer).map_or(Ok(answer), Err)
}

fn label(call: &ToolCall) -> String {
    excerpt(&visible(&format!("{} {}", call.name, call.arguments)))
}
