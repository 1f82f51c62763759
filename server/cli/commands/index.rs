use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use tracegate_domain::{CommitSha, counted};
use tracegate_git::Repository;
use tracegate_jobs::{Indexed, index_commit};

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
    /// Prints the counts as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Counts<'a> {
    commit: CommitSha,
    /// Those in an indexed language, the skipped ones included.
    files: usize,
    definitions: usize,
    imports: usize,
    parsed: usize,
    files_with_syntax_errors: usize,
    skipped: Vec<Skipped<'a>>,
}

#[derive(Serialize)]
struct Skipped<'a> {
    path: &'a str,
    reason: &'static str,
}

pub async fn run(settings: &Settings, arguments: &Arguments) -> Result<()> {
    let repository = Repository::open(&arguments.path)?;
    let commit = repository.resolve(&arguments.rev)?;
    let indexed = cache::with(settings, &repository, async |store, repo| {
        index_commit(store, repo, &repository, commit).await
    })
    .await?;
    let counts = Counts::of(&indexed);
    if arguments.json { terminal::print_json(&counts) } else { terminal::print(counts.readable()) }
}

impl<'a> Counts<'a> {
    fn of(Indexed { snapshot, parsed }: &'a Indexed) -> Self {
        let files = snapshot.files();
        Self {
            commit: snapshot.commit(),
            files: files.len(),
            definitions: files.iter().map(|file| file.facts.definitions.len()).sum(),
            imports: files.iter().map(|file| file.facts.imports.len()).sum(),
            parsed: *parsed,
            files_with_syntax_errors: files.iter().filter(|file| file.facts.has_syntax_errors).count(),
            skipped: files
                .iter()
                .filter_map(|file| Some(Skipped { path: &file.path, reason: file.facts.skipped?.into() }))
                .collect(),
        }
    }

    fn readable(&self) -> String {
        let found = [(self.files, "source file"), (self.definitions, "definition"), (self.imports, "import")];
        let mut lines = vec![
            format!(
                "Indexed {}: {}.",
                self.commit.short(),
                found.map(|(count, noun)| counted(count, noun)).join(", ")
            ),
            format!("Parsed {} now; any others were in the cache.", counted(self.parsed, "file")),
        ];
        if self.files_with_syntax_errors > 0 {
            lines.push(format!(
                "Syntax errors in {} may hide definitions.",
                counted(self.files_with_syntax_errors, "file")
            ));
        }
        let skipped = |file: &Skipped| {
            format!("Skipped {}: {}", terminal::inert(file.path), file.reason.replace('_', " "))
        };
        lines.extend(self.skipped.iter().map(skipped));
        lines.join("\n")
    }
}
