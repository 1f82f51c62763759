//! Times the scoring of published results against only reading them. Run `cargo bench --bench evaluations`.

#[path = "common/arguments.rs"]
mod arguments;
#[path = "common/figures.rs"]
mod figures;

use std::hint::black_box;
use std::process::Command;

use arguments::is_benchmarking;
use figures::{against_target, heading, median, time, timed};
use tracegate_scores::{Summary, import};

const REPEATS: usize = 7;
const TARGET: f64 = 2.0;
/// The published file has 33 columns, and about 300 bytes a row.
const OTHER_COLUMNS: usize = 22;

fn results(rows: usize) -> String {
    let header = tracegate_testkit::service::past::RESULTS.lines().next().unwrap_or_default();
    let others: String = (0..OTHER_COLUMNS).map(|column| format!(",other{column}")).collect();
    let row = |number: usize| {
        let (group, state) =
            (tracegate_domain::ContextGroup::ALL[number % 8], ["active", "stale", "unknown"][number % 3]);
        let (is_right, others) = (state == "active", format!(",{:09}", number * 7919).repeat(OTHER_COLUMNS));
        format!(
            "model,T{number},{group},{state},preserve,{is_right},{is_right},False,False,False,True{others}\n"
        )
    };
    format!("{header}{others}\n{}", (0..rows).map(row).collect::<String>())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    if !is_benchmarking() {
        return Ok(());
    }
    for rows in [10_000, 100_000, 400_000] {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("results.csv");
        std::fs::write(&file, results(rows))?;
        let read = || {
            let (mut reader, mut record) =
                (csv::Reader::from_path(&file).expect("the file"), csv::StringRecord::new());
            while reader.read_record(black_box(&mut record)).expect("a record") {}
        };
        let score = || {
            black_box(Summary::of(&import(&std::fs::read(&file).expect("the file")).expect("results").rows))
        };
        let command = || {
            let mut command = Command::new(env!("CARGO_BIN_EXE_tracegate"));
            let output = command
                .args(["eval", "import", "--json"])
                .arg(&file)
                .env("TRACEGATE_DATA_DIR", folder.path())
                .output();
            assert!(output.is_ok_and(|output| output.status.success()));
        };
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..REPEATS {
            times[0].push(timed(async { read() }).await);
            times[1].push(timed(async { score() }).await);
            times[2].push(timed(async { command() }).await);
        }
        let [reading, scoring, whole] = times.map(median);
        heading(&format!("{rows} rows"));
        time("reading the CSV's records, and dropping each", reading);
        time("reading, checking and scoring them", scoring);
        time("`tracegate eval import`, which also stores them", whole);
        against_target("scoring over reading", scoring.div_duration_f64(reading), "", TARGET);
        against_target("the command over reading", whole.div_duration_f64(reading), "", TARGET);
    }
    Ok(())
}
