//! Makes signing keys, and checks attestations. Neither needs settings or a network.

mod check;
mod gate;
mod readable;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use tracegate_attest::PrivateKey;

use crate::platform::write_new_secret;
use crate::terminal::{self, inert};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Writes a new Ed25519 key to KEY, and its public half to KEY.pub
    Keygen {
        /// Neither file may exist
        key: PathBuf,
    },
    /// Checks an attestation offline and, given its inputs, recomputes its verdicts
    #[command(after_help = check::EXIT_CODES)]
    Check(check::Arguments),
}

pub fn run(task: Task) -> Result<ExitCode> {
    match task {
        Task::Keygen { key } => keygen(&key).map(|()| ExitCode::SUCCESS),
        Task::Check(arguments) => check::run(&arguments),
    }
}

pub fn public_path(private: &Path) -> PathBuf {
    private.with_added_extension("pub")
}

fn keygen(private: &Path) -> Result<()> {
    let public = public_path(private);
    for path in [private, &public] {
        let is_free = path.symlink_metadata().is_err();
        ensure!(is_free, "{} exists, and is never overwritten. Choose another name.", path.display());
    }
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| anyhow!("The system gives no random numbers: {error}."))?;
    let key = PrivateKey::from_seed(&seed);

    let failed = |path: &Path| format!("The key {} cannot be written", path.display());
    write_new_secret(private, &key.to_pem()).with_context(|| failed(private))?;
    File::create_new(&public)
        .and_then(|mut file| file.write_all(key.public().to_pem().as_bytes()))
        .with_context(|| failed(&public))?;
    let [private, public] = [private, &public].map(|path| inert(&path.to_string_lossy()));
    terminal::print(format!(
        "Wrote {private}, which signs and is secret, and {public}, which checks.\nKey id: {}",
        key.public().id()
    ))
}
