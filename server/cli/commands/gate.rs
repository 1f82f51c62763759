//! Waits for a pull request's gate on a server, and exits by it.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tracegate_domain::{CommitSha, Endpoint, Gate, GateEffect, GateStatus};

use super::review::readable;
use crate::failure::{self, UsageError};
use crate::laptop::server::{Server, pull_of};
use crate::runtime;
use crate::settings::{Flags, Settings};
use crate::terminal::{self, DIM, inert, paint};

pub const EXIT_CODES: &str = "Exit codes: 0 it passes, or only reports; 1 it fails; 2 usage error; 3 it is incomplete, or cannot be had.";
const INCOMPLETE: u8 = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// For a push whose webhook has not arrived, or a server that restarts.
const GRACE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
#[group(id = "gate")]
pub struct Arguments {
    /// The pull request's page in TraceGate
    url: String,
    /// The full id of the pull request's head; the gate of any other head does not count
    #[arg(long, value_name = "SHA")]
    head: CommitSha,
    /// How long to wait for reviews and verifications that are under way
    #[arg(long, value_name = "SECONDS", default_value = "1800")]
    timeout: u64,
    /// Writes the server's signed record of the gate
    #[arg(long, value_name = "FILE")]
    attest: Option<PathBuf>,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

pub fn run(flags: &Flags, arguments: &Arguments) -> Result<ExitCode> {
    let settings = Settings::load(flags)?;
    Ok(runtime::block_on(&settings, wait(&settings, arguments)).unwrap_or_else(|error| {
        failure::print(&error);
        failure::exit_code(&error, INCOMPLETE.into())
    }))
}

struct Seen {
    gate: Gate,
    whole: Value,
    is_final: bool,
    signed: Option<Vec<u8>>,
}

async fn look(server: &Server, path: &str, arguments: &Arguments, may_wait: bool) -> Result<Seen> {
    let answer = server.get_bytes(path).await?;
    let (gate, whole): (Gate, Value) = (server.parse(&answer)?, server.parse(&answer)?);
    let head = gate.head.map_or("unknown".to_owned(), |head| head.short());
    ensure!(
        gate.head == Some(arguments.head),
        "The pull request's head on the server is {head}, not the one that was named."
    );
    let is_final = !may_wait || !gate.pending || gate.status == GateStatus::Fail;
    let attestation = format!("{path}/attestation?head={}&status={}", arguments.head, gate.status);
    let signed = if is_final && arguments.attest.is_some() {
        Some(server.get_bytes(&attestation).await?)
    } else {
        None
    };
    Ok(Seen { gate, whole, is_final, signed })
}

async fn wait(settings: &Settings, arguments: &Arguments) -> Result<ExitCode> {
    let (endpoint, pull) = pull_of(&arguments.url)?;
    let (server, path) = (Server::named(settings, &endpoint)?, format!("{pull}/gate"));
    let (started, timeout) = (Instant::now(), Duration::from_secs(arguments.timeout));
    let mut last_answer = started;
    let Seen { gate, whole, signed, .. } = loop {
        let may_wait = started.elapsed() < timeout;
        match look(&server, &path, arguments, may_wait).await {
            Ok(seen) if seen.is_final => break seen,
            Ok(_) => last_answer = Instant::now(),
            Err(error) if may_wait && last_answer.elapsed() < GRACE && !error.is::<UsageError>() => {}
            Err(error) => return Err(error),
        }
        tokio::time::sleep((started.elapsed() / 10).clamp(Duration::from_millis(100), LONGEST_PAUSE)).await;
    };
    if let Some((file, signed)) = arguments.attest.as_ref().zip(signed) {
        std::fs::write(file, signed)
            .with_context(|| format!("The attestation cannot be written to {}", file.display()))?;
    }
    if arguments.json {
        terminal::print_json(&whole)
    } else {
        terminal::print(render(&gate, &server.endpoint))
    }?;
    Ok(match gate.status {
        _ if gate.report_only => ExitCode::SUCCESS,
        GateStatus::Pass => ExitCode::SUCCESS,
        GateStatus::Fail => ExitCode::FAILURE,
        GateStatus::Incomplete => INCOMPLETE.into(),
    })
}

fn render(gate: &Gate, server: &Endpoint) -> String {
    let mut text = readable::verdict(&gate.verdict);
    for reason in &gate.reasons {
        text += &format!("\n  {:<18} {}", reason.effect.as_str().replace('_', " "), inert(&reason.text));
        if reason.effect != GateEffect::Holds {
            text += &format!("\n  {:<18} {}", "", paint(DIM, inert(&format!("{server}{}", reason.url))));
        }
    }
    text
}
