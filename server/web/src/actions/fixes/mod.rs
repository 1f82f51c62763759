//! Starting a Fix Session, and acting on one.

mod record;

use serde::{Deserialize, Serialize};
use tracegate_domain::{
    Attempt, Cause, CauseKind, Confirmation, FixAction, FixEvent, FixId, FixMode, FixNode, FixStatus,
    MAX_PATCH_BYTES, Role, StepOutcome,
};
use tracegate_store::{Db, Deed, Fix, KnownRequest, NewFix, RunRequest, StoredPatch, Tx, digest, now};
use utoipa::ToSchema;

pub use self::record::{FixRecord, patch_to_download};
use super::reviews::KeyChoice;
use crate::App;
use crate::auth::{Access, FindingAccess, FixAccess, Member};
use crate::error::{AppError, Found, Result};

/// A form or JSON may spell each byte of a patch in several.
pub const MAX_BODY_BYTES: usize = 4 * MAX_PATCH_BYTES;

#[derive(Default, Deserialize, Serialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FixRequest {
    pub mode: FixMode,
    pub key: KeyChoice,
    /// Needed for a finding that is minor, or that the Verifier did not confirm.
    pub insist: bool,
    /// A unified diff of your own. Without one, a model writes the patch.
    pub patch: Option<String>,
}

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Consent {
    pub version: i64,
    /// From the session's `confirmation`.
    pub token: String,
    /// Fetch dependencies by the changed manifests, and not by the default branch's.
    #[serde(default)]
    pub fetch_changed_manifests: bool,
}

#[derive(Serialize)]
pub enum Command {
    Confirm(Consent),
    ReplacePatch {
        version: i64,
        bytes: Vec<u8>,
        is_hand_edited: bool,
    },
    ProposeAgain {
        version: i64,
    },
    /// It is meant whatever the session has become since.
    Cancel,
    RollBack {
        version: i64,
    },
}

impl Command {
    fn action(&self) -> (FixAction, Option<i64>) {
        match *self {
            Self::Confirm(Consent { version, .. }) => (FixAction::Confirm, Some(version)),
            Self::ReplacePatch { version, .. } => (FixAction::ReplacePatch, Some(version)),
            Self::ProposeAgain { version } => (FixAction::ProposeAgain, Some(version)),
            Self::Cancel => (FixAction::Cancel, None),
            Self::RollBack { version } => (FixAction::RollBack, Some(version)),
        }
    }
}

/// A request's `Idempotency-Key`, with what it asks.
struct Once<'a> {
    access: &'a Access<Member>,
    key: Option<&'a str>,
    request_hash: String,
}

impl<'a> Once<'a> {
    fn new(access: &'a Access<Member>, key: Option<&'a str>, request: impl Serialize) -> Self {
        Self { access, key, request_hash: digest(serde_json::json!(request).to_string()) }
    }

    /// The session that the same request has acted on before.
    async fn done_before(&self, db: &mut Db) -> Result<Option<FixId>> {
        let Some(key) = self.key else { return Ok(None) };
        match db.known_request(self.access.user().id, key).await? {
            Some(known) if known.request_hash != self.request_hash => {
                Err(AppError::invalid("This Idempotency-Key was used for another request."))
            }
            known => Ok(known.map(|known| known.fix_id)),
        }
    }

    async fn commit(self, mut tx: Tx, fix_id: FixId) -> Result<FixId> {
        if let Some(key) = self.key {
            tx.note_request(
                self.access.user().id,
                key,
                KnownRequest { request_hash: self.request_hash, fix_id },
            )
            .await?;
        }
        tx.commit().await?;
        Ok(fix_id)
    }
}

/// Starting twice, as a double click does, gives the same session.
pub async fn start(
    app: &App,
    FindingAccess { access, finding }: &FindingAccess<Member>,
    (request, is_hand_edited): (&FixRequest, bool),
    idempotency_key: Option<&str>,
) -> Result<FixId> {
    let (once, payer) =
        (Once::new(access, idempotency_key, (finding.id, request)), request.key.request(access)?);
    let mut tx = app.store.begin().await?;
    let pull = tx.lock_pull(finding.pull_id).await?.found()?;
    if let Some(id) = once.done_before(&mut tx).await? {
        return Ok(id);
    }
    let finding = tx.finding(finding.id).await?.found()?;
    let patch = request.patch.as_ref().map(|text| StoredPatch { bytes: text.clone().into(), is_hand_edited });
    let FixRequest { insist, mode, .. } = *request;
    let new = NewFix {
        finding: &finding,
        insist,
        has_own_patch: patch.is_some(),
        by: access.actor(),
        request: payer,
        mode,
    };
    let id = tx.start_fix(&pull, new).await?;
    match patch {
        Some(patch) => bring(app, &mut tx, access, (id, 1), patch).await?,
        None => require_model(app, &mut tx, access, payer).await?,
    }
    once.commit(tx, id).await
}

