//! Runs a command as validation would. It starts no runtime and opens no database.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use tracegate_domain::Ending;
use tracegate_sandbox::{Command, Stream, Watcher};

use crate::failure;
use crate::settings::{DAY_SECONDS, Flags, Settings};

pub const EXIT_CODES: &str = "\
Exits with the command's own code, or: 124 out of time; 125 not isolated, or over a limit; 126 not executable;
127 not found.";

const TIMED_OUT: u8 = 124;
const NOT_HELD: u8 = 125;
const SIGPIPE: usize = 13;

#[derive(clap::Args)]
pub struct Arguments {
    /// Ends the command after this long [default: --sandbox-timeout-seconds]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=DAY_SECONDS))]
    timeout: Option<u64>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Default)]
struct Terminal {
    /// The signal that asks us to stop, or 0.
    signal: Arc<AtomicUsize>,
}

impl Watcher for Terminal {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        let written = match stream {
            Stream::Stdout => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            Stream::Stderr => io::stderr().write_all(bytes),
        };
        if written.is_err() {
            self.signal.store(SIGPIPE, Ordering::Relaxed);
        }
    }

    fn is_cancelled(&self) -> bool {
        self.signal.load(Ordering::Relaxed) != 0
    }
}

pub fn run(flags: &Flags, arguments: Arguments) -> ExitCode {
    confine(flags, arguments).map(ExitCode::from).unwrap_or_else(|error| {
        failure::print(&error);
        failure::exit_code(&error, NOT_HELD.into())
    })
}

fn confine(flags: &Flags, arguments: Arguments) -> Result<u8> {
    let config = Settings::load(flags)?.sandbox_config()?;
    let directory = std::env::current_dir().context("The current directory cannot be found")?;
    let command = Command {
        argv: arguments.command,
        writable: vec![directory.clone()],
        directory,
        time: arguments.timeout.map(Duration::from_secs),
        ..Command::default()
    };

    let mut terminal = Terminal::default();
    // The first signal leaves time to clean up. A second ends us even in a write that is stuck.
    let is_second = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, is_second.clone())?;
        flag::register(signal, is_second.clone())?;
        flag::register_usize(signal, terminal.signal.clone(), signal as usize)?;
    }

    let outcome = tracegate_sandbox::run_attached(config, &command, &mut terminal)?;
    if matches!(outcome.ending, Ending::TimedOut | Ending::OverLimit | Ending::NotRun) {
        failure::print(&anyhow::Error::msg(outcome.detail));
    }
    Ok(match outcome.ending {
        Ending::TimedOut => TIMED_OUT,
        Ending::Cancelled => 128 + terminal.signal.load(Ordering::Relaxed) as u8,
        _ => outcome.code.map_or(NOT_HELD, |code| code as u8),
    })
}
