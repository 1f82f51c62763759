//! Answers the web tier's questions about other hosts.

use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use tracegate_domain::{
    Cause, CauseKind, Challenge, CreatedApp, DeviceCode, DevicePoll, EgressPolicy, ForgeUser, Identity,
    ModelProfile, ModelSecrets,
};
use tracegate_forge::{DeviceClient, Forge, ForgeError};
use tracegate_llm::{Model, ModelOptions};
use tracegate_net::{Client, Network};
use tracegate_oidc::Provider;
use tracegate_web::{ForgeAccess, ForgeRepository, Outside};
use url::Url;

/// Time for a local server to load its model, and less than the minute after which many proxies give up.
const MODEL_TEST_TIMEOUT: Duration = Duration::from_secs(45);

pub struct ThroughNetwork {
    pub network: Network,
    pub oidc: Option<Provider>,
}

/// One tiny call for each model, made once: a person is waiting.
pub async fn test_model(
    client: Client,
    profile: ModelProfile,
    secrets: ModelSecrets,
) -> Result<String, Cause> {
    let options = ModelOptions { timeout: MODEL_TEST_TIMEOUT, retries: 0, ..ModelOptions::default() };
    Model::new(client, profile, secrets, None, options).probe().await
}

fn refusal(error: tracegate_net::NetError) -> Cause {
    Cause::new(CauseKind::Egress, error)
}

fn cause(error: ForgeError) -> Cause {
    error.cause()
}

impl ThroughNetwork {
    fn client(&self, egress: &EgressPolicy) -> Result<Client, Cause> {
        self.network.client(egress).map_err(refusal)
    }

    /// The operator named the provider, so it need not be listed.
    fn oidc(&self) -> Result<(&Provider, Client), String> {
        let provider = self.oidc.as_ref().ok_or("No OpenID Connect provider is set up.")?;
        Ok((provider, self.network.unrestricted().map_err(|error| error.to_string())?))
    }

    fn forge(&self, access: ForgeAccess) -> Result<Box<dyn Forge>, Cause> {
        tracegate_forge::connect(self.client(&access.egress)?, access.forge, &access.host, access.token)
            .map_err(cause)
    }
}

#[async_trait]
impl Outside for ThroughNetwork {
    async fn check_address(&self, egress: &EgressPolicy, url: &Url) -> Result<(), Cause> {
        self.client(egress)?.check(url).await.map_err(refusal)
    }

    async fn test_model(
        &self,
        egress: &EgressPolicy,
        profile: ModelProfile,
        secrets: ModelSecrets,
    ) -> Result<String, Cause> {
        test_model(self.client(egress)?, profile, secrets).await
    }

    async fn forge_user(&self, access: ForgeAccess) -> Result<ForgeUser, Cause> {
        self.forge(access)?.viewer().await.map_err(cause)
    }

    async fn forge_repository(&self, access: ForgeAccess, full_name: &str) -> Result<ForgeRepository, Cause> {
        let found = self.forge(access)?.repository(full_name).await.map_err(cause)?;
        Ok(ForgeRepository { id: found.id, may_write: found.may_write(), full_name: found.full_name })
    }

    async fn create_webhook(
        &self,
        access: ForgeAccess,
        full_name: &str,
        url: &str,
        secret: &SecretString,
    ) -> Result<(), Cause> {
        self.forge(access)?.ensure_webhook(full_name, url, secret).await.map_err(cause)
    }

    async fn convert_manifest(
        &self,
        egress: &EgressPolicy,
        host: &Url,
        code: &str,
    ) -> Result<CreatedApp, Cause> {
        tracegate_forge::convert_manifest(self.client(egress)?, host, code).await.map_err(cause)
    }

    async fn start_device_flow(
        &self,
        egress: &EgressPolicy,
        host: &Url,
        client_id: &str,
    ) -> Result<DeviceCode, Cause> {
        DeviceClient::new(self.client(egress)?, host, client_id).map_err(cause)?.start().await.map_err(cause)
    }

    async fn start_oidc(&self, challenge: &Challenge) -> Result<Url, String> {
        let (provider, client) = self.oidc()?;
        provider.start(client, challenge).await.map_err(|error| error.to_string())
    }

    async fn finish_oidc(&self, challenge: &Challenge, code: &str) -> Result<Identity, String> {
        let (provider, client) = self.oidc()?;
        provider.finish(client, challenge, code).await.map_err(|error| error.to_string())
    }

    fn start_github_sign_in(&self, host: &Url, client_id: &str, challenge: &Challenge) -> Url {
        tracegate_forge::sign_in_url(host, client_id, challenge)
    }

    async fn finish_github_sign_in(
        &self,
        egress: &EgressPolicy,
        app: (&Url, &str, &SecretString),
        challenge: &Challenge,
        code: &str,
    ) -> Result<(Identity, ForgeUser), Cause> {
        tracegate_forge::sign_in(self.client(egress)?, app, challenge, code).await.map_err(cause)
    }

    async fn poll_device_flow(
        &self,
        egress: &EgressPolicy,
        (host, client_id): (&Url, &str),
        device_code: &SecretString,
    ) -> Result<DevicePoll, Cause> {
        match DeviceClient::new(self.client(egress)?, host, client_id).map_err(cause)?.poll(device_code).await
        {
            Err(ForgeError::RateLimited { .. }) => Ok(DevicePoll::SlowDown),
            Err(error) if error.is_transient() => Ok(DevicePoll::Pending),
            answer => answer.map_err(cause),
        }
    }
}
