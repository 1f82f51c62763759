//! Answers a follow-up question on a finding, with the tools, and checks what the answer cites.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::{Answer, Cause, CauseKind, Finding, Node};
use tracegate_llm::Model;

use crate::allowance::Allowance;
use crate::conversation::Conversation;
use crate::draft::{self, Citation};
use crate::prompt::{prose, section};
use crate::session::Session;
use crate::trace::Trace;
use crate::view::View;
use crate::{Input, Recorder, anchor, case};

pub const MAX_QUESTION_BYTES: usize = 4_000;
const INSTRUCTIONS: &str = include_str!("../prompts/follow_up.md");

#[derive(Clone, Debug)]
pub struct Question {
    pub finding: Finding,
    /// The questions on it so far with their answers, the oldest first.
    pub thread: Vec<(String, Answer)>,
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("required" = ["answer", "citations"]))]
struct Reply {
    #[serde(deserialize_with = "draft::text")]
    answer: String,
    citations: Option<Vec<Citation>>,
}

/// `input` is that of the run which reported the finding.
pub async fn ask(
    input: Input,
    question: &Question,
    model: &Model,
    recorder: Arc<dyn Recorder>,
) -> Result<Answer, Cause> {
    if question.text.trim().is_empty() || question.text.len() > MAX_QUESTION_BYTES {
        let message = format!("A question must have some text, and at most {MAX_QUESTION_BYTES} bytes.");
        return Err(Cause::new(CauseKind::Usage, message));
    }
    let session = Session::new(View::new(input), Trace(recorder));
    let step = session.trace.start_part(Node::CodeAnalyst, "question", "Follow-up question");
    let answer = async {
        let finding = question.finding.clone();
        let prompt_room = model.prompt_room();
        let prepare = move |view: &View| {
            let allowance = Allowance::new(view, INSTRUCTIONS, prompt_room);
            (case::sections(view, &finding, allowance.free * 2 / 5), allowance)
        };
        let (case, Allowance { instructions, tools, room, free }) = session.blocking(prepare).await?;
        let conversation = Conversation { room, ..Conversation::new(model, &step, &instructions) };
        let check = |reply: &Reply| reply.answer.is_empty().then(|| "The answer is empty.".to_owned());
        let said = |(asked, answer): &(String, Answer)| prose(&format!("Q: {asked}\nA: {}", answer.text));
        let text = [
            case,
            section(
                "Earlier questions, the newest first",
                question.thread.iter().rev().flat_map(said),
                free / 10,
            ),
            section("The question", prose(&question.text), free / 4),
            "Answer the question, and end with the JSON object.\n".to_owned(),
        ];
        let reply = conversation.explore(&session, &text.concat(), &tools, &check).await;
        let reply = reply.map_err(|failure| failure.cause())?;
        session.blocking(|view| checked(view, reply)).await
    };
    let answer = answer.await;
    answer.iter().flat_map(|answer| &answer.citations).for_each(|cited| step.evidence("Cited", cited));
    step.conclude(answer, |answer| answer.text.clone())
}

fn checked(view: &View, reply: Reply) -> Answer {
    let mut answer = Answer { text: reply.answer, citations: Vec::new(), unfounded_citations: 0 };
    for citation in reply.citations.unwrap_or_default() {
        match anchor::locate(view, &citation) {
            Ok(anchor) if answer.citations.contains(&anchor.evidence) => {}
            Ok(anchor) => answer.citations.push(anchor.evidence),
            Err(_) => answer.unfounded_citations += 1,
        }
    }
    answer
}
