//! Indexes a commit into the cache, and resolves its graph.

mod counts;
mod edges;

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tracegate_domain::IndexProgress;
use tracegate_domain::{CommitSha, RepoId};
use tracegate_git::Repository;
use tracegate_jobs::{Indexed, JobError, index_commit};
use tracegate_store::Store;

use self::counts::Counts;
use crate::settings::Settings;
use crate::{cache, terminal};

#[derive(clap::Args)]
#[group(id = "index")]
pub struct Arguments {
    /// The repository, or a folder in it
    #[arg(default_value = ".")]
    path: PathBuf,
    /// The commit to index
    #[arg(long, default_value = "HEAD")]
    rev: String,
    /// Writes every edge of the graph to a file, as JSON lines
    #[arg(long, value_name = "FILE")]
    edges: Option<PathBuf>,
    /// Prints the counts as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(settings: &Settings, arguments: &Arguments) -> Result<()> {
    let repository = Repository::open(&arguments.path)?;
    let commit = repository.resolve(&arguments.rev)?;
    let index = async |store: &Store, repo| with_progress(store, repo, &repository, commit).await;
    // Freeing it all just before the exit would be a good part of the time that a small change takes.
    let indexed = Box::leak(Box::new(cache::with(settings, &repository, index).await?));
    if let Some(path) = &arguments.edges {
        File::create(path)
            .and_then(|file| edges::write(&indexed.snapshot, BufWriter::new(file)))
            .with_context(|| format!("The edges cannot be written to {}", path.display()))?;
    }
    let counts = Counts::of(indexed);
    if arguments.json { terminal::print_json(&counts) } else { terminal::print(counts.readable()) }
}

/// Shows a bar on a terminal, and nothing elsewhere.
pub async fn with_progress(
    store: &Store,
    repo: RepoId,
    repository: &Repository,
    commit: CommitSha,
) -> Result<Indexed, JobError> {
    let style = ProgressStyle::with_template("Indexing {wide_bar} {pos}/{len} files, {eta} left");
    let bar = ProgressBar::new(0).with_style(style.expect("the template is valid"));
    let bar = bar.with_finish(ProgressFinish::AndClear);
    let show = |IndexProgress { done, total }| {
        bar.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        })
    };
    index_commit(store, repo, repository, commit, &show).await
}
