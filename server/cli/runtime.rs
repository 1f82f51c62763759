//! What the commands that use a database or the network start with.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, Result};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::settings::{Flags, Settings};

pub fn run(flags: &Flags, command: impl AsyncFnOnce(&Settings) -> Result<()>) -> Result<ExitCode> {
    let settings = Settings::load(flags)?;
    block_on(&settings, command(&settings)).map(|()| ExitCode::SUCCESS)
}

pub fn block_on<T>(settings: &Settings, work: impl Future<Output = Result<T>>) -> Result<T> {
    let log = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_ansi(io::stderr().is_terminal());
    tracing_subscriber::registry()
        .with(settings.log.clone())
        .with(log.log_internal_errors(false))
        .try_init()?;

    let runtime = tokio::runtime::Runtime::new().context("The process cannot start its threads")?;
    let outcome = runtime.block_on(work);
    // A fetch or a parse that nobody waits for must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
