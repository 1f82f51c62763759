//! Runs the static checks on real history, and on renames made at random. See docs/static-findings.md.

mod project;
mod releases;
mod renames;

use std::error::Error;
use std::path::{Path, PathBuf};

use clap::Parser;
use project::Project;
use renames::Called;
use serde::Deserialize;
use tracegate_git::Repository;
use tracegate_llm::{find_secrets, is_secret_path, mask};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Parser)]
enum Task {
    /// Print the findings between each revision and the next, to be read.
    Releases { repository: PathBuf, revisions: Vec<String> },
    /// Rename functions that have callers, one at a time, and print the share that is caught.
    Renames {
        repository: PathBuf,
        /// The calls at HEAD, as for the `accuracy` benchmark.
        truth: PathBuf,
        /// How many free functions to rename, and how many methods.
        #[arg(long, default_value_t = 100)]
        count: usize,
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
}

#[derive(Deserialize)]
struct Site {
    name: String,
    targets: Vec<(String, u32)>,
}

fn called(truth: &Path) -> Result<Vec<Called>> {
    let mut all = Vec::new();
    for line in std::fs::read_to_string(truth)?.lines() {
        let Site { name, targets } = serde_json::from_str(line)?;
        all.extend(targets.into_iter().map(|(path, line)| Called { path, line, name: name.clone() }));
    }
    Ok(all)
}

fn main() -> Result<()> {
    let (flag, arguments): (Vec<_>, Vec<_>) = std::env::args_os().partition(|argument| argument == "--bench");
    // `cargo test --all-targets` starts this program without the flag, and a plain `cargo bench` with no task.
    if flag.is_empty() || arguments.len() == 1 {
        return Ok(());
    }
    match Task::parse_from(arguments) {
        Task::Releases { repository, revisions } => releases::run(Project::open(&repository)?, &revisions),
        Task::Renames { repository, truth, count, seed } => {
            renames::run(Project::open(&repository)?, &called(&truth)?, count, seed)
        }
    }
}
