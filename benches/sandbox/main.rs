//! Times `tracegate sandbox` against bubblewrap, and against no sandbox. See docs/sandbox.md.

#[path = "../common/figures.rs"]
#[allow(dead_code, reason = "each benchmark uses some of it")]
mod figures;

use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const STARTS: usize = 200;
/// Each run gets these afresh.
const PRIVATE: [&str; 4] = ["/proc", "/dev", "/tmp", "/sandbox-home"];

#[derive(Parser)]
struct Arguments {
    /// How often the suite runs each way.
    #[arg(long, default_value_t = 7)]
    rounds: usize,
    /// A project whose dependencies are installed.
    #[arg(requires = "suite")]
    project: Option<PathBuf>,
    /// The command that tests it, and must pass.
    suite: Vec<OsString>,
}

fn main() -> Result<()> {
    // Cargo adds that flag at the very end, where it would join the suite's command.
    let arguments = Arguments::parse_from(std::env::args_os().filter(|argument| argument != "--bench"));
    start_up()?;
    arguments.project.map_or(Ok(()), |project| overhead(&project, &arguments.suite, arguments.rounds))
}

fn sandboxed(directory: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tracegate"));
    command.args(["sandbox", "--"]).current_dir(directory);
    command
}

fn printed(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8(command.stderr(Stdio::inherit()).output()?.stdout)?)
}

/// With the same namespaces, and these read-only folders.
fn bubblewrap(directory: &Path, readable: &[&str]) -> Command {
    let mut command = Command::new("bwrap");
    let apart =
        "--unshare-user --unshare-pid --unshare-net --unshare-ipc --new-session --die-with-parent --clearenv";
    command.args(apart.split(' ')).args("--cap-drop ALL --proc /proc --dev /dev --tmpfs /tmp".split(' '));
    for path in readable {
        command.args(["--ro-bind", path, path]);
    }
    for link in ["/bin", "/lib", "/lib64"] {
        if let Ok(target) = std::fs::read_link(link) {
            command.arg("--symlink").arg(target).arg(link);
        }
    }
    command.arg("--bind").args([directory, directory]).arg("/bin/true").current_dir(directory);
    command
}

fn start_up() -> Result<()> {
    let project = tempfile::tempdir()?;
    let project = project.path();
    let mounts = printed(sandboxed(project).args(["cut", "-d", " ", "-f", "5", "/proc/self/mountinfo"]))?;
    if !mounts.contains("/sandbox-home") {
        figures::heading(
            "Start-up is not compared: bubblewrap needs user namespaces, and this host allows none.",
        );
        return Ok(());
    }
    let mut shown: Vec<&str> = Vec::new();
    for path in mounts.lines().filter(|path| *path != "/") {
        if !PRIVATE.iter().chain(&shown).any(|above| Path::new(path).starts_with(above)) {
            shown.push(path);
        }
    }

    let mut ours = sandboxed(project);
    ours.arg("/bin/true");
    let [ours, equal, least] =
        medians([ours, bubblewrap(project, &shown), bubblewrap(project, &["/usr"])], STARTS)?;
    figures::heading(&format!("Running /bin/true, median of {STARTS}"));
    figures::time("tracegate sandbox", ours);
    figures::time(&format!("bubblewrap, showing the same {} paths", shown.len()), equal);
    figures::time("bubblewrap, showing only /usr", least);
    figures::against_target(
        "ours over bubblewrap's, with the same paths",
        ours.div_duration_f64(equal),
        "x",
        1.0,
    );
    Ok(())
}

fn overhead(project: &Path, suite: &[OsString], rounds: usize) -> Result<()> {
    // Both get the same variables, as some decide what is cached. HOME and TMPDIR stay the host's.
    let variables = printed(sandboxed(project).arg("env"))?;
    let variables = variables.lines().filter_map(|line| line.split_once('='));
    let mut bare = Command::new(&suite[0]);
    bare.args(&suite[1..]).current_dir(project).env_clear();
    bare.envs(variables.filter(|(name, _)| !["HOME", "TMPDIR", "JAVA_TOOL_OPTIONS"].contains(name)));
    bare.envs(std::env::var_os("HOME").map(|home| ("HOME", home)));
    let mut inside = sandboxed(project);
    inside.args(suite);

    let [bare, inside] = medians([bare, inside], rounds)?;
    figures::heading(&format!("The suite, median of {rounds}"));
    figures::time("without a sandbox", bare);
    figures::time("in the sandbox", inside);
    figures::against_target("added", (inside.div_duration_f64(bare) - 1.0) * 100.0, "%", 5.0);
    Ok(())
}

/// They take turns, after a round that only fills the caches.
fn medians<const N: usize>(mut commands: [Command; N], rounds: usize) -> Result<[Duration; N]> {
    let mut times = [const { Vec::new() }; N];
    for round in 0..=rounds.max(1) {
        for turn in (0..N).map(|turn| (turn + round) % N) {
            let (command, started) = (&mut commands[turn], Instant::now());
            let output = command.output().map_err(|error| format!("{:?}: {error}", command.get_program()))?;
            times[turn].extend((round > 0).then(|| started.elapsed()));
            if !output.status.success() {
                let printed = [output.stdout, output.stderr].concat();
                return Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&printed)).into());
            }
        }
    }
    Ok(times.map(figures::median))
}
