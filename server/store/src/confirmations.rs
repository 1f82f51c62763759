//! The word that lets a patch's tests run. It is a MAC under the session's nonce, so nothing is stored for it,
//! and it dies with the nonce at the session's next change.

use hmac::{Hmac, KeyInit, Mac};
use serde::Serialize;
use sha2::Sha256;
use tracegate_domain::{Attempt, Timestamp, UserId};
use utoipa::ToSchema;

use crate::{Fix, now};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ConfirmationOffer {
    /// For this user, patch and commands alone. It works once.
    pub token: String,
    pub expires_at: Timestamp,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfirmationError {
    #[error(
        "This confirmation was for another person, patch or session, or was used already. Look at the fix again."
    )]
    Foreign,
    #[error("This confirmation has expired. Look at the fix again, and confirm anew.")]
    Expired,
}

impl Fix {
    fn mac(&self, attempt: &Attempt, user: UserId, expires_at: Timestamp) -> Option<Hmac<Sha256>> {
        let Self { id, repo_id, pull_id, finding_id, head_sha, trusted_sha, .. } = self;
        let (patch, commands) = (attempt.patch_sha256.as_ref()?, &attempt.validation);
        let bound = serde_json::json!([
            id,
            user,
            repo_id,
            pull_id,
            finding_id,
            head_sha,
            trusted_sha,
            patch,
            commands,
            expires_at
        ]);
        Some(Hmac::new_from_slice(self.nonce.as_ref()?.as_bytes()).ok()?.chain_update(bound.to_string()))
    }

    /// `None` unless the session waits for a confirmation. `attempt` is its last.
    pub fn offer_confirmation(
        &self,
        attempt: &Attempt,
        user: UserId,
        expires_at: Timestamp,
    ) -> Option<ConfirmationOffer> {
        let signature = hex::encode(self.mac(attempt, user, expires_at)?.finalize().into_bytes());
        Some(ConfirmationOffer { token: format!("{}.{signature}", expires_at.0), expires_at })
    }

    pub fn check_confirmation(
        &self,
        attempt: &Attempt,
        user: UserId,
        token: &str,
    ) -> Result<(), ConfirmationError> {
        let genuine = token.split_once('.').and_then(|(time, signature)| {
            let expires_at = Timestamp(time.parse().ok()?);
            self.mac(attempt, user, expires_at)?
                .verify_slice(&hex::decode(signature).ok()?)
                .ok()
                .map(|()| expires_at)
        });
        if genuine.ok_or(ConfirmationError::Foreign)? > now() {
            Ok(())
        } else {
            Err(ConfirmationError::Expired)
        }
    }
}
