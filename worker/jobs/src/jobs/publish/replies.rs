//! One reply to each command.

use tracegate_domain::QuestionId;
use tracegate_publish::{answer_reply, help_reply, plain_reply, reply_key};
use tracegate_store::{CommandOutcome, StoredCommand};

use super::{Publisher, Stop};
use crate::JobError;

impl Publisher<'_> {
    pub(super) async fn reply(&mut self) -> Result<(), Stop> {
        let mut db = self.worker.store.db();
        let mut commands = db.commands(self.pull.id).await?;
        commands.retain(|command| !self.posted.comments.contains_key(&reply_key(&command.comment_key)));
        for command @ StoredCommand { comment_key, author, outcome, thread, .. } in &commands {
            let body = match outcome {
                CommandOutcome::Ignored { .. } => None,
                CommandOutcome::Refused { why } => {
                    Some(plain_reply(comment_key, author, &format!("Not done. {why}"), None))
                }
                CommandOutcome::Help { problem } => Some(help_reply(comment_key, author, problem)),
                CommandOutcome::Done { text, url } => Some(plain_reply(
                    comment_key,
                    author,
                    text,
                    Some(("Open in TraceGate", &(db.service_url().await? + url))),
                )),
                CommandOutcome::Asked { question } => self.answer(command, *question).await?,
            };
            if let Some(body) = body {
                self.create(&reply_key(comment_key), *thread, &body).await?;
            }
        }
        Ok(())
    }

    /// `None` while the model is at it.
    async fn answer(
        &self,
        command: &StoredCommand,
        question: QuestionId,
    ) -> Result<Option<String>, JobError> {
        let mut db = self.worker.store.db();
        let Some(question) = db.question(question).await?.filter(|it| !it.status.is_active()) else {
            return Ok(None);
        };
        let Some(answer) = &question.answer else {
            let why = question.cause.map(|cause| cause.for_outsiders().message).unwrap_or_default();
            return Ok(Some(plain_reply(
                &command.comment_key,
                &command.author,
                &format!("There is no answer. {why}"),
                None,
            )));
        };
        let facts = db.publish_facts(&self.worker.vault, &self.repository, &self.pull, None).await?;
        Ok(facts.map(|facts| answer_reply(&facts, &command.comment_key, &command.author, answer)))
    }
}
