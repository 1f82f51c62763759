//! Measures indexing and search against their peers. Run `cargo bench --bench index`.
//!
//! - `TRACEGATE_BENCH_REPOSITORY` names the project's folder. Without it, this project is measured.
//! - `TRACEGATE_BENCH_CODEGRAPH` names codegraph's program. Without it, that comparison is left out.
//! - `-- --quick` runs everything once, and doubles the project instead of taking it ten times.
//! - ripgrep must be installed.

#[path = "../common/arguments.rs"]
mod arguments;
#[path = "../common/figures.rs"]
mod figures;
mod project;
mod search;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use arguments::{has_flag, is_benchmarking};
use tempfile::TempDir;
use tracegate_testkit::repo::TestRepo;
use wait4::Wait4;

use figures::{against_target, heading};

const CHANGED_FILES: usize = 5;

#[derive(Clone, Copy)]
struct Cost {
    cpu: Duration,
    wall: Duration,
    memory_mb: f64,
    stored_mb: f64,
}

impl Cost {
    /// Of a command that stores its index in `data`.
    fn of(command: &mut Command, data: &Path) -> Self {
        let started = Instant::now();
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
        let used = child.and_then(|child| child.wait4()).expect("it runs");
        assert!(used.status.success(), "{command:?} failed");
        Self {
            cpu: used.rusage.utime + used.rusage.stime,
            wall: started.elapsed(),
            memory_mb: used.rusage.maxrss as f64 / 1e6,
            stored_mb: project::bytes_below(data) as f64 / 1e6,
        }
    }

    /// The run with the median CPU time.
    fn median(repeats: usize, run: impl FnMut() -> Self) -> Self {
        let mut runs: Vec<_> = std::iter::repeat_with(run).take(repeats).collect();
        runs.sort_by_key(|run| run.cpu);
        runs[repeats / 2]
    }

    fn shown(self, label: &str) -> Self {
        let Self { cpu, wall, memory_mb, stored_mb } = self;
        let (cpu, wall) = (cpu.as_secs_f64(), wall.as_secs_f64());
        println!(
            "  {label:<30}{cpu:>7.2} s CPU{wall:>7.2} s{memory_mb:>7.0} MB peak{stored_mb:>8.1} MB stored"
        );
        self
    }
}

fn index(source: &TestRepo, data: &Path) -> Cost {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tracegate"));
    Cost::of(command.arg("index").arg(source.path()).env_clear().env("TRACEGATE_DATA_DIR", data), data)
}

fn folder() -> TempDir {
    TempDir::new().expect("a temporary directory")
}

/// On a copy, since it writes into the project.
fn codegraph() -> Option<Cost> {
    let (program, copy) = (std::env::var_os("TRACEGATE_BENCH_CODEGRAPH")?, project::copy());
    let mut command = Command::new(std::path::absolute(program).expect("a path"));
    command.arg("init").current_dir(copy.path()).env("CODEGRAPH_TELEMETRY", "0");
    Some(Cost::of(&mut command, &copy.path().join(".codegraph")))
}

fn main() {
    if !is_benchmarking() {
        return;
    }
    let (repeats, times) = if has_flag("--quick") { (1, 2) } else { (5, 10) };
    let source = project::copy();
    heading(&format!("Indexing {} files", project::paths(&source).len()));
    let peer = codegraph().map(|cost| cost.shown("codegraph init"));
    let first_index = |source: &TestRepo| Cost::median(repeats, || index(source, folder().path()));
    let first = first_index(&source).shown("tracegate index");

    let (data, mut round) = (folder(), 0);
    let mut stored_mb = index(&source, data.path()).stored_mb;
    let next = Cost::median(repeats, || {
        round += 1;
        project::change(&source, CHANGED_FILES, round);
        let cost = index(&source, data.path());
        Cost { stored_mb: cost.stored_mb - std::mem::replace(&mut stored_mb, cost.stored_mb), ..cost }
    })
    .shown("the next commit");
    source.git(&["gc", "--quiet"]);
    let packed = first_index(&source).shown("from a pack, as after a clone");
    let large = index(&project::multiplied(&source, times), folder().path())
        .shown(&format!("{times} times the size"));

    heading("Against the targets");
    if let Some(peer) = peer {
        against_target("CPU time / codegraph's", first.cpu.div_duration_f64(peer.cpu), "", 0.1);
        against_target("peak memory / codegraph's", first.memory_mb / peer.memory_mb, "", 0.25);
        against_target("stored size / codegraph's", first.stored_mb / peer.stored_mb, "", 0.25);
        against_target(
            "the next commit / codegraph's first index",
            next.cpu.div_duration_f64(peer.cpu) * 100.0,
            "%",
            1.0,
        );
    }
    against_target("stored for the next commit", next.stored_mb, "MB", 1.0);
    against_target("growth of CPU time", large.cpu.div_duration_f64(packed.cpu), "x", times as f64);
    against_target("growth of peak memory", large.memory_mb / packed.memory_mb, "x", times as f64);

    // Last, since a child's peak memory starts at what its parent holds.
    figures::time("tree-sitter alone, on the Python files", project::bare_parse(&source));
    search::against_ripgrep(&source, repeats * 3);
}
