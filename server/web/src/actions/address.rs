//! Addresses as people type them, and whether the service may contact them.

use tracegate_domain::{Cause, CauseKind, EgressPolicy, Endpoint};
use tracegate_store::Deed;
use url::Url;

use super::one_line;
use crate::App;
use crate::auth::Caller;
use crate::error::{AppError, Result};

const MAX_CHARACTERS: usize = 2_000;

/// Without a scheme, https is meant. The error never repeats the text, which may hold a password.
pub fn parse(what: &str, text: &str) -> Result<Url> {
    let text = one_line(what, text, MAX_CHARACTERS)?;
    let url = Url::parse(&if text.contains("://") { text } else { format!("https://{text}") });
    let mut url = url.map_err(|error| AppError::invalid(format!("{what} is not a URL: {error}.")))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(AppError::invalid(format!("{what} must start with https:// or http://.")));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(AppError::invalid(format!("{what} must not hold a user name or a password.")));
    }
    url.set_fragment(None);
    Ok(url)
}

/// Refuses an address that the service may not contact, unless an administrator asks to list it.
pub async fn admit(app: &App, caller: &Caller, url: &Url, list_it: bool) -> Result<EgressPolicy> {
    if list_it && !caller.is_admin() {
        return Err(AppError::forbidden("Only an administrator can list an endpoint."));
    }
    let mut settings = app.store.db().settings().await?;
    let Err(refusal) = app.outside.check_address(&settings.egress, url).await else {
        return Ok(settings.egress);
    };
    settings.egress.listed.push(Endpoint::of(url));
    // Listing is neither done nor suggested where it would not help.
    app.outside.check_address(&settings.egress, url).await?;
    if list_it {
        let mut tx = app.store.begin().await?;
        tx.save_settings(&settings).await?;
        caller.commit(tx, Deed::EndpointListed, &Endpoint::of(url).to_string()).await?;
        Ok(settings.egress)
    } else if caller.is_admin() && refusal.kind == CauseKind::Egress {
        let shortcut = "Or tick the box that lists it (`list_endpoint`), and send this again.";
        Err(Cause::new(refusal.kind, format!("{} {shortcut}", refusal.message)).into())
    } else {
        Err(refusal.into())
    }
}
