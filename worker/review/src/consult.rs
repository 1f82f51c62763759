//! One conversation about one finding, with the read-only tools. Follow-up questions and Autofix are made of these.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tracegate_domain::{Cause, Finding, Node};
use tracegate_llm::Model;

use crate::allowance::Allowance;
use crate::conversation::{Check, Conversation};
use crate::prompt::{fitting, numbered, prose, section, shown};
use crate::session::Session;
use crate::trace::{Step, Trace};
use crate::view::{Side, View};
use crate::{Input, Recorder, case};

/// Untrusted text under a heading of ours. An empty one is left out.
#[derive(Clone)]
pub struct Note {
    heading: String,
    text: String,
}

impl Note {
    pub fn new(heading: &str, text: impl ToString) -> Self {
        Self { heading: heading.to_owned(), text: text.to_string() }
    }
}

pub struct Consultation {
    /// The instructions.
    pub role: &'static str,
    pub finding: Finding,
    /// Paths at the head, shown whole if they fit, and else by their start and their end.
    pub files: Vec<String>,
    pub notes: Vec<Note>,
    /// The last words, such as `Answer the question`.
    pub task: &'static str,
}

/// `check` names what is wrong with an answer, and the model then tries again, twice at most.
pub async fn consult<T: DeserializeOwned + JsonSchema>(
    input: Input,
    consultation: Consultation,
    model: &Model,
    recorder: Arc<dyn Recorder>,
    check: Check<'_, T>,
) -> Result<T, Cause> {
    let session = Session::new(View::new(input), Trace(recorder));
    let step = session.trace.start(Node::CodeAnalyst);
    let answer = consultation.hold(&session, &step, model, check).await;
    step.conclude(answer, |_| String::new())
}

/// One question with no tools and no repository. An answer of the wrong shape is asked for again.
pub async fn inquire<T: DeserializeOwned + JsonSchema>(
    instructions: &str,
    question: &str,
    model: &Model,
    recorder: Arc<dyn Recorder>,
) -> Result<T, Cause> {
    let step = Trace(recorder).start(Node::CodeAnalyst);
    let answer = Conversation::new(model, &step, instructions).ask(|_| question.to_owned(), &|_| None).await;
    step.conclude(answer.map_err(|failure| failure.cause()), |_| String::new())
}

impl Consultation {
    pub(crate) async fn hold<T: DeserializeOwned + JsonSchema>(
        self,
        session: &Session,
        step: &Step,
        model: &Model,
        check: Check<'_, T>,
    ) -> Result<T, Cause> {
        let prompt_room = model.prompt_room();
        let prepare = move |view: &View| {
            let allowance = Allowance::new(view, self.role, prompt_room);
            (self.question(view, allowance.free), allowance)
        };
        let (question, Allowance { instructions, tools, room, .. }) = session.blocking(prepare).await?;
        let conversation = Conversation { room, ..Conversation::new(model, step, &instructions) };
        conversation.explore(session, &question, &tools, check).await.map_err(|failure| failure.cause())
    }

    /// Leaves a fifth of `free` to the tools' results.
    fn question(&self, view: &View, free: usize) -> String {
        let case_room = if self.files.is_empty() { free * 2 / 5 } else { free / 5 };
        let mut text = case::sections(view, &self.finding, case_room);
        let room = free / 4 / self.files.len().max(1);
        text += &section("Files", self.files.iter().flat_map(|path| file_rows(view, path, room)), usize::MAX);
        let notes: Vec<_> = self.notes.iter().filter(|note| !note.text.is_empty()).collect();
        for Note { heading, text: note } in &notes {
            text += &section(heading, prose(note), free / 3 / notes.len());
        }
        text + self.task + ", and end with the JSON object.\n"
    }
}

/// The imports are at a file's start, and new code goes at its end.
fn file_rows(view: &View, path: &str, room: usize) -> Vec<String> {
    let text = match view.find(Side::Head, path).and_then(|file| view.text(file)) {
        Ok(text) => text,
        Err(why) => return vec![format!("FILE {}: {why}", shown(path))],
    };
    let (header, count) = (format!("FILE {}", shown(path)), text.line_count());
    let (mut rows, is_whole) = fitting(numbered(&text, 1..=count), room);
    if !is_whole {
        rows.truncate(rows.len() / 2);
        let backwards = (1..=count)
            .rev()
            .flat_map(|line| numbered(&text, line..=line).collect::<Vec<_>>().into_iter().rev());
        let (end, _) = fitting(backwards, room / 2);
        rows.push("(Lines are left out here. read_file shows them.)".to_owned());
        rows.extend(end.into_iter().rev());
    }
    std::iter::once(header).chain(rows).collect()
}
