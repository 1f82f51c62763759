//! Evaluations without a server. They are kept in a database of their own, in the data directory.

mod readable;
mod running;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tracegate_domain::{
    BenchModule, ContextGroup, EvaluationId, EvaluationRow, EvaluationSetup, EvaluationStatus, Replay, Suite,
};
use tracegate_scores::{Import, ImportError, MAX_IMPORT_BYTES, Strictness, Summary};
use tracegate_store::{Database, Evaluation, EvaluationKey, EvaluationPlan, NewEvaluation, Store};
use tracegate_web::{EvaluationReport, NumberedRow};

use self::running::{Cases, Launch, Start};
use crate::failure::{self, UsageError};
use crate::platform::create_private_dir;
use crate::settings::{Flags, Settings};
use crate::{runtime, terminal};

pub const EXIT_CODES: &str = "\
A run prints its estimate, and calls the model only with --start or --budget.
Exit codes: 0 done; 1 the file is not valid; 2 usage error; 3 a run stopped or failed, or has error rows.";
const NOT_COMPLETE: u8 = 3;
const USUAL_MIN_CASES: usize = 8;

#[derive(clap::Subcommand)]
pub enum Task {
    /// Reviews the changes that brought a repository's bugs in, and as many untouched ones
    History {
        #[arg(default_value = ".")]
        path: PathBuf,
        /// The history ends at this commit
        #[arg(long, value_name = "REV", default_value = "HEAD")]
        rev: String,
        /// How many bugs to look for [default: 20]
        #[arg(long, value_name = "N")]
        bugs: Option<usize>,
        /// Reviews each fix backwards, and not the commit that brought its bug in
        #[arg(long)]
        reversed: bool,
        /// Also fixes each bug that is found, and runs the real fix's tests on the patch, in the sandbox
        #[arg(long, requires = "reversed")]
        autofix: bool,
        /// Gives the review no callers, callees or tests
        #[arg(long)]
        without_graph: bool,
        /// Has the Verifier check only the quotes
        #[arg(long)]
        without_refutation: bool,
        #[command(flatten)]
        launch: Launch,
    },
    /// Puts 160 small tasks to a model, and tests its patches in the sandbox
    Claimbench {
        /// Only these
        #[arg(long = "module", value_name = "NAME", value_delimiter = ',', value_parser = one_of(BenchModule::ALL))]
        modules: Vec<BenchModule>,
        /// Only these
        #[arg(long = "group", value_name = "NAME", value_delimiter = ',', value_parser = one_of(ContextGroup::ALL))]
        groups: Vec<ContextGroup>,
        #[command(flatten)]
        launch: Launch,
    },
    /// Puts labelled pull requests to the Advisor
    Pulls {
        /// JSON Lines, or - for standard input
        file: PathBuf,
        #[command(flatten)]
        launch: Launch,
    },
    /// Starts an evaluation, or goes on with one that was stopped or has error rows
    Start {
        id: i64,
        #[command(flatten)]
        start: Start,
    },
    /// Reads ClaimBench's published results, or labelled pull requests
    Import {
        /// CSV or JSON Lines, or - for standard input
        file: PathBuf,
        #[arg(long)]
        json: bool,
    },
    /// Checks a file of labelled pull requests, and lists every problem
    Validate {
        /// JSON Lines, or - for standard input
        file: PathBuf,
        /// Also fails a real case that is neither excluded nor fit to be scored
        #[arg(long)]
        strict: bool,
        /// Fails if fewer can be scored [default: 8 with --strict, else 1]
        #[arg(long, value_name = "N")]
        min_cases: Option<usize>,
        #[arg(long)]
        json: bool,
    },
    /// Lists the evaluations that were made on this command line
    List,
    /// Prints an evaluation's figures, or one of its rows with its prompt, answer and test output
    Show {
        id: i64,
        /// From 1
        #[arg(long, value_name = "N")]
        row: Option<usize>,
        #[arg(long)]
        json: bool,
    },
    /// Prints two evaluations side by side
    Compare { first: i64, second: i64 },
    /// Prints all rows of an evaluation as CSV
    Export {
        id: i64,
        /// As JSON, with the figures
        #[arg(long)]
        json: bool,
    },
    /// Deletes an evaluation
    Delete { id: i64 },
}

