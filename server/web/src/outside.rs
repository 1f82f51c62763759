use async_trait::async_trait;
use secrecy::SecretString;
use tracegate_domain::{
    Cause, Challenge, CreatedApp, DeviceCode, DevicePoll, EgressPolicy, ForgeKind, ForgeUser, Identity,
    ModelProfile, ModelSecrets,
};
use url::Url;

pub struct ForgeAccess {
    pub egress: EgressPolicy,
    pub forge: ForgeKind,
    pub host: Url,
    pub token: Option<SecretString>,
}

pub struct ForgeRepository {
    pub id: i64,
    pub full_name: String,
    /// Whether the token's owner has write access.
    pub may_write: bool,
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

    async fn forge_user(&self, access: ForgeAccess) -> Result<ForgeUser, Cause>;

    async fn forge_repository(&self, access: ForgeAccess, full_name: &str) -> Result<ForgeRepository, Cause>;

    async fn create_webhook(
        &self,
        access: ForgeAccess,
        full_name: &str,
        url: &str,
        secret: &SecretString,
    ) -> Result<(), Cause>;

    /// Trades the code that GitHub gives for an App that it has made from a manifest.
    async fn convert_manifest(
        &self,
        egress: &EgressPolicy,
        host: &Url,
        code: &str,
    ) -> Result<CreatedApp, Cause>;

    async fn start_device_flow(
        &self,
        egress: &EgressPolicy,
        host: &Url,
        client_id: &str,
    ) -> Result<DeviceCode, Cause>;

    /// The page of the OpenID Connect provider to which a browser goes.
    async fn start_oidc(&self, challenge: &Challenge) -> Result<Url, String>;

    async fn finish_oidc(&self, challenge: &Challenge, code: &str) -> Result<Identity, String>;

    fn start_github_sign_in(&self, host: &Url, client_id: &str, challenge: &Challenge) -> Url;

    /// `app` is its host, client id and client secret.
    async fn finish_github_sign_in(
        &self,
        egress: &EgressPolicy,
        app: (&Url, &str, &SecretString),
        challenge: &Challenge,
        code: &str,
    ) -> Result<(Identity, ForgeUser), Cause>;

    /// A failure that may pass is `Pending`.
    async fn poll_device_flow(
        &self,
        egress: &EgressPolicy,
        app: (&Url, &str),
        device_code: &SecretString,
    ) -> Result<DevicePoll, Cause>;
}
