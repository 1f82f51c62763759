use crate::service::Service;
use crate::settings::Settings;
use crate::{database, terminal};

pub async fn run(settings: &Settings) -> anyhow::Result<()> {
    let service = Service::open(settings, database::ready(settings).await?).await?;
    let worker = service.worker()?;
    let announced = async {
        terminal::print("TraceGate worker is running")?;
        worker.await
    };
    service.run(announced).await
}