pub async fn act(
    app: &App,
    FixAccess { access, fix }: &FixAccess<Member>,
    command: Command,
    idempotency_key: Option<&str>,
) -> Result<FixId> {
    let (once, (action, version)) =
        (Once::new(access, idempotency_key, (fix.id, &command)), command.action());
    let mut tx = app.store.begin().await?;
    let pull = tx.lock_pull(fix.pull_id).await?.found()?;
    let fix = tx.lock_fix(fix.id).await?;
    if let Some(id) = once.done_before(&mut tx).await? {
        return Ok(id);
    }
    let (last, state) = (tx.last_attempt(fix.id).await?, fix.verdict(&pull).text);
    if version.is_some_and(|version| version != fix.version) {
        return Err(AppError::conflict(format!("The fix has changed since you looked. It is now: {state}.")));
    }
    if !record::allowed_actions(&fix, &pull, last.as_ref()).contains(&action) {
        return Err(AppError::conflict(format!("That cannot be done to a fix in this state: {state}.")));
    }
    let (actor, payer) = (access.actor(), payer_for(access, &fix));
    let next_number = last.as_ref().map_or(1, |attempt| attempt.number + 1);
    let stopped = |how| Some(Cause::new(CauseKind::Cancelled, format!("{} {how}.", actor.login)));
    let (status, cause) = match command {
        Command::Confirm(consent) => {
            confirm(&mut tx, access, &fix, last.found()?, &consent).await?;
            (FixStatus::Proving, None)
        }
        Command::ReplacePatch { bytes, is_hand_edited, .. } => {
            bring(app, &mut tx, access, (fix.id, next_number), StoredPatch { bytes, is_hand_edited }).await?;
            (FixStatus::Proposing, None)
        }
        Command::ProposeAgain { .. } => {
            require_model(app, &mut tx, access, payer).await?;
            if let Some(attempt) = last.filter(|attempt| attempt.reason.is_empty()) {
                tx.update_attempt(
                    fix.id,
                    &Attempt { reason: "A person asked for another patch.".to_owned(), ..attempt },
                )
                .await?;
            }
            (FixStatus::Proposing, None)
        }
        Command::Cancel => (FixStatus::Cancelled, stopped("cancelled it")),
        Command::RollBack { .. } => {
            (FixStatus::RolledBack, stopped("rolled it back. Its result no longer counts"))
        }
    };
    if status.is_working() {
        tx.fund_fix(fix.id, payer).await?;
    }
    tx.move_fix(fix.id, status, cause, Some(&actor)).await?;
    once.commit(tx, fix.id).await
}

/// Whoever acts pays for what follows, so that nobody spends another person's key.
fn payer_for(access: &Access<Member>, fix: &Fix) -> RunRequest {
    let user = access.user().id;
    match fix.request {
        // The maintainers chose to pay for what is asked on the forge.
        RunRequest::Command if access.repository.publishing.takes_commands() => RunRequest::Command,
        RunRequest::RepositoryKey { .. } if access.role == Role::Maintainer => {
            RunRequest::RepositoryKey { user }
        }
        _ => RunRequest::OwnKey { user },
    }
}

async fn confirm(
    tx: &mut Tx,
    access: &Access<Member>,
    fix: &Fix,
    mut attempt: Attempt,
    consent: &Consent,
) -> Result<()> {
    fix.check_confirmation(&attempt, access.user().id, &consent.token).map_err(AppError::conflict)?;
    let fetch_changed_manifests = consent.fetch_changed_manifests;
    attempt.confirmation = Some(Confirmation { by: access.actor(), at: now(), fetch_changed_manifests });
    tx.update_attempt(fix.id, &attempt).await?;
    let patch = attempt.patch_sha256.as_deref().unwrap_or_default();
    let detail = format!("Fix {} of F{} at {}, with the patch {patch}", fix.id, fix.finding_id, fix.head_sha);
    access.audit(tx, Deed::FixConfirmed, &detail).await?;
    let (node, summary) = (FixNode::AwaitUserConfirmation, format!("{} confirmed it.", access.user().login));
    Ok(tx
        .append_fix_events(fix.id, vec![FixEvent::NodeEnded { node, outcome: StepOutcome::Done, summary }])
        .await?)
}

async fn bring(
    app: &App,
    db: &mut Db,
    access: &Access<Member>,
    (fix, number): (FixId, i64),
    patch: StoredPatch,
) -> Result<()> {
    if patch.bytes.trim_ascii().is_empty() {
        return Err(AppError::invalid("The patch is empty."));
    } else if patch.bytes.len() > MAX_PATCH_BYTES {
        return Err(AppError::invalid(format!(
            "The patch is larger than the limit of {} MiB.",
            MAX_PATCH_BYTES >> 20
        )));
    }
    let attempt = Attempt { number, author: Some(access.actor()), ..Attempt::default() };
    Ok(db.save_attempt(&app.vault, fix, &attempt, &patch).await?)
}

async fn require_model(app: &App, db: &mut Db, access: &Access<Member>, payer: RunRequest) -> Result<()> {
    let missing = "You have no model. Add one under Settings, or bring a patch of your own.";
    Ok(db.require_model(&app.vault, &access.repository, payer, missing).await?)
}

pub async fn check_setup(app: &App, access: &Access<Member>) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.request_setup_check(access.repository.id).await?;
    Ok(tx.commit().await?)
}
