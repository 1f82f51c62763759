//! The Change Tour of a local range.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use tracegate_domain::{CommitSha, Report, RunStatus, counted};
use tracegate_git::Repository;
use tracegate_maps::{ChangeSet, FileRole, IndexedChange, Tour, TourStep, TourUser, TourUsers};

use super::index::with_progress;
use crate::settings::Settings;
use crate::{cache, terminal};

/// Of a step's symbols and of what to read first. The JSON has them all.
const SHOWN: usize = 8;

#[derive(clap::Args)]
#[group(id = "tour")]
pub struct Arguments {
    /// The repository, or a folder in it
    #[arg(default_value = ".")]
    path: PathBuf,
    /// What the change would be merged into; the diff starts at the merge base
    #[arg(long, value_name = "REV")]
    base: String,
    /// The change's last commit
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
    /// Prints the steps as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Outcome {
    merge_base: CommitSha,
    head: CommitSha,
    steps: Vec<TourStep>,
}

pub async fn run(settings: &Settings, arguments: &Arguments) -> Result<()> {
    let repository = Repository::open(&arguments.path)?;
    let head = repository.resolve(&arguments.head)?;
    let merge_base = repository.merge_base(repository.resolve(&arguments.base)?, head)?;
    let files = repository.changes(merge_base, head)?;
    let (before, after) = cache::with(settings, &repository, async |store, repo| {
        let after = with_progress(store, repo, &repository, head).await?;
        Ok((with_progress(store, repo, &repository, merge_base).await?, after))
    })
    .await?;

    let set = ChangeSet::new(files, Report::empty(RunStatus::NoModel, None), Some(merge_base));
    let change = IndexedChange::new(&set, Some(&before.snapshot), Some(&after.snapshot));
    let tour = Tour::of(&change);
    let outcome =
        Outcome { merge_base, head, steps: tour.files().iter().map(|file| tour.step(*file)).collect() };
    if arguments.json { terminal::print_json(&outcome) } else { terminal::print(readable(&outcome)) }
}

fn readable(Outcome { merge_base, head, steps }: &Outcome) -> String {
    let mut lines = vec![format!(
        "{} from {} to {}. A missing edge is incomplete context, not proof.",
        counted(steps.len(), "changed file"),
        merge_base.short(),
        head.short()
    )];
    for step in steps {
        let (file, change) = (&step.file, step.file.change.as_str().replace('_', " "));
        lines.push(String::new());
        lines.push(format!(
            "{}. {} ({change}, +{} -{})",
            step.number, file.path, file.additions, file.deletions
        ));
        lines.extend(facts(step).into_iter().flatten().map(|fact| format!("   {fact}")));
    }
    lines.iter().map(|line| terminal::inert(line).to_string()).collect::<Vec<_>>().join("\n")
}

fn facts(step: &TourStep) -> [Option<String>; 6] {
    let users = |label: &str, found: &TourUsers| {
        let place = |user: &TourUser| {
            let [line, _] = user.spot.lines.unwrap_or_default();
            let name = user.name.iter().map(|name| format!("{name} at ")).collect::<String>();
            format!(
                "{name}{}:{line}{}",
                user.spot.path,
                if user.of_removed { " (used removed code)" } else { "" }
            )
        };
        let is_asked = step.unknown.is_none() && step.role != FileRole::Test;
        list(label, found.nearest.iter().map(place), found.total)
            .or(is_asked.then(|| format!("{label}: none found")))
    };
    let earlier = step.read_first.iter().map(|earlier| format!("{}. {}", earlier.number, earlier.path));
    let symbols = step.symbols.iter().map(|symbol| format!("{} ({})", symbol.name, symbol.change));
    [
        Some(step.why.clone()),
        list("Read first", earlier, step.read_first.len()),
        list("Symbols", symbols, step.symbols.len()),
        users("Callers outside the change", &step.callers),
        users("Tests that reach it", &step.tests),
        step.unknown.clone(),
    ]
}

fn list(label: &str, items: impl Iterator<Item = String>, total: usize) -> Option<String> {
    let mut items: Vec<_> = items.take(SHOWN).collect();
    items.extend((total > items.len()).then(|| format!("and {} more", total - items.len())));
    (total > 0).then(|| format!("{label}: {}", items.join(", ")))
}
