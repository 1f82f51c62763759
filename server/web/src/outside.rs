use async_trait::async_trait;
use secrecy::SecretString;
use tracegate_domain::{Cause, EgressPolicy, ModelProfile, ModelSecrets};
use url::Url;

pub struct ForgeAccess {
    pub egress: EgressPolicy,
    pub host: Url,
    pub token: Option<SecretString>,
}

pub struct ForgeRepository {
    pub id: i64,
    pub full_name: String,
}

/// The few questions that a person waits for while they fill in a form.
#[async_trait]
pub trait Outside: Send + Sync {
    async fn check_address(&self, egress: &EgressPolicy, url: &Url) -> Result<(), Cause>;

    /// A sentence on what worked.
    async fn test_model(
        &self,
        egress: &EgressPolicy,
        profile: ModelProfile,
        secrets: ModelSecrets,
    ) -> Result<String, Cause>;

    async fn forge_login(&self, access: ForgeAccess) -> Result<String, Cause>;

    async fn forge_repository(&self, access: ForgeAccess, full_name: &str) -> Result<ForgeRepository, Cause>;

    async fn create_webhook(
        &self,
        access: ForgeAccess,
        full_name: &str,
        url: &str,
        secret: &SecretString,
    ) -> Result<(), Cause>;
}
