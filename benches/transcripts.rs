//! Measures `tracegate verify` on made-up sessions. Run `cargo bench --bench transcripts`.
//!
//! - It needs `python3`, and `../shared` for the generator and the policy.
//! - `-- --quick` takes small sizes, to see that the benchmark itself works.
//!
//! The yardstick is the CPU time that Python takes to `json.loads` each line, less its own start-up.

#[path = "common/arguments.rs"]
mod arguments;

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use arguments::{has_flag, is_benchmarking};
use serde_json::Value;
use wait4::Wait4;

const SHARED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared");
const LOADS: &str = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)";
const TINY_MB: f64 = 0.01;
/// At most this share of Python's time, and this much memory up to 100 MB.
const TARGET_SHARE: f64 = 0.5;
const TARGET_MEMORY_MB: f64 = 64.0;

struct Usage {
    cpu_ms: f64,
    memory_mb: f64,
}

/// The run with the median CPU time.
fn measure(command: &mut Command, repeats: usize) -> Usage {
    let mut run = || {
        let used = command.stdout(Stdio::null()).spawn().and_then(|child| child.wait4()).expect("it runs");
        assert!(used.status.success(), "{command:?} failed");
        let cpu_ms = (used.rusage.utime + used.rusage.stime).as_secs_f64() * 1000.0;
        Usage { cpu_ms, memory_mb: used.rusage.maxrss as f64 / 1e6 }
    };
    let mut runs: Vec<_> = (0..repeats).map(|_| run()).collect();
    runs.sort_by(|one, other| one.cpu_ms.total_cmp(&other.cpu_ms));
    runs.swap_remove(repeats / 2)
}

fn generate(harness: &str, megabytes: f64, path: &Path) {
    let mut python = Command::new("python3");
    python.arg(format!("{SHARED}/tools/make-transcript")).args([harness, &megabytes.to_string()]);
    assert!(python.stdout(File::create(path).expect("a file")).status().expect("python3 runs").success());
}

fn verify(path: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tracegate"));
    command.arg("verify").arg(path).args(["--policy", &format!("{SHARED}/data/five-rules.yaml"), "--json"]);
    command
}

/// The session's last edit breaks the first rule, so this shows that all of it was read.
fn check(path: &Path) {
    let report: Value =
        serde_json::from_slice(&verify(path).output().expect("it runs").stdout).expect("a report");
    assert_eq!(report["compliance"][0]["status"], "violated");
}

fn loads(path: &Path, repeats: usize) -> f64 {
    measure(Command::new("python3").args(["-c", LOADS]).arg(path), repeats).cpu_ms
}

fn main() {
    if !is_benchmarking() {
        return;
    }
    let sizes: &[f64] = if has_flag("--quick") { &[1.0, 2.0] } else { &[1.0, 10.0, 100.0, 1000.0] };
    let folder = tempfile::tempdir().expect("a temporary directory");
    let path = folder.path().join("session.jsonl");
    File::create(&path).expect("a file");
    let python_start = loads(&path, 9);

    println!("CPU times are medians. The share leaves out the start-up of both programs.");
    for harness in ["claude", "codex"] {
        generate(harness, TINY_MB, &path);
        let start = measure(&mut verify(&path), 21);
        println!("\n{harness}: a tiny session takes {:.1} ms and {:.0} MB", start.cpu_ms, start.memory_mb);
        println!(
            "{:>8}{:>12}{:>12}{:>8}{:>12}  targets",
            "MB", "verify ms", "Python ms", "share", "memory MB"
        );
        for &megabytes in sizes {
            generate(harness, megabytes, &path);
            check(&path);
            let repeats = if megabytes < 100.0 { 9 } else { 3 };
            let Usage { cpu_ms, memory_mb } = measure(&mut verify(&path), repeats);
            let python_ms = loads(&path, repeats);
            let share = (cpu_ms - start.cpu_ms) / (python_ms - python_start);
            let is_met = share <= TARGET_SHARE && (megabytes > 100.0 || memory_mb < TARGET_MEMORY_MB);
            let verdict = if is_met { "met" } else { "MISSED" };
            println!("{megabytes:>8}{cpu_ms:>12.1}{python_ms:>12.1}{share:>8.2}{memory_mb:>12.1}  {verdict}");
        }
    }
}
