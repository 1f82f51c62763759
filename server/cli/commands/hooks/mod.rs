//! Has Claude Code and Codex send their sessions by themselves, for the clones that the person chose.

mod event;
mod harness;
mod spool;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use tracegate_domain::counted;

use self::harness::{Harness, Installed};
use crate::failure::UsageError;
use crate::laptop::checkout::{Checkout, Choice};
use crate::laptop::server::Server;
use crate::laptop::state::{LINEAGE, Logins, OptIns, state_folder};
use crate::settings::{Flags, Settings};
use crate::{runtime, terminal};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Opts this clone in, and adds the hooks to your settings
    Install {
        /// Only this one [default: each that you have used]
        #[arg(long)]
        harness: Option<Harness>,
        #[command(flatten)]
        choice: Choice,
    },
    /// Opts this clone out, and removes the hooks with the last one
    Uninstall {
        /// Opts every clone out
        #[arg(long)]
        all: bool,
    },
    /// Shows the hooks, the clones that are opted in, and the sessions that are not sent
    Status,
    /// Sends the sessions that are waiting
    Send {
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// What a harness calls
    #[command(hide = true)]
    Run { harness: Harness },
}

pub fn run(flags: &Flags, task: Task) -> Result<ExitCode> {
    match task {
        Task::Install { harness, choice } => {
            runtime::run(flags, async |settings| install(settings, harness, &choice).await)
        }
        Task::Uninstall { all } => uninstall(all).map(|()| ExitCode::SUCCESS),
        Task::Status => status().map(|()| ExitCode::SUCCESS),
        Task::Send { detached } => {
            runtime::run(flags, async |settings| spool::send(settings, detached).await)
        }
        Task::Run { harness } => {
            // The agent reads standard output and obeys the exit code, so a failure shows in neither.
            event::take(harness).unwrap_or_else(|error| crate::failure::print(&error));
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn print(lines: &[String]) -> Result<()> {
    terminal::print(Vec::from_iter(lines.iter().map(|line| terminal::inert(line))).join("\n"))
}

/// A clone as a person knows it.
fn shown(clone: &Path) -> std::path::Display<'_> {
    clone.parent().filter(|_| clone.ends_with(".git")).unwrap_or(clone).display()
}

async fn install(settings: &Settings, only: Option<Harness>, choice: &Choice) -> Result<()> {
    let used = Harness::value_variants().iter().copied().filter(|harness| harness.is_used());
    let harnesses: Vec<_> = only.map_or_else(|| used.collect(), |harness| vec![harness]);
    let none = "Neither Claude Code nor Codex has a folder for this user. Name one with --harness.";
    ensure!(!harnesses.is_empty(), UsageError(none.to_owned()));
    let checkout = Checkout::at(Path::new("."))?;
    let (_, target) = checkout.target(settings, choice).await?;
    // A hook has only the stored token.
    Server::remembered(settings, &target.server)?.user().await?;

    let (mut opt_ins, mut lines) = (OptIns::load()?, Vec::new());
    for harness in harnesses {
        harness.install()?;
        lines.push(format!("{harness}: the hooks are in {}.", harness.file()?.display()));
        lines.extend(
            (harness == Harness::Codex)
                .then(|| "  Codex runs them once you trust them there, with /hooks.".into()),
        );
    }
    lines.push(format!("Sessions that begin in {} are now sent to {target}.", shown(&checkout.id)));
    opt_ins.add(checkout.id, target)?;
    print(&lines)
}

fn uninstall(all: bool) -> Result<()> {
    let mut opt_ins = OptIns::load()?;
    let here = (!all).then(|| Checkout::at(Path::new("."))).transpose()?;
    let gone = opt_ins.0.extract_if(.., |clone, _| here.as_ref().is_none_or(|here| here.id == *clone));
    let mut lines: Vec<_> =
        gone.map(|(clone, _)| format!("Sessions in {} are no longer sent.", shown(&clone))).collect();
    opt_ins.save()?;
    spool::tidy(&opt_ins)?;
    if opt_ins.0.is_empty() {
        Harness::value_variants().iter().try_for_each(|harness| harness.uninstall())?;
        std::fs::remove_dir_all(state_folder(LINEAGE)?).ok();
        lines.push("No clone is opted in, so the hooks are removed.".to_owned());
    } else {
        lines.push(format!(
            "The hooks stay for {}; --all removes them.",
            counted(opt_ins.0.len(), "other clone")
        ));
    }
    print(&lines)
}

fn status() -> Result<()> {
    let (opt_ins, logins, mut lines) = (OptIns::load()?, Logins::load()?, Vec::new());
    for harness in Harness::value_variants() {
        let state = match harness.installed()? {
            Installed::Yes => "installed",
            Installed::No => "not installed",
            Installed::Otherwise => "incomplete, or for another copy of tracegate; install again",
        };
        lines.push(format!("{harness}: {state} ({})", harness.file()?.display()));
    }
    for (clone, target) in &opt_ins.0 {
        let has_token = logins.0.iter().any(|(server, _)| *server == target.server);
        let remark = if has_token { "" } else { ", where you are not logged in" };
        lines.push(format!("{} is sent to {target}{remark}", shown(clone)));
    }
    lines.extend(
        opt_ins.0.is_empty().then(|| "No clone is opted in. Run `tracegate hooks install` in one.".into()),
    );
    let unsent = spool::tidy(&opt_ins)?;
    lines.extend(unsent.iter().map(|(_, entry)| entry.to_string()));
    lines.extend(unsent.is_empty().then(|| "No session is waiting.".into()));
    print(&lines)
}
