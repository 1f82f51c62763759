//! Signs a gate as it stands.

use secrecy::ExposeSecret;
use serde::Deserialize;
use tracegate_attest::{
    AttestedFinding, AttestedFix, AttestedGate, AttestedSession, GateStatement, PrivateKey, Provenance,
};
use tracegate_domain::{CommitSha, FindingState, GateRecord, GateStatus, SessionStatus};
use tracegate_store::{TrackedFinding, now};
use utoipa::IntoParams;

use super::GateState;
use crate::App;
use crate::auth::PullAccess;
use crate::error::{AppError, Result};

pub async fn key(app: &App) -> Result<PrivateKey> {
    Ok(PrivateKey::from_seed(app.store.db().signing_seed(&app.vault).await?.expose_secret()))
}

/// 409 if the gate is not so.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Expected {
    #[param(value_type = Option<String>)]
    head: Option<CommitSha>,
    status: Option<GateStatus>,
}

pub async fn sign(
    app: &App,
    PullAccess { access, pull }: &PullAccess,
    Expected { head: wanted, status }: Expected,
) -> Result<Vec<u8>> {
    let GateState { gate, rules, records, findings, sessions, .. } = super::load(app, pull).await?;
    let head = gate.head.filter(|head| wanted.is_none_or(|wanted| wanted == *head));
    let head =
        head.ok_or_else(|| AppError::conflict("The pull request's head is not known, or is another."))?;
    if status.is_some_and(|status| status != gate.status) {
        return Err(AppError::conflict("The gate has changed meanwhile."));
    }
    let mut attested_sessions = Vec::new();
    for (session, summary) in sessions {
        let summary = summary.filter(|_| session.status == SessionStatus::Verified);
        let (policies, claims) = summary.map(|it| (it.policies, it.claims)).unwrap_or_default();
        attested_sessions.push(AttestedSession {
            provenance: Provenance::SelfReported,
            files: session.files(&app.vault)?,
            role: session.role,
            policies: policies.into_iter().map(|used| used.sha256).collect(),
            verdicts: claims.into_iter().map(|claim| (claim.id, claim.status)).collect(),
        });
    }
    let overrides = records.into_iter().filter_map(|record| match record {
        GateRecord::Override(it) if (it.head, it.merge_base) == (head, gate.merge_base) => {
            Some((it.by.login, it.reason))
        }
        _ => None,
    });
    let attested = AttestedGate {
        repository: access.repository.name.clone(),
        pull: pull.slug.clone(),
        head,
        merge_base: gate.merge_base,
        status: gate.status,
        verdict: gate.verdict.text,
        rules,
        reasons: gate.reasons.into_iter().map(|reason| (reason.effect, reason.text)).collect(),
        overrides: overrides.collect(),
        fixes: fixes(app, &findings).await?,
        findings: findings.into_iter().filter(|row| row.state == FindingState::Open).map(finding).collect(),
        sessions: attested_sessions,
    };
    Ok(GateStatement::new(attested, now()).sign(&key(app).await?))
}

fn finding(row: TrackedFinding) -> AttestedFinding {
    let (dismissed_by, it) =
        (row.decision.filter(|it| it.dismissal().is_some()).map(|it| it.by.login), row.finding);
    AttestedFinding {
        fingerprint: it.fingerprint,
        source: it.source,
        severity: it.severity,
        title: it.title,
        path: it.path,
        line: it.start_line,
        dismissed_by,
    }
}

async fn fixes(app: &App, findings: &[TrackedFinding]) -> Result<Vec<AttestedFix>> {
    let (mut db, mut attested) = (app.store.db(), Vec::new());
    for row in findings {
        for fix in db.fixes_of(row.id).await? {
            attested.extend(db.last_attempt(fix.id).await?.and_then(|attempt| {
                let (patch_sha256, proof, resolution) =
                    (attempt.patch_sha256?, attempt.proof?.proof, fix.resolution?);
                Some(AttestedFix {
                    finding: row.finding.fingerprint.clone(),
                    head: fix.head_sha,
                    patch_sha256,
                    proof,
                    resolution,
                })
            }));
        }
    }
    Ok(attested)
}
