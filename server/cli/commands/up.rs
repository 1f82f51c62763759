use crate::service::{self, Service};
use crate::settings::Settings;
use crate::{database, master_key};

pub async fn run(settings: &Settings) -> anyhow::Result<()> {
    let listener = service::bind(settings).await?;
    let (store, _) = database::migrated(settings).await?;
    master_key::make_if_first(settings, &store).await?;
    let service = Service::open(settings, store).await?;
    let worker = service.worker()?;
    service.run(async { tokio::try_join!(service.web(listener), worker).map(drop) }).await
}
