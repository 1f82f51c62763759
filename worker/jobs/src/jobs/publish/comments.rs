//! Threads and the summary. Nothing is created before the forge was searched for it, so nothing is there twice.

use std::collections::HashSet;

use tracegate_domain::ForgeComment;
use tracegate_forge::{ForgeError, NewComment};
use tracegate_publish::{Draft, Note, SUMMARY_KEY, Standing, Warning, key_of, review_body, with_warning};
use tracegate_store::{PostedComment, digest, now};

use super::{Publisher, Stop};
use crate::JobError;

/// The version of a summary that says that it is of an earlier head.
const WARNED: &str = "warned";

impl Publisher<'_> {
    pub(super) async fn write_draft(&mut self, draft: &Draft) -> Result<(), Stop> {
        if self.posted.refused.as_ref().is_none_or(|(head, _)| *head != draft.head) {
            self.posted.refused = self.open_threads(&draft.notes).await?.map(|why| (draft.head, why));
            self.save().await?;
        }
        if !self.posted.comments.contains_key(SUMMARY_KEY) {
            self.find_own().await?;
        }
        let summary = self.summary_of(draft);
        let version = digest(&summary);
        if self.posted.comments.get(SUMMARY_KEY).is_none_or(|it| it.version.as_ref() != Some(&version)) {
            if !self.edit(SUMMARY_KEY, &summary, &version).await? {
                if self.posted.comments.remove(SUMMARY_KEY).is_some() {
                    self.posted.replaces_summary |= self.keys_on_forge().await?.contains(SUMMARY_KEY);
                }
                self.create(SUMMARY_KEY, None, &self.summary_of(draft)).await?;
            }
            self.posted.summarised = Some((draft.head, now()));
            self.save().await?;
        }
        for note in &draft.notes {
            let version = note.standing.as_str();
            if self.posted.comments.get(&note.key).is_some_and(|it| it.version.as_deref() != Some(version)) {
                self.edit(&note.key, &note.body(), version).await?;
            }
        }
        Ok(())
    }

    fn summary_of(&self, draft: &Draft) -> String {
        let summary = draft.summary(|note| self.posted.comments.contains_key(&note.key));
        if self.posted.replaces_summary { with_warning(&summary, Warning::ReplacesAnother) } else { summary }
    }

    /// Under any account.
    async fn keys_on_forge(&self) -> Result<HashSet<String>, JobError> {
        let comments = self.forge.api.comments(&self.forge.full_name, self.request.number).await?;
        Ok(comments.iter().filter_map(|comment| key_of(&comment.text).map(str::to_owned)).collect())
    }

    /// So that a person's click brings back what someone has deleted.
    pub(super) async fn forget_deleted(&mut self, keys: &[&str]) -> Result<(), JobError> {
        let there = self.keys_on_forge().await?;
        self.posted.comments.retain(|key, _| there.contains(key) || !keys.contains(&key.as_str()));
        Ok(())
    }

    /// Where nothing is published without a click, a summary must still not seem to speak for a later head.
    pub(super) async fn warn_of_earlier_head(&mut self) -> Result<(), Stop> {
        let is_behind = self.posted.summarised.is_some_and(|(head, _)| head != self.request.head_sha);
        if !is_behind
            || self.posted.comments.get(SUMMARY_KEY).is_none_or(|it| it.version.as_deref() == Some(WARNED))
        {
            return Ok(());
        }
        let summary = self.find_own().await?.iter().find(|it| key_of(&it.text) == Some(SUMMARY_KEY));
        match summary.map(|it| with_warning(&it.text, Warning::OfAnEarlierHead)) {
            Some(warned) => self.edit(SUMMARY_KEY, &warned, WARNED).await.map(drop),
            None => Ok(()),
        }
    }

    /// In one review. Returns the forge's words if it will not take that.
    pub(super) async fn open_threads(&mut self, notes: &[Note]) -> Result<Option<String>, Stop> {
        let mut new: Vec<_> = notes.iter().filter_map(|note| Some((note, note.anchor.as_ref()?))).collect();
        if new.iter().any(|(note, _)| !self.posted.comments.contains_key(&note.key)) {
            self.find_own().await?;
        }
        new.retain(|(note, _)| !self.posted.comments.contains_key(&note.key));
        if new.is_empty() {
            return Ok(None);
        }
        self.prepare_write().await?;
        let comments: Vec<_> =
            new.iter().map(|(note, anchor)| NewComment { anchor, body: note.body() }).collect();
        let (pull, body) =
            ((self.request.number, self.request.head_sha), review_body(self.request.head_sha, new.len()));
        self.own = None;
        match self.forge.api.review(&self.forge.full_name, pull, &body, &comments).await {
            Err(error) if error.is_invalid_content() => return Ok(Some(error.to_string())),
            sent => sent?,
        }
        let open = PostedComment { id: None, version: Some(Standing::Open.to_string()) };
        self.posted.comments.extend(new.iter().map(|(note, _)| (note.key.clone(), open.clone())));
        let keys: Vec<_> = new.iter().map(|(note, _)| note.key.as_str()).collect();
        Ok(self.save_written(&format!("opened {}", keys.join(", "))).await.map(|()| None)?)
    }

    /// In `thread` or, if that is gone, in the conversation.
    pub(super) async fn create(&mut self, key: &str, thread: Option<i64>, body: &str) -> Result<(), Stop> {
        self.find_own().await?;
        if self.posted.comments.contains_key(key) {
            return Ok(self.save().await?);
        }
        self.prepare_write().await?;
        let (api, name, number) = (&self.forge.api, &self.forge.full_name, self.request.number);
        let in_thread = match thread {
            Some(thread) => Some(api.reply(name, number, thread, body).await),
            None => None,
        };
        let id = match in_thread {
            None | Some(Err(ForgeError::NotFound { .. } | ForgeError::Rejected { status: 422, .. })) => {
                api.comment(name, number, body).await?
            }
            Some(sent) => sent?,
        };
        self.posted
            .comments
            .insert(key.to_owned(), PostedComment { id: Some(id), version: Some(digest(body)) });
        Ok(self.save_written(&format!("wrote {key}")).await?)
    }

    /// Returns false if it is not there, or was written under another account than ours is now.
    async fn edit(&mut self, key: &str, body: &str, version: &str) -> Result<bool, Stop> {
        let Some(known) = self.posted.comments.get(key) else { return Ok(false) };
        if known.id.is_none() {
            self.find_own().await?;
        }
        let id = self.posted.comments.get(key).and_then(|it| it.id);
        let mut is_there = id.is_some();
        if let Some(id) = id {
            self.prepare_write().await?;
            self.posted.comments.insert(key.to_owned(), PostedComment { id: Some(id), version: None });
            self.save().await?;
            let (api, name) = (&self.forge.api, &self.forge.full_name);
            let edited = match key {
                SUMMARY_KEY => api.edit_comment(name, id, body).await,
                _ => api.edit_line_comment(name, id, body).await,
            };
            if let Err(error) = edited {
                is_there = error.is_transient() || self.find_own().await?.iter().any(|it| it.id == id);
                if is_there {
                    return Err(error.into());
                }
            }
        }
        self.posted.comments.insert(key.to_owned(), PostedComment { id, version: Some(version.to_owned()) });
        if is_there {
            self.save_written(&format!("edited {key}")).await?
        } else {
            self.save().await?
        }
        Ok(is_there)
    }

    /// Also takes up those that a lost answer or a crash left unrecorded.
    async fn find_own(&mut self) -> Result<&[ForgeComment], JobError> {
        if self.own.is_none() {
            let mut comments = self.forge.api.comments(&self.forge.full_name, self.request.number).await?;
            comments.retain(|comment| key_of(&comment.text).is_some());
            if !comments.is_empty() {
                let login = self.worker.own_login(&self.repository, &self.forge).await?;
                comments
                    .retain(|comment| comment.author.as_ref().is_some_and(|author| author.login == login));
            }
            self.own = Some(comments);
        }
        let own = self.own.as_deref().unwrap_or_default();
        for (comment, key) in own.iter().filter_map(|it| Some((it, key_of(&it.text)?))) {
            let version = if key == SUMMARY_KEY { digest(&comment.text) } else { Standing::Open.to_string() };
            let found = PostedComment { id: None, version: Some(version) };
            self.posted.comments.entry(key.to_owned()).or_insert(found).id.get_or_insert(comment.id);
        }
        Ok(own)
    }
}
