//! The OAuth device flow, and the refresh of its tokens.

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tracegate_domain::{DeviceCode, DevicePoll, ForgeKind, UserGrant};
use tracegate_net::Client;
use url::Url;

use crate::ForgeError;
use crate::api::{Api, Resource};
use crate::forge::Result;

const TOKEN_PATH: &str = "/login/oauth/access_token";

pub struct DeviceClient {
    api: Api,
    client_id: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer<T> {
    No { error: String },
    Yes(T),
}

fn declined(error: &str) -> ForgeError {
    ForgeError::Declined(match error {
        "expired_token" | "token_expired" => "The code has expired. Start again.".to_owned(),
        "access_denied" => "The request was cancelled on GitHub.".to_owned(),
        "device_flow_disabled" => {
            "The App does not allow this yet. An administrator must tick \"Enable Device Flow\" in its settings on GitHub.".to_owned()
        }
        "bad_refresh_token" => "GitHub no longer renews the token: it was revoked, or is too old. Connect again.".to_owned(),
        other => format!("GitHub refused the sign-in: {other:.60}."),
    })
}

impl DeviceClient {
    pub fn new(client: Client, host: &Url, client_id: &str) -> Result<Self> {
        let api = Api::new(client, ForgeKind::Github, host.clone(), None)?.for_sign_in();
        Ok(Self { api, client_id: client_id.to_owned() })
    }

    pub async fn start(&self) -> Result<DeviceCode> {
        self.ask("/login/device/code", json!({})).await?.map_err(|error| declined(&error))
    }

    pub async fn poll(&self, device_code: &SecretString) -> Result<DevicePoll> {
        let grant_type = "urn:ietf:params:oauth:grant-type:device_code";
        match self
            .ask(TOKEN_PATH, json!({"grant_type": grant_type, "device_code": device_code.expose_secret()}))
            .await?
        {
            Ok(grant) => Ok(DevicePoll::Granted(grant)),
            Err(error) if error == "authorization_pending" => Ok(DevicePoll::Pending),
            Err(error) if error == "slow_down" => Ok(DevicePoll::SlowDown),
            Err(error) => Err(declined(&error)),
        }
    }

    /// Ends the old pair of tokens.
    pub async fn refresh(
        &self,
        client_secret: &SecretString,
        refresh_token: &SecretString,
    ) -> Result<UserGrant> {
        let request = json!({
            "grant_type": "refresh_token",
            "client_secret": client_secret.expose_secret(),
            "refresh_token": refresh_token.expose_secret(),
        });
        self.grant(request).await
    }

    pub(super) async fn grant(&self, request: Value) -> Result<UserGrant> {
        self.ask(TOKEN_PATH, request).await?.map_err(|error| declined(&error))
    }

    /// The inner error is GitHub's code for its refusal, which comes with status 200 or 400.
    async fn ask<T: DeserializeOwned>(&self, path: &str, mut request: Value) -> Result<Result<T, String>> {
        request["client_id"] = self.client_id.as_str().into();
        match self.api.post(&Resource::new(path, "the sign-in", ""), &request).await {
            Ok(Answer::Yes(answer)) => Ok(Ok(answer)),
            Ok(Answer::No { error }) | Err(ForgeError::Rejected { status: 400, message: error, .. }) => {
                Ok(Err(error))
            }
            Err(error) => Err(error),
        }
    }
}
