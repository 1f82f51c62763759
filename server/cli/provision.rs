//! What a server sets up from its settings, in place of an administrator's clicks.

use anyhow::{Context, Result, bail};
use tracegate_domain::{AppSecrets, Endpoint};
use tracegate_forge::AppClient;
use tracegate_net::Network;
use tracegate_store::{By, Deed, Payer};
use tracegate_web::{App, make_first_administrator};

use crate::failure::UsageError;
use crate::settings::Settings;

pub async fn run(settings: &Settings, app: &App, network: &Network) -> Result<()> {
    if let Some(password) = settings.admin_password.clone() {
        let refused =
            |why| UsageError(format!("TRACEGATE_ADMIN_LOGIN and _PASSWORD make no administrator. {why}"));
        make_first_administrator(app, &settings.admin_login, password).await.map_err(refused)?;
    }
    match app_credentials(settings)? {
        Some((id, secrets)) => github_app(settings, app, network, id, secrets)
            .await
            .context("The App that TRACEGATE_GITHUB_APP_ID names cannot be used"),
        None => Ok(()),
    }
}

fn app_credentials(settings: &Settings) -> Result<Option<(i64, AppSecrets)>, UsageError> {
    let webhook_secret = settings.github_app_webhook_secret.clone();
    match (settings.github_app_id, settings.github_app_key.clone(), settings.github_app_client_secret.clone()) {
        (Some(id), Some(pem), Some(client_secret)) => {
            Ok(Some((id, AppSecrets { pem, client_secret, webhook_secret })))
        }
        (None, None, None) if webhook_secret.is_none() => Ok(None),
        _ => Err(UsageError(
            "The GitHub App is only partly configured. Set TRACEGATE_GITHUB_APP_ID, TRACEGATE_GITHUB_APP_KEY and \
             TRACEGATE_GITHUB_APP_CLIENT_SECRET."
                .to_owned(),
        )),
    }
}

/// Only the first start asks GitHub, so that an outage there keeps no server from starting later.
async fn github_app(
    settings: &Settings,
    app: &App,
    network: &Network,
    id: i64,
    secrets: AppSecrets,
) -> Result<()> {
    let host = &settings.github_app_host;
    let mut instance = app.store.db().settings().await?;
    match app.store.db().github_app_on(host).await? {
        Some(known) if known.github_id == id => {
            // A key that cannot sign must not replace one that can.
            AppClient::new(network.client(&instance.egress)?, host, id, &secrets.pem)?;
            let mut tx = app.store.begin().await?;
            tx.replace_app_secrets(&app.vault, &known, &secrets).await?;
            Ok(tx.commit().await?)
        }
        Some(other) => bail!(
            "{} has the App {} already. Start without these settings, and remove it under Administration.",
            Endpoint::of(host),
            other.github_id
        ),
        None => {
            let is_refused = network.client(&instance.egress)?.check(host).await.is_err();
            instance.egress.listed.extend(is_refused.then(|| Endpoint::of(host)));
            let client = AppClient::new(network.client(&instance.egress)?, host, id, &secrets.pem)?;
            let described = client.describe(secrets).await?;
            let mut tx = app.store.begin().await?;
            if is_refused {
                tx.save_settings(&instance).await?;
            }
            match tx.create_github_app(&app.vault, host, &described, Payer::Nobody).await {
                // Another server was first.
                Err(tracegate_store::Error::Duplicate) => Ok(()),
                Err(error) => Err(error.into()),
                Ok(_) => {
                    tx.audit(&By::service("settings"), Deed::AppCreated, None, described.html_url.as_str())
                        .await?;
                    Ok(tx.commit().await?)
                }
            }
        }
    }
}
