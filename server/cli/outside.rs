//! Answers the web tier's questions about other hosts.

use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use tracegate_domain::{Cause, CauseKind, EgressPolicy, ModelProfile, ModelSecrets};
use tracegate_forge::{GitHub, GitHubHost};
use tracegate_llm::{Model, ModelOptions};
use tracegate_net::{Client, Network};
use tracegate_web::{ForgeAccess, ForgeRepository, Outside};
use url::Url;

/// Time for a local server to load its model, and less than the minute after which many proxies give up.
const MODEL_TEST_TIMEOUT: Duration = Duration::from_secs(45);

pub struct ThroughNetwork(pub Network);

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

impl ThroughNetwork {
    fn client(&self, egress: &EgressPolicy) -> Result<Client, Cause> {
        self.0.client(egress).map_err(refusal)
    }

    fn github(&self, access: ForgeAccess) -> Result<GitHub, Cause> {
        GitHub::new(self.client(&access.egress)?, &GitHubHost::at(&access.host), access.token)
            .map_err(|error| error.cause())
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

    async fn forge_login(&self, access: ForgeAccess) -> Result<String, Cause> {
        self.github(access)?.viewer().await.map_err(|error| error.cause())
    }

    async fn forge_repository(&self, access: ForgeAccess, full_name: &str) -> Result<ForgeRepository, Cause> {
        let found = self.github(access)?.repository(full_name).await.map_err(|error| error.cause())?;
        Ok(ForgeRepository { id: found.id, full_name: found.full_name })
    }

    async fn create_webhook(
        &self,
        access: ForgeAccess,
        full_name: &str,
        url: &str,
        secret: &SecretString,
    ) -> Result<(), Cause> {
        self.github(access)?
            .ensure_webhook(full_name, url, secret)
            .await
            .map(drop)
            .map_err(|error| error.cause())
    }
}
