use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::Arguments;
use crate::terminal;

pub fn run(shell: Shell) -> anyhow::Result<ExitCode> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "tracegate", &mut script);
    terminal::print(String::from_utf8(script)?.trim_end()).map(|()| ExitCode::SUCCESS)
}
