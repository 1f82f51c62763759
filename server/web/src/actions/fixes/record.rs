//! A Fix Session as one person sees it.

use serde::Serialize;
use tracegate_domain::{Attempt, FixAction, MAX_ATTEMPTS, Role, Verdict};
use tracegate_store::{ConfirmationOffer, Fix, Pull, now};
use utoipa::ToSchema;

use crate::App;
use crate::auth::{Access, FixAccess, Level, Member};
use crate::error::{AppError, Found, Result};

#[derive(Serialize, ToSchema)]
pub struct FixRecord {
    #[serde(flatten)]
    pub fix: Fix,
    /// The pull request's number, or the comparison's slug.
    #[serde(rename = "pull", serialize_with = "slug")]
    #[schema(value_type = String)]
    pub pull: Pull,
    pub verdict: Verdict,
    /// The pull request has a newer head, of which this says nothing.
    pub outdated: bool,
    /// The oldest first. The last is the session's patch.
    pub attempts: Vec<Attempt>,
    /// What the reader may do now.
    pub allowed_actions: Vec<FixAction>,
    /// While the last patch waits for the reader's word.
    pub confirmation: Option<ConfirmationOffer>,
}

fn slug<S: serde::Serializer>(pull: &Pull, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&pull.slug)
}

pub(super) fn allowed_actions(fix: &Fix, pull: &Pull, last: Option<&Attempt>) -> Vec<FixAction> {
    let is_possible = |action: &FixAction| match action {
        FixAction::Confirm => !fix.is_outdated(pull),
        FixAction::ReplacePatch | FixAction::ProposeAgain => {
            !fix.is_outdated(pull) && last.is_none_or(|attempt| (attempt.number as usize) < MAX_ATTEMPTS)
        }
        FixAction::Cancel => true,
        FixAction::RollBack => last.is_some_and(|attempt| attempt.confirmation.is_some()),
    };
    FixAction::ALL.iter().copied().filter(|action| fix.status.allows(*action)).filter(is_possible).collect()
}

impl FixRecord {
    pub async fn load<L: Level>(app: &App, access: &Access<L>, fix: Fix) -> Result<Self> {
        let mut db = app.store.db();
        let (pull, attempts) = (db.pull(fix.pull_id).await?.found()?, db.attempts(fix.id).await?);
        let mut allowed_actions = allowed_actions(&fix, &pull, attempts.last());
        allowed_actions.retain(|_| access.role >= Role::Member);
        let offer =
            |attempt| fix.offer_confirmation(attempt, access.user().id, now() + app.confirmation_lifetime);
        let confirmation =
            attempts.last().filter(|_| allowed_actions.contains(&FixAction::Confirm)).and_then(offer);
        let (verdict, outdated) = (fix.verdict(&pull), fix.is_outdated(&pull));
        Ok(Self { fix, pull, verdict, outdated, attempts, allowed_actions, confirmation })
    }

    pub fn allows(&self, action: FixAction) -> bool {
        self.allowed_actions.contains(&action)
    }

    pub fn api_url(&self) -> String {
        format!("/api/v1/repositories/{}/fixes/{}", self.fix.repo_id, self.fix.id)
    }

    pub fn file_name(&self, attempt: &Attempt) -> String {
        format!("fix-{}-{}.patch", self.fix.id, attempt.number)
    }
}

/// The exact bytes, whose context is not masked, with their SHA-256. Without a number, the last attempt's.
pub async fn patch_to_download(
    app: &App,
    target: &FixAccess<Member>,
    number: Option<i64>,
) -> Result<(Vec<u8>, String)> {
    let (mut db, id) = (app.store.db(), target.fix.id);
    let attempt = db
        .attempts(id)
        .await?
        .into_iter()
        .rfind(|attempt| number.is_none_or(|number| attempt.number == number));
    let none = || AppError::conflict("There is no such patch that applies and keeps the limits.");
    let (number, hash) =
        attempt.and_then(|attempt| Some((attempt.number, attempt.patch_sha256?))).ok_or_else(none)?;
    Ok((db.patch(&app.vault, id, number).await?.found()?.bytes, hash))
}
