//! A pull request's gate: overriding it, linking sessions by hand, and its repository's rules.

pub mod attestation;

use serde::Deserialize;
use tracegate_domain::{
    AgentSessionId, CommitSha, GateOverride, GateRecord, GateRules, MAX_REASON_CHARACTERS,
};
pub use tracegate_store::GateState;
use tracegate_store::{Audience, Deed, Pull, now};
use utoipa::ToSchema;

use super::{one_line, some_lines};
use crate::App;
use crate::auth::{Access, Level, Maintainer, Member, PullAccess};
use crate::error::{AppError, Found, Result};

const MAX_RECORDS: usize = 500;
const MAX_LISTED: usize = 200;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOverride {
    pub head: CommitSha,
    /// The `key` of each blocking reason that you have seen, and override.
    #[serde(default)]
    pub keys: Vec<String>,
    pub reason: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLink {
    pub session: AgentSessionId,
    /// `false` takes a session off the pull request, which takes a maintainer and a reason.
    pub linked: bool,
    pub reason: Option<String>,
}

pub async fn load(app: &App, pull: &Pull) -> Result<GateState> {
    Ok(GateState::load(&mut app.store.db(), &app.vault, pull, Audience::Team).await?)
}

fn check_may_clear<L: Level>(access: &Access<L>, pull: &Pull, what: &str) -> Result<()> {
    let message = format!("{what} takes a maintainer who is not the pull request's author.");
    access
        .actor()
        .may_clear_gate(pull.request.as_ref())
        .then_some(())
        .ok_or_else(|| AppError::forbidden(message))
}

async fn record(app: &App, access: &Access<Member>, pull: &Pull, record: GateRecord) -> Result<()> {
    let (deed, what) = match &record {
        GateRecord::Override(it) => {
            (Deed::GateOverridden, format!("at {}, for {}. {}", it.head, it.keys.join(", "), it.reason))
        }
        GateRecord::Link { session, linked, reason, .. } => (
            if *linked { Deed::SessionLinked } else { Deed::SessionUnlinked },
            format!("and session {session}. {}", reason.as_deref().unwrap_or_default()),
        ),
    };
    let mut tx = app.store.begin().await?;
    tx.lock_pull(pull.id).await?.found()?;
    if tx.gate_records(pull.id).await?.len() >= MAX_RECORDS {
        return Err(AppError::conflict(format!(
            "A pull request takes at most {MAX_RECORDS} overrides and links by hand."
        )));
    }
    tx.record_at_gate(pull.id, record).await?;
    access.commit(tx, deed, &format!("#{} {what}", pull.slug)).await
}

pub async fn override_gate(
    app: &App,
    PullAccess { access, pull }: &PullAccess<Member>,
    asked: NewOverride,
) -> Result<()> {
    check_may_clear(access, pull, "Overriding the gate")?;
    let (reason, gate) =
        (some_lines("The reason", &asked.reason, MAX_REASON_CHARACTERS)?, load(app, pull).await?.gate);
    let blocks = |key: &String| gate.reasons.iter().any(|it| it.key == *key && it.effect.can_be_overridden());
    if asked.keys.is_empty() {
        return Err(AppError::invalid("Choose the reasons to override."));
    } else if gate.head != Some(asked.head) || !asked.keys.iter().all(blocks) {
        return Err(AppError::conflict("The gate has changed since you looked. Look again."));
    }
    let given = GateOverride {
        by: access.actor(),
        at: now(),
        reason,
        head: asked.head,
        merge_base: gate.merge_base,
        keys: asked.keys,
    };
    record(app, access, pull, GateRecord::Override(given)).await
}

pub async fn link(app: &App, PullAccess { access, pull }: &PullAccess<Member>, asked: NewLink) -> Result<()> {
    let unknown = || AppError::invalid(format!("This repository has no session {}.", asked.session));
    app.store
        .db()
        .agent_session(asked.session)
        .await?
        .filter(|it| it.repo_id == pull.repo_id)
        .ok_or_else(unknown)?;
    if !asked.linked {
        check_may_clear(access, pull, "Taking a session off a pull request")?;
    }
    let reason = asked.reason.unwrap_or_default();
    let reason = (!asked.linked || !reason.trim().is_empty())
        .then(|| some_lines("The reason", &reason, MAX_REASON_CHARACTERS))
        .transpose()?;
    record(
        app,
        access,
        pull,
        GateRecord::Link {
            session: asked.session,
            linked: asked.linked,
            by: access.actor(),
            at: now(),
            reason,
        },
    )
    .await
}

pub async fn save_rules(app: &App, access: &Access<Maintainer>, mut rules: GateRules) -> Result<()> {
    if !(1..=100).contains(&rules.least_attributed_percent) {
        return Err(AppError::invalid(
            "The share that transcripts must account for is from 1 to 100 percent.",
        ));
    }
    for list in [&mut rules.transcript_authors, &mut rules.transcript_labels, &mut rules.transcript_trailers]
    {
        if list.len() > MAX_LISTED {
            return Err(AppError::invalid(format!("A list takes at most {MAX_LISTED} entries.")));
        }
        *list = list.iter().map(|entry| one_line("An entry", entry, 200)).collect::<Result<_>>()?;
    }
    rules.transcript_authors.iter_mut().for_each(|login| *login = login.trim_start_matches('@').to_owned());
    let mut tx = app.store.begin().await?;
    let detail = super::described("The gate", &rules);
    tx.save_gate_rules(access.repository.id, rules, &access.actor()).await?;
    access.commit(tx, Deed::SettingsSaved, &detail).await
}
