//! The checks that need no database.

use std::io::ErrorKind;
use std::net::IpAddr;

use anyhow::{Context, Result, bail};
use tracegate_domain::Endpoint;
use tracegate_net::ProxySettings;
use tracegate_sandbox::Sandbox;
use url::Host;

use super::Health;
use crate::platform::is_open_to_others;
use crate::settings::{Settings, unknown_variables};
use crate::{master_key, outside};

pub fn settings(settings: &Settings) -> Result<Health> {
    let unknown = unknown_variables();
    Ok(match &settings.file {
        _ if !unknown.is_empty() => {
            Health::Warning(format!("No setting is called {}. Check the spelling.", unknown.join(" or ")))
        }
        Some(file) => Health::Ok(format!("From flags, variables and {}.", file.display())),
        None => Health::Ok("From flags and variables; there is no settings file.".to_owned()),
    })
}

pub fn data_dir(settings: &Settings) -> Result<Health> {
    let path = settings.data_dir()?;
    let shown = path.display();
    let metadata = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok(Health::Warning(format!(
                "{shown} does not exist yet. The first command that needs it makes it."
            )));
        }
        other => other.with_context(|| format!("{shown} cannot be read"))?,
    };
    if let Err(error) = tempfile::tempfile_in(&path) {
        bail!("{shown} cannot be written to: {}. Mend that, or set TRACEGATE_DATA_DIR.", error.kind());
    }
    Ok(match is_open_to_others(&metadata) {
        Some(true) => Health::Warning(format!("Other users may look into {shown}. Run `chmod 700` on it.")),
        Some(false) => Health::Ok(format!("{shown} is writable, and private.")),
        None => Health::NotChecked(format!("{shown} is writable. Its access list was not read.")),
    })
}

pub fn key_file(settings: &Settings) -> Result<Health> {
    let Some(path) = master_key::file(settings)? else {
        return Ok(Health::Ok("None is needed: the key is among the settings.".to_owned()));
    };
    let shown = path.display();
    Ok(match path.metadata() {
        Ok(metadata) => match is_open_to_others(&metadata) {
            Some(true) => Health::Warning(format!("Other users may read {shown}. Run `chmod 600` on it.")),
            Some(false) => Health::Ok(format!("Only its owner may read {shown}.")),
            None => Health::NotChecked(format!("The access list of {shown} was not read.")),
        },
        Err(error) if settings.master_key_file.is_some() => bail!("{shown} cannot be found: {error}."),
        Err(_) => Health::NotChecked(format!("There is no file {shown}.")),
    })
}

/// Reviews need no sandbox, so a host without one only earns a warning.
pub fn sandbox(settings: &Settings) -> Result<Health> {
    let isolation = match Sandbox::new(settings.sandbox_config()?) {
        Ok(sandbox) => sandbox.isolation(),
        Err(unavailable) => return Ok(Health::Warning(format!("Autofix can run no tests. {unavailable}"))),
    };
    let enforced = format!("Enforced: {}.", isolation.enforced.join("; "));
    Ok(Health::Ok(match &isolation.lacking[..] {
        [] => enforced,
        lacking => {
            format!("{enforced} Lacking: {}. docs/sandbox.md says how to add them.", lacking.join("; "))
        }
    }))
}

pub fn network(settings: &Settings) -> Result<Health> {
    settings.network()?;
    let bundle = match &settings.ca_bundle {
        Some(path) => format!("The CA bundle {} is valid.", path.display()),
        None => "No CA bundle is added.".to_owned(),
    };
    let ProxySettings { https, http, all, .. } = ProxySettings::from_env();
    let proxy = if https.or(http).or(all).is_some() {
        "The proxy's address is well formed."
    } else {
        "No proxy is set."
    };
    Ok(Health::Ok(format!("{bundle} {proxy}")))
}

pub fn public_url(settings: &Settings) -> Result<Health> {
    let url = settings.public_url(settings.listen)?;
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => IpAddr::V6(address).to_canonical().is_loopback(),
        Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
        None => false,
    };
    let shown = Endpoint::of(&url);
    Ok(if is_loopback {
        Health::Warning(format!(
            "{shown} is loopback, so no webhook arrives and repositories are polled. Set TRACEGATE_PUBLIC_URL for a team."
        ))
    } else if url.scheme() == "http" {
        Health::Warning(format!(
            "{shown} is not encrypted, so passwords travel in the clear. Put a TLS proxy in front."
        ))
    } else {
        Health::Ok(format!("Links and webhooks use {shown}."))
    })
}

pub async fn model(settings: &Settings) -> Result<Health> {
    let Some(profile) = settings.model_profile()? else {
        return Ok(Health::NotChecked(
            "`tracegate review` has no model. The service's are tested on its pages.".to_owned(),
        ));
    };
    Ok(Health::Ok(
        outside::test_model(settings.network()?.unrestricted()?, profile, settings.model_secrets()).await?,
    ))
}
