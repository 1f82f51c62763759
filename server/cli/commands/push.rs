//! Sends one session to its repository's server, and waits for the verdict.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use tracegate_domain::SessionStatus;

use super::review::{NOT_COMPLETE, readable};
use super::verify::inputs::Transcript;
use super::verify::last;
use crate::failure::UsageError;
use crate::laptop::bundle::{self, Bundle};
use crate::laptop::checkout::{Checkout, Choice};
use crate::runtime;
use crate::settings::{Flags, Settings};
use crate::terminal::{self, inert};

pub const EXIT_CODES: &str = "\
Exit codes: 0 it is verified, whatever the verdict; 1 the server refused it or cannot be reached; 2 usage error; 3 it is stored, but not verified.";
const POLL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[group(id = "push")]
pub struct Arguments {
    /// The root agent's transcript; its delegates' files are found beside it
    #[arg(required_unless_present = "last", conflicts_with = "last")]
    transcript: Option<PathBuf>,
    /// Takes your newest session that began in this checkout
    #[arg(long)]
    last: bool,
    #[command(flatten)]
    choice: Choice,
    /// The branch that the agent worked on [default: the one that is checked out]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// How long to wait for the verdict
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    wait: u64,
}

pub fn run(flags: &Flags, arguments: &Arguments) -> Result<ExitCode> {
    let settings = Settings::load(flags)?;
    runtime::block_on(&settings, push(&settings, arguments))
}

async fn push(settings: &Settings, arguments: &Arguments) -> Result<ExitCode> {
    let unusable = |error| UsageError(crate::failure::describe(&error));
    let checkout = Checkout::at(Path::new("."))?;
    let transcript = match &arguments.transcript {
        Some(path) => Transcript::at(path).map_err(unusable)?,
        None => newest_in(&checkout)?,
    };
    let (server, target) = checkout.target(settings, &arguments.choice).await?;
    let branch = arguments.branch.clone().or(checkout.repository.current_branch()?);
    let bundle = Bundle::pack(&transcript).map_err(unusable)?;
    let mut sent = bundle.send(&server, &target, branch.as_deref()).await?;
    terminal::print(inert(&sent.url))?;

    let (path, started) =
        (format!("/repositories/{}/sessions/{}", target.repository, sent.id), Instant::now());
    while sent.status == SessionStatus::Verifying && started.elapsed().as_secs() < arguments.wait {
        tokio::time::sleep(POLL).await;
        sent = server.get(&path).await?;
    }
    terminal::print(readable::verdict(&sent.verdict))?;
    Ok(if sent.status == SessionStatus::Verified { ExitCode::SUCCESS } else { NOT_COMPLETE.into() })
}

/// Another project's session is not for this repository's maintainers to read.
fn newest_in(checkout: &Checkout) -> Result<Transcript, UsageError> {
    let mut sessions = last::newest_first().into_iter().filter_map(|path| Transcript::at(&path).ok());
    sessions
        .find(|session| {
            bundle::project(session).is_some_and(|root| Checkout::holds(&checkout.id, root.as_ref()))
        })
        .ok_or_else(|| {
            UsageError("None of your sessions began in this checkout. Name a transcript.".to_owned())
        })
}
