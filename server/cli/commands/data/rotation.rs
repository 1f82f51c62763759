use std::time::Duration;

use anyhow::{Context, Result, bail};
use tracegate_domain::counted;
use tracegate_store::{By, Deed};

use crate::failure::UsageError;
use crate::settings::Settings;
use crate::{database, master_key, terminal, watch};

/// In this time every running process looks at the keys more than once.
const HEARING: Duration = watch::INTERVAL.saturating_mul(3);

pub async fn run(settings: &Settings, new_signing_key: bool) -> Result<()> {
    let store = database::ready(settings).await?;
    if !store.db().has_master_key().await? {
        bail!("The database has no master key yet. Its first start binds it to one.");
    }
    let (keys, place) = (master_key::checked(settings, &store).await?, master_key::place(settings)?);
    let offer = store.offer_key(&keys).await?;
    let has_work = offer.is_some() || store.db().is_rotation_unfinished().await?;
    if let Some(offer) = offer {
        terminal::note("Asking the running servers and workers whether they have the new key.");
        tokio::time::sleep(HEARING).await;
        store.switch_key(offer).await.context("The master key was not changed")?;
        store.db().audit(&By::operator(), Deed::MasterKeyRotated, None, "").await?;
        terminal::note("The new key is in use. Sealing all secrets anew.");
        tokio::time::sleep(HEARING).await;
    }

    let vault = store.db().open_vault(&keys).await?;
    let unfinished =
        "The new key is in use, but the old one still opens some secrets. Run this command again";
    let outcome = store.db().reseal(&vault).await.context(unfinished)?;
    if !has_work && outcome.resealed == 0 {
        let remedy = "Add one from `tracegate admin keygen` after the present one, on a line of its own or after a comma";
        bail!(UsageError(format!("There is no new key in {place}. {remedy}.")));
    }
    if new_signing_key {
        store.db().forget_signing_seed().await?;
        terminal::note(
            "Attestations are now signed with a new key. Give its public half to whoever checks them.",
        );
    }
    terminal::print(format!("Sealed {} anew.", counted(outcome.resealed, "value")))?;
    if !outcome.unreadable.is_empty() {
        let places: Vec<_> =
            outcome.unreadable.iter().map(|(column, count)| format!("{count} in {column}")).collect();
        bail!(
            "No key opens some values: {}. Enter or delete them, and run this command again.",
            places.join(", ")
        );
    }
    terminal::print(format!(
        "Take the old key out of {place}, and keep it for as long as the backups made under it."
    ))
}
