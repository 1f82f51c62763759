//! Prints the open findings of a local review, or of a pull request on a server.

mod remote;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use tracegate_domain::{CommitSha, Finding, RunStatus, Verdict, agent_prompt};
use tracegate_git::Repository;

use super::review::last::LastReview;
use super::review::target::current_branch;
use super::review::{NOT_COMPLETE, readable};
use crate::failure::{self, UsageError};
use crate::settings::{Flags, Settings};
use crate::terminal::{self, DIM, inert, paint};
use crate::{cache, runtime};

pub const EXIT_CODES: &str = "\
A server takes an API token, which is TRACEGATE_API_TOKEN or else the one from `tracegate login`.
Exit codes: 0 the review is complete and current, 2 usage error, 3 it is not, or cannot be read.";

#[derive(clap::Args)]
#[group(id = "findings")]
pub struct Arguments {
    /// A repository, or the address of a pull request's page on a TraceGate server
    #[arg(default_value = ".", value_name = "PATH|URL")]
    source: String,
    /// Prints JSON, which also holds the folded findings
    #[arg(long)]
    json: bool,
    /// Prints a prompt for a coding agent
    #[arg(long, conflicts_with = "json")]
    prompt: bool,
    /// Also prints the findings that are folded away, such as style remarks
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Listing {
    /// Of the newest review; null if there is none.
    status: Option<RunStatus>,
    stale: bool,
    verdict: Verdict,
    head: Option<CommitSha>,
    /// Which change it is, in words.
    change: String,
    /// As JSON, since a server says more of each than a review does.
    findings: Vec<Value>,
}

pub fn run(flags: &Flags, arguments: &Arguments) -> Result<ExitCode> {
    let settings = Settings::load(flags)?;
    Ok(runtime::block_on(&settings, list(&settings, arguments)).unwrap_or_else(|error| {
        failure::print(&error);
        failure::exit_code(&error, NOT_COMPLETE.into())
    }))
}

async fn list(settings: &Settings, arguments: &Arguments) -> Result<ExitCode> {
    let listing = if arguments.source.contains("://") {
        remote::listing(settings, &arguments.source).await?
    } else {
        local(settings, Path::new(&arguments.source)).await?
    };
    let findings: Vec<Finding> =
        listing.findings.iter().cloned().map(serde_json::from_value).collect::<Result<_, _>>()?;
    if arguments.json {
        terminal::print_json(&listing)?;
    } else if arguments.prompt {
        let wanted = findings.iter().filter(|finding| arguments.all || finding.folded.is_none());
        terminal::print(agent_prompt(&listing.verdict, wanted).trim_end())?;
    } else {
        let headline =
            format!("{}\n{}", readable::verdict(&listing.verdict), paint(DIM, inert(&listing.change)));
        terminal::print(
            [vec![headline], readable::findings(&findings, arguments.all)].concat().join("\n\n"),
        )?;
    }
    let is_current = listing.status == Some(RunStatus::Complete) && !listing.stale;
    Ok(if is_current { ExitCode::SUCCESS } else { NOT_COMPLETE.into() })
}

async fn local(settings: &Settings, path: &Path) -> Result<Listing> {
    let repository = Repository::open(path)?;
    let branch = current_branch(&repository)?;
    let last: Option<LastReview> = cache::with(settings, &repository, async |store, repo| {
        Ok(store.db().last_local_review(repo, &branch).await?)
    })
    .await?;
    let never =
        || UsageError("No review of this repository is remembered. Run `tracegate review` first.".into());
    let last = last.ok_or_else(never)?;
    let stale = last.is_stale(&repository)?;
    Ok(Listing {
        status: Some(last.status),
        verdict: Verdict::of(last.status, stale, &last.tally),
        stale,
        head: Some(last.head),
        change: format!("{} against {}", last.branch, last.base),
        findings: last.open.iter().map(serde_json::to_value).collect::<Result<_, _>>()?,
    })
}
