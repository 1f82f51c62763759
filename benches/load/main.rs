//! Puts the real program under load and faults, on loopback. It fails if a promise is broken.
//!
//! ```text
//! tests/databases postgres -- cargo bench --bench load                     # or mysql
//! tests/databases postgres -- cargo bench --bench load -- faults           # or waiting, or streams
//! tests/databases postgres -- cargo test --bench load -- --bench --percent 10   # small, in the dev profile
//! ```
//!
//! `--seed N` repeats the order of pushes and the choice of victims. The timing differs all the same.

#[path = "../common/arguments.rs"]
mod arguments;
mod faults;
mod fleet;
mod streams;
mod verdict;
mod waiting;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use arguments::{is_benchmarking, wanted};
use tracegate_testkit::service::{Person, Setup, metric};

async fn setup() -> Setup {
    Setup::new(env!("CARGO_BIN_EXE_tracegate")).await.with("TRACEGATE_METRICS_LISTEN", "127.0.0.1:0")
}

fn figure(label: &str, value: impl std::fmt::Display) {
    println!("  {label:<62}{value:>12}");
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        let mut hasher = DefaultHasher::new();
        self.0.hash(&mut hasher);
        self.0 = hasher.finish();
        (self.0 % bound as u64) as usize
    }
}

async fn statements(process: &Person) -> f64 {
    metric(&process.get("/metrics").await.text, "tracegate_database_statements_total")
}

/// Once the process has settled. The few statements that a scrape takes are in it.
async fn statements_a_second(process: &Person) -> f64 {
    tokio::time::sleep(Duration::from_secs(4)).await;
    let (before, started) = (statements(process).await, Instant::now());
    tokio::time::sleep(Duration::from_secs(8)).await;
    (statements(process).await - before) / started.elapsed().as_secs_f64()
}

// The fake GitHub blocks a thread while it runs git.
#[tokio::main(worker_threads = 8)]
async fn main() {
    if !is_benchmarking() {
        return;
    }
    let number = |flag: &str| {
        let given = std::env::args().skip_while(|argument| argument != flag).nth(1);
        given.map(|text| text.parse::<usize>().unwrap_or_else(|_| panic!("{flag} takes a number")))
    };
    let percent = number("--percent").unwrap_or(100).max(5);
    let seed = number("--seed").unwrap_or(std::process::id() as usize);
    let [faults, waiting, streams] = wanted(["faults", "waiting", "streams"]);
    rlimit::increase_nofile_limit(65_536).expect("the limit on open files can be read");

    println!("On {:?}, at {percent}% of the full size, with the seed {seed}.", setup().await.database.kind());
    if faults {
        faults::run(20 * percent, Dice(seed as u64)).await;
    }
    if waiting {
        waiting::run(percent).await;
    }
    if streams {
        streams::run(10 * percent).await;
    }
}
