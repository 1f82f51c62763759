//! Scores the call graph against the calls that a language's own tooling finds. See docs/accuracy.md.

mod lsif;
mod score;

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use score::{Edge, Score, Site};
use serde::de::DeserializeOwned;

#[derive(Parser)]
enum Task {
    /// Index a git repository, and print the precision and the recall of its calls.
    Score { repository: PathBuf, truth: PathBuf },
    /// Print the truth that is in the output of `rust-analyzer lsif`.
    Lsif { dump: PathBuf },
}

fn json_lines<T: DeserializeOwned>(path: &Path) -> Result<impl Iterator<Item = Result<T>>> {
    let problem = || format!("Cannot read {} as lines of JSON.", path.display());
    let file = BufReader::new(File::open(path).with_context(problem)?);
    Ok(serde_json::Deserializer::from_reader(file).into_iter().map(move |line| line.with_context(problem)))
}

fn index(repository: &Path) -> Result<Vec<Edge>> {
    let folder = tempfile::tempdir()?;
    let edges = folder.path().join("edges.jsonl");
    let mut tracegate = Command::new(env!("CARGO_BIN_EXE_tracegate"));
    tracegate.arg("index").arg(repository).arg("--edges").arg(&edges).stdout(Stdio::null());
    tracegate.env("TRACEGATE_DATA_DIR", folder.path());
    ensure!(tracegate.status()?.success(), "{} could not be indexed.", repository.display());
    json_lines(&edges)?.collect()
}

fn print_scores(repository: &Path, truth: &Path) -> Result<()> {
    let sites: Vec<Site> = json_lines(truth)?.collect::<Result<_>>()?;
    ensure!(
        sites.iter().any(|site| !site.targets.is_empty()),
        "No call in {} has a target.",
        truth.display()
    );
    let edges = index(repository)?;
    let share = |part: usize, whole: usize| match whole {
        0 => "nothing was judged".to_owned(),
        _ => format!("{:.4} ({part} of {whole})", part as f64 / whole as f64),
    };
    for statuses in [&["confirmed"][..], &["confirmed", "inferred"]] {
        let chosen = edges.iter().filter(|edge| statuses.contains(&edge.status.as_str()));
        let Score { judged, right, findable, found } = score::score(&sites, chosen);
        let (precision, recall) = (share(right, judged), share(found, findable));
        println!("{:<24}precision: {precision:<28}recall: {recall}", statuses.join(" and "));
    }
    Ok(())
}

fn main() -> Result<()> {
    let (flag, arguments): (Vec<_>, Vec<_>) = std::env::args_os().partition(|argument| argument == "--bench");
    // `cargo test --all-targets` starts this program without the flag, and a plain `cargo bench` with no task.
    if flag.is_empty() || arguments.len() == 1 {
        return Ok(());
    }
    match Task::parse_from(arguments) {
        Task::Score { repository, truth } => print_scores(&repository, &truth),
        Task::Lsif { dump } => lsif::calls(json_lines(&dump)?)?.iter().try_for_each(|site| {
            println!("{}", serde_json::to_string(site)?);
            Ok(())
        }),
    }
}
