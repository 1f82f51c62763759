//! The advisory on a local range, without a review.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use tracegate_domain::Advisory;
use tracegate_jobs::pipeline::{self, Diff};
use tracegate_review::Background;

use super::recorder::LocalRecorder;
use super::target::{Range, Target};
use super::{NOT_COMPLETE, subject};
use crate::settings::{Flags, Settings};
use crate::{cache, failure, runtime, terminal};

pub const EXIT_CODES: &str = "\
It needs no model, and asks a configured one only about evidence that the rules cannot read.
Exit codes: 0 whatever the advice, 2 usage error, 3 no advisory could be made.";

#[derive(clap::Args)]
#[group(id = "advise")]
pub struct Arguments {
    #[command(flatten)]
    range: Range,
    /// Prints JSON, and not Markdown
    #[arg(long)]
    json: bool,
}

pub fn run(flags: &Flags, arguments: &Arguments) -> Result<ExitCode> {
    let settings = Settings::load(flags)?;
    let printed = runtime::block_on(&settings, advise(&settings, arguments)).and_then(|advisory| {
        if arguments.json {
            return terminal::print_json(&advisory);
        }
        let markdown = tracegate_web::advisory_markdown(&advisory);
        terminal::print(markdown.lines().map(terminal::inert).collect::<Vec<_>>().join("\n"))
    });
    Ok(match printed {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            failure::print(&error);
            failure::exit_code(&error, NOT_COMPLETE.into())
        }
    })
}

async fn advise(settings: &Settings, arguments: &Arguments) -> Result<Advisory> {
    let model = settings.model()?;
    let Target { repository, merge_base, head, default_head, left_out, .. } = Target::of(&arguments.range)?;
    let diff = Diff { default_head, ..Diff::between(repository, merge_base, head).await?.0 };
    let (subject, recorder) = (subject(&diff)?, Arc::new(LocalRecorder::open(None, true)?));
    let input = cache::with(settings, &diff.repository, async |store, repo| {
        pipeline::input(store, repo, subject.clone(), Background::default(), diff.clone(), &*recorder).await
    })
    .await?;
    let advised = tracegate_review::advise(input, model, recorder).await;
    let mut advisory = advised.map_err(|cause| anyhow::anyhow!(cause.message))?;
    advisory.missing.extend(left_out.iter().map(|(path, why)| format!("{path} was not read. {why}")));
    Ok(advisory)
}
