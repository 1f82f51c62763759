use anyhow::Result;

use super::Health;
use crate::settings::Settings;

pub async fn provider(settings: &Settings) -> Result<Health> {
    let Some(provider) = settings.oidc()? else {
        if !settings.passwords {
            let doubt = "Passwords are off, and no OpenID Connect provider is set. Without a GitHub App, nobody can sign in.";
            return Ok(Health::Warning(doubt.to_owned()));
        }
        return Ok(Health::Ok("No OpenID Connect provider is set, so there is none to reach.".to_owned()));
    };
    provider.check(settings.network()?.unrestricted()?).await?;
    let callback = settings.public_url(settings.listen)?.join(tracegate_web::SIGN_ON_CALLBACK)?;
    Ok(Health::Ok(format!(
        "{} describes itself. Only a sign-in shows whether it knows this client, and {callback} as its redirect.",
        provider.issuer
    )))
}
