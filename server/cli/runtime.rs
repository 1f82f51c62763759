//! What the commands that use a database or the network start with.

use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::settings::{Flags, Settings};
use crate::telemetry::{Telemetry, start_log};

pub fn run(flags: &Flags, command: impl AsyncFnOnce(&Settings) -> Result<()>) -> Result<ExitCode> {
    let settings = Settings::load(flags)?;
    block_on(&settings, command(&settings)).map(|()| ExitCode::SUCCESS)
}

/// For the service's processes, which alone have traces and metrics.
pub fn serve(flags: &Flags, command: impl AsyncFnOnce(&Settings) -> Result<()>) -> Result<ExitCode> {
    run(flags, async |settings| {
        let telemetry = Telemetry::start(settings)?;
        let outcome = command(settings).await;
        telemetry.stop().await;
        outcome
    })
}

pub fn block_on<T>(settings: &Settings, work: impl Future<Output = Result<T>>) -> Result<T> {
    start_log(settings)?;
    let runtime = tokio::runtime::Runtime::new().context("The process cannot start its threads")?;
    let outcome = runtime.block_on(work);
    // A fetch or a parse that nobody waits for must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
