use tracegate_domain::counted;

use crate::settings::Settings;
use crate::{database, terminal};

pub async fn run(settings: &Settings) -> anyhow::Result<()> {
    let (store, applied) = database::migrated(settings).await?;
    terminal::print(format!(
        "The {} schema is up to date; applied {}.",
        store.product(),
        counted(applied, "step")
    ))
}
