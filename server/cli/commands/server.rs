use crate::database;
use crate::service::{self, Service};
use crate::settings::Settings;

pub async fn run(settings: &Settings) -> anyhow::Result<()> {
    let listener = service::bind(settings).await?;
    let service = Service::open(settings, database::ready(settings).await?).await?;
    service.run(service.web(listener)).await
}
