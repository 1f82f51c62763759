//! Answers a follow-up question on a finding, with the tools, and checks what the answer cites.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::{Answer, Cause, CauseKind, Finding, Node};
use tracegate_llm::Model;

use crate::consult::{Consultation, Note};
use crate::draft::{self, Citation};
use crate::session::Session;
use crate::trace::Trace;
use crate::view::View;
use crate::{Input, Recorder, anchor};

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
        let said = |(asked, answer): &(String, Answer)| format!("Q: {asked}\nA: {}\n", answer.text);
        let earlier: String = question.thread.iter().rev().map(said).collect();
        let consultation = Consultation {
            role: INSTRUCTIONS,
            finding: question.finding.clone(),
            files: Vec::new(),
            notes: vec![
                Note::new("Earlier questions, the newest first", earlier),
                Note::new("The question", &question.text),
            ],
            task: "Answer the question",
        };
        let check = |reply: &Reply| reply.answer.is_empty().then(|| "The answer is empty.".to_owned());
        let reply = consultation.hold(&session, &step, model, &check).await?;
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
