//! Signing in with GitHub, through an App's web flow.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use tracegate_domain::{Challenge, Endpoint, ForgeUser, Identity};
use tracegate_net::Client;
use url::Url;

use super::{DeviceClient, api};
use crate::api::Resource;
use crate::forge::Result;

const PERMISSION: &str = "\"Members: read\"";

#[derive(Deserialize)]
struct Membership {
    organization: ForgeUser,
}

#[derive(Deserialize)]
struct Team {
    slug: String,
    organization: ForgeUser,
}

pub fn sign_in_url(host: &Url, client_id: &str, challenge: &Challenge) -> Url {
    let mut url = host.clone();
    url.set_path("/login/oauth/authorize");
    url.query_pairs_mut().extend_pairs([
        ("client_id", client_id),
        ("redirect_uri", challenge.callback.as_str()),
        ("state", &challenge.state),
        ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&challenge.verifier))),
        ("code_challenge_method", "S256"),
    ]);
    url
}

/// Their groups are their organisations and teams, such as `github.com/acme` and `github.com/acme/payments`.
/// The person's token is not kept.
pub async fn sign_in(
    client: Client,
    (host, client_id, client_secret): (&Url, &str, &SecretString),
    challenge: &Challenge,
    code: &str,
) -> Result<(Identity, ForgeUser)> {
    let request = json!({
        "client_secret": client_secret.expose_secret(),
        "code": code,
        "redirect_uri": challenge.callback,
        "code_verifier": challenge.verifier,
    });
    let grant = DeviceClient::new(client.clone(), host, client_id)?.grant(request).await?;
    let api = api(client, host, Some(grant.access_token))?;
    let user: ForgeUser = api.get(&Resource::new("/user", "your account", "")).await?;
    // An invitation that was never accepted is `pending`.
    let organizations =
        Resource::new("/user/memberships/orgs?state=active", "your organisations", PERMISSION);
    let organizations = api.list(&organizations, |page: Vec<Membership>| page).await?;
    let teams =
        api.list(&Resource::new("/user/teams", "your teams", PERMISSION), |page: Vec<Team>| page).await?;
    let groups = organizations
        .into_iter()
        .map(|it| it.organization.login)
        .chain(teams.into_iter().map(|it| format!("{}/{}", it.organization.login, it.slug)))
        .map(|name| format!("{}/{name}", host.authority()).to_lowercase())
        .collect();
    let issuer = Endpoint::of(host).to_string();
    Ok((Identity { issuer, subject: user.id.to_string(), login: user.login.clone(), groups }, user))
}