fn one_of<T>(all: &'static [T]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + Into<&'static str> + std::str::FromStr<Err = strum::ParseError>,
{
    PossibleValuesParser::new(all.iter().map(|word| (*word).into())).try_map(|word| word.parse::<T>())
}

pub fn run(flags: &Flags, task: Task) -> ExitCode {
    let outcome = match task {
        Task::Validate { file, strict, min_cases, json } => {
            let min_cases = min_cases.unwrap_or(if strict { USUAL_MIN_CASES } else { 1 });
            validate(&file, Strictness { strict, min_cases }, json)
        }
        task => Settings::load(flags)
            .map_err(Into::into)
            .and_then(|settings| runtime::block_on(&settings, perform(&settings, task))),
    };
    outcome.unwrap_or_else(|error| {
        failure::print(&error);
        failure::exit_code(
            &error,
            if error.is::<ImportError>() { ExitCode::FAILURE } else { NOT_COMPLETE.into() },
        )
    })
}

fn read(path: &Path) -> Result<Vec<u8>, UsageError> {
    let mut bytes = Vec::new();
    // One byte past the limit is enough to be refused.
    let limit = MAX_IMPORT_BYTES as u64 + 1;
    let read = match path.to_str() {
        Some("-") => io::stdin().take(limit).read_to_end(&mut bytes),
        _ => File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)),
    };
    read.map(|_| bytes).map_err(|error| UsageError(format!("{} cannot be read: {error}.", path.display())))
}

