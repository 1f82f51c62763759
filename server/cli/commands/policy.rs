//! Writes a project's first conduct policy.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use tracegate_conduct::policy::{POLICY_FILE, starter};

use super::verify::inputs::Directory;
use crate::terminal::{self, inert};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Writes an .anatrace.yaml that fits a project; never overwrites one
    Init {
        /// The project's root
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Prints the policy, and writes no file
        #[arg(long)]
        stdout: bool,
    },
}

pub fn run(Task::Init { dir, stdout }: Task) -> Result<ExitCode> {
    let text = starter(&Directory::at(&dir)?).with_context(|| format!("{} cannot be read", dir.display()))?;
    if stdout {
        return terminal::print(text.trim_end()).map(|()| ExitCode::SUCCESS);
    }
    let path = dir.join(POLICY_FILE);
    match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} is already there, and was left as it is. --stdout prints a starter.", path.display())
        }
        written => written.with_context(|| format!("{} cannot be written", path.display()))?,
    }
    let path = inert(&path.to_string_lossy());
    terminal::print(format!("Wrote {path}. Read its `trust` list, then try `tracegate verify --last`."))?;
    Ok(ExitCode::SUCCESS)
}
