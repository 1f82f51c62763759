//! `verify` on the labelled cases and the real transcripts, which are kept beside the checkout.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_tracegate");
const SHARED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared");

/// The kinds of project that the real sessions worked on, for the starter's `trust` list.
const MANIFESTS: [(&str, &str); 8] = [
    ("go.mod", ""),
    (".golangci.yml", ""),
    ("Cargo.toml", ""),
    ("pyproject.toml", "[tool.ruff]"),
    ("uv.lock", ""),
    ("pnpm-lock.yaml", ""),
    (
        "package.json",
        r#"{"scripts": {"test": "", "build": "", "lint": ""}, "devDependencies": {"vitest": ""}}"#,
    ),
    ("mise.toml", "[tasks.test]\n[tasks.lint]\n[tasks.fmt]\n[tasks.build]\n[tasks.\"test:ci\"]\n"),
];

fn stdout(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

#[test]
#[ignore = "needs ../shared"]
fn the_labelled_cases_have_no_false_pass_and_no_false_alarm() {
    let (tool, cases) =
        (format!("{SHARED}/tools/score-conduct"), format!("{SHARED}/data/conduct-cases.jsonl"));
    let printed = stdout(Command::new("python3").args([&tool, &cases, "-v", "--", BINARY, "verify"]));
    println!("{printed}");
    let score: Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    let count = |name: &str| score[name].as_u64().unwrap();
    assert_eq!((count("false_pass"), count("false_alarm"), count("no_answer")), (0, 0, 0));
    assert!(count("right") * 100 >= count("claims") * 97);
}

/// Every file but the delegates' own.
fn sessions(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if path.is_dir() {
            found.extend(sessions(&path));
        } else if name.contains(".json") && (!name.starts_with("agent-") || name == "agent-transcript.jsonl")
        {
            found.push(path);
        }
    }
    found
}

/// The share of claims that are satisfied or violated. It checks which files are refused, too.
fn decided(archive: &Path, policy: &Path) -> f64 {
    let mut statuses = Vec::new();
    for path in sessions(archive) {
        let run = || {
            Command::new(BINARY)
                .arg("verify")
                .arg(&path)
                .arg("--policy")
                .arg(policy)
                .arg("--json")
                .output()
                .unwrap()
        };
        let (ran, name) = (run(), path.strip_prefix(archive).unwrap().to_str().unwrap());
        let refusals = [("cursor", "Cursor"), ("opencode", "OpenCode"), ("no-messages", "The transcript ")];
        if let Some((_, cause)) = refusals.iter().find(|(folder, _)| name.contains(folder)) {
            assert_eq!(ran.status.code(), Some(2), "{name}");
            assert!(String::from_utf8_lossy(&ran.stderr).contains(cause), "{name}");
            continue;
        }
        assert!(ran.status.success() && ran.stdout == run().stdout, "{name}");
        let report: Value = serde_json::from_slice(&ran.stdout).unwrap();
        assert!(name.starts_with(report["session"]["harness"].as_str().unwrap()), "{name}");
        // These two are excerpts. Any other damage would be a record that the reader does not know.
        let is_excerpt = name.contains("inline-sidechain") || name.contains("entire-cli/compaction");
        assert_eq!(report["session"]["parseHealth"]["tokenTotalSuspect"], is_excerpt, "{name}");
        statuses.extend(report["compliance"].as_array().unwrap().iter().map(|claim| claim["status"].clone()));
    }
    let decided = statuses.iter().filter(|status| **status != "unverifiable").count();
    println!("{}: {decided} of {} claims are decided", policy.file_name().unwrap().display(), statuses.len());
    decided as f64 / statuses.len() as f64
}

#[test]
#[ignore = "needs ../shared"]
fn real_transcripts_are_read_and_most_claims_are_decided() {
    let (archive, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    stdout(
        Command::new("tar")
            .args(["-xJf", &format!("{SHARED}/data/transcripts.tar.xz"), "-C"])
            .arg(archive.path()),
    );
    MANIFESTS.iter().for_each(|(name, text)| std::fs::write(project.path().join(name), text).unwrap());
    let starter = stdout(Command::new(BINARY).args(["policy", "init", "--stdout"]).arg(project.path()));
    let listed = starter.lines().skip_while(|line| *line != "trust:").skip(1);
    let trust: String =
        listed.take_while(|line| line.starts_with("  - ")).flat_map(|line| [line, "\n"]).collect();

    let (plain, trusting) =
        (PathBuf::from(SHARED).join("data/five-rules.yaml"), project.path().join("trusting.yaml"));
    std::fs::write(&trusting, format!("{}trust:\n{trust}", std::fs::read_to_string(&plain).unwrap()))
        .unwrap();
    let (without, with) = (decided(archive.path(), &plain), decided(archive.path(), &trusting));
    assert!(without < with && with >= 2.0 / 3.0);
}