fn validate(path: &Path, strictness: Strictness, json: bool) -> Result<ExitCode> {
    let check = tracegate_scores::validate(&read(path)?, strictness);
    check.problems.iter().for_each(|problem| terminal::note(terminal::inert(&problem.to_string())));
    if json { terminal::print_json(&check) } else { terminal::print(readable::check(&check)) }?;
    Ok(if check.valid { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn folder(settings: &Settings) -> Result<PathBuf> {
    let folder = settings.data_dir()?.join("evaluations");
    create_private_dir(&folder)?;
    Ok(folder)
}

async fn open(settings: &Settings) -> Result<Store> {
    let path = folder(settings)?.join("evaluations.db");
    let store = Store::connect(&Database::SqliteFile(path.clone())).await;
    let store = store.with_context(|| format!("{} cannot be opened", path.display()))?;
    store.migrate().await?;
    running::note_the_killed(settings, &store).await?;
    Ok(store)
}

async fn find(store: &Store, id: i64) -> Result<Evaluation> {
    let unknown = || UsageError(format!("There is no evaluation {id}. `tracegate eval list` lists them."));
    Ok(store.db().evaluation(EvaluationId(id)).await?.ok_or_else(unknown)?)
}

async fn load(store: &Store, id: i64) -> Result<(Evaluation, Vec<EvaluationRow>)> {
    Ok((find(store, id).await?, store.db().evaluation_rows(EvaluationId(id)).await?))
}

fn print(report: &EvaluationReport, json: bool) -> Result<ExitCode> {
    if json { terminal::print_json(report) } else { terminal::print(readable::report(report)) }?;
    let Evaluation { status, progress, .. } = report.evaluation;
    let is_done =
        status == EvaluationStatus::Ready || status == EvaluationStatus::Finished && progress.is_whole();
    Ok(if is_done { ExitCode::SUCCESS } else { NOT_COMPLETE.into() })
}

async fn show(store: &Store, id: i64, json: bool) -> Result<ExitCode> {
    let (evaluation, rows) = load(store, id).await?;
    print(&EvaluationReport::new(evaluation, &rows), json)
}

async fn perform(settings: &Settings, task: Task) -> Result<ExitCode> {
    match task {
        Task::History { path, rev, bugs, reversed, autofix, without_graph, without_refutation, launch } => {
            let replay = if reversed { Replay::Reversed } else { Replay::Introduced };
            let setup = EvaluationSetup {
                bugs,
                replay,
                autofix,
                without_graph,
                without_refutation,
                ..EvaluationSetup::default()
            };
            running::launch(settings, setup, Cases::of_history(&path, &rev)?, launch).await
        }
        Task::Claimbench { modules, groups, launch } => {
            let setup =
                EvaluationSetup { suite: Suite::Claimbench, modules, groups, ..EvaluationSetup::default() };
            running::launch(settings, setup, Cases::Own, launch).await
        }
        Task::Pulls { file, launch } => match tracegate_scores::import(&read(&file)?)? {
            Import { suite: Suite::Claimbench, .. } => {
                Err(UsageError("These are results. `tracegate eval import` reads them.".into()).into())
            }
            cases => launch_cases(settings, cases, launch).await,
        },
        Task::Import { file, json } => match tracegate_scores::import(&read(&file)?)? {
            results @ Import { suite: Suite::Claimbench, .. } => {
                import(&open(settings).await?, results, json).await
            }
            cases => launch_cases(settings, cases, Launch::later(json)).await,
        },
        Task::Start { id, start } => running::start(settings, &open(settings).await?, id, &start).await,
        other => look(&open(settings).await?, other).await,
    }
}

async fn launch_cases(
    settings: &Settings,
    Import { suite, rows, notes, .. }: Import,
    launch: Launch,
) -> Result<ExitCode> {
    running::launch(
        settings,
        EvaluationSetup { suite, ..EvaluationSetup::default() },
        Cases::Given(rows, notes),
        launch,
    )
    .await
}

async fn import(store: &Store, Import { suite, model, rows, notes }: Import, json: bool) -> Result<ExitCode> {
    let (setup, summary) = (EvaluationSetup { suite, ..EvaluationSetup::default() }, Summary::of(&rows));
    let (title, mut tx) = (suite.label().to_owned(), store.begin().await?);
    let id = tx
        .create_evaluation(NewEvaluation {
            user: None,
            repo: None,
            paid_with: EvaluationKey::None,
            title,
            setup,
        })
        .await?;
    tx.plan_evaluation(id, EvaluationPlan::imported(model, rows, notes)).await?;
    tx.commit().await?;
    print(&EvaluationReport { summary, ..EvaluationReport::new(find(store, id.0).await?, &[]) }, json)
}

/// The tasks that need no model.
async fn look(store: &Store, task: Task) -> Result<ExitCode> {
    match task {
        Task::Show { id, row: None, json } => return show(store, id, json).await,
        Task::Show { id, row: Some(number), json } => {
            let (evaluation, rows) = load(store, id).await?;
            let beyond = UsageError(format!("Its rows are numbered from 1 to {}.", rows.len()));
            let row = rows.into_iter().nth(number.wrapping_sub(1)).ok_or(beyond)?;
            let row =
                NumberedRow { number, row, detail: store.db().row_detail(evaluation.id, number).await? };
            if json { terminal::print_json(&row) } else { terminal::print(readable::row(&row)) }?;
        }
        Task::Compare { first, second } => {
            let ((first, one), (second, other)) = (load(store, first).await?, load(store, second).await?);
            if first.setup.suite != second.setup.suite {
                return Err(UsageError("Only two evaluations of one kind can be compared.".into()).into());
            }
            let reports = [EvaluationReport::new(first, &one), EvaluationReport::new(second, &other)];
            terminal::print(readable::comparison(&reports, &tracegate_scores::pair(&one, &other)))?;
        }
        Task::Export { id, json } => match load(store, id).await? {
            (evaluation, rows) if json => {
                terminal::print_json(&EvaluationReport::with_rows(evaluation, rows))?
            }
            (evaluation, rows) => {
                let csv = tracegate_web::rows_as_csv(&evaluation, &rows)?;
                terminal::print(
                    String::from_utf8(csv)?.lines().map(terminal::inert).collect::<Vec<_>>().join("\n"),
                )?;
            }
        },
        Task::Delete { id } => {
            let (id, mut tx) = (find(store, id).await?.id, store.begin().await?);
            tx.delete_evaluation(id).await?;
            tx.commit().await?;
        }
        _ => terminal::print(readable::list(&store.db().evaluations(None, 0, u64::MAX).await?))?,
    }
    Ok(ExitCode::SUCCESS)
}
